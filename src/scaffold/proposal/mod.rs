//! The settings that `vx init` proposes: `setup` and `checks`, by the files at the top of a project.

mod node;
mod python;

use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::Choices;
use crate::git::{Repo, TreeId};
use crate::project::Permissions;
use crate::store::input;

pub const SANDBOX: &str = "a sandbox for soldiers";

const SETUP_TIMEOUT: &str = "15m";
const CHECK_TIMEOUT: &str = "15m";
/// A first build of all dependencies may take long.
const BUILD_TIMEOUT: &str = "45m";

#[derive(Default, Serialize)]
pub struct Proposal {
    /// The tools that it is for.
    #[serde(skip)]
    tools: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permissions: Option<Permissions>,
    setup: Vec<ProposedStep>,
    checks: Vec<ProposedStep>,
}

#[derive(Serialize)]
struct ProposedStep {
    run: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<String>,
    timeout: &'static str,
}

/// The committed files of a project. A camp has no others.
struct CommittedFiles<'a> {
    repo: &'a Repo,
    tree: TreeId,
    folder: &'a Path,
}

impl Proposal {
    pub fn new(repo: &Repo, folder: &Path, choices: &Choices) -> Result<Self> {
        let permissions = choices.sandbox.then_some(Permissions::Sandboxed);
        let mut proposal = Self { permissions, ..Self::default() };
        if let Some(head) = repo.head()?.filter(|_| choices.detect) {
            let files = CommittedFiles { repo, tree: repo.tree_of(head)?, folder };
            for propose in [node::propose, python::propose, cargo, go] {
                propose(&files, &mut proposal);
            }
        }
        Ok(proposal)
    }

    /// None, if there is nothing to propose.
    pub fn purpose(&self) -> Option<String> {
        let steps = Some(&self.tools).filter(|tools| !tools.is_empty());
        let steps = steps.map(|tools| format!("set-up and checks for {}", tools.join(", ")));
        let parts = steps.into_iter().chain(self.permissions.map(|_| SANDBOX.to_owned()));
        parts.reduce(|steps, sandbox| format!("{steps}; {sandbox}"))
    }

    fn set_up(
        &mut self,
        tool: &'static str,
        run: impl Into<String>,
        inputs: Vec<String>,
        timeout: &'static str,
    ) {
        self.tools.push(tool);
        self.setup.push(ProposedStep { run: run.into(), inputs, timeout });
    }

    fn check(&mut self, run: impl Into<String>, timeout: &'static str) {
        self.checks.push(ProposedStep { run: run.into(), inputs: Vec::new(), timeout });
    }
}

impl CommittedFiles<'_> {
    fn has(&self, name: &str) -> bool {
        self.repo.has_path(self.tree, Path::new(name))
    }

    fn at_top(&self) -> Vec<String> {
        self.repo.names_in(self.tree).unwrap_or_default()
    }

    /// Those of `names` that are there.
    fn among(&self, names: &[&str]) -> Vec<String> {
        names.iter().filter(|name| self.has(name)).map(|&name| name.into()).collect()
    }

    /// One that cannot be read only makes for a plainer proposal.
    fn text(&self, name: &str) -> String {
        let bytes = input::bytes(&self.folder.join(name)).ok().flatten().filter(|_| self.has(name));
        bytes.and_then(|bytes| input::decode(name, &bytes).ok()).unwrap_or_default()
    }

    fn toml(&self, name: &str) -> serde_json::Value {
        toml::from_str(&self.text(name)).unwrap_or_default()
    }
}

fn cargo(files: &CommittedFiles, proposal: &mut Proposal) {
    if !files.has("Cargo.toml") {
        return;
    }
    let scope = if files.toml("Cargo.toml")["workspace"].is_null() { "" } else { " --workspace" };
    let inputs =
        files.among(&["Cargo.toml", "Cargo.lock", "rust-toolchain.toml", "rust-toolchain"]);
    // This only saves time, and a soldier may be sent to fix this very build.
    let build = format!("cargo build{scope} --all-targets || true");
    proposal.set_up("cargo", build, inputs, BUILD_TIMEOUT);
    proposal.check(format!("cargo test{scope}"), BUILD_TIMEOUT);
}

fn go(files: &CommittedFiles, proposal: &mut Proposal) {
    if files.has("go.mod") {
        proposal.set_up("go", "go mod download", files.among(&["go.mod", "go.sum"]), SETUP_TIMEOUT);
        proposal.check("go vet ./...", CHECK_TIMEOUT);
        proposal.check("go test ./...", CHECK_TIMEOUT);
    }
}
