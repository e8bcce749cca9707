//! `init`, `upgrade`, `uninstall` and `check`, and the commands that report on a project's set-up.

mod block;
mod check;
mod commanders;
mod doctor;
mod files;
mod formatters;
mod init;
mod mcp_server;
mod pi;
mod preview;
mod property;
mod proposal;
mod settings;
mod upgrade;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use walkdir::WalkDir;

use crate::support::Sandbox;

/// The mode and the bytes of each file, or the target of each link.
type Files = BTreeMap<String, (u32, Bytes)>;

/// Bytes that read as text when an assertion fails.
#[derive(Clone, PartialEq, Eq)]
struct Bytes(Vec<u8>);

impl std::fmt::Debug for Bytes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

/// All that a working tree holds, and its hooks. An empty folder counts too.
fn files_in(repo: &Path) -> Files {
    let tree = WalkDir::new(repo).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let entries = tree.chain(WalkDir::new(repo.join(".git/hooks"))).flatten();
    let entries = entries.map(|entry| {
        let path = entry.path();
        let link = fs::read_link(path).map(|target| target.into_os_string().into_encoded_bytes());
        let bytes = link.or_else(|_| fs::read(path)).unwrap_or_default();
        let mode = path.symlink_metadata().unwrap().permissions().mode();
        (path.strip_prefix(repo).unwrap().display().to_string(), (mode, Bytes(bytes)))
    });
    entries.collect()
}

impl Sandbox {
    /// A sandbox after `vx init` with these flags, and a commit of what that wrote.
    pub fn scaffolded(flags: &[&str]) -> Self {
        let sandbox = Self::new();
        sandbox.vx(["init", "--yes"]).args(flags).ok();
        sandbox.sh("git add -A && git commit -qm 'Set up vexillum'").ok();
        sandbox
    }

    fn tree(&self) -> Files {
        files_in(&self.repo)
    }

    pub fn holds(&self, path: &str) -> bool {
        self.repo.join(path).exists()
    }

    #[track_caller]
    fn replace_in(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in {path}:\n{text}");
        self.write(path, text.replace(old, new));
    }
}
