//! The names and limits of a store's files. docs/formats/dictionary.md has their bytes.

use veriset_base::Result;
use veriset_dictionary::MAX_VALUE;
use veriset_dictionary::codec::{Invalid, Reader, put_number};
use veriset_dictionary::signed::MAX_SIGNED_HEAD;

/// No record is longer.
pub const MAX_RECORD: usize = MAX_SIGNED_HEAD + (16 << 10);
/// No record's location is longer.
pub const MAX_LOCATION: usize = 4096;

/// How long a web cache may keep a file or a proof. Only segments have names that no other dictionary will use, so
/// the rest runs out in time for a store that is made anew at the same address.
pub fn cache_control(name: &str) -> &'static str {
    match name {
        LATEST | CHECKPOINT => "no-cache",
        _ if name.starts_with("segments/") && !name.contains('.') => "public, max-age=31536000, immutable",
        _ => "public, max-age=86400",
    }
}

/// A copy of the newest record. Only a hint: it may be behind, damaged or missing.
pub const LATEST: &str = "latest";
/// The C2SP checkpoint of the newest version. Only a hint.
pub const CHECKPOINT: &str = "checkpoint";
/// The folders of a store.
pub const FOLDERS: [&str; 3] = ["segments", "claims", "heads"];

/// The file of a segment.
pub fn segment_name(id: u64) -> String {
    format!("segments/{id:016x}")
}

/// The file of a version's record.
pub fn head_name(version: u64) -> String {
    format!("heads/{version}")
}

/// A segment is at most this long, unless it holds a single longer value.
pub const SEGMENT_BYTES: usize = 4 << 20;
const MAGIC: &[u8; 3] = b"VSG";
const FORMAT: u8 = 1;
/// How every segment starts.
pub const HEADER: &[u8; 4] = &[MAGIC[0], MAGIC[1], MAGIC[2], FORMAT];
/// No segment is longer.
pub const MAX_SEGMENT: usize = HEADER.len() + MAX_VALUE;

/// The ids of one version's segments. They count up from a random one, so racing publishers never collide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Segments {
    /// The first id.
    pub first: u64,
    /// How many there are.
    pub count: u32,
}

impl Segments {
    /// Their files.
    pub fn names(self) -> impl Iterator<Item = String> {
        (0..self.count).map(move |i| segment_name(self.first.wrapping_add(i.into())))
    }

    /// Whether `id` is one of them.
    pub fn contains(self, id: u64) -> bool {
        id.wrapping_sub(self.first) < self.count.into()
    }

    /// Appends the encoding.
    pub fn write(self, out: &mut Vec<u8>) {
        out.extend(self.first.to_le_bytes());
        put_number(out, self.count.into());
    }

    /// Reads the encoding.
    pub fn read(reader: &mut Reader<'_>) -> Result<Self, Invalid> {
        Ok(Self { first: u64::from_le_bytes(*reader.array()?), count: reader.length(u32::MAX as usize)? as u32 })
    }
}

/// Refuses a segment that does not start with [`HEADER`].
pub fn check_header(header: &[u8]) -> Result<()> {
    Ok(Reader::new(header).format(MAGIC, FORMAT, "segment")?)
}
