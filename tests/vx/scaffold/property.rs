//! The scaffold's promises, over files as people really save them.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use proptest::collection::vec;
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::{Bytes, files_in};
use crate::support::Sandbox;

const PARAGRAPHS: &[&[u8]] = &[
    b"# Rules",
    b"",
    b"  \t",
    b"Trailing space  ",
    "Año, 日本語".as_bytes(),
    b"Latin-1: a\xf1o \xff",
    b"A lone\rcarriage return\r",
    b"```\n<!-- BEGIN VEXILLUM v:1 hash:00000000 -->\nquoted\n<!-- END VEXILLUM -->\n```",
    b"~~~~md\n```\n<!-- END VEXILLUM -->\n@AGENTS.md\n~~~~",
    b"- a list\n\n  ```\n  <!-- END VEXILLUM -->\n  ```",
    b"```\rsaved on an old Mac\r```",
    b"> <!-- END VEXILLUM -->",
    b"It ends at `<!-- END VEXILLUM -->`.",
    b"@AGENTS.md",
    b"--- a/README\n+++ b/README\n@@ -1 +1 @@",
];

/// JSON with no white space outside its strings, and none of `{[,:]}` inside them.
const MEMBERS: &[&str] = &[
    r#""zebra":1.50"#,
    r#""apple":1E3"#,
    r#""big":123456789012345678901234567890"#,
    r#""escaped":"\u00e9\/é""#,
    r#""env":{"A":"b"}"#,
    r#""hooks":{}"#,
    r#""hooks":{"Stop":[]}"#,
    r#""hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"lint"}]}]}"#,
    r#""hooks":{"Stop":[{"hooks":[{"type":"command","command":"vx status"}]},{"hooks":[]}]}"#,
    r#""skills":[]"#,
    r#""skills":["mine"]"#,
    r#""skills":["../.claude/skills"]"#,
];

const HOOKS: &[&str] =
    &["#!/bin/sh", "#!/bin/sh\n", "#!/usr/bin/env bash\nset -e\nexec make lint", "make lint\n", ""];

/// `text` as some editor saves it.
fn saved(text: impl Strategy<Value = Vec<u8>>) -> impl Strategy<Value = Bytes> {
    let line_ends = select(vec![["\n", "\n"], ["\r\n", "\r\n"], ["\n", "\r\n"], ["\r\n", "\n"]]);
    (text, select(&["", "\u{feff}"][..]), line_ends, 0..3).prop_map(|(text, bom, ends, last)| {
        let (mut bytes, mut ends) = (bom.as_bytes().to_vec(), ends.iter().cycle());
        for byte in text.into_iter().chain((0..last).map(|_| b'\n')) {
            match byte {
                b'\n' => bytes.extend(ends.next().unwrap().bytes()),
                _ => bytes.push(byte),
            }
        }
        Bytes(bytes)
    })
}

fn markdown() -> impl Strategy<Value = Bytes> {
    saved(vec(select(PARAGRAPHS), 0..5).prop_map(|paragraphs| paragraphs.join(&b'\n')))
}

fn json() -> impl Strategy<Value = Bytes> {
    let step = option::of(select(&["", "  ", "    ", "\t"][..]));
    let styles = (step, select(&[":", ": ", " : "][..]), select(&["", " ", "\n"][..]));
    let object = (vec(select(MEMBERS), 0..4), styles).prop_map(|(members, (step, colon, void))| {
        lay_out(&format!("{{{}}}", members.join(",")), step, colon, void).into_bytes()
    });
    saved(prop_oneof![9 => object, 1 => Just(Vec::new())])
}

