//! A web host on loopback that does whatever a test tells it to.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, thread};

pub struct Mock {
    pub url: String,
    /// The path of each request, and the length of the body that went back.
    log: Arc<Mutex<Vec<(String, usize)>>>,
}

#[derive(Debug, Default)]
pub struct Message {
    /// The words of the first line.
    pub line: Vec<String>,
    pub headers: BTreeMap<String, String>,
    pub body: Vec<u8>,
}

pub enum Reply {
    Whole(u16, String, Vec<u8>),
    /// Gets the connection to itself.
    Raw(fn(&mut TcpStream) -> io::Result<()>),
}

impl Mock {
    pub fn new(answer: impl Fn(&Message) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}", listener.local_addr().unwrap()), log: Arc::default() };
        let shared = Arc::new((answer, mock.log.clone()));
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = shared.clone();
                thread::spawn(move || {
                    let request = Message::read(&stream)?;
                    let reply = shared.0(&request);
                    let length = if let Reply::Whole(_, _, body) = &reply { body.len() } else { 0 };
                    shared.1.lock().unwrap().push((request.path().into(), length));
                    match reply {
                        Reply::Raw(write) => write(&mut stream),
                        Reply::Whole(status, headers, body) => {
                            let head = format!(
                                "HTTP/1.1 {status} X\r\nConnection: close\r\nContent-Length: {length}\r\n{headers}\r\n"
                            );
                            stream.write_all(
                                &[head.as_bytes(), if request.line[0] == "HEAD" { b"" } else { &body }].concat(),
                            )
                        }
                    }
                });
            }
        });
        mock
    }

    /// An honest static host, except where `meddle` has a reply.
    pub fn files(root: PathBuf, meddle: impl Fn(&Message) -> Option<Reply> + Send + Sync + 'static) -> Self {
        Self::new(move |request| meddle(request).unwrap_or_else(|| request.file(&root)))
    }

    /// The requests since the last call, and the bytes that answered them.
    pub fn take(&self) -> (Vec<String>, usize) {
        let log = std::mem::take(&mut *self.log.lock().unwrap());
        (log.iter().map(|(path, _)| path.clone()).collect(), log.iter().map(|(_, length)| length).sum())
    }
}

impl Message {
    pub fn read(stream: &TcpStream) -> io::Result<Self> {
        let (mut reader, mut message) = (BufReader::new(stream), Self::default());
        let mut lines = reader.by_ref().lines();
        message.line = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.split(' ').map(String::from).collect();
        while let Some((name, value)) = lines.next().ok_or(io::ErrorKind::UnexpectedEof)??.split_once(": ") {
            message.headers.insert(name.to_lowercase(), value.into());
        }
        message.body = vec![0; message.headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut message.body).map(|()| message)
    }

    /// Sends this request to the server at `url`.
    pub fn send(&self, url: &str) -> Self {
        let mut stream = TcpStream::connect(url.trim_start_matches("http://")).unwrap();
        let headers: String = self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!("{} {} HTTP/1.1\r\n{headers}\r\n", self.line[0], self.line[1]);
        stream.write_all(&[head.as_bytes(), &self.body].concat()).unwrap();
        Self::read(&stream).unwrap()
    }

    pub fn status(&self) -> u16 {
        self.line[1].parse().unwrap()
    }

    /// Without the host that a proxy is told of, the first slash and the query.
    pub fn path(&self) -> &str {
        let target = self.line[1].split('?').next().unwrap().trim_start_matches("http://");
        target.split_once('/').unwrap().1
    }

    pub fn is_segment(&self) -> bool {
        is_segment(self.path())
    }

    pub fn file(&self, root: &Path) -> Reply {
        fs::read(root.join(self.path())).map_or(status(404), |bytes| self.part_of(&bytes))
    }

    pub fn part_of(&self, bytes: &[u8]) -> Reply {
        let headers = "ETag: \"1\"\r\nLast-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\n";
        let Some(range) = self.headers.get("range") else { return Reply::Whole(200, headers.into(), bytes.to_vec()) };
        let (first, last) = range.trim_start_matches("bytes=").split_once('-').unwrap();
        let (start, end) = (first.parse().unwrap(), bytes.len().min(last.parse::<usize>().unwrap() + 1));
        if start >= end {
            return status(416);
        }
        let headers = format!("{headers}Content-Range: bytes {start}-{}/{}\r\n", end - 1, bytes.len());
        Reply::Whole(206, headers, bytes[start..end].to_vec())
    }
}

pub fn is_segment(path: &str) -> bool {
    path.contains("segments/") || path.ends_with(".data")
}

pub fn status(code: u16) -> Reply {
    Reply::Whole(code, String::new(), Vec::new())
}

pub fn ok(body: impl Into<Vec<u8>>) -> Reply {
    Reply::Whole(200, "ETag: \"1\"\r\n".into(), body.into())
}
