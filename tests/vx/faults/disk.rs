//! A small file system of the test's own, which holds the home, the repository and `TMPDIR`.

use std::{env, thread};

use nix::sys::statvfs::statvfs;

use crate::support::{Sandbox, output_of};

const INSIDE: &str = "VX_TEST_HAS_OWN_MOUNTS";
const PAGE: u64 = 4096;
const AMPLE: &str = "size=64m,nr_inodes=20k";

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This many pages of memory are all the room that is left.
    Pages(u64),
    /// This many more files and folders can be made.
    Inodes(u64),
    ReadOnlyHome,
}

impl Fault {
    pub const TOTAL: [Self; 3] = [Self::Pages(0), Self::Inodes(0), Self::ReadOnlyHome];

    /// What a command must say of it.
    pub fn fix(self) -> &'static str {
        match self {
            Self::ReadOnlyHome => "hint: no work is lost: make that disk writable",
            _ => "hint: no work is lost: make room on that disk",
        }
    }
}

/// Whether the calling test may mount. If not, it has just passed in a namespace in which it may.
pub fn has_own_mounts() -> bool {
    if env::var_os(INSIDE).is_some() {
        return true;
    }
    let mut again = std::process::Command::new("unshare");
    again.args(["--map-root-user", "--mount"]).arg(env::current_exe().unwrap()).env(INSIDE, "1");
    again.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    let outcome = output_of(&mut again);
    let said = String::from_utf8_lossy(&[outcome.stdout, outcome.stderr].concat()).into_owned();
    assert!(outcome.status.success() && said.contains(" 1 passed"), "{said}");
    false
}

pub struct SmallDisk(Sandbox);

impl SmallDisk {
    pub fn new() -> Self {
        let mut sandbox = Sandbox::without_repo();
        let script = format!(
            "cp ~/.gitconfig .; mount -t tmpfs -o {AMPLE} disk ~; mv .gitconfig ~; mkdir ~/tmp $VX_HOME"
        );
        sandbox.sh(&script).ok();
        sandbox.repo = sandbox.make_repo("home/app");
        sandbox.set_env("TMPDIR", sandbox.home().join("tmp"));
        Self(sandbox)
    }

    /// Runs `work` while the disk has this fault.
    pub fn during<T>(&self, fault: Fault, work: impl FnOnce() -> T) -> T {
        let disk = statvfs(&self.home()).unwrap();
        // The old options name the owner by an id that a user namespace does not know.
        let resize = |options: &str| format!("mount --options-mode ignore -o remount,{options} ~");
        let (cause, fix) = match fault {
            Fault::Pages(left) => {
                let used = (disk.blocks() - disk.blocks_free()) * disk.fragment_size();
                (resize(&format!("size={}", used + left * PAGE)), resize(AMPLE))
            }
            Fault::Inodes(left) => {
                let used = disk.files() - disk.files_free();
                (resize(&format!("nr_inodes={}", used + left)), resize(AMPLE))
            }
            Fault::ReadOnlyHome => {
                ("mount --bind -o ro $VX_HOME $VX_HOME".into(), "umount --lazy $VX_HOME".into())
            }
        };
        self.sh(&cause).ok();
        let result = work();
        self.sh(&fix).ok();
        result
    }
}

impl std::ops::Deref for SmallDisk {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.0
    }
}

impl Drop for SmallDisk {
    fn drop(&mut self) {
        self.sh("umount --lazy ~").within("/").run();
    }
}
