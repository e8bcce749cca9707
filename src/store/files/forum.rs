//! The forum's files: its server's, each review's, and a project's inbox.

use super::{Home, ProjectStore};

root! {
    /// A review's folder in the vexillum home: `forums/<session>/`.
    ReviewDir
}

impl Home {
    pub fn reviews(&self) -> std::path::PathBuf {
        self.path().join("forums")
    }

    pub fn review(&self, session: &str) -> ReviewDir {
        ReviewDir::at(self.reviews().join(session))
    }
}

table! { Home, HOME_ROWS:
    /// The lock that the one forum server holds, with its process id.
    forum_server_lock() = "forum/server.pid", SafeWhen("the forum is stopped");
    /// The server's address, build and agent token.
    forum_server() = "forum/server.json", SafeWhen("the forum is stopped");
    /// The port that the next server prefers, so that an open tab lives on.
    forum_last_port() = "forum/last-port", Safe("open tabs do not find the next server");
    /// What the forum's server did.
    forum_server_log() = "forum/server.log", Safe("nothing");
    /// The lock that the one listener holds, with its process id.
    forum_listener_lock() = "forum/listener.pid", SafeWhen("the forum is stopped");
    /// What the listener forwarded.
    forum_listener_log() = "forum/listener.log", Safe("nothing");
    /// The whiteboard pack, and a build of it that is under way.
    forum_packs() = "forum/pack/", Safe("diagrams show as their source until `vx forum setup`");
    /// Held while the whiteboard pack is built.
    forum_pack_lock() = "forum/pack.lock", SafeWhen("`vx forum setup` is not running");
}

table! { ReviewDir, REVIEW_ROWS:
    /// A review's state: its page, its secret, the draft and the queue.
    session() = "session.json", SafeWhen("the review has ended");
    /// Held while the review or its inbox changes.
    lock() = "session.lock", SafeWhen("the review has ended");
    /// Held by a `vx forum poll` that waits for this review.
    poll_lock() = "poll.lock", Safe("nothing");
    /// The conversation in the panel.
    transcript() = "transcript.json", SafeWhen("the review has ended");
    /// The layout faults that were last seen in the page.
    layout() = "layout.json", Safe("nothing; the open page finds them again");
    /// The scenes and previews of the page's whiteboards.
    whiteboards() = "whiteboards/", SafeWhen("the review has ended");
    /// The images that were attached to feedback.
    attachments() = "attachments/", SafeWhen("the review has ended");
    /// The inbox of a review that belongs to no project.
    inbox() = "inbox/", SafeWhen("all its feedback is read");
}

table! { ProjectStore, PROJECT_ROWS:
    /// A review's feedback that waits for the commander, and in `read/` the newest 200 confirmed items.
    forum_inbox(session: &str) in forum_inboxes = "forum-inbox/{session}/",
        SafeWhen("all its feedback is read");
}
