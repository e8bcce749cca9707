//! The title and body of a pull request.

use std::fmt::Write;
use std::path::Path;

use crate::excerpt;
use crate::git::{Commit, CommitId};
use crate::landing::finding::Finding;
use crate::store::short_hash;
use crate::task::{ChosenStart, Task};
use crate::words::counted;

/// The forges' limits, with room for the mark of a draft, and for the three parts of a body.
const LONGEST_TITLE: usize = 240;
pub const LONGEST_PART: usize = 21_000;

/// Takes the paths of this machine out of a text that is to be published.
pub struct Scrubber(Vec<(String, &'static str)>);

impl Scrubber {
    /// Each folder has what stands for it. One that stands for `.` also gives relative paths.
    pub fn new<'a>(folders: impl IntoIterator<Item = (&'a Path, &'static str)>) -> Self {
        let folders = folders.into_iter().filter(|(path, _)| path.parent().is_some());
        let mut folders: Vec<_> =
            folders.map(|(path, name)| (path.display().to_string(), name)).collect();
        folders.sort_by_key(|(path, _)| std::cmp::Reverse(path.len()));
        Self(folders)
    }

    pub fn scrub(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (path, name)| replace_path(&text, path, name))
    }
}

fn replace_path(text: &str, path: &str, name: &str) -> String {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '-' | '_');
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(path) {
        let end = start + path.len();
        if start < copied
            || text[..start].ends_with(is_in_name)
            || text[end..].starts_with(is_in_name)
        {
            continue;
        }
        let is_relative = name == "." && text[end..].starts_with('/');
        result += &text[copied..start];
        result += if is_relative { "" } else { name };
        copied = end + usize::from(is_relative);
    }
    result + &text[copied..]
}

/// The first commit's subject. The prompt stays private.
pub fn title(task: &Task, commits: &[Commit]) -> String {
    let mut subjects = commits.iter().map(|commit| commit.subject.as_str());
    let subject = subjects.find(|subject| !["", ChosenStart::CHANGES_SUBJECT].contains(subject));
    excerpt::start(subject.unwrap_or(task.name.as_str()), LONGEST_TITLE)
}

/// What the commits say.
pub fn story(commits: &[Commit]) -> String {
    let details = |commit: &Commit| {
        commit.message.split_once("\n\n").map(|(_, details)| details.trim().to_owned())
    };
    let entry = |commit: &Commit| {
        let details =
            details(commit).map(|details| format!("\n\n{details}\n").replace('\n', "\n  "));
        format!("- {}{}", commit.subject, details.unwrap_or_default())
    };
    let story = match commits {
        [only] => details(only).unwrap_or_default(),
        _ => commits.iter().map(entry).collect::<Vec<_>>().join("\n"),
    };
    excerpt::start(&story, LONGEST_PART)
}

/// GitLab would carry out a line such as `/merge`, and drops each carriage return before it looks.
pub fn without_commands(text: &str) -> String {
    let line = |line: &str| format!("{}{line}", if line.starts_with('/') { "\\" } else { "" });
    text.replace('\r', "").split_inclusive('\n').map(line).collect()
}

/// What the checks and the review found, for the pull request's readers.
pub fn verdict(tip: CommitId, checks: usize, findings: Option<&[Finding]>) -> String {
    let checks =
        if checks == 0 { "no check ran".into() } else { counted(checks, "check") + " passed" };
    let review =
        findings.map_or("there was no review", |_| "an agent's review found nothing blocking");
    let mut text = format!(
        "Made by an agent, and shipped with vexillum. At {}, {checks} and {review}.\n",
        tip.short()
    );
    for finding in findings.unwrap_or_default() {
        let _ = write!(text, "\n- {finding}");
    }
    excerpt::start(&text, LONGEST_PART)
}

/// `body`, with an unseen mark by which [`is_ours`] knows it.
pub fn signed(body: &str) -> String {
    format!("{body}\n\n<!-- vexillum {} -->", short_hash(body))
}

/// Whether `vx` wrote this body, and nobody has edited it since.
pub fn is_ours(body: &str) -> bool {
    body.rsplit_once("\n\n").is_some_and(|(text, _)| signed(text) == body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_goes_only_where_it_stands_whole() {
        let folders = [("/home/me", "~"), ("/home/me/app", "."), ("/", "~")];
        let scrubber = Scrubber::new(folders.map(|(path, name)| (Path::new(path), name)));
        assert_eq!(
            scrubber
                .scrub("`/home/me/app/a.rs` in /home/me/app, /home/me/apple, /home/meg, x/home/me"),
            "`a.rs` in ., ~/apple, /home/meg, x/home/me"
        );
    }
}
