//! A review's comments as one follow-up for the soldier, and its answer.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;

use crate::context::Context;
use crate::forum::ids::Uid;
use crate::forum::item::{Author, Item};
use crate::forum::review::{Review, Session};
use crate::forum::rounds::{self, Lines, Side, Version};
use crate::forum::transcript::Entry;
use crate::ops::prompt;
use crate::project::HarnessName;
use crate::store::Document;
use crate::task::{Target, Task, Timing};

const INTRODUCTION: &str = "The general has reviewed your work. Deal with each comment, commit what you \
    change, and answer each by its number. Lines that begin with > only quote your work.";

/// Gives the number of comments.
pub fn send(
    context: &Context,
    review: &Review,
    target: &Target,
    uids: &[Uid],
    shown: Option<Version>,
) -> Result<usize> {
    let (task, transcript) = (&target.task, review.transcript()?);
    ensure!(
        task.attempt.harness != HarnessName::Shell,
        "{} is a script, and would run your comments",
        task.name
    );
    let mut items = review.session()?.queued(uids, &transcript)?;
    ensure!(!items.is_empty(), "another tab has sent that already");
    ensure!(
        !task.is_isolated() || items.iter().all(|item| item.attachments.is_empty()),
        "a soldier in a sandbox or on another machine cannot open your images; Send takes them to the commander"
    );
    if let Ok(newest) = Version::newest(target) {
        rounds::bring_up_to_date(&target.project.repo, newest, &mut items);
    }
    let comments = items.iter().zip(1..).map(|(item, number)| in_words(item, number));
    let text =
        [INTRODUCTION.to_owned()].into_iter().chain(comments).collect::<Vec<_>>().join("\n\n");

    // If an earlier try was killed just after it told the soldier, the items are still in the queue.
    let told =
        task.amendments.iter().find(|it| it.text == text && !transcript.has_follow_up(&it.id()));
    let id = if let Some(told) = told {
        told.id()
    } else {
        let request =
            prompt::Request { task: task.id.to_string(), text, timing: Timing::AfterTurn };
        prompt::prompt(context, &request)?.message_id
    };

    review.change(|session| {
        let mut transcript = review.transcript()?;
        for item in &items {
            let item = item.clone().sent_by(Author::General);
            transcript.push(Entry::sent(Timestamp::now(), item, Some(id.clone())));
        }
        transcript.save(&review.dir.transcript())?;
        session.queue.retain(|item| !uids.contains(&item.uid));
        session.rounds.last_sent = shown.or(session.rounds.last_sent);
        session.rounds.unanswered = Some(id);
        Ok(items.len())
    })
}

fn in_words(item: &Item, number: usize) -> String {
    let target = item.target.as_ref().filter(|_| item.tag == "review");
    let place = target.and_then(|target| {
        let lines = Lines::deserialize(target).ok()?;
        let numbers = match lines.line.zip(lines.end_line) {
            Some((first, last)) if first < last => format!(", lines {first} to {last}"),
            Some((line, _)) => format!(", line {line}"),
            None => String::new(),
        };
        let when = match (lines.side, target["commit"].as_str()) {
            (Side::Old, _) => ", as it was before your change".to_owned(),
            (Side::New, Some(commit)) if item.outdated => format!(", as it was in {commit:.7}"),
            (Side::New, _) => String::new(),
        };
        Some(format!(" On {}{numbers}{when}", lines.path))
    });
    let quote = item.text.iter().flat_map(|text| text.lines()).map(|line| format!("> {line}"));
    let files = item.attachments.iter().map(|it| format!("Attached: {}", it.path.display()));
    let heading = format!("## {number}.{}", place.unwrap_or_default());
    let lines =
        [heading].into_iter().chain(quote).chain([String::new(), item.prompt.clone()]).chain(files);
    lines.collect::<Vec<_>>().join("\n")
}

impl Review {
    /// Once the soldier has ended a turn on the comments, adds its last words to the conversation.
    pub(in crate::forum) fn collect_answer(&self, session: &Session, task: &Task) -> Result<()> {
        let Some(id) = &session.rounds.unanswered else { return Ok(()) };
        let is_heard = |at| task.has_heard(at);
        if task.needs_supervisor()
            || !task.amendments.iter().position(|it| it.id() == *id).is_some_and(is_heard)
        {
            return Ok(());
        }
        self.change(|session| {
            if session.rounds.unanswered.take_if(|its| its == id).is_none() {
                return Ok(());
            }
            let words = task.attempt.output.clone().filter(|_| !task.status().is_resumable());
            let mut transcript = self.transcript()?;
            transcript.push(Entry::reply(
                words.unwrap_or_else(|| format!("It is {}.", task.state())),
                true,
            ));
            transcript.save(&self.dir.transcript())
        })
    }
}
