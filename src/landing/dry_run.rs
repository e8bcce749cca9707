//! What a landing would do, as far as that is known without a rebase or a check. It takes no lock,
//! and changes no camp, record or ref.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};

use super::candidate::struck_and_in;
use super::checks::Checks;
use super::{FixableFailure, Landed, Options, prerequisites, refusals};
use crate::git::{BranchName, CommitId, Side, TreeId};
use crate::refusal::refusal;
use crate::store::{ProjectKey, TaskId};
use crate::task::work::diff::Diff;
use crate::task::{CheckResult, Target};
use crate::words::names;

pub struct DryRun<'a> {
    options: &'a Options,
    /// The files that each base would have, after the missions so far, and its commit if that exists already.
    bases: HashMap<(ProjectKey, BranchName), (TreeId, Option<CommitId>)>,
    landed: Vec<TaskId>,
}

impl<'a> DryRun<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self { options, bases: HashMap::new(), landed: Vec::new() }
    }

    /// How the mission would land after those before it, if its checks pass.
    pub fn land(&mut self, target @ Target { project, task }: &Target) -> Result<Landed> {
        let (repo, options, base) = (&project.repo, self.options, self.options.base_of(task));
        let settings = options.settings_to_check(target)?;
        if let Some(landed) = struck_and_in(project, task, options)? {
            return Ok(landed);
        }
        let diff = self.landable_work(target)?;
        let onto = refusals::tip_of_base(project, task, base)?;
        let (range, key) = (diff.range.beyond(repo, onto)?, (project.key.clone(), base.clone()));
        if !diff.is_dirty && repo.reaches(onto, range.tip)? {
            return Landed::already(project, base);
        }
        prerequisites::require(project, task, options, &self.landed)?;
        let as_it_is = (repo.tree_of(onto)?, Some(onto));
        let (before, tip) = self.bases.get(&key).copied().unwrap_or(as_it_is);
        let sides = [before, diff.side().files].map(|files| Side { start: range.start, files });
        let trial = repo.try_merges(&[sides])?.remove(0);
        ensure!(
            trial.is_clean,
            FixableFailure::Conflict { base: base.to_string(), files: names(&trial.conflicts) }
        );
        let rebased = tip != Some(range.start);
        if rebased && trial.files == before {
            return Landed::already(project, base);
        }

        let checks = settings.as_ref().and_then(|settings| Checks::of(settings, options.recheck));
        let known = checks.and_then(|checks| checks.known_result(task, trial.files));
        if let Some(failure) = known.filter(|it| !it.passed).and_then(|it| it.failure.as_ref()) {
            bail!(
                refusal!("these files have failed before, as {}", failure.headline)
                    .hint(format!("`{}` runs the checks again", task.command("verify")))
            );
        }
        let commits = range.commits(repo)?.len() + usize::from(diff.is_dirty);
        let is_rewritten = rebased || diff.is_dirty || (options.squash && commits > 1);
        self.bases.insert(key, (trial.files, (!is_rewritten).then_some(range.tip)));
        self.landed.push(task.id);
        Ok(Landed {
            commits: if options.squash { 1 } else { commits },
            rebased,
            checks: checks.map_or(0, Checks::count),
            flaky: known.is_some_and(CheckResult::is_flaky),
            checked_earlier: known.is_some(),
            ..Landed::nothing(base.clone())
        })
    }

    fn landable_work(&self, Target { project, task }: &Target) -> Result<Diff> {
        refusals::require_idle_mission(task)?;
        if let Some(url) = task.open_pull_request() {
            bail!(
                refusal!("it is shipped, as {url}")
                    .hint("to land it here instead, close that first")
            );
        }
        let diff = Diff::of(project, task)?;
        refusals::refuse_unexpected(task, diff.range.tip, &self.options.expect)?;
        if diff.is_dirty {
            ensure!(
                self.options.commit,
                refusal!("its camp has uncommitted work")
                    .hint(format!("`{}` commits it first", task.command("land --commit")))
            );
        } else {
            refusals::refuse_empty(task, diff.range)?;
        }
        Ok(diff)
    }
}
