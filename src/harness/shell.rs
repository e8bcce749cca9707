//! No agent: the message is a script for `sh`.

use std::ffi::OsString;

use anyhow::Result;

use super::{Harness, Launch, Turn};

pub struct Shell;

impl Harness for Shell {
    fn program(&self) -> &'static str {
        "sh"
    }

    fn installer(&self) -> &'static str {
        "apt-get install dash"
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let args = vec![turn.run.message().into()];
        Ok(Launch { args, ..Launch::default() })
    }

    fn reopen(&self, _conversation: &str) -> Option<Vec<OsString>> {
        None
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }
}
