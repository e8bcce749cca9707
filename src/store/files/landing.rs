//! The files of landing and shipping.

use super::ProjectStore;

table! { ProjectStore, ROWS:
    /// Held while a mission lands.
    landing_lock() = "landing.lock", SafeWhen("no mission is landing");
}
