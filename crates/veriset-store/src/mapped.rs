//! The memory map.
#![allow(unsafe_code)]

use std::fs::File;
use std::io;

use bytes::Bytes;

/// Maps a segment read-only.
pub(crate) fn map(file: &File) -> io::Result<Bytes> {
    // SAFETY: the map is sound while nobody changes the file. A segment gets its name only once it is complete, and
    // Veriset never writes to one again. The manual tells operators not to copy into a live store in place.
    let map = unsafe { memmap2::Mmap::map(file) }?;
    Ok(Bytes::from_owner(map))
}
