//! The scratch ground of a drill. When it is dropped, its processes end and its files go.

use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use tempfile::TempDir;

use super::Narrator;
use crate::git::{Git, Repo, unbound_command};
use crate::os::variable;
use crate::os::{daemon, processes, shell};
use crate::sentinel;
use crate::store::{Home, atomic, input};

pub struct Range<'a> {
    pub home: Home,
    repo: PathBuf,
    narrator: &'a dyn Narrator,
    interrupted: Arc<AtomicBool>,
    _folder: TempDir,
}

impl<'a> Range<'a> {
    pub fn prepare(source: Option<&Repo>, narrator: &'a dyn Narrator) -> Result<Self> {
        // Caught, so that there is still somebody to clear up.
        let interrupted = Arc::<AtomicBool>::default();
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register(signal, interrupted.clone())?;
        }
        let folder = tempfile::Builder::new()
            .prefix("vx-drill-")
            .tempdir()
            .context("cannot make a scratch folder")?;
        let root = folder.path().canonicalize()?;
        let range = Self {
            home: Home::at(root.join("home")),
            repo: root.join("drill"),
            narrator,
            interrupted,
            _folder: folder,
        };

        Git::at(&root).make_scratch(source, &range.repo)?;
        if source.is_none() {
            atomic::write(&range.repo.join("README.md"), b"A repository to drill in.\n")?;
            Git::at(&range.repo).commit_scratch("Begin")?;
        }
        // The user's profiles are part of the set-up that a drill with a real harness proves.
        if let Some(models) = input::bytes(&Home::locate()?.models())? {
            atomic::write(&range.home.models(), &models)?;
        }
        Ok(range)
    }

    pub fn repo(&self) -> &Path {
        &self.repo
    }

    pub fn commit(&self, message: &str) -> Result<()> {
        self.narrator.command(&format!("git add --all && git commit -m {}", shell::quote(message)));
        Git::at(&self.repo).commit_scratch(message)
    }

    /// Runs a command that must succeed, and shows it with its output.
    pub fn vx(&self, args: &[&str]) -> Result<()> {
        self.narrator.command(&format!("vx {}", shell::line(args)));
        let output = self.run(args)?;
        self.narrator.output(&String::from_utf8_lossy(&output.stdout));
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
        self.narrator.command("vx sentinel await");
        let start = Instant::now();
        while start.elapsed() < timeout {
            // In short spells, to notice a signal between them.
            let output = self.run(&["sentinel", "await", "--timeout", "2s"])?;
            let said = String::from_utf8_lossy(&output.stderr).into_owned();
            match output.status.code() {
                Some(0) => {}
                Some(2) => {
                    self.narrator.output(&said);
                    return Ok(said);
                }
                _ => bail!("`vx sentinel await` failed: {}", said.trim()),
            }
        }
        bail!("no wake came in time")
    }

    fn run(&self, args: &[&str]) -> Result<Output> {
        let mut command = unbound_command(daemon::own_binary()?);
        daemon::disown(&mut command);
        command.env(variable::HOME, self.home.path()).env(variable::BACKEND, "headless");
        let output = command.args(args).current_dir(&self.repo).stdin(Stdio::null()).output()?;
        ensure!(!self.interrupted.load(Ordering::Relaxed), "it was interrupted");
        Ok(output)
    }
}

impl Drop for Range<'_> {
    fn drop(&mut self) {
        let _ = processes::end_marked(variable::HOME, &self.home.path().to_string_lossy());
        let _ = sentinel::stop(&self.home);
    }
}
