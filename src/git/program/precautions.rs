//! Keeping a git that runs in a sandboxed camp from running anything that lies there.
//!
//! The camp's own config is the user's, but may name a program by a path in the worktree. A repository
//! inside the camp is the soldier's altogether.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::{is_killed, unbound_command};
use crate::os::environment::{is_confined, own_absolute_path};
use crate::os::{daemon, shell};
use crate::store::{SandboxDir, SandboxedCamp, atomic};

const NOTHING_RUNS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "submodule.recurse=false",
    "diff.ignoreSubmodules=dirty",
    "maintenance.auto=false",
];

/// These need the repository's own git directory, and take no code from a worktree.
const TRUSTED_FILTERS: [&str; 3] = ["filter.lfs.", "filter.git-crypt.", "filter.git-crypt-"];

/// Run before Git LFS, this has it ask the server of the user's checkout, whatever the camp's `.lfsconfig` says.
const USERS_LFS_SERVER: &str = r#"url=$(cd "$(git rev-parse --git-common-dir)" &&
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE && git lfs env | sed -n 's/^Endpoint=\([^ ]*\).*/\1/p')
    export GIT_CONFIG_PARAMETERS="$GIT_CONFIG_PARAMETERS 'lfs.url=$url'""#;

/// What git fills in, in the command of a filter or a merge driver.
const PLACEHOLDERS: &str = "fOABLPSXY";

#[derive(Clone, Debug)]
pub enum Precautions {
    None,
    /// At the top of a sandboxed camp, git runs outside with this config.
    Config(Vec<String>),
    /// Further down in that camp, it runs in the sandbox.
    Sandbox(PathBuf),
    /// The config could not be listed, so no git may run. This script repeats that failure instead.
    Failure(String),
}

impl Precautions {
    /// `config` lists that of `folder`, and is asked only in a sandboxed camp.
    pub fn at(folder: &Path, config: impl FnOnce() -> Result<Vec<(String, String)>>) -> Self {
        let Some(camp) = SandboxedCamp::around(folder).filter(|_| !is_confined()) else {
            return Self::None;
        };
        if camp.path != folder {
            return Self::Sandbox(camp.path);
        }
        let config = match config() {
            Ok(config) => config,
            Err(error) if is_killed(&error) => return Self::Failure("kill -9 $$".to_owned()),
            Err(error) => {
                let message = shell::quote(format!("{error:#}"));
                return Self::Failure(format!("printf %s {message} >&2; exit 128"));
            }
        };
        let mut settings = Vec::from(NOTHING_RUNS.map(str::to_owned));
        settings.extend(config.iter().filter_map(|(key, value)| disarmed(key, value, &camp.path)));
        let stopper = stopper(&camp.sandbox());
        let own = ["", ".*"].map(|end| format!("**/projects/*/camps/{}{end}/", camp.slot));
        settings.extend(own.map(|folder| format!("includeIf.gitdir:{folder}.path={stopper}")));
        Self::Config(settings)
    }

    pub fn no_hooks() -> Self {
        Self::Config(NOTHING_RUNS.map(str::to_owned).into())
    }

    /// The start of a git command.
    pub fn git(&self) -> Command {
        match self {
            Self::None => unbound_command("git"),
            Self::Config(settings) => {
                let mut git = unbound_command("git");
                git.env("PATH", own_absolute_path());
                git.args(settings.iter().flat_map(|setting| ["-c", setting]));
                git
            }
            Self::Sandbox(camp) => {
                let mut git = in_sandbox(camp, "git");
                git.args(NOTHING_RUNS.iter().flat_map(|setting| ["-c", setting]));
                git
            }
            Self::Failure(script) => {
                let mut shell = Command::new("/bin/sh");
                shell.args(["-c", script, "git"]);
                shell
            }
        }
    }
}

/// The path of a config that no git can start with. It is included in each repository of the soldier's,
/// should git start another one there by itself. Just to read the HEAD of one, git does not look at this key.
fn stopper(sandbox: &SandboxDir) -> String {
    const CONFIG: &[u8] = b"[core]\n\tignoreCase = vx runs no git in this repository\n";
    let path = sandbox.git_stopper();
    let is_there = atomic::write_if_other(&path, CONFIG).is_ok();
    // A file that is missing would be passed over, and a folder is an error.
    path.to_str().filter(|_| is_there).unwrap_or("/").to_owned()
}

/// The start of a command that runs `program` in the sandbox of `camp`, with no network.
pub fn in_sandbox(camp: &Path, program: impl Into<OsString>) -> Command {
    let [vx, args @ ..] = confine(camp);
    let mut command = unbound_command(vx);
    command.args(args).arg(program.into());
    command
}

fn confine(camp: &Path) -> [OsString; 5] {
    // Without its path the command cannot start, which is safe.
    let vx = daemon::own_binary().unwrap_or_default();
    [vx.into(), "confine".into(), "--offline".into(), camp.into(), "--".into()]
}

/// The setting that takes the place of `key`, if that names a program which git would run.
fn disarmed(key: &str, command: &str, camp: &Path) -> Option<String> {
    let ((section, _), (_, name)) = key.split_once('.').zip(key.rsplit_once('.'))?;
    let confine = shell::line(confine(camp));
    let value = match (section, name) {
        _ if command.is_empty() => return None,
        ("filter", "process" | "smudge") if key.starts_with("filter.lfs.") => {
            format!("{USERS_LFS_SERVER}; {command}")
        }
        _ if TRUSTED_FILTERS.iter().any(|it| key.starts_with(it)) => return None,
        ("filter", "process") => format!("{confine} sh -c {}", shell::quote(command)),
        ("filter", "clean" | "smudge") | ("merge", "driver") => {
            let (script, arguments) = with_parameters(command);
            format!("{} sh -c {} sh{arguments}", confine.replace('%', "%%"), shell::quote(script))
        }
        ("diff", "textconv") => "cat".to_owned(),
        ("hook", "command") => "true".to_owned(),
        _ => return None,
    };
    Some(format!("{key}={value}"))
}

/// git quotes what it fills in, which would end our own quotes. So each placeholder becomes a parameter
/// of the script, and is listed after it.
fn with_parameters(command: &str) -> (String, String) {
    let (mut script, mut arguments, mut letters) = (String::new(), Vec::new(), command.chars());
    while let Some(letter) = letters.next() {
        match (letter, (letter == '%').then(|| letters.next()).flatten()) {
            (_, Some(name)) if PLACEHOLDERS.contains(name) => {
                arguments.push(format!(" %{name}"));
                script.extend(["\"${", &arguments.len().to_string(), "}\""]);
            }
            (_, next) => script.extend([letter].into_iter().chain(next)),
        }
    }
    (script, arguments.concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_files_name_stays_out_of_the_script() {
        let (script, arguments) = with_parameters("./merge %O %A 100%%f %z");
        assert_eq!((&*script, &*arguments), (r#"./merge "${1}" "${2}" 100%%f %z"#, " %O %A"));
    }
}
