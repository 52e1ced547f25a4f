//! Long calls, made without the GIL and stopped by Ctrl-C.
//!
//! Python handles signals only on its main thread, so the calling thread only waits, and the work runs on a rayon pool
//! that is lent to this one call. A shared pool would not do: calls that wait for a lock or a peer would starve the
//! others, and its threads would be missing after a `fork`.

use std::ops::ControlFlow;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use veriset::{Error, Result};

use crate::failure::exception;

/// A number of threads that stands for all cores.
pub const ALL_CORES: usize = 0;
/// How often a waiting caller looks for signals.
const POLL: Duration = Duration::from_millis(25);
/// How long interrupted work gets to clean up. Work that is stuck in a system call is then left to end by itself.
const GRACE: Duration = Duration::from_millis(500);
const MAX_IDLE_POOLS: usize = 16;

/// Locked only with the GIL held, so never during a `fork` from Python.
static IDLE: Mutex<Vec<Pool>> = Mutex::new(Vec::new());

/// What running work shares with its caller.
#[derive(Clone, Default)]
pub struct Control(Arc<Shared>);

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    notes: Mutex<Vec<String>>,
}

struct Pool {
    process: u32,
    threads: usize,
    workers: ThreadPool,
}

/// Runs `work` on all cores.
pub fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Control) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    run_fed(py, ALL_CORES, Vec::<fn() -> PyResult<()>>::new(), work)
}

/// Runs `work` while this thread drives `pumps`, whose feeds it must read in the same order. Its notes become warnings.
pub fn run_fed<T: Send + 'static>(
    py: Python<'_>,
    threads: usize,
    pumps: Vec<impl FnOnce() -> PyResult<()>>,
    work: impl FnOnce(&Control) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (pool, control, (done, mut outcome)) = (Pool::borrow(threads)?, Control::default(), mpsc::channel());
    let shared = control.clone();
    // Nobody listens to work that was abandoned.
    pool.workers.spawn(move || drop(done.send(catch_unwind(AssertUnwindSafe(|| work(&shared))))));
    let finished = match pumps.into_iter().try_for_each(|pump| pump()).and_then(|()| receive(py, &mut outcome)) {
        Ok(finished) => finished.expect("the work reports before it hangs up"),
        Err(interruption) => {
            control.0.cancelled.store(true, Ordering::Relaxed);
            py.detach(move || drop(outcome.recv_timeout(GRACE)));
            return Err(interruption);
        }
    };
    pool.give_back();
    let result = finished.unwrap_or_else(|panic| resume_unwind(panic));
    let notes = std::mem::take(&mut *lock(&control.0.notes));
    for note in notes {
        py.import("veriset._errors")?.call_method1("warn", (note,))?;
    }
    result.map_err(exception)
}

/// Waits for a message without the GIL, until a signal's handler raises. `None` means that the sender is gone.
pub fn receive<T: Send>(py: Python<'_>, receiver: &mut Receiver<T>) -> PyResult<Option<T>> {
    loop {
        py.check_signals()?;
        let receiver = &mut *receiver;
        match py.detach(move || receiver.recv_timeout(POLL)) {
            Err(RecvTimeoutError::Timeout) => {}
            received => return Ok(received.ok()),
        }
    }
}

/// Locks a mutex. A panic under it has already reached Python as an exception.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// How work ends once its caller has been interrupted. The caller raises its own exception instead.
pub fn cancelled() -> Error {
    Error::unavailable("cancelled")
}

impl Control {
    /// Fails once the caller has been interrupted.
    pub fn check(&self) -> Result<()> {
        if self.flow().is_break() { Err(cancelled()) } else { Ok(()) }
    }

    pub fn flow(&self) -> ControlFlow<()> {
        if self.0.cancelled.load(Ordering::Relaxed) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }

    pub fn note(&self, text: &str) {
        lock(&self.0.notes).push(text.to_owned());
    }
}

impl Pool {
    fn borrow(threads: usize) -> PyResult<Self> {
        let (process, mut idle) = (std::process::id(), lock(&IDLE));
        if idle.first().is_some_and(|pool| pool.process != process) {
            // These are a parent process's. Dropping them could wait on locks that its threads held.
            std::mem::forget(std::mem::take(&mut *idle));
        }
        if let Some(index) = idle.iter().rposition(|pool| pool.threads == threads) {
            return Ok(idle.remove(index));
        }
        drop(idle);
        let cores = std::thread::available_parallelism().map_or(threads, usize::from);
        let workers = ThreadPoolBuilder::new().num_threads(threads.min(cores)).build();
        let workers = workers.map_err(|error| exception(Error::unavailable(error).about("cannot start threads")))?;
        Ok(Self { process, threads, workers })
    }

    fn give_back(self) {
        let mut idle = lock(&IDLE);
        if idle.len() == MAX_IDLE_POOLS {
            idle.remove(0);
        }
        idle.push(self);
    }
}
