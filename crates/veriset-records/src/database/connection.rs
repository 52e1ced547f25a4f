//! Connects to PostgreSQL as libpq does, and holds one read-only snapshot.

use std::error::Error as _;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, aws_lc_rs, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use rustls_platform_verifier::BuilderVerifierExt;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::error::{Error, Result, shown};
use crate::fault::Fault;
use crate::pipe::apart;

/// The snapshot, one spelling of each value whatever the server's defaults, and one order of rows in every reading.
const BEGIN: &str = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; \
    SET LOCAL DateStyle = ISO; SET LOCAL IntervalStyle = iso_8601; SET LOCAL bytea_output = hex; \
    SET LOCAL extra_float_digits = 3; SET LOCAL synchronize_seqscans = off; \
    SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL TimeZone = UTC";

/// It has an async runtime of its own, so it is used only [apart] from the caller's.
pub(super) struct Connection(Option<(Runtime, Client, Driver)>);

/// The task that talks to the server.
type Driver = JoinHandle<Result<(), tokio_postgres::Error>>;

impl Connection {
    pub(super) fn open(url: &str) -> Result<Self> {
        let (url, [mode, roots]) = without_tls_options(url)?;
        // The parser's own message may quote a part of the password.
        let mut config: Config = url.parse().map_err(|_| malformed())?;
        let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            let socket = ["/var/run/postgresql", "/tmp"].into_iter().find(|path| std::path::Path::new(path).is_dir());
            config.host(variable("PGHOST").unwrap_or(socket.unwrap_or("localhost").into()));
        }
        if let Some(port) = variable("PGPORT").filter(|_| config.get_ports().is_empty()) {
            config.port(port.parse().map_err(|_| Error::new("PGPORT is not a port's number"))?);
        }
        if let Some(user) = variable("PGUSER").filter(|_| config.get_user().is_none()) {
            config.user(&user);
        }
        if let Some(password) = variable("PGPASSWORD").filter(|_| config.get_password().is_none()) {
            config.password(password);
        }
        if let Some(name) = variable("PGDATABASE").filter(|_| config.get_dbname().is_none()) {
            config.dbname(&name);
        }
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(Duration::from_secs(30));
        }
        if config.get_application_name().is_none() {
            config.application_name("veriset");
        }
        let (mode, roots) = (mode.or(variable("PGSSLMODE")), roots.or(variable("PGSSLROOTCERT")));
        let verifies = matches!(mode.as_deref(), Some("verify-ca" | "verify-full")) || roots.is_some();
        config.ssl_mode(match mode.as_deref() {
            None if roots.is_some() => SslMode::Require,
            None => config.get_ssl_mode(),
            Some("disable") => SslMode::Disable,
            Some("allow" | "prefer") => SslMode::Prefer,
            Some("require" | "verify-ca" | "verify-full") => SslMode::Require,
            Some(_) => return Err(Error::new("sslmode is one of disable, prefer, require and verify-full")),
        });
        let (tls, runtime) =
            (tls(verifies, roots)?, tokio::runtime::Builder::new_current_thread().enable_all().build());
        let runtime = runtime.map_err(Error::io)?;
        let (client, driver) = runtime.block_on(config.connect(MakeRustlsConnect::new(tls))).map_err(failed)?;
        let driver = runtime.spawn(driver);
        let connection = Self(Some((runtime, client, driver)));
        connection.run(async |client| client.batch_execute(BEGIN).await.map_err(failed))?;
        Ok(connection)
    }

    pub(super) fn run<T>(&self, work: impl AsyncFnOnce(&Client) -> T) -> T {
        let (runtime, client, _) = self.0.as_ref().expect("it is taken only by `drop`");
        runtime.block_on(work(client))
    }
}

impl Drop for Connection {
    /// Takes leave of the server, but does not wait for the rest of a reading that was given up.
    fn drop(&mut self) {
        if let Some((runtime, client, driver)) = self.0.take() {
            drop(client);
            apart(move || {
                drop(runtime.block_on(async { tokio::time::timeout(Duration::from_millis(200), driver).await }))
            });
        }
    }
}

/// The server's own words where it refused a statement, and otherwise a fault of the connection.
pub(super) fn failed(error: tokio_postgres::Error) -> Error {
    let Some(refusal) = error.as_db_error() else {
        let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
        return Fault::Io(format!("{error}{cause}")).into();
    };
    // These classes are a lost connection, a conflict, a lack of resources, a shutdown or timeout, and I/O.
    match refusal.code().code().get(..2) {
        Some("08" | "40" | "53" | "57" | "58") => Fault::Io(refusal.message().into()).into(),
        _ => Error::new(refusal.message()),
    }
}

fn malformed() -> Error {
    Error::new("this is not a well-formed address of a database, or has an option that is not supported")
        .with_hint("write postgres://USER@HOST:PORT/DATABASE, and put the password in PGPASSWORD or percent-encode it")
}

/// The URL as the `tokio-postgres` crate takes it, and its `sslmode` and `sslrootcert`, which that does not.
fn without_tls_options(url: &str) -> Result<(String, [Option<String>; 2])> {
    let Some((_, rest)) = url.split_once("://") else { return Ok((url.into(), [None, None])) };
    let (place, options) = rest.split_once('?').unwrap_or((rest, ""));
    // A part of the password would be taken for the host, and looked up.
    if place.matches('@').count() > 1 || options.contains('@') {
        return Err(malformed());
    }
    let (mut kept, mut found) = (Vec::new(), [None, None]);
    for option in options.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').ok_or_else(malformed)?;
        match ["sslmode", "sslrootcert"].iter().position(|known| *known == name) {
            Some(index) => found[index] = Some(percent_decode_str(value).decode_utf8_lossy().into_owned()),
            None => kept.push(option),
        }
    }
    // The crate would fill in 5432 for a host without a port, where libpq asks PGPORT.
    let end = place.rfind('@').unwrap_or(0);
    let end = place[end..].find('/').map_or(place.len(), |slash| end + slash);
    let host = place[..end].rsplit(['@', ']']).next().unwrap_or_default();
    let port = std::env::var("PGPORT")
        .ok()
        .filter(|port| port.parse::<u16>().is_ok() && !host.is_empty() && !host.contains(':'));
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let options = if kept.is_empty() { String::new() } else { format!("?{}", kept.join("&")) };
    Ok((format!("postgres://{}{port}{}{options}", &place[..end], &place[end..]), found))
}

fn tls(verifies: bool, roots: Option<String>) -> Result<ClientConfig> {
    let provider = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions();
    let builder = builder.map_err(Error::new)?;
    let builder = match roots.filter(|path| path != "system") {
        Some(path) => {
            let unreadable = |error| Error::new(format_args!("sslrootcert {}: {error}", shown(&path)));
            let listed = CertificateDer::pem_file_iter(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(listed.map_err(unreadable)?);
            builder.with_root_certificates(roots)
        }
        None if verifies => builder.with_platform_verifier().map_err(Error::new)?,
        None => builder.dangerous().with_custom_certificate_verifier(Arc::new(AnyCertificate(provider))),
    };
    Ok(builder.with_no_client_auth())
}

/// libpq's `prefer` and `require` encrypt without checking who the server is, and most servers sign their own.
#[derive(Debug)]
struct AnyCertificate(Arc<CryptoProvider>);

impl ServerCertVerifier for AnyCertificate {
    fn verify_server_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.signature_verification_algorithms.supported_schemes()
    }
}
