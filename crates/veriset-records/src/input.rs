//! Where bytes come from, and the removal of their outer dress: compression and encoding.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs::{Decoder, DecoderResult, Encoding, UTF_8};
use flate2::read::MultiGzDecoder;

use crate::error::shown;
use crate::{Error, Result};

pub(crate) type Stream = Box<dyn Read + Send>;

/// Something to read: a file or a stream. A path converts to one, `-` being standard input.
pub struct Input {
    pub(crate) name: String,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    Path(PathBuf),
    Stream(Stream),
    #[cfg(feature = "arrow")]
    Arrow(crate::arrow::Batches),
}

impl Input {
    /// A stream of bytes. Messages call it `name`, and its format may come from that name's extension.
    pub fn stream(name: impl Into<String>, stream: impl Read + Send + 'static) -> Self {
        Self { name: name.into(), origin: Origin::Stream(Box::new(stream)) }
    }

    /// A table of Arrow record batches, typed from its schema. The options about text files do not apply to it.
    #[cfg(feature = "arrow")]
    pub fn arrow(name: impl Into<String>, batches: impl arrow_array::RecordBatchReader + Send + 'static) -> Self {
        Self { name: name.into(), origin: Origin::Arrow(Box::new(batches)) }
    }
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

impl<P: AsRef<Path> + ?Sized> From<&P> for Input {
    fn from(path: &P) -> Self {
        let path = path.as_ref();
        if path == Path::new("-") {
            return Self::stream("standard input", io::stdin());
        }
        Self { name: path.display().to_string(), origin: Origin::Path(path.to_owned()) }
    }
}

/// How far reading has come. Any thread may watch it.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    done: Arc<AtomicU64>,
    pub(crate) total: Option<u64>,
}

impl Progress {
    /// The work done so far: bytes of the file as it is stored, or rows of a Parquet or Arrow table.
    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }

    /// The whole work in the same unit, where it is known.
    pub fn total(&self) -> Option<u64> {
        self.total
    }

    pub(crate) fn advance(&self, amount: usize) {
        self.done.fetch_add(amount as u64, Ordering::Relaxed);
    }
}

/// Opens a file or stream, and decompresses it if it starts as gzip does.
pub(crate) fn open(origin: Origin, progress: &mut Progress) -> Result<Stream> {
    let stream: Stream = match origin {
        Origin::Path(path) => {
            let file = File::open(path).map_err(Error::io)?;
            progress.total = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            Box::new(file)
        }
        Origin::Stream(stream) => stream,
        #[cfg(feature = "arrow")]
        Origin::Arrow(_) => return Err(Error::new("an Arrow table cannot be read in this format")),
    };
    let (head, rest) = take_head(Box::new(Counted(stream, progress.clone())))?;
    let is_gzip = head.starts_with(b"\x1f\x8b\x08");
    let whole = Box::new(Cursor::new(head).chain(rest));
    Ok(if is_gzip { Box::new(Gunzip(MultiGzDecoder::new(whole))) } else { whole })
}

/// Turns text into UTF-8 without a byte-order mark. What claims to be UTF-8 already is checked later, in parallel.
pub(crate) fn decode(stream: Stream, label: Option<&str>) -> Result<Stream> {
    let declared = label.map(encoding_named).transpose()?;
    let (mut head, rest) = take_head(stream)?;
    refuse_binary(&head)?;
    let (encoding, mark) = match Encoding::for_bom(&head).or(declared.map(|encoding| (encoding, 0))) {
        Some(known) => known,
        None => refuse_unmarked_utf16(&head).map(|()| (UTF_8, 0))?,
    };
    head.drain(..mark);
    // A tool that adds a mark without looking for one leaves two.
    while head.starts_with(b"\xef\xbb\xbf") && encoding == UTF_8 {
        head.drain(..3);
    }
    let source = Box::new(Cursor::new(head).chain(rest));
    if encoding == UTF_8 {
        return Ok(source);
    }
    let decoder = encoding.new_decoder_without_bom_handling();
    Ok(Box::new(Transcoder { source, decoder, raw: Vec::new(), text: Cursor::default(), state: State::Reading }))
}

