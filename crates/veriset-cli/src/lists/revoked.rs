//! `revoked`.

use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::json;

use crate::dictionary::options::SourceOptions;
use crate::output::{Exit, Output, escaped, note};
use veriset::records::{Revocation, read_certificates, revocation};
use veriset::{Error, Result};

pub(super) const AFTER_HELP: &str = "\
Exits 0 if not revoked, 1 if revoked, 4 if the list is stale and 5 if it does not cover the certificate. It checks
neither the certificate's chain nor its dates.

Example:
  openssl req -x509 -newkey ed25519 -nodes -keyout ca.key -subj /CN=Example -out ca.pem
  printf '[ca]\\ndefault_ca=own\\n[own]\\ndatabase=index\\ndefault_md=default\\n' > ca.cnf && touch index
  openssl ca -config ca.cnf -cert ca.pem -keyfile ca.key -gencrl -crldays 7 -out ca.crl
  veriset init store --secret author.key > trust.txt
  veriset publish store ca.crl --format crl --issuer ca.pem --secret author.key
  veriset revoked store ca.pem --trust trust.txt";

#[derive(clap::Args)]
pub(crate) struct Revoked {
    #[command(flatten)]
    source: SourceOptions,
    /// The certificate, in PEM or DER; of a chain, the first is meant
    certificate: PathBuf,
}

impl Revoked {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let chain = read_certificates(&self.certificate)?;
        let name = escaped(self.certificate.as_os_str().as_encoded_bytes());
        if chain.len() > 1 {
            note(format_args!("{name}: only the first of its {} certificates is checked", chain.len()));
        }
        let serial = chain[0].serial();
        let version = self.source.client()?.open_for(None, &[&serial])?;

        let found = revocation(&version, &chain[0], version.verifier().now())?;
        let (exit, mut object) = match &found {
            Revocation::NotRevoked { as_of, until, .. } => (
                Exit::Yes,
                json!({ "status": "not_revoked", "revoked": false, "as_of": utc(*as_of), "until": until.map(utc) }),
            ),
            Revocation::Revoked { date, reason, as_of, .. } => {
                let (date, as_of) = (utc(*date), utc(*as_of));
                (
                    Exit::No,
                    json!({ "status": "revoked", "revoked": true, "date": date, "reason": reason, "as_of": as_of }),
                )
            }
            Revocation::Stale { since, listed, .. } => {
                (Exit::Stale, json!({ "status": "stale", "revoked": null, "until": utc(*since), "listed": listed }))
            }
            Revocation::NotCovered { cause, .. } => {
                (Exit::Unavailable, json!({ "status": "not_covered", "revoked": null, "cause": cause }))
            }
            _ => return Err(Error::unavailable("this program does not know the library's verdict")),
        };
        object["serial"] = serial.into();
        object["version"] = version.head().version().into();
        output.result(format_args!("{name}: {found}"), &object)?;
        Ok(exit)
    }
}

/// RFC 3339, to the second. An issuer's "never", 9999-12-31, lies just past the last time that can be printed.
fn utc(time: SystemTime) -> String {
    format!("{:.0}", jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::MAX))
}
