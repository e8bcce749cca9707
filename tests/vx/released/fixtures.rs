//! What was frozen at a release stays as it is, so that no test is made to pass by editing it.

use std::fs;

use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::support::tools::in_project;

/// Of the name and the bytes of every file in `folder`.
fn digest(folder: &str) -> String {
    let (root, mut digest) = (in_project(folder), Sha256::new());
    let entries = WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    for file in entries.filter(|entry| !entry.file_type().is_dir()) {
        let name = file.path().strip_prefix(&root).unwrap().display();
        let bytes = fs::read(file.path()).unwrap();
        digest.update(format!("{name}\0{}\0", bytes.len()));
        digest.update(bytes);
    }
    hex::encode(digest.finalize())
}

#[test]
fn the_state_of_0_1_is_byte_for_byte_as_released() {
    assert_eq!(
        digest("fixtures/state-0.1.0"),
        "5e9e7f4bb61b7ee226361987002e2fe2bb2a3b56dfc6f39b2552001f8d13369d",
        "users have that state: put it back"
    );
}

#[test]
fn the_interface_of_0_1_is_byte_for_byte_as_frozen() {
    assert_eq!(
        digest("fixtures/interface-0.1.0"),
        "493bcfda2a3382d37689b5c80c96951a99494dc808deb14819cb13cced254f79",
        "programs rely on it: put it back"
    );
}
