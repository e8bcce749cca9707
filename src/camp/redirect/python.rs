//! Python installs that lead into another worktree, as `pip install -e .` makes.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::Redirect;
use crate::exec::{Invocation, Job};
use crate::progress::Unheard;
use crate::store::input;
use crate::store::{SandboxedCamp, atomic};

/// The variable that names the active virtual environment.
pub const ACTIVE: &str = "VIRTUAL_ENV";
const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// The files by which the environment at `folder` leads into another worktree.
pub fn installs_in_environment(
    redirect: &Redirect,
    folder: &Path,
) -> impl Iterator<Item = PathBuf> {
    package_folders(folder).flat_map(|packages| installs_in(redirect, &packages))
}

/// The environment of the `python3` on `PATH` with one such file, if the camp is of a Python project.
pub fn installed_on_path(redirect: &Redirect) -> Option<(PathBuf, PathBuf)> {
    let python = is_project(&redirect.camp)
        .then(|| redirect.environment.which("python3", Path::new("/")))??;
    let environment = atomic::resolve(python.ancestors().nth(2)?);
    let install = installs_in_environment(redirect, &environment).next()?;
    Some((environment, install))
}

/// A package in the environment at `folder` that a plain `pip install` has copied from `worktree`.
pub fn copied_install(folder: &Path, worktree: &Path) -> Option<PathBuf> {
    package_folders(folder).flat_map(|packages| entries(&packages)).find(|package| {
        origin(package)
            .is_some_and(|(folder, is_editable)| !is_editable && folder.starts_with(worktree))
    })
}

/// As [`installs_in_environment`], for the `python3` that runs in `folder`. It is asked,
/// since it may be a shim, and also has the user's own packages.
pub fn installs_of_interpreter(redirect: &Redirect, folder: &Path) -> Vec<PathBuf> {
    // In a sandboxed camp it may be the soldier's, and so must not be run.
    if SandboxedCamp::around(&redirect.camp).is_some_and(|camp| folder.starts_with(camp.path))
        || (!is_project(folder) && !entries(folder).any(|inner| is_project(&inner)))
    {
        return Vec::new();
    }
    let args = ["-c", "import sys; print(*sys.path, sep='\\n')"];
    let python = Job::new(Invocation::new("python3", args, folder, &redirect.environment()));
    let asked =
        python.with_stderr_apart().with_timeout(Some(Duration::from_secs(30))).run(&Unheard);
    let said = asked.map(|finished| finished.output.text()).unwrap_or_default();
    let folders = said.lines().map(Path::new);
    folders.filter(|it| it.is_absolute()).flat_map(|it| installs_in(redirect, it)).collect()
}

fn installs_in<'a>(
    redirect: &'a Redirect,
    packages: &Path,
) -> impl Iterator<Item = PathBuf> + use<'a> {
    entries(packages).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let names_worktree =
            || input::bytes(path).ok().flatten().is_some_and(|text| redirect.text(&text).is_some());
        match path.extension().and_then(OsStr::to_str) {
            Some("pth" | "egg-link") => names_worktree(),
            Some("py") => name.starts_with("__editable__") && names_worktree(),
            _ => origin(path).is_some_and(|(folder, _)| redirect.path(&folder).is_some()),
        }
    })
}

/// The folder that the package whose `.dist-info` this is was installed from, and whether as editable.
fn origin(package: &Path) -> Option<(PathBuf, bool)> {
    package.extension().filter(|extension| *extension == "dist-info")?;
    let origin: Value =
        serde_json::from_slice(&input::bytes(&package.join("direct_url.json")).ok()??).ok()?;
    let folder: Vec<_> =
        percent_decode_str(origin["url"].as_str()?.strip_prefix("file://")?).collect();
    Some((OsStr::from_bytes(&folder).into(), origin.get("dir_info")?["editable"] == true))
}

fn is_project(folder: &Path) -> bool {
    PROJECT_FILES.iter().any(|file| folder.join(file).exists())
}

fn package_folders(environment: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_python =
        |path: &PathBuf| path.file_name().is_some_and(|it| it.as_bytes().starts_with(b"py"));
    entries(&environment.join("lib")).filter(is_python).map(|version| version.join("site-packages"))
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    atomic::entries(folder).into_iter().flatten()
}
