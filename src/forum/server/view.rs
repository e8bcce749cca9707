//! A review as its panel shows it.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde_json::{Map, Value, json};

use super::state::Server;
use crate::forum::inbox::Inbox;
use crate::forum::pages::muster;
use crate::forum::presence::Presence;
use crate::forum::review::{Review, Session, Subject};
use crate::forum::transcript::Entry;
use crate::forum::{markdown, pack};
use crate::os::watch::Watch;
use crate::project::Project;
use crate::store::{ProjectKey, atomic};

/// How often the muster is drawn when no record has changed, for what soldiers do in their camps.
const MUSTER_INTERVAL: Duration = Duration::from_secs(10);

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
    /// The version of the transcript that was last sent.
    transcript: Option<Stamp>,
    assets: HashMap<PathBuf, Stamp>,
    /// Goes up whenever the frame must reload.
    revision: u64,
    checked_at: SystemTime,
    muster_written: Option<(Instant, [Stamp; 2])>,
}

impl<'a> View<'a> {
    pub fn new(server: &'a Server, review: &'a Review) -> Self {
        let (sent_state, assets, checked_at) = (Map::new(), HashMap::new(), SystemTime::now());
        Self {
            server,
            review,
            sent_state,
            transcript: None,
            assets,
            revision: 0,
            checked_at,
            muster_written: None,
        }
    }

    /// The fields of the state that the tab does not have yet.
    pub fn changes(&mut self, watch: &mut Watch) -> Map<String, Value> {
        let state =
            self.read_state(watch).unwrap_or_else(|error| json!({ "fault": format!("{error:#}") }));
        let Value::Object(mut state) = state else { unreachable!("both are objects") };
        state.retain(|field, value| self.sent_state.get(field) != Some(value));
        self.sent_state.extend(state.clone());
        state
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
        if let Some(project) =
            session.project.as_ref().filter(|_| session.subject == Subject::Muster)
        {
            fault = fault.or(self.refresh_muster(project, &session.file, watch).err());
        }
        self.watch_assets(&session, watch);

        let name = session.file.file_name().unwrap_or_default().as_encoded_bytes();
        let page = percent_encode(name, NON_ALPHANUMERIC);
        let mut state = json!({
            "fault": fault.map(|error| format!("{error:#}")),
            "file": session.file,
            "subject": session.subject,
            "project": session.project.as_ref().map(ProjectKey::repo),
            "page": format!("/a/{}/{}/{page}", review.id, session.page_key),
            "revision": self.revision,
            "pack": pack::state(&review.home) == pack::State::Ready,
            "presence": Presence::of(review, &session, &self.server.environment),
            "ended": session.ended,
            "draft": session.draft,
            "queue": session.queue,
            "outbox": session.outbox,
            "unread": inbox.unread_uids()?,
            "waking": inbox.wake().map(|wake| wake.exists()),
        });
        let transcript = Some(stamp(&review.dir.transcript()));
        if transcript != self.transcript {
            state["entries"] = review.transcript()?.entries.iter().map(entry_json).collect();
            self.transcript = transcript;
        }
        Ok(state)
    }

    /// Draws the muster again if it may have changed.
    fn refresh_muster(&mut self, key: &ProjectKey, file: &Path, watch: &mut Watch) -> Result<()> {
        let store = self.review.home.project(key);
        let folders = [store.tasks(), store.pending_decisions()];
        for folder in &folders {
            atomic::make_folder(folder)?;
            watch.add(folder);
        }
        let stamps = folders.map(|folder| stamp(&folder));
        if self
            .muster_written
            .is_none_or(|(at, then)| then != stamps || at.elapsed() > MUSTER_INTERVAL)
        {
            muster::write_to(&Project::open(&self.review.home, key)?, file)?;
            self.muster_written = Some((Instant::now(), stamps));
        }
        Ok(())
    }

    /// Raises the revision if the page has changed, or a file that it has asked for.
    fn watch_assets(&mut self, session: &Session, watch: &mut Watch) {
        let mut files = self.server.with_assets(self.review, |assets| assets.clone());
        files.insert(session.file.clone());
        let folders: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.into_iter().filter(|folder| folder.is_dir()).for_each(|folder| watch.add(folder));
        let since = std::mem::replace(&mut self.checked_at, SystemTime::now());
        let mut changed = false;
        for file in files {
            let now = stamp(&file);
            // One that is new to us may have changed since it was served.
            let is_fresh = now.is_some_and(|(time, _)| time > since && time < self.checked_at);
            changed |= self.assets.insert(file, now).map_or(is_fresh, |before| before != now);
        }
        self.revision += u64::from(changed);
    }
}

fn entry_json(entry: &Entry) -> Value {
    match entry {
        Entry::Sent { at, item, .. } => json!({ "at": at, "item": item }),
        Entry::Reply { at, markdown, .. } => {
            json!({ "at": at, "html": markdown::render(markdown).0 })
        }
    }
}
