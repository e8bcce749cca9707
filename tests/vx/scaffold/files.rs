//! The table of files, held against a real run and against its reference page.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::support::tools::in_project;
use crate::support::{Sandbox, commit};

fn rows(sandbox: &Sandbox) -> Vec<Value> {
    serde_json::from_value(sandbox.vx(["files"]).json()["files"].take()).unwrap()
}

fn paths(row: &Value) -> Vec<PathBuf> {
    serde_json::from_value(row["paths"].clone()).unwrap()
}

#[test]
fn it_tells_what_exists_and_how_large_it_is_even_outside_a_repository() {
    let sandbox = Sandbox::new();
    sandbox.write(".vexillum/forum/a.html", "123");
    sandbox.write(".vexillum/forum/deep/b.html", "4567");
    let rows = rows(&sandbox);
    let row = |pattern: &str| rows.iter().find(|row| row["pattern"] == pattern).unwrap();

    assert_eq!(
        *row(".vexillum/forum/"),
        json!({
            "place": "checkout", "pattern": ".vexillum/forum/",
            "holds": "Throw-away pages that agents write for the forum.",
            "deletion": "safe", "deletion_note": "the pages are lost",
            "exists": true, "paths": [sandbox.repo.join(".vexillum/forum")], "bytes": 7,
        })
    );
    assert_eq!(row("AGENTS.md")["exists"], false);
    let outside = sandbox.vx(["files"]).within(sandbox.root()).ok();
    assert!(outside.contains("sentinel.log") && !outside.contains("AGENTS.md"), "{outside}");
}

#[test]
fn the_reference_page_is_the_table() {
    const MARK: &str = "<!-- The tests write all that follows, from src/store/files/. -->\n";
    let path = in_project("docs/files.md");
    let page = fs::read_to_string(&path).unwrap();
    let mut wanted = format!("{}{MARK}", page.split_once(MARK).unwrap().0);
    for rows in rows(&Sandbox::new()).chunk_by(|a, b| a["place"] == b["place"]) {
        let heading = match rows[0]["place"].as_str().unwrap() {
            "checkout" => "the project",
            "git_dir" => "the git directory",
            "home" => "`~/.vexillum`",
            _ => "`~/.vexillum/projects/{repo}-{hash}`",
        };
        write!(wanted, "\n## In {heading}\n\n| path | holds | safe to delete? |\n|---|---|---|\n")
            .unwrap();
        for row in rows {
            let [pattern, holds, deletion, note] =
                ["pattern", "holds", "deletion", "deletion_note"]
                    .map(|key| row[key].as_str().unwrap());
            let safety = match deletion {
                "safe" if note == "nothing" => "Yes".into(),
                "safe" => format!("Yes: {}", note.trim_start_matches("nothing; ")),
                "safe_when" => format!("If {note}"),
                _ => format!("No: {note}"),
            };
            writeln!(wanted, "| `{pattern}` | {holds} | {safety}. |").unwrap();
        }
    }
    if page != wanted {
        fs::write(&path, wanted).unwrap();
        panic!("docs/files.md was out of date, and has been written again: commit it");
    }
}
