//! Going through the steps of a drill, up to the first that fails.

use anyhow::Result;
use serde::Serialize;

/// Shows the drill's progress.
pub trait Reporter {
    fn step(&self, number: usize, of: usize, title: &str);
    fn command(&self, line: &str);
    fn output(&self, text: &str);
    fn passed(&self, finding: &str);
}

#[derive(Serialize)]
pub struct Outcome {
    pub step: &'static str,
    pub passed: bool,
    /// What was found, or what went wrong.
    pub detail: String,
}

/// A title, and what to do, which gives what was found.
pub type Step<'a> = (&'static str, &'a dyn Fn() -> Result<String>);

pub fn run(steps: &[Step], reporter: &dyn Reporter) -> Vec<Outcome> {
    let mut outcomes = Vec::new();
    for (index, (step, run_step)) in steps.iter().enumerate() {
        reporter.step(index + 1, steps.len(), step);
        let found = run_step().inspect(|finding| reporter.passed(finding));
        let passed = found.is_ok();
        outcomes.push(Outcome {
            step,
            passed,
            detail: found.unwrap_or_else(|error| format!("{error:#}")),
        });
        if !passed {
            break;
        }
    }
    outcomes
}
