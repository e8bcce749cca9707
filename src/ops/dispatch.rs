//! Sending a soldier.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::guards::Tasks;
use super::soldier_choice::{assign, usable_backend};
use crate::camp::Pool;
use crate::context::Context;
use crate::forge::Link;
use crate::git::BranchName;
use crate::landing::starting_point::{self, AdoptedPull};
use crate::os::variable;
use crate::project::models::{Models, ProfileOverrides};
use crate::project::{Backend, Budget, HarnessName, Permissions, Project, Settings};
use crate::refusal::refusal;
use crate::store::{Document, TaskId, atomic, build, disk, input};
use crate::task::activity::ActivityFile;
use crate::task::lifecycle::admission::{self, Admission, Merges};
use crate::task::lifecycle::lease::{base_tip, lease_camp};
use crate::task::spending::budget;
use crate::task::storage::pointer::TaskPointer;
use crate::task::supervision::SupervisorLock;
use crate::task::{
    Kind, Records, ShownTask, State, Status, Task, TaskName, Transition, Wait, commander_panes,
};
use crate::{harness, sandbox, sentinel};

/// More small files than a dispatch writes besides those of its camp.
const LEAST_FILES: usize = 48;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub prompt: String,
    pub kind: Kind,
    pub name: Option<TaskName>,
    pub profile: Option<String>,
    pub overrides: ProfileOverrides,
    pub backend: Option<Backend>,
    pub permissions: Option<Permissions>,
    pub base: Option<BranchName>,
    /// The tasks whose work must be in before it starts.
    pub after: Vec<String>,
    /// A folder of the repository to work in, where that is not the caller's.
    pub project: Option<PathBuf>,
    /// Whether the checks run before it is done. With none, the settings decide.
    pub verify: Option<bool>,
    /// Give it a camp with nothing left of earlier tasks or set-ups.
    pub fresh: bool,
    /// Limits that outrank those of the settings.
    pub budget: Budget,
    /// The issue to brief the soldier with. The prompt may then be empty.
    pub issue: Option<Link>,
    /// The pull request whose branch it goes on with.
    pub pr: Option<Link>,
}

/// Records the task, leases its camp and starts its supervisor. A failure leaves nothing behind.
pub fn dispatch(context: &Context, request: &Request) -> Result<ShownTask> {
    let tasks = Tasks::to_change(context, "dispatch")?;
    let here = &tasks.project;
    let open = |folder| Project::discover(context.home.clone(), &context.resolve(folder)?);
    let other_project = request.project.as_deref().map(open).transpose()?;
    let project = other_project.as_ref().unwrap_or(here);
    let settings = project.settings()?;
    let mut task = draft(context, request, project, &settings)?;
    for query in &request.after {
        task.after.push(tasks.find(query)?.task.id);
    }

    let listening_in = listening_project(context, here);
    let origin = Some(listening_in.as_ref().unwrap_or(here)).filter(|it| it.key != project.key);
    let task = start(context, project, origin, task, request.name.is_some(), &settings)?;

    // The soldier is on its way, so nothing from here on may look like a failed dispatch.
    let chores = [build::repair_link(&context.home), commander_panes::record(here, context)];
    context.warn_of_each(&chores.into_iter().filter_map(Result::err).collect::<Vec<_>>());
    for warning in warnings(context, project, &task, &settings) {
        context.progress.warn(&warning);
    }
    Ok(Records::of(project).show(task))
}

