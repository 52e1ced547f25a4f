//! Where bytes come from: files, folders and streams, compressed or not.

use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use flate2::read::MultiGzDecoder;
use veriset_base::text::{self, Encoding};
use veriset_base::{Setting, advice};

use crate::error::{Error, Result, shown};

pub(crate) type Stream = Box<dyn Read + Send>;

const GZIP: &[u8] = b"\x1f\x8b\x08";

/// Something to read: a file, a folder or a stream. A path converts to one, `-` being standard input.
///
/// A folder is read as one table, made of all the files below it. Its `name=value` folders are columns.
pub struct Input {
    pub(crate) name: String,
    pub(crate) origin: Origin,
}

pub(crate) enum Origin {
    Path(PathBuf),
    /// A path, and the `name=value` folders above it that are columns.
    Part(PathBuf, Vec<String>),
    Parts(Vec<Input>),
    Stream(Stream),
    #[cfg(feature = "arrow")]
    Arrow(Box<dyn arrow_array::RecordBatchReader + Send>),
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

    /// Several inputs as one table. They are related as by [`together`](Self::together).
    pub fn files(inputs: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let mut parts = Self::together(inputs);
        let name = match &parts[..] {
            [] => "the list of files".into(),
            [_] => return parts.remove(0),
            [first, rest @ ..] => format!("{} and {} more", first.name, rest.len()),
        };
        Self { name, origin: Origin::Parts(parts) }
    }

    /// The same inputs in the same order, as parts of one table: the `name=value` folders below the folder that their
    /// paths have in common become columns.
    pub fn together(inputs: impl IntoIterator<Item = impl Into<Self>>) -> Vec<Self> {
        let mut inputs: Vec<Self> = inputs.into_iter().map(Into::into).collect();
        let located = |input: &Self| match &input.origin {
            Origin::Path(path) if path.is_file() || path.is_dir() => Some(folders_of(path)),
            _ => None,
        };
        let all: Vec<_> = inputs.iter().map(located).collect();
        let Some(first) = all.iter().flatten().next() else { return inputs };
        let shared = |other: &Vec<String>| first.iter().zip(other).take_while(|(a, b)| a == b).count();
        let common = all.iter().flatten().map(shared).min().unwrap_or(0);
        for (input, folders) in inputs.iter_mut().zip(&all) {
            if let (Origin::Path(path), Some(folders)) = (&input.origin, folders) {
                *input = Self::below(path, folders[common..].to_vec());
            }
        }
        inputs
    }

    /// The single files and streams that this input consists of. Those of a folder come in the order of their names.
    ///
    /// # Errors
    ///
    /// If a folder cannot be listed or holds no files, or if its files alone do not say which rows it has.
    pub fn into_files(self) -> Result<Vec<Self>> {
        let (name, mut files) = (self.name.clone(), Vec::new());
        self.list_into(&mut files)?;
        if files.is_empty() { Err(Error::new("there are no files to read").in_file(&name, "line")) } else { Ok(files) }
    }

