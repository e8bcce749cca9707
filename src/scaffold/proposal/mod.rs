//! The `setup` and `checks` that `vx init` proposes, by the files at the top of a project.

mod node;
mod python;

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use crate::git::Repo;
use crate::store::input;

const SETUP_TIMEOUT: &str = "15m";
const CHECK_TIMEOUT: &str = "15m";
/// A first build of all dependencies may take long.
const BUILD_TIMEOUT: &str = "45m";

#[derive(Default, Serialize)]
pub struct Proposal {
    /// The tools that it is for.
    #[serde(skip)]
    pub tools: Vec<&'static str>,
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

/// The committed files and folders at the top of a project. A camp has no others.
struct TopFiles<'a> {
    folder: &'a Path,
    names: BTreeSet<String>,
}

impl Proposal {
    /// None, if the project uses no tool that `vx` knows.
    pub fn for_project(repo: &Repo, folder: &Path) -> Result<Option<Self>> {
        let Some(head) = repo.head()? else { return Ok(None) };
        let names = repo.names_in(repo.tree_of(head)?)?.into_iter().collect();
        let (files, mut proposal) = (TopFiles { folder, names }, Self::default());
        for propose in [node::propose, python::propose, cargo, go] {
            propose(&files, &mut proposal);
        }
        Ok(Some(proposal).filter(|it| !it.tools.is_empty()))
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

impl TopFiles<'_> {
    fn has(&self, name: &str) -> bool {
        self.names.contains(name)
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

fn cargo(files: &TopFiles, proposal: &mut Proposal) {
    if !files.has("Cargo.toml") {
        return;
    }
    let scope = if files.toml("Cargo.toml")["workspace"].is_null() { "" } else { " --workspace" };
    let inputs =
        files.among(&["Cargo.toml", "Cargo.lock", "rust-toolchain.toml", "rust-toolchain"]);
    // This only saves time, and a soldier may be sent to mend the very build.
    let build = format!("cargo build{scope} --all-targets || true");
    proposal.set_up("cargo", build, inputs, BUILD_TIMEOUT);
    proposal.check(format!("cargo test{scope}"), BUILD_TIMEOUT);
}

fn go(files: &TopFiles, proposal: &mut Proposal) {
    if files.has("go.mod") {
        proposal.set_up("go", "go mod download", files.among(&["go.mod", "go.sum"]), SETUP_TIMEOUT);
        proposal.check("go vet ./...", CHECK_TIMEOUT);
        proposal.check("go test ./...", CHECK_TIMEOUT);
    }
}
