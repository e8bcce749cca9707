//! `dispatch --issue` and `--pr`: a task that starts from what a forge has.

use std::fmt::Write;

use anyhow::{Context as _, Result, ensure};

use super::forks;
use crate::context::Context;
use crate::excerpt;
use crate::forge::{self, Forge, Link, PullRequest, Topic};
use crate::git::{BranchName, CommitId};
use crate::project::Project;
use crate::refusal::{ErrorKind, refusal};
use crate::task::{Adopted, IssueNotes, PullRequestNotes};

/// A longer issue would crowd the soldier's context.
const LONGEST_ISSUE: usize = 60_000;

pub struct AdoptedPull {
    pub notes: PullRequestNotes,
    pub head: CommitId,
    pub base: BranchName,
    pub is_strangers: bool,
}

/// The issue, with the comments of those who may write to its repository.
pub fn issue(
    project: &Project,
    link: &Link,
    base: &BranchName,
    context: &Context,
) -> Result<IssueNotes> {
    let forge = forge_of(project, (link, Topic::Issue), base, context)?;
    let issue = found(forge.issue(link.number), &*forge, "issue", link)?;
    if !issue.is_open {
        context.progress.warn(&format!("{} is closed", issue.url));
    }
    let mut text = format!("{}\n\n{}", issue.title, issue.body.trim());
    let writers = forge::writers(&*forge, issue.comments.iter().map(|comment| &comment.author))?;
    for comment in issue.comments {
        let login = &comment.author.login;
        if writers[login] == Some(true) {
            write!(text, "\n\nA comment by {login}:\n{}", comment.body.trim())?;
        }
    }
    let (repository, text) = (forge.address().clone(), excerpt::start(&text, LONGEST_ISSUE));
    Ok(IssueNotes { repository, number: link.number, url: issue.url, text })
}

/// The open pull request, whose head this fetches. `near` is a branch whose remote is on the forge.
pub fn pull_request(
    project: &Project,
    link: &Link,
    near: &BranchName,
    context: &Context,
) -> Result<AdoptedPull> {
    let (repo, forge) =
        (&project.repo, forge_of(project, (link, Topic::PullRequest), near, context)?);
    let pull = found(forge.pull(link.number), &*forge, "pull request", link)?;
    ensure!(
        pull.is_open(),
        refusal!("{} is {}, so there is nothing to go on with", pull.url, pull.state)
            .hint("leave out `--pr`, and name it in the prompt")
    );
    let source = pull.source.clone().with_context(|| {
        format!(
            "{} has no branch to go on with: its fork was deleted, or it came by AGit",
            pull.url
        )
    })?;

    let home = forks::remote_of(repo, &*forge, &pull.repository, near)?;
    let head = repo.fetch(&home, &forge.head_ref(pull.number))?;
    let head = head.with_context(|| format!("{} has no commit for {}", home.name, pull.url))?;
    if let Some(tip) = repo.tip(&pull.base)? {
        ensure!(
            repo.fork_of(head, tip)?.is_some(),
            refusal!("{} shares no history with this project", pull.url)
                .hint("in a shallow clone, run `git fetch --unshallow` first")
        );
    }

    let is_strangers = is_strangers(&*forge, &pull, &source)?;
    let mut notes = PullRequestNotes::new(&forge.address().site, &pull);
    notes.adopted = Some(Adopted { source, branch: pull.branch, is_strangers });
    notes.others_tip = Some(head);
    Ok(AdoptedPull { notes, head, base: pull.base, is_strangers })
}

/// Anybody can open a pull request from anybody's fork, so it is the fork's owner who counts.
fn is_strangers(forge: &dyn Forge, pull: &PullRequest, source: &str) -> Result<bool> {
    if source == pull.repository {
        return Ok(false);
    }
    let fork = forge.repository(source)?;
    let owner =
        pull.author.as_ref().filter(|author| source.starts_with(&format!("{}/", author.login)));
    let may_write = owner.map(|owner| forge.may_write(owner)).transpose()?.flatten();
    Ok(!fork.is_own && may_write != Some(true))
}

fn forge_of<'a>(
    project: &Project,
    (link, topic): (&Link, Topic),
    base: &BranchName,
    context: &Context<'a>,
) -> Result<Box<dyn Forge + 'a>> {
    context.progress.step("Asking the forge");
    let usual = forks::destination(&project.repo, project.checkout().path(), base, context)?;
    let address = link.repository(topic, usual.address())?;
    forge::reopen(usual, &address, context)
}

fn found<T>(reply: Result<T>, forge: &dyn Forge, what: &str, link: &Link) -> Result<T> {
    reply.map_err(|error| {
        let missing = refusal!("{} has no {what} {}", forge.address().slug, link.number);
        if forge::has_status(&error, 404) {
            missing.of_kind(ErrorKind::NotFound).into()
        } else {
            error
        }
    })
}
