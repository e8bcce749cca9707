//! Keeping what runs in a camp from reaching back into another worktree.
//!
//! An active virtual environment, a `PYTHONPATH` or a `node_modules/.bin` on `PATH` would have a check
//! judge the user's files, and a soldier change them. So a path into any other worktree of the
//! repository is rewritten to the same place in the camp.

mod cargo;
mod isolation_warnings;
mod python;
mod variables;

use std::cmp::Reverse;
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Pool;
use crate::os::environment::Environment;
use crate::store::atomic;

#[derive(Clone)]
pub struct Redirect {
    camp: PathBuf,
    cargo_output: PathBuf,
    /// Each folder with the one that takes its place, the deepest first. A folder that stays, inside
    /// one that does not, maps to itself.
    folders: Vec<(PathBuf, PathBuf)>,
    /// A worktree that holds the user's home, and so their tools. Paths into it have to stay.
    home_worktree: Option<PathBuf>,
    /// As the caller has it.
    environment: Environment,
}

impl Pool<'_> {
    /// The redirect into the camp `slot`, which need not exist, for a caller's `environment`.
    pub fn redirect(self, slot: u32, environment: &Environment) -> Result<Redirect> {
        let (project, camp) = (self.project, self.path(slot));
        let mut worktrees = project.repo.linked_folders()?;
        worktrees.extend([project.root.clone(), project.checkout().path().to_owned()]);
        let user_home = environment.user_home().map(|home| atomic::resolve(&home));
        let holds_home =
            |tree: &mut PathBuf| user_home.as_ref().is_some_and(|it| it.starts_with(tree));
        let home_worktree = worktrees.extract_if(.., holds_home).last();

        let staying = [project.repo.common_dir(), project.home.path()];
        let mut redirect = Redirect {
            cargo_output: project.store.cargo_output(slot),
            folders: staying.map(|folder| (folder.to_owned(), folder.to_owned())).into(),
            home_worktree,
            environment: environment.clone(),
            camp: camp.clone(),
        };
        for worktree in worktrees {
            redirect.add(worktree, camp.clone());
        }
        let checkout = project.checkout();
        if redirect.path(checkout.path()).is_some() {
            if let Some(alias) = alias_of(checkout.path(), environment) {
                redirect.add(alias, camp);
            }
            for sibling in namesakes(checkout.path()) {
                redirect.add(sibling.clone(), sibling);
            }
        }
        Ok(redirect)
    }
}

impl Redirect {
    fn add(&mut self, from: PathBuf, to: PathBuf) {
        self.folders.push((from, to));
        self.folders.sort_by_key(|(from, _)| Reverse(from.as_os_str().len()));
    }

    /// Where the canonical `path` is in the camp, if it lies in another worktree.
    pub(super) fn path(&self, path: &Path) -> Option<PathBuf> {
        let moved = |(from, to): &(PathBuf, PathBuf)| {
            Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
        };
        self.folders.iter().find_map(moved).filter(|moved: &PathBuf| moved != path)
    }

    /// `text` with each path into another worktree rewritten, if it has any.
    pub(super) fn text(&self, text: &[u8]) -> Option<Vec<u8>> {
        let (mut rewritten, mut copied) = (Vec::new(), 0);
        for at in (0..text.len()).filter(|&at| text[at] == b'/') {
            let leads_on = |(from, _): &&(PathBuf, PathBuf)| {
                let rest = text[at..].strip_prefix(from.as_os_str().as_bytes());
                rest.is_some_and(|rest| !rest.first().is_some_and(is_in_a_name))
            };
            if at >= copied
                && let Some((from, to)) = self.folders.iter().find(leads_on)
                && is_start_of_path(&text[..at])
            {
                rewritten.extend(text[copied..at].iter().chain(to.as_os_str().as_bytes()));
                copied = at + from.as_os_str().len();
            }
        }
        (copied > 0).then(|| [&rewritten, &text[copied..]].concat()).filter(|new| new != text)
    }