fn take_head(mut stream: Stream) -> Result<(Vec<u8>, Stream)> {
    const HEAD: usize = 512;
    let mut head = Vec::with_capacity(HEAD);
    stream.by_ref().take(HEAD as u64).read_to_end(&mut head).map_err(Error::io)?;
    // A terminal would wait for more if it were read again after its end.
    let rest = if head.len() < HEAD { Box::new(io::empty()) } else { stream };
    Ok((head, rest))
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    let label = label.to_ascii_lowercase();
    let standard = match label.as_str() {
        "utf-8-sig" | "utf8-sig" => "utf-8",
        "utf16" | "utf16le" | "utf-16-le" => "utf-16le",
        "utf16be" | "utf-16-be" => "utf-16be",
        "latin-1" | "ansi" => "windows-1252",
        "mac-roman" | "mac_roman" | "macroman" => "macintosh",
        "cp932" => "shift_jis",
        other => other,
    };
    Encoding::for_label_no_replacement(standard.as_bytes()).ok_or_else(|| {
        Error::new(format_args!("{} is not a known encoding", shown(&label)))
            .with_hint("--encoding takes the web's labels, such as utf-16le, windows-1252, iso-8859-2 or shift_jis")
    })
}

fn refuse_binary(head: &[u8]) -> Result<()> {
    const DECOMPRESS: &str = "only gzip is read directly; decompress it into a pipe, and give - and --format";
    const EXPORT: &str = "unpack it, or save the sheet as CSV";
    let (what, hint) = match head {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => ("UTF-32", "convert it: iconv -f utf-32 -t utf-8"),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => ("compressed with zstd", DECOMPRESS),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => ("compressed with xz", DECOMPRESS),
        [0x04, 0x22, 0x4d, 0x18, ..] => ("compressed with lz4", DECOMPRESS),
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', b'&', b'S', b'Y', ..] => ("compressed with bzip2", DECOMPRESS),
        [0x1f, 0x8b, 0x08, ..] => ("compressed twice", DECOMPRESS),
        [b'P', b'K', 3, 4, ..] => ("a zip archive or a spreadsheet", EXPORT),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => ("an Office document", EXPORT),
        [b'P', b'A', b'R', b'1', 0x15, ..] => ("Parquet", "give --format parquet"),
        _ => return Ok(()),
    };
    Err(Error::new(format_args!("the file is {what}, and cannot be read as text")).with_hint(hint))
}

/// Latin text in UTF-16 is also valid UTF-8, with a NUL in every second byte, and would be misread in silence.
fn refuse_unmarked_utf16(head: &[u8]) -> Result<()> {
    let nuls = |offset| head.iter().skip(offset).step_by(2).filter(|&&byte| byte == 0).count();
    let (even, odd) = (nuls(0), nuls(1));
    if 4 * even.max(odd) <= head.len() || 8 * even.min(odd) > even.max(odd) {
        return Ok(());
    }
    let label = if odd > even { "utf-16le" } else { "utf-16be" };
    Err(Error::new("the text is not UTF-8: it looks like UTF-16 without a byte-order mark")
        .with_hint(format_args!("give --encoding {label}")))
}

struct Counted(Stream, Progress);

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.advance(length))
    }
}

struct Gunzip(MultiGzDecoder<Stream>);

impl Read for Gunzip {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        self.0.read(buffer).map_err(|error| match error.kind() {
            InvalidData | InvalidInput | UnexpectedEof => {
                io::Error::other(Error::new(format_args!("the gzip data is damaged or cut short ({error})")))
            }
            _ => error,
        })
    }
}

struct Transcoder {
    source: Stream,
    decoder: Decoder,
    raw: Vec<u8>,
    text: Cursor<Vec<u8>>,
    state: State,
}

enum State {
    Reading,
    Ended,
    Malformed,
}

impl Transcoder {
    fn refill(&mut self) -> io::Result<()> {
        const BLOCK: usize = 64 << 10;
        self.raw.clear();
        let last = self.source.by_ref().take(BLOCK as u64).read_to_end(&mut self.raw)? < BLOCK;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(BLOCK).expect("a block cannot overflow");
        self.text.set_position(0);
        let text = self.text.get_mut();
        text.resize(room, 0);
        let (result, _, written) = self.decoder.decode_to_utf8_without_replacement(&self.raw, text, last);
        text.truncate(written);
        self.state = match result {
            DecoderResult::InputEmpty if last => State::Ended,
            DecoderResult::InputEmpty => State::Reading,
            _ => State::Malformed,
        };
        Ok(())
    }
}

impl Read for Transcoder {
    // The text before a fault is handed out first, so that the error gets the right line.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match (self.text.read(buffer)?, &self.state) {
                (0, State::Reading) if !buffer.is_empty() => self.refill()?,
                (0, State::Malformed) => {
                    let error = Error::new(format_args!("the text is not valid {}", self.decoder.encoding().name()));
                    return Err(io::Error::other(error.with_hint("the file is damaged, or needs another --encoding")));
                }
                (length, _) => return Ok(length),
            }
        }
    }
}
