//! Projects with real dependencies, and no settings but those that `vx init` proposes.

use crate::support::Sandbox;

/// `make` makes the project. The soldier's `change` adds a dependency from the registry, and a test of it.
fn installs_tests_commits_and_lands(make: &str, change: &str, passed: &str) {
    let mut sandbox = Sandbox::new();
    sandbox.lend_package_managers();
    sandbox.commits(make);
    sandbox.commits("vx init --yes --detect --sandbox");

    let script = format!(
        "set -e; test ! -e {}; {change}; git add -A; git commit -qm Work",
        sandbox.home().join(".gitconfig").display()
    );
    let task = sandbox.task(sandbox.dispatching("work", &script).args(["--verify"]));

    task.settles_as("done");
    task.logs(passed);
    assert!(!task.vx("log").ok().contains("the sandbox refused"), "{}", task.vx("log").ok());
    task.vx("land").args(["--strike"]).ok();
    assert_eq!(sandbox.sh("git log -1 --format=%s; git status -s").ok(), "Work");
}

#[test]
#[ignore = "needs bubblewrap, npm and its registry"]
fn npm() {
    installs_tests_commits_and_lands(
        r#"echo '{"name": "app", "scripts": {"test": "node test.js"}}' > package.json
        echo node_modules > .gitignore; npm install --no-audit --package-lock-only ms@2.1.3"#,
        r#"npm install is-number@7.0.0
        echo 'console.log("minute", require("is-number")(1) && require("ms")("1m"))' > test.js"#,
        "minute 60000",
    );
}

#[test]
#[ignore = "needs bubblewrap, Python and PyPI"]
fn pip() {
    installs_tests_commits_and_lands(
        r"echo pytest==8.3.4 > requirements.txt; printf '.venv\n__pycache__\n' > .gitignore
        mkdir tests; echo 'def test_old(): pass' > tests/test_old.py",
        r"echo six==1.16.0 >> requirements.txt; .venv/bin/pip install -r requirements.txt
        echo 'def test_new(): import six' > tests/test_new.py",
        "2 passed",
    );
}

#[test]
#[ignore = "needs bubblewrap, Cargo and its registry"]
fn cargo() {
    installs_tests_commits_and_lands(
        "cargo init -q --lib --name app; echo target > .gitignore; cargo add -q itoa@1",
        r#"cargo add hex@0.4
        echo '#[test] fn both() { assert_eq!(hex::encode(itoa::Buffer::new().format(1)), "31"); }' > src/lib.rs"#,
        "test both ... ok",
    );
}
