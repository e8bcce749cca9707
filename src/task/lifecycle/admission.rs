//! When a pending task may start: once the tasks that it comes after are in, and there is a place.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::{Result, bail};

use crate::project::{MachineName, Project, Settings};
use crate::refusal::refusal;
use crate::store::{Document, Home, ProjectKey, TaskId};
use crate::task::spending::budget;
use crate::task::storage::lookup;
use crate::task::storage::pointer::TaskPointer;
pub use crate::task::work::merged::Merges;
use crate::task::work::merged::{self, Merged};
use crate::task::work::stack::Below;
use crate::task::{
    Failure, Kind, Records, State, Status, Task, TaskName, Transition, Wait, companion, supervision,
};

pub enum Admission {
    Ready,
    /// With what it waits for.
    Waiting(String),
    /// With what somebody must fix first, such as a typo in the settings.
    NeedsUser(String),
    /// With why it can never start.
    Impossible(String),
}

impl Admission {
    pub fn before(
        records: &Records,
        task: &Task,
        running: usize,
        settings: &Settings,
        merges: &mut Merges,
    ) -> Result<Self> {
        let mut awaited = Vec::new();
        for admission in Self::by_each_awaited_task(records, task, merges)? {
            match admission {
                Self::Ready => {}
                Self::Waiting(what) => awaited.push(what),
                stuck @ (Self::NeedsUser(_) | Self::Impossible(_)) => return Ok(stuck),
            }
        }
        let (most, whose) = match task.machine() {
            Some(name) => {
                (settings.machines.get(name, &records.home)?.max_soldiers, format!(" on {name}"))
            }
            None => (settings.max_soldiers, String::new()),
        };
        Ok(if !awaited.is_empty() {
            Self::Waiting(format!("waits for {}", awaited.join(" and ")))
        } else if running >= most {
            Self::Waiting(format!("waits for a place{whose} (max_soldiers is {most})"))
        } else if let Some(why) = budget::daily_reached(&records.home, task, settings)? {
            Self::NeedsUser(format!(
                "cannot start until tomorrow or a higher `daily_budget`, as {why}"
            ))
        } else {
            Self::Ready
        })
    }

    fn transition(self) -> Transition {
        match self {
            Self::Ready => Transition::Admit,
            Self::Waiting(what) => Transition::Wait(Wait::OtherTasks(what)),
            Self::NeedsUser(what) => Transition::Wait(Wait::User(what)),
            Self::Impossible(why) => Transition::Fail(Failure::from_message(&why)),
        }
    }

    fn by_each_awaited_task(
        records: &Records,
        task: &Task,
        merges: &mut Merges,
    ) -> Result<Vec<Self>> {
        let home = &records.home;
        let after = task.after.iter().map(|&id| Self::after(home, id, merges));
        let parent = task.internal.stack.iter().map(|_| Self::on_parent(records, task));
        let companion = task.internal.companion.iter().map(|it| Self::with(home, task, &it.name));
        after.chain(parent).chain(companion).collect()
    }

    fn on_parent(records: &Records, task: &Task) -> Result<Self> {
        let project = Project::open(&records.home, &records.key)?;
        Ok(match Below::of(&project, task)? {
            Below::Parent(parent) => Self::once_done(&parent),
            Below::Merged(parent) if !merged::is_pulled(&project, &parent)? => {
                Self::until_pulled(&parent)
            }
            Below::Merged(_) | Below::Base => Self::Ready,
        })
    }

    fn with(home: &Home, task: &Task, name: &TaskName) -> Result<Self> {
        Ok(match companion::of(home, task)? {
            Some((_, other)) if other.status() != Status::Struck => Self::once_done(&other),
            _ => Self::Impossible(format!("{name}, whose camp it needs, was struck")),
        })
    }

    fn once_done(other: &Task) -> Self {
        if other.status().is_success() {
            Self::Ready
        } else {
            Self::Waiting(format!("{} to be done", other.name))
        }
    }

