//! An agent that answers once and cannot write: it reads its brief on stdin, and prints its answer.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::{get, locate};
use crate::context::Context;
use crate::project::models::Choice;
use crate::refusal::refusal;

/// The reviewer's program and arguments. Beside its working folder, it may read `shared_dir`.
pub fn command(
    Choice { harness, model, effort, .. }: &Choice,
    shared_dir: &Path,
    context: &Context,
) -> Result<(PathBuf, Vec<OsString>)> {
    let args = get(*harness, &context.home)?.reviewer(effort.as_deref(), shared_dir);
    let mut args = args.with_context(|| {
        refusal!("the {harness} harness has no read-only mode, so it cannot review")
            .hint("give the profile `review` the harness claude, pi or codex, in models.json")
            .hint("or ship with `--no-review`")
    })?;
    let program = locate(*harness, context).map_err(|error| {
        refusal!("there is no reviewer: {error}")
            .hint("install it, or give the profile `review` another harness, in models.json")
            .hint("or ship with `--no-review`")
    })?;
    args.extend(model.iter().flat_map(|model| ["--model".into(), model.into()]));
    Ok((program, args))
}
