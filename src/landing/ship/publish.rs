//! Opening the pull request of a branch that is pushed, or bringing its texts up to date.

use anyhow::Result;

use super::PullRequestOptions;
use super::template::Template;
use super::text::{self, Scrubber};
use crate::forge::{NewPullRequest, PullRequest, Texts};
use crate::landing::locked_camp::LockedCamp;
use crate::landing::push_target::PushTarget;
use crate::progress::Progress;
use crate::task::work::commit_range::CommitRange;
use crate::task::work::diff::Diff;

/// Gives the pull request, and whether it is new.
pub fn open_or_update(
    camp: &LockedCamp,
    target: &PushTarget,
    range: CommitRange,
    options: &PullRequestOptions,
    verdict: &str,
) -> Result<(PullRequest, bool)> {
    camp.progress.step("Opening the pull request");
    let PushTarget { forge, source, branch, base, .. } = target;
    // An earlier `ship` may have been cut off before it had recorded one.
    let open =
        target.open.clone().map_or_else(|| forge.open_pull(source, branch), |it| Ok(Some(it)))?;
    let texts = texts(camp, target, range, (options, open.as_ref()), verdict)?;
    let (pull, is_new) = match (open, texts) {
        (Some(pull), Texts { title: None, body: None }) => (pull, false),
        (Some(pull), texts) => (forge.edit(&pull, &texts)?, false),
        (None, Texts { title, body }) => {
            let (title, body) = (&title.unwrap_or_default(), &body.unwrap_or_default());
            let new = NewPullRequest { source, branch, base, title, body, is_draft: options.draft };
            (forge.create(&new)?, true)
        }
    };
    // It is open whatever becomes of these, and somebody who works from a fork may set neither.
    let PullRequestOptions { labels, reviewers, .. } = options;
    let labelled = (!labels.is_empty()).then(|| forge.add_labels(&pull, labels));
    let assigned = (!reviewers.is_empty()).then(|| forge.add_reviewers(&pull, reviewers));
    for (what, outcome) in [("add its labels", labelled), ("ask its reviewers", assigned)] {
        if let Some(Err(error)) = outcome {
            camp.warn(&format!("cannot {what}: {error:#}"));
        }
    }
    Ok((pull, is_new))
}

/// A title or a body that somebody has written stays, unless a flag replaces it.
fn texts(
    camp: &LockedCamp,
    target: &PushTarget,
    range: CommitRange,
    (options, open): (&PullRequestOptions, Option<&PullRequest>),
    verdict: &str,
) -> Result<Texts> {
    let (repo, project, task) = (camp.repo(), camp.project, &camp.task);
    let user_home = camp.context.environment.user_home().unwrap_or_default();
    let scrubber = Scrubber::new([
        (&*camp.lease.path, "."),
        (&task.checkout, "."),
        (&project.root, "."),
        (project.home.path(), "$VX_HOME"),
        (&user_home, "~"),
    ]);
    let mut commits = Diff::new(repo, range, None)?.commits(repo)?;
    commits.retain(|commit| !repo.is_merge(commit.id));
    let address = target.forge.address();
    let closing = task.internal.issue.as_ref().map(|issue| issue.closing_line(&address.slug));

    let own_title = || open.is_none().then(|| text::title(task, &commits));
    let title = options.title.clone().or_else(own_title).map(|title| scrubber.scrub(&title));
    let body = if let Some(body) = &options.body {
        Some(closing.iter().fold(scrubber.scrub(body), |body, line| format!("{body}\n\n{line}")))
    } else if open.is_none_or(|pull| text::is_ours(&pull.body)) {
        let [story, verdict] = [&text::story(&commits), verdict]
            .map(|part| text::without_commands(&scrubber.scrub(part)));
        // That of the base, which no soldier has written.
        let template = Template::find(repo, repo.tree_of(range.start)?).unwrap_or_default();
        Some(text::signed(&template.filled(&story, closing.as_deref(), &verdict)))
    } else {
        None
    };
    Ok(Texts { title, body })
}
