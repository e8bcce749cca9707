//! The vexillum block: its markers, its text, and the state that it is found in.

use std::ops::Range;

use strum::{EnumString, VariantNames};
use whatlang::{Detector, Lang};

use crate::scaffold::digest::{self, Syntax};
use crate::scaffold::text::{Code, Line, Source, with_line_feeds};
use crate::store::short_hash;

/// The version of the markers' syntax and of the hash, not of the text between them.
const VERSION: u32 = 1;
const END: &str = "<!-- END VEXILLUM -->";

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, VariantNames)]
pub enum Language {
    #[strum(serialize = "en")]
    English,
    #[strum(serialize = "es")]
    Spanish,
}

impl Language {
    /// Spanish if `text` clearly is, and else English.
    pub fn of(text: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text);
        // Among all languages a short text is rarely sure, and between two, Italian is Spanish.
        let is_clear = Detector::with_allowlist(vec![Lang::Eng, Lang::Spa]).detect(&text);
        let is_spanish = whatlang::detect_lang(&text) == Some(Lang::Spa)
            && is_clear.is_some_and(|info| info.confidence() > 0.5);
        if is_spanish { Self::Spanish } else { Self::English }
    }

    fn body(self) -> &'static str {
        match self {
            Self::English => include_str!("../assets/block.en.md"),
            Self::Spanish => include_str!("../assets/block.es.md"),
        }
    }

    pub fn digest(self) -> String {
        Syntax::Markdown.digest(self.body().as_bytes())
    }

    /// The whole block, without the last line end.
    pub fn block(self) -> String {
        let (body, hash) = (self.body().trim_end(), hash(self.body().as_bytes()));
        format!("<!-- BEGIN VEXILLUM v:{VERSION} hash:{hash} -->\n{body}\n{END}")
    }
}

/// A whole pair of markers.
#[derive(Clone, Debug)]
pub struct Block {
    /// Its lines, with the markers and the last line end.
    pub lines: Range<usize>,
    /// The same, less that line end.
    pub span: Range<usize>,
    pub body: Range<usize>,
    version: Option<u32>,
    hash: Option<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum State {
    Current,
    /// As some vx wrote it, but another text or language.
    Stale,
    /// Edited since, and not just formatted.
    Drifted,
    /// In a form that only a later vx can judge.
    Newer,
}

impl Block {
    /// `recorded` is the digest of the block that vx last put into this file.
    pub fn state(&self, source: &Source, language: Language, recorded: Option<&str>) -> State {
        let body = source.slice(self.body.clone());
        let digest = Syntax::Markdown.digest(body);
        let earlier = [recorded, self.hash.as_deref().and_then(digest::of_v0_1)];
        let is_unedited = self.hash == Some(hash(body))
            || earlier.contains(&Some(&digest))
            || [Language::English, Language::Spanish].map(Language::digest).contains(&digest);
        if self.version > Some(VERSION) {
            State::Newer
        } else if !is_unedited {
            State::Drifted
        } else if self.version == Some(VERSION) && digest == language.digest() {
            State::Current
        } else {
            State::Stale
        }
    }
}

/// The markers of a file.
#[derive(Default)]
pub struct Markers {
    /// The first whole pair.
    pub block: Option<Block>,
    /// Later pairs and lone markers, as whole lines and in order. With any, the file is malformed.
    pub strays: Vec<Range<usize>>,
}

impl Markers {
    pub fn of(source: &Source) -> Self {
        let code = Code::of(source);
        let is_quoted = |line: &Line| code.around(line.span.start + line.text.trim_end().len() - 1);
        let (mut markers, mut open) = (Self::default(), None::<Line>);
        for line in source.lines() {
            let begins = begin_fields(line.text).is_some();
            if !(begins || line.text.trim() == END) || is_quoted(&line).is_some() {
                continue;
            }
            if begins {
                // An end pairs with the nearest beginning, so the least text counts as ours.
                markers.strays.extend(open.replace(line).map(|lone| lone.span));
            } else if let Some(begin) = open.take() {
                markers.pair(&begin, &line);
            } else {
                markers.strays.push(line.span);
            }
        }
        markers.strays.extend(open.map(|lone| lone.span));
        markers
    }

    fn pair(&mut self, begin: &Line, end: &Line) {
        let lines = begin.span.start..end.span.end;
        if self.block.is_some() {
            return self.strays.push(lines);
        }
        let fields = begin_fields(begin.text).unwrap_or_default();
        let field = |name| fields.split_whitespace().find_map(|field| field.strip_prefix(name));
        self.block = Some(Block {
            span: lines.start..end.span.start + end.text.len(),
            lines,
            body: begin.span.end..end.span.start,
            version: field("v:").and_then(|version| version.parse().ok()),
            hash: field("hash:").map(str::to_owned),
        });
    }

    pub fn are_absent(&self) -> bool {
        self.block.is_none() && self.strays.is_empty()
    }
}

/// What a BEGIN marker says beside its name.
fn begin_fields(line: &str) -> Option<&str> {
    let fields = line.trim().strip_prefix("<!-- BEGIN VEXILLUM ")?.strip_suffix("-->")?;
    (!fields.contains("-->")).then_some(fields)
}

fn hash(body: &[u8]) -> String {
    let mut body = with_line_feeds(body);
    while body.pop_if(|byte| *byte == b'\n').is_some() {}
    short_hash(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_body_is_short_and_is_known_by_its_language() {
        for language in [Language::English, Language::Spanish] {
            assert!(language.body().lines().count() < 40);
            assert_eq!(Language::of(language.body().as_bytes()), language);
        }
    }

    #[test]
    fn only_text_that_is_clearly_spanish_counts_as_spanish() {
        let spanish = "# Notas\n\nEjecuta siempre las pruebas antes de confirmar los cambios.";
        assert_eq!(Language::of(spanish.as_bytes()), Language::Spanish);
        for other in [
            "",
            "# app",
            "Use pnpm. No semicolons.",
            "Esegui sempre i test prima di confermare le modifiche, e non toccare la cartella.",
            "Execute sempre os testes antes de confirmar as alterações, e não mexa na pasta.",
        ] {
            assert_eq!(Language::of(other.as_bytes()), Language::English, "{other}");
        }
    }
}
