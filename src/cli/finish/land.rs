use anyhow::Result;

use super::outcome;
use super::strike::show as show_struck;
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::context::Context;
use crate::git::{BranchName, CommitPrefix};
use crate::ops::land::{Event, Landed, Options, Request, Response, land};
use crate::task::Task;
use crate::ui::{Text, Tone, Ui};
use crate::words::counted;

/// Bring missions into their base
///
/// Each is rebased in its camp if the base has moved, and must pass the project's `checks` there,
/// unless the same files have passed them already.
/// Then the base is fast-forwarded, and your own uncommitted edits stay as they are. A mission that
/// cannot land leaves the base untouched and stops no other, and the exit status is then 1.
/// In a stack, parents land first, and no child lands without its parent.
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx land fix-login",
    "vx land --all --batch --fix --strike",
    "vx land library app --together",
    "vx land fix-login --expect 1a2b3c4",
    "vx land fix-login --squash --onto release",
]))]
pub struct Args {
    /// A task's name, its id, or the start of its id
    #[arg(value_name = "TASK", required_unless_present = "all", conflicts_with = "all")]
    tasks: Vec<String>,

    /// Land every mission that is done, oldest first
    #[arg(long)]
    all: bool,

    /// Check the missions together and move the base once; if that fails, find the culprit and land the rest
    #[arg(long)]
    batch: bool,

    /// Land none unless all pass, in whichever projects they are
    #[arg(long)]
    together: bool,

    /// Refuse a mission whose work is no longer what this commit showed; give one for each TASK
    #[arg(long, value_name = "COMMIT", conflicts_with_all = ["all", "commit"])]
    expect: Vec<CommitPrefix>,

    /// Say what would land, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Land each mission as one commit
    #[arg(long)]
    squash: bool,

    /// Strike each mission once it has landed
    #[arg(long)]
    strike: bool,

    /// Have the soldier fix a conflict or a failing check, wait for it, and try again
    #[arg(long)]
    fix: bool,

    /// Skip the project's checks
    #[arg(long)]
    no_checks: bool,

    /// Run the checks even on files that have passed them
    #[arg(long, conflicts_with = "no_checks")]
    recheck: bool,

    /// Commit what is uncommitted in the camp first
    #[arg(long)]
    commit: bool,

    /// Land on this branch, and not on the one that the mission started from
    #[arg(long, value_name = "BRANCH")]
    onto: Option<BranchName>,

    /// Merge a shipped mission's pull request on its forge, and bring the local base up to it
    #[arg(long, conflicts_with_all = ["all", "fix", "no_checks", "commit", "onto", "batch", "together", "recheck", "dry_run"])]
    merge_pr: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(in crate::cli) fn request(&self) -> Request {
        let Self {
            squash,
            commit,
            no_checks,
            recheck,
            batch,
            together,
            merge_pr,
            fix,
            strike,
            dry_run,
            ..
        } = *self;
        let (onto, expect) = (self.onto.clone(), self.expect.clone());
        let options = Options {
            squash,
            commit,
            no_checks,
            recheck,
            batch,
            together,
            expect,
            onto,
            merge_pr,
            head: None,
        };
        Request { tasks: (!self.all).then(|| self.tasks.clone()), options, fix, strike, dry_run }
    }

    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let request = self.request();
        let spinner = ui.spinner();
        let response = land(&Context::of_process(&spinner)?, &request, |task, event| {
            // A reader that has gone away must not cut the queue short.
            let _ = spinner.suspend(|| self.show(ui, &request.options, task, event));
        })?;
        drop(spinner);

        let shown = if self.json { ui.json(&response) } else { sum_up(ui, &response) };
        // A closed pipe is no error, and must not hide one.
        if response.is_success() { shown.map(|()| Exit::Done) } else { Ok(Exit::Failed) }
    }

    fn show(&self, ui: &Ui, options: &Options, task: &Task, event: Event) -> Result<()> {
        match event {
            Event::Fixing(failure) => outcome::fixing(ui, task, failure),
            Event::Refused(refused, error) => outcome::refuse(
                ui,
                task,
                (refused, error),
                ("land", &options.flags_to_fix()),
                self.fix,
            ),
            Event::WouldLand(_) if self.json => {}
            Event::WouldLand(landed) => ui.print(line(task, landed, true))?,
            Event::Landed(landed, struck) => {
                let struck = struck.transpose().unwrap_or_else(|error| {
                    ui.error(
                        &error.context(format!("{} has landed, but is not struck", task.name)),
                    );
                    None
                });
                if !self.json {
                    ui.print(line(task, landed, false))?;
                    struck.iter().try_for_each(|struck| show_struck(ui, struck, false))?;
                }
            }
        }
        Ok(())
    }
}

fn sum_up(ui: &Ui, response: &Response) -> Result<()> {
    let Response { dry_run, landed, would_land, refused, restacked, unpicked, .. } = response;
    outcome::restacked(ui, restacked)?;
    for group in unpicked {
        ui.print(format!("Left out the tries of {group}, since none is picked."))?;
        ui.hint(format!(
            "`vx compare {}` shows them, and `vx pick TASK` keeps one",
            group.quoted()
        ));
    }
    let (good, (verb, others)) = (
        landed.len() + would_land.len(),
        if *dry_run { ("would land", "Would not") } else { ("landed", "Not landed") },
    );
    let names: Vec<_> = refused.iter().map(|entry| entry.name.as_str()).collect();
    let total = good + names.len();
    let tally = format!("{good} of {} {verb}", counted(total, "mission"));
    match (total, &names[..]) {
        (0, _) if !unpicked.is_empty() => Ok(()),
        (0, _) => ui.print("No mission is done, so there is nothing to land."),
        (1, _) => Ok(()),
        (_, []) => ui.print(format!("{tally}.")),
        (_, names) => ui.print(format!("{tally}. {others}: {}.", names.join(", "))),
    }
}

fn line(task: &Task, landed: &Landed, is_dry_run: bool) -> Text {
    let Landed { base, commit, commits, rebased, checks, flaky, checked_earlier } = landed;
    if *commits == 0 {
        return tasks::name(task) + format!(" is in {base} already");
    }
    let mut facts = vec![counted(*commits, "commit")];
    facts.extend(rebased.then(|| "rebased".into()));
    facts.push(match (checks, counted(*checks, "check")) {
        (0, _) => "no checks".into(),
        (_, checks) if *checked_earlier => format!("{checks} passed earlier"),
        (_, checks) if is_dry_run => format!("{checks} to pass"),
        (_, checks) => format!("{checks} passed"),
    });
    facts.extend(flaky.then(|| "flaky".into()));
    let at = commit.map(|commit| format!(" ({})", commit.short())).unwrap_or_default();
    Tone::Good.paint(if is_dry_run { "Would land " } else { "Landed " })
        + tasks::name(task)
        + format!(" on {base}: {}", facts.join(", "))
        + Tone::Faint.paint(at)
}
