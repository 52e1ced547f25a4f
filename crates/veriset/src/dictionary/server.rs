//! Serving a store over HTTP.

use std::ffi::OsStr;
use std::fmt;
use std::net::SocketAddr;
use std::time::Duration;

use crate::Result;

/// Serves a store's files and the proof API over HTTP. It needs no key, and offers each new version as it appears.
///
/// ```
/// use veriset::dictionary::{Author, SecretKey, Server};
///
/// # let scratch = tempfile::tempdir()?;
/// # let [store, state] = ["store", "state"].map(|name| scratch.path().join(name));
/// # Author::new(&store, SecretKey::generate()?)?.state_folder(&state).init("ports", "paged")?;
/// let server = Server::bind(&store, "127.0.0.1:0".parse()?)?;
/// println!("http://{}", server.address());
/// let stopper = server.stopper();
/// let serving = std::thread::spawn(|| server.run());
/// stopper.stop();
/// serving.join().unwrap();
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Server(pub veriset_store::Server);

/// Stops a [`Server`] from any thread.
#[derive(Clone, Debug)]
pub struct Stopper(veriset_store::Stopper);

impl Server {
    /// Finds the newest version in `store` and listens on `address`. It will use as many threads as rayon does.
    ///
    /// # Errors
    /// If `store` holds no sound dictionary, or the address cannot be had.
    pub fn bind(store: impl AsRef<OsStr>, address: SocketAddr) -> Result<Self> {
        let store = veriset_store::open_store(store.as_ref())?;
        Ok(Self(veriset_store::Server::bind(store, address, rayon::current_num_threads())?))
    }

    /// Leaves connections beyond this many waiting. The default is 10,000.
    #[must_use]
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.0.max_connections = connections;
        self
    }

    /// Drops a client that takes this long over a request, or stops reading for this long. The default is 30
    /// seconds, and the most a day.
    #[must_use]
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.0.timeout = timeout.min(Duration::from_secs(86_400));
        self
    }

    /// The address, with the port that the system chose if it was 0.
    pub fn address(&self) -> SocketAddr {
        self.0.address()
    }

    /// A way to end [`Server::run`].
    pub fn stopper(&self) -> Stopper {
        Stopper(self.0.stopper())
    }

    /// Answers requests until it is stopped. It blocks, so asynchronous code must give it a thread of its own.
    pub fn run(self) {
        self.0.run();
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Server").field("address", &self.address()).finish_non_exhaustive()
    }
}

impl Stopper {
    /// Closes the listener. Requests under way get ten seconds to finish.
    pub fn stop(&self) {
        self.0.stop();
    }
}
