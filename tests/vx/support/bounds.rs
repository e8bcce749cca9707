//! Limits on what would otherwise wait for ever, so that a hang fails its test.

use std::process::{Child, Command, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

/// How long one program may run. Some wait several times over, and a benchmark's may copy Linux.
const LONGEST_RUN: Duration = Duration::from_mins(30);

/// Waits until `child` has ended and its pipes have closed, or kills it and fails.
#[track_caller]
pub fn finish(child: Child) -> Output {
    let pid = Pid::from_raw(child.id().cast_signed());
    let (sender, output) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    let Ok(output) = output.recv_timeout(LONGEST_RUN) else {
        // It has not been reaped, so the id is still its own.
        let _ = kill(pid, Signal::SIGKILL);
        panic!("process {pid} has not ended, or its output is still open, after {LONGEST_RUN:?}");
    };
    output.unwrap()
}

/// [`Command::output`], with the limit of [`finish`].
#[track_caller]
pub fn output_of(command: &mut Command) -> Output {
    let child = command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    match child {
        Ok(child) => finish(child),
        Err(error) => panic!("{}: {error}", command.get_program().display()),
    }
}

/// A script that waits until `file`, a word for the shell, exists. It exits with 1 after about as
/// long as a program may run, so that it does not stay for good if its test is killed.
pub fn wait_for_file(file: &str, pause: Duration) -> String {
    let (tries, pause) = (LONGEST_RUN.as_millis() / pause.as_millis(), pause.as_secs_f64());
    format!(
        "tries={tries}; until [ -e {file} ]; do [ $((tries -= 1)) -gt 0 ] || exit 1; sleep {pause}; done"
    )
}
