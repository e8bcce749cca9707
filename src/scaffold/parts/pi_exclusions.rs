//! Whether a project's Pi settings exclude the extension. The user's global settings cannot.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use glob::{MatchOptions, Pattern};
use serde_json::Value;

use crate::scaffold::NoticeKind;
use crate::scaffold::planner::PartPlan;
use crate::scaffold::text::{Json, Source};

/// Without the extension Pi is not woken, and nothing gets the skills past an exclusion.
pub fn warn(part: &mut PartPlan) -> Result<()> {
    let mut source = Source::new(part.tree.read(&part.path)?.bytes())?;
    let entries = Json::new(&mut source, &mut BTreeSet::new()).get("/extensions")?;
    let entries: Vec<_> =
        entries.iter().filter_map(Value::as_array).flatten().filter_map(Value::as_str).collect();
    let whole = part.tree.pi_extension();
    let folder = part.path.parent().expect("the settings lie in a folder");
    let relative = whole.strip_prefix(folder).expect("the extension lies beside the settings");

    // An exact `-path` outranks an exact `+path`, which outranks `!pattern`.
    let exact = |sign: char| {
        let is_ours = |path: &str| [relative, &whole].contains(&Path::new(path));
        entries.iter().find(|entry| {
            entry.strip_prefix(sign).is_some_and(|path| is_ours(path.trim_start_matches("./")))
        })
    };
    let name = relative.file_name().map_or(relative, Path::new);
    let by_pattern = entries.iter().find(|entry| {
        let is_ours = |glob| [relative, name, &whole].iter().any(|path| may_match(glob, path));
        entry.strip_prefix('!').is_some_and(is_ours)
    });
    let (entry, fix) = match (exact('-'), exact('+'), by_pattern) {
        (Some(entry), ..) => (entry, "take that entry out".to_owned()),
        (None, None, Some(entry)) => {
            (entry, format!("add \"+{}\" to that list", relative.display()))
        }
        _ => return Ok(()),
    };
    let message = format!(
        "{entry:?} in `extensions` appears to exclude the extension of vx, without which Pi is \
         not woken and may lack the skills"
    );
    part.notice(NoticeKind::Advice, &message, Some(&fix));
    Ok(())
}

/// Pi's globs also have groups, such as `{a,b}` and `@(a|b)`. They count as a `*` here, since a
/// needless warning does less harm than a missing one.
fn may_match(glob: &str, path: &Path) -> bool {
    let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
    let Some((start, end)) = glob.find(['{', '(']).zip(glob.rfind(['}', ')'])) else {
        return Pattern::new(glob).map_or(true, |it| it.matches_path_with(path, options));
    };
    let before = glob[..start].trim_end_matches(['@', '!', '?', '+', '*']);
    let after = glob[end + 1..].trim_start_matches('*');
    Pattern::new(&format!("{before}*{after}")).map_or(true, |it| it.matches_path(path))
}
