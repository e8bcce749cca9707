//! The real binary on real repositories. A test that needs more than git is `#[ignore]`d, and
//! `scripts/test` installs its tools and runs it.

mod architecture;
mod camps;
mod commander;
mod conformance;
mod conventions;
mod dispatch;
mod drill;
mod forum;
mod landing;
mod panes;
mod scaffold;
mod steering;
mod supervision;
mod support;
mod wakes;
