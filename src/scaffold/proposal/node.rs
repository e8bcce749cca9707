//! The proposal for a project with a `package.json`.

use serde_json::Value;

use super::{CHECK_TIMEOUT, CommittedFiles, Proposal, SETUP_TIMEOUT};

/// Each lockfile with its tool, and the command that installs just what it says.
const LOCKFILES: [(&str, &str, &str); 6] = [
    // Without `CI`, pnpm asks before it replaces `node_modules`, and fails for want of a terminal.
    ("pnpm-lock.yaml", "pnpm", "CI=true pnpm install --frozen-lockfile"),
    ("bun.lock", "bun", "bun install --frozen-lockfile"),
    ("bun.lockb", "bun", "bun install --frozen-lockfile"),
    ("yarn.lock", "yarn", "yarn install --frozen-lockfile"),
    ("npm-shrinkwrap.json", "npm", "npm ci"),
    ("package-lock.json", "npm", "npm ci"),
];

/// What else an install reads.
const OTHER_INPUTS: [&str; 6] =
    ["patches", ".npmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", "bunfig.toml"];

/// The quick ones first.
const SCRIPTS: [&str; 4] = ["lint", "typecheck", "type-check", "test"];

/// The flags of a script that never ends, or changes files.
const UNFIT: [&str; 4] = ["--watch", "--watchAll", "--fix", "--write"];

pub(super) fn propose(files: &CommittedFiles, proposal: &mut Proposal) {
    if !files.has("package.json") {
        return;
    }
    let manifest: Value = serde_json::from_str(&files.text("package.json")).unwrap_or_default();
    let named = manifest["packageManager"].as_str().unwrap_or_default();
    let present = LOCKFILES.into_iter().filter(|(lockfile, ..)| files.has(lockfile));
    let (lockfile, tool, install) =
        match present.min_by_key(|(_, tool, _)| !named.starts_with(tool)) {
            // Yarn 2 renamed the flag.
            Some((lockfile, "yarn", _)) if files.text(lockfile).contains("__metadata:") => {
                (Some(lockfile), "yarn", "yarn install --immutable")
            }
            Some((lockfile, tool, install)) => (Some(lockfile), tool, install),
            // A new lockfile would be uncommitted work in every camp.
            None => (None, "npm", "npm install --no-package-lock"),
        };
    let inputs: Vec<_> = ["package.json"].into_iter().chain(lockfile).chain(OTHER_INPUTS).collect();
    proposal.set_up(tool, install, files.among(&inputs), SETUP_TIMEOUT);

    for name in SCRIPTS {
        let Some(script) = manifest["scripts"][name].as_str().filter(|it| is_fit(it)) else {
            continue;
        };
        // Its tests would wait for changes.
        let variable = if script.contains("react-scripts") { "CI=true " } else { "" };
        proposal.check(format!("{variable}{tool} run {name}"), CHECK_TIMEOUT);
    }
}

fn is_fit(script: &str) -> bool {
    !script.contains("no test specified")
        && !script.split_whitespace().any(|it| UNFIT.contains(&it))
}
