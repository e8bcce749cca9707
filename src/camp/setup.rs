//! The project's `setup` commands in a camp that has no task yet.

use anyhow::{Result, bail};

use super::{Camp, Pool};
use crate::context::Context;
use crate::excerpt;
use crate::exec::{Invocation, Job, Mark};
use crate::os::variable;
use crate::refusal::refusal;

/// How much of a failed command's output is shown, in bytes.
const SHOWN: usize = 2000;

/// There is no log, so a failure shows the end of its output.
pub(super) fn run(pool: Pool, camp: &Camp, scripts: &[String], context: &Context) -> Result<()> {
    let mark = Mark::warming(&camp.path);
    let ran = scripts.iter().try_for_each(|script| {
        context.progress.step(&format!("Running {script}"));
        let mut environment = pool.environment(camp, &context.environment)?;
        mark.put_on(environment.set(variable::PROJECT, pool.project.checkout().path()));
        let job = Job::new(Invocation::shell(script, &camp.path, &environment));
        let finished = job.run(context.progress)?;
        if !finished.is_success() {
            let output = excerpt::end(&finished.output.text(), SHOWN);
            let said = format!("`{script}` {}\n{output}", finished.ending());
            bail!(refusal!("{}", said.trim_end()).hint("correct `setup` in settings.json"));
        }
        Ok(())
    });
    // A server that they left running would hold the ports of the camp's first task.
    mark.end_processes().and(ran)
}
