//! A program or a process of an earlier release still works with this build. The lists that these
//! tests read are described in `fixtures/README.md`.

mod commands;
mod exit_statuses;
mod fixtures;
mod forum;
mod json;
mod mcp;
mod scenario;
mod shape;
pub mod stand_ins;
mod supervisor;

use std::fs;
use std::path::Path;

use crate::support::tools::in_project;

/// The lines of one of the lists of 0.1.0, without its comments.
fn frozen(list: &str) -> Vec<String> {
    frozen_by("0.1.0", list)
}

fn frozen_by(version: &str, list: &str) -> Vec<String> {
    let text =
        fs::read_to_string(in_project(&format!("fixtures/interface-{version}/{list}"))).unwrap();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.map(str::to_owned).collect();
    assert!(!lines.is_empty(), "{list} is empty");
    lines
}

/// Keeps this build's own list in Cargo's target folder, to compare with, or to freeze at a release.
fn keep_observed(list: &str, lines: impl IntoIterator<Item = String>) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("interface");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join(list), lines.into_iter().map(|line| line + "\n").collect::<String>())
        .unwrap();
}

#[track_caller]
fn assert_unbroken(list: &str, breaks: &[String]) {
    assert!(breaks.is_empty(), "this build breaks a released {list}:\n{}", breaks.join("\n"));
}
