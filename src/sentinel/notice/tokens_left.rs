//! Keeping a notice short, by an estimate of its tokens that errs on the high side.

use crate::words::counted;

const MOST_TOKENS: usize = 390;

/// For the marks around a quoted line.
const PER_LINE: usize = 3;

pub struct TokensLeft(usize);

impl TokensLeft {
    /// What is left beside `fixed`.
    pub fn beside(fixed: &[&str]) -> Self {
        Self(MOST_TOKENS.saturating_sub(fixed.iter().map(|text| cost(text)).sum()))
    }

    /// The first of `lines` that fit in `percent` of what is left, and a line that counts the others.
    pub fn first(&mut self, percent: usize, lines: &[String], noun: &str) -> Vec<String> {
        let mut share = self.0 * percent / 100;
        let fits =
            |line: &&String| share.checked_sub(cost(line)).map(|left| share = left).is_some();
        let mut kept: Vec<_> = lines.iter().take_while(fits).cloned().collect();
        if let more @ 1.. = lines.len() - kept.len()
            && !kept.is_empty()
        {
            kept.push(format!("and {}", counted(more, &format!("more {noun}"))));
        }
        self.spend(kept)
    }

    /// As much of `text` as fits in `percent` of what is left. `cut` is one of [`excerpt`](crate::excerpt)'s.
    pub fn part(
        &mut self,
        percent: usize,
        text: &str,
        cut: fn(&str, usize) -> String,
    ) -> Vec<String> {
        let (share, mut bytes) = (self.0 * percent / 100, text.len().min(MOST_TOKENS * 5));
        loop {
            let part = cut(text, bytes);
            let lines =
                part.split(['\n', '\u{2028}', '\u{2029}']).filter(|it| !it.trim().is_empty());
            let lines: Vec<_> = lines.map(str::to_owned).collect();
            if bytes == 0 || lines.iter().map(|line| cost(line)).sum::<usize>() <= share {
                return self.spend(lines);
            }
            bytes = bytes * 15 / 16;
        }
    }

    fn spend(&mut self, lines: Vec<String>) -> Vec<String> {
        self.0 = self.0.saturating_sub(lines.iter().map(|line| cost(line)).sum());
        lines
    }
}

/// Signs and other scripts cost more than letters.
fn cost(line: &str) -> usize {
    let words: usize = line.split(|c: char| !c.is_ascii_alphanumeric()).map(word_cost).sum();
    let others = line.chars().filter(|c| !c.is_ascii_alphanumeric() && *c != ' ');
    PER_LINE + words + others.map(|c| c.len_utf8().div_ceil(2)).sum::<usize>()
}

/// A short word is one token, and a long one several. A hash or a number is nearly one a character.
fn word_cost(word: &str) -> usize {
    let is_plain = word.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
    if is_plain { word.len().div_ceil(6) } else { (word.len() * 4).div_ceil(5) }
}
