//! What a task starts from, where it lands, and which other tasks it needs.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};

use super::Request;
use crate::context::Context;
use crate::git::{BranchName, CommitId, Repo};
use crate::landing::starting_point::{self, AdoptedPull};
use crate::ops::guards::Tasks;
use crate::project::{MachineName, Project};
use crate::refusal::{ErrorKind, refusal};
use crate::store::TaskId;
use crate::task::lifecycle::lease::base_tip;
use crate::task::lifecycle::steer::refuse_struck;
use crate::task::storage::lookup;
use crate::task::{ChosenStart, Companion, Kind, Records, StackNotes, Status, Task};

pub struct StartingPoint {
    pub base: BranchName,
    /// The remote's branch that `--base` has named. The base is made of it, if there is none.
    pub fetched: Option<BranchName>,
    pub adopted: Option<AdoptedPull>,
    /// The files that `--with-changes` takes along.
    pub changed_files: Vec<PathBuf>,
    pub after: Vec<Task>,
    chosen: Option<ChosenStart>,
    parent: Option<Task>,
    /// The missions whose unlanded commits `--from` takes along.
    sources: Vec<Task>,
    companion: Option<(Records, Task)>,
}

impl StartingPoint {
    /// It changes no ref and no record.
    pub fn choose(
        context: &Context,
        request: &Request,
        tasks: &Tasks,
        project: &Project,
    ) -> Result<Self> {
        let mut point = match &request.base {
            Some(base) => Self::named(base, request, tasks, project)?,
            None => Self::on(project.repo.current_branch()?.with_context(|| {
                refusal!("HEAD is detached, so there is no branch to start from and to land on")
                    .hint("name one with `--base BRANCH`")
            })?),
        };
        if let Some(parent) = &point.parent {
            ensure!(
                request.from.is_none() && !request.with_changes && request.pr.is_none(),
                refusal!(
                    "it cannot start both from the work of {} and from elsewhere",
                    parent.name
                )
                .hint(format!("`--base {}` has it only land where that does", point.base))
            );
        }
        let adopt = |link| starting_point::pull_request(project, link, &point.base, context);
        point.adopted = request.pr.as_ref().map(adopt).transpose()?;
        if let Some(adopted) = point.adopted.as_ref().filter(|_| request.base.is_none()) {
            point.base = adopted.base.clone();
        }
        if point.fetched.is_none() {
            base_tip(project, &point.base)?;
        }
        point.choose_commit(request, &project.repo)?;
        if let Some(chosen) = point.chosen.filter(|_| request.from.is_some()) {
            point.sources = sources_of(chosen.commit, project)?;
        }
        for query in &request.after {
            point.after.push(tasks.find(query)?.task);
        }
        point.companion = request.with.as_ref().map(|it| companion(it, tasks)).transpose()?;
        Ok(point)
    }

    fn on(base: BranchName) -> Self {
        Self {
            base,
            fetched: None,
            adopted: None,
            changed_files: Vec::new(),
            chosen: None,
            parent: None,
            sources: Vec::new(),
            companion: None,
            after: Vec::new(),
        }
    }

    /// A local branch comes first, then a task, and then a remote's branch.
    fn named(name: &str, request: &Request, tasks: &Tasks, project: &Project) -> Result<Self> {
        let (repo, branch) = (&project.repo, name.parse::<BranchName>().ok());
        let its_task = branch.as_ref().and_then(BranchName::task);
        if let Some(branch) = branch.as_ref().filter(|_| its_task.is_none())
            && (repo.tip(branch)?.is_some() || repo.current_branch()?.as_ref() == Some(branch))
        {
            return Ok(Self::on(branch.clone()));
        }
        let query = its_task.map_or_else(|| name.to_owned(), |id| id.to_string());
        let is_unknown = |error: &anyhow::Error| ErrorKind::of(error) == ErrorKind::NotFound;
        let found = match lookup::find(&Records::of(project), &query) {
            Err(error) if is_unknown(&error) => lookup::find(&tasks.records(), &query),
            found => found,
        };
        match found {
            Ok((records, parent)) => return Self::on_task(&records, parent, project),
            Err(error) if !is_unknown(&error) => return Err(error),
            Err(_) => {}
        }
        if let Some(fetched) = &branch
            && let Some(base) = repo.name_on_remote(fetched)?
        {
            return Ok(Self { fetched: branch, ..Self::on(base) });
        }

        let unknown = refusal!("there is no local branch or task called {name}");
        let fetched = branch.map(|branch| repo.fetched_as(&branch)).transpose()?.flatten();
        bail!(if request.name.as_ref().is_some_and(|own| own.as_str() == name) {
            refusal!("{name} cannot start from itself").hint("`--base` names an earlier mission")
        } else if let Some(fetched) = fetched {
            unknown.hint(format!("`--base {fetched}` makes the branch"))
        } else if repo.commit_named(name)?.is_some() {
            refusal!("{name} is no branch, so nothing can land there")
                .hint(format!("`--from {name}` starts from it"))
        } else {
            unknown.hint("`git branch` and `vx status` list them")
        })
    }

