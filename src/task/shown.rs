//! A task as people and programs are shown it: its record, and what holds only for the moment.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::iter;
use std::ops::Deref;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Serialize, Serializer};
use strum::Display;

use super::activity::Doing;
use super::record::json::RecordJson;
use super::tries::Group;
use super::work::proof;
use super::{CheckResult, Kind, Records, State, Status, Task, TaskName, companion};
use crate::camp;
use crate::excerpt;
use crate::forge::PullRequestState;
use crate::git::{CommitId, Git, Repo};
use crate::progress::Phase;
use crate::store::TaskId;

#[derive(Serialize)]
pub struct ShownTask {
    #[serde(flatten, serialize_with = "as_json")]
    pub task: Task,
    pub phase: Option<Phase>,
    pub activity: Option<String>,
    /// The first of its camp's ten.
    pub port: Option<u16>,
    pub checks: Option<ShownChecks>,
    /// The missions that must land before it or with it, the lowest first.
    #[serde(skip)]
    pub needs: Vec<Task>,
    /// Whether it is a try, and none of its group is picked.
    #[serde(skip)]
    pub is_unpicked: bool,
    #[serde(skip)]
    pub landed_rival: Option<TaskName>,
}

#[derive(Serialize)]
pub struct ShownChecks {
    pub state: CheckState,
    pub commit: CommitId,
    /// The step that failed, or was flaky.
    pub command: Option<String>,
    pub output: Option<String>,
    pub flaky: bool,
    #[serde(skip)]
    headline: Option<String>,
    #[serde(skip)]
    put_back: Option<CommitId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum CheckState {
    Passed,
    Failed,
    /// The mission's files or the steps have changed since.
    Stale,
}

/// Reads what several tasks share only once.
#[derive(Default)]
pub struct Viewer {
    ports: OnceCell<HashMap<PathBuf, u16>>,
    checkouts: HashMap<(PathBuf, Option<TaskId>), Checked>,
}

/// For a checkout and a companion, the repository and the digest of the checks.
type Checked = Option<(Repo, String)>;

impl Viewer {
    pub fn show(&mut self, records: &Records, task: Task) -> ShownTask {
        let Doing { phase, activity, .. } = Doing::of(records, &task);
        let ports = || self.ports.get_or_init(|| camp::ports(&records.home));
        let port = task.camp_path.as_ref().and_then(|camp| ports().get(camp).copied());
        let port = task.internal.remote.as_ref().map_or(port, |notes| notes.port);
        let result = task.internal.checks.result.as_ref();
        let checks = result.map(|it| ShownChecks::new(it, self.still_holds(records, &task, it)));
        let group = Group::of(records, &task).ok().flatten();
        let is_unpicked = group.as_ref().is_some_and(Group::is_undecided);
        let landed = group.as_ref().and_then(Group::landed).filter(|it| it.id != task.id);
        let landed_rival = landed.map(|rival| rival.name.clone());
        let needs = if task.status() == Status::Done { needs(records, &task) } else { Vec::new() };
        ShownTask { task, phase, activity, port, checks, needs, is_unpicked, landed_rival }
    }

    fn still_holds(&mut self, records: &Records, task: &Task, result: &CheckResult) -> bool {
        let read = || {
            let settings = task.settings(&records.home).ok()?;
            let mut places = [Some(&task.checkout), task.camp_path.as_ref()].into_iter().flatten();
            Some((places.find_map(|it| Repo::open(it).ok())?, settings.checks_digest()))
        };
        let companion = task.internal.companion.as_ref().map(|it| it.id);
        let known = self.checkouts.entry((task.checkout.clone(), companion)).or_insert_with(read);
        let Some((repo, steps)) = known else { return false };
        let holds = match task.internal.landing.landed {
            Some(landed) if task.state_before_strike().status() == Status::Landed => {
                is_of_landing(repo, task, result, landed)
            }
            _ => is_of_work(repo, task, result).map(|is| is && *steps == result.steps),
        };
        holds.unwrap_or(false)
    }
}

fn needs(records: &Records, task: &Task) -> Vec<Task> {
    let is_out = |task: &Task| !matches!(task.status(), Status::Landed | Status::Struck);
    let parent_of = |task: &Task| records.load(task.parent()?.id).ok()?.filter(is_out);
    let mut needs: Vec<_> = iter::successors(parent_of(task), parent_of).collect();
    let companion = companion::of(&records.home, task).ok().flatten().map(|(_, it)| it);
    let is_new = |it: &Task| is_out(it) && needs.iter().all(|other| other.id != it.id);
    needs.extend(companion.filter(is_new));
    needs.reverse();
    needs
}

/// Whether `result` is of the commit that `landed`, or of the batch which that went in with.
fn is_of_landing(repo: &Repo, task: &Task, result: &CheckResult, landed: CommitId) -> Result<bool> {
    Ok(!result.could_not_run()
        && (repo.tree_of(landed)? == result.tree
            || (repo.reaches(result.commit, landed)?
                && repo.branch_reaches(&task.camp_base, result.commit)?)))
}

fn is_of_work(repo: &Repo, task: &Task, result: &CheckResult) -> Result<bool> {
    let tip = proof::tip(repo, task)?;
    let is_same = tip.map(|tip| repo.tree_of(tip)).transpose()? == Some(result.tree);
    if !is_same || !result.could_not_run() {
        return Ok(is_same);
    }
    let camp = task.camp()?;
    Ok(Git::at(camp).status()?.may_have_work() || Repo::open(camp)?.head()? != tip)
}

impl Records {
    pub fn show(&self, task: Task) -> ShownTask {
        Viewer::default().show(self, task)
    }
}

impl ShownTask {
    /// Whether it is done, with checks that fail as it stands.
    pub fn fails_checks(&self) -> bool {
        self.status() == Status::Done
            && self.checks.as_ref().is_some_and(|checks| checks.state == CheckState::Failed)
    }

