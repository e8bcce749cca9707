//! What all actors share: the sandbox, a bounded way to run things in it, and the first fault.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};
use std::{iter, thread};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::unistd::Pid;
use serde_json::json;

use super::history::History;
use super::mix::Mix;
use super::processes::{Processes, SPARED};
use super::tally::Tally;
use super::{far_side, soldier};
use crate::support::machines::SshMachine;
use crate::support::{Call, Outcome, Sandbox};

/// What takes longer hangs. It leaves time for the sweep that `vx` makes once a minute.
const LIMIT: Duration = Duration::from_secs(75);

pub struct World {
    pub mix: Mix,
    // Before the sandbox, so that it outlives nothing that it needs.
    pub machine: Option<SshMachine>,
    pub sandbox: Sandbox,
    /// The project's folder in the vexillum home.
    pub store: PathBuf,
    pub ledgers: PathBuf,
    /// The names of the missions that anybody has tried to land.
    pub asked_to_land: Mutex<BTreeSet<String>>,
    pub history: History,
    pub tally: Tally,
    pub fault: OnceLock<String>,
}

impl World {
    pub fn new(mix: Mix) -> Self {
        let mut sandbox = Sandbox::new();
        let settings = json!({ "checks": ["test -s README"], "max_soldiers": 6 });
        sandbox.write(sandbox.vx_home().join("settings.json"), settings.to_string());
        let (machine, ledgers) = match mix {
            Mix::Plain => (None, sandbox.root().join("ledgers")),
            Mix::Mixed => {
                let (machine, ledgers) = far_side::start(&mut sandbox);
                (Some(machine), ledgers)
            }
        };
        soldier::install(&mut sandbox, &ledgers);
        sandbox.vx(["camp", "warm", "1"]).ok();
        Self {
            store: sandbox.project_store(),
            mix,
            machine,
            sandbox,
            ledgers,
            asked_to_land: Mutex::default(),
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
            Processes::of(self).kill_all();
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
            bail!("`{}` hangs, beside {:#?}", running.line, Processes::of(self).all());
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
    let words = iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(OsStr::to_string_lossy).collect();
    // Beside another machine, a `setpriv` and its four words come first.
    let words = &words[if words[0].ends_with("setpriv") { 5 } else { 0 }..];
    let name = words[0].rsplit('/').next().unwrap_or_default().to_owned();
    words[1..].iter().fold(name, |line, arg| line + " " + arg)
}

fn succeeded(line: &str, outcome: &Outcome) -> Result<String> {
    ensure!(outcome.code == Some(0), "`{line}` should succeed: {:.3000}", outcome.to_string());
    Ok(outcome.stdout.trim_end().to_owned())
}
