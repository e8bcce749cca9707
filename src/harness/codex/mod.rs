//! Codex, as an app server. In a pane, its own interface is a second client of that.

pub mod bridge;
mod session;
mod usage;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
use semver::Version;
use serde_json::json;

use self::session::CodexSession;
use super::{Harness, Input, Launch, Metering, Package, Turn};
use crate::project::Permissions;

const NEVER_ASK: &str = r#"--config=approval_policy="never""#;

pub struct Codex;

impl Harness for Codex {
    fn program(&self) -> &'static str {
        "codex"
    }

    fn package(&self) -> Option<Package> {
        Some(Package { name: "@openai/codex", oldest: Version::new(0, 177, 3) })
    }

    fn launch(&self, turn: &Turn) -> Result<Launch> {
        let session = CodexSession::new(turn);
        Ok(if turn.in_pane {
            let mut wrapper = Vec::from(turn.command("codex-bridge"));
            wrapper.push(match turn.permissions {
                Permissions::Sandboxed => turn.shared_dirs[0].join("codex.socket").into(),
                Permissions::Guarded | Permissions::Bypass => turn.run.codex_socket().into(),
            });
            Launch { wrapper, ..Launch::new(Input::Default, session) }
        } else {
            Launch { args: vec!["app-server".into()], ..Launch::new(Input::Stream, session) }
        })
    }

    fn reopen(&self, conversation: &str) -> Option<Vec<OsString>> {
        Some(vec!["resume".into(), conversation.into()])
    }

    fn reviewer(&self, effort: Option<&str>, _shared_dir: &Path) -> Option<Vec<OsString>> {
        let flags = ["exec", "--sandbox=read-only", NEVER_ASK, "--ignore-rules", "--ephemeral"];
        Some(flags.into_iter().map(OsString::from).chain(effort.map(effort_flag)).collect())
    }

    fn metering(&self) -> Metering {
        Metering::Tokens
    }

    fn session_variables(&self) -> &'static [&'static str] {
        &["CODEX_CI", "CODEX_SANDBOX*", "CODEX_SESSION_ID", "CODEX_THREAD_ID", "CODEX_TOOL_CALL_ID"]
    }
}

fn effort_flag(effort: &str) -> OsString {
    format!("--config=model_reasoning_effort={}", json!(effort)).into()
}
