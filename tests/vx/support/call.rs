//! Running one program in a sandbox.

use std::ffi::OsStr;
use std::fmt;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Output, Stdio};
use std::thread;

use super::finish;

#[must_use]
pub struct Call {
    pub command: Command,
    pub(super) root: String,
    pub(super) stdin: Option<Vec<u8>>,
}

pub struct Outcome {
    /// `None` after a signal.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
    root: String,
}

impl Call {
    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub fn within(mut self, folder: impl AsRef<Path>) -> Self {
        self.command.current_dir(folder);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    /// Starts it with its output piped.
    pub fn spawn(mut self) -> Child {
        let stdin = if self.stdin.is_some() { Stdio::piped() } else { Stdio::null() };
        self.command.stdin(stdin).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child =
            self.command.spawn().unwrap_or_else(|error| panic!("{}: {error}", self.name()));
        if let Some((mut pipe, bytes)) = child.stdin.take().zip(self.stdin) {
            thread::spawn(move || pipe.write_all(&bytes));
        }
        child
    }

    fn name(&self) -> String {
        let args: Vec<_> = self.command.get_args().collect();
        format!("{} {:.300}", self.command.get_program().display(), format!("{args:?}"))
    }

    pub fn run(self) -> Outcome {
        let root = self.root.clone();
        Outcome { root, ..self.spawn().into() }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Outcome {
        let name = self.name();
        let outcome = self.run();
        assert_eq!(outcome.code, Some(code), "{name}\n{outcome}");
        outcome
    }

    /// Its stdout without the last line end. It must succeed.
    #[track_caller]
    pub fn ok(self) -> String {
        self.exits(0).stdout.trim_end_matches('\n').to_owned()
    }

    /// Its stderr. It must exit with 1.
    #[track_caller]
    pub fn refused(self) -> String {
        self.exits(1).stderr
    }

    /// Its stdout with `--json`. It must succeed.
    #[track_caller]
    pub fn json(self) -> serde_json::Value {
        self.args(["--json"]).exits(0).json()
    }
}

impl Outcome {
    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}\n{self}"))
    }
}

/// Waits for the child.
impl From<Child> for Outcome {
    fn from(child: Child) -> Self {
        let Output { status, stdout, stderr } = finish(child);
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Self { code: status.code(), stdout, stderr, root: "$SANDBOX".into() }
    }
}

/// All three results in one text for a snapshot, with the sandbox's path masked.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[exit {}]", self.code.map_or("by signal".into(), |code| code.to_string()))?;
        for (stream, text) in [("stdout", &self.stdout), ("stderr", &self.stderr)] {
            if !text.is_empty() {
                write!(f, "[{stream}]\n{}", text.replace(&self.root, "$SANDBOX"))?;
            }
        }
        Ok(())
    }
}
