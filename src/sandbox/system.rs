//! Where Linux and macOS differ.

use std::ffi::OsString;
use std::fs::File;
use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::policy::Policy;
use crate::exec::Invocation;
use crate::os::environment::Environment;
use crate::refusal::refusal;

const IS_LINUX: bool = cfg!(target_os = "linux");

/// The program that makes a sandbox.
pub fn program(caller: &Environment) -> Result<PathBuf> {
    let name = if IS_LINUX { "bwrap" } else { "/usr/bin/sandbox-exec" };
    caller.which(name, Path::new("/")).with_context(|| {
        let refusal = refusal!("the sandbox needs `{name}`, which is not installed");
        let hint = "install bubblewrap, as with `sudo apt install bubblewrap`";
        if IS_LINUX { refusal.hint(hint) } else { refusal }
    })
}

/// What runs `command` under `policy`, with no variables yet. The file must stay open until it has
/// started. Only macOS needs to be told the `ports` that it may use.
#[cfg(target_os = "linux")]
pub fn invocation(
    policy: &Policy,
    command: &[OsString],
    _ports: &[u16],
    keeps_terminal: bool,
) -> Result<(Invocation, Option<File>)> {
    let (args, filter) = super::bubblewrap::arguments(policy, keeps_terminal)?;
    let (args, none) = (args.iter().chain(command), Environment::default());
    Ok((Invocation::new(program(policy.caller)?, args, Path::new("/"), &none), Some(filter)))
}

#[cfg(not(target_os = "linux"))]
pub fn invocation(
    policy: &Policy,
    command: &[OsString],
    ports: &[u16],
    _keeps_terminal: bool,
) -> Result<(Invocation, Option<File>)> {
    let sockets = policy.readable.iter().find(|it| it.ends_with("harness"));
    let (link, sockets) = (policy.camp.join(".git"), sockets.map_or(policy.camp, |it| it));
    let args =
        ["-p".into(), super::seatbelt::profile(&policy.view(), &link, sockets, ports).into()];
    let (args, none) = (args.iter().chain(command), Environment::default());
    Ok((Invocation::new(program(policy.caller)?, args, policy.camp, &none), None))
}

/// On Linux the camp's `.git` is covered by another. macOS cannot do that.
pub fn git_variables(policy: &Policy) -> Environment {
    let mut variables = Environment::default();
    if !IS_LINUX {
        variables.set("GIT_DIR", policy.dir.git()).set("GIT_WORK_TREE", policy.camp);
    }
    variables
}

/// A port that is free on this machine. So it is free in the sandbox's own network too, and is not that
/// of a running server which is forwarded there.
pub fn proxy_port() -> Result<u16> {
    Ok(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port())
}
