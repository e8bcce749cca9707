//! Python installs that lead into another worktree, as `pip install -e .` makes.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Redirect;
use crate::os::variable::Changes;
use crate::store::atomic;

/// The variable that names the active virtual environment.
pub const ACTIVE: &str = "VIRTUAL_ENV";
const PROJECT_FILES: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];

/// The files by which the virtual environment at `folder` leads into another worktree.
pub fn installs_in_environment(
    redirect: &Redirect,
    folder: &Path,
) -> impl Iterator<Item = PathBuf> {
    let versions = entries(&folder.join("lib"));
    versions.flat_map(|version| installs_in(redirect, &version.join("site-packages")))
}

/// The same for the `python3` that is found in `folder` with `variables`, if the project is in Python.
pub fn installs_on_path(redirect: &Redirect, folder: &Path, variables: &Changes) -> Vec<PathBuf> {
    let mut folders = std::iter::once(folder.to_owned()).chain(entries(folder));
    if !folders.any(|folder| PROJECT_FILES.iter().any(|file| folder.join(file).exists())) {
        return Vec::new();
    }
    let mut python = Command::new("python3");
    variables.apply(&mut python).args(["-c", "import sys; print(*sys.path, sep='\\n')"]);
    let said = python.current_dir(folder).stdin(Stdio::null()).output();
    let said = said.map(|output| output.stdout).unwrap_or_default();
    let folders = said.split(|&byte| byte == b'\n').map(|line| Path::new(OsStr::from_bytes(line)));
    folders.filter(|it| it.is_absolute()).flat_map(|it| installs_in(redirect, it)).collect()
}

fn installs_in<'a>(
    redirect: &'a Redirect,
    packages: &Path,
) -> impl Iterator<Item = PathBuf> + use<'a> {
    entries(packages).filter(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let text = match path.extension().and_then(OsStr::to_str) {
            Some("pth" | "egg-link") => fs::read_to_string(path).ok(),
            Some("py") if name.starts_with("__editable__") => fs::read_to_string(path).ok(),
            // A plain `pip install .` is a copy of the files as they were there.
            Some("dist-info") => fs::read_to_string(path.join("direct_url.json"))
                .ok()
                .filter(|it| it.contains("dir_info")),
            _ => None,
        };
        text.is_some_and(|text| redirect.text(text.as_bytes()).is_some())
    })
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    atomic::entries(folder).into_iter().flatten()
}
