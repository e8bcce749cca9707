//! The real binary on real repositories. A test that needs more than git is `#[ignore]`d, and
//! `scripts/test` installs its tools and runs it.

mod camps;
mod conformance;
mod conventions;
mod dispatch;
mod scaffold;
mod panes;
mod steering;
mod supervision;
mod support;
mod wakes;
