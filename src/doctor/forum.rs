//! The forum's optional part.

use anyhow::Result;

use super::{Finding, Level};
use crate::forum::pack::{self, State};
use crate::store::Home;

pub fn pack() -> Result<Vec<Finding>> {
    let hint = "`vx forum setup` builds it";
    Ok(vec![match pack::state(&Home::locate()?) {
        State::Ready => Level::Ok.says("the pack is built"),
        State::Outdated => {
            Level::Warning.says("the pack was built for another version of vx").hint(hint)
        }
        State::Missing => {
            Level::Note.says("there is no pack, so diagrams show as their source").hint(hint)
        }
    }])
}
