//! Files against a published checksum list or package index.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};

use rayon::prelude::*;
use serde_json::Value;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};
use veriset_records::listed_name;

use super::{MAX_KEY, Metadata};
use crate::dictionary::{Answer, Version, shown};
use crate::{Error, Result};

/// What a list says of one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// The file has the listed checksum.
    Matches,
    /// The file is listed with another checksum.
    Mismatch,
    /// The list is proved not to name the file.
    NotListed,
}

/// The outcome for one file that could be read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// What the list says of it.
    pub verdict: Verdict,
    /// The name under which it is listed.
    pub listed_as: Option<Vec<u8>>,
    /// The listed checksum, in hexadecimal.
    pub expected: Option<String>,
    /// The file's own checksum by the same hash, in hexadecimal.
    pub actual: Option<String>,
}

/// Hashes files and compares them with a dictionary of checksums, under one batch proof. `-` is standard input.
///
/// A file is looked up by its path, then by that path less its first folder, and so on down to its bare name; the
/// first that is listed counts. The outer error means that nothing could be proved. An inner one concerns its file
/// alone, which could not be read or is listed without a checksum.
pub fn check_files(version: &Version, files: &[impl AsRef<Path> + Sync]) -> Result<Vec<Result<Checked>>> {
    let format = version.head().metadata(Metadata::FORMAT);
    if let Some(other @ (b"lines" | b"crl")) = format {
        return Err(Error::input(format!("the dictionary holds no checksums: its format is {}", shown(other)))
            .with_hint("publish the list with --format checksums or --format deb822"));
    }
    let names: Vec<_> = files.iter().map(|file| names(file.as_ref(), format == Some(b"deb822"))).collect();
    let mut answers = version.get_many(&names.concat())?.into_iter();
    let first_listed = |names: &Vec<_>| {
        answers
            .by_ref()
            .take(names.len())
            .fold(None, |found, answer| found.or(answer.value().is_some().then_some(answer)))
    };
    let listings: Vec<Option<Answer>> = names.iter().map(first_listed).collect();
    Ok(files.par_iter().zip(listings).map(|(file, listing)| check(file.as_ref(), listing)).collect())
}

/// The keys under which a file may be listed, the most exact first.
fn names(path: &Path, is_debian: bool) -> Vec<Vec<u8>> {
    let mut names: Vec<Vec<u8>> = Vec::new();
    for part in path.components().rev().take_while(|part| matches!(part, Component::Normal(_))) {
        let part = part.as_os_str().as_encoded_bytes();
        names.push(names.last().map_or(part.to_vec(), |rest| [part, b"/", rest].concat()));
    }
    let without_epoch = names.first().filter(|_| is_debian).and_then(|name| without_epoch(str::from_utf8(name).ok()?));
    names.push(listed_name(path.as_os_str().as_encoded_bytes()).to_vec());
    names.reverse();
    names.extend(without_epoch.map(String::into_bytes));
    names.dedup();
    names.retain(|name| name.len() <= MAX_KEY);
    names
}

/// apt saves `vim_9.0_amd64.deb` as `vim_2%3a9.0_amd64.deb`, with the version's epoch.
fn without_epoch(name: &str) -> Option<String> {
    let (package, rest) = name.split_once('_')?;
    let rest = rest.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix("%3a")?;
    Some(format!("{package}_{rest}"))
}

fn check(path: &Path, listing: Option<Answer>) -> Result<Checked> {
    let unreadable = |error| Error::file(path, error);
    let mut file: Box<dyn Read> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(unreadable)?) };
    let Some(listing) = listing else {
        // Only a read tells a folder from a file.
        file.read(&mut [0]).map_err(unreadable)?;
        return Ok(Checked { verdict: Verdict::NotListed, listed_as: None, expected: None, actual: None });
    };
    let expected = listing.value().and_then(checksum_in).unwrap_or_default();
    let actual = match expected.len() {
        28 => hash::<Sha224>(file),
        32 => hash::<Sha256>(file),
        48 => hash::<Sha384>(file),
        64 => hash::<Sha512>(file),
        _ => {
            return Err(Error::input(format!("the value of {} is not one SHA-2 checksum", shown(listing.key())))
                .about(path.display()));
        }
    }
    .map_err(unreadable)?;
    Ok(Checked {
        verdict: if actual == expected { Verdict::Matches } else { Verdict::Mismatch },
        listed_as: Some(listing.key().to_vec()),
        expected: Some(hex::encode(expected)),
        actual: Some(hex::encode(actual)),
    })
}

/// A value is a checksum, or a row that has one in a field named as Debian's indexes name it.
fn checksum_in(value: &[u8]) -> Option<Vec<u8>> {
    hex::decode(value).ok().or_else(|| {
        let Value::Object(row) = serde_json::from_slice(value).ok()? else { return None };
        let field = |name| row.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        hex::decode(["SHA512", "SHA256", "checksum"].into_iter().find_map(field)?.1.as_str()?).ok()
    })
}

fn hash<H: Digest>(mut file: impl Read) -> io::Result<Vec<u8>> {
    let (mut hasher, mut buffer) = (H::new(), vec![0; 128 << 10]);
    loop {
        match file.read(&mut buffer) {
            Ok(0) => return Ok(hasher.finalize().to_vec()),
            Ok(length) => hasher.update(&buffer[..length]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Fails once, and is then empty.
    struct Failing(Option<io::ErrorKind>);

    impl Read for Failing {
        fn read(&mut self, _: &mut [u8]) -> io::Result<usize> {
            self.0.take().map_or(Ok(0), |kind| Err(kind.into()))
        }
    }

    #[test]
    fn only_an_interrupted_read_is_tried_again() {
        let read = |kind| hash::<Sha256>(b"a".chain(Failing(Some(kind))).chain(&b"bc"[..]));
        assert_eq!(read(io::ErrorKind::Interrupted).unwrap(), Sha256::digest(b"abc").to_vec());
        assert_eq!(read(io::ErrorKind::TimedOut).unwrap_err().kind(), io::ErrorKind::TimedOut);
    }
}
