//! The tools, and the operation behind each.

use std::time::Duration;

use anyhow::{Error, Result};
use clap::{ArgMatches, Command};
use serde::Serialize;
use serde_json::{Value, json};

use crate::cli::{finish, look, send};
use crate::context::Context;
use crate::ops::wakes::Batch;
use crate::ops::{self, land, ship};
use crate::ui;

/// Within the hour that `vx init` has a client wait for a tool.
const LONGEST_WAIT: Duration = Duration::from_mins(50);

pub struct Tool {
    pub name: &'static str,
    pub effect: Effect,
    /// The field of its result that `offset` pages through.
    pub paged: Option<&'static str>,
    /// Whether it goes on when the client leaves.
    pub outlives_client: bool,
    pub flags: fn(Command) -> Command,
    pub run: fn(&ArgMatches, &Context) -> Result<Done>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// It changes only what `vx` keeps.
    Changes,
    /// It sets a soldier going, which is outside the client's sandbox.
    Instructs,
    Destroys,
    /// It can move a branch here or on a forge.
    Publishes,
}

pub struct Done {
    pub json: Value,
    pub is_success: bool,
    /// They count as taken only once the result is on its way.
    pub wakes: Batch,
}

/// `tool!(name, its command's module, effect, |args, context| result)`.
macro_rules! tool {
    ($name:literal, $($module:ident)::+, $effect:ident, $run:expr) => {
        Tool {
            name: $name,
            effect: Effect::$effect,
            paged: None,
            outlives_client: false,
            flags: <$($module)::+::Args as clap::Args>::augment_args,
            run: |matches, context| {
                let run: fn(&$($module)::+::Args, &Context) -> Result<Done> = $run;
                run(&clap::FromArgMatches::from_arg_matches(matches)?, context)
            },
        }
    };
}

pub static TOOLS: [Tool; 17] = [
    tool!("dispatch", send::dispatch, Instructs, |args, context| {
        done(&ops::dispatch::dispatch(context, &args.request()?)?)
    }),
    tool!("status", look::status, Reads, |args, context| {
        done(&ops::status::status(context, &args.request())?)
    })
    .paging("tasks"),
    tool!("wait", look::wait, Reads, wait),
    tool!("prompt", send::prompt, Instructs, |args, context| {
        done(&ops::prompt::prompt(context, &args.request()?)?)
    }),
    tool!("decide", send::decide, Instructs, |args, context| {
        done(&ops::decide::decide(context, &args.request()?)?)
    }),
    tool!("resume", send::resume, Instructs, |args, context| {
        let response = ops::resume::resume(context, &args.request())?;
        done_despite(&response, &response.errors, context)
    }),
    tool!("stop", send::stop, Destroys, |args, context| done(&ops::stop::stop(
        context, &args.task
    )?)),
    tool!("diff", look::diff, Reads, |args, context| {
        done(&ops::diff::diff(context, &args.request())?)
    })
    .paging("patch"),
    tool!("compare", look::compare, Reads, |args, context| {
        done(&ops::compare::compare(context, &args.group)?)
    })
    .paging("tasks"),
    tool!("log", look::log, Reads, |args, context| done(&ops::log::read(
        context,
        &args.request()
    )?))
    .paging("log"),
    tool!("report", look::report, Reads, |args, context| {
        done(&ops::report::report(context, &args.task)?)
    })
    .paging("report"),
    tool!("radar", look::radar, Reads, |_, context| done(&ops::radar::radar(context)?))
        .paging("conflicts"),
    tool!("pick", finish::pick, Destroys, |args, context| {
        done(&ops::pick::pick(context, &args.task)?)
    }),
    tool!("land", finish::land, Publishes, land).outliving_client(),
    tool!("ship", finish::ship, Publishes, ship).outliving_client(),
    tool!("strike", finish::strike, Destroys, |args, context| {
        let response = ops::strike::strike(context, &args.request())?;
        done_despite(&response, response.refused.iter().map(|it| &it.error), context)
    }),
    tool!("restore", finish::restore, Changes, |args, context| match args.request() {
        Some(request) => done(&ops::restore::restore(context, &request)?),
        None => done(&json!({ "restorable": ops::restore::list(context)? })),
    }),
];

impl Tool {
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub fn command(&self) -> Command {
        (self.flags)(Command::new(self.name))
    }

    const fn paging(self, field: &'static str) -> Self {
        Self { paged: Some(field), ..self }
    }

    const fn outliving_client(self) -> Self {
        Self { outlives_client: true, ..self }
    }
}

fn done(response: &impl Serialize) -> Result<Done> {
    Ok(Done { json: ui::document(response)?, is_success: true, wakes: Batch::default() })
}

/// The JSON has no hints, so each error is also told with its own.
fn done_despite<'a>(
    response: &impl Serialize,
    errors: impl IntoIterator<Item = &'a Error>,
    context: &Context,
) -> Result<Done> {
    let count = errors.into_iter().inspect(|error| context.progress.warn_of(error)).count();
    Ok(Done { is_success: count == 0, ..done(response)? })
}

fn wait(args: &look::wait::Args, context: &Context) -> Result<Done> {
    let mut request = args.request();
    request.timeout = Some(request.timeout.map_or(LONGEST_WAIT, |it| it.min(LONGEST_WAIT)));
    let (response, wakes) = ops::wait::wait_for_wakes(context, &request)?;
    let mut json = ui::document(&response)?;
    json["wakes"] = json!(wakes.notices);
    Ok(Done { json, is_success: true, wakes })
}

fn land(args: &finish::land::Args, context: &Context) -> Result<Done> {
    let response = land::land(context, &args.request(), |task, event| match event {
        land::Event::Refused(_, error) => {
            context.progress.warn_of(&error.context(format!("cannot land {}", task.name)))
        }
        land::Event::Landed(_, Some(Err(error))) => context
            .progress
            .warn_of(&error.context(format!("{} has landed, but is not struck", task.name))),
        _ => {}
    })?;
    Ok(Done { is_success: response.is_success(), ..done(&response)? })
}

fn ship(args: &finish::ship::Args, context: &Context) -> Result<Done> {
    let response = ship::ship(context, &args.request(), |task, event| {
        if let ship::Event::Refused(_, error) = event {
            context.progress.warn_of(&error.context(format!("cannot ship {}", task.name)));
        }
    })?;
    Ok(Done { is_success: response.shipped.is_some(), ..done(&response)? })
}
