//! The envelope of a store's small files: a format, a body behind its length, and a checksum.

use veriset_base::{Error, Result};
use veriset_dictionary::codec::{Reader, put_bytes};

const CHECKSUM: usize = 16;

/// One kind of small file.
pub struct Envelope {
    /// Its three letters.
    pub magic: &'static [u8; 3],
    /// Its newest format.
    pub format: u8,
    /// What messages call it.
    pub noun: &'static str,
}

impl Envelope {
    /// The file that holds `body`.
    pub fn seal(&self, body: &[u8]) -> Vec<u8> {
        let mut out = [&self.magic[..], &[self.format]].concat();
        put_bytes(&mut out, body);
        out.extend(checksum(body));
        out
    }

    /// The format and the body of the file at the front of `file`. One that is cut short or is something else
    /// altogether is unavailable; a whole but wrong one is invalid.
    pub fn read<'a>(&self, file: &mut Reader<'a>) -> Result<(u8, Reader<'a>)> {
        let incomplete = || Error::unavailable("the file is incomplete");
        if file.rest().len() < 4 {
            return Err(incomplete());
        }
        let format = file.format_up_to(self.magic, self.format, self.noun);
        let format = format.map_err(|error| Error::unavailable(error.to_string()))?;
        let (Ok(body), Ok(sum)) = (file.bytes(usize::MAX), file.array()) else { return Err(incomplete()) };
        if *sum == checksum(body) { Ok((format, Reader::new(body))) } else { Err(self.damaged()) }
    }

    /// As [`Envelope::read`], for a file with nothing after it.
    pub fn open<'a>(&self, bytes: &'a [u8]) -> Result<(u8, Reader<'a>)> {
        let mut file = Reader::new(bytes);
        let opened = self.read(&mut file)?;
        file.finish().map(|()| opened).map_err(|_| self.damaged())
    }

    fn damaged(&self) -> Error {
        Error::verification(format!("verification failed: a {} is damaged", self.noun))
    }
}

fn checksum(body: &[u8]) -> [u8; CHECKSUM] {
    let mut sum = [0; CHECKSUM];
    blake3::Hasher::new().update(body).finalize_xof().fill(&mut sum);
    sum
}
