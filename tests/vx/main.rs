//! The real binary on real repositories. A test that needs more than git is `#[ignore]`d, and
//! `scripts/test` installs its tools and runs it.

mod architecture;
mod camps;
mod checks;
mod commander;
mod conformance;
mod conventions;
mod debug_log;
mod dispatch;
mod drill;
#[cfg(target_os = "linux")]
mod faults;
mod forges;
mod forum;
mod landing;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
mod machines;
mod man;
mod mcp;
mod odd_names;
mod overnight;
mod own_agents;
mod panes;
mod released;
mod repositories;
#[cfg(target_os = "linux")]
mod sandboxed;
mod scaffold;
mod shapes;
mod steering;
mod stored_state;
mod supervision;
mod support;
mod tokens;
mod wakes;
