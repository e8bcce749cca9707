//! The table of files, held against the disk.

use std::path::{Path, PathBuf};

use glob::Pattern;
use walkdir::WalkDir;

use super::{Place, Row, TABLES};
use crate::store::atomic;

/// A row, and what there is of it.
pub struct Entry {
    pub place: Place,
    /// From the place's folder.
    pub pattern: String,
    pub row: &'static Row,
    pub found: Vec<PathBuf>,
    pub bytes: u64,
}

impl Entry {
    /// Every row. Those of a place whose folder is not known have found nothing.
    pub fn all<'a>(folder_of: impl Fn(Place) -> Option<&'a Path>) -> Vec<Self> {
        let entry = |place, pattern: String, row| {
            let found = folder_of(place).map(|folder| expand(folder, &pattern)).unwrap_or_default();
            Self { place, pattern, row, bytes: found.iter().map(|path| size(path)).sum(), found }
        };
        let rows = TABLES.iter().flat_map(|&(place, prefix, rows)| {
            rows.iter().map(move |row| (place, format!("{prefix}{}", row.pattern), row))
        });
        let mut entries: Vec<_> =
            rows.map(|(place, pattern, row)| entry(place, pattern, row)).collect();
        entries.sort_by_key(|entry| entry.place as u8);
        entries
    }
}

/// The paths below `folder` that fit `pattern`.
fn expand(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    pattern.split_terminator('/').fold(vec![folder.to_owned()], |folders, part| {
        let fixed: Vec<_> = part.split(['{', '}']).step_by(2).collect();
        let glob = Pattern::new(&fixed.join("*")).expect("a row's pattern is plain");
        let entries = folders.iter().flat_map(|folder| atomic::entries(folder).unwrap_or_default());
        entries
            .filter(|path| {
                path.file_name().is_some_and(|name| glob.matches(&name.to_string_lossy()))
            })
            .collect()
    })
}

/// Of a file, or of all the files in a folder. A link counts as itself.
fn size(path: &Path) -> u64 {
    let entries = WalkDir::new(path).follow_root_links(false).into_iter().flatten();
    let files = entries.filter(|entry| !entry.file_type().is_dir());
    files.filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum()
}
