//! `vx radar`, with real merges as the oracle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;

use super::edit;
use crate::support::{Sandbox, commit};

#[test]
fn it_tells_conflicts_from_overlaps_and_changes_nothing() {
    let sandbox = Sandbox::new();
    assert_eq!(sandbox.vx(["radar"]).ok(), "No mission has work to land.");
    sandbox.sh("seq 20 > list; git add list; git commit -qm List").ok();
    let line = |number: u32| format!("sed -i.old {number}s/$/!/ list; rm list.old");
    let top = sandbox.mission("top", &format!("{}; git commit -qam Top", line(1)));
    sandbox.mission("apart", &commit("apart"));
    assert_eq!(sandbox.vx(["radar"]).ok(), "All clear: 2 missions, and no conflict or overlap.");

    let end =
        sandbox.mission("end", &format!("{}; {}; echo end > new", edit("README", "end"), line(20)));
    let loose = sandbox.dispatch("loose", "echo loose > new");
    loose.settles_as("unconfirmed");
    sandbox.sh(&edit("README", "base")).ok();
    let state = "git for-each-ref; find .git -name index -o -name HEAD | sort | xargs cksum";
    let look = || {
        (
            sandbox.git(["--no-optional-locks", "status", "-s"]).within(end.camp()).ok(),
            sandbox.sh(state).ok(),
        )
    };
    let before = look();

    insta::assert_snapshot!(sandbox.vx(["radar"]).ok(), @r"
    KIND      MISSION  WITH         FILES
    conflict  end      main (base)  README
    conflict  end      loose        new
    overlap   top      end          list
    ");
    assert_eq!(
        sandbox.vx(["radar"]).json(),
        json!({
            "schema_version": 1,
            "conflicts": [
                { "tasks": [end.id], "files": ["README"] },
                { "tasks": [end.id, loose.id], "files": ["new"] },
            ],
            "overlaps": [{ "tasks": [top.id, end.id], "files": ["list"] }],
        })
    );
    assert_eq!(look(), before);
}

#[test]
fn missions_from_different_commits_are_compared_as_they_would_land() {
    let sandbox = Sandbox::new();
    sandbox.sh("seq 20 > old; git add old; git commit -qm List").ok();
    let early = sandbox.mission("early", "echo early >> old; git commit -qam Early");
    let stuck =
        sandbox.mission("stuck", &format!("{}; {}", edit("README", "stuck"), commit("same")));
    sandbox.sh(&format!("git mv old new; {}", edit("README", "base"))).ok();
    let late =
        sandbox.mission("late", &format!("echo late >> new; git add new; {}", commit("same")));

    let radar = sandbox.vx(["radar"]).json();
    assert_eq!(
        radar["conflicts"],
        json!([{ "tasks": [stuck.id], "files": ["README"] }, { "tasks": [early.id, late.id], "files": ["new"] }])
    );
    assert_eq!(radar["overlaps"][1], json!({ "tasks": [stuck.id, late.id], "files": ["same"] }));
}

const FILES: [&str; 4] = ["a", "b", "d/c", "d/e"];

/// A line of shell that changes the files in one of the ways in which merges go wrong.
fn change() -> impl Strategy<Value = String> {
    let file = || prop::sample::select(&FILES[..]);
    let new = || prop::sample::select(&["n", "n/deep", "d/n", "m/n"][..]);
    prop_oneof![
        5 => (file(), 0..4, 0..2).prop_map(|(file, at, text)| {
            format!("sed {}s/$/{text}/ {file} > t && mv t {file}; rm -f t", at * 6 + 1)
        }),
        2 => (new(), 0..2).prop_map(|(path, text)| format!("mkdir -p $(dirname {path}); echo {text} > {path}")),
        1 => file().prop_map(|file| format!("rm {file}")),
        1 => (file(), 0..2).prop_map(|(file, to)| format!("mv {file} moved{to}")),
        1 => file().prop_map(|file| format!("chmod +x {file}")),
        1 => Just("mv d m".to_owned()),
    ]
}

fn changes() -> impl Strategy<Value = String> {
    prop::collection::vec(change(), 1..3)
        .prop_map(|changes| format!("({}) 2>/dev/null", changes.join("; ")))
}

/// The files in conflict after really merging two commits, if that fails.
fn merge(sandbox: &Sandbox, scratch: &Path, [ours, theirs]: [&str; 2]) -> Option<BTreeSet<String>> {
    sandbox.git(["reset", "-q", "--hard", ours]).within(scratch).ok();
    let merged = sandbox.git(["merge", "--no-edit", theirs]).within(scratch).run();
    let unmerged = || sandbox.git(["diff", "--name-only", "--diff-filter=U"]).within(scratch).ok();
    (merged.code != Some(0)).then(|| unmerged().lines().map(plain).collect())
}

/// A file that had to make way for a folder, less the name of its side.
fn plain(path: &str) -> String {
    path.split('~').next().unwrap().to_owned()
}

proptest! {
    #![proptest_config(Config {
        cases: 12, rng_seed: RngSeed::Fixed(6), max_shrink_iters: 0, failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn it_agrees_with_real_merges(
        missions in prop::collection::vec((changes(), changes()), 5),
        base in prop::option::of(changes()),
    ) {
        let sandbox = Sandbox::new();
        let fill = FILES.map(|file| format!("seq -f '{file} %g' 20 > {file}")).join("; ");
        // With one message, two missions that do the same in one second would share a commit.
        let save = "git add -A; git commit -qm \"$PWD\" --allow-empty";
        sandbox.sh(&format!("mkdir d; {fill}; {save}; git worktree add -qd ../scratch")).ok();
        let tasks = missions.iter().enumerate().map(|(at, (committed, loose))| {
            sandbox.mission(&format!("m{at}"), &format!("{committed}; {save}; {loose}; :"))
        });
        let tasks: Vec<_> = tasks.collect();
        if let Some(base) = &base {
            sandbox.sh(&format!("set +e; {base}; {save}")).ok();
        }
        let radar = sandbox.vx(["radar"]).json();
        let mut found: BTreeMap<Vec<String>, BTreeSet<String>> = BTreeMap::new();
        for conflict in radar["conflicts"].as_array().unwrap() {
            let files = conflict["files"].as_array().unwrap().iter().map(|file| plain(file.as_str().unwrap()));
            found.insert(serde_json::from_value(conflict["tasks"].clone()).unwrap(), files.collect());
        }

        // Each mission is merged with the base, and then those that could land with each other.
        let scratch = sandbox.root().join("scratch");
        let (mut expected, mut landable) = (BTreeMap::new(), Vec::new());
        for task in &tasks {
            let tip = sandbox.sh(&format!("{save}; git rev-parse HEAD")).within(task.camp()).ok();
            match merge(&sandbox, &scratch, ["main", &tip]) {
                Some(files) => drop(expected.insert(vec![task.id.clone()], files)),
                None => landable.push((&task.id, sandbox.git(["rev-parse", "HEAD"]).within(&scratch).ok())),
            }
        }
        for (at, (one, ours)) in landable.iter().enumerate() {
            for (other, theirs) in &landable[at + 1..] {
                let pair = vec![(*one).clone(), (*other).clone()];
                expected.extend(merge(&sandbox, &scratch, [ours, theirs]).map(|files| (pair, files)));
            }
        }
        let could_land = |id: &String| landable.iter().any(|(landable, _)| *landable == id);
        found.retain(|tasks, _| tasks.len() == 1 || tasks.iter().all(could_land));
        prop_assert_eq!(found, expected);
    }
}
