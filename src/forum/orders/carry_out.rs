//! From an order to its operation.

use anyhow::{Context as _, Result, bail};

use super::follow_up;
use super::order::{Action, Shape, ShownWork};
use crate::context::Context;
use crate::excerpt;
use crate::forum::review::Review;
use crate::ops::decide::Reply;
use crate::ops::dispatch::Dispatched;
use crate::ops::prompt::Delivery;
use crate::ops::restack::Restacked;
use crate::ops::{
    decide, dispatch, land, pick, prompt, restore, resume, ship, stop, strike, verify,
};
use crate::task::{CheckState, Kind, Target};
use crate::words::{counted, listed};

/// Says what was done, in words that serve the card and the commander.
pub fn carry_out(
    context: &Context,
    review: &Review,
    action: &Action,
    target: Option<&Target>,
) -> Result<String> {
    if let Action::Dispatch { text, kind, name, profile, shape } = action {
        return dispatch(context, text, *kind, name, profile, shape);
    }
    let target = target.context("that order names no task")?;
    action.refuse_outdated(target)?;
    let (task, name) = (target.task.id.to_string(), &target.task.name);
    let decide = |request: &str, reply| {
        decide::decide(
            context,
            &decide::Request { task: task.clone(), reply, decision: Some(request.into()) },
        )
    };
    Ok(match action {
        Action::Decide { request, answer } => {
            decide(request, Reply::Answer(answer.clone()))?;
            format!("Answered {name}: {}", quoted(answer))
        }
        Action::Deny { request, text } => {
            decide(request, Reply::Answer(denial(text)))?;
            format!("Denied {name} its request.")
        }
        Action::Dismiss { request } => {
            format!(
                "Settled {name} by what it has: it is {}.",
                decide(request, Reply::Dismiss)?.status()
            )
        }
        Action::Prompt { text, timing } => {
            let request = prompt::Request { task, text: text.clone(), timing: *timing };
            let verb = match prompt::prompt(context, &request)?.delivery {
                Delivery::Delivered => "Told",
                Delivery::Queued => "Queued for the next turn of",
                Delivery::Steered => "Steered",
                Delivery::Interrupted => "Interrupted",
            };
            format!("{verb} {name}: {}", quoted(text))
        }
        Action::Comments { uids, shown } => {
            format!(
                "Sent {name} {}.",
                counted(follow_up::send(context, review, target, uids, *shown)?, "comment")
            )
        }
        Action::Stop => match stop::stop(context, &task)?.stopped {
            stop::Stopped::Following => format!("Stopped following the pull request of {name}."),
            _ => format!("Stopped {name}."),
        },
        Action::Resume => resume::resume(context, &resume::Request { task: Some(task) })
            .map(|_| format!("Resumed {name}."))?,
        Action::Verify { .. } => {
            let state =
                verify::verify(context, &task)?.checks.map_or(CheckState::Stale, |it| it.state);
            format!("Ran the checks of {name}: {state}.")
        }
        Action::Land { commit, with } => {
            let own = ShownWork { task: target.task.id, commit: *commit };
            land_and_strike(context, &[with, &[own][..]].concat())?
        }
        Action::Pick { .. } => {
            let picked = pick::pick(context, &task)?;
            note_moves(context, &picked.restacked);
            let struck: Vec<_> = picked.struck.iter().map(|it| it.name.to_string()).collect();
            format!("Picked {name}, and struck {}.", listed(&struck))
        }
        Action::Ship { .. } => ship(context, target)?,
        Action::Strike => strike(context, task, false).map(|()| format!("Struck {name}."))?,
        Action::Discard { .. } => {
            strike(context, task, true).map(|()| format!("Discarded {name}."))?
        }
        Action::Restore => {
            let restored = restore::restore(context, &restore::Request { task, snapshot: None })?;
            note_moves(context, &restored.restacked);
            format!("Restored {name}.")
        }
        Action::Dispatch { .. } | Action::Settle { .. } | Action::Explain => {
            bail!("that is for the commander")
        }
    })
}

