//! No agent: the message is a script for `sh`.

use std::ffi::OsString;

use anyhow::Result;

use super::{Harness, Launch, Metering, Package, Turn};

pub struct Shell;

impl Harness for Shell {
    fn program(&self) -> &'static str {
        "sh"
    }

    fn package(&self) -> Option<Package> {
        None
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let args = vec![turn.run.message().into()];
        Ok(Launch { args, ..Launch::default() })
    }

    fn reopen(&self, _conversation: &str) -> Option<Vec<OsString>> {
        None
    }

    fn metering(&self) -> Metering {
        Metering::Free
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &[]
    }
}
