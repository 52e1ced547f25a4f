//! A stream that another thread writes.

use std::io::{self, Cursor, Read, Write};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use crate::error::{Error, Result};

const BLOCK: usize = 256 << 10;

pub(crate) type Stream = Box<dyn Read + Send>;

/// A block, or `None` after the last.
type Message = Result<Option<Vec<u8>>>;

struct Reader<F> {
    work: Option<F>,
    blocks: Option<Receiver<Message>>,
    block: Cursor<Vec<u8>>,
}

/// The writing end. A write fails once the stream has been dropped.
pub(crate) struct Writer(Vec<u8>, SyncSender<Message>);

/// The bytes that `work` writes. It starts at the first read, on a thread that is outside any async runtime.
pub(crate) fn piped(work: impl FnOnce(&mut Writer) -> Result<()> + Send + 'static) -> Stream {
    Box::new(Reader { work: Some(work), blocks: None, block: Cursor::default() })
}

/// Runs `work` outside the caller's async runtime, inside which another could not be started.
#[cfg(any(feature = "postgres", feature = "s3"))]
pub(crate) fn apart<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    std::thread::scope(|scope| scope.spawn(work).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

impl<F: FnOnce(&mut Writer) -> Result<()> + Send + 'static> Read for Reader<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(work) = self.work.take() {
            let (sender, receiver) = sync_channel(4);
            self.blocks = Some(receiver);
            std::thread::Builder::new().spawn(move || {
                let mut writer = Writer(Vec::new(), sender);
                let end = work(&mut writer).and_then(|()| writer.flush().map_err(Error::io));
                // Nobody listens to a stream that was dropped.
                let _ = writer.1.send(end.map(|()| None));
            })?;
        }
        while self.block.position() == self.block.get_ref().len() as u64 {
            let Some(blocks) = &self.blocks else { break };
            // Only the last message ends the stream, so that a part is never taken for the whole.
            match blocks.recv().map_err(|_| io::Error::other("the reading broke off"))?.map_err(io::Error::other)? {
                Some(block) => self.block = Cursor::new(block),
                None => self.blocks = None,
            }
        }
        self.block.read(buffer)
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > BLOCK {
            self.flush()?;
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        let block = std::mem::replace(&mut self.0, Vec::with_capacity(BLOCK));
        self.1.send(Ok(Some(block))).map_err(|_| io::ErrorKind::BrokenPipe.into())
    }
}
