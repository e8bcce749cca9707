//! An issue or a pull request, as a user names it.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use derive_more::Display;
use serde_with::DeserializeFromStr;

use super::site::RepositoryAddress;
use crate::git::Address;
use crate::refusal::refusal;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Topic {
    #[display("an issue")]
    Issue,
    #[display("a pull request")]
    PullRequest,
}

/// `123`, `#123`, or the address of its page.
#[derive(Clone, Debug, DeserializeFromStr)]
pub struct Link {
    pub number: u64,
    /// What the address is of, and its part up to the repository's name.
    page: Option<(Topic, Address)>,
}

impl Link {
    /// Its repository, which is `usual` or another on that site.
    pub fn repository(&self, topic: Topic, usual: &RepositoryAddress) -> Result<RepositoryAddress> {
        let Some((its, address)) = &self.page else { return Ok(usual.clone()) };
        ensure!(*its == topic, "that is the address of {its}, and not of {topic}");
        let site = usual.site.address()?;
        // A login is for the project's own forge alone.
        let slug = address.below(&site.path).filter(|_| address.host == site.host);
        let slug = slug.with_context(|| {
            refusal!("that is not on {}, which is this project's forge", usual.site.url)
                .hint("give its number, or put its text in the prompt")
        })?;
        Ok(usual.site.repository(slug))
    }
}

impl FromStr for Link {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let number = |digits: &str| digits.parse().ok().filter(|&number| number > 0);
        let of_page = || {
            let address: Address = text.parse().ok()?;
            let parts: Vec<_> = address.path.split('/').filter(|part| *part != "-").collect();
            (2..parts.len().checked_sub(1)?).rev().find_map(|at| {
                let topic = match parts[at] {
                    "issues" | "work_items" => Topic::Issue,
                    "pull" | "pulls" | "merge_requests" => Topic::PullRequest,
                    _ => return None,
                };
                let repository = Address { path: parts[..at].join("/"), ..address.clone() };
                Some(Self { number: number(parts[at + 1])?, page: Some((topic, repository)) })
            })
        };
        let bare = number(text.strip_prefix(['#', '!']).unwrap_or(text));
        let link = bare.map(|number| Self { number, page: None }).or_else(of_page);
        link.context("expected a number, or the address of its page")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_page_of_it_names_it_but_only_on_the_projects_own_forge() {
        let usual = RepositoryAddress::on_github("https://forge.test/acme/app").unwrap();
        let read = |text: &str, topic| {
            let link: Link = text.parse().ok()?;
            Some(format!("{}#{}", link.repository(topic, &usual).ok()?.slug, link.number))
        };
        for (text, topic, expected) in [
            ("#7", Topic::Issue, Some("acme/app#7")),
            ("https://forge.test/a/b/pull/8/files?w=1", Topic::PullRequest, Some("a/b#8")),
            ("https://forge.test/a/b/c/-/issues/9#note_1", Topic::Issue, Some("a/b/c#9")),
            ("https://forge.test/a/b/pulls/8", Topic::Issue, None),
            ("https://other.test/a/b/issues/8", Topic::Issue, None),
            ("https://forge.test/a/b/issues", Topic::Issue, None),
            ("0", Topic::Issue, None),
        ] {
            assert_eq!(read(text, topic).as_deref(), expected, "{text}");
        }
    }
}
