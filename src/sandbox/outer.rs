//! The process outside a sandbox, which starts it and is its way to the network.

use std::ffi::OsString;
use std::io::{self, IsTerminal, Read, Write};
use std::ops::Range;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{process, thread};

use anyhow::{Context, Result};
use nix::sys::signal::SigSet;
use signal_hook::consts::{SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;

use super::addresses::Destination;
use super::inner::COMMANDS_SIGNALS;
use super::policy::Policy;
use super::proxy::{self, Proxy};
use super::variables::wrap;
use super::{inner_socket, ports, relay, system};
use crate::exec::{End, Invocation};
use crate::os::environment::Environment;
use crate::os::processes::{self, Signal};
use crate::os::{daemon, orphans, socket};
use crate::store::{SandboxDir, atomic};

/// How soon a commit or a renewed login is noticed.
const TICK: Duration = Duration::from_millis(250);

/// What `vx` runs there for itself may meet a named pipe in a file's place, and wait for ever.
const LONGEST_OFFLINE: Duration = Duration::from_mins(5);

/// More than any [`End`] takes as JSON.
const LONGEST_END: u64 = 100;

pub struct Run<'a> {
    pub command: &'a [OsString],
    pub variables: &'a Environment,
    /// The camp's.
    pub ports: Range<u16>,
    pub on_refusal: Box<dyn Fn(Destination) + Send + Sync>,
}

/// Whether any command runs in the sandbox. The sockets of killed ones are removed on the way.
pub fn is_in_use(dir: &SandboxDir) -> Result<bool> {
    let (live, dead): (Vec<_>, Vec<_>) =
        atomic::entries(&dir.sockets())?.into_iter().partition(|it| socket::connect(it).is_ok());
    dead.iter().try_for_each(|socket| atomic::remove(socket))?;
    Ok(!live.is_empty())
}

/// Runs `command` with no network. As for [`run`], call it on the main thread.
pub fn run_offline(policy: &Policy, command: &[OsString]) -> Result<End> {
    let (invocation, _held) = system::invocation(policy, command, &[], false)?;
    let environment = policy.variables(policy.caller);
    let (pid, ended) = start(&Invocation { environment, ..invocation })?;
    let in_time = ended.recv_timeout(LONGEST_OFFLINE);
    Ok(in_time.or_else(|_| {
        processes::signal(pid, Signal::SIGKILL);
        ended.recv()
    })?)
}

/// Runs the command to its end, and calls `tick` now and then meanwhile. It takes over this process's
/// signals, and must be called on the main thread: the sandbox ends with the one that has started it.
pub fn run(policy: &Policy, run: Run, mut tick: impl FnMut()) -> Result<End> {
    let Run { command, variables, ports, on_refusal } = run;
    let (hosts, proxy_port) = (policy.hosts(), system::proxy_port()?);
    let loopback = hosts.on_loopback();
    // On macOS the sandbox shares the machine's ports.
    let forwarded = if cfg!(target_os = "linux") { loopback.clone() } else { Vec::new() };

    let socket = Socket(policy.dir.socket(process::id()));
    atomic::make_parent(&socket.0).and_then(|()| atomic::remove(&socket.0))?;
    let listener = socket::listen(&socket.0).context("cannot open the sandbox's socket")?;
    let mut control = inner_socket::connect(&socket.0, inner_socket::CONTROL)?;
    let listened_on = [proxy_port].into_iter().chain(forwarded.iter().map(|it| it.port));
    let inner = inner_command(&listener, listened_on, command)?;

    let has_terminal = io::stdin().is_terminal() || io::stdout().is_terminal();
    let local = loopback.iter().map(|it| it.port).chain(ports.clone()).chain([proxy_port]);
    let (mut invocation, held) =
        system::invocation(policy, &inner, &local.collect::<Vec<_>>(), has_terminal)?;
    let mut inside = policy.variables(variables);
    inside.extend(&system::git_variables(policy));
    point_to_proxy(&mut inside, proxy_port);
    invocation.environment = wrap(&Environment::default(), &inside);

    // A terminal's own signals reach the command by themselves, so they are caught and not passed on.
    let caught: &[_] = if has_terminal { &[SIGTERM, SIGINT, SIGQUIT] } else { &[SIGTERM] };
    let mut signals = Signals::new(caught)?;
    let blocked = SigSet::from_iter(COMMANDS_SIGNALS);
    blocked.thread_block()?;
    let (_, ended) = start(&invocation)?;
    blocked.thread_unblock()?;
    drop((listener, held));

    let proxy = Proxy { hosts, caller: policy.caller.clone(), on_refusal };
    // If that fails the sandbox has not started, and says why itself.
    if serve(&control, proxy, forwarded).is_ok() && cfg!(target_os = "linux") {
        ports::open(ports, policy.dir);
    }
    let mut orders = control.try_clone()?;
    thread::spawn(move || {
        signals.forever().filter(|&it| it == SIGTERM).try_for_each(|_| orders.write_all(&[0]))
    });
    let sandboxs_end = loop {
        match ended.recv_timeout(TICK) {
            Err(RecvTimeoutError::Timeout) => tick(),
            end => break end?,
        }
    };
    // The inner process has said how the command ended, unless it was killed.
    control.set_nonblocking(true)?;
    Ok(socket::receive_from((&mut control).take(LONGEST_END))
        .next()
        .unwrap_or(as_signal(sandboxs_end)))
}

