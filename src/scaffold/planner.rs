//! How one part of the scaffold becomes a step of the patch, or a notice.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::config::Receipt;
use super::text::Source;
use super::tree::{FileSet, LinkOutside, WorkingTree, follow_links};
use super::{Action, Change, Notice, NoticeKind, Owner, Patch, Purpose, Step};
use crate::refusal::Refusal;

pub struct Planner<'tree> {
    pub tree: &'tree WorkingTree,
    pub purpose: Purpose,
    pub patch: Patch,
}

/// The plan for one file or folder, while it is being made.
pub struct PartPlan<'tree> {
    pub tree: &'tree WorkingTree,
    pub purpose: Purpose,
    pub path: PathBuf,
    pub receipt: Receipt,
    /// Whether it belongs in the project at all.
    pub is_wanted: bool,
    pub is_needed_to_wake: bool,
    action: Action,
    reasons: Vec<String>,
    changes: Vec<Change>,
    notices: Vec<Notice>,
}

impl Planner<'_> {
    /// Plans the part at `path`. If that fails it is left alone, and the other parts go on.
    pub fn plan_part(
        &mut self,
        path: PathBuf,
        owner: Owner,
        is_wanted: bool,
        plan: impl FnOnce(&mut PartPlan) -> Result<()>,
    ) {
        let name = self.tree.name_of(&path);
        let receipt = self.patch.config.files.get(&name).cloned().unwrap_or_default();
        let is_known = is_wanted || receipt != Receipt::default();
        let mut part = PartPlan {
            tree: self.tree,
            purpose: self.purpose,
            path,
            receipt,
            is_wanted,
            is_needed_to_wake: false,
            action: Action::Change,
            reasons: Vec::new(),
            changes: Vec::new(),
            notices: Vec::new(),
        };

        match plan(&mut part) {
            Ok(()) => self.patch.notices.append(&mut part.notices),
            // A part that is neither wanted nor installed need not be readable.
            Err(_) if !is_known => return,
            Err(error) => {
                let is_link = error.is::<LinkOutside>();
                self.patch.unfinished |= !is_link;
                return self.patch.notices.push(Notice {
                    name,
                    kind: if is_link { NoticeKind::Kept } else { NoticeKind::Failed },
                    message: format!("left alone: {error:#}"),
                    hint: Refusal::hints_of(&error).into_iter().next(),
                    forced_change: None,
                });
            }
        }
        let PartPlan { receipt, is_needed_to_wake, action, reasons, changes, .. } = part;
        if !changes.is_empty() {
            let reason = reasons.join("; ");
            return self.patch.steps.push(Step {
                name,
                owner,
                action,
                reason,
                changes,
                is_needed_to_wake,
                receipt,
            });
        }
        self.patch.config.record(&name, receipt);
        if is_wanted && self.patch.notices.iter().all(|notice| notice.name != name) {
            self.patch.up_to_date.push(name);
        }
    }
}

impl PartPlan<'_> {
    /// Says what the step is about. It counts only if something changes.
    pub fn add_reason(&mut self, reason: impl Into<String>) {
        self.reasons.push(reason.into());
    }

    pub fn notice(&mut self, kind: NoticeKind, message: &str, hint: Option<&str>) -> &mut Notice {
        self.notices.push_mut(Notice {
            name: self.tree.name_of(&self.path),
            kind,
            message: message.to_owned(),
            hint: hint.map(str::to_owned),
            forced_change: None,
        })
    }

    pub fn may_overwrite_edits(&self) -> bool {
        self.purpose == Purpose::Upgrade { force: true }
    }

    /// Edits a file that is shared with the user. One that is absent reads as empty.
    pub fn edit(&mut self, edit: impl FnOnce(&mut Self, &mut Source) -> Result<()>) -> Result<()> {
        let file = self.tree.read(&self.path)?;
        let mut source = Source::new(file.bytes())?;
        edit(self, &mut source)?;
        let bytes = source.to_bytes();
        self.receipt.created |= file.content.is_none();
        let is_gone = bytes.is_empty() && self.receipt.created;
        self.receipt.created &= self.is_wanted && !is_gone;
        if bytes != file.bytes() {
            self.change(Change::to(file, (!is_gone).then_some(bytes)));
        }
        Ok(())
    }

    /// Appends those of `lines` that the file lacks, and takes out any others that vx added.
    pub fn keep_lines(&mut self, lines: &[&str]) -> Result<()> {
        self.edit(|part, source| {
            let added = &mut part.receipt.added;
            let unwanted = added.extract_if(.., |line| !lines.contains(&line.as_str()));
            let mut unwanted: Vec<_> = unwanted.collect();
            // From the last to the first, which is the reverse of how they came.
            unwanted.sort_by_key(|line| source.find_line(line).map(|span| span.start));
            for line in unwanted.iter().rev() {
                if let Some(span) = source.find_line(line) {
                    source.cut(span);
                }
            }
            let missing = lines.iter().copied().filter(|line| source.find_line(line).is_none());
            let missing: Vec<_> = missing.collect();
            if !missing.is_empty() {
                source.append(&missing.join("\n"));
                added.extend(missing.into_iter().map(String::from));
            }
            Ok(())
        })
    }

    pub fn change(&mut self, change: Change) {
        self.action = change.action();
        self.changes.push(change);
    }

    /// Turns the part, which holds `old`, into `new`.
    pub fn replace(&mut self, old: &FileSet, new: &FileSet) -> Result<()> {
        self.action = match (old.is_empty(), new.is_empty()) {
            (true, _) => Action::Create,
            (_, true) => Action::Remove,
            _ => Action::Change,
        };
        self.changes.extend(self.difference(&self.path, old, new)?);
        Ok(())
    }

    /// Keeps `files` at `path`. Another backup that is there moves aside, under a numbered name.
    pub fn back_up(&mut self, path: &Path, files: &FileSet) -> Result<()> {
        let earlier = self.tree.file_set(path)?;
        let changes = self.difference(path, &earlier, files)?;
        if !changes.is_empty() {
            let mut numbered = (1..u32::MAX).map(|n| path.with_added_extension(n.to_string()));
            let aside = numbered.find(|path| !path.exists()).expect("some number is free");
            self.changes.extend(self.difference(&aside, &FileSet::new(), &earlier)?);
            self.changes.extend(changes);
        }
        self.add_reason(format!("backed up to {}", self.tree.name_of(path)));
        Ok(())
    }

    /// The changes that turn `old`, which lies at `top`, into `new`.
    fn difference(&self, top: &Path, old: &FileSet, new: &FileSet) -> Result<Vec<Change>> {
        let mut changes = Vec::new();
        for name in new.keys().chain(old.keys().filter(|name| !new.contains_key(*name))) {
            let before = self.tree.read(&top.iter().chain(name).collect::<PathBuf>())?;
            let change = match new.get(name) {
                Some(new) if before.content.is_none() => {
                    Change { before, after: Some(new.clone()) }
                }
                Some(new) if new.bytes == before.bytes() => continue,
                new => Change::to(before, new.map(|new| new.bytes.clone())),
            };
            let target = change.path().to_owned();
            ensure!(target.starts_with(follow_links(top)), LinkOutside { of: "it", target });
            changes.push(change);
        }
        Ok(changes)
    }
}
