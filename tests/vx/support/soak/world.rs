//! What all actors share: the sandbox, a bounded way to run things in it, and the first fault.

use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::Pid;
use serde_json::json;

use super::history::History;
use super::processes::SPARED;
use super::soldier;
use super::tally::Tally;
use crate::support::{Call, Outcome, Sandbox};

/// What takes longer hangs. It leaves time for the sweep that `vx` makes once a minute.
const LIMIT: Duration = Duration::from_secs(75);

pub struct World {
    pub sandbox: Sandbox,
    /// The project's folder in the vexillum home.
    pub store: PathBuf,
    pub history: History,
    pub tally: Tally,
    pub fault: OnceLock<String>,
}

impl World {
    pub fn new() -> Self {
        let mut sandbox = Sandbox::new();
        soldier::install(&mut sandbox);
        let settings = json!({ "checks": ["test -s README"], "max_soldiers": 6 });
        sandbox.write(sandbox.vx_home().join("settings.json"), settings.to_string());
        sandbox.vx(["camp", "warm", "1"]).ok();
        Self {
            store: sandbox.project_store(),
            sandbox,
            history: History::new(),
            tally: Tally::default(),
            fault: OnceLock::new(),
        }
    }

    /// Does `work`. If that is the first to fail, everything is halted as it stands.
    pub fn attend(&self, work: impl FnOnce() -> Result<()>) {
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        if let Err(fault) = result.unwrap_or_else(|_| Err(anyhow!("a thread panicked, as above")))
            && self.fault.set(format!("{fault:#}")).is_ok()
        {
            self.sandbox.kill_all();
        }
    }

    pub fn go_on(&self) -> Result<()> {
        ensure!(self.fault.get().is_none(), "the soak has failed");
        Ok(())
    }

    /// Tries until `attempt` succeeds, or gives its last complaint.
    pub fn insist<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        loop {
            self.go_on()?;
            match attempt() {
                Err(_) if start.elapsed() < LIMIT => {
                    thread::sleep(Duration::from_millis(10) + start.elapsed() / 20)
                }
                result => return result.with_context(|| format!("still after {LIMIT:?}")),
            }
        }
    }

    pub fn start(&self, call: Call) -> Result<Running> {
        self.go_on()?;
        let (line, began) = (line_of(&call), Instant::now());
        let child = call.spawn();
        let pid = Pid::from_raw(child.id().cast_signed());
        let (sender, outcome) = mpsc::channel();
        thread::spawn(move || sender.send(child.into()));
        Ok(Running { pid, line, began, outcome })
    }

    /// Runs `call` for the history. It may fail or be killed, but not hang or crash.
    pub fn run(&self, who: &str, call: Call) -> Result<Outcome> {
        let running = self.start(call)?;
        let outcome = self.finish(&running)?;
        self.note(who, &running, &outcome)?;
        Ok(outcome)
    }

    /// As [`run`](Self::run), but it must succeed. Gives its stdout.
    pub fn must(&self, who: &str, call: Call) -> Result<String> {
        let line = line_of(&call);
        succeeded(&line, &self.run(who, call)?)
    }

    /// The stdout of a `call` that only looks. It must succeed, and the killer spares it.
    pub fn ask(&self, call: Call) -> Result<String> {
        let running = self.start(call.env(SPARED, "1"))?;
        succeeded(&running.line, &self.finish(&running)?)
    }

    pub fn ask_git(&self, args: &[&str]) -> Result<String> {
        self.ask(self.sandbox.git(args).env("GIT_OPTIONAL_LOCKS", "0"))
    }

    pub fn note(&self, who: &str, running: &Running, outcome: &Outcome) -> Result<()> {
        let Running { pid, line, began, .. } = running;
        self.history.note(*began, who, &format!("{line} (pid {pid}) {outcome}"));
        ensure!(!outcome.stderr.contains("panicked at"), "`{line}` crashed: {outcome}");
        Ok(())
    }

    fn finish(&self, running: &Running) -> Result<Outcome> {
        let Some(outcome) = running.wait(LIMIT) else {
            bail!("`{}` hangs, beside {:#?}", running.line, self.sandbox.processes());
        };
        Ok(outcome)
    }
}

pub struct Running {
    pub pid: Pid,
    line: String,
    began: Instant,
    outcome: Receiver<Outcome>,
}

impl Running {
    pub fn wait(&self, limit: Duration) -> Option<Outcome> {
        self.outcome.recv_timeout(limit).ok()
    }
}

fn line_of(Call { command, .. }: &Call) -> String {
    let program = command.get_program().to_string_lossy();
    let name = program.rsplit('/').next().unwrap_or_default().to_owned();
    command.get_args().fold(name, |line, arg| line + " " + &arg.to_string_lossy())
}

fn succeeded(line: &str, outcome: &Outcome) -> Result<String> {
    ensure!(outcome.code == Some(0), "`{line}` should succeed: {:.3000}", outcome.to_string());
    Ok(outcome.stdout.trim_end().to_owned())
}
