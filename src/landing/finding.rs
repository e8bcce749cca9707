//! What a reviewer has found in a mission.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub severity: Severity,
    pub file: Option<String>,
    pub line: Option<u64>,
    pub summary: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Severity {
    Blocking,
    Advisory,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { severity, file, line, summary } = self;
        match (file, line) {
            (Some(file), Some(line)) => write!(f, "{severity}, {file}:{line}: {summary}"),
            (Some(file), None) => write!(f, "{severity}, {file}: {summary}"),
            (None, _) => write!(f, "{severity}: {summary}"),
        }
    }
}