    fn after(home: &Home, id: TaskId, merges: &mut Merges) -> Result<Self> {
        let Some((records, task)) = lookup::anywhere(home, id)? else {
            return Ok(Self::Impossible(format!("task {id}, which it was to follow, is gone")));
        };
        let (status, name) = (task.status(), &task.name);
        let is_in = match (task.kind, task.state_before_strike().status()) {
            (_, Status::Pending | Status::Running) => false,
            (Kind::Scout, standing) => standing == Status::Done,
            (Kind::Mission, Status::Landed) => true,
            (Kind::Mission, _) => match merges.of(&Project::open(home, &records.key)?, &task)? {
                Merged::Upstream => return Ok(Self::until_pulled(&task)),
                Merged::Locally => true,
                Merged::Nowhere => false,
            },
        };
        Ok(match (is_in, task.kind) {
            (true, _) => Self::Ready,
            _ if status == Status::Struck => Self::Impossible(format!(
                "{name}, which it was to follow, was struck before its work was in"
            )),
            (_, Kind::Mission) => Self::Waiting(format!("{name} to land")),
            (_, Kind::Scout) => Self::Waiting(format!("{name} to report")),
        })
    }

    /// A camp starts from the local base. Once `merged` is struck, no landing will bring that up.
    fn until_pulled(merged: &Task) -> Self {
        let (base, name) = (&merged.camp_base, &merged.name);
        if merged.status() == Status::Struck {
            Self::NeedsUser(format!(
                "cannot start until {base} is pulled, as {name} was merged upstream"
            ))
        } else {
            Self::Waiting(format!("{name} to be pulled into {base}"))
        }
    }
}

/// Refuses to set a task going that would only fail again, for want of one that it comes after.
pub fn refuse_impossible(records: &Records, task: &Task) -> Result<()> {
    if task.has_started() {
        return Ok(());
    }
    for admission in Admission::by_each_awaited_task(records, task, &mut Merges::default())? {
        if let Admission::Impossible(reason) = admission {
            bail!(
                refusal!("{} cannot start: {reason}", task.name)
                    .hint("`vx restore` that task, or strike this one and dispatch it anew")
            );
        }
    }
    Ok(())
}

/// How many soldiers are running on `machine`. Here only those among the project's own `tasks` count, and
/// another machine is shared by all projects. One that is to go on by itself keeps its place.
pub fn running(records: &Records, tasks: &[Task], machine: Option<&MachineName>) -> Result<usize> {
    let others = match machine {
        Some(_) => supervised(&records.home, |project| *project != records.key)?,
        None => Vec::new(),
    };
    let has_place = |task: &Task| task.status() == Status::Running || task.resumes_at().is_some();
    let is_there = |task: &&Task| has_place(task) && task.machine() == machine;
    Ok(tasks.iter().chain(&others).filter(is_there).count())
}

/// The tasks of the wanted projects that have, or may have, a supervisor.
pub fn supervised(home: &Home, is_wanted: impl Fn(&ProjectKey) -> bool) -> Result<Vec<Task>> {
    let pointers = TaskPointer::load_all(&home.watch_list())?.found.into_iter();
    let read = |it: TaskPointer| Records::new(home, &it.project).load(it.task).ok()?;
    Ok(pointers.filter(|pointer| is_wanted(&pointer.project)).filter_map(read).collect())
}