/// Gives the id of the sandbox's process, and in time its end.
///
/// A bubblewrap that is killed as it starts leaves a child that waits for it for ever, and holds open
/// every pipe and socket that it was given.
fn start(sandbox: &Invocation) -> Result<(u32, Receiver<End>)> {
    orphans::adopt();
    let (sender, ended) = mpsc::channel();
    let pid = sandbox.start_on_terminal(move |end| {
        if end != End::Exited(0) {
            let _ = processes::kill_children_named(b"bwrap");
        }
        let _ = sender.send(end);
    })?;
    Ok((pid, ended))
}

/// The command line of [`inner::run`](super::inner::run).
fn inner_command(
    listener: &UnixListener,
    ports: impl Iterator<Item = u16>,
    command: &[OsString],
) -> Result<Vec<OsString>> {
    let mut words = vec![daemon::own_binary()?.into(), "inside".into()];
    words.push(inner_socket::inheritable(listener)?.to_string().into());
    words.extend(ports.map(|port| port.to_string().into()));
    words.push("--".into());
    words.extend_from_slice(command);
    Ok(words)
}

/// bubblewrap tells of a kill inside it as a shell would, which would pass for the command's own status.
fn as_signal(sandboxs_end: End) -> End {
    match sandboxs_end {
        End::Exited(code @ 129..=159) => End::Killed(code - 128),
        end => end,
    }
}

fn serve(control: &UnixStream, proxy: Proxy, forwarded: Vec<Destination>) -> io::Result<()> {
    relay::serve_each(inner_socket::receive_listener(control)?, move |client| proxy.serve(client));
    for to in forwarded {
        relay::serve_each(inner_socket::receive_listener(control)?, move |client| {
            if let Ok(server) = proxy::connect(&to, true) {
                relay::join(&client, &server);
            }
        });
    }
    Ok(())
}

fn point_to_proxy(variables: &mut Environment, port: u16) {
    let address = format!("http://127.0.0.1:{port}");
    let values = [
        ("http_proxy", &*address),
        ("https_proxy", &address),
        ("no_proxy", "localhost,127.0.0.1,::1"),
    ];
    for (name, value) in values {
        variables.set(name, value).set(name.to_uppercase(), value);
    }
    variables.set("YARN_HTTPS_PROXY", &address);
}

/// The path of the run's socket, which is removed on drop.
struct Socket(PathBuf);

impl Drop for Socket {
    fn drop(&mut self) {
        let _ = atomic::remove(&self.0);
    }
}
