use anyhow::{Error, Result};
use serde_json::{Value, json};

use super::strike::show as show_struck;
use crate::cli::help::examples;
use crate::cli::{Exit, tasks};
use crate::git::BranchName;
use crate::landing::queue::{self, Event};
use crate::landing::{self, Landed, Options, Setback};
use crate::project::Project;
use crate::task::excerpt::counted;
use crate::task::{self, Target, Task, strike};
use crate::ui::{Text, Tone, Ui};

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

    /// Have the soldier mend a conflict or a failing check, wait for it, and try again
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
        let Self { squash, commit, no_checks, .. } = self;
        let options = Options { squash, commit, no_checks, onto: self.onto.clone() };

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

    /// The missions, each once, and whether no record was damaged.
    fn targets(&self, ui: &Ui, here: &Project) -> Result<(Vec<Target>, bool)> {
        if self.all {
            let ready = queue::ready(here)?;
            ready.damaged.iter().for_each(|error| ui.warn_of(error));
            let targets = ready.found.iter().map(|task| Target::find(here, &task.id.to_string()));
            return Ok((targets.collect::<Result<_>>()?, ready.damaged.is_empty()));
        }
        let mut targets: Vec<Target> = Vec::new();
        for query in &self.tasks {
            let target = Target::find(here, query)?;
            if targets.iter().all(|other| other.task.id != target.task.id) {
                targets.push(target);
            }
        }
        Ok((targets, true))
    }
}

struct Report<'a> {
    ui: &'a Ui,
    args: &'a Args,
    landed: Vec<Value>,
    refused: Vec<Value>,
    is_clean: bool,
}

impl Report<'_> {
    fn note(
        &mut self,
        task: &Task,
        event: Event,
        struck: Option<Result<strike::Struck>>,
    ) -> Result<()> {
        match event {
            Event::Mending(setback) => {
                self.ui.say(tasks::name(task) + format!(" goes back to its soldier: {setback}"));
            }
            Event::Stopped(error) => {
                self.refused.push(refusal(task, &error));
                explain(self.ui, task, error, "land", self.args.fix);
            }
            Event::Landed(landed) => {
                let mut entry = json!({ "id": task.id, "name": task.name });
                entry.as_object_mut().into_iter().for_each(|entry| {
                    entry.extend(json!(landed).as_object().cloned().unwrap_or_default());
                    entry.insert("struck".into(), matches!(struck, Some(Ok(_))).into());
                });
                self.landed.push(entry);
                let shown =
                    if self.args.json { Ok(()) } else { self.ui.print(line(task, &landed)) };
                match struck {
                    Some(Ok(struck)) if !self.args.json => show_struck(self.ui, &struck, false)?,
                    Some(Err(error)) => {
                        self.is_clean = false;
                        self.ui.error(&error);
                    }
                    _ => {}
                }
                shown?;
            }
        }
        Ok(())
    }

    fn sum_up(self, total: usize) -> Result<Exit> {
        let Self { ui, args, landed, refused, is_clean } = self;
        let exit = Exit::done_if(is_clean && refused.is_empty());
        let names: Vec<_> = refused.iter().filter_map(|entry| entry["name"].as_str()).collect();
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
    facts.extend((*checks > 0).then(|| format!("{} passed", counted(*checks, "check"))));
    let at = commit.map(|commit| format!(" ({})", commit.short())).unwrap_or_default();
    Tone::Good.paint("Landed ")
        + tasks::name(task)
        + format!(" on {base}: {}", facts.join(", "))
        + Tone::Faint.paint(at)
}

/// Why a mission did not land or ship, as JSON.
pub(super) fn refusal(task: &Task, error: &Error) -> Value {
    let setback = error.downcast_ref::<Setback>();
    json!({ "id": task.id, "name": task.name, "error": format!("{error:#}"), "setback": setback })
}

/// Says why a mission did not land or ship, as `verb` has it, and what to do.
pub(super) fn explain(ui: &Ui, task: &Task, error: Error, verb: &str, was_mended: bool) {
    let setback = error.downcast_ref::<Setback>().cloned();
    ui.error(&error.context(format!("cannot {verb} {}", task.name)));
    if let Some(Setback::Check { .. }) = setback {
        ui.hint(format!("`{}` has all of its output", task.command("log")));
    }
    if setback.is_some() && !was_mended && landing::can_fix(task) {
        ui.hint(format!("`{} --fix` has its soldier mend that", task.command(verb)));
    } else if setback.is_some() {
        ui.hint(format!("mend that in its camp, which `{}` names", task.command("path")));
    }
}
