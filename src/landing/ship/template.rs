//! A repository's template for pull requests.
//!
//! `vx` writes under the headings that it has something for. It ticks no box, since it cannot know.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::text::LONGEST_PART;
use crate::excerpt;
use crate::git::{Repo, TreeId};
use crate::store::input;

const NAME: &str = "pull_request_template.md";

/// Each folder in which a forge looks, and the file's name there in any case.
const PLACES: [(&str, &str); 6] = [
    (".forgejo", NAME),
    (".gitea", NAME),
    (".github", NAME),
    (".gitlab/merge_request_templates", "default.md"),
    ("", NAME),
    ("docs", NAME),
];

const FOR_STORY: [&str; 6] = ["summary", "description", "what", "changes", "overview", "purpose"];
const FOR_VERDICT: [&str; 3] = ["test", "verif", "validat"];

#[derive(Default)]
pub struct Template(String);

/// A heading in lower case, and where the text under it ends.
struct Section {
    heading: String,
    end: usize,
}

impl Template {
    pub fn find(repo: &Repo, tree: TreeId) -> Option<Self> {
        PLACES.into_iter().find_map(|(folder, name)| {
            let names = if folder.is_empty() {
                repo.names_in(tree).ok()
            } else {
                repo.names_below(tree, folder)
            };
            let name = names?.into_iter().find(|it| it.eq_ignore_ascii_case(name))?;
            let path = format!("{folder}/{name}");
            let path = path.trim_start_matches('/');
            Some(Self::new(&input::decode(path, &repo.file_in(tree, path)?).ok()?))
        })
    }

    fn new(text: &str) -> Self {
        let text = text.replace("\r\n", "\n");
        // Gitea's may begin with settings for its own form.
        let mut events =
            Parser::new_ext(&text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS).into_offset_iter();
        let start = match events.next() {
            Some((Event::Start(Tag::MetadataBlock(_)), range)) => range.end,
            _ => 0,
        };
        Self(excerpt::start(&text[start..], LONGEST_PART))
    }

    /// With no heading for it, the `story` comes first and the `verdict` last.
    pub fn filled(&self, story: &str, closing: Option<&str>, verdict: &str) -> String {
        let (Self(text), sections) = (self, self.sections());
        let place = |words: &[&str], taken: Option<usize>| {
            let fits = |it: &&Section| {
                Some(it.end) != taken && words.iter().any(|word| it.heading.contains(word))
            };
            sections.iter().find(fits).map(|section| section.end)
        };
        let of_verdict = place(&FOR_VERDICT, None);
        let story = [story, closing.unwrap_or_default()].join("\n\n");
        let mut insertions = [
            (place(&FOR_STORY, of_verdict).unwrap_or(0), story.as_str()),
            (of_verdict.unwrap_or(text.len()), verdict),
        ];
        insertions.sort_by_key(|&(at, _)| at);
        let [(first, one), (second, other)] = insertions;
        let parts =
            [&text[..first], one, &text[first..second], other, &text[second..]].map(str::trim);
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
    }

    fn sections(&self) -> Vec<Section> {
        let mut sections: Vec<Section> = Vec::new();
        for (event, range) in Parser::new(&self.0).into_offset_iter() {
            if let Event::End(TagEnd::Heading(_)) = event {
                if let Some(before) = sections.last_mut() {
                    before.end = range.start;
                }
                sections.push(Section { heading: self.0[range].to_lowercase(), end: self.0.len() });
            }
        }
        sections
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_story_and_the_verdict_go_under_their_headings_or_around_the_rest() {
        for (template, expected) in [
            ("", "Story\n\nCloses #1\n\nVerdict"),
            ("- [ ] Signed\n", "Story\n\nCloses #1\n\n- [ ] Signed\n\nVerdict"),
            (
                "---\r\nname: x\r\n---\r\n## What was tested?\r\n\r\n## Summary\r\n<!-- Why? -->\r\n```\r\n# test\r\n```\r\n## Checklist\r\n- [ ] Docs",
                "## What was tested?\n\nVerdict\n\n## Summary\n<!-- Why? -->\n```\n# test\n```\n\nStory\n\nCloses #1\n\n## Checklist\n- [ ] Docs",
            ),
        ] {
            assert_eq!(
                Template::new(template).filled("Story", Some("Closes #1"), "Verdict"),
                expected
            );
        }
    }
}
