//! Showing a task's change.

use anyhow::Result;
use serde::{Deserialize, Serialize, Serializer};

use super::guards::Tasks;
use crate::context::Context;
use crate::git::{Commit, CommitId, FileStat};
use crate::store::TaskId;
use crate::task::work::diff::Diff;
use crate::task::{Target, TaskName};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Request {
    pub task: String,
    pub with_patch: bool,
    /// Count each file's lines, which takes as long again as the patch.
    pub with_files: bool,
}

#[derive(Serialize)]
pub struct Response {
    id: TaskId,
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
    let Target { project, task } = Tasks::to_read(context)?.find(&request.task)?;
    let (repo, diff) = (&project.repo, Diff::of(&project, &task)?);
    Ok(Response {
        id: task.id,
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
