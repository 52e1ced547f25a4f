//! The file `heads/N`: a signed head, and what a reader needs to find that version's data.

use base64::prelude::{BASE64_STANDARD, Engine};
use veriset_dictionary::codec::{Invalid, Reader, ensure, put_bytes};
use veriset_dictionary::log::Log;
use veriset_dictionary::signed::{MAX_SIGNED_HEAD, SignedHead};
use veriset_dictionary::{Error, Head, Result, SecretKey};

use crate::segments::Segments;

/// Decoded, and whole by its checksum, but not yet checked against any key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub(crate) signed: SignedHead,
    /// Where the scheme finds this version. Never hashed or signed.
    pub(crate) location: Vec<u8>,
    /// The segments that this version added.
    pub(crate) segments: Segments,
    /// The log of the heads before this one.
    pub(crate) log: Log,
    /// Kept here so that a mirror can write the file `checkpoint` for any version that it has.
    checkpoint_signature: [u8; 64],
}

const MAGIC: &[u8; 3] = b"VSR";
const FORMAT: u8 = 1;
const CHECKSUM: usize = 16;
pub(crate) const MAX_LOCATION: usize = 4096;
pub(crate) const MAX_RECORD: usize = MAX_SIGNED_HEAD + (16 << 10);

impl Record {
    pub(crate) fn new(signed: SignedHead, location: Vec<u8>, segments: Segments, log: Log, key: &SecretKey) -> Self {
        let mut record = Self { signed, location, segments, log, checkpoint_signature: [0; 64] };
        record.checkpoint_signature = key.sign_note(&record.checkpoint_text());
        record
    }

    pub(crate) fn head(&self) -> &Head {
        self.signed.head()
    }

    pub(crate) fn version(&self) -> u64 {
        self.head().version()
    }

    /// The log with this head in it.
    pub(crate) fn log_after(&self) -> Log {
        let mut log = self.log.clone();
        log.push(self.head().hash());
        log
    }

    /// The C2SP checkpoint of the log up to and with this head, as a signed note.
    pub(crate) fn checkpoint(&self) -> String {
        let trust = self.head().trust();
        let signature = BASE64_STANDARD.encode([&trust.key_hash()[..], &self.checkpoint_signature].concat());
        format!("{}\n\u{2014} {} {signature}\n", self.checkpoint_text(), trust.name())
    }

    /// Given that the head is authentic, establishes that the log's peaks and the checkpoint are too.
    pub(crate) fn check_log(&self) -> Result<(), Invalid> {
        let fields = self.head().fields();
        ensure(self.log.root() == fields.history, "a record's log does not match its head")?;
        fields.key.verify_note(&self.checkpoint_text(), &self.checkpoint_signature)
    }

    pub(crate) fn encode(&self) -> Vec<u8> {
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
        let incomplete = || Error::Unavailable("the file is incomplete".into());
        if bytes.len() < 4 {
            return Err(incomplete());
        }
        file.format(MAGIC, FORMAT, "record").map_err(|error| Error::Unavailable(error.to_string()))?;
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

#[cfg(test)]
mod tests {
    use veriset_dictionary::Fields;

    use super::*;
    use crate::world::{World, assert_invalid};

    #[test]
    fn a_record_that_is_cut_short_is_unavailable_and_a_changed_one_is_invalid() {
        let bytes = std::fs::read(World::new().path("main/heads/0")).unwrap();
        let body = Reader::new(&bytes[4..]).bytes(usize::MAX).unwrap();
        assert_eq!(bytes[bytes.len() - 16..], blake3::hash(body).as_bytes()[..16]);
        assert_eq!(Record::decode(&bytes).unwrap().encode(), bytes);
        for end in 0..bytes.len() {
            assert_eq!(Record::decode(&bytes[..end]), Err(Error::Unavailable("the file is incomplete".into())));
        }
        assert!(
            matches!(Record::decode(b"html"), Err(Error::Unavailable(why)) if why.contains("not a Veriset record"))
        );
        for at in [bytes.len() - 17, bytes.len() - 1] {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert_invalid(Record::decode(&changed), "damaged");
        }
        assert_invalid(Record::decode(&[&bytes[..], &[0]].concat()), "damaged");
    }

    #[test]
    fn the_checkpoint_is_a_signed_note() {
        let world = World::new();
        let record = world.store("main").record(0).unwrap();
        let (name, root) = (world.trust.name(), BASE64_STANDARD.encode(record.head().hash()));
        let text = format!("{name}\n1\n{root}\n");
        let signature = BASE64_STANDARD.encode([&world.trust.key_hash()[..], &world.key.sign_note(&text)].concat());
        assert_eq!(record.checkpoint(), format!("{text}\n\u{2014} {name} {signature}\n"));
    }

    #[test]
    fn the_longest_record_is_within_the_limit() {
        let world = World::new();
        // No log has more nodes than that of the last version.
        let fields =
            Fields { version: (1 << 62) - 1, ..world.store("main").record(0).unwrap().head().fields().clone() };
        let signed = SignedHead::sign(Head::new(&fields).unwrap(), None, &world.key, None).unwrap();
        let log = Log::read(&mut Reader::new(&[0; 62 * 32]), fields.version).unwrap();
        let encode = |location: usize| {
            Record::new(signed.clone(), vec![0; location], Segments::default(), log.clone(), &world.key).encode()
        };
        Record::decode(&encode(4096)).unwrap();
        assert_invalid(Record::decode(&encode(4097)), "over its limit");
        assert!((MAX_SIGNED_HEAD + encode(4096).len()..65 << 20).contains(&MAX_RECORD));
    }
}
