//! Running the project's steps in a camp, and the environment of all that runs there.

use std::ffi::OsString;
use std::sync::mpsc::SyncSender;

use anyhow::{Context, Result, ensure};
use derive_more::{Display, Error};

use super::step_history::{Fingerprint, StepHistory};
use super::{Camp, Pool};
use crate::excerpt;
use crate::exec::{End, Finished, Invocation, Job};
use crate::git::{Git, Repo};
use crate::os::environment::Environment;
use crate::os::{daemon, variable};
use crate::progress::{Cancelled, Progress};
use crate::project::{HarnessName, Settings, Step};
use crate::refusal::refusal;
use crate::sandbox;
use crate::store::Log;

const SHOWN_LINES: usize = 30;
const SHOWN_BYTES: usize = 4000;

pub struct CampRunner<'a> {
    pub pool: Pool<'a>,
    pub camp: Camp,
    pub settings: &'a Settings,
    /// The variables of whoever has asked for the work.
    pub caller: Environment,
    /// Those that say whose work it is.
    pub own: Environment,
    pub output: Output,
    /// Set if the camp only mirrors one on another machine, where the steps then run.
    pub remote: Option<Box<dyn RemoteCamp + 'a>>,
}

pub trait RemoteCamp {
    /// Runs `step` on the files that the camp has here, and brings back what it changes.
    fn run(&self, step: &Step, progress: &dyn Progress) -> Result<Finished>;
}

/// Where the output of steps goes.
pub enum Output {
    Log(Log),
    /// Nowhere, and the steps run at low priority.
    Background,
    /// To another machine, which has asked for the step.
    Stream(SyncSender<Vec<u8>>),
    Nowhere,
}

/// A step that did not succeed.
#[derive(Clone, Debug, Display, Error)]
#[display("`{command}` {ending}")]
pub struct FailedStep {
    pub command: String,
    /// "exited with status 1".
    pub ending: String,
    /// The end of what it printed.
    pub output: String,
    /// None, if its time ran out.
    pub end: Option<End>,
}

