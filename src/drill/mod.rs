//! The whole loop, run for real on a scratch clone with a scratch home.
//!
//! It goes through the command line, as a user would, and checks the outcome in the repository.

mod machine;
mod scratch;
mod steps;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, bail, ensure};

pub use machine::check_machine;
pub use steps::{Outcome, Reporter};

use self::scratch::Scratch;
use crate::context::Context;
use crate::git::Repo;
use crate::project::{HarnessName, Project};
use crate::scaffold::{self, Choices, Purpose};
use crate::task::{Records, Status, Task};

const MISSIONS: [&str; 3] = ["alpha", "bravo", "charlie"];
const SCOUT: &str = "lookout";

/// Ample for a real model.
const TIMEOUT: Duration = Duration::from_mins(10);

struct Drill<'a> {
    scratch: Scratch<'a>,
    harness: HarnessName,
}

/// Runs the steps up to the first that fails, on a clone of `source` or on a new repository.
pub fn run(
    context: &Context,
    source: Option<&Repo>,
    harness: HarnessName,
    reporter: &dyn Reporter,
) -> Result<Vec<Outcome>> {
    crate::harness::locate(harness, context)?;
    let login = crate::harness::hidden_login(harness, context);
    let drill =
        Drill { scratch: Scratch::prepare(&context.home, login, source, reporter)?, harness };
    let steps: [steps::Step; 5] = [
        ("Set the project up", &|| drill.init()),
        ("Send three missions and a scout", &|| drill.dispatch()),
        ("Be woken by each, as a commander is", &|| drill.await_wakes()),
        ("Land the missions", &|| drill.land()),
        ("Strike camp", &|| drill.strike()),
    ];
    Ok(steps::run(&steps, reporter))
}

fn file_of(mission: &str) -> PathBuf {
    format!("drill-{mission}.txt").into()
}

impl Drill<'_> {
    fn init(&self) -> Result<String> {
        self.scratch.vx(&["init", "--yes", "--quiet"])?;
        self.scratch.commit("Set vexillum up")?;
        let rest = scaffold::plan(&self.project()?.repo, Purpose::Init, &Choices::default())?;
        if let Some(step) = rest.steps.iter().find(|step| step.is_needed_to_wake) {
            bail!("the wake hook is missing from {}", step.name);
        }
        Ok("the wake hook is in place".into())
    }

    fn dispatch(&self) -> Result<String> {
        let harness = self.harness.to_string();
        let send = |name, more: &[&str]| {
            let flags = ["dispatch", "--harness", &harness, "--name", name];
            self.scratch.vx(&[&flags, more].concat())
        };
        let is_script = self.harness == HarnessName::Shell;
        for name in MISSIONS {
            let file = file_of(name).display().to_string();
            let script =
                format!("echo {name} > {file} && git add -f {file} && git commit -qm {name}");
            let brief = format!(
                "Create {file}, holding just the word {name}, and commit it. Do nothing else."
            );
            send(name, &[if is_script { &script } else { &brief }])?;
        }
        let (script, brief) =
            ("git ls-files | wc -l > $VX_REPORT", "Report in one line what this repository is.");
        send(SCOUT, &["--kind", "scout", if is_script { script } else { brief }])?;
        ensure!(self.tasks()?.len() == 4, "not all four are on record");
        Ok("four soldiers are out, side by side".into())
    }

    fn await_wakes(&self) -> Result<String> {
        let mut awaited = self.tasks()?;
        let start = Instant::now();
        while !awaited.is_empty() {
            let wakes = self.scratch.next_wakes(TIMEOUT.saturating_sub(start.elapsed()))?;
            for woken in
                awaited.extract_if(.., |task| wakes.contains(&format!("({})", task.id.short())))
            {
                let task = self.records()?.get(woken.id)?;
                let reason = task.state().reason().unwrap_or_default();
                ensure!(
                    task.status() == Status::Done,
                    "{} is {}: {reason}",
                    task.name,
                    task.status()
                );
            }
        }
        self.scratch.vx(&["status"])?;
        Ok("each woke its commander, and each is done".into())
    }

    fn land(&self) -> Result<String> {
        self.scratch.vx(&[&["land"], &MISSIONS[..]].concat())?;
        for mission in MISSIONS {
            let file = file_of(mission);
            ensure!(
                self.scratch.repo().join(&file).exists(),
                "{} did not reach the checkout",
                file.display()
            );
        }
        let project = self.project()?;
        let head = project.repo.head()?.context("the clone has no commit")?;
        for task in self.tasks()?.iter().filter(|task| task.attempt.report.is_none()) {
            let tip = project.repo.tip(&task.camp_branch)?.context("a branch is gone")?;
            ensure!(
                project.repo.commits_beyond(tip, &[head])?.is_empty(),
                "{} is not on the base",
                task.name
            );
        }
        Ok("all three are on the base, though it moved under two of them".into())
    }

    fn strike(&self) -> Result<String> {
        self.scratch.vx(&[&["strike"], &MISSIONS[..], &[SCOUT]].concat())?;
        let project = self.project()?;
        for task in self.tasks()? {
            ensure!(task.status() == Status::Struck, "{} is {}", task.name, task.status());
            ensure!(project.repo.tip(&task.camp_branch)?.is_none(), "{} is left", task.camp_branch);
            ensure!(
                task.attempt.report.as_deref().is_none_or(Path::exists),
                "the scout's report is gone"
            );
        }
        Ok("no branch is left, and the scout's report is kept".into())
    }

    fn project(&self) -> Result<Project> {
        Project::discover(self.scratch.home.clone(), self.scratch.repo())
    }

    fn records(&self) -> Result<Records> {
        Ok(Records::of(&self.project()?))
    }

    fn tasks(&self) -> Result<Vec<Task>> {
        Ok(self.records()?.all()?.found)
    }
}
