//! One small mission on another machine, from dispatch to the last trace of it.

use std::fs;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};

use super::scratch::Scratch;
use super::steps::{self, Outcome, Reporter};
use crate::context::Context;
use crate::harness;
use crate::os::environment::Changes;
use crate::os::shell;
use crate::project::{HarnessName, MachineName, Project, Settings};
use crate::store::{atomic, input};
use crate::task::activity::Doing;
use crate::task::{Records, Status, Task};

const FINDINGS: &str = "findings.txt";

pub fn check_machine(
    context: &Context,
    name: &MachineName,
    reporter: &dyn Reporter,
) -> Result<Vec<Outcome>> {
    let setting = Settings::machines(&context.home)?.get(name, &context.home)?.clone();
    let unset: Vec<_> = setting.unset_in(&context.environment).collect();
    let scratch = Scratch::prepare(&context.home, Changes::default(), None, reporter)?;
    let machines = input::json::<Value>(&context.home.settings())?["machines"].take();
    let settings = json!({ "machines": machines, "checks": [format!("test -s {FINDINGS}")] });
    atomic::write(&scratch.home.settings(), settings.to_string().as_bytes())?;
    atomic::write(&scratch.repo().join("look.sh"), script().as_bytes())?;
    scratch.commit("Add a script")?;

    let send = || {
        scratch.vx(&[
            "dispatch",
            "--machine",
            &name.to_string(),
            "--harness",
            "shell",
            "--name",
            "check",
            "sh look.sh",
        ])?;
        let task = await_end(&scratch, reporter)?;
        scratch.next_wakes(Duration::from_mins(1))?;
        ensure!(task.status() == Status::Done, "it is {}", task.state());
        Ok("its commit has come home".into())
    };
    let land = || {
        scratch.vx(&["land", "check", "--strike"])?;
        let findings = fs::read_to_string(scratch.repo().join(FINDINGS))?;
        Ok(format!("a check has run there. It has {}", findings.trim().replace('\n', "; ")))
    };
    let variables = || {
        ensure!(unset.is_empty(), "these are not set in your shell: {}", unset.join(", "));
        Ok(match setting.env.join(", ") {
            names if names.is_empty() => {
                "none does, so an agent needs a login of its own there".into()
            }
            names => format!("{names} will travel"),
        })
    };
    let steps: [steps::Step; 3] =
        [("Send a mission", &send), ("Land it", &land), ("See which variables travel", &variables)];
    let outcomes = steps::run(&steps, reporter);
    if outcomes.iter().take(2).any(|outcome| !outcome.passed) {
        let _ = scratch.vx(&["strike", "--discard", "check"]);
    }
    scratch.vx(&["camp", "gc", "--all"]).map(|()| outcomes)
}

/// Shows what the mission waits for meanwhile, such as its pod.
fn await_end(scratch: &Scratch, reporter: &dyn Reporter) -> Result<Task> {
    let (records, mut shown) =
        (Records::of(&Project::discover(scratch.home.clone(), scratch.repo())?), None);
    loop {
        scratch.run(&["wait", "--timeout", "1s"])?;
        let task = records.all()?.found.pop().context("it is not on record")?;
        if !task.status().is_active() {
            return Ok(task);
        }
        let activity = Doing::of(&records, &task).activity;
        if activity != shown {
            reporter.output(activity.as_deref().unwrap_or_default());
            shown = activity;
        }
    }
}

/// Commits the names of the system, of git and of the agents that it finds.
fn script() -> String {
    let agents = HarnessName::BUILT_IN.into_iter().filter(|name| *name != HarnessName::Shell);
    let programs =
        shell::line(agents.filter_map(harness::built_in).map(|it| it.program().to_owned()));
    format!(
        "for it in {programs}; do command -v $it >/dev/null && found=\"$found $it\"; done\n\
         {{ uname -sm; git --version; echo \"agents:${{found:- none}}\"; }} >{FINDINGS}\n\
         git add {FINDINGS} && git commit --quiet --message 'Tell what is here'\n"
    )
}
