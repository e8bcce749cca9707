//! The programs and the disk space that vx needs.

use std::process::{Command, Stdio};

use anyhow::{Context as _, Result};

use super::{Finding, Level};
use crate::context::Context;
use crate::forum::pack::{self, State};
use crate::git::Git;
use crate::pane;
use crate::project::{Backend, MachineName, Permissions, Project, Settings};
use crate::sandbox::probe;
use crate::scaffold::FIND_VX;
use crate::store::disk;

/// The first with `git merge-tree --stdin`.
const MIN_GIT_VERSION: [u32; 2] = [2, 39];

pub fn git(_: &Context) -> Result<Vec<Finding>> {
    let version = Git::version()?;
    let numbers: Vec<u32> = version.split('.').map_while(|part| part.parse().ok()).collect();
    let [major, minor] = MIN_GIT_VERSION;
    Ok(vec![if numbers[..] < MIN_GIT_VERSION[..] {
        let finding = Level::Broken.says(format!("git {version} is too old"));
        finding.hint(format!("install git {major}.{minor} or later"))
    } else {
        Level::Ok.says(format!("git {version}"))
    }])
}

/// Which `vx` the hooks would run, found by the same shell code as they use.
pub fn binary(context: &Context) -> Result<Vec<Finding>> {
    let script = format!(r#"{FIND_VX} && "$vx" --version && printf %s "$vx""#);
    let mut sh = Command::new("/bin/sh");
    let output = context
        .environment
        .give_to(&mut sh)
        .args(["-c", &script])
        .stdin(Stdio::null())
        .output()
        .context("cannot run sh")?;
    let output = String::from_utf8_lossy(&output.stdout);
    let ours = concat!("vx ", env!("CARGO_PKG_VERSION"));
    let hooks = match output.split_once('\n') {
        Some((version, path)) if version == ours => Level::Ok.says(format!("hooks run {path}")),
        Some((version, path)) => Level::Warning
            .says(format!("hooks run {path}, which is {version}, and this is {ours}"))
            .hint("`vx doctor --fix` has them run the newer of the two"),
        None => Level::Broken
            .says("hooks find no vx that runs, so nothing wakes a commander")
            .hint("`vx doctor --fix` has them run this one"),
    };
    Ok([hooks].into_iter().chain(not_on_path(context)).collect())
}

/// Hooks find `vx` through its link in the home, but a commander needs it on `PATH`.
pub fn not_on_path(context: &Context) -> Option<Finding> {
    let finding = Level::Warning.says("vx is not on your PATH, so a commander cannot run it");
    context.which("vx").is_none().then(|| finding.hint("add the folder that holds it to PATH"))
}

pub fn backends(context: &Context, project: &Project) -> Result<Vec<Finding>> {
    let settings = project.settings();
    let chosen = pane::resolve(
        settings.map(|settings| settings.backend).unwrap_or_default(),
        &context.environment,
    );
    let finding =
        |backend| match (pane::available(backend, &context.environment), backend == chosen) {
            (Ok(()), true) => Level::Ok.says(format!("{backend} is where soldiers run from here")),
            (Ok(()), false) => Level::Ok.says(format!("{backend} is available")),
            (Err(error), true) => Level::Broken.for_error(&error),
            (Err(_), false) => Level::Note.says(format!("{backend} is not available")),
        };
    Ok([Backend::Headless, Backend::Tmux, Backend::Herdr].map(finding).into())
}

/// Where no setting asks for one, its lack is no fault.
pub fn sandbox(context: &Context, project: &Project) -> Result<Vec<Finding>> {
    let is_here = |it: &Settings| !it.machine.as_ref().is_some_and(MachineName::is_remote);
    let is_chosen =
        project.settings().is_ok_and(|it| it.permissions == Permissions::Sandboxed && is_here(&it));
    Ok(vec![match (probe::require(&context.environment), is_chosen) {
        (Ok(()), true) => Level::Ok.says("soldiers run in one, and it holds"),
        (Ok(()), false) => {
            Level::Ok.says("it holds, and `vx init --sandbox` has soldiers run in it")
        }
        (Err(error), true) => Level::Broken.for_error(&error),
        (Err(error), false) => Level::Note.for_error(&error),
    }])
}

/// Reports only a disk that is full.
pub fn disks(_: &Context, project: &Project) -> Result<Vec<Finding>> {
    let places = [project.home.path(), project.repo.common_dir()];
    let errors = places.into_iter().filter_map(|place| disk::require_room(place, &[1 << 20]).err());
    Ok(errors.map(|error| Level::Broken.for_error(&error)).collect())
}

pub fn whiteboard_pack(context: &Context) -> Result<Vec<Finding>> {
    let hint = "`vx forum setup` builds it";
    Ok(vec![match pack::state(&context.home) {
        State::Ready => Level::Ok.says("the pack is built"),
        State::Outdated => {
            Level::Warning.says("the pack was built for another version of vx").hint(hint)
        }
        State::Missing => {
            Level::Note.says("there is no pack, so diagrams show as their source").hint(hint)
        }
    }])
}
