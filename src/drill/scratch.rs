//! A drill's scratch clone and home. Dropping them ends their processes and deletes their files.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use super::steps::Reporter;
use crate::git::{Git, Repo, unbound_command};
use crate::os::environment::Changes;
use crate::os::variable;
use crate::os::{daemon, processes, shell};
use crate::sentinel;
use crate::store::{Home, atomic, input};

pub struct Scratch<'a> {
    pub home: Home,
    repo: PathBuf,
    /// What the caller's commander keeps from it, and the soldiers need.
    login: Changes,
    reporter: &'a dyn Reporter,
    interrupted: Arc<AtomicBool>,
    _folder: TempDir,
}

impl<'a> Scratch<'a> {
    pub fn prepare(
        users_home: &Home,
        login: Changes,
        source: Option<&Repo>,
        reporter: &'a dyn Reporter,
    ) -> Result<Self> {
        // Caught, so that `drop` still runs and cleans up.
        let interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        let folder = tempfile::Builder::new()
            .prefix("vx-drill-")
            .tempdir()
            .context("cannot make a scratch folder")?;
        let root = folder.path().canonicalize()?;
        let scratch = Self {
            home: Home::at(root.join("home")),
            repo: root.join("drill"),
            login,
            reporter,
            interrupted,
            _folder: folder,
        };

        Git::at(&root).make_scratch(source, &scratch.repo)?;
        if source.is_none() {
            atomic::write(&scratch.repo.join("README.md"), b"A repository to drill in.\n")?;
            Git::at(&scratch.repo).commit_scratch("Begin")?;
        }
        // The user's profiles and agents are part of the set-up that a drill with a real harness proves.
        if let Some(models) = input::bytes(&users_home.models())? {
            atomic::write(&scratch.home.models(), &models)?;
        }
        if let Some(agents) = input::json::<Value>(&users_home.settings())?.get("agents") {
            let settings = json!({ "agents": agents }).to_string();
            atomic::write(&scratch.home.settings(), settings.as_bytes())?;
        }
        Ok(scratch)
    }

    pub fn repo(&self) -> &Path {
        &self.repo
    }

    pub fn commit(&self, message: &str) -> Result<()> {
        self.reporter.command(&format!("git add --all && git commit -m {}", shell::quote(message)));
        Git::at(&self.repo).commit_scratch(message)
    }

    /// Runs a command that must succeed, and shows it with its output.
    pub fn vx(&self, args: &[&str]) -> Result<()> {
        self.reporter.command(&format!("vx {}", shell::line(args)));
        let output = self.run(args)?;
        self.reporter.output(&String::from_utf8_lossy(&output.stdout));
        ensure!(
            output.status.success(),
            "`vx {}` failed: {}",
            args[0],
            String::from_utf8_lossy(&output.stderr).trim()
        );
        Ok(())
    }

    /// What the next `vx sentinel await` says.
    pub fn next_wakes(&self, timeout: Duration) -> Result<String> {
        self.reporter.command("vx sentinel await");
        let start = Instant::now();
        while start.elapsed() < timeout {
            // With a short timeout, so that a signal is noticed soon.
            let output = self.run(&["sentinel", "await", "--timeout", "2s"])?;
            let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
            match output.status.code() {
                Some(0) => {}
                Some(2) => {
                    self.reporter.output(&stderr);
                    return Ok(stderr);
                }
                _ => bail!("`vx sentinel await` failed: {}", stderr.trim()),
            }
        }
        bail!("no wake came in time")
    }

    pub fn run(&self, args: &[&str]) -> Result<Output> {
        let mut command = unbound_command(daemon::own_binary()?);
        self.login.apply(&mut command);
        daemon::disown(&mut command);
        command.env(variable::HOME, self.home.path()).env(variable::BACKEND, "headless");
        let output = command.args(args).current_dir(&self.repo).stdin(Stdio::null()).output()?;
        ensure!(!self.interrupted.load(Ordering::Relaxed), "it was interrupted");
        Ok(output)
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let _ = processes::end_marked(
            (variable::HOME, &self.home.path().to_string_lossy()),
            None,
            processes::GRACE,
        );
        let _ = sentinel::stop(&self.home);
    }
}
