//! Reaching another machine: by the user's own `ssh`, or in a pod by their `kubectl`.
//!
//! Either way `vx` runs a line of `sh` there and talks on its stdin and stdout. So it opens no port, and
//! has no keys or logins of its own. Nothing here knows of tasks.

mod carrier;
mod channel;
mod greeting;
mod kubernetes;
mod pod;
mod pod_state;
mod random_id;
mod ssh;
mod start;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Error, Result};
use derive_more::Display;

pub use channel::{Attachment, Channel};
pub use greeting::greeting;
pub use kubernetes::Cluster;
pub use pod::{Pod, PodName, PodStay};
pub use pod_state::PodState;

use self::random_id::RandomId;
use crate::exec::{End, Mark};
use crate::os::environment::Environment;
use crate::project::{Access, MachineName, MachineSetting, Settings};
use crate::refusal::refusal;
use crate::store::{Home, atomic};

pub struct Machine {
    pub name: MachineName,
    pub setting: MachineSetting,
    home: Home,
    /// The caller's variables.
    environment: Environment,
    /// Names the folder that this home has there, and labels its pods.
    guest_id: RandomId,
}

/// The cause of an error that may well pass: a machine cannot be reached.
#[derive(Debug, Display, derive_more::Error)]
pub struct OutOfReach(#[error(not(source))] pub String);

/// A machine, and on a cluster one of its pods.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub machine: &'a Machine,
    pub pod: Option<&'a Pod>,
}

#[derive(Clone, Copy)]
enum Purpose {
    Connection,
    /// One of the user's, with their own streams.
    Command {
        has_terminal: bool,
    },
}

impl Purpose {
    fn has_terminal(self) -> bool {
        matches!(self, Self::Command { has_terminal: true })
    }
}

impl Machine {
    pub fn open(name: &MachineName, home: &Home, caller: &Environment) -> Result<Self> {
        let setting = Settings::machines(home)?.get(name, home)?.clone();
        let (name, home) = (name.clone(), home.clone());
        // A connection may be shared, and so must not be ended with one task's processes.
        let environment = Mark::none_on(caller);
        Ok(Self { name, setting, guest_id: guest_id(&home)?, home, environment })
    }

    pub fn cluster(&self) -> Option<Cluster<'_>> {
        let Access::Kubernetes(setting) = &self.setting.access else { return None };
        Some(Cluster { machine: self, setting })
    }

    /// Those of the caller's variables that are sent there.
    pub fn variables(&self) -> Environment {
        self.setting.travelling(&self.environment)
    }

    /// The program by which it is reached.
    pub fn require_program(&self) -> Result<PathBuf> {
        let program = self.setting.access.program();
        self.environment.which(program, Path::new("/")).with_context(|| {
            refusal!("{} is reached by `{program}`, which is not on your PATH", self.name)
                .hint("install it")
        })
    }

    fn command(&self) -> Result<Command> {
        let mut command = Command::new(self.require_program()?);
        self.environment.give_to(&mut command).current_dir("/");
        Ok(command)
    }

    /// `said` is what `ssh` or `kubectl` gave as the cause.
    fn out_of_reach(&self, said: &str) -> Error {
        let refusal = refusal!("cannot reach {}", self.name);
        let refusal = match &self.setting.access {
            Access::Ssh(destination) => refusal.hint(ssh::fix(destination, said)),
            Access::Kubernetes(_) => refusal.hint(pod_state::fix(said)),
        };
        Error::new(OutOfReach(said.to_owned())).context(refusal)
    }
}

impl Place<'_> {
    /// The command that runs `script` there.
    fn shell(self, script: &str, purpose: Purpose) -> Result<Command> {
        let Self { machine, pod } = self;
        match &machine.setting.access {
            Access::Ssh(destination) => machine.ssh(destination, script, purpose),
            Access::Kubernetes(setting) => {
                let pod = pod.context("it has no pod")?;
                Cluster { machine, setting }.exec(pod, script, purpose.has_terminal())
            }
        }
    }

    /// Runs `script` there with this process's own streams.
    pub fn run_on_terminal(self, script: &str, has_terminal: bool) -> Result<End> {
        Ok(self.shell(script, Purpose::Command { has_terminal })?.status()?.into())
    }
}

/// Made once, and then the same for every process.
fn guest_id(home: &Home) -> Result<RandomId> {
    let path = home.guest_id();
    if !path.exists() {
        atomic::make_parent(&path)?;
        let draft = tempfile::Builder::new().suffix(".tmp").tempfile_in(home.path())?;
        atomic::write(draft.path(), RandomId::generate().to_string().as_bytes())?;
        // Another process may have been first.
        let _ = draft.persist_noclobber(&path);
    }
    let read = || fs::read_to_string(&path)?.trim().parse::<RandomId>();
    read().with_context(|| format!("cannot read {}", path.display()))
}
