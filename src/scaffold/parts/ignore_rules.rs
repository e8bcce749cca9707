//! `.vexillum/.gitignore`, to which the user may add rules of their own.

use std::path::PathBuf;

use anyhow::Result;
use glob::Pattern;

use crate::scaffold::NoticeKind;
use crate::scaffold::planner::PartPlan;
use crate::store::atomic;

const RULES: [&str; 4] = ["forum/", "backups/", "*.backup", "*.backup.*"];

pub fn plan(part: &mut PartPlan) -> Result<()> {
    part.add_reason("keeps forum pages and backups out of git");
    if !part.is_wanted && !part.receipt.added.is_empty() && hides_something(part)? {
        let hint = "delete them and this file once you need them no more";
        part.notice(NoticeKind::Kept, "kept: forum pages or backups lie beside it", Some(hint));
        return Ok(());
    }
    part.keep_lines(if part.is_wanted { &RULES } else { &[] })
}

fn hides_something(part: &PartPlan) -> Result<bool> {
    let folder = part.path.parent().expect("the file lies in a folder");
    let pattern = |rule: &str| Pattern::new(rule.trim_end_matches('/')).expect("a rule is plain");
    let is_ignored = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        RULES.into_iter().any(|rule| pattern(rule).matches(&name))
    };
    Ok(atomic::entries(folder)?.iter().any(is_ignored))
}
