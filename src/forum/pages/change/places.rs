//! Where comments are among the lines that a page shows.

use std::collections::{BTreeMap, HashMap};

use crate::forum::ids::Uid;
use crate::forum::pages::scene::Scene;
use crate::forum::rounds::Lines;
use crate::git::{Repo, TreeId};

#[derive(Default)]
pub struct Places(HashMap<(Uid, [TreeId; 2]), Option<Lines>>);

impl Places {
    /// Where each comment is now, whether it was sent or is queued.
    pub fn of_comments(
        &mut self,
        scene: &Scene,
        repo: &Repo,
        trees: [TreeId; 2],
    ) -> BTreeMap<String, Lines> {
        let items = scene.transcript.items().chain(&scene.session.queue);
        let places = items.filter_map(|item| {
            let place = self.0.entry((item.uid.clone(), trees));
            let place = place.or_insert_with(|| Lines::of(item, repo, trees));
            Some((item.uid.to_string(), place.clone()?))
        });
        places.collect()
    }
}
