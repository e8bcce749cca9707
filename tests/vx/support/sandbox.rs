//! A scratch machine: its own home, git config, tmux socket and `PATH`, and no other variable.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Once};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};
use tempfile::TempDir;
use walkdir::WalkDir;

use super::{Call, poll, tools};

const GIT_CONFIG: &str = "\
[user]\nname = Test\nemail = test@example.invalid\n[init]\ndefaultBranch = main\n[gc]\nauto = 0\n\
[maintenance]\nauto = false\n";

const NOBODY: u32 = 65534;

pub struct Sandbox {
    root: PathBuf,
    /// The repository in which commands run unless told otherwise.
    pub repo: PathBuf,
    env: BTreeMap<OsString, OsString>,
    /// The user and the group that commands run as, if not the tests' own.
    user: Option<u32>,
    /// The `setpriv` through which commands run, if they must leave other users' processes alone.
    setpriv: Option<PathBuf>,
    _folder: TempDir,
}

impl Sandbox {
    /// A sandbox whose repository, `app`, has one commit on `main`.
    pub fn new() -> Self {
        let sandbox = Self::without_repo();
        sandbox.make_repo("app");
        sandbox
    }

    /// A sandbox in which `app` is an empty folder.
    pub fn without_repo() -> Self {
        catch_ctrl_c();
        // In `/tmp`, since a socket's path must be short.
        let folder = tempfile::Builder::new().prefix("vx-").tempdir_in("/tmp").unwrap();
        let root = folder.path().canonicalize().unwrap();
        for name in ["app", "bin", "home", "tmp"] {
            fs::create_dir(root.join(name)).unwrap();
        }
        fs::write(root.join("home/.gitconfig"), GIT_CONFIG).unwrap();
        let path = std::env::join_paths([&root.join("bin"), tools::system_programs()]).unwrap();
        let mut sandbox = Self {
            repo: root.join("app"),
            env: BTreeMap::new(),
            user: None,
            setpriv: None,
            root,
            _folder: folder,
        };
        sandbox.set_env("PATH", path);
        sandbox.set_env("HOME", sandbox.home());
        sandbox.set_env("VX_HOME", sandbox.home().join(".vexillum"));
        sandbox.set_env("TMPDIR", sandbox.root.join("tmp"));
        sandbox.set_env("TMUX_TMPDIR", sandbox.root.clone());
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1");
        sandbox.set_env("LANG", "C.UTF-8");
        sandbox.set_env("SHELL", "/bin/bash");
        sandbox.install("vx", Path::new(env!("CARGO_BIN_EXE_vx")));
        sandbox
    }