/// Lets each pending task of the project start that now can, oldest first.
pub fn admit(records: &Records, merges: &mut Merges) -> Result<()> {
    let unstruck = records.lock_unstruck()?;
    let mut counts = HashMap::new();
    for pending in unstruck.tasks.iter().filter(|task| task.status() == Status::Pending) {
        let running = match counts.entry(pending.machine()) {
            Entry::Occupied(count) => count.into_mut(),
            Entry::Vacant(count) => {
                count.insert(running(records, &unstruck.tasks, pending.machine())?)
            }
        };
        let admission = pending
            .settings(&records.home)
            .and_then(|settings| Admission::before(records, pending, *running, &settings, merges))
            .unwrap_or_else(|error| {
                Admission::NeedsUser(format!("cannot start until this is fixed: {error:#}"))
            });
        let transition = admission.transition();
        if matches!(&transition, Transition::Wait(wait) if *pending.state() == State::Pending(wait.clone()))
        {
            continue;
        }
        let task = records.update(pending.id, |task| {
            if task.status() == Status::Pending { task.apply(transition) } else { Ok(()) }
        })?;
        *running += usize::from(task.status() == Status::Running);
        if task.status() != Status::Pending {
            supervision::notify(records, task.id, None);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::atomic;
    use crate::task::test_project::{TestProject, done};

    fn pending(test: &TestProject, name: &str, after: &[TaskId]) -> TaskId {
        let mut task = test.mission(name, State::Pending(Wait::Admission));
        (task.attempt.base_commit, task.after) = (None, after.into());
        test.record(&task)
    }

    fn admitted<const N: usize>(test: &TestProject, ids: [TaskId; N]) -> [String; N] {
        admit(&test.records(), &mut Merges::default()).unwrap();
        ids.map(|id| test.records().get(id).unwrap().state().to_string())
    }

    fn set(test: &TestProject, settings: &str) {
        atomic::write(&test.project.home.settings(), settings.as_bytes()).unwrap();
    }

    #[test]
    fn places_go_to_the_oldest_that_can_start() {
        let test = TestProject::new();
        set(&test, r#"{"max_soldiers": 2}"#);
        let first = test.record(&test.mission("first", State::WORKING));
        let ids =
            [pending(&test, "a", &[first]), pending(&test, "b", &[]), pending(&test, "c", &[])];

        assert_eq!(
            admitted(&test, ids),
            [
                "pending: waits for first to land",
                "running",
                "pending: waits for a place (max_soldiers is 2)"
            ]
        );
    }

    #[test]
    fn a_soldier_that_waits_for_a_usage_limit_keeps_its_place() {
        let test = TestProject::new();
        set(&test, r#"{"max_soldiers": 1}"#);
        let mut limited = test.mission("limited", State::Failed(Failure::from_message("limit")));
        limited.internal.soldier.resumes_at = Some(jiff::Timestamp::MAX);
        test.record(&limited);

        assert_eq!(
            admitted(&test, [pending(&test, "next", &[])]),
            ["pending: waits for a place (max_soldiers is 1)"]
        );
    }

    #[test]
    fn a_mission_is_in_once_its_base_has_its_commits_and_a_scout_once_it_is_done() {
        let test = TestProject::new();
        let mission = test.mission("mission", done());
        test.commit(&mission.camp_branch, "a");
        let mut scout = test.mission("scout", State::Unconfirmed { why: String::new() });
        scout.kind = Kind::Scout;
        let next = [pending(&test, "next", &[test.record(&mission), test.record(&scout)])];
        assert_eq!(
            admitted(&test, next),
            ["pending: waits for mission to land and scout to report"]
        );

        test.git("switch --quiet main");
        test.git(&format!("merge --quiet --squash {}", mission.camp_branch));
        test.git("commit --quiet --message=squashed");
        assert_eq!(admitted(&test, next), ["pending: waits for scout to report"]);

        test.record(&scout.beginning_as(done()));
        assert_eq!(admitted(&test, next), ["running"]);
    }

    #[test]
    fn a_task_that_can_never_start_fails_and_wakes() {
        let test = TestProject::new();
        let struck = test.record(&test.mission("struck", State::Struck { note: None }));
        let gone = TaskId::random();
        let ids = [pending(&test, "a", &[struck]), pending(&test, "b", &[gone])];

        assert_eq!(
            admitted(&test, ids),
            [
                "failed: struck, which it was to follow, was struck before its work was in".into(),
                format!("failed: task {gone}, which it was to follow, is gone")
            ]
        );
        assert!(ids.iter().all(|&id| test.project.store.wake(id).exists()));
    }

    #[test]
    fn bad_settings_wake_once_and_the_task_starts_when_they_are_fixed() {
        let test = TestProject::new();
        let id = pending(&test, "task", &[]);
        let wake = test.project.store.wake(id);
        set(&test, "{");
        assert!(admitted(&test, [id])[0].starts_with("pending: cannot start until this is fixed"));
        std::fs::remove_file(&wake).unwrap();

        admitted(&test, [id]);
        assert!(!wake.exists());

        set(&test, "{}");
        assert_eq!(admitted(&test, [id]), ["running"]);
    }
}
