//! What a woken commander should do.

use crate::git::CommitId;
use crate::progress::Phase;
use crate::project::{Backend, yolo};
use crate::store::Checkout;
use crate::task::{Kind, ShownTask, Status, WakeCause};
use crate::words;

/// `tip` is the commit that the wake tells of.
pub fn next(task: &ShownTask, cause: WakeCause, tip: Option<CommitId>) -> String {
    let command = |verb| format!("`{}`", task.command(verb));
    let log = format!("`{} --brief --tail 20`", task.command("log"));
    if let Some(time) = task.resumes_at() {
        return format!("nothing: it goes on by itself at {}", words::local_time(time));
    }
    match (task.status(), task.kind) {
        _ if task.is_over_budget() => {
            format!("tell the general; with their yes, `{} more`", task.command("decide"))
        }
        _ if cause == WakeCause::Silent
            && task.attempt.backend != Backend::Headless
            && task.phase == Some(Phase::Working) =>
        {
            format!("read {}, or ask the general to look with {}", log, command("attach"))
        }
        _ if cause == WakeCause::Silent => {
            format!("look with {}; {} ends it", log, command("stop"))
        }
        _ if task.fails_checks() => format!(
            "{} has more of the output; tell the soldier what to do with `{} TEXT`",
            command("status"),
            task.command("prompt")
        ),
        (Status::Done, _) if task.open_pull_request().is_some() => format!(
            "read {}; with the general's yes, {} updates its pull request",
            command("diff"),
            command("ship")
        ),
        (Status::Done, _) if task.is_unpicked => among_tries(task),
        (Status::Done, Kind::Mission) if task.is_held_off_its_parent() => {
            format!("tell the soldier how to resolve that with `{} TEXT`", task.command("prompt"))
        }
        (Status::Done, Kind::Mission)
            if yolo::is_on(&Checkout::at(&task.checkout)).unwrap_or(false) =>
        {
            format!(
                "read {} if you need more; yolo is on, so you may then run `{}` without asking",
                command("diff"),
                land(task, tip)
            )
        }
        (Status::Done, Kind::Mission) => {
            format!(
                "read {} if you need more; with the general's yes, `{}`",
                command("diff"),
                land(task, tip)
            )
        }
        (Status::Done, Kind::Scout) => {
            format!("read {}, then {}", command("report"), command("strike"))
        }
        (Status::Unconfirmed, _) => {
            format!("read {}, then `{} TEXT`", log, task.command("prompt"))
        }
        (Status::Failed, _)
            if !task.has_started()
                && (!task.after.is_empty() || task.internal.companion.is_some()) =>
        {
            format!("{}, and dispatch it anew if it is still wanted", command("strike"))
        }
        (Status::Failed, _) => {
            format!("read {} and fix the cause, then {}", log, command("resume"))
        }
        _ => format!("`{}`", task.next_command().unwrap_or_else(|| task.command("status"))),
    }
}

/// A yes covers only the commit that was told of. The missions under it have had wakes of their own.
fn land(task: &ShownTask, tip: Option<CommitId>) -> String {
    let expect =
        tip.filter(|_| task.needs.is_empty()).map(|tip| format!(" --expect {}", tip.short()));
    // Another task may still need its camp.
    let strike = if task.internal.companion_of.is_empty() { " --strike" } else { "" };
    format!("{}{}{strike}", task.land_command(), expect.unwrap_or_default())
}

/// For a try whose group is undecided.
pub fn among_tries(task: &ShownTask) -> String {
    let compare = task.compare_command();
    match (&task.landed_rival, task.kind) {
        (Some(rival), _) => {
            format!("land no second try; `vx pick {}` strikes the others", rival.quoted())
        }
        (None, Kind::Scout) => format!("read `{compare}`, and `vx report TASK` of each"),
        (None, Kind::Mission) => {
            format!(
                "read `{compare}`, and `vx diff A B` if you need more; `vx pick TASK` keeps one"
            )
        }
    }
}