    /// Where the tests run as root, gives the sandbox to `nobody`, who runs its commands from now on.
    pub fn drop_root(&mut self) {
        if !nix::unistd::geteuid().is_root() {
            return;
        }
        // The project's tree may lie in root's home.
        let vx = self.root.join("bin/vx");
        fs::remove_file(&vx).unwrap();
        let built = env!("CARGO_BIN_EXE_vx");
        self.call("cp").args([built.as_ref(), &*vx]).ok();
        self.set_env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()));
        self.user = Some(NOBODY);
        self.hand_files_over();
    }

    /// From now on, its commands can neither look into another user's process nor signal it, even
    /// as root.
    pub fn keep_off_other_users(&mut self) {
        self.setpriv = Some(which::which("setpriv").unwrap());
    }

    fn hand_files_over(&self) {
        let files = self.user.iter().flat_map(|_| WalkDir::new(&self.root)).flatten();
        files.for_each(|file| drop(lchown(file.path(), self.user, self.user)));
    }

    /// Makes a repository with one commit.
    pub fn make_repo(&self, name: &str) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(&path).unwrap();
        self.hand_files_over();
        let script =
            "git init -q && echo hello > README && git add . && git commit -qm 'First commit'";
        self.sh(script).within(&path).ok();
        path
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn vx_home(&self) -> PathBuf {
        self.root.join(&self.env[OsStr::new("VX_HOME")])
    }

    /// The folder of the only project in the vexillum home.
    pub fn project_store(&self) -> PathBuf {
        let projects = fs::read_dir(self.vx_home().join("projects")).unwrap();
        let mut projects: Vec<_> = projects.map(|entry| entry.unwrap().path()).collect();
        assert_eq!(projects.len(), 1, "{projects:?}");
        projects.remove(0)
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.into(), value.into());
    }

    pub fn unset_env(&mut self, name: &str) {
        self.env.remove(OsStr::new(name));
    }

    /// Puts a program on the sandbox's `PATH`.
    pub fn install(&self, name: &str, program: &Path) {
        assert!(program.exists(), "{} is missing: run scripts/test", program.display());
        let link = self.root.join("bin").join(name);
        let _ = fs::remove_file(&link);
        symlink(program, link).unwrap();
    }

    /// Writes a file, by a path that is absolute or from the repository.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) {
        let path = self.repo.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
        self.hand_files_over();
    }

    /// Writes the user's own settings, so that the checkout stays clean.
    pub fn configure(&self, settings: &Value) {
        self.write(self.vx_home().join("settings.json"), settings.to_string());
    }

    /// As [`Self::configure`], beside the settings that it has.
    pub fn add_setting(&self, key: &str, value: Value) {
        let text = fs::read(self.vx_home().join("settings.json")).unwrap_or_else(|_| "{}".into());
        let mut settings: Value = serde_json::from_slice(&text).unwrap();
        settings[key] = value;
        self.configure(&settings);
    }

    /// Writes an executable file, for `sh` unless it begins with a `#!` line of its own.
    pub fn write_script(&self, path: impl AsRef<Path>, script: &str) {
        let path = self.repo.join(path);
        // It may be a link to a real program.
        if path.is_symlink() && path.starts_with(self.root.join("bin")) {
            fs::remove_file(&path).unwrap();
        }
        let has_interpreter = script.starts_with("#!");
        self.write(
            &path,
            if has_interpreter { script.into() } else { format!("#!/bin/sh\n{script}\n") },
        );
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let path = self.repo.join(path);
        fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
    }

    pub fn call(&self, program: impl AsRef<OsStr>) -> Call {
        let executable = self.setpriv.as_ref().map_or(program.as_ref(), AsRef::as_ref);
        // To search another PATH than its own, `Command` forks this large process, which is slow.
        let found = which::which_in(executable, self.env.get(OsStr::new("PATH")), &self.repo);
        let mut command = Command::new(found.as_deref().unwrap_or(executable.as_ref()));
        command.arg0(executable);
        if self.setpriv.is_some() {
            let lost = "-sys_ptrace,-sys_admin,-perfmon,-kill";
            command.args(["--bounding-set", lost, "--inh-caps", lost]).arg(&program);
        }
        command.env_clear().envs(&self.env).current_dir(&self.repo);
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        Call { command, root: self.root.display().to_string(), stdin: None }
    }

    pub fn vx(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Call {
        self.call(self.root.join("bin/vx")).args(args)
    }

    pub fn git(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Call {
        self.call("git").args(args)
    }

    pub fn sh(&self, script: &str) -> Call {
        self.call("sh").args(["-ec", script])
    }

    /// Runs `script` until it succeeds.
    #[track_caller]
    pub fn await_success(&self, script: &str) {
        super::eventually(script, || self.sh(script).run().code == Some(0));
    }

    /// The live processes that were started in this sandbox, with their command lines.
    pub fn processes(&self) -> Vec<(Pid, String)> {
        self.processes_where(|_| true)
    }

    pub fn children_of(&self, parent: Pid) -> Vec<Pid> {
        let parent = sysinfo::Pid::from_u32(parent.as_raw().cast_unsigned());
        self.processes_where(|process| process.parent() == Some(parent))
            .into_iter()
            .map(|(pid, _)| pid)
            .collect()
    }

    fn processes_where(&self, wanted: impl Fn(&sysinfo::Process) -> bool) -> Vec<(Pid, String)> {
        // A confined process has another home, which lies in vx's.
        let homes = [self.root.clone(), self.vx_home()];
        let is_mark = |variable: &OsString| {
            let home = variable.to_str().and_then(|it| it.strip_prefix("HOME="));
            home.is_some_and(|home| homes.iter().any(|ours| Path::new(home).starts_with(ours)))
        };
        let details = ProcessRefreshKind::nothing().without_tasks();
        let details = details.with_environ(UpdateKind::Always).with_cmd(UpdateKind::Always);
        let mut system = System::new().unwrap();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, details);
        let ours = system
            .processes()
            .values()
            .filter(|process| process.environ().iter().any(is_mark) && wanted(process));
        ours.map(|process| {
            let line = process.cmd().join(" ".as_ref()).to_string_lossy().into_owned();
            (Pid::from_raw(process.pid().as_u32().cast_signed()), line)
        })
        .collect()
    }

    /// The processes whose command line holds `text`.
    pub fn processes_with(&self, text: &str) -> Vec<Pid> {
        self.processes()
            .into_iter()
            .filter(|(_, line)| line.contains(text))
            .map(|(pid, _)| pid)
            .collect()
    }

    /// Kills all that was started in this sandbox, as a power cut would.
    pub fn kill_all(&self) {
        poll(|| {
            let left = self.processes();
            // Stopped first, so that none sees another die.
            for signal in [Signal::SIGSTOP, Signal::SIGKILL] {
                for (pid, _) in &left {
                    let _ = kill(*pid, signal);
                }
            }
            left.is_empty().then_some(())
        });
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.kill_all();
    }
}

/// A shell has its background jobs ignore Ctrl-C, and their children inherit that. A handler is not inherited.
fn catch_ctrl_c() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        signal_hook::flag::register_conditional_default(
            signal_hook::consts::SIGINT,
            Arc::new(true.into()),
        )
        .unwrap();
    });
}
