//! Starting `vx` itself in the background.

use std::fs::OpenOptions;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{ChildStdout, Command, Stdio};

use anyhow::{Context, Result};
use nix::libc;

use super::environment::Environment;
use super::{streams, variable};

/// The path of the running binary. After an upgrade in place, that is where its successor is.
pub fn own_binary() -> Result<PathBuf> {
    let path = std::env::current_exe().context("cannot find the vx binary")?;
    // Linux appends this once the file has been replaced.
    let replaced = path.to_str().and_then(|path| path.strip_suffix(" (deleted)"));
    Ok(replaced.map_or_else(|| path.clone(), PathBuf::from))
}

/// A `vx` that outlives its caller, with its stderr appended to `log`.
///
/// It has a session of its own, so no terminal's signal reaches it, and none of the caller's
/// descriptors, so `$(vx dispatch …)` returns.
pub fn detached(log: &Path) -> Result<Command> {
    let stderr = OpenOptions::new()
        .create(true)
        .append(true)
        .open(log)
        .with_context(|| format!("cannot write {}", log.display()))?;
    let mut command = Command::new(own_binary()?);
    command.current_dir("/").stdin(Stdio::null()).stdout(Stdio::null()).stderr(stderr);
    leave_session(&mut command);
    Ok(command)
}

/// Runs `vx ARGUMENT` for a caller that may leave before it ends, and gives its stdout. It is no
/// child of this process, so that ending this with all its descendants does not reach it.
pub fn outliving(argument: &str, input: &[u8], environment: &Environment) -> Result<ChildStdout> {
    let mut command = Command::new(own_binary()?);
    environment.give_to(&mut command).arg(argument);
    command.stdin(streams::input(input)?).stdout(Stdio::piped()).stderr(Stdio::null());
    leave_session(&mut command);
    // SAFETY: both calls are async-signal-safe, and neither allocates.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(|| match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => Ok(()),
            _ => libc::_exit(0),
        });
    }
    let mut child = command.spawn().context("cannot start vx in the background")?;
    child.wait()?;
    Ok(child.stdout.take().expect("it is piped"))
}

/// A [`detached`] `vx` that belongs to no task, whoever starts it.
pub fn service(log: &Path) -> Result<Command> {
    let mut command = detached(log)?;
    make_service(&mut command);
    Ok(command)
}

/// Keeps `command` from being ended with any task. Call it after its other variables are set.
pub fn make_service(command: &mut Command) -> &mut Command {
    disown(command);
    command.env(variable::SERVICE, "1")
}

/// Keeps the caller's task and commander from being passed on to `command`.
pub fn disown(command: &mut Command) {
    for name in [variable::TASK, variable::COMMANDER, variable::CLAUDE_PID, variable::IN_CLAUDE] {
        command.env_remove(name);
    }
}

/// Makes `command` the leader of a new session, with no descriptor beyond its three streams.
pub fn leave_session(command: &mut Command) {
    let detach = || -> io::Result<()> {
        nix::unistd::setsid()?;
        close_fds::set_fds_cloexec(3, &[]);
        Ok(())
    };
    // SAFETY: both calls are async-signal-safe, and neither allocates.
    #[expect(unsafe_code)]
    unsafe {
        command.pre_exec(detach);
    }
}

/// Starts a [`detached`] process. A thread reaps it, so a long-lived caller gathers no zombies.
pub fn start(command: &mut Command) -> Result<()> {
    let mut child = command.spawn().context("cannot start vx in the background")?;
    std::thread::spawn(move || child.wait());
    Ok(())
}