/// Spreads JSON out in steps of `step`, or leaves it on one line. `void` fills what is empty.
fn lay_out(json: &str, step: Option<&str>, colon: &str, void: &str) -> String {
    let line = |depth| step.map(|step| format!("\n{}", step.repeat(depth))).unwrap_or_default();
    let (mut text, mut depth, mut rest) = (String::new(), 0, json.chars().peekable());
    while let Some(c) = rest.next() {
        let piece = match c {
            '{' | '[' if rest.peek().is_some_and(|next| "}]".contains(*next)) => {
                format!("{c}{void}{}", rest.next().unwrap())
            }
            '{' | '[' | ',' => {
                depth += usize::from(c != ',');
                format!("{c}{}", line(depth))
            }
            '}' | ']' => {
                depth -= 1;
                format!("{}{c}", line(depth))
            }
            ':' => colon.into(),
            _ => c.into(),
        };
        text += &piece;
    }
    text
}

fn user_files() -> impl Strategy<Value = Vec<(&'static str, Option<Bytes>, u32)>> {
    let rules = saved(select(&["*.log", "forum/", "# mine\nbackups/"][..]).prop_map(Vec::from));
    let hook = select(HOOKS).prop_map(|hook| Bytes(hook.into()));
    let file = |path, bytes: BoxedStrategy<Bytes>, modes: &'static [u32]| {
        (Just(path), option::weighted(0.75, bytes), select(modes))
    };
    let modes = &[0o644, 0o755];
    vec![
        file("AGENTS.md", markdown().boxed(), modes),
        file("CLAUDE.md", markdown().boxed(), modes),
        file(".claude/settings.json", json().boxed(), modes),
        file(".pi/settings.json", json().boxed(), modes),
        file(".vexillum/.gitignore", rules.boxed(), modes),
        file(".git/hooks/pre-commit", hook.boxed(), &[0o755, 0o700]),
    ]
}

/// Whether `after` can be had from `before` by insertions alone.
fn only_gained(before: &[u8], after: &[u8]) -> bool {
    let mut after = after.iter();
    before.iter().all(|byte| after.any(|other| other == byte))
}

fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)).unwrap()
}

fn lone_line_feeds(bytes: &[u8]) -> usize {
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    lines.filter(|line| line.ends_with(b"\n") && !line.ends_with(b"\r\n")).count()
}

/// Runs `vx` and, on a copy, the patch of its dry run. Both must give the same working tree.
fn run_both_ways(sandbox: &Sandbox, command: &str) {
    let script = format!(
        "rm -rf ../copy; cp -a . ../copy; vx {command} --dry-run > ../patch; git -C ../copy apply ../patch
         vx {command} --yes; rm -r ../copy/.git/hooks; cp -a .git/hooks ../copy/.git"
    );
    sandbox.sh(&script).ok();
    assert_eq!(sandbox.tree(), files_in(&sandbox.root().join("copy")), "{command}");
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    })]

    #[test]
    fn the_users_bytes_stay_and_come_back(files in user_files()) {
        let sandbox = Sandbox::new();
        for (path, bytes, mode) in &files {
            if let Some(Bytes(bytes)) = bytes {
                sandbox.write(path, bytes);
                fs::set_permissions(sandbox.repo.join(path), fs::Permissions::from_mode(*mode))?;
            }
        }
        let before = sandbox.tree();

        run_both_ways(&sandbox, "init --commander claude,pi,opencode");

        let after = sandbox.tree();
        for (path, (mode, Bytes(old))) in &before {
            let (new_mode, Bytes(new)) = &after[path];
            assert!(mode == new_mode && only_gained(old, new), "{path}: {:?}", after[path]);
            if old.contains(&b'\n') && lone_line_feeds(old) == 0 {
                assert_eq!(lone_line_feeds(new), 0, "{path}: {:?}", after[path]);
            }
        }
        let claude = parse(&after[".claude/settings.json"].1.0);
        for event in ["Stop", "StopFailure", "SessionStart"] {
            assert_eq!(claude["hooks"][event].to_string().matches("sentinel await").count(), 1);
        }
        let pi = parse(&after[".pi/settings.json"].1.0);
        assert_eq!(pi["skills"].to_string().matches("../.claude/skills").count(), 1);

        sandbox.sh("vx check; vx init; vx upgrade --force --check").ok();
        assert_eq!(sandbox.tree(), after);

        run_both_ways(&sandbox, "uninstall");
        assert_eq!(sandbox.tree(), before);
    }
}
