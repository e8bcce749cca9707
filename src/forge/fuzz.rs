//! Each forge's replies, with parts of the wrong type, and with statuses and headers of any kind.

use std::cell::Cell;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

use super::api::{Api, Reply, Request, Transport};
use super::gitea::Gitea;
use super::github::GitHub;
use super::gitlab::GitLab;
use super::{Forge, Inspection, RepositoryAddress, Site, Trouble};
use crate::fuzz::{config, damage, damaged, one_of};
use crate::progress::Progress;
use crate::project::ForgeKind;

const KINDS: [ForgeKind; 3] = [ForgeKind::GitHub, ForgeKind::GitLab, ForgeKind::Gitea];

/// One object with the fields of all that any forge lists or describes, since each passes over the rest.
fn thing() -> Value {
    let (sha, user) = ("1".repeat(40), json!({ "id": 2, "login": "writer", "username": "writer" }));
    let end =
        json!({ "ref": "work", "label": "work", "sha": sha, "repo": { "full_name": "team/app" } });
    let parts = [
        json!({ "id": 1, "number": 1, "iid": 1, "html_url": "u", "web_url": "u", "state": "open", "title": "t", "body": "b" }),
        json!({ "user": user, "author": user, "head": end, "base": end, "sha": sha, "updated_at": "now", "mergeable": true }),
        json!({ "target_project_id": 1, "source_project_id": 1, "source_branch": "work", "target_branch": "main" }),
        json!({ "name": "test", "context": "ci / test (push)", "target_url": "/actions/runs/1", "conclusion": "failure" }),
        json!({ "output": {}, "app": { "slug": "github-actions" }, "check_suite": { "id": 1 }, "workflow_id": 1, "event": "push" }),
        json!({ "dismissed": false, "comments_count": 1, "path": "a", "line": 1, "position": 1, "original_position": 1 }),
        json!({ "pull_request_review_id": 1, "allow_failure": false, "permission": "write", "access_level": 30, "approved_by": [] }),
        json!({ "notes": [{ "id": 1, "author": user, "body": "b", "system": false }] }),
        json!({ "head_pipeline": { "id": 1, "project_id": 1, "sha": sha, "ref": "work", "status": "failed" } }),
    ];
    parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

fn sound_reply(path: &str) -> Value {
    match path.split('?').next().and_then(|path| path.rsplit('/').next()) {
        Some("status") => json!({ "statuses": [thing()] }),
        Some("check-runs") => json!({ "check_runs": [thing()] }),
        Some("runs") => json!({ "workflow_runs": [thing()] }),
        Some("reviews" | "comments" | "discussions" | "reviewers" | "jobs" | "bridges") => {
            json!([thing()])
        }
        _ => thing(),
    }
}

/// From the request with this number on, each reply is spoilt.
struct Spoiling<'a, F> {
    from: usize,
    spoil: F,
    requests: &'a Cell<usize>,
}

impl<F: Fn(Value) -> Reply> Transport for Spoiling<'_, F> {
    fn send(&self, request: &Request) -> Result<Reply> {
        let (number, sound) =
            (self.requests.replace(self.requests.get() + 1), sound_reply(request.path));
        Ok(if number < self.from { reply_with(&sound) } else { (self.spoil)(sound) })
    }

    fn login_hint(&self) -> String {
        String::new()
    }
}

fn reply_with(body: &Value) -> Reply {
    Reply::new(body.to_string().into())
}

/// So that no wait for a forge to make up its mind is sat out.
struct Impatient;

impl Progress for Impatient {
    fn step(&self, _what: &str) {}
    fn warn(&self, _warning: &str) {}
    fn is_cancelled(&self) -> bool {
        true
    }
}

/// Reads all that a follower does, and gives also the number of requests.
fn read_all(
    kind: ForgeKind,
    from: usize,
    spoil: impl Fn(Value) -> Reply,
) -> (Result<Inspection>, usize) {
    let (requests, progress) = (&Cell::new(0), &Impatient);
    let address = RepositoryAddress {
        site: Site { kind, url: "https://example.com".into() },
        slug: "team/app".into(),
    };
    let api = Api::new(kind, Spoiling { from, spoil, requests });
    let forge: Box<dyn Forge> = match kind {
        ForgeKind::GitHub => Box::new(GitHub { address, api, progress }),
        ForgeKind::GitLab => Box::new(GitLab { address, api, progress }),
        ForgeKind::Gitea => Box::new(Gitea { address, api, progress }),
    };
    let read = || {
        let pull = forge.pull(1)?;
        // They become arguments of git.
        assert!([&pull.branch, &pull.base].iter().all(|it| !it.to_string().starts_with('-')));
        let inspection = forge.inspect(&pull)?;
        inspection.checks.iter().take(2).try_for_each(|check| forge.log(&pull, check).map(drop))?;
        super::writers(&*forge, inspection.comments.iter().map(|comment| &comment.author))?;
        forge.issue(1).map(|_| inspection)
    };
    (read(), requests.get())
}

fn requests_of_a_sound_reading(kind: ForgeKind) -> usize {
    let (read, requests) = read_all(kind, 0, |sound| reply_with(&sound));
    let inspection = read.unwrap();
    assert!(!inspection.checks.is_empty() && !inspection.comments.is_empty());
    requests
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_broken_reply_is_read_or_refused(kind in select(&KINDS[..]), from: Index, damage in damage()) {
        let sound = requests_of_a_sound_reading(kind);
        let (_, requests) = read_all(kind, from.index(sound), |it| reply_with(&damaged(it, &damage)));
        prop_assert!(requests <= 2 * sound);
    }

    #[test]
    fn no_status_or_header_brings_endless_pages_or_an_endless_pause(
        kind in select(&KINDS[..]),
        from: Index,
        status in select(&[200_u16, 204, 304, 401, 403, 404, 405, 429, 500][..]),
        headers in prop::collection::vec((
            one_of(&["link", "x-total-count", "retry-after", "x-ratelimit-remaining", "x-ratelimit-reset", "etag"]),
            one_of(&["", "0", "-1", "9223372036854775807", "-9223372036854775808", "soon", "<u>; rel=\"next\""]),
        ), 0..4),
    ) {
        let spoil = |sound| {
            let reply = headers.iter().fold(http::Response::builder(), |reply, (name, value)| reply.header(*name, *value));
            reply.status(status).body(reply_with(&sound).into_body()).unwrap()
        };
        let (read, requests) = read_all(kind, from.index(requests_of_a_sound_reading(kind)), spoil);
        prop_assert!(requests < 100);
        if let Some(Trouble::RateLimit { until }) = read.as_ref().err().and_then(|it| it.downcast_ref()) {
            prop_assert!(*until <= Timestamp::now() + SignedDuration::from_hours(1));
        }
    }
}
