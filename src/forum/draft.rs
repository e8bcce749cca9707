//! The one draft of a review, which several tabs may have written in while they could not see each other.

use std::ops::Range;

use similar::DiffableStr;

/// The words `replaced` of the common text, and what stands for them now.
struct Splice {
    replaced: Range<usize>,
    by: String,
}

impl Splice {
    fn between(old: &[&str], new: &str) -> Self {
        let new = new.tokenize_words();
        let start = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
        let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
        let end = ends.take_while(|(old, new)| old == new).count();
        Self { replaced: start..old.len() - end, by: new[start..new.len() - end].concat() }
    }
}

/// `stored` and `written` were both made of `base`. The result has what either has added.
pub fn merge(base: &str, stored: &str, written: &str) -> String {
    if written == base || written == stored {
        return stored.to_owned();
    }
    if stored == base {
        return written.to_owned();
    }
    let words = base.tokenize_words();
    let mut splices = [stored, written].map(|text| Splice::between(&words, text));
    splices.sort_by_key(|it| (it.replaced.start, it.replaced.end));
    let [first, second] = splices;
    let kept = words.get(first.replaced.end..second.replaced.start).unwrap_or_default().concat();
    let would_join = kept.is_empty()
        && first.by.ends_with(|it: char| !it.is_whitespace())
        && second.by.starts_with(|it: char| !it.is_whitespace());
    let end = first.replaced.end.max(second.replaced.end);
    let middle = if would_join { "\n".to_owned() } else { kept };
    [words[..first.replaced.start].concat(), first.by, middle, second.by, words[end..].concat()]
        .concat()
}

#[cfg(test)]
mod tests {
    use super::merge;

    #[test]
    fn the_words_of_both_tabs_stay() {
        for [base, stored, written, merged] in [
            ["", "one", "two", "one\ntwo"],
            ["Hi", "Hi one", "Hi two", "Hi one two"],
            ["two", "one\ntwo", "two more", "one\ntwo more"],
            ["a b c", "x b c", "a b y", "x b y"],
            ["hello", "help", "", "help"],
            ["sent", "", "sent and more", " and more"],
            ["é", "éa", "éb", "éa\néb"],
        ] {
            assert_eq!(merge(base, stored, written), merged);
        }
    }
}
