//! The `setup` and `checks` that `vx init` proposes.

use std::fmt::Write;

use serde_json::Value;

use super::files_in;
use crate::support::{Sandbox, commit};

const SETTINGS: &str = ".vexillum/settings.json";
const PACKAGE: (&str, &str) =
    ("package.json", r#"{"name": "app", "scripts": {"lint": "true", "test": "test ! -e bad"}}"#);

fn project(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        sandbox.write(name, text);
    }
    sandbox.sh("git add -A && git commit -qm Project").ok();
    sandbox
}

#[test]
fn each_tool_gets_its_steps_with_inputs_and_timeouts() {
    let pyproject = (
        "pyproject.toml",
        "[project]\r\nname = 'app'\r\n[project.optional-dependencies]\r\ntest = ['pytest']",
    );
    let mut proposed = String::new();
    for files in [
        &[PACKAGE, ("package-lock.json", "{}")][..],
        &[(
            "package.json",
            "\u{feff}{\"scripts\": {\"lint\": \"eslint --fix\", \"test\": \"jest --watchAll=false\"}}",
        )],
        &[PACKAGE, ("pnpm-lock.yaml", ""), (".npmrc", "")],
        &[PACKAGE, ("yarn.lock", "# yarn lockfile v1")],
        &[PACKAGE, ("yarn.lock", "__metadata:\n  version: 8")],
        &[PACKAGE, ("bun.lock", "")],
        &[pyproject, ("uv.lock", "")],
        &[pyproject, ("poetry.lock", "")],
        &[pyproject, ("requirements.txt", ""), ("requirements/docs.txt", "")],
        &[("setup.py", ""), ("requirements/dev.txt", ""), ("requirements/tests.txt", "pytest")],
        &[("Cargo.toml", "[workspace]"), ("Cargo.lock", ""), ("go.mod", "")],
    ] {
        let sandbox = project(files);
        sandbox.vx(["init", "--yes", "--detect"]).ok();
        let settings: Value = serde_json::from_str(&sandbox.read(SETTINGS)).unwrap();
        for step in ["setup", "checks"].iter().flat_map(|key| settings[key].as_array().unwrap()) {
            assert!(step["timeout"].is_string());
            let inputs =
                step.get("inputs").map(|inputs| format!(" <- {inputs}")).unwrap_or_default();
            writeln!(proposed, "{}{inputs}", step["run"].as_str().unwrap()).unwrap();
        }
        let doctor = sandbox.vx(["doctor"]).run().stdout;
        assert!(
            doctor.contains("a mission must pass") && !doctor.contains("matches no"),
            "{doctor}"
        );
    }
    insta::assert_snapshot!(proposed, @r#"
    npm ci <- ["package.json","package-lock.json"]
    npm run lint
    npm run test
    npm install --no-package-lock <- ["package.json"]
    npm run test
    CI=true pnpm install --frozen-lockfile <- ["package.json","pnpm-lock.yaml",".npmrc"]
    pnpm run lint
    pnpm run test
    yarn install --frozen-lockfile <- ["package.json","yarn.lock"]
    yarn run lint
    yarn run test
    yarn install --immutable <- ["package.json","yarn.lock"]
    yarn run lint
    yarn run test
    bun install --frozen-lockfile <- ["package.json","bun.lock"]
    bun run lint
    bun run test
    uv sync --locked --extra test <- ["pyproject.toml","uv.lock"]
    uv run --no-sync pytest
    env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true poetry sync --no-interaction --extras test <- ["pyproject.toml","poetry.lock"]
    env -u VIRTUAL_ENV -u CONDA_PREFIX POETRY_VIRTUALENVS_CREATE=true poetry run pytest
    python3 -m venv --clear .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -r requirements.txt -e '.[test]' pytest <- ["pyproject.toml","requirements.txt","requirements"]
    .venv/bin/python -m pytest
    python3 -m venv --clear .venv && echo '*' > .venv/.gitignore && .venv/bin/pip install -r requirements/tests.txt -e . pytest <- ["setup.py","requirements"]
    .venv/bin/python -m pytest
    cargo build --workspace --all-targets || true <- ["Cargo.toml","Cargo.lock"]
    go mod download <- ["go.mod"]
    cargo test --workspace
    go vet ./...
    go test ./...
    "#);
}

#[test]
fn without_a_terminal_it_takes_detect_and_settings_that_exist_stay() {
    let sandbox = project(&[PACKAGE]);
    sandbox.vx(["init", "--yes"]).ok();
    assert!(!sandbox.repo.join(SETTINGS).exists());
    assert!(sandbox.vx(["doctor"]).run().stdout.contains("there are no checks"));

    sandbox.write(SETTINGS, "{}");
    assert_eq!(sandbox.vx(["init", "--yes", "--detect"]).json()["changes"], serde_json::json!([]));
    assert_eq!(sandbox.read(SETTINGS), "{}");
}

#[test]
fn uninstall_takes_a_proposal_back_unless_it_was_edited() {
    let sandbox = project(&[PACKAGE]);
    let before = files_in(&sandbox.repo);
    sandbox.sh("vx init --yes --detect && vx upgrade --yes && vx uninstall --yes").ok();
    assert_eq!(files_in(&sandbox.repo), before);

    sandbox
        .sh(&format!(
            "vx init --yes --detect && sed -i.old s/15m/1h/ {SETTINGS} && vx uninstall --yes"
        ))
        .ok();
    assert!(sandbox.read(SETTINGS).contains("1h"));
}

#[test]
#[ignore = "needs npm and tmux"]
fn on_a_terminal_it_is_one_more_file_in_the_preview_and_its_steps_work() {
    let sandbox = project(&[PACKAGE]);
    sandbox.install_node();
    let terminal = sandbox.terminal("vx init --no-sandbox");
    terminal.shows("set-up and checks for npm");
    terminal.shows("Cancel");
    terminal.press("Enter");
    terminal.shows("[exit 0]");

    sandbox.mission("good", &commit("a")).vx("land").ok();
    assert!(sandbox.mission("bad", &commit("bad")).vx("land").refused().contains("`npm run test`"));
}
