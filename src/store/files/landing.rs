//! The files of landing and shipping.

use super::ProjectStore;

table! { ProjectStore, ROWS:
    /// Held while a landing moves its base.
    landing_lock() = "landing.lock", SafeWhen("no mission is landing");
}
