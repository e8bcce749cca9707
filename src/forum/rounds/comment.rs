//! Following the lines that a comment is on, from the files in which it was made to later ones.

use std::collections::BTreeSet;
use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use similar::{DiffOp, DiffTag, TextDiff};

use super::version::Version;
use crate::forum::item::Item;
use crate::git::{Repo, TreeId};

/// After this long, a comparison settles for a coarser result.
const LONGEST_DIFF: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    Old,
    #[default]
    New,
}

/// With no `line`, the whole file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Lines {
    pub path: String,
    /// A renamed file's name on the old side.
    #[serde(skip_serializing_if = "Option::is_none")]
    old_path: Option<String>,
    #[serde(default)]
    pub side: Side,
    pub line: Option<usize>,
    pub end_line: Option<usize>,
    /// They have changed, and these are the nearest.
    #[serde(default)]
    pub outdated: bool,
}

impl Lines {
    /// Where the comment `item` is in a change between these two trees.
    pub fn of(item: &Item, repo: &Repo, [old, new]: [TreeId; 2]) -> Option<Self> {
        let written =
            Self::deserialize(item.target.as_ref().filter(|_| item.tag == "review")?).ok()?;
        let from = TreeId::deserialize(&item.place.as_ref()?["files"]).ok()?;
        let to = if written.side == Side::Old { old } else { new };
        let lost = Self { outdated: true, ..written.clone() };
        Some(if from == to { written } else { written.follow(repo, from, to).unwrap_or(lost) })
    }

    fn follow(mut self, repo: &Repo, from: TreeId, to: TreeId) -> Option<Self> {
        let path =
            self.old_path.as_mut().filter(|_| self.side == Side::Old).unwrap_or(&mut self.path);
        let before = repo.file_in(from, path);
        if before.is_some() && !repo.has_path(to, path.as_ref()) {
            let mut files = repo.stat(from, to).ok()?.into_iter();
            *path = files.find(|it| it.renamed_from.as_ref() == Some(path))?.path;
        }
        let after = repo.file_in(to, path);
        let Some((line, end_line)) = self.line.zip(self.end_line).filter(|_| before != after)
        else {
            return Some(self);
        };
        let [before, after] =
            [before?, after?].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let (now, is_same) = follow_range(&before, &after, line.checked_sub(1)?..end_line)?;
        Some(Self {
            line: Some(now.start + 1),
            end_line: Some(now.end),
            outdated: !is_same,
            ..self
        })
    }
}

fn compare(before: &[&str], after: &[&str]) -> Vec<DiffOp> {
    TextDiff::configure().timeout(LONGEST_DIFF).diff_slices(before, after).ops().to_vec()
}

/// Where the lines `range` of `before` are in `after`, and whether they are still the same.
fn follow_range(before: &str, after: &str, range: Range<usize>) -> Option<(Range<usize>, bool)> {
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let wanted = before.get(range.clone()).filter(|it| !it.is_empty())?;
    let step =
        compare(&before, &after).into_iter().find(|it| it.old_range().contains(&range.start))?;
    let (old, new) = (step.old_range(), step.new_range());
    let near = (new.start + range.start - old.start).min(new.end.saturating_sub(1));
    // A block that was moved is no part of the comparison, and is known by being the only one.
    let only = |lines: &[&str]| {
        let mut found = lines.windows(wanted.len()).enumerate().filter(|(_, it)| *it == wanted);
        found.next().filter(|_| found.next().is_none()).map(|(at, _)| at)
    };
    let is_there = after.get(near..).is_some_and(|rest| rest.starts_with(wanted));
    let start = if is_there { Some(near) } else { only(&before).and_then(|_| only(&after)) };
    Some(start.map_or((near..near + 1, false), |start| (start..start + wanted.len(), true)))
}

/// The numbers of the lines of `after` that `before` lacks.
pub fn changed_lines(before: &str, after: &str) -> BTreeSet<usize> {
    let [before, after] = [before, after].map(|text| text.lines().collect::<Vec<_>>());
    let changes = compare(&before, &after).into_iter().filter(|it| it.tag() != DiffTag::Equal);
    changes.flat_map(|it| it.new_range()).map(|at| at + 1).collect()
}

/// Gives each comment the lines and the commit that its reader will find. One whose lines have changed
/// keeps those that it was made on.
pub fn bring_up_to_date(repo: &Repo, newest: Version, items: &mut [Item]) {
    let Ok(old) = repo.tree_of(newest.start) else { return };
    for item in items {
        let Some(lines) = Lines::of(item, repo, [old, newest.files]) else { continue };
        item.outdated = lines.outdated;
        let Some(Value::Object(about)) = item.target.as_mut().filter(|_| !lines.outdated) else {
            continue;
        };
        let now = json!(lines);
        for (key, value) in &mut *about {
            if let Some(now) = now.get(key) {
                value.clone_from(now);
            }
        }
        about.insert("commit".into(), json!(newest.tip));
        item.place =
            Some(json!({ "files": if lines.side == Side::Old { old } else { newest.files } }));
    }
}

#[cfg(test)]
mod tests {
    use super::follow_range;

    #[test]
    fn lines_are_followed_by_their_content() {
        let before = "a\nb\n}\nc\n}\nd\ne\nf\n";
        for (after, range, expected) in [
            ("x\ny\na\nb\n}\nc\n}\nd\ne\nf\n", 3..5, (5..7, true)),
            ("a\r\nb\r\n}\r\nc\r\n}\r\nd", 4..5, (4..5, true)),
            ("}\nc\n}\nd\ne\nf\na\nb\n", 0..2, (6..8, true)),
            ("a\nb\n}\nC\n}\nd\ne\nf\n", 3..4, (3..4, false)),
            ("a\nx\nb\n}\nc\n}\nd\ne\nf\n", 0..2, (0..1, false)),
            ("a\nb\n}\nc\nd\ne\nf\n", 4..5, (3..4, false)),
            ("", 2..3, (0..1, false)),
        ] {
            assert_eq!(follow_range(before, after, range), Some(expected), "{after:?}");
        }
        assert_eq!(follow_range(before, "a", 7..99), None);
    }
}
