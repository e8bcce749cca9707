//! The table of every file that `vx` writes.
//!
//! A row is declared once. From it come the method that gives the file's path, its line in
//! `vx files`, and its line in the reference page. No other module spells out such a path.

use std::path::{Path, PathBuf};

use serde::Serialize;

/// Declares rows, and for each a method on the folder's type.
///
/// A row reads `method(arguments) in folder_method = "pattern", deletion("what it costs");` under a
/// doc comment that says what the file holds. A pattern that ends in `/` stands for a folder with
/// all that is in it. `in folder_method` also gives the folder that the pattern's files lie in.
macro_rules! table {
    ($root:ident, $rows:ident: $(
        $(#[doc = $holds:literal])+
        $name:ident($($arg:ident: $type:ty),*) $(in $folder:ident)? = $pattern:literal,
        $deletion:ident($cost:literal);
    )+) => {
        pub const $rows: &[super::Row] = &[$(super::Row {
            pattern: $pattern,
            holds: concat!($($holds),+).trim_ascii(),
            deletion: super::Deletion::$deletion,
            cost: $cost,
        }),+];

        #[allow(dead_code, reason = "some rows describe files that other programs write")]
        impl $root {$(
            $(#[doc = $holds])+
            pub fn $name(&self $(, $arg: $type)*) -> std::path::PathBuf {
                self.path().join(format!($pattern $(, $arg = $arg)*).trim_end_matches('/'))
            }

            $(pub fn $folder(&self) -> std::path::PathBuf {
                super::folder_of(self.path(), $pattern)
            })?
        )+}
    };
}

/// Declares the type of a folder that rows are relative to.
macro_rules! root {
    ($(#[$doc:meta])+ $root:ident) => {
        $(#[$doc])+
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $root(std::path::PathBuf);

        impl $root {
            pub fn at(path: impl Into<std::path::PathBuf>) -> Self {
                Self(path.into())
            }

            pub fn path(&self) -> &std::path::Path {
                &self.0
            }
        }
    };
}

pub mod camps;
pub mod checkout;
pub mod forum;
pub mod git_dir;
pub mod home;
mod inventory;
pub mod landing;
pub mod project;
pub mod remote;
pub mod run;
pub mod sandbox;

pub use checkout::Checkout;
pub use forum::ReviewDir;
pub use git_dir::GitDir;
pub use home::Home;
pub use inventory::Entry;
pub use project::ProjectStore;
pub use remote::GuestDir;
pub use run::RunDir;
pub use sandbox::{SandboxDir, SandboxedCamp};

/// Every table, with the folder that it lies in and the way from there to its own root.
const TABLES: &[(Place, &str, &[Row])] = &[
    (Place::Checkout, "", checkout::ROWS),
    (Place::GitDir, "", git_dir::ROWS),
    (Place::Home, "", home::ROWS),
    (Place::Home, "", forum::HOME_ROWS),
    (Place::Home, "forums/{session}/", forum::REVIEW_ROWS),
    (Place::Home, "", remote::HOME_ROWS),
    (Place::Home, "guests/{guest}/", remote::GUEST_ROWS),
    (Place::Project, "", project::ROWS),
    (Place::Project, "", forum::PROJECT_ROWS),
    (Place::Project, "runs/{id}/", run::ROWS),
    (Place::Project, "runs/{id}/", remote::RUN_ROWS),
    (Place::Project, "", remote::PROJECT_ROWS),
    (Place::Project, "", camps::ROWS),
    (Place::Project, "camps/{slot}.sandbox/", sandbox::ROWS),
    (Place::Project, "", landing::ROWS),
];

/// A folder in which `vx` writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Checkout,
    GitDir,
    Home,
    /// The project's folder in the home.
    Project,
}

/// One kind of file.
#[derive(Debug)]
pub struct Row {
    /// Its path from its root, with a `{name}` for each part that varies.
    pub pattern: &'static str,
    pub holds: &'static str,
    pub deletion: Deletion,
    /// What deleting it costs, or the condition under which that is safe.
    pub cost: &'static str,
}

/// Whether `vx` goes on working after a file is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Deletion {
    Safe,
    /// Safe under the condition that the row's `cost` gives.
    SafeWhen,
    Unsafe,
}

/// The deepest folder of `pattern` whose path does not vary.
fn folder_of(root: &Path, pattern: &str) -> PathBuf {
    let fixed = pattern.split('/').take_while(|part| !part.contains('{'));
    fixed.fold(root.to_owned(), |path, part| path.join(part))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_is_listed() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/store/files");
        let sources = crate::store::atomic::entries(&folder).unwrap();
        let sources = sources.iter().map(|path| std::fs::read_to_string(path).unwrap());
        let declared: usize = sources.map(|source| source.matches("\ntable! {").count()).sum();
        assert_eq!(declared, TABLES.len(), "add the new table to `TABLES`");
    }
}
