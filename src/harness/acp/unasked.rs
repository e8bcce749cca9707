//! What a guarded agent may do without anybody's being asked, though it asks itself.

use std::path::{Component, Path, PathBuf};

use crate::harness::launch::GIT_COMMANDS;

/// Whether `line` runs nothing but [`GIT_COMMANDS`], with arguments that a shell takes as they are.
pub fn is_plain_git(line: &str) -> bool {
    let (mut quote, mut unquoted) = (None, String::new());
    for c in line.trim().chars() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('"'), '$' | '`' | '\\') => return false,
            (Some(_), _) => {}
            (None, '\'' | '"') => {
                quote = Some(c);
                unquoted.push('_');
            }
            (None, _) => unquoted.push(c),
        }
    }
    let is_allowed = |command: &str| {
        let rest = command.trim().strip_prefix("git ").unwrap_or_default();
        let mut arguments = GIT_COMMANDS.iter().filter_map(|name| rest.strip_prefix(name));
        arguments.any(|rest| rest.is_empty() || rest.starts_with(' '))
            && rest.chars().all(|c| c.is_alphanumeric() || " -_./=:,@+~^*".contains(c))
    };
    // With this flag, `git diff` and `git log` write to any file.
    let writes_anywhere = line.replace(['\'', '"'], "").contains("--output");
    quote.is_none() && !writes_anywhere && unquoted.split("&&").all(is_allowed)
}

pub fn is_within(folders: &[PathBuf], path: &Path) -> bool {
    folders.iter().any(|folder| path.starts_with(folder))
        && path.components().all(|part| part != Component::ParentDir)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_git_with_plain_arguments_goes_unasked() {
        for line in ["git status", "git add -A && git commit -m \"Fix (a); b\n\nc's\" -m '$d'"] {
            assert!(is_plain_git(line), "{line}");
        }
        for line in [
            "git push",
            "git difftool",
            "git log\nrm a",
            "git add a; rm a",
            "git add a & rm a",
            "git add a && rm a",
            "git add a > b",
            "git add \"$(rm a)\"",
            "git add \\' ; rm a ; \\'",
            "git add 'a",
            "git diff --out'put'=../a",
            "git -c alias.add=x add",
            "'rm' git add",
        ] {
            assert!(!is_plain_git(line), "{line}");
        }
    }
}
