//! A task's pull request, and whether that is followed.

use std::borrow::Cow;

use super::pull_request_news::{NewsKind, PullRequestNews};
use super::pull_request_notes::{Following, PullRequestNotes, Unpushed};
use super::status::Status;
use super::task::Task;

impl Task {
    /// The address of its pull request, unless that is known to be merged.
    pub fn open_pull_request(&self) -> Option<&str> {
        self.pr_url.as_deref().filter(|_| self.internal.landing.merged.is_none())
    }

    pub fn pull_request(&self) -> Option<Cow<'_, PullRequestNotes>> {
        let (url, merged) = (self.pr_url.as_deref()?, self.internal.landing.merged);
        let of_url =
            || PullRequestNotes::of_url(url, merged.or(self.last_pushed_sha), merged.is_some());
        self.stored_notes().map(Cow::Borrowed).or_else(|| of_url().map(Cow::Owned))
    }

    pub fn pull_request_mut(&mut self) -> Option<&mut PullRequestNotes> {
        self.internal.pull_request = self.pull_request().map(Cow::into_owned);
        self.internal.pull_request.as_mut()
    }

    pub fn set_pull_request(&mut self, notes: PullRequestNotes) {
        self.pr_url = Some(notes.url.clone());
        self.internal.pull_request = Some(notes);
    }

    /// An older build may have opened another pull request since.
    fn stored_notes(&self) -> Option<&PullRequestNotes> {
        self.internal.pull_request.as_ref().filter(|it| Some(&it.url) == self.pr_url.as_ref())
    }

    pub fn is_on_strangers_fork(&self) -> bool {
        self.stored_notes()
            .and_then(|notes| notes.adopted.as_ref())
            .is_some_and(|it| it.is_strangers)
    }

    /// How it is to be followed, even if its follower is lost.
    pub fn following(&self) -> Option<&Following> {
        self.stored_notes()?.following.as_ref()
    }

    pub fn following_mut(&mut self) -> Option<&mut Following> {
        self.pull_request_mut()?.following.as_mut()
    }

    /// Its follower sees this, and leaves.
    pub fn end_following(&mut self) {
        if let Some(notes) = self.pull_request_mut() {
            (notes.following, notes.news) = (None, Vec::new());
        }
    }

    pub fn is_followed(&self) -> bool {
        self.following().is_some_and(|following| !following.is_lost)
    }

    pub fn is_in_merge_queue(&self) -> bool {
        self.following().is_some_and(|following| following.queued.is_some())
            && self.pull_request_need() != Some(NewsKind::LeftQueue)
    }

    pub fn unpushed(&self) -> Option<Unpushed> {
        self.following().filter(|following| !following.is_lost)?.unpushed
    }

    /// What its soldier does from here on is no fix that its follower has asked for, and is not pushed unseen.
    pub(super) fn forget_fix(&mut self) {
        if let Some(PullRequestNotes { following: Some(following), .. }) =
            &mut self.internal.pull_request
        {
            following.unpushed = None;
        }
    }

    /// The most pressing first.
    pub fn pull_request_news(&self) -> &[PullRequestNews] {
        self.stored_notes().map_or(&[], |notes| &notes.news)
    }

    /// What its pull request needs somebody for, if anything.
    pub fn pull_request_need(&self) -> Option<NewsKind> {
        let first = self.pull_request_news().first().map(|news| news.kind);
        first.filter(|kind| !matches!(kind, NewsKind::Landed | NewsKind::StrangersAsked))
    }

    /// Whether the next step is its follower's, or its forge's.
    pub fn is_left_to_follower(&self) -> bool {
        let is_its_turn = match self.status() {
            Status::Done => self.unpushed().is_some(),
            status => matches!(status, Status::Shipped | Status::Landed | Status::Struck),
        };
        is_its_turn && self.is_followed() && self.pull_request_need().is_none()
    }

    /// For news whose wake is withdrawn unread. It wakes again if it still holds.
    pub fn mark_untold(&mut self, news: &[PullRequestNews]) {
        if let Some(notes) = &mut self.internal.pull_request {
            notes.told.retain(|key| news.iter().all(|news| !news.keys.contains(key)));
        }
    }

    /// Replaces the news that is not `kept`. A wake is owed if any of `news` has not been told.
    pub fn report(&mut self, kept: impl Fn(NewsKind) -> bool, news: Vec<PullRequestNews>) {
        let Some(notes) = self.pull_request_mut() else { return };
        notes.news.retain(|old| kept(old.kind) && news.iter().all(|new| new.kind != old.kind));
        let known = notes.told.len();
        notes.told.extend(news.iter().flat_map(|news| news.keys.clone()));
        notes.news.extend(news);
        notes.news.sort_by_key(|news| news.kind);
        if notes.told.len() > known {
            self.wake_anew();
        }
    }
}
