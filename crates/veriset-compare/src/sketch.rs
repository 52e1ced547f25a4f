//! A difference sketch with its digest, and its file.
//!
//! The file is the magic, the format's number in 4 little-endian bytes, the digest's token padded with spaces to 2,048
//! bytes, the table, and the BLAKE3 hash of all that. Any change takes a new number.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use veriset_multiset::sketch::{MAX_CAPACITY, SketchError, Table};

use crate::digest::newer;
use crate::{Algorithm, Digest};
use veriset_base::{Error, Result, files};

const MAGIC: &[u8; 16] = b"\x89veriset\0sketch\0";
const VERSION: u32 = 1;
const TOKEN_BYTES: usize = 2048;
const FRAME_BYTES: usize = MAGIC.len() + 4 + TOKEN_BYTES + blake3::OUT_LEN;
const MAX_BYTES: u64 = (FRAME_BYTES + Table::encoded_len(MAX_CAPACITY)) as u64;

/// A summary of a multiset that shows how another differs from it. Its size depends on its capacity alone.
///
/// Make one with [`Digester::sketch`](super::Digester::sketch), and give it to
/// [`Digester::diff`](super::Digester::diff) as a [`Side`](super::Side).
#[derive(Clone, Debug)]
pub struct Sketch {
    pub(crate) digest: Digest,
    pub(crate) table: Table,
}

impl Sketch {
    /// The digest of the same elements.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// How many distinct elements may differ. A changed row is two: the old and the new.
    pub fn capacity(&self) -> usize {
        self.table.capacity()
    }

    /// The seed that places elements in its table.
    pub fn seed(&self) -> u64 {
        self.table.seed()
    }

    /// Adds the elements of `other`. Fails, changing nothing, unless recipe, secret, capacity and seed agree.
    pub fn add(&mut self, other: &Self) -> Result<()> {
        self.combine(other, false)
    }

    /// Removes the elements of `other`. Fails as [`add`](Self::add) does.
    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.combine(other, true)
    }

    /// The bytes of a sketch file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(FRAME_BYTES + Table::encoded_len(self.capacity()));
        bytes.extend(MAGIC);
        bytes.extend(VERSION.to_le_bytes());
        bytes.extend(format!("{:TOKEN_BYTES$}", self.digest.to_string()).bytes());
        self.table.write(&mut bytes);
        bytes.extend(blake3::hash(&bytes).as_bytes());
        bytes
    }

    /// Reads what [`to_bytes`](Self::to_bytes) wrote, and refuses anything else.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |cause| Error::from(SketchError::Damaged(cause));
        let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| damaged("it does not start as a sketch does"))?;
        let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
        match u32::from_le_bytes(*version) {
            VERSION => {}
            0 => return Err(damaged("its format version is 0")),
            version => return Err(newer("sketch", version)),
        }
        let (token, rest) = rest.split_at_checked(TOKEN_BYTES).ok_or_else(|| damaged("it is cut short"))?;
        let (table, check) = rest.split_last_chunk().ok_or_else(|| damaged("it is cut short"))?;
        if blake3::hash(&bytes[..bytes.len() - blake3::OUT_LEN]) != *check {
            return Err(damaged("its checksum is wrong"));
        }
        let digest: Digest = String::from_utf8_lossy(token).parse()?;
        if digest.algorithm() != Algorithm::default()
            || format!("{:TOKEN_BYTES$}", digest.to_string()).as_bytes() != token
        {
            return Err(damaged("its digest is not a padded token of ecmh-gls254"));
        }
        Ok(Self { digest, table: Table::read(table)? })
    }

    /// Reads a sketch file, or standard input for `-`. Fails as reading it or [`from_bytes`](Self::from_bytes) does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = files::read(path, MAX_BYTES)?;
        Self::from_bytes(&bytes).map_err(|error| error.about(path.display()))
    }

    /// Creates or replaces a sketch file, all or nothing. Fails if it cannot be written, or holds a secret key.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        files::write(path.as_ref(), &self.to_bytes())
    }

    /// Whether a regular file is meant as a sketch, by its name or its start.
    #[doc(hidden)]
    pub fn is_at(path: &Path) -> bool {
        let mut start = Vec::new();
        let mut read_start = || File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start));
        (path != Path::new("-") && path.is_file() && read_start().is_ok())
            && (starts_like_one(&start) || path.extension().is_some_and(|extension| extension == "sketch"))
    }

    fn combine(&mut self, other: &Self, subtract: bool) -> Result<()> {
        let mut digest = self.digest.clone();
        digest.combine(&other.digest, subtract)?;
        if subtract { self.table.difference(&other.table) } else { self.table.union(&other.table) }?;
        self.digest = digest;
        Ok(())
    }

    /// The hash and multiplicity of each element, confirmed against the digest.
    pub(crate) fn decode(self) -> Result<Vec<([u8; 32], i64)>, SketchError> {
        let state = self.digest.state.first_chunk().expect("a sketch's digest is of GLS254");
        let elements = self.table.decode(state)?;
        if elements.iter().map(|&(_, count)| i128::from(count)).sum::<i128>() != i128::from(self.digest.count) {
            return Err(SketchError::Damaged("its table does not match its count"));
        }
        Ok(elements)
    }
}

/// What a path holds. A pipe has to be read to find out.
pub enum Sniffed {
    Sketch(Box<Sketch>),
    /// A file that is no sketch, or nothing at all.
    OtherFile,
    /// The name and all the bytes of a pipe or of standard input.
    OtherStream(String, Box<dyn Read + Send>),
}

impl Sniffed {
    pub fn open(path: &Path) -> Result<Self> {
        let (name, mut stream): (_, Box<dyn Read + Send>) = match path.metadata() {
            _ if path == Path::new("-") => ("standard input".to_owned(), Box::new(io::stdin())),
            Ok(found) if !found.is_file() && !found.is_dir() => {
                (path.display().to_string(), Box::new(File::open(path).map_err(|error| Error::file(path, error))?))
            }
            _ if Sketch::is_at(path) => return Ok(Self::Sketch(Sketch::read(path)?.into())),
            _ => return Ok(Self::OtherFile),
        };
        let mut start = Vec::new();
        let mut read_more = |limit, bytes: &mut Vec<u8>| {
            stream.by_ref().take(limit).read_to_end(bytes).map_err(|error| Error::file(path, error))
        };
        read_more(MAGIC.len() as u64, &mut start)?;
        if starts_like_one(&start) {
            read_more(MAX_BYTES, &mut start)?;
            return Ok(Self::Sketch(Sketch::from_bytes(&start).map_err(|error| error.about(name))?.into()));
        }
        Ok(Self::OtherStream(name, Box::new(io::Cursor::new(start).chain(stream))))
    }
}

/// One wrong byte is allowed, so that a damaged sketch is refused as one and not read as lines.
fn starts_like_one(start: &[u8]) -> bool {
    start.iter().zip(MAGIC).filter(|(found, expected)| found == expected).count() >= MAGIC.len() - 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_on_reading_is_the_size_of_the_largest_sketch() {
        // The frame, the table's header and strata, and five rows of 56-byte cells for a capacity of 10,000,000.
        assert_eq!(MAX_BYTES, 2100 + 4112 + 5 * 56 * (2_900_000 + 2 * 3162 + 14));
    }
}
