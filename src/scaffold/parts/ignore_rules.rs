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
        let mend = "delete them and this file once you need them no more";
        draft.notice(NoticeKind::Kept, "kept: forum pages or backups lie beside it", Some(mend));
        return Ok(());
    }
    draft.edit(|draft, source| {
        let added = &mut draft.receipt.added;
        if draft.is_wanted {
            let missing = RULES.into_iter().filter(|rule| source.find_line(rule).is_none());
            let missing: Vec<_> = missing.collect();
            if !missing.is_empty() {
                source.append(&missing.join("\n"));
                added.extend(missing.into_iter().map(String::from));
            }
        } else {
            for rule in RULES.into_iter().rev().filter(|rule| added.remove(*rule)) {
                if let Some(line) = source.find_line(rule) {
                    source.cut(line);
                }
            }
        }
        Ok(())
    })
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
