//! The agent CLIs: how each is started for a turn, and what its output means.
//!
//! Every turn that `vx` begins is a new process, which takes up the conversation where the last one
//! left it. So a message is never typed at a program, and a crash is no special case. Settings for
//! a run go by flag or environment: nothing is written into a camp or into the user's own config.

mod claude;
mod codex;
mod event;
#[cfg(test)]
mod fuzz;
mod opencode;
mod pi;
pub mod review;
mod shell;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

pub use event::{Answer, Event, EventReader, Request, UsageTotals};

use crate::context::Context;
use crate::os::environment::Environment;
use crate::project::{HarnessName, Permissions};
use crate::refusal::refusal;
use crate::store::RunDir;

pub trait Harness {
    fn program(&self) -> &'static str;

    /// The command that installs it.
    fn installer(&self) -> &'static str;

    fn launch(&self, turn: &Turn) -> Result<Launch>;

    /// The arguments that open a conversation for a person, if the harness has conversations.
    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>>;

    /// The arguments that make it a [reviewer](review), if it has a mode in which it cannot write.
    /// As far as it can be told to, it loads none of the camp's settings, which it is to judge.
    fn reviewer(&self, _effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        None
    }

    /// The variables that tie a process to a running session of this harness. One that ends in `*`
    /// stands for all that begin so.
    fn session_variables(&self) -> &'static [&'static str];

    /// Whether it left with this `complaint` on stderr because it no longer has the conversation.
    fn has_lost(&self, _conversation: &str, _complaint: &str, _environment: &Environment) -> bool {
        false
    }

    /// Where `guarded` means less than that whatever needs approval blocks the task.
    fn caveat(&self, _in_pane: bool) -> Option<&'static str> {
        None
    }
}

pub fn get(name: HarnessName) -> &'static dyn Harness {
    match name {
        HarnessName::Claude => &claude::Claude,
        HarnessName::Pi => &pi::Pi,
        HarnessName::Opencode => &opencode::Opencode,
        HarnessName::Codex => &codex::Codex,
        HarnessName::Shell => &shell::Shell,
    }
}

/// Where the harness's program is on the caller's `PATH`.
pub fn locate(name: HarnessName, context: &Context) -> Result<PathBuf> {
    let harness = get(name);
    context.which(harness.program()).with_context(|| {
        refusal!("the {name} harness needs `{}`, which is not on your PATH", harness.program())
            .hint(format!("install it with `{}`", harness.installer()))
            .hint("or choose another with `--harness`")
    })
}

/// One turn of a soldier, as its harness needs to know it.
pub struct Turn<'a> {
    /// The soldier's name.
    pub agent: &'a str,
    pub message: &'a str,
    /// Holds the `message`, and is where a harness may keep files of its own.
    pub run: &'a RunDir,
    /// The conversation to go on with.
    pub conversation: Option<&'a str>,
    pub model: Option<&'a str>,
    pub effort: Option<&'a str>,
    pub permissions: Permissions,
    /// The variables that the harness will have.
    pub environment: &'a Environment,
    pub camp: &'a Path,
    /// Where a commit made in the camp is written.
    pub git_dirs: &'a [PathBuf],
    /// The folders outside the camp that the soldier reads and writes: reports and pauses.
    pub shared_dirs: &'a [PathBuf],
    /// In a pane, the command that takes one event of the harness on its stdin. Otherwise the turn
    /// is headless, and events come on stdout.
    pub hook: Option<&'a [OsString]>,
}

#[derive(Default)]
pub struct Launch {
    pub args: Vec<OsString>,
    pub env: Vec<(&'static str, OsString)>,
    /// The files that it needs, each with its contents.
    pub files: Vec<(PathBuf, String)>,
    pub input: Input,
    /// With none, stdout is the soldier's message, and the exit ends the turn.
    pub reader: Option<Box<dyn EventReader>>,
    pub journal: Option<Journal>,
}

/// Finds the file to which a harness writes its events, once there is one.
pub type Journal = Box<dyn Fn() -> Option<PathBuf> + Send>;

/// What the harness gets on stdin.
#[derive(Default)]
pub enum Input {
    /// The pane's terminal, or nothing.
    #[default]
    Default,
    /// The turn's message.
    Message,
    /// This line, and then answers until the turn ends.
    Stream(String),
}

impl Launch {
    fn new(input: Input, reader: impl EventReader + 'static) -> Self {
        Self { input, reader: Some(Box::new(reader)), ..Self::default() }
    }

    /// Adds an extension that brings the message in and the events out, and gives its path.
    fn extend_with(&mut self, turn: &Turn, harness: &str, source: &str) -> Result<PathBuf> {
        let extension = turn.run.harness_file(&format!("{harness}-soldier.ts"));
        self.files.push((turn.run.harness_file("relay.ts"), include_str!("relay.ts").into()));
        self.files.push((extension.clone(), source.replace("../relay.ts", "./relay.ts")));
        let hook: Vec<_> =
            turn.hook.unwrap_or_default().iter().map(|word| word.to_string_lossy()).collect();
        self.env.push(("VX_HOOK", serde_json::to_string(&hook)?.into()));
        self.env.push(("VX_MESSAGE", turn.run.message().into()));
        self.input = Input::Default;
        Ok(extension)
    }

    fn args(&mut self, args: impl IntoIterator<Item: Into<OsString>>) -> &mut Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Adds `--flag=value`, in which no value can pass for a flag.
    fn option(&mut self, flag: &str, value: Option<impl Into<OsString>>) -> &mut Self {
        self.args(value.map(|value| OsString::from_iter([format!("{flag}=").into(), value.into()])))
    }
}
