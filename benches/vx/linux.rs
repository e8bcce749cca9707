//! The Linux tree as a repository: Debian's `linux-source`, in one commit on `main`.
//!
//! The first use downloads and commits it, which takes a few minutes. It is then kept in Cargo's
//! target folder.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use crate::support::Sandbox;

/// `core.bigFileThreshold` streams the files into one pack, as a clone would have them.
const COMMIT: &str = r#"
    package=$(apt-cache depends linux-source | sed -n 's/ *Depends: //p' | head -1)
    apt-get download -qq "$package"
    dpkg-deb --extract "$package"_*.deb package
    mkdir tree
    tar -xf package/usr/src/"$package".tar.xz -C tree --strip-components=1
    sed -i '/^# Debian packaging/,$d' tree/.gitignore
    git init -q --bare "$DRAFT"
    export GIT_DIR="$DRAFT" GIT_WORK_TREE="$PWD/tree"
    cd tree
    git -c core.bigFileThreshold=1 add --all --force
    git commit -qm "$package"
    git repack -dq"#;

/// A sandbox whose repository and vexillum home lie under `$TMPDIR`, which so chooses the disk.
pub struct Ground {
    // First, so that its processes end before their folder goes.
    pub sandbox: Sandbox,
    pub folder: TempDir,
}

impl Ground {
    /// The whole tree: about 78,000 files.
    pub fn whole() -> Self {
        Self::made_by(r#"git clone -q "$LINUX" . && git remote remove origin"#)
    }

    /// Its folders `kernel` and `mm`: about 700 files.
    pub fn part() -> Self {
        Self::made_by(
            r#"git init -q && git -C "$LINUX" archive HEAD kernel mm | tar -x
            git add -A && git commit -qm 'Kernel and mm' && git gc -q"#,
        )
    }

    pub fn install_worktrunk(&self) {
        let wt =
            which::which("wt").expect("`cargo install worktrunk --version 0.67.0` installs wt");
        self.sandbox.install("wt", &wt);
    }

    fn made_by(script: &str) -> Self {
        let ground = Self::empty();
        ground.sandbox.sh(script).env("LINUX", cached(&ground.sandbox)).ok();
        ground
    }

    /// With an empty folder for the repository.
    pub fn empty() -> Self {
        let (mut sandbox, folder) = (Sandbox::without_repo(), tempfile::tempdir().unwrap());
        sandbox.repo = folder.path().join("linux");
        sandbox.set_env("VX_HOME", folder.path().join("vexillum"));
        // A run is long, and a build meanwhile must not change what it measures.
        let vx = sandbox.root().join("vx");
        fs::copy(env!("CARGO_BIN_EXE_vx"), &vx).unwrap();
        sandbox.install("vx", &vx);
        fs::create_dir(&sandbox.repo).unwrap();
        Self { sandbox, folder }
    }
}

fn cached(sandbox: &Sandbox) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join("linux.git");
    if !path.exists() {
        println!("  downloading and committing the Linux tree, once");
        let draft = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let scratch = tempfile::tempdir().unwrap();
        sandbox.sh(COMMIT).env("DRAFT", draft.path()).within(scratch.path()).ok();
        fs::rename(draft.path(), &path).unwrap();
    }
    path
}
