//! The server: a store's files, and proofs from them. It holds no key and no state that a restart would lose.

mod app;
mod connection;
mod files;
mod metrics;
mod newest;
mod proofs;
mod reply;
mod status;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::routing::{get, post};
use tokio::net::{TcpListener, TcpSocket};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use veriset_dictionary::{Error, Result};

use crate::Store;
use app::App;

/// Requests that may wait for a disk or a bucket run on this many threads, and the rest wait their turn.
const BLOCKING_THREADS: usize = 32;
const BACKLOG: u32 = 4096;

/// Listening, but not yet answering.
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    app: Arc<App>,
    stopper: Stopper,
    runtime: Runtime,
    pub max_connections: usize,
    /// How long a client may take over a request's head, over its body, or between two reads of a reply.
    pub timeout: Duration,
}

/// Makes [`Server::run`] finish the requests under way and return.
#[derive(Clone, Debug, Default)]
pub struct Stopper(Arc<Notify>);

impl Stopper {
    pub fn stop(&self) {
        self.0.notify_one();
    }
}

impl Server {
    /// Finds the store's newest version, and listens.
    pub fn bind(store: Store, address: SocketAddr, threads: usize) -> Result<Self> {
        let app = Arc::new(App::new(store)?);
        let listen = || {
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(threads.max(1)).max_blocking_threads(BLOCKING_THREADS);
            let runtime = builder.thread_name("veriset-serve").enable_all().build()?;
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let listener = {
                let _inside = runtime.enter();
                socket.listen(BACKLOG)?
            };
            let (address, stopper, timeout) = (listener.local_addr()?, Stopper::default(), Duration::from_secs(30));
            Ok(Self { listener, address, app, stopper, runtime, max_connections: 10_000, timeout })
        };
        listen().map_err(|error: std::io::Error| Error::Unavailable(format!("cannot listen on {address}: {error}")))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn stopper(&self) -> Stopper {
        self.stopper.clone()
    }

    /// Takes the process over, as a daemon does: SIGINT and SIGTERM stop the server, and it may open as many files as
    /// the system allows.
    pub fn own_the_process(&self) -> Result<()> {
        // Under a lower limit, connections wait until there is room.
        let _ = rlimit::increase_nofile_limit(1 << 20);
        let _inside = self.runtime.enter();
        #[cfg(unix)]
        for kind in [tokio::signal::unix::SignalKind::interrupt(), tokio::signal::unix::SignalKind::terminate()] {
            let failed = |error| Error::Unavailable(format!("cannot watch for signals: {error}"));
            let (mut signal, stopper) = (tokio::signal::unix::signal(kind).map_err(failed)?, self.stopper());
            tokio::spawn(async move { signal.recv().await.map(|()| stopper.stop()) });
        }
        #[cfg(not(unix))]
        {
            let stopper = self.stopper();
            tokio::spawn(async move { tokio::signal::ctrl_c().await.map(|()| stopper.stop()) });
        }
        Ok(())
    }

    /// Answers requests until it is stopped.
    pub fn run(self) {
        let timeout = self.timeout;
        let router = Router::new()
            .route("/v1/head", get(proofs::head))
            .route("/v1/heads", get(proofs::heads))
            .route("/v1/proof", get(proofs::proof_file))
            .route("/v1/versions/{version}/batch", post(move |app, request| proofs::batch(app, request, timeout)))
            .route("/v1/versions/{version}/{question}", get(proofs::question))
            .route("/latest", get(proofs::latest))
            .route("/checkpoint", get(files::file))
            .route("/{folder}/{name}", get(files::file))
            .route("/health", get(status::health))
            .route("/metrics", get(status::metrics))
            .fallback(async || reply::Refusal::not_found())
            .with_state(self.app.clone());
        let service = connection::Service { router, app: self.app, timeout };
        self.runtime.block_on(service.accept(self.listener, self.max_connections, &self.stopper.0));
        self.runtime.shutdown_background();
    }
}
