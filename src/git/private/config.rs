//! The user's git config, as a sandbox may see it.

use std::path::PathBuf;

use anyhow::Result;

use crate::git::Worktree;
use crate::git::program::Run;
use crate::git::repo::config;
use crate::secrets;

/// The prefixes of keys that describe the user's own git directory, or name what the sandbox lacks.
const LEFT_OUT: [&str; 11] = [
    "core.bare",
    "core.fsmonitor",
    "core.repositoryformatversion",
    "core.worktree",
    "extensions.",
    "gpg.",
    "http.",
    "include.",
    "includeif.",
    "lfs.storage",
    "user.signingkey",
];

/// The keys that name a file or a folder which git reads.
const PATHS: [&str; 4] =
    ["commit.template", "core.attributesfile", "core.excludesfile", "core.hookspath"];

/// The sandbox has no key to sign with, and must not take borrowed objects for its own.
const OVERRIDES: &str = "[commit]\n\tgpgsign = false\n[tag]\n\tgpgsign = false\n\
                         [gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n";

/// Two config files, with each include resolved as it is for the camp, and no secret.
#[derive(Default)]
pub struct SharedConfig {
    pub global: String,
    pub repository: String,
    /// The values of [`PATHS`], as written.
    pub paths: Vec<PathBuf>,
}

impl SharedConfig {
    pub fn of(worktree: &Worktree) -> Result<Self> {
        Ok(Self::parse(&worktree.git()?.list_config().arg("--show-scope").text()?))
    }

    fn parse(listed: &str) -> Self {
        let (mut shared, fields) = (Self::default(), listed.split('\0').collect::<Vec<_>>());
        for [scope, entry] in fields.as_chunks().0 {
            let (key, value) = entry.split_once('\n').unwrap_or((entry, "true"));
            let Some((start, name)) = key.rsplit_once('.') else { continue };
            let (section, subsection) = start.split_once('.').unwrap_or((start, ""));
            if LEFT_OUT.iter().any(|start| key.starts_with(start))
                || [section, name].into_iter().any(secrets::is_secret)
            {
                continue;
            }
            shared.paths.extend(PATHS.contains(&key).then(|| value.into()));
            let file = match *scope {
                "system" | "global" => &mut shared.global,
                _ => &mut shared.repository,
            };
            let subsection = Some(subsection).filter(|it| !it.is_empty());
            let subsection = subsection.map(|it| format!(" {}", quoted(it))).unwrap_or_default();
            file.extend(["[", section, &subsection, "]\n\t", name, " = ", &quoted(value), "\n"]);
        }
        shared.global += OVERRIDES;
        shared.repository += OVERRIDES;
        shared
    }
}

fn quoted(text: &str) -> String {
    config::quoted(&secrets::without_logins(text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_keeps_the_identity_and_no_secret() {
        let shared = SharedConfig::parse(
            "global\0user.name\nA \"B\"\0global\0github.token\nt\0global\0credential.helper\nstore\0\
             global\0url.https://t@h/.insteadof\nh:\0global\0core.excludesfile\n~/ignore\0\
             local\0http.https://h/.extraheader\nAuthorization: t\0local\0core.filemode\0\
             local\0remote.origin.url\nhttps://me:t@h/r\0",
        );
        expect_test::expect![[r#"
            [user]
            	name = "A \"B\""
            [url "https://h/"]
            	insteadof = "h:"
            [core]
            	excludesfile = "~/ignore"
            [core]
            	filemode = "true"
            [remote "origin"]
            	url = "https://h/r"
        "#]]
        .assert_eq(&(shared.global + &shared.repository).replace(OVERRIDES, ""));
        assert_eq!(shared.paths, [PathBuf::from("~/ignore")]);
    }
}
