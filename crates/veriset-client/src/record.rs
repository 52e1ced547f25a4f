//! The file `heads/N`: a signed head, and what a reader needs to find that version's data.

use base64::prelude::{BASE64_STANDARD, Engine};
use veriset_base::{Error, Result};
use veriset_dictionary::codec::{Invalid, Reader, ensure, put_bytes};
use veriset_dictionary::log::Log;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Head, Signer};

use crate::layout::{MAX_LOCATION, MAX_RECORD, Segments};

/// Decoded, and whole by its checksum, but not yet checked against any key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// The head, with its signatures.
    pub signed: SignedHead,
    /// Where the scheme finds this version. Never hashed or signed.
    pub location: Vec<u8>,
    /// The segments that this version added.
    pub segments: Segments,
    /// The log of the heads before this one.
    pub log: Log,
    /// Kept here so that a mirror can write the file `checkpoint` for any version that it has.
    checkpoint_signature: [u8; 64],
}

const MAGIC: &[u8; 3] = b"VSR";
const FORMAT: u8 = 1;
const CHECKSUM: usize = 16;

impl Record {
    /// The record of a head that `key` has signed. `log` holds the heads before it.
    pub fn new(signed: SignedHead, location: Vec<u8>, segments: Segments, log: Log, key: &dyn Signer) -> Result<Self> {
        let mut record = Self { signed, location, segments, log, checkpoint_signature: [0; 64] };
        record.checkpoint_signature = key.sign_note(&record.checkpoint_text())?;
        Ok(record)
    }

    /// Whether the record has a head and no data, as that of a withdrawn version does.
    pub fn is_withdrawn(&self) -> bool {
        let fields = self.head().fields();
        fields.scheme.is_paged() && self.location.is_empty() && fields.root != [0; 32]
    }

    /// The head.
    pub fn head(&self) -> &Head {
        self.signed.head()
    }

    /// The head's version.
    pub fn version(&self) -> u64 {
        self.head().version()
    }

    /// The log with this head in it.
    pub fn log_after(&self) -> Log {
        let mut log = self.log.clone();
        log.push(self.head().hash());
        log
    }

    /// The C2SP checkpoint of the log up to and with this head, as a signed note.
    pub fn checkpoint(&self) -> String {
        let trust = self.head().trust();
        let signature = BASE64_STANDARD.encode([&trust.key_hash()[..], &self.checkpoint_signature].concat());
        format!("{}\n\u{2014} {} {signature}\n", self.checkpoint_text(), trust.name())
    }

    /// Given that the head is authentic, establishes that the log's peaks and the checkpoint are too.
    pub fn check_log(&self) -> Result<(), Invalid> {
        let fields = self.head().fields();
        ensure(self.log.root() == fields.history, "a record's log does not match its head")?;
        fields.key.verify_note(&self.checkpoint_text(), &self.checkpoint_signature)
    }

    /// The file.
    pub fn encode(&self) -> Vec<u8> {
        let mut body = self.signed.encode();
        put_bytes(&mut body, &self.location);
        self.segments.write(&mut body);
        self.log.write(&mut body);
        body.extend(self.checkpoint_signature);
        let mut out = [&MAGIC[..], &[FORMAT]].concat();
        put_bytes(&mut out, &body);
        out.extend(checksum(&body));
        out
    }

    /// A file that is cut short or is something else altogether is unavailable; a whole but wrong one is invalid.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let mut file = Reader::new(bytes);
        let incomplete = || Error::unavailable("the file is incomplete");
        if bytes.len() < 4 {
            return Err(incomplete());
        }
        file.format(MAGIC, FORMAT, "record").map_err(|error| Error::unavailable(error.to_string()))?;
        let (Ok(body), Ok(sum)) = (file.bytes(MAX_RECORD), file.array()) else { return Err(incomplete()) };
        ensure(*sum == checksum(body) && file.finish().is_ok(), "a record is damaged")?;

        let mut reader = Reader::new(body);
        let signed = SignedHead::read(&mut reader)?;
        let record = Self {
            location: reader.bytes(MAX_LOCATION)?.to_vec(),
            segments: Segments::read(&mut reader)?,
            log: Log::read(&mut reader, signed.head().version())?,
            checkpoint_signature: *reader.array()?,
            signed,
        };
        reader.finish()?;
        Ok(record)
    }

    fn checkpoint_text(&self) -> String {
        let log = self.log_after();
        format!("{}\n{}\n{}\n", self.head().fields().name, log.size(), BASE64_STANDARD.encode(log.root()))
    }
}

fn checksum(body: &[u8]) -> [u8; CHECKSUM] {
    let mut sum = [0; CHECKSUM];
    blake3::Hasher::new().update(body).finalize_xof().fill(&mut sum);
    sum
}
