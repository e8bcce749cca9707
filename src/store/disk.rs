//! A disk that is full or read-only: seeing it coming, and waiting it out.

use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Error, Result};
use nix::sys::statvfs::{FsFlags, statvfs};

use crate::refusal::DiskFault;

const RETRY: Duration = Duration::from_secs(1);

/// Refuses unless the disk that holds `place`, or is to, has room for files of these sizes.
pub fn require_room(place: &Path, sizes: &[u64]) -> Result<()> {
    let Some(disk) = place.ancestors().find_map(|folder| statvfs(folder).ok()) else {
        return Ok(());
    };
    // Some file systems count neither, and say so with a total of zero.
    let lacks = |total: u64, free: u64, needed: u64| total > 0 && free < needed;
    let blocks = sizes.iter().map(|size| size.div_ceil(wide(disk.fragment_size()).max(1))).sum();
    let fault = if disk.flags().contains(FsFlags::ST_RDONLY) {
        DiskFault::ReadOnly
    } else if lacks(wide(disk.blocks()), wide(disk.blocks_available()), blocks)
        || lacks(wide(disk.files()), wide(disk.files_available()), sizes.len() as u64)
    {
        DiskFault::Full
    } else {
        return Ok(());
    };
    Err(Error::new(fault)).with_context(|| format!("cannot write in {}", place.display()))
}

/// The counts are of 32 bits on macOS.
fn wide(count: impl Into<u64>) -> u64 {
    count.into()
}

/// Repeats `attempt` for as long as only the disk fails it, and its result `is_wanted`. This is for
/// a background process, whose error nobody would hear.
pub fn retry_while_unwritable<T>(
    is_wanted: impl Fn() -> bool,
    mut attempt: impl FnMut() -> Result<T>,
) -> Result<T> {
    loop {
        match attempt() {
            Err(error) if DiskFault::behind(&error).is_some() && is_wanted() => {
                thread::sleep(RETRY)
            }
            result => return result,
        }
    }
}
