//! File names that could be taken for a part of git's own output, through all that reads it.

use std::collections::BTreeSet;

use proptest::collection::{btree_set, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::support::Sandbox;

const PIECES: &[&str] = &[
    "a", " ", "\t", "\n", "\r", "\"", "'", "\\", " -> ", "--", "*", "[", ":", "!! ", "?? ",
    "1\t1\t", "ß", "日",
];

fn names() -> impl Strategy<Value = BTreeSet<String>> {
    btree_set(vec(select(PIECES), 1..4).prop_map(|pieces| pieces.concat()), 4..12)
}

fn texts(list: impl Iterator<Item = Value>) -> BTreeSet<String> {
    list.map(|name| name.as_str().unwrap().to_owned()).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: std::env::var("PROPTEST_CASES").map_or(4, |cases| cases.parse().unwrap()),
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 20,
        ..Config::default()
    })]

    #[test]
    fn each_is_listed_saved_and_landed_as_it_is(names in names()) {
        let sandbox = Sandbox::new();
        for name in &names {
            sandbox.write(sandbox.root().join("files").join(name), format!("{name}\n"));
        }
        let fill = format!("cp -R {}/files/. .", sandbox.root().display());
        let one = sandbox.mission("one", &format!("{fill}; git add -A; git commit -qm One"));
        let change = "find . -type f ! -name .git ! -name README -exec sh -c 'echo more >> \"$0\"' {} \\;";
        let two = sandbox.mission("two", &format!("{fill}; {change}; git add -A; git commit -qm Two; {change}"));

        let files = one.vx("diff").json()["files"].take();
        prop_assert_eq!(&texts(files.as_array().unwrap().iter().map(|file| file["path"].clone())), &names);

        let state = || sandbox.sh("git status --porcelain; git diff").within(two.camp()).ok();
        let before = state();
        two.vx("strike").args(["--discard"]).ok();
        two.vx("restore").ok();
        prop_assert_eq!(state(), before);

        one.vx("land").ok();
        for name in &names {
            prop_assert_eq!(sandbox.read(name), format!("{name}\n"));
        }
        let radar = sandbox.vx(["radar"]).json();
        prop_assert_eq!(&radar["conflicts"][0]["files"], &json!(names), "{}", radar);
        let refused = two.vx("land").args(["--commit", "--json"]).exits(1).json();
        prop_assert_eq!(&refused["refused"][0]["setback"]["files"], &json!(names), "{}", refused);
    }
}