    /// Its name in messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its path, if it is one file or one folder.
    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Path(path) | Origin::Part(path, _) => Some(path),
            _ => None,
        }
    }

    /// A second input of the same contents, unless they can be read only once, as those of a stream or a pipe.
    pub fn try_clone(&self) -> Option<Self> {
        if self.path().is_some_and(|path| !path.is_file() && !path.is_dir()) {
            return None;
        }
        let origin = match &self.origin {
            Origin::Path(path) => Origin::Path(path.clone()),
            Origin::Part(path, folders) => Origin::Part(path.clone(), folders.clone()),
            Origin::Parts(parts) => Origin::Parts(parts.iter().map(Self::try_clone).collect::<Option<_>>()?),
            _ => return None,
        };
        Some(Self { name: self.name.clone(), origin })
    }

    /// The same input, with any folder in it replaced by its files.
    pub(crate) fn listed(self) -> Result<Self> {
        if !matches!(self.origin, Origin::Parts(_)) && !self.path().is_some_and(Path::is_dir) {
            return Ok(self);
        }
        Ok(Self { name: self.name.clone(), origin: Origin::Parts(self.into_files()?) })
    }

    /// The same file of a table, with the folders below `root` as its columns.
    pub(crate) fn rooted(self, root: Option<&Path>, continues: bool) -> Result<Self> {
        let (path, columns) = match &self.origin {
            _ if root.is_none() && !continues => return Ok(self),
            Origin::Path(path) => (path, 0),
            Origin::Part(path, folders) => (path, folders.len()),
            _ => return Ok(self),
        };
        // The folders as the path spells them, and as they are once links are followed.
        let real = |folder: &Path| folder.canonicalize().map(|real| folders_of(&real)).map_err(Error::io);
        let folder = std::path::absolute(path).map_err(Error::io)?.with_file_name("");
        let above = [folders_of(path), real(&folder)?];
        if let Some(root) = root {
            if !root.is_dir() {
                return Err(Error::new(format_args!("the root {} is not a folder", shown(&*root.to_string_lossy()))));
            }
            let roots = [folders_of(root), real(root)?];
            if let Some(folders) = above.iter().zip(&roots).rev().find_map(|(all, root)| all.strip_prefix(&root[..])) {
                return Ok(Self::below(path, folders.to_vec()));
            }
        }
        let unread = above.iter().find_map(|all| all.iter().rev().filter(|folder| is_column(folder)).nth(columns));
        let Some(folder) = unread else { return Ok(self) };
        let whose = if root.is_some() { ", but the file is outside the root" } else { " of the earlier rows" };
        Err(Error::new(format_args!("the folder {} may be a column{whose}", shown(folder))).with_advice(advice![
            "give ",
            Setting::any("root"),
            " the whole table's folder if it is one, and the file's own folder if it is not"
        ]))
    }

    fn below(path: &Path, mut folders: Vec<String>) -> Self {
        folders.retain(|folder| is_column(folder));
        let origin = if folders.is_empty() { Origin::Path(path.into()) } else { Origin::Part(path.into(), folders) };
        Self { name: path.display().to_string(), origin }
    }

    fn list_into(self, files: &mut Vec<Self>) -> Result<()> {
        let (folder, above) = match self.origin {
            Origin::Parts(parts) => return parts.into_iter().try_for_each(|part| part.list_into(files)),
            Origin::Path(path) if path.is_dir() => (path, Vec::new()),
            Origin::Part(path, folders) if path.is_dir() => (path, folders),
            _ => {
                files.push(self);
                return Ok(());
            }
        };
        let paths = folder.read_dir().and_then(|listing| listing.map(|entry| Ok(entry?.path())).collect());
        let mut paths: Vec<PathBuf> = paths.map_err(|error| Error::io(error).in_file(&self.name, "line"))?;
        paths.sort();
        for path in paths {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if ["_delta_log", ".hoodie"].contains(&&*name) {
                let error = Error::new("this is a Delta or Hudi table, whose files also hold rows that were removed");
                return Err(error.with_hint("export it, or read it with its own library").in_file(&self.name, "line"));
            }
            // Writers leave markers such as `_SUCCESS`, `_temporary` and `.part-0.crc` among the parts.
            if name.starts_with('.') || name.starts_with('_') && !name.contains(['=', '.']) {
                continue;
            }
            // A link that leads nowhere, or in a circle, must not pass for a file.
            let found =
                path.metadata().map_err(|error| Error::io(error).in_file(&path.display().to_string(), "line"))?;
            let folders = above.iter().cloned().chain(found.is_dir().then(|| name.into_owned())).collect();
            Self::below(&path, folders).list_into(files)?;
        }
        Ok(())
    }
}

fn is_column(folder: &str) -> bool {
    folder.split_once('=').is_some_and(|(name, _)| !name.trim().is_empty())
}

/// The names of the folders from the root down to a file, or down to and including a folder.
fn folders_of(path: &Path) -> Vec<String> {
    let mut names = Vec::new();
    for component in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match component {
            Component::ParentDir => _ = names.pop(),
            Component::Normal(name) => names.push(name.to_string_lossy().into_owned()),
            _ => {}
        }
    }
    if !path.is_dir() {
        names.pop();
    }
    names
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Input").field("name", &self.name).finish_non_exhaustive()
    }
}

impl From<PathBuf> for Input {
    fn from(path: PathBuf) -> Self {
        Self::from(&path)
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
    /// The work done so far: bytes of a file as it is stored, rows of a Parquet or Arrow table, or files of a folder.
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
        Origin::Path(path) | Origin::Part(path, _) => {
            let file = File::open(path).map_err(Error::io)?;
            progress.total = file.metadata().ok().filter(|found| found.is_file()).map(|found| found.len());
            Box::new(file)
        }
        Origin::Stream(stream) => stream,
        _ => return Err(Error::new("only a single file can be read in this format")),
    };
    let (mut stream, mut head) = (Counted(stream, progress.clone()), Vec::new());
    stream.by_ref().take(GZIP.len() as u64).read_to_end(&mut head).map_err(Error::io)?;
    // A terminal would wait for more if it were read again after its end.
    if head.len() < GZIP.len() {
        return Ok(Box::new(Cursor::new(head)));
    }
    let is_gzip = head == GZIP;
    let whole = Box::new(Cursor::new(head).chain(stream));
    Ok(if is_gzip { Box::new(Gunzip(MultiGzDecoder::new(whole))) } else { whole })
}

/// Turns text into valid UTF-8 without a byte-order mark.
pub(crate) fn decode(stream: Stream, label: Option<&str>) -> Result<Stream> {
    Ok(Box::new(text::Reader::new(stream, label.map(encoding_named).transpose()?)))
}

/// The web's labels, and the names that Python and Windows have for the same encodings.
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
            .with_hint("use one of the web's labels, such as utf-16le, windows-1252, iso-8859-2 or shift_jis")
    })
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
