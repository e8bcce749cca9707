//! The rules of `docs/architecture.md`, held against the source.

mod source;

use std::collections::BTreeSet;
use std::fs;

use crate::support::tools::in_project;

/// Fails for each file that has one of `words`, and whose name begins with none of `places`.
fn only_in(places: &[&str], words: &[&str]) {
    let mut outside = source::files();
    outside.retain(|file| !places.iter().any(|place| file.name.starts_with(place)));
    assert_eq!(uses(&outside, words), [""; 0], "these belong in {places:?}");
}

fn uses(files: &[source::File], words: &[&str]) -> Vec<String> {
    let pairs = files.iter().flat_map(|file| words.iter().map(move |word| (file, word)));
    pairs
        .filter(|(file, word)| file.code.contains(**word))
        .map(|(file, word)| format!("{}: {word}", file.name))
        .collect()
}

#[test]
fn modules_use_only_the_rows_below_them() {
    let page = fs::read_to_string(in_project("docs/architecture.md")).unwrap();
    let rows: Vec<_> =
        page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next()).collect();
    let row_of = |module: &str| {
        let row = rows.iter().position(|row| row.split(['`', ',', ' ']).any(|name| name == module));
        row.unwrap_or_else(|| panic!("docs/architecture.md lacks `{module}`"))
    };
    for file in source::files() {
        let module = file.module();
        for used in file.used_modules() {
            let allowed = used == module
                || row_of(used) > row_of(module)
                || (module == "cli" && used == "ui");
            assert!(allowed, "{} uses {used}", file.name);
        }
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let files = source::files();
    let mut graph = source::import_graph(&files);
    assert!(graph["ops/stop.rs"].contains("task/record/transition.rs"), "re-exports are followed");
    // What imports nothing that is left, or is imported by nothing, lies on no circle.
    for _ in 0..files.len() {
        let left: BTreeSet<_> = graph.keys().copied().collect();
        let imported: BTreeSet<_> = graph.values().flatten().copied().collect();
        graph.retain(|name, imports| {
            imports.retain(|import| left.contains(import));
            imported.contains(name) && !imports.is_empty()
        });
    }
    assert!(graph.is_empty(), "{graph:#?}");
}

#[test]
fn git_and_the_terminal_each_have_one_door() {
    only_in(&["git/"], &["git2", r#"Command::new("git")"#]);
    only_in(&["cli/"], &["clap"]);
    only_in(&["ui/"], &["ProgressBar", "dialoguer"]);
}

#[test]
fn front_ends_change_a_task_only_through_an_operation() {
    let mut front_ends = source::files();
    front_ends.retain(|file| ["cli", "forum", "doctor", "drill"].contains(&file.module()));
    let changes = [
        "Transition",
        "lifecycle::",
        "task::strike",
        "audit::repair",
        "landing::queue",
        "landing::ship",
        "lock_unstruck",
        "records.update(",
        "records.change(",
        "records.lock(",
        "sentinel::ensure",
    ];
    assert_eq!(uses(&front_ends, &changes), [""; 0]);
    only_in(&["ops/", "forum/ops.rs"], &["refuse_soldier", "project_to_change"]);
    only_in(
        &[
            "ops/",
            "task/",
            "landing/",
            "sentinel/",
            "supervisor/",
            "follower/",
            "far_side/",
            "forum/pages/",
            "drill/",
        ],
        &["Records"],
    );
}

#[test]
fn a_reason_is_only_ever_shown() {
    only_in(&["task/record/", "cli/", "forum/pages/", "drill/"], &[".reason()"]);
}

#[test]
fn only_a_front_end_reads_the_processs_own_variables_and_folder() {
    only_in(
        &["cli/", "context/mod.rs", "os/environment.rs"],
        &["env::var", "env::current_dir", "dirs::", "of_process("],
    );
}

#[test]
fn only_exec_starts_or_ends_a_process_in_a_camp() {
    let others = [
        "git/",
        "os/",
        "store/",
        "pane/",
        "machine/",
        "doctor/",
        "drill/",
        "forum/",
        "forge/program.rs",
        "follower/standby.rs",
        "task/supervision/follower.rs",
    ];
    only_in(&[&["exec/"], &others[..]].concat(), &["process::Command", "Stdio"]);
    only_in(&["exec/", "os/", "drill/"], &["end_marked", "any_marked"]);
}
