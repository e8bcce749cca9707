//! The whiteboard pack: Excalidraw, Mermaid and their converter, built from npm into the home.
//!
//! It is built in a scratch folder and renamed into place, so it is there whole or not at all. Its
//! folder is named by the hash of its sources, so a `vx` with other sources does not use it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Context as _, Result, ensure};
use include_dir::{Dir, File, include_dir};

use super::ids::digest;
use crate::context::Context;
use crate::excerpt;
use crate::refusal::{Refusal, refusal};
use crate::store::{Home, Lock, atomic};

static SOURCES: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/forum/pack");

const OPTIONAL_HINT: &str = "the forum works without the pack, and shows a diagram as its source";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Only a pack for another version of `vx` is there.
    Outdated,
    Missing,
}

pub fn folder(home: &Home) -> PathBuf {
    static NAME: LazyLock<String> =
        LazyLock::new(|| digest(SOURCES.files().map(File::contents).collect::<Vec<_>>().concat()));
    home.forum_packs().join(&*NAME)
}

pub fn state(home: &Home) -> State {
    let is_pack = |path: &PathBuf| path.join("whiteboard.js").exists();
    if is_pack(&folder(home)) {
        State::Ready
    } else if atomic::entries(&home.forum_packs()).is_ok_and(|all| all.iter().any(is_pack)) {
        State::Outdated
    } else {
        State::Missing
    }
}

/// Builds the pack unless it is there, and says whether it did.
pub fn install(context: &Context) -> Result<bool> {
    let (home, progress) = (&context.home, context.progress);
    home.make()?;
    let _lock =
        Lock::acquire_saying(&home.forum_pack_lock(), "another `vx forum setup`", progress)?;
    if state(home) == State::Ready {
        return Ok(false);
    }
    for program in ["npm", "node"] {
        ensure!(
            context.which(program).is_some(),
            refusal!("the whiteboard pack is built with {program}, which is not on the PATH")
                .hint("install Node.js with npm, then run `vx forum setup` again")
                .hint(OPTIONAL_HINT)
        );
    }
    atomic::make_folder(&home.forum_packs())?;
    let scratch = tempfile::Builder::new().suffix(".tmp").tempdir_in(home.forum_packs())?;
    SOURCES.extract(&scratch).context("cannot write the pack's sources")?;

    // Ctrl-C is caught, so that the scratch folder is removed and the user is told.
    let interrupted = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(signal_hook::consts::SIGINT, interrupted.clone())?;
    let step = |program, args: &[&str], failure: Refusal| {
        let outcome = run(program, args, scratch.path(), &interrupted);
        ensure!(
            !interrupted.load(Ordering::Relaxed),
            refusal!("the build of the whiteboard pack was interrupted")
                .hint("`vx forum setup` starts it again")
                .hint(OPTIONAL_HINT)
        );
        outcome.context(failure.hint(OPTIONAL_HINT))
    };

    progress.step("Fetching Excalidraw and Mermaid with npm (1 of 2)");
    let fetch = ["ci", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    let failure = refusal!("cannot fetch the whiteboard's libraries")
        .hint("check the network and npm's registry, then run `vx forum setup` again");
    step("npm", &fetch, failure)?;
    progress.step("Bundling them (2 of 2)");
    let failure = refusal!("cannot build the whiteboard pack")
        .hint("it needs Node.js 20 or later; then run `vx forum setup` again");
    step("node", &["build.mjs"], failure)?;

    // Packs of other versions, and what an interrupted build left.
    for stale in atomic::entries(&home.forum_packs())?.iter().filter(|it| *it != scratch.path()) {
        let _ = fs::remove_dir_all(stale);
    }
    fs::rename(scratch.path().join("dist"), folder(home))
        .context("cannot put the pack in place")?;
    Ok(true)
}

fn run(program: &str, args: &[&str], folder: &Path, interrupted: &AtomicBool) -> Result<()> {
    let log = folder.join("errors.log");
    let mut command = Command::new(program);
    command.args(args).current_dir(folder).stdin(Stdio::null()).stdout(Stdio::null());
    let child = command.stderr(fs::File::create(&log)?).spawn();
    let mut child = child.with_context(|| format!("cannot run {program}"))?;
    // npm ignores Ctrl-C until its downloads end, so it is killed here.
    while child.try_wait()?.is_none() && !interrupted.load(Ordering::Relaxed) {
        thread::sleep(Duration::from_millis(50));
    }
    child.kill()?;
    let status = child.wait()?;
    let stderr_text = excerpt::start(&String::from_utf8_lossy(&fs::read(log)?), 800);
    ensure!(status.success(), "{program} failed ({status})\n{stderr_text}");
    Ok(())
}
