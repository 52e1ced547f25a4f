//! Checksum lists, as GNU's `sha256sum`, BSD's `sha256` and OpenSSL write them. A row is a `file` and its `checksum`.

use std::sync::atomic::{AtomicBool, Ordering};

use memchr::memmem;

use crate::batch::Sink;
use crate::chunks::{Chunk, Chunks};
use crate::error::{Error, Result, shown};
use crate::fields::{Fields, RowWriter};
use crate::limits::MAX_ROW;
use crate::lines::each_line;
use crate::plan::Plan;
use crate::scan::{Endings, whole_lines};
use crate::source::{Opened, Syntax};

const SIGNED: &[u8] = b"-----BEGIN PGP SIGNED MESSAGE-----";
/// The SHA-2 hashes, which their number of digits tells apart.
const HASHES: [(&str, usize); 4] = [("224", 56), ("256", 64), ("384", 96), ("512", 128)];
const REMAKE: &str = "only SHA-224, SHA-256, SHA-384 and SHA-512 are read; make the list with sha256sum";

/// A file's name as a checksum list's key has it: without any `./` at its start.
pub fn listed_name(mut name: &[u8]) -> &[u8] {
    while let [b'.', b'/', rest @ ..] = name {
        name = &rest[rest.iter().take_while(|&&byte| byte == b'/').count()..];
    }
    name
}

struct Checksums {
    writer: RowWriter,
    is_signed: AtomicBool,
    endings: Endings,
}

/// Where a line lies in a list that OpenPGP may have wrapped.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Plain,
    Headers,
    Message,
    Signature,
    End,
}

pub(crate) fn open(chunks: Chunks, plan: &Plan) -> Result<Opened> {
    let header = vec!["file".to_owned(), "checksum".to_owned()];
    plan.select(&header)?;
    let syntax =
        Checksums { writer: RowWriter::new(plan), is_signed: AtomicBool::new(false), endings: Endings::default() };
    Ok(Opened { header, ..Opened::text(chunks, syntax) })
}

impl Syntax for Checksums {
    fn cut(&self, bytes: &[u8], is_first: bool) -> Option<usize> {
        whole_lines(bytes).filter(|_| !(is_first && bytes.starts_with(SIGNED)))
    }

    fn too_long(&self, bytes: &[u8]) -> Error {
        Error::too_long(if bytes.starts_with(SIGNED) { "signed list" } else { "line" })
    }

    fn parse(&self, chunk: &mut Chunk, sink: &mut Sink<'_>) -> Result<()> {
        let bytes = &chunk.bytes[..];
        self.endings.check(bytes, chunk.line)?;
        let mut part = Part::Plain;
        if chunk.index == 0 && bytes.starts_with(SIGNED) {
            if bytes.len() > MAX_ROW {
                return Err(self.too_long(bytes).at(chunk.line));
            }
            part = Part::Headers;
            self.is_signed.store(true, Ordering::Relaxed);
        }
        let (mut fields, mut scratch) = (Fields::default(), Vec::new());
        each_line(bytes, chunk.line, false, |start, end, line| {
            let text = &bytes[start..end];
            match (part, text.trim_ascii()) {
                (Part::Headers, []) => part = Part::Message,
                (Part::Message, b"-----BEGIN PGP SIGNATURE-----") => part = Part::Signature,
                (Part::Signature, b"-----END PGP SIGNATURE-----") => part = Part::End,
                (Part::Headers | Part::Signature, _) | (_, [] | [b'#', ..]) => {}
                (Part::End, _) => return Err(Error::new("text follows the signature").at(line)),
                _ => sink.push(line, |out| {
                    self.entry(text.trim_ascii_start(), &mut fields, &mut scratch)?;
                    self.writer.write(out, &mut fields)
                })?,
            }
            Ok(())
        })?;
        if matches!(part, Part::Plain | Part::End) { Ok(()) } else { Err(Error::new("the signed list is cut short")) }
    }

    fn finish(&self, _: u64, notes: &mut Vec<String>) -> Result<()> {
        if self.is_signed.load(Ordering::Relaxed) {
            notes.push("the list's OpenPGP signature was not checked; check it with gpg".into());
        }
        Ok(())
    }
}

impl Checksums {
    fn entry(&self, line: &[u8], fields: &mut Fields, scratch: &mut Vec<u8>) -> Result<()> {
        let unmarked = line.strip_prefix(b"\\");
        let text = unmarked.unwrap_or(line);
        let malformed = || Error::new(format_args!("{} is not a checksum and a file's name", shown(line)));
        let (tag, mut name, digits) = gnu(text).or_else(|| bsd(text)).ok_or_else(malformed)?;
        check_hash(tag, digits)?;
        if unmarked.is_some() {
            name = unescape(name, scratch).ok_or_else(malformed)?;
        }
        fields.clear();
        fields.add_text(
            &self.writer,
            b"file",
            Some(listed_name(name)).filter(|name| !name.is_empty()).ok_or_else(malformed)?,
        )?;
        scratch.clear();
        scratch.extend(digits.iter().map(u8::to_ascii_lowercase));
        fields.add_text(&self.writer, b"checksum", scratch)
    }
}

/// `DIGITS  NAME`, `DIGITS *NAME` or `DIGITS NAME`, as no tag, the name and the digits.
fn gnu(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    match text.split_at(text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()) {
        (digits @ [_, ..], [b' ', b' ' | b'*', name @ ..] | [b' ' | b'\t', name @ ..]) => Some((&[], name, digits)),
        _ => None,
    }
}

/// `TAG (NAME) = DIGITS` or `TAG(NAME)= DIGITS`.
fn bsd(text: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
    let (tag, rest) = text.split_at(memchr::memchr(b'(', text)?);
    let (name, rest) = rest[1..].split_at(memmem::rfind(&rest[1..], b")")?);
    let digits = rest[1..].trim_ascii().strip_prefix(b"=")?.trim_ascii();
    (!tag.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)).then_some((tag.trim_ascii(), name, digits))
}

fn check_hash(tag: &[u8], digits: &[u8]) -> Result<()> {
    let bits = HASHES.iter().find(|hash| hash.1 == digits.len()).map(|hash| hash.0.as_bytes());
    let names = |bits: &[u8]| {
        let family = tag.strip_suffix(bits).unwrap_or_default();
        tag.is_empty() || ["SHA", "SHA-", "SHA2-"].iter().any(|known| known.as_bytes().eq_ignore_ascii_case(family))
    };
    let cause = match digits.len() {
        _ if bits.is_some_and(names) => return Ok(()),
        32 | 40 => "MD5 and SHA-1 checksums can be forged, so they are refused".to_owned(),
        length if tag.is_empty() => format!("no SHA-2 checksum has {length} digits"),
        length => format!("{} with {length} digits is not a SHA-2 checksum", shown(tag)),
    };
    Err(Error::new(cause).with_hint(REMAKE))
}

fn unescape<'a>(name: &[u8], out: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    out.clear();
    let mut bytes = name.iter();
    while let Some(&byte) = bytes.next() {
        out.push(match byte {
            b'\\' => match bytes.next()? {
                b'\\' => b'\\',
                b'n' => b'\n',
                b'r' => b'\r',
                _ => return None,
            },
            _ => byte,
        });
    }
    Some(out)
}
