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

/// Every kind of backup, a landed and a discarded mission, a scout, a mission that is done, and
/// reviews with read and unread feedback.
fn after_a_full_run() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("AGENTS.md", "# Rules\n");
    sandbox.vx(["init", "--yes", "--commander", "claude,pi,opencode"]).ok();
    for round in ["## One", "## Two"] {
        sandbox.replace_in("AGENTS.md", "## Vexillum", round);
        let edit = "echo '<!-- END VEXILLUM -->' | tee -a AGENTS.md; echo $$ |
            tee -a .claude/skills/vexillum/SKILL.md .pi/extensions/* .opencode/plugins/*";
        sandbox.sh(&format!("{edit}; vx upgrade --force --yes")).ok();
    }
    sandbox.sh("vx yolo on; git add -A; git commit -qm 'Set up vexillum'").ok();
    sandbox.mission("kept", &commit("kept"));
    sandbox.mission("landed", &commit("landed")).vx("land").ok();
    sandbox.mission("dropped", &commit("dropped")).vx("strike").args(["--discard"]).ok();
    let scout =
        sandbox.dispatching("scout", "echo Found. > \"$VX_REPORT\"").args(["--kind", "scout"]);
    sandbox.task(scout).settles_as("done");
    sandbox.vx(["strike", "landed"]).ok();
    sandbox.vx(["pending", "add", "Keep it?"]).ok();
    let mut tab = sandbox.review(".vexillum/forum/plan.html").tab();
    let (read, _) = (tab.say("First."), tab.say("Second."));
    sandbox.vx(["forum", "inbox", "--ack", &read]).ok();
    sandbox.sh("vx forum reply .vexillum/forum/plan.html --reply Noted.").ok();
    sandbox.sh("vx muster --no-open; vx review kept --no-open").ok();
    sandbox.sh("vx forum stop; vx sentinel stop").ok();
    sandbox
}

#[test]
fn after_a_full_run_no_file_exists_that_the_table_lacks() {
    let sandbox = after_a_full_run();
    let listed: Vec<_> = rows(&sandbox).iter().flat_map(paths).collect();
    let theirs = ["README", "landed", ".git/logs"].map(|name| sandbox.repo.join(name));

    let all = [sandbox.repo.clone(), sandbox.vx_home()].into_iter().flat_map(WalkDir::new);
    let mut files: Vec<_> =
        all.map(Result::unwrap).filter(|entry| !entry.file_type().is_dir()).collect();
    let is_known = |file: &Path| listed.iter().chain(&theirs).any(|path| file.starts_with(path));
    // In the git directory, what does not bear our name is git's own.
    let is_gits = |file: &Path| {
        file.starts_with(sandbox.repo.join(".git")) && !file.to_string_lossy().contains("vexillum")
    };
    files.retain(|file| !is_known(file.path()) && !is_gits(file.path()));

    assert!(files.is_empty(), "{files:#?}");
}

#[test]
fn deleting_what_is_safe_costs_no_task_and_no_work() {
    let sandbox = after_a_full_run();
    let scaffold =
        sandbox.git(["ls-files", ".claude", ".pi", ".opencode", ".vexillum/.gitignore"]).ok();
    let tasks = || {
        let mut tasks = sandbox.vx(["status", "--all"]).json()["tasks"].take();
        let tasks = tasks.as_array_mut().unwrap().iter();
        tasks.map(|task| json!([task["id"], task["status"], task["camp_path"]])).collect::<Vec<_>>()
    };
    let before = tasks();

    for row in rows(&sandbox).iter().filter(|row| row["deletion"] == "safe") {
        for path in paths(row) {
            sandbox.call("rm").args(["-rf".as_ref(), path.as_os_str()]).ok();
        }
        assert_eq!(tasks(), before, "after deleting {}", row["pattern"]);
    }

    assert_eq!(sandbox.inbox()[0]["prompt"], "Second.");
    assert_eq!(sandbox.vx(["yolo", "status"]).json()["enabled"], false);
    sandbox.vx(["upgrade", "--yes"]).ok();
    sandbox.git(["diff", "--exit-code", "--"]).args(scaffold.lines()).ok();
    sandbox.mission("later", &commit("later")).vx("land").ok();
    sandbox.sh("vx land kept; vx strike kept; vx doctor; test -e kept -a -e later").ok();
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
    expect_test::expect_file![path].assert_eq(&wanted);
}
