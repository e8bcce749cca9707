//! The files of a camp's sandbox.

use std::path::{Path, PathBuf};

use super::ProjectStore;

root! {
    /// A camp's sandbox: `camps/<slot>.sandbox/` in its project's folder. While that exists, nothing in
    /// the camp is run outside it.
    SandboxDir
}

impl ProjectStore {
    pub fn sandbox(&self, slot: u32) -> SandboxDir {
        SandboxDir::at(self.camps().join(format!("{slot}.sandbox")))
    }
}

/// A camp that has a sandbox, as its path alone tells of it.
#[derive(Clone, Debug)]
pub struct SandboxedCamp {
    pub path: PathBuf,
    pub slot: u32,
    pub store: ProjectStore,
}

impl SandboxedCamp {
    /// The one that `folder` lies in. The outermost counts, since a soldier can imitate one in its own.
    pub fn around(folder: &Path) -> Option<Self> {
        let at = |path: &Path| {
            let numbered = path.parent()?;
            let slot = numbered.file_name()?.to_str()?.parse().ok()?;
            let store = ProjectStore::at(numbered.parent()?.parent()?);
            let is_it = numbered.parent()? == store.camps() && store.sandbox(slot).path().exists();
            is_it.then(|| Self { path: path.to_owned(), slot, store })
        };
        folder.ancestors().filter_map(at).last()
    }

    pub fn sandbox(&self) -> SandboxDir {
        self.store.sandbox(self.slot)
    }
}

table! { SandboxDir, ROWS:
    /// The git directory that the sandbox has in place of yours.
    git() = "git/", Unsafe("the newest commits may be lost; use `vx strike`");
    /// The sandbox's home: package caches, and its harness's conversation.
    home() = "home/", Safe("packages are fetched again, and a soldier is briefed anew");
    /// Where the soldier writes its report and its pause.
    outbox() = "outbox/", SafeWhen("its task has stopped");
    /// The sandbox's temporary folder, on macOS.
    temporary() = "tmp/", SafeWhen("nothing runs in the camp");
    /// What the sandbox sees as the camp's `.git`.
    git_link() = "git-link", SafeWhen("nothing runs in the camp");
    /// The repository's config, less its secrets.
    git_config() = "config/git", SafeWhen("nothing runs in the camp");
    /// What stops a git outside that strays into a repository in the camp.
    git_stopper() = "config/stopper", SafeWhen("nothing runs in the camp");
    /// Where the two git directories stood when they last agreed.
    agreement() = "agreement.json", Unsafe("the newest commits may be lost; use `vx strike`");
    /// Held while they are brought together.
    agreement_lock() = "agreement.lock", SafeWhen("nothing runs in the camp");
    /// The task whose conversation is in the home.
    tenant() = "tenant", Safe("a soldier is briefed anew");
    /// The way to the ports of one command that runs in the sandbox.
    socket(pid: u32) in sockets = "sockets/{pid}", SafeWhen("nothing runs in the camp");
}
