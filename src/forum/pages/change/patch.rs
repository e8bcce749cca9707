//! Reading git's unified diff.

/// One file's part of a patch.
#[derive(Debug, Default)]
pub struct FilePatch<'a> {
    header: &'a str,
    pub is_new: bool,
    pub is_deleted: bool,
    /// The modes, where they differ.
    pub old_mode: Option<&'a str>,
    pub new_mode: Option<&'a str>,
    /// It names the file's two contents.
    pub blobs: &'a str,
    pub hunks: Vec<Hunk<'a>>,
    pub bytes: usize,
}

#[derive(Debug, Default)]
pub struct Hunk<'a> {
    /// The function or section that it lies in.
    pub heading: &'a str,
    pub lines: Vec<Line<'a>>,
}

/// An added line has no old number, and a removed one no new number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Line<'a> {
    pub old: Option<usize>,
    pub new: Option<usize>,
    /// With its carriage return, if it has one.
    pub text: &'a str,
    pub lacks_newline: bool,
}

/// The files, in the order in which `git diff --numstat` lists them.
pub fn parse(patch: &str) -> Vec<FilePatch<'_>> {
    let mut files: Vec<FilePatch> = Vec::new();
    let (mut old, mut new, mut in_hunk) = (0, 0, false);
    for line in patch.split_terminator('\n') {
        if line.starts_with("diff --git ") {
            in_hunk = false;
            // A file that became a link is shown as a deletion and an addition.
            if files.last().is_none_or(|file| file.header != line) {
                files.push(FilePatch { header: line, ..FilePatch::default() });
            }
        }
        let Some(file) = files.last_mut() else { continue };
        file.bytes += line.len();
        if let Some((starts, heading)) = hunk_header(line) {
            ([old, new], in_hunk) = (starts, true);
            file.hunks.push(Hunk { heading, lines: Vec::new() });
        } else if let Some(Hunk { lines, .. }) = file.hunks.last_mut().filter(|_| in_hunk) {
            let (sign, text) = line.split_at_checked(1).unwrap_or((" ", ""));
            if let ("\\", Some(last)) = (sign, lines.last_mut()) {
                last.lacks_newline = true;
                continue;
            }
            let take = |number: &mut usize| std::mem::replace(number, *number + 1);
            let (old, new) =
                ((sign != "+").then(|| take(&mut old)), (sign != "-").then(|| take(&mut new)));
            lines.push(Line { old, new, text, lacks_newline: false });
        } else {
            file.is_new |= line.starts_with("new file");
            file.is_deleted |= line.starts_with("deleted file");
            file.blobs = line.strip_prefix("index ").unwrap_or(file.blobs);
            file.old_mode = line.strip_prefix("old mode ").or(file.old_mode);
            file.new_mode = line.strip_prefix("new mode ").or(file.new_mode);
        }
    }
    files
}

/// Reads `@@ -12,7 +12,8 @@ heading`.
fn hunk_header(line: &str) -> Option<([usize; 2], &str)> {
    let (ranges, heading) = line.strip_prefix("@@ -")?.split_once(" @@")?;
    let (old, new) = ranges.split_once(" +")?;
    let start = |range: &str| range.split(',').next()?.parse().ok();
    Some(([start(old)?, start(new)?], heading.trim()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fuzz::{config, one_of};

    fn file() -> impl Strategy<Value = String> {
        let line = one_of(&[
            "",
            "é",
            "-- a/b",
            "++ b/b",
            "@@ -1 +1 @@",
            "diff --git a/b b/b",
            "\\ x",
            "new file",
        ]);
        prop::collection::vec(line, 0..20).prop_map(|lines| lines.join("\n"))
    }

    proptest! {
        #![proptest_config(config())]

        #[test]
        fn each_line_has_the_numbers_that_it_has_in_its_files(old in file(), new in file()) {
            let diff = similar::TextDiff::from_lines(&old, &new);
            let patch = format!("diff --git a/a b/a\n{}", diff.unified_diff().context_radius(1).header("a/a", "b/a"));
            let files = parse(&patch);
            prop_assert!(files.len() == 1 && !files[0].is_new);
            prop_assert_eq!(files[0].hunks.is_empty(), old == new);
            for line in files[0].hunks.iter().flat_map(|hunk| &hunk.lines) {
                for (number, file) in [(line.old, &old), (line.new, &new)] {
                    let found = number.map(|number| file.lines().nth(number - 1));
                    prop_assert!(found.is_none_or(|found| found == Some(line.text)), "{patch}");
                }
            }
        }
    }

    #[test]
    fn lines_that_look_like_headers_are_lines_and_each_knows_its_numbers() {
        let patch = "diff --git a/a b/a\n--- a/a\n+++ b/a\n@@ -7,2 +9,2 @@ fn a\n same\r\n--- a/b\n\
                     +diff --git a/b b/b\n\\ No newline at end of file\n\
                     diff --git a/l b/l\ndeleted file mode 100644\n@@ -1 +0,0 @@\n-x\n\
                     diff --git a/l b/l\nnew file mode 120000\n--- /dev/null\n+++ b/l\n@@ -0,0 +1 @@\n+a\n";

        let [text, retyped] = &parse(patch)[..] else { panic!("{:?}", parse(patch)) };

        let line = |old, new, text, lacks_newline| Line { old, new, text, lacks_newline };
        let expected = [
            line(Some(7), Some(9), "same\r", false),
            line(Some(8), None, "-- a/b", false),
            line(None, Some(10), "diff --git a/b b/b", true),
        ];
        assert_eq!((text.hunks[0].heading, &text.hunks[0].lines[..]), ("fn a", &expected[..]));
        assert_eq!(retyped.hunks.iter().map(|hunk| hunk.lines.len()).collect::<Vec<_>>(), [1, 1]);
    }
}