/// The task, once all that can be known at once has been checked.
fn draft(
    context: &Context,
    request: &Request,
    project: &Project,
    settings: &Settings,
) -> Result<Task> {
    let of_issue = request.issue.as_ref().filter(|_| request.prompt.trim().is_empty());
    let prompt =
        of_issue.map_or_else(|| request.prompt.clone(), |it| issue_prompt(request.kind, it));
    input::require_message("the prompt", &prompt)?;
    let models = Models::load(&project.home, &project.checkout())?;
    let choice = models.choose(request.profile.as_deref(), request.overrides.clone())?;
    ensure!(
        of_issue.is_none() || choice.harness != HarnessName::Shell,
        refusal!("the shell harness needs a script as its prompt")
            .hint("it finds the issue in $VX_ISSUE")
    );
    let near = base(project, request.base.clone())?;
    let adopt = |link| starting_point::pull_request(project, link, &near, context);
    let adopted = request.pr.as_ref().map(adopt).transpose()?;
    let base =
        adopted.as_ref().filter(|_| request.base.is_none()).map_or(near, |it| it.base.clone());
    base_tip(project, &base)?;
    project.repo.require_task_branches()?;
    let backend = request.backend.map_or_else(|| default_backend(context, settings), Ok)?;

    let name = request.name.clone().unwrap_or_else(|| match &request.issue {
        Some(link) => TaskName::from_prompt(&format!("issue {}", link.number)),
        None => TaskName::from_prompt(&prompt),
    });
    let checkout = project.checkout().path().to_owned();
    let mut task = Task::new(TaskId::random(), name, prompt, base, checkout);
    assign(&mut task, choice, context)?;
    task.attempt.backend = usable_backend(&task, backend, context)?;
    task.kind = request.kind;
    task.internal.budget.own = request.budget;
    task.commander = context.commander();
    task.internal.permissions = request.permissions.unwrap_or(settings.permissions);
    if task.is_sandboxed() {
        sandbox::probe::require(&context.environment)?;
    }
    (task.internal.checks.verify, task.internal.wants_fresh_camp) = (request.verify, request.fresh);
    let read = |link| starting_point::issue(project, link, &task.camp_base, context);
    task.internal.issue = request.issue.as_ref().map(read).transpose()?;
    if let Some(adopted) = adopted {
        go_on_with(adopted, &mut task, project, request)?;
    }
    Ok(task)
}

fn issue_prompt(kind: Kind, link: &Link) -> String {
    let verb = if kind == Kind::Scout { "Look into" } else { "Resolve" };
    format!("{verb} issue #{}.", link.number)
}

/// A scout only reads the pull request's files, and a mission takes it over.
fn go_on_with(
    adopted: AdoptedPull,
    task: &mut Task,
    project: &Project,
    request: &Request,
) -> Result<()> {
    let AdoptedPull { notes, head, is_strangers, .. } = adopted;
    ensure!(
        !is_strangers || task.is_sandboxed() || request.permissions.is_some(),
        refusal!(
            "{} comes from a stranger's fork, and its set-up, hooks and checks would run as you",
            notes.url
        )
        .hint("`--permissions sandboxed` confines them")
        .hint("if you have read it and trust it, say `--permissions guarded`")
    );
    task.internal.start = Some(head);
    if task.kind == Kind::Mission {
        let tasks = Records::of(project).unstruck()?.found;
        if let Some(other) = tasks.iter().find(|it| it.open_pull_request() == Some(&notes.url)) {
            bail!(
                refusal!("{} is the pull request of {} already", notes.url, other.name)
                    .hint(format!("`{} TEXT` goes on with it", other.command("prompt")))
            );
        }
        task.last_pushed_sha = Some(head);
        task.set_pull_request(notes);
    }
    Ok(())
}

/// A commander that has come `here` by `cd` or `-C` still listens where its hook runs.
fn listening_project(context: &Context, here: &Project) -> Option<Project> {
    let key = sentinel::listening_project(&context.home, context.commander()?)?;
    (key != here.key).then(|| Project::open(&context.home, &key).ok())?
}

/// The task's wakes go to `origin`, if that is given.
fn start(
    context: &Context,
    project: &Project,
    origin: Option<&Project>,
    mut task: Task,
    is_named: bool,
    settings: &Settings,
) -> Result<Task> {
    // With less, there might be no room to take a failed dispatch back.
    for place in [project.home.path(), project.repo.common_dir()] {
        disk::require_room(place, &[1; LEAST_FILES])?;
    }
    project.register()?;
    if let Some(origin) = origin {
        origin.register()?;
        task.origin = Some(origin.checkout().path().to_owned());
        task.internal.origin_key = Some(origin.key.clone());
    }

    let (records, id) = (Records::of(project), task.id);
    let _lock = records.lock(&task, context.progress)?;
    let start = || {
        let supervisor_lock =
            SupervisorLock::take(&records, id)?.context("the task has a supervisor already")?;
        let mut task = record(&records, task, is_named, settings)?;
        if let Some(origin) = origin {
            TaskPointer::new(&records.key, id).save(&origin.store.cross_project_task(id))?;
        }
        if task.status() == Status::Running {
            (task, _) = lease_camp(project, &task, context)?;
        }
        ActivityFile::of(&records, id).begin_turn(!settings.setup.is_empty());
        supervisor_lock.start(&harness::with_login(task.attempt.harness, context))?;
        Ok(task)
    };
    start().inspect_err(|_| undo(&records, id, origin))
}

