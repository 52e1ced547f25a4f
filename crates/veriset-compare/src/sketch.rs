//! A difference sketch with its digest, and its file.
//!
//! The file is the magic, the format's number in 4 little-endian bytes, the digest's token padded with spaces to 2,048
//! bytes, the table, and the BLAKE3 hash of all that. Any change takes a new number.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use veriset_base::{Error, Result, files};
use veriset_multiset::sketch::{MAX_CAPACITY, Table};

use crate::algorithm::Algorithm;
use crate::cause::{Cause, from_table};
use crate::digest::Digest;

const MAGIC: &[u8; 16] = b"\x89veriset\0sketch\0";
const VERSION: u32 = 1;
const TOKEN_BYTES: usize = 2048;
const FRAME_BYTES: usize = MAGIC.len() + 4 + TOKEN_BYTES + blake3::OUT_LEN;
const MAX_BYTES: u64 = (FRAME_BYTES + Table::encoded_len(MAX_CAPACITY)) as u64;
/// Room for the buffers of a reading.
const SPARE_BYTES: usize = 32 << 20;
/// The address space that glibc reserves for a thread. Only a few threads are counted, since the rest can do without.
const THREAD_BYTES: usize = 64 << 20;

/// A summary of a multiset that shows how another differs from it. Its size depends on its capacity alone.
///
/// Make one with [`Digester::sketch`](crate::Digester::sketch), and give it to
/// [`Digester::diff`](crate::Digester::diff) as a [`Side`](crate::Side).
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
        self.combine(other, 1)
    }

    /// Removes the elements of `other`. Fails as [`add`](Self::add) does.
    pub fn subtract(&mut self, other: &Self) -> Result<()> {
        self.combine(other, -1)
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
        let rest = after_version(bytes)?;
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
        Ok(Self { digest, table: Table::read(table).map_err(from_table)? })
    }

    /// Reads a sketch file, or standard input for `-`. Fails as reading it or [`from_bytes`](Self::from_bytes) does.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let bytes = files::read_checked(path, MAX_BYTES, |start| after_version(start).map(drop))?;
        Self::from_bytes(&bytes).map_err(|error| error.about(path.display()))
    }

    /// Creates or replaces a sketch file, all or nothing. Fails if it cannot be written, or as
    /// [`check_replaceable`](Self::check_replaceable) does.
    pub fn write(&self, path: impl AsRef<Path>) -> Result<()> {
        Self::check_replaceable(&path)?;
        check_memory(Table::encoded_len(self.capacity()), 0)?;
        files::write(path.as_ref(), &self.to_bytes())
    }

    /// Fails if `path` is a file that is neither empty nor a sketch.
    pub fn check_replaceable(path: impl AsRef<Path>) -> Result<()> {
        // The letters of a sketch's magic, and of the token after it.
        files::check_replaceable(path.as_ref(), "sketch", &["verisetsketchveriset"])
    }

    /// Fails at once unless there is memory for the table and for a copy to write, so that no long reading is wasted.
    pub(crate) fn empty(digest: Digest, capacity: usize, seed: u64) -> Result<Self> {
        if capacity <= MAX_CAPACITY {
            check_memory(2 * Table::encoded_len(capacity), rayon::current_num_threads())?;
        }
        Ok(Self { digest, table: Table::new(capacity, seed).map_err(from_table)? })
    }

    /// Whether a regular file is meant as a sketch, by its name or its start.
    pub(crate) fn is_at(path: &Path) -> bool {
        let mut start = Vec::new();
        let mut read_start = || File::open(path).and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start));
        (path != Path::new("-") && path.is_file() && read_start().is_ok())
            && (starts_like_one(&start) || path.extension().is_some_and(|extension| extension == "sketch"))
    }

    fn combine(&mut self, other: &Self, sign: i64) -> Result<()> {
        let mut digest = self.digest.clone();
        digest.combine(&other.digest, sign)?;
        let combined = if sign < 0 { self.table.difference(&other.table) } else { self.table.union(&other.table) };
        combined.map_err(|_| Cause::UnlikeSketch { capacity: self.capacity(), seed: self.seed() })?;
        self.digest = digest;
        Ok(())
    }

    /// The hash and multiplicity of each element, confirmed against the digest.
    pub(crate) fn decode(self) -> Result<Vec<([u8; 32], i64)>> {
        let state = self.digest.state.first_chunk().expect("a sketch's digest is of GLS254");
        let elements = self.table.decode(state).map_err(from_table)?;
        if elements.iter().map(|&(_, count)| i128::from(count)).sum::<i128>() != i128::from(self.digest.count) {
            return Err(damaged("its table does not match its count"));
        }
        Ok(elements)
    }
}

/// What a path holds. A pipe has to be read to find out.
pub(crate) enum Sniffed {
    Sketch(Box<Sketch>),
    /// A file that is no sketch, or nothing at all.
    OtherFile,
    /// The name and all the bytes of a pipe or of standard input.
    OtherStream(String, Box<dyn Read + Send>),
}

impl Sniffed {
    pub(crate) fn open(path: &Path) -> Result<Self> {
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
            read_more(4, &mut start)?;
            after_version(&start).map_err(|error| error.about(&name))?;
            read_more(MAX_BYTES, &mut start)?;
            return Ok(Self::Sketch(Sketch::from_bytes(&start).map_err(|error| error.about(name))?.into()));
        }
        Ok(Self::OtherStream(name, Box::new(io::Cursor::new(start).chain(stream))))
    }
}

/// What follows the magic and the format's number.
fn after_version(bytes: &[u8]) -> Result<&[u8]> {
    let rest = bytes.strip_prefix(MAGIC).ok_or_else(|| damaged("it does not start as a sketch does"))?;
    let (version, rest) = rest.split_first_chunk().ok_or_else(|| damaged("it is cut short"))?;
    match u32::from_le_bytes(*version) {
        VERSION => Ok(rest),
        0 => Err(damaged("its format version is 0")),
        version => Err(Cause::NewerFormat { what: "sketch", version }.into()),
    }
}

fn damaged(reason: &'static str) -> Error {
    Cause::DamagedSketch { reason }.into()
}

/// Tries an allocation, because a later one that fails would abort the process. Small ones are not worth the time.
fn check_memory(bytes: usize, threads: usize) -> Result<()> {
    let (mut trial, wanted) = (Vec::<u8>::new(), bytes + SPARE_BYTES + THREAD_BYTES * threads.min(4));
    if bytes > SPARE_BYTES && trial.try_reserve_exact(wanted).is_err() {
        return Err(Cause::OutOfMemory { bytes: wanted }.into());
    }
    // Without a use, the compiler may leave the allocation out.
    std::hint::black_box(trial);
    Ok(())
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
