//! The lines of one file's change, unified or side by side.

use std::collections::BTreeSet;
use std::ops::Range;

use maud::{Markup, html};
use similar::{Algorithm, DiffTag, capture_diff_slices, diff_ratio};

use super::highlight::Highlighter;
use super::patch::{FilePatch, Line};
use crate::words::counted;

/// The browser lays out only the blocks of lines that are in view.
const LINES_PER_BLOCK: usize = 100;
/// How many lines one press unfolds.
const UNFOLD: usize = 20;
/// In lines that are longer, or less alike, no words are marked.
const MAX_COMPARED: usize = 500;
const LEAST_LIKENESS: f32 = 0.5;

#[derive(Hash)]
pub struct Table<'a> {
    pub path: &'a str,
    pub is_split: bool,
    /// Unchanged lines that are wanted, by their first and last number on the new side.
    pub unfolded: Vec<(usize, usize)>,
    /// The lines that have changed since the general last sent.
    pub fresh: BTreeSet<usize>,
}

enum Stretch<'a> {
    Shown(Vec<Line<'a>>),
    /// By their numbers on the new side, with the heading of what follows.
    Folded(Range<usize>, &'a str),
}

impl Table<'_> {
    /// `contents` is the file as it is on the new side.
    pub fn draw(&self, patch: &FilePatch, contents: &str) -> Markup {
        let shows_ends = mixes_line_ends(patch);
        html! {
            div.hunks.split[self.is_split] data-forum-ignore {
                @for stretch in self.stretches(patch, contents) {
                    @match stretch {
                        Stretch::Folded(lines, heading) => (gap(&lines, heading)),
                        Stretch::Shown(lines) => {
                            @for block in self.rows(&lines, shows_ends).chunks(LINES_PER_BLOCK) {
                                div.block style={ "--lines:" (block.len()) } { @for row in block { (row) } }
                            }
                        }
                    }
                }
            }
        }
    }

    fn stretches<'a>(&self, patch: &FilePatch<'a>, contents: &'a str) -> Vec<Stretch<'a>> {
        let texts: Vec<_> = contents.split_terminator('\n').collect();
        let (mut stretches, mut old, mut new) = (Vec::new(), 1, 1);
        let hunks = patch.hunks.iter().map(|hunk| (&hunk.lines[..], hunk.heading));
        for (lines, heading) in hunks.chain([(&[][..], "")]) {
            let end = lines.iter().find_map(|line| line.new).unwrap_or(texts.len() + 1);
            let between = (new..end).zip(old..).filter_map(|(new, old)| {
                Some(Line {
                    old: Some(old),
                    new: Some(new),
                    text: texts.get(new - 1)?,
                    lacks_newline: false,
                })
            });
            let is_wanted = |number| {
                self.unfolded.iter().any(|&(first, last)| (first..=last).contains(&number))
            };
            let between = between.map(|line| (line, line.new.filter(|&it| !is_wanted(it))));
            for (line, folded) in
                between.chain(lines.iter().map(|&line| (line, None))).collect::<Vec<_>>()
            {
                (old, new) = (line.old.map_or(old, |it| it + 1), line.new.map_or(new, |it| it + 1));
                match (stretches.last_mut(), folded) {
                    (Some(Stretch::Shown(lines)), None) => lines.push(line),
                    (Some(Stretch::Folded(lines, _)), Some(_)) => lines.end = new,
                    (_, None) => stretches.push(Stretch::Shown(vec![line])),
                    (_, Some(number)) => stretches.push(Stretch::Folded(number..new, heading)),
                }
            }
        }
        stretches
    }

    fn rows(&self, lines: &[Line], shows_ends: bool) -> Vec<Markup> {
        let [mut old, mut new] = [(); 2].map(|()| Highlighter::new(self.path));
        let has_removals = lines.iter().any(|line| line.new.is_none());
        let is_change = |line: &Line| line.old.is_none() || line.new.is_none();
        let draw = |line: &Line, code: &Markup, [old, new]: [Option<usize>; 2]| {
            let is_fresh = new.is_some_and(|it| self.fresh.contains(&it));
            let has_return = shows_ends && is_change(line) && line.text.ends_with('\r');
            html! {
                div.line.added[line.old.is_none()].removed[line.new.is_none()].unended[line.lacks_newline]
                    .crlf[has_return].fresh[is_fresh] { i data-old=[old] data-new=[new] {} code { (code) } }
            }
        };
        let mut rows = Vec::new();
        for run in lines.chunk_by(|one, next| is_change(one) && is_change(next)) {
            if let [line] = run
                && !is_change(line)
            {
                if has_removals {
                    old.line(text_of(line), &[]);
                }
                let code = new.line(text_of(line), &[]);
                rows.push(if self.is_split {
                    html! { div.pair { (draw(line, &code, [line.old, None])) (draw(line, &code, [None, line.new])) } }
                } else {
                    draw(line, &code, [line.old, line.new])
                });
                continue;
            }
            let (removed, added): (Vec<&Line>, Vec<&Line>) =
                run.iter().partition(|line| line.new.is_none());
            let marks: Vec<_> = removed
                .iter()
                .zip(&added)
                .map(|(old, new)| changed_words([old, new].map(|it| text_of(it))))
                .collect();
            let side = |lines: &[&Line], highlighter: &mut Highlighter, side: usize| -> Vec<_> {
                let lines = lines.iter().enumerate().map(|(at, line)| {
                    let marked = marks.get(at).map_or(&[][..], |it| &it[side]);
                    draw(line, &highlighter.line(text_of(line), marked), [line.old, line.new])
                });
                lines.collect()
            };
            let sides = [side(&removed, &mut old, 0), side(&added, &mut new, 1)];
            if self.is_split {
                rows.extend((0..removed.len().max(added.len())).map(|at| {
                    html! { div.pair { @for side in &sides { @if let Some(line) = side.get(at) { (line) } @else { div.blank {} } } } }
                }));
            } else {
                rows.extend(sides.into_iter().flatten());
            }
        }
        rows
    }
}