fn default_backend(context: &Context, settings: &Settings) -> Result<Backend> {
    let Some(name) = context.environment.text(variable::BACKEND) else {
        return Ok(settings.backend);
    };
    name.parse().ok().with_context(|| {
        refusal!("{} is {name:?}, which is no backend", variable::BACKEND)
            .hint("choose from auto, headless, tmux, herdr")
    })
}

fn base(project: &Project, chosen: Option<BranchName>) -> Result<BranchName> {
    let Some(base) = chosen.map_or_else(|| project.repo.current_branch(), |base| Ok(Some(base)))?
    else {
        bail!(
            refusal!("HEAD is detached, so there is no branch to start from and to land on")
                .hint("name one with `--base BRANCH`")
        );
    };
    Ok(base)
}

/// Names and records the task, as running if it need not wait.
fn record(records: &Records, mut task: Task, is_named: bool, settings: &Settings) -> Result<Task> {
    let unstruck = records.lock_unstruck()?;
    if !is_named {
        task.name = unstruck.free_name(&task)?;
    } else if let Some(other) = unstruck.same_name(&task)? {
        bail!(
            refusal!("a task called {} exists already, and is {}", other.name, other.status())
                .hint(format!(
                    "choose another `--name`, or clear that one with `{}`",
                    other.command("strike")
                ))
        );
    }
    task.attempt.report = (task.kind == Kind::Scout).then(|| task.report_file(&records.store));
    match Admission::before(
        &records.home,
        &task,
        admission::running(&unstruck.tasks),
        settings,
        &mut Merges::default(),
    )? {
        Admission::Ready => task.apply(Transition::Admit)?,
        Admission::Waiting(what) => task.apply(Transition::Wait(Wait::OtherTasks(what)))?,
        Admission::NeedsUser(what) => task = task.beginning_as(State::Pending(Wait::User(what))),
        Admission::Impossible(reason) => bail!("{} could never start: {reason}", task.name),
    }
    unstruck.add(&task)?;
    Ok(task)
}

/// Takes back a dispatch that failed. One that got as far as a camp stays, for `vx strike`.
fn undo(records: &Records, id: TaskId, origin: Option<&Project>) {
    if matches!(records.load(id), Ok(Some(task)) if task.camp_path.is_some()) {
        return;
    }
    let ours = [records.store.task(id), records.store.unstruck_entry(id), records.home.watched(id)];
    for path in ours.into_iter().chain(origin.map(|origin| origin.store.cross_project_task(id))) {
        let _ = atomic::remove(&path);
    }
    let _ = fs::remove_dir_all(records.store.run(id).path());
}

/// How the soldier's situation may differ from what the caller expects, as far as that is cheap to know.
fn warnings(context: &Context, project: &Project, task: &Task, settings: &Settings) -> Vec<String> {
    let (repo, base) = (&project.repo, &task.camp_base);
    let is_on_base = repo.current_branch().is_ok_and(|branch| branch.as_ref() == Some(base));
    let left_behind = (is_on_base && task.internal.start.is_none() && repo.quick_dirty_check())
        .then(|| format!("your uncommitted changes are not in the camp, which starts from {base}"));

    // A set-up may yet give the camp an environment of its own.
    let slot = task.camp_slot.filter(|_| settings.setup.is_empty());
    let redirect =
        slot.and_then(|slot| Pool::of(project).redirect(slot, &context.environment).ok());
    let environment =
        redirect.and_then(|it| it.missing_from_camp_now().or_else(|| it.shared_environment()));

    let unchecked = (task.internal.checks.verify == Some(true) && settings.checks.is_empty())
        .then(|| "the project has no checks, so `--verify` has nothing to run".to_owned());

    let caveat = harness::built_in(task.attempt.harness).and_then(|harness| harness.caveat());
    let caveat = caveat.filter(|_| task.internal.permissions == Permissions::Guarded);
    let warnings = [left_behind, environment, unchecked, caveat.map(str::to_owned)];
    warnings.into_iter().flatten().chain(budget::warnings(task, settings)).collect()
}
