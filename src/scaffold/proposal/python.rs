//! The proposal for a Python project. Each camp gets a virtual environment of its own.

use serde_json::Value;

use super::{CHECK_TIMEOUT, Proposal, SETUP_TIMEOUT, TopFiles};
use crate::os::shell;

const MANIFESTS: [&str; 3] = ["pyproject.toml", "setup.py", "setup.cfg"];
const REQUIREMENTS: [&str; 5] = [
    "requirements.txt",
    "requirements-dev.txt",
    "requirements-test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
];

/// What an extra or a group with the tests' dependencies is usually called.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

pub(super) fn propose(files: &TopFiles, proposal: &mut Proposal) {
    let (manifest, described) =
        (files.toml("pyproject.toml"), files.among(&[&MANIFESTS[..], &REQUIREMENTS].concat()));
    let for_tests = |table: &Value| FOR_TESTS.into_iter().find(|name| !table[name].is_null());
    let extra = for_tests(&manifest["project"]["optional-dependencies"]);
    let group = for_tests(&manifest["dependency-groups"]);
    let flag =
        |flag, name: Option<&str>| name.map(|name| format!(" --{flag} {name}")).unwrap_or_default();
    let uses_pytest = files.has("pytest.ini")
        || files.has("conftest.py")
        || described
            .iter()
            .map(String::as_str)
            .chain(["tox.ini"])
            .any(|it| files.text(it).contains("pytest"));

    let (tool, install, inputs, pytest) = if files.has("uv.lock") {
        let sync = format!("uv sync --locked{}{}", flag("extra", extra), flag("group", group));
        (
            "uv",
            sync,
            files.among(&["pyproject.toml", "uv.lock", ".python-version"]),
            "uv run --no-sync pytest",
        )
    } else if files.has("poetry.lock") {
        let install = format!("poetry install --no-interaction{}", flag("extras", extra));
        ("poetry", install, files.among(&["pyproject.toml", "poetry.lock"]), "poetry run pytest")
    } else {
        let is_package = files.has("setup.py")
            || ["project", "build-system"].iter().any(|it| !manifest[it].is_null());
        let mut wanted: Vec<_> =
            files.among(&REQUIREMENTS).iter().map(|it| format!("-r {it}")).collect();
        let package = extra.map_or(".".into(), |extra| shell::quote(format!(".[{extra}]")));
        wanted.extend(is_package.then(|| format!("-e {package}")));
        if wanted.is_empty() {
            return;
        }
        wanted.extend(group.map(|group| format!("--group {group}")));
        wanted.extend(uses_pytest.then(|| "pytest".into()));
        ("pip", pip_install(&wanted, group.is_some()), described, ".venv/bin/python -m pytest")
    };
    proposal.set_up(tool, install, inputs, SETUP_TIMEOUT);
    if uses_pytest {
        proposal.check(pytest, CHECK_TIMEOUT);
    }
}

fn pip_install(wanted: &[String], has_group: bool) -> String {
    // Before 3.13, a virtual environment does not keep itself out of git.
    let make = "python3 -m venv --clear .venv && echo '*' > .venv/.gitignore";
    let upgrade = if has_group { " && .venv/bin/pip install 'pip>=25.1'" } else { "" };
    format!("{make}{upgrade} && .venv/bin/pip install {}", wanted.join(" "))
}