    fn on_task(records: &Records, parent: Task, project: &Project) -> Result<Self> {
        let name = parent.name.quoted();
        ensure!(
            records.key == project.key,
            refusal!("{} works in another repository", parent.name)
                .hint(format!("`--with {name}` gives the new soldier its camp to read"))
        );
        ensure!(
            parent.kind == Kind::Mission,
            refusal!("{} is a scout, which has no commits to start from", parent.name)
                .hint(format!("`--after {name}` waits for its report"))
        );
        let point = Self::on(parent.camp_base.clone());
        if parent.state_before_strike().status() == Status::Landed {
            return Ok(point);
        }
        refuse_struck(&parent).map(|()| Self { parent: Some(parent), ..point })
    }

    fn choose_commit(&mut self, request: &Request, repo: &Repo) -> Result<()> {
        ensure!(
            request.from.is_none() || !request.with_changes,
            "it cannot start both from a commit and from the checkout as it is"
        );
        let revision = request.from.as_deref().or(request.with_changes.then_some("HEAD"));
        let Some(revision) = revision else { return Ok(()) };
        let commit = repo.commit_named(revision)?.with_context(|| {
            refusal!("there is no commit {revision}").hint("fetch it first, if it is a remote's")
        })?;
        let fetched = self.fetched.as_ref().map(|it| repo.fetched_tip(it)).transpose()?.flatten();
        if let Some(base) = repo.tip(&self.base)?.or(fetched) {
            ensure!(
                request.kind == Kind::Scout || repo.fork_of(commit, base)?.is_some(),
                refusal!("{revision} shares no history with {}, where it would land", self.base)
                    .hint("name another with `--base BRANCH`")
            );
        }
        let mut changes = None;
        if request.with_changes {
            let (committed, files) = (repo.tree_of(commit)?, repo.worktree_tree(commit)?);
            self.changed_files = repo.changed_paths(committed, files)?.all().cloned().collect();
            let commit_them = || repo.commit_files(files, &[commit], ChosenStart::CHANGES_SUBJECT);
            changes = (files != committed).then(commit_them).transpose()?;
        }
        self.chosen = Some(match request.kind {
            Kind::Mission => ChosenStart { commit, changes },
            // It lands nothing, so they are no work of its own.
            Kind::Scout => ChosenStart { commit: changes.unwrap_or(commit), changes: None },
        });
        Ok(())
    }

    pub fn has_sandboxed_work(&self) -> bool {
        self.built_on().chain(self.companion()).any(Task::is_sandboxed)
    }

    /// Where the work that it builds on was done, if that was on another machine.
    pub fn machine(&self) -> Option<&MachineName> {
        self.built_on().find_map(Task::machine)
    }

    pub fn companion(&self) -> Option<&Task> {
        self.companion.as_ref().map(|(_, companion)| companion)
    }

    fn built_on(&self) -> impl Iterator<Item = &Task> {
        self.parent.iter().chain(&self.sources)
    }

    pub fn note_in(&self, task: &mut Task) {
        task.after = self.after.iter().map(|it| it.id).collect();
        task.internal.chosen_start = self.chosen;
        task.internal.stack =
            self.parent.as_ref().map(|it| StackNotes::on(it.named(), it.internal.landing.landed));
        task.internal.companion = self.companion.as_ref().map(|(records, it)| Companion {
            id: it.id,
            name: it.name.clone(),
            project: records.key.clone(),
        });
    }

    /// Makes the refs that `task` needs, and tells the other tasks of it. Call it before that is recorded.
    pub fn secure_for(&self, task: &Task, project: &Project) -> Result<()> {
        let repo = &project.repo;
        if let Some(fetched) = &self.fetched
            && repo.tip(&self.base)?.is_none()
        {
            repo.track(&self.base, fetched)?;
        }
        if let Some(chosen) = self.chosen {
            let name = ChosenStart::reference(task.id);
            if self.changed_files.is_empty() {
                repo.create_ref(&name, chosen.tip())?;
            } else {
                repo.keep(&name, chosen.tip(), repo.head()?)?;
            }
        }
        if let Some(parent) = &self.parent {
            Records::of(project).change(parent.id, |parent| parent.internal.is_parent = true)?;
        }
        if let Some((records, companion)) = &self.companion {
            records.change(companion.id, |it| it.internal.companion_of.push(task.id))?;
        }
        Ok(())
    }

    /// What is left of [`Self::secure_for`] after this does no harm.
    pub fn release(&self, task: TaskId, repo: &Repo) {
        if let Some(chosen) = self.chosen {
            let _ = repo.delete_ref(&ChosenStart::reference(task), chosen.tip());
        }
    }
}

/// The tasks that have written some of the history of `commit`, and have not landed that.
fn sources_of(commit: CommitId, project: &Project) -> Result<Vec<Task>> {
    let (repo, mut sources) = (&project.repo, Vec::new());
    for task in Records::of(project).unstruck()?.found {
        if let (Some(start), Some(tip)) = (task.attempt.base_commit, repo.tip(&task.camp_branch)?)
            && let Some(shared) = repo.fork_of(commit, tip)?
            && !repo.reaches(start, shared)?
            && !repo.branch_reaches(&task.camp_base, shared)?
        {
            sources.push(task);
        }
    }
    Ok(sources)
}

fn companion(query: &str, tasks: &Tasks) -> Result<(Records, Task)> {
    let (records, task) = lookup::find_anywhere(&tasks.records(), query)?;
    refuse_struck(&task)?;
    ensure!(
        task.kind == Kind::Mission,
        refusal!("{} is a scout, whose camp has no work to use", task.name)
            .hint(format!("`--after {}` waits for its report", task.name.quoted()))
    );
    Ok((records, task))
}
