//! The folder in which a review's sent items wait for an agent, one file each.

use std::path::PathBuf;

use anyhow::Result;

use super::ids::Uid;
use super::item::SentItem;
use super::review::Review;
use crate::store::{Document, ProjectKey, ProjectStore, atomic};

/// One review's inbox.
pub(super) struct Inbox {
    pub review: Review,
    pub folder: PathBuf,
    store: Option<ProjectStore>,
}

impl Inbox {
    pub fn of(review: &Review, project: Option<&ProjectKey>) -> Self {
        let store = project.map(|key| review.home.project(key));
        let in_project = store.as_ref().map(|store| store.forum_inbox(review.id.as_str()));
        Self {
            folder: in_project.unwrap_or_else(|| review.dir.inbox()),
            review: review.clone(),
            store,
        }
    }

    /// Where its wake goes, if there is a commander to wake.
    pub fn wake(&self) -> Option<PathBuf> {
        self.store.as_ref().map(|store| store.forum_wake(self.review.id.as_str()))
    }

    pub fn unread(&self, uid: &Uid) -> PathBuf {
        self.folder.join(format!("{uid}.json"))
    }

    pub fn read_folder(&self) -> PathBuf {
        self.folder.join("read")
    }

    pub fn read(&self, uid: &Uid) -> PathBuf {
        self.read_folder().join(format!("{uid}.json"))
    }

    pub fn contains(&self, uid: &Uid) -> bool {
        self.unread(uid).exists() || self.read(uid).exists()
    }

    pub fn unread_uids(&self) -> Result<Vec<Uid>> {
        let paths = atomic::entries(&self.folder)?;
        let stems =
            paths.iter().filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".json"));
        Ok(stems.filter_map(|stem| stem.parse().ok()).collect())
    }

    pub fn deliver(&self, sent: &SentItem) -> Result<()> {
        let (uid, mut sent) = (&sent.item.uid, sent.clone());
        sent.item.place = None;
        if self.contains(uid) { Ok(()) } else { sent.save(&self.unread(uid)) }
    }
}