pub fn denial(reason: &str) -> String {
    if reason.trim().is_empty() { "deny".into() } else { format!("deny: {reason}") }
}

fn quoted(text: &str) -> String {
    format!("“{}”", excerpt::start(text, 100))
}

/// Tells how stacked children were moved, in notes under the outcome.
fn note_moves(context: &Context, children: &[Restacked]) {
    for child in children {
        context.progress.warn(&format!("{child}."));
    }
}

fn dispatch(
    context: &Context,
    text: &str,
    kind: Kind,
    name: &str,
    profile: &str,
    shape: &Shape,
) -> Result<String> {
    let given = |field: &str| Some(field.trim().to_owned()).filter(|it| !it.is_empty());
    let request = dispatch::Request {
        prompt: text.to_owned(),
        kind,
        name: given(name).map(|it| it.parse()).transpose()?,
        profile: given(profile),
        base: given(&shape.base),
        from: given(&shape.from),
        with_changes: given(&shape.with_changes).is_some(),
        with: given(&shape.with),
        branch: given(&shape.branch).map(|it| it.parse()).transpose()?,
        tries: given(&shape.tries).map(|it| it.parse()).transpose()?,
        ..dispatch::Request::default()
    };
    Ok(match dispatch::dispatch(context, &request)? {
        Dispatched::One(task) => format!("Dispatched {kind} {}.", task.name),
        Dispatched::Tries { group, tasks } => {
            format!("Dispatched {} tries of {group}.", tasks.len())
        }
    })
}

fn land_and_strike(context: &Context, missions: &[ShownWork]) -> Result<String> {
    let expect = missions.iter().map(|it| it.commit.to_string().parse()).collect::<Result<_>>()?;
    let options =
        land::Options { expect, together: missions.len() > 1, ..land::Options::default() };
    let tasks = Some(missions.iter().map(|it| it.task.to_string()).collect());
    let request = land::Request { tasks, options, strike: true, ..land::Request::default() };
    let (mut done, mut refused) = (Vec::new(), None);
    let response = land::land(context, &request, |task, event| match event {
        land::Event::Refused(_, error) if missions.len() > 1 => {
            refused.get_or_insert(error.context(format!("cannot land {}", task.name)));
        }
        land::Event::Refused(_, error) => refused = Some(error),
        land::Event::Landed(landed, struck) => {
            let error = struck.and_then(Result::err);
            let end = error
                .map_or("and struck it".into(), |error| format!("but it is not struck: {error:#}"));
            done.push(format!("Landed {} on {}, {end}.", task.name, landed.base));
        }
        land::Event::Fixing(_) | land::Event::WouldLand(_) => {}
    })?;
    note_moves(context, &response.restacked);
    refused.map_or(Ok(done.join(" ")), Err)
}

fn ship(context: &Context, target: &Target) -> Result<String> {
    let request = ship::Request { task: target.task.id.to_string(), ..ship::Request::default() };
    let mut outcome = None;
    let response = ship::ship(context, &request, |task, event| match event {
        ship::Event::Refused(_, error) => outcome = Some(Err(error)),
        ship::Event::Shipped(shipped) => {
            outcome = Some(Ok(format!("Shipped {}: {}", task.name, shipped.pr_url)))
        }
        ship::Event::Fixing(_) => {}
    })?;
    note_moves(context, &response.restacked);
    outcome.context("nothing was shipped")?
}

fn strike(context: &Context, task: String, discard: bool) -> Result<()> {
    let options = strike::Options { discard, force: discard, dry_run: false };
    let response = strike::strike(context, &strike::Request { tasks: Some(vec![task]), options })?;
    note_moves(context, &response.restacked);
    response.refused.into_iter().try_for_each(|refused| Err(refused.error))
}