    /// As [`Task::next_command`], which knows nothing of the checks.
    pub fn next_command(&self) -> Option<String> {
        match self.state() {
            _ if self.phase.is_some() && !self.needs_supervisor() => None,
            State::Done { .. } if self.fails_checks() => {
                Some(format!("{} TEXT", self.command("prompt")))
            }
            State::Done { .. } if self.pr_url.is_none() => {
                Some(match (&self.landed_rival, self.kind) {
                    (Some(_), _) => self.command("strike --discard"),
                    _ if self.is_unpicked => self.compare_command(),
                    (_, Kind::Mission) => self.land_command(),
                    (_, Kind::Scout) => self.task.next_command()?,
                })
            }
            _ => self.task.next_command(),
        }
    }

    /// A try that a restore has renamed may have lost its group's name to another.
    pub fn compare_command(&self) -> String {
        let notes = self.internal.as_try.as_ref().filter(|notes| {
            (1..=notes.tries.len()).any(|at| notes.group.of_try(at).is_ok_and(|it| it == self.name))
        });
        notes.map_or_else(
            || self.command("compare"),
            |it| format!("vx compare {}", it.group.quoted()),
        )
    }

    /// The command that lands it, with all that it needs.
    pub fn land_command(&self) -> String {
        let is_companion = |it: &Task| self.internal.companion.iter().any(|own| own.id == it.id);
        let together = if self.needs.iter().any(is_companion) { " --together" } else { "" };
        let words: Vec<_> = self.needs.iter().chain([&self.task]).map(Task::word).collect();
        format!("vx land {}{together}", words.join(" "))
    }

    /// "working: Bash npm test". A step of `vx`'s own names its phase itself.
    pub fn doing(&self) -> Option<String> {
        match (self.phase, &self.activity) {
            (Some(phase @ (Phase::Working | Phase::Paused)), Some(what)) => {
                Some(format!("{phase}: {what}"))
            }
            (phase, what) => what.clone().or(phase.map(|phase| phase.to_string())),
        }
    }

    /// What its pull request needs, or else how that stands, if more is known than its address.
    pub fn pull_request_in_brief(&self) -> Option<String> {
        let notes = self.pull_request()?;
        let is_known = notes.following.is_some()
            || notes.seen.ci.is_some()
            || notes.seen.state != PullRequestState::Open;
        match self.pull_request_need() {
            Some(need) => Some(format!("#{} {need}", notes.number)),
            None => (is_known && self.state_before_strike().status() != Status::Landed)
                .then(|| notes.summary()),
        }
    }

    /// "passed" or "passed, flaky". Those of a struck task say what they last did.
    pub fn checks_verdict(&self) -> Option<String> {
        let (checks, result) = self.checks.as_ref().zip(self.internal.checks.result.as_ref())?;
        let state = match (self.status(), result.passed) {
            (Status::Struck, true) => CheckState::Passed,
            (Status::Struck, false) => CheckState::Failed,
            _ => checks.state,
        };
        Some(format!("{state}{}", if checks.flaky { ", flaky" } else { "" }))
    }

    /// "checks passed", where that is news beside its state.
    pub fn checks_in_brief(&self) -> Option<String> {
        let verdict =
            self.checks_verdict().filter(|_| matches!(self.state(), State::Done { .. }))?;
        Some(format!("checks {verdict}"))
    }
}

impl Deref for ShownTask {
    type Target = Task;

    fn deref(&self) -> &Task {
        &self.task
    }
}

impl ShownChecks {
    fn new(result: &CheckResult, still_holds: bool) -> Self {
        let failure = result.failure.clone();
        Self {
            state: match (still_holds, result.passed) {
                (false, _) => CheckState::Stale,
                (true, true) => CheckState::Passed,
                (true, false) => CheckState::Failed,
            },
            commit: result.commit,
            put_back: result.put_back,
            flaky: result.is_flaky(),
            command: failure.as_ref().and_then(|it| it.command.clone()),
            headline: failure.as_ref().map(|it| it.headline.clone()),
            output: failure.map(|it| it.output),
        }
    }

    /// "failed on 1a2b3c4: the check `npm test` exited with status 1".
    pub fn describe(&self) -> String {
        self.describe_within(usize::MAX)
    }

    /// The same, with the cause cut at `most_bytes`.
    pub fn describe_within(&self, most_bytes: usize) -> String {
        let (state, commit) = (self.state, self.commit.short());
        let verdict =
            match (state, self.headline.as_deref().map(|why| excerpt::start(why, most_bytes))) {
                (CheckState::Stale, _) => {
                    format!("stale: the work or the steps have changed since {commit}")
                }
                (CheckState::Passed, Some(why)) => {
                    format!("passed on {commit}, but flaky: at first {why}")
                }
                (_, Some(why)) => format!("{state} on {commit}: {why}"),
                (_, None) => format!("{state} on {commit}"),
            };
        self.put_back.iter().fold(verdict, |verdict, saved| {
            format!("{verdict}; what changed in the camp meanwhile was put back, and is kept as commit {}", saved.short())
        })
    }
}

fn as_json<S: Serializer>(task: &Task, serializer: S) -> Result<S::Ok, S::Error> {
    RecordJson(task).serialize(serializer)
}