fn text_of<'a>(line: &Line<'a>) -> &'a str {
    line.text.strip_suffix('\r').unwrap_or(line.text)
}

/// Whether some of its lines end in CRLF and others do not.
pub fn mixes_line_ends(patch: &FilePatch) -> bool {
    let lines = patch.hunks.iter().flat_map(|hunk| &hunk.lines).filter(|line| !line.lacks_newline);
    lines.map(|line| line.text.ends_with('\r')).collect::<BTreeSet<_>>().len() > 1
}

fn gap(lines: &Range<usize>, heading: &str) -> Markup {
    let unfold = |label: &str, title: &str, first: usize, end: usize| {
        html! { button.quiet type="button" title=(title) data-unfold={ (first) "," (end - 1) } { (label) } }
    };
    let all = format!("{} unchanged", counted(lines.len(), "line"));
    html! {
        div.gap {
            @if lines.len() > UNFOLD {
                (unfold("↓", "Show the lines after those above", lines.start, lines.start + UNFOLD))
                (unfold("↑", "Show the lines before those below", lines.end - UNFOLD, lines.end))
            }
            (unfold(&all, "Show them all", lines.start, lines.end))
            span { (heading) }
        }
    }
}

/// The bytes of each line that the other lacks.
fn changed_words(lines: [&str; 2]) -> [Vec<Range<usize>>; 2] {
    if lines.iter().any(|line| line.len() > MAX_COMPARED) {
        return Default::default();
    }
    let [old, new] = lines.map(words);
    let steps = capture_diff_slices(Algorithm::Myers, &old, &new);
    if diff_ratio(&steps, old.len(), new.len()) < LEAST_LIKENESS {
        return Default::default();
    }
    let changes = || steps.iter().filter(|step| step.tag() != DiffTag::Equal);
    let bytes = |words: &[&str], range: Range<usize>| {
        let [start, end] =
            [range.start, range.end].map(|at| words[..at].iter().map(|it| it.len()).sum());
        (start < end).then_some(start..end)
    };
    [
        changes().filter_map(|step| bytes(&old, step.old_range())).collect(),
        changes().filter_map(|step| bytes(&new, step.new_range())).collect(),
    ]
}

/// Names, numbers and runs of spaces, and each other character by itself.
fn words(mut line: &str) -> Vec<&str> {
    let is_in_name = |it: char| it.is_alphanumeric() || it == '_';
    std::iter::from_fn(|| {
        let first = line.chars().next()?;
        let goes_on =
            |it: char| if is_in_name(first) { is_in_name(it) } else { first == ' ' && it == ' ' };
        let rest = line[first.len_utf8()..].trim_start_matches(goes_on);
        let word;
        (word, line) = line.split_at(line.len() - rest.len());
        Some(word)
    })
    .collect()
}

#[cfg(test)]
mod tests {
    use super::changed_words;

    #[test]
    fn only_the_words_that_differ_are_marked_and_only_in_lines_that_are_alike() {
        let lines = ["let é = wait(100);", "let é = wait(200, now);"];
        let marked = |side: usize| {
            changed_words(lines)[side].iter().map(|it| &lines[side][it.clone()]).collect::<Vec<_>>()
        };
        assert_eq!([marked(0), marked(1)], [["100"], ["200, now"]]);
        assert_eq!(changed_words(["return;", "let total = a + b"]).map(|it| it.len()), [0, 0]);
    }
}
