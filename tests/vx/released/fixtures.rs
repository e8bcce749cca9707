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
fn what_each_release_has_left_is_byte_for_byte_as_it_was() {
    for (folder, frozen) in [
        ("state-0.1.0", "5e9e7f4bb61b7ee226361987002e2fe2bb2a3b56dfc6f39b2552001f8d13369d"),
        ("interface-0.1.0", "493bcfda2a3382d37689b5c80c96951a99494dc808deb14819cb13cced254f79"),
        ("state-0.2.0", "096c43c3683706aaf4c0575d32c5466c9d0753aaf00a9ce1bc6bcf2a3149bed4"),
        ("interface-0.2.0", "1ca8a431d0e8cb28d36346da5e5690afb8f8ab851272f501fad957da1d43a2cb"),
    ] {
        let now = digest(&format!("fixtures/{folder}"));
        assert_eq!(now, frozen, "users and programs rely on {folder}: put it back");
    }
}
