//! Decisions that the general owes, kept across the commander's restarts.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::refusal::refusal;
use crate::store::{Document, Listing, ProjectStore, RandomId, Unknown, atomic};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PendingDecision {
    /// Six hex digits.
    pub id: String,
    pub text: String,
    pub options: Vec<String>,
    pub recommend: Option<String>,
    pub created_at: Timestamp,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Document for PendingDecision {}

pub fn add(
    store: &ProjectStore,
    text: String,
    options: Vec<String>,
    recommend: Option<String>,
) -> Result<PendingDecision> {
    if let Some(recommend) = recommend.as_ref().filter(|_| !options.is_empty()) {
        ensure!(
            options.contains(recommend),
            "{recommend:?} is recommended, but is none of the options"
        );
    }
    let mut ids = std::iter::repeat_with(|| RandomId::new().short());
    let id = ids.find(|id| !store.pending_decision(id).exists()).expect("the ids never run out");
    let decision = PendingDecision {
        id,
        text,
        options,
        recommend,
        created_at: Timestamp::now(),
        unknown: Unknown::new(),
    };
    decision.save(&store.pending_decision(&decision.id))?;
    Ok(decision)
}

/// Oldest first.
pub fn list(store: &ProjectStore) -> Result<Listing<PendingDecision>> {
    let mut listing = PendingDecision::load_all(&store.pending_decisions())?;
    listing.found.sort_by_key(|decision| decision.created_at);
    Ok(listing)
}

/// Forgets the decision whose id starts with `query`.
pub fn clear(store: &ProjectStore, query: &str) -> Result<PendingDecision> {
    let mut ids: Vec<String> = atomic::parsed_names(&store.pending_decisions(), ".json")?;
    ids.retain(|id| !query.is_empty() && id.starts_with(query));
    ensure!(
        ids.len() < 2,
        refusal!("{query:?} could mean several decisions").hint("give the whole id")
    );
    let unknown =
        || refusal!("there is no pending decision {query:?}").hint("`vx pending list` shows them");
    let path = store.pending_decision(ids.first().ok_or_else(unknown)?);
    let decision = PendingDecision::load(&path)?.ok_or_else(unknown)?;
    atomic::remove(&path)?;
    Ok(decision)
}
