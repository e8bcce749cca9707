use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::outcome::{self, Named, Refused};
use super::strike::show as show_struck;
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::git::BranchName;
use crate::landing::queue::{self, Event};
use crate::landing::{Landed, Options};
use crate::project::Project;
use crate::store::Listing;
use crate::task::{self, Target, Targets, Task, strike};
use crate::ui::{Text, Tone, Ui};
use crate::words::counted;

/// Bring missions into their base, one after another
///
/// Each is rebased in its camp if the base has moved, and must pass the project's `checks` there.
/// Then the base is fast-forwarded, and your own uncommitted edits stay as they are. A mission that
/// cannot land leaves the base untouched and stops no other, and the exit status is then 1.
#[derive(clap::Args)]
#[command(after_help = examples(&[
    "vx land fix-login",
    "vx land --all --fix --strike",
    "vx land fix-login --squash --onto release",
]))]
pub struct Args {
    /// A task's name, its id, or the start of its id
    #[arg(value_name = "TASK", required_unless_present = "all", conflicts_with = "all")]
    tasks: Vec<String>,

    /// Land every mission that is done, oldest first
    #[arg(long)]
    all: bool,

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

    /// Commit what is uncommitted in the camp first
    #[arg(long)]
    commit: bool,

    /// Land on this branch, and not on the one that the mission started from
    #[arg(long, value_name = "BRANCH")]
    onto: Option<BranchName>,

    /// Merge a shipped mission's pull request on GitHub, and bring the local base up to it
    #[arg(long, conflicts_with_all = ["all", "fix", "no_checks", "commit", "onto"])]
    merge_pr: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(super) fn run(self, ui: &Ui) -> Result<Exit> {
        let here = Project::current()?;
        task::refuse_soldier(&here.home, "land")?;
        let (targets, all_readable) = self.targets(ui, &here)?;
        let mut report = Report {
            ui,
            args: &self,
            landed: Vec::new(),
            refused: Vec::new(),
            is_clean: all_readable,
        };
        let Self { squash, commit, no_checks, merge_pr, .. } = self;
        let options = Options { squash, commit, no_checks, merge_pr, onto: self.onto.clone() };

        let spinner = ui.spinner();
        queue::run(&targets, &options, self.fix, &spinner, |target, event| {
            let struck = (self.strike && matches!(event, Event::Landed(_)))
                .then(|| strike::strike(target, strike::Options::default(), &spinner));
            // A reader that has gone away must not cut the queue short.
            let _ = spinner.suspend(|| report.note(&target.task, event, struck));
        });
        drop(spinner);
        report.sum_up(targets.len())
    }

    /// The missions, each once, and whether all could be read.
    fn targets(&self, ui: &Ui, here: &Project) -> Result<(Vec<Target>, bool)> {
        if self.all {
            let Listing { found, damaged } = queue::ready(here)?;
            ui.warn_of_each(&damaged);
            return Ok((found, damaged.is_empty()));
        }
        let (mut targets, mut finder) = (Vec::<Target>::new(), Targets::seen_from(here));
        for query in &self.tasks {
            let target = finder.find(query)?;
            if targets.iter().all(|other| other.task.id != target.task.id) {
                targets.push(target);
            }
        }
        Ok((targets, true))
    }
}

#[derive(Serialize)]
struct Finished {
    #[serde(flatten)]
    landed: Landed,
    struck: bool,
}

struct Report<'a> {
    ui: &'a Ui,
    args: &'a Args,
    landed: Vec<Named<Finished>>,
    refused: Vec<Named<Refused>>,
    is_clean: bool,
}

impl Report<'_> {
    fn note(
        &mut self,
        task: &Task,
        event: Event,
        struck: Option<Result<strike::Struck>>,
    ) -> Result<()> {
        let (ui, Args { fix, json, .. }) = (self.ui, self.args);
        match event {
            Event::Fixing(failure) => outcome::fixing(ui, task, failure),
            Event::Stopped(error) => {
                self.refused.push(outcome::refuse(ui, task, error, "land", *fix))
            }
            Event::Landed(landed) => {
                let line = line(task, &landed);
                let struck = struck.transpose().unwrap_or_else(|error| {
                    self.is_clean = false;
                    ui.error(
                        &error.context(format!("{} has landed, but is not struck", task.name)),
                    );
                    None
                });
                self.landed.push(Named::new(task, Finished { landed, struck: struck.is_some() }));
                if !json {
                    ui.print(line)?;
                    struck.iter().try_for_each(|struck| show_struck(ui, struck, false))?;
                }
            }
        }
        Ok(())
    }

    fn sum_up(self, total: usize) -> Result<Exit> {
        let Self { ui, args, landed, refused, is_clean } = self;
        let exit = Exit::done_if(is_clean && refused.is_empty());
        let names: Vec<_> = refused.iter().map(|entry| entry.name.as_str()).collect();
        let tally = format!("{} of {} landed", landed.len(), counted(total, "mission"));
        let shown = match (total, &names[..]) {
            _ if args.json => ui.json(&json!({ "landed": landed, "refused": refused })),
            (0, _) => ui.print("No mission is done, so there is nothing to land."),
            (1, _) => Ok(()),
            (_, []) => ui.print(format!("{tally}.")),
            (_, names) => ui.print(format!("{tally}. Not landed: {}.", names.join(", "))),
        };
        // A closed pipe is no error, and must not hide one.
        if exit == Exit::Done { shown.map(|()| exit) } else { Ok(exit) }
    }
}

fn line(task: &Task, Landed { base, commit, commits, rebased, checks }: &Landed) -> Text {
    if *commits == 0 {
        return tasks::name(task) + format!(" is in {base} already");
    }
    let mut facts = vec![counted(*commits, "commit")];
    facts.extend(rebased.then(|| "rebased".into()));
    facts.push(match checks {
        0 => "no checks".into(),
        _ => format!("{} passed", counted(*checks, "check")),
    });
    let at = commit.map(|commit| format!(" ({})", commit.short())).unwrap_or_default();
    Tone::Good.paint("Landed ")
        + tasks::name(task)
        + format!(" on {base}: {}", facts.join(", "))
        + Tone::Faint.paint(at)
}