    /// A variable's value, in which a path may also lead into a worktree by way of a link.
    fn value(&self, value: &[u8]) -> OsString {
        let entry = |entry: &[u8]| {
            // What begins with two slashes is the rest of a URL.
            if !entry.starts_with(b"/") || entry.starts_with(b"//") {
                return entry.to_owned();
            }
            let real = real_folder(Path::new(std::ffi::OsStr::from_bytes(entry)));
            // A link out of a worktree, as to a toolchain, would be missing from the camp.
            let is_affected = self.path(&real).is_some() || self.text(entry).is_some();
            if is_affected { real.into_os_string().into_vec() } else { entry.to_owned() }
        };
        let resolved = value.split(|&byte| byte == b':').map(entry).collect::<Vec<_>>().join(&b':');
        OsString::from_vec(self.text(&resolved).unwrap_or(resolved))
    }
}

/// How the user's shell spells `checkout`, if that is by way of a link.
fn alias_of(checkout: &Path, environment: &Environment) -> Option<PathBuf> {
    let current = environment.path("PWD")?;
    let alias =
        current.ancestors().find(|folder| folder.canonicalize().is_ok_and(|it| it == checkout))?;
    (alias != checkout).then(|| alias.to_owned())
}

/// Folders such as `app copy` beside `app`, whose paths would pass for its own and a next word.
fn namesakes(checkout: &Path) -> Vec<PathBuf> {
    let mut siblings =
        checkout.parent().and_then(|folder| atomic::entries(folder).ok()).unwrap_or_default();
    siblings.retain(|path| {
        let rest = path.as_os_str().as_bytes().strip_prefix(checkout.as_os_str().as_bytes());
        rest.is_some_and(|rest| rest.starts_with(b" ")) && !path.join(".git").is_file()
    });
    siblings
}

/// `path` with the links to its folder followed. A link to a program stays, since a virtual
/// environment's `python` is one.
fn real_folder(path: &Path) -> PathBuf {
    match path.parent().zip(path.file_name()) {
        Some((folder, name)) if !path.is_dir() => atomic::resolve(folder).join(name),
        _ => atomic::resolve(path),
    }
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "it is for iterators over bytes")]
fn is_in_a_name(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"-_.+@~".contains(byte)
}

/// Whether a `/` after `before` begins a path: not in `/mnt/app`, but in `-I/app` and `file:///app`.
fn is_start_of_path(before: &[u8]) -> bool {
    let word =
        before.rsplit(|byte| !is_in_a_name(byte) && *byte != b'/').next().unwrap_or_default();
    word.iter().all(|&byte| byte == b'/') || (word.starts_with(b"-") && !word.contains(&b'/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_rewritten_only_where_it_leads_into_the_worktree() {
        let folders = [("/app/.git", "/app/.git"), ("/app", "/camp")];
        let redirect = Redirect {
            camp: "/camp".into(),
            cargo_output: PathBuf::new(),
            folders: folders.map(|(from, to)| (from.into(), to.into())).into(),
            home_worktree: None,
            environment: Environment::default(),
        };
        for (text, rewritten) in [
            ("/app", Some("/camp")),
            ("/bin:/app/.venv/bin:/app", Some("/bin:/camp/.venv/bin:/camp")),
            ("-I/app/include --require=/app/x.js", Some("-I/camp/include --require=/camp/x.js")),
            ("sqlite:////app/db", Some("sqlite:////camp/db")),
            (
                "#!/app/.venv/bin/python\n'/app/.gitignore'",
                Some("#!/camp/.venv/bin/python\n'/camp/.gitignore'"),
            ),
            ("/apple /app-2 /app.old /mnt/app ./app https://host/app /app/.git/hooks", None),
        ] {
            assert_eq!(
                redirect.text(text.as_bytes()).as_deref(),
                rewritten.map(str::as_bytes),
                "{text}"
            );
        }
    }
}
