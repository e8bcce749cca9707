//! `transcript.json`: the conversation in a review's panel.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ids::Uid;
use super::item::Item;
use crate::store::input::Limit;
use crate::store::{Document, Unknown};

#[derive(Default, Serialize, Deserialize)]
pub struct Transcript {
    pub entries: Vec<Entry>,
    #[serde(flatten)]
    unknown: Unknown,
    /// The size of the entries, once that has been measured.
    #[serde(skip)]
    size: Option<u64>,
}

impl Document for Transcript {}

#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Entry {
    /// An item that has reached the inbox, or the soldier.
    Sent {
        at: Timestamp,
        item: Box<Item>,
        /// The id of the follow-up in which it went to the soldier.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        follow_up: Option<String>,
        #[serde(flatten)]
        unknown: Unknown,
    },
    Reply {
        at: Timestamp,
        markdown: String,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        by_soldier: bool,
        #[serde(flatten)]
        unknown: Unknown,
    },
}

impl Entry {
    pub fn sent(at: Timestamp, item: Item, follow_up: Option<String>) -> Self {
        Self::Sent { at, item: item.into(), follow_up, unknown: Unknown::new() }
    }

    pub fn reply(markdown: String, by_soldier: bool) -> Self {
        Self::Reply { at: Timestamp::now(), markdown, by_soldier, unknown: Unknown::new() }
    }

    fn size(&self) -> u64 {
        serde_json::to_vec_pretty(self).map_or(0, |bytes| bytes.len() as u64)
    }
}

impl Transcript {
    pub fn contains(&self, uid: &Uid) -> bool {
        self.items().any(|item| item.uid == *uid)
    }

    pub fn items(&self) -> impl Iterator<Item = &Item> {
        self.entries.iter().filter_map(|entry| match entry {
            Entry::Sent { item, .. } => Some(&**item),
            Entry::Reply { .. } => None,
        })
    }

    pub fn has_follow_up(&self, id: &str) -> bool {
        let is_in =
            |entry: &Entry| matches!(entry, Entry::Sent { follow_up: Some(its), .. } if its == id);
        self.entries.iter().any(is_in)
    }

    /// Adds an entry. The oldest are dropped, to keep the file under the size that `vx` reads.
    pub fn push(&mut self, entry: Entry) {
        let before = self.size.unwrap_or_else(|| self.entries.iter().map(Entry::size).sum());
        let mut size = before + entry.size();
        while size > Limit::FILE.bytes() / 2 && !self.entries.is_empty() {
            size -= self.entries.remove(0).size();
        }
        self.entries.push(entry);
        self.size = Some(size);
    }
}
