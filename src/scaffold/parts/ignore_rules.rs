//! `.vexillum/.gitignore`, to which the user may add rules of their own.

use std::path::PathBuf;

use anyhow::Result;
use glob::Pattern;

use crate::scaffold::NoticeKind;
use crate::scaffold::draft::Draft;
use crate::store::atomic;

const RULES: [&str; 4] = ["forum/", "backups/", "*.backup", "*.backup.*"];

pub fn plan(draft: &mut Draft) -> Result<()> {
    draft.because("keeps forum pages and backups out of git");
    if !draft.is_wanted && !draft.receipt.added.is_empty() && hides_something(draft)? {
        let hint = "delete them and this file once you need them no more";
        draft.notice(NoticeKind::Kept, "kept: forum pages or backups lie beside it", Some(hint));
        return Ok(());
    }
    draft.keep_lines(if draft.is_wanted { &RULES } else { &[] })
}

fn hides_something(draft: &Draft) -> Result<bool> {
    let folder = draft.path.parent().expect("the file lies in a folder");
    let pattern = |rule: &str| Pattern::new(rule.trim_end_matches('/')).expect("a rule is plain");
    let is_ignored = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        RULES.into_iter().any(|rule| pattern(rule).matches(&name))
    };
    Ok(atomic::entries(folder)?.iter().any(is_ignored))
}