impl CampRunner<'_> {
    /// Made anew each time, since a step may have given the camp a virtual environment.
    pub fn environment(&self) -> Result<Environment> {
        let mut environment = match self.remote {
            // No program that has come from another machine may be found on the `PATH`.
            Some(_) => self.caller.clone(),
            None => self.pool.redirect(self.camp.slot, &self.caller)?.environment(),
        };
        environment.set(variable::HOME, self.pool.project.home.path());
        environment.set(variable::PORT, self.camp.port.to_string()).extend(&self.own);
        self.settings.env.apply(&mut environment);
        Ok(environment)
    }

    /// `invocation` as it has to be run in this camp. If it is an agent, it gets what `harness` needs.
    pub fn confined(
        &self,
        invocation: Invocation,
        harness: Option<HarnessName>,
    ) -> Result<Invocation> {
        if !self.camp.is_sandboxed {
            return Ok(invocation);
        }
        let Invocation { program, args, environment, .. } = &invocation;
        let harness = harness.map(|name| format!("--harness={name}").into());
        let start = [OsString::from("confine")].into_iter().chain(harness);
        let command = [self.camp.path.clone().into(), "--".into(), program.clone()];
        Ok(Invocation {
            program: daemon::own_binary()?.into(),
            args: start.chain(command).chain(args.iter().cloned()).collect(),
            environment: sandbox::wrap(&self.caller, environment),
            ..invocation
        })
    }

    /// Whether `step` has succeeded here on the inputs that the camp has now.
    pub fn can_skip(&self, step: &Step) -> Result<bool> {
        Ok(self.fingerprint(step)?.is_some_and(|it| self.history().has(&it)))
    }

    /// The same for a check, unless its `inputs` match no file, which may be a typo.
    pub fn can_skip_check(&self, check: &Step) -> Result<bool> {
        let fingerprint = self.fingerprint(check)?.filter(Fingerprint::has_files);
        Ok(fingerprint.is_some_and(|it| self.history().has(&it)))
    }

    /// Runs those of `steps` that cannot be skipped, until one is a [`FailedStep`].
    pub fn set_up<'s>(
        &self,
        steps: impl IntoIterator<Item = &'s Step>,
        progress: &dyn Progress,
    ) -> Result<()> {
        self.history().forget_other_than(self.settings)?;
        for step in steps {
            if self.can_skip(step)? {
                self.note_skipped(step);
            } else {
                progress.step(&format!("Setting up: {}", step.run));
                self.forget_what_follows(step)?;
                self.run("set-up", step, progress)?;
            }
        }
        Ok(())
    }

    /// Has `step` run the next time, whatever its inputs.
    pub fn forget(&self, step: &Step) -> Result<()> {
        self.history().forget(self.settings, [step])
    }

    /// Call it before a step of the set-up runs. That may undo later ones, and changes what the checks see.
    pub fn forget_what_follows(&self, step: &Step) -> Result<()> {
        let Settings { setup, checks, .. } = self.settings;
        let later = setup.iter().skip_while(|it| it.run != step.run).skip(1);
        // A step without `inputs` runs for every task, so later steps could then never be skipped.
        let later = later.filter(|_| step.inputs.is_some());
        self.history().forget(self.settings, later.chain(checks))
    }

    /// Runs every step of the teardown. A failure is a warning.
    pub fn tear_down(&self, progress: &dyn Progress) {
        for step in &self.settings.teardown {
            progress.step(&format!("Tearing down: {}", step.run));
            let Err(error) = self.run("teardown", step, progress) else { continue };
            let said = error.downcast_ref().map(FailedStep::with_last_line);
            progress.warn(&format!("in the teardown, {}", said.unwrap_or(format!("{error:#}"))));
            if error.is::<Cancelled>() {
                return;
            }
        }
    }

    /// Runs `step`, which may be a [`FailedStep`]. The log calls it `what`.
    pub fn run(&self, what: &str, step: &Step, progress: &dyn Progress) -> Result<()> {
        let (history, mut fingerprint) = (self.history(), self.fingerprint(step)?);
        if fingerprint.is_some() {
            // A run that is cut off may undo the last one.
            self.forget(step)?;
            // With uncommitted changes to its inputs, it runs on what no commit has.
            let uncommitted = Git::at(&self.camp.path).status()?.files();
            fingerprint.take_if(|_| uncommitted.iter().any(|path| step.has_input(path)));
        }
        self.note(&format!("{what}: {}", step.run));
        let finished = self.run_job(step, progress)?;
        if !finished.is_success() {
            self.note(&format!("it {}", finished.ending()));
        }
        ensure!(finished.is_success(), FailedStep::new(step, &finished));
        fingerprint.map_or(Ok(()), |fingerprint| history.add(fingerprint))
    }

    /// Runs `step`, and remembers nothing of it.
    pub fn run_job(&self, step: &Step, progress: &dyn Progress) -> Result<Finished> {
        if let Some(remote) = &self.remote {
            return remote.run(step, progress);
        }
        let shell = Invocation::shell(&step.run, &self.camp.path, &self.environment()?);
        let job = |shell| self.confined(shell, None).map(Job::new);
        let job = match &self.output {
            Output::Log(log) => job(shell)?.logged_to(log.clone()),
            Output::Background => job(shell.at_low_priority())?,
            Output::Stream(pieces) => job(shell)?.streamed_to(pieces.clone()),
            Output::Nowhere => job(shell)?,
        };
        job.with_timeout(step.timeout).run(progress)
    }

    fn history(&self) -> StepHistory {
        self.pool.step_history(self.camp.slot)
    }

    pub fn note_skipped(&self, step: &Step) {
        let note = format!("skipped, as its inputs are unchanged: {}", step.run);
        if let Output::Stream(pieces) = &self.output {
            let _ = pieces.send(format!("{note}\n").into());
        }
        self.note(&note);
    }

    fn note(&self, what: &str) {
        if let Output::Log(log) = &self.output {
            log.note(what);
        }
    }

    fn fingerprint(&self, step: &Step) -> Result<Option<Fingerprint>> {
        // Only the machine on which a step runs knows whether it can be skipped.
        if step.inputs.is_none() || self.remote.is_some() {
            return Ok(None);
        }
        let head = Repo::open(&self.camp.path)?.head()?.context("the camp has no commit")?;
        Fingerprint::of(&self.pool.project.repo, self.settings, step, head)
    }
}

impl FailedStep {
    fn new(step: &Step, finished: &Finished) -> Self {
        let text = excerpt::end(&console::strip_ansi_codes(&finished.output.text()), SHOWN_BYTES);
        let lines: Vec<_> = text.lines().collect();
        let output = lines[lines.len().saturating_sub(SHOWN_LINES)..].join("\n");
        Self { command: step.run.clone(), ending: finished.ending(), output, end: finished.end }
    }

    /// Adds the end of the output to an `error` that is a failed step, for callers that have no log.
    pub fn with_output(error: anyhow::Error) -> anyhow::Error {
        let Some(step @ Self { output, .. }) = error.downcast_ref() else { return error };
        let said = format!("{step}\n{output}");
        refusal!("{}", said.trim_end()).hint("correct `setup` in settings.json").into()
    }

    pub fn with_last_line(&self) -> String {
        let line = self.output.lines().next_back();
        line.map_or_else(|| self.to_string(), |it| format!("{self}: {}", excerpt::start(it, 300)))
    }
}
