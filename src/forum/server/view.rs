//! A review as its panel shows it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde_json::{Map, Value, json};

use super::state::Server;
use crate::forum::inbox::Inbox;
use crate::forum::pages::{Look, OwnPage, Parts, Scene};
use crate::forum::presence::Presence;
use crate::forum::review::{Review, Session, Subject};
use crate::forum::transcript::{Entry, Transcript};
use crate::forum::{markdown, pack, reviewed_page};
use crate::os::watch::Watch;
use crate::store::{ProjectKey, atomic};

/// A file's time and size, if it exists.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let file = fs::metadata(path).ok()?;
    Some((file.modified().ok()?, file.len()))
}

pub struct View<'a> {
    server: &'a Server,
    review: &'a Review,
    /// The state that the tab already has.
    sent_state: Map<String, Value>,
    transcript: Transcript,
    transcript_stamp: Option<Stamp>,
    assets: HashMap<PathBuf, Stamp>,
    /// Goes up whenever the page or one of its files has changed.
    revision: u64,
    /// Goes up with it if that was no page, so that the frame must load anew.
    assets_revision: u64,
    checked_at: SystemTime,
    pub look: Option<Look>,
    page: Option<OwnPage>,
    parts: Parts,
    sent_parts: Parts,
}

impl<'a> View<'a> {
    pub fn new(server: &'a Server, review: &'a Review) -> Self {
        let (sent_state, assets, checked_at) = (Map::new(), HashMap::new(), SystemTime::now());
        Self {
            server,
            review,
            sent_state,
            transcript: Transcript::default(),
            transcript_stamp: None,
            assets,
            revision: 0,
            assets_revision: 0,
            checked_at,
            look: None,
            page: None,
            parts: Parts::default(),
            sent_parts: Parts::default(),
        }
    }

    /// The fields of the state and the parts of the page that the tab does not have yet.
    pub fn changes(&mut self, watch: &mut Watch) -> (Map<String, Value>, Map<String, Value>) {
        let state =
            self.read_state(watch).unwrap_or_else(|error| json!({ "fault": format!("{error:#}") }));
        let Value::Object(mut state) = state else { unreachable!("both are objects") };
        state.retain(|field, value| self.sent_state.get(field) != Some(value));
        self.sent_state.extend(state.clone());
        let before = std::mem::replace(&mut self.sent_parts, self.parts.clone());
        (state, self.parts.changes_since(&before))
    }

    fn read_state(&mut self, watch: &mut Watch) -> Result<Value> {
        let Self { server, review, .. } = *self;
        watch.add(review.dir.path());
        let mut session = review.session()?;
        let mut fault = None;
        if !session.outbox.is_empty() {
            fault = server.forward(review).err().map(|error| error.context("cannot forward"));
            session = review.session()?;
        }
        let inbox = Inbox::of(review, session.project.as_ref());
        for folder in [&inbox.folder, &review.home.awaiters()] {
            atomic::make_folder(folder)?;
            watch.add(folder);
        }
        let entries = self.read_transcript()?;
        let own = if session.subject == Subject::Page {
            self.watch_assets(&session, watch);
            None
        } else {
            self.draw(&session, watch).map_err(|error| fault = Some(error)).ok()
        };

        let name = session.file.file_name().unwrap_or_default().as_encoded_bytes();
        let page = percent_encode(name, NON_ALPHANUMERIC);
        let mut state = json!({
            "fault": fault.map(|error| format!("{error:#}")),
            "file": session.file,
            "subject": session.subject,
            "project": session.project.as_ref().map(ProjectKey::repo),
            "page": format!("/a/{}/{}/{page}", review.id, session.page_key),
            "revision": self.revision,
            "assets_revision": self.assets_revision,
            "pack": pack::state(&review.home) == pack::State::Ready,
            "presence": Presence::of(review, &session, &self.server.environment),
            "ended": session.ended,
            "draft": session.draft,
            "draft_images": session.draft_images,
            "last_draft": session.last_draft,
            "applied": session.applied,
            "queue": session.queue,
            "outbox": session.outbox,
            "unread": inbox.unread_uids()?,
            "waking": inbox.wake().map(|wake| wake.exists()),
        });
        for (field, value) in [("entries", entries), ("own", own)] {
            if let Some(value) = value {
                state[field] = value;
            }
        }
        Ok(state)
    }

    /// Its entries, if it has changed.
    fn read_transcript(&mut self) -> Result<Option<Value>> {
        let now = Some(stamp(&self.review.dir.transcript()));
        if now == self.transcript_stamp {
            return Ok(None);
        }
        (self.transcript, self.transcript_stamp) = (self.review.transcript()?, now);
        Ok(Some(self.transcript.entries.iter().map(entry_json).collect()))
    }

    /// Draws one of `vx`'s own pages, once its tab has said how it looks at it.
    fn draw(&mut self, session: &Session, watch: &mut Watch) -> Result<Value> {
        let Some((look, project)) = self.look.as_ref().zip(session.project.as_ref()) else {
            return Ok(Value::Null);
        };
        let orders = &self.server.orders;
        let scene = Scene {
            review: self.review,
            session,
            transcript: &self.transcript,
            look,
            outcomes: orders.outcomes(project),
            can_act: orders.can_act(project),
        };
        let page = self.page.get_or_insert_with(|| OwnPage::new(session.subject));
        let mut facts;
        (self.parts, facts) = page.draw(&scene, watch)?;
        facts["outcomes"] = json!(scene.outcomes);
        Ok(facts)
    }

    /// Raises the revision if the page has changed, or a file that it has asked for.
    fn watch_assets(&mut self, session: &Session, watch: &mut Watch) {
        let mut files = self.server.with_assets(self.review, |assets| assets.clone());
        files.insert(session.file.clone());
        let folders: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.into_iter().filter(|folder| folder.is_dir()).for_each(|folder| watch.add(folder));
        let since = std::mem::replace(&mut self.checked_at, SystemTime::now());
        for file in files {
            let now = stamp(&file);
            // One that is new to us may have changed since it was served.
            let is_fresh = now.is_some_and(|(time, _)| time > since && time < self.checked_at);
            let is_page = reviewed_page::is_page(&file);
            if self.assets.insert(file, now).map_or(is_fresh, |before| before != now) {
                self.revision += 1;
                self.assets_revision += u64::from(!is_page);
            }
        }
    }
}

fn entry_json(entry: &Entry) -> Value {
    match entry {
        Entry::Sent { at, item, follow_up, .. } => {
            json!({ "at": at, "item": item, "soldier": follow_up.is_some() })
        }
        Entry::Reply { at, markdown, by_soldier, .. } => {
            json!({ "at": at, "html": markdown::render(markdown).0, "soldier": by_soldier })
        }
    }
}
