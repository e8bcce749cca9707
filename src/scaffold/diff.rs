//! A change as a unified diff, in the form that `git apply` takes.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use similar::udiff::UnifiedHunkHeader;
use similar::{Algorithm, ChangeTag, capture_diff_slices, group_diff_ops};

use super::Change;
use super::tree::Content;

const CONTEXT: usize = 3;

impl Change {
    /// The diff with git's headers, for a working tree at `root`.
    pub fn diff(&self, root: &Path) -> Vec<u8> {
        let path = self.name(root);
        let (old, new) = (quote("a/", path), quote("b/", path));
        let mode = |content: &Content| if content.is_executable() { "100755" } else { "100644" };
        let (mode_line, from, to) = match (&self.before.content, &self.after) {
            (None, Some(created)) => {
                (format!("new file mode {}\n", mode(created)), "/dev/null", &*new)
            }
            (Some(removed), None) => {
                (format!("deleted file mode {}\n", mode(removed)), &*old, "/dev/null")
            }
            _ => (String::new(), &*old, &*new),
        };
        let mut diff = format!("diff --git {old} {new}\n{mode_line}").into_bytes();
        let hunks = self.hunks();
        if !hunks.is_empty() {
            diff.extend(format!("--- {from}\n+++ {to}\n").bytes().chain(hunks));
        }
        diff
    }

    /// The diff without headers.
    pub fn hunks(&self) -> Vec<u8> {
        let after = self.after.as_ref().map_or(&[][..], |content| &content.bytes);
        // For git only a line feed ends a line. `similar` would also split at a lone CR.
        let [old, new] = [self.before.bytes(), after]
            .map(|bytes| bytes.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
        let mut hunks = Vec::new();
        for ops in group_diff_ops(capture_diff_slices(Algorithm::Myers, &old, &new), CONTEXT) {
            hunks.extend(format!("{}\n", UnifiedHunkHeader::new(&ops)).bytes());
            for line in ops.iter().flat_map(|op| op.iter_changes(&old, &new)) {
                hunks.push(match line.tag() {
                    ChangeTag::Equal => b' ',
                    ChangeTag::Delete => b'-',
                    ChangeTag::Insert => b'+',
                });
                hunks.extend(line.value());
                if !line.value().ends_with(b"\n") {
                    hunks.extend(b"\n\\ No newline at end of file\n");
                }
            }
        }
        hunks
    }
}

/// A path as git writes it in a header: in C's quotes if it is not plain.
fn quote(prefix: &str, path: &Path) -> String {
    let is_plain = |byte: u8| byte.is_ascii_graphic() && !matches!(byte, b'"' | b'\\');
    let bytes = path.as_os_str().as_bytes();
    let escape = |&byte: &u8| {
        if is_plain(byte) { char::from(byte).to_string() } else { format!("\\{byte:03o}") }
    };
    let name: String = bytes.iter().map(escape).collect();
    if name.len() == bytes.len() {
        format!("{prefix}{name}")
    } else {
        format!("\"{prefix}{name}\"")
    }
}
