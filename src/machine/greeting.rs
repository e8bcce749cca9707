//! The one line that the far side says first. A login script may print others before it.

use std::io::{BufRead, BufReader, Read};
use std::process::ChildStdout;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use super::carrier::Carrier;
use crate::os::watch::Deadline;
use crate::progress::{self, CANCELLATION_POLL, Progress};

/// Changes whenever the messages do.
const PROTOCOL: u32 = 1;
pub const VERSION: &str = env!("CARGO_PKG_VERSION");
pub const PREFIX: &str = "vexillum-remote ";

const MOST_NOISE: u64 = 64 << 10;
const TIMEOUT: Duration = Duration::from_mins(2);

/// The first line of a `vx` that serves another.
pub fn greeting() -> String {
    format!("{PREFIX}speaks {PROTOCOL} {VERSION}")
}

pub enum Greeting {
    /// From its [`PREFIX`] on, with the rest of the stream.
    Line(String, BufReader<ChildStdout>),
    Closed,
    OnlyNoise,
    TimedOut,
}

impl Greeting {
    pub fn wait_for(carrier: &mut Carrier, progress: &dyn Progress) -> Result<Self> {
        let stdout = carrier.child.stdout.take().context("it is piped")?;
        let (sender, greeted) = mpsc::channel();
        thread::spawn(move || sender.send(Self::read(stdout)));
        let deadline = Deadline::after(Some(TIMEOUT));
        while deadline.left().is_some() {
            progress::refuse_cancelled(progress)?;
            if let Ok(greeting) = greeted.recv_timeout(CANCELLATION_POLL) {
                return Ok(greeting);
            }
            if carrier.prints_without_end() {
                return Ok(Self::OnlyNoise);
            }
        }
        Ok(Self::TimedOut)
    }

    fn read(stdout: ChildStdout) -> Self {
        let mut reader = BufReader::new(stdout);
        let mut start = (&mut reader).take(MOST_NOISE);
        let lines = (&mut start).split(b'\n').map_while(Result::ok);
        let mut lines = lines.map(|line| String::from_utf8_lossy(&line).into_owned());
        match lines.find_map(|line| Some(line[line.find(PREFIX)?..].to_owned())) {
            Some(line) => Self::Line(line, reader),
            None if start.limit() == 0 => Self::OnlyNoise,
            None => Self::Closed,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::progress::Unheard;

    fn greeting_of(script: &str) -> Greeting {
        let mut shell = Command::new("sh");
        shell.args(["-c", script]);
        Greeting::wait_for(&mut Carrier::start(shell, Stdio::null()).unwrap(), &Unheard).unwrap()
    }

    #[test]
    fn it_is_found_after_what_a_login_script_prints() {
        let found = greeting_of(&format!("printf 'Welcome\\nback{}\\n'", greeting()));
        assert!(matches!(found, Greeting::Line(line, _) if line == greeting()));
        assert!(matches!(greeting_of("echo Goodbye"), Greeting::Closed));
    }

    #[test]
    fn a_flood_on_either_stream_is_not_waited_out() {
        for script in ["exec yes", "yes | head -c 17000000 >&2; exec sleep 30"] {
            assert!(matches!(greeting_of(script), Greeting::OnlyNoise), "{script}");
        }
    }
}
