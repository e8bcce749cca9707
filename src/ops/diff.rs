//! Showing a task's change.

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize, Serializer};

use super::guards::Tasks;
use crate::context::Context;
use crate::git::{Commit, CommitId, FileStat};
use crate::refusal::refusal;
use crate::store::TaskId;
use crate::task::work::diff::Diff;
use crate::task::{Kind, Target, TaskName};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub task: String,
    /// Show how this one's work differs from that of `task`.
    pub other: Option<String>,
    pub with_patch: bool,
    /// Count each file's lines, which takes as long again as the patch.
    pub with_files: bool,
}

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
    /// The task whose work is the old side, in place of `start`.
    #[serde(skip_serializing_if = "Option::is_none")]
    against: Option<TaskId>,
    #[serde(skip)]
    pub name: TaskName,
    start: CommitId,
    tip: CommitId,
    pub uncommitted: bool,
    pub commits: Vec<Commit>,
    pub files: Option<Vec<FileStat>>,
    #[serde(serialize_with = "as_text")]
    pub patch: Option<Vec<u8>>,
}

pub fn diff(context: &Context, request: &Request) -> Result<Response> {
    let tasks = Tasks::to_read(context)?;
    let Target { project, mut task } = tasks.find(&request.task)?;
    let (repo, mut diff, mut against) = (&project.repo, Diff::of(&project, &task)?, None);
    if let Some(other) = request.other.as_ref().map(|query| tasks.find(query)).transpose()? {
        ensure!(
            other.project.key == project.key,
            refusal!("{} and {} work in different repositories", task.name, other.task.name)
                .hint("give `vx diff` one of them at a time")
        );
        if let Some(scout) = [&task, &other.task].into_iter().find(|it| it.kind == Kind::Scout) {
            bail!(
                refusal!("{} is a scout, which ends in a report", scout.name)
                    .hint(format!("`{}` prints it", scout.command("report")))
            );
        }
        let (old, new) = (diff, Diff::of(&project, &other.task)?);
        diff = new.against(old, repo)?;
        diff.is_dirty |= old.is_dirty;
        (against, task) = (Some(task.id), other.task);
    }
    Ok(Response {
        id: task.id,
        against,
        name: task.name,
        start: diff.range.start,
        tip: diff.range.tip,
        uncommitted: diff.is_dirty,
        commits: diff.commits(repo)?,
        files: request.with_files.then(|| diff.files(repo)).transpose()?,
        patch: request.with_patch.then(|| diff.patch(repo)).transpose()?,
    })
}

#[expect(clippy::ref_option, reason = "serde passes the field")]
fn as_text<S: Serializer>(patch: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    patch.as_deref().map(String::from_utf8_lossy).serialize(serializer)
}
