//! Code in colours. The page's style sheet gives each class its colour, for light and for dark.

use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use maud::{Markup, html};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line is minified or data, and slow to parse.
const MAX_LINE: usize = 1000;

/// The first that fits a scope gives its class.
const CLASSES: &[(&str, &str)] = &[
    ("comment", "c"),
    ("string", "s"),
    ("constant", "n"),
    ("keyword.operator", ""),
    ("keyword", "k"),
    ("storage", "k"),
    ("variable.language", "k"),
    ("entity.name.function", "f"),
    ("support.function", "f"),
    ("variable.function", "f"),
    ("entity", "t"),
    ("support", "t"),
];

static LANGUAGES: LazyLock<Languages> = LazyLock::new(Languages::load);

struct Languages {
    syntaxes: SyntaxSet,
    classes: Vec<(Scope, &'static str)>,
}

/// Colours the lines of one version of a file, in order.
pub struct Highlighter {
    parser: Option<ParseState>,
    scopes: ScopeStack,
}

impl Languages {
    fn load() -> Self {
        let scope = |name| Scope::new(name).expect("the names are well formed");
        let classes = CLASSES.iter().map(|&(name, class)| (scope(name), class)).collect();
        Self { syntaxes: two_face::syntax::extra_newlines(), classes }
    }

    fn syntax(&self, path: &Path) -> Option<&SyntaxReference> {
        let mut names = [path.file_name(), path.extension()].into_iter().flatten();
        names.find_map(|name| self.syntaxes.find_syntax_by_extension(name.to_str()?))
    }

    fn class(&self, scopes: &ScopeStack) -> &'static str {
        let class_of = |scope: &Scope| self.classes.iter().find(|(it, _)| it.is_prefix_of(*scope));
        scopes.as_slice().iter().rev().find_map(class_of).map_or("", |(_, class)| class)
    }
}

impl Highlighter {
    pub fn new(path: &str) -> Self {
        Self {
            parser: LANGUAGES.syntax(path.as_ref()).map(ParseState::new),
            scopes: ScopeStack::new(),
        }
    }

    /// With the bytes in `marked` set off.
    pub fn line(&mut self, text: &str, marked: &[Range<usize>]) -> Markup {
        let pieces = self.pieces(text).unwrap_or_else(|| vec![("", text.to_owned())]);
        let (mut start, mut cuts) = (0, Vec::new());
        for (class, piece) in &pieces {
            let end = start + piece.len();
            let edges = marked
                .iter()
                .flat_map(|it| [it.start, it.end])
                .filter(|&it| start < it && it < end);
            for edge in edges.chain([end]).collect::<Vec<_>>() {
                cuts.push((
                    *class,
                    &text[start..edge],
                    marked.iter().any(|it| it.contains(&start)),
                ));
                start = edge;
            }
        }
        html! {
            @for (class, text, is_marked) in cuts {
                @if is_marked { mark.(class) { (text) } } @else if class.is_empty() { (text) } @else { span.(class) { (text) } }
            }
        }
    }

    fn pieces(&mut self, text: &str) -> Option<Vec<(&'static str, String)>> {
        let parser = self.parser.as_mut().filter(|_| text.len() <= MAX_LINE)?;
        let line = format!("{text}\n");
        let steps = parser.parse_line(&line, &LANGUAGES.syntaxes).ok()?;
        let mut pieces: Vec<(_, String)> = Vec::new();
        for (range, step) in ScopeRangeIterator::new(&steps, &line) {
            self.scopes.apply(step).ok()?;
            let (class, piece) =
                (LANGUAGES.class(&self.scopes), line[range].trim_end_matches('\n'));
            match pieces.last_mut() {
                Some((last, text)) if *last == class || piece.is_empty() => text.push_str(piece),
                _ => pieces.push((class, piece.to_owned())),
            }
        }
        Some(pieces)
    }
}
