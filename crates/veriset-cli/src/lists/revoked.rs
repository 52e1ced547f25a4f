//! `revoked`.

use std::path::PathBuf;
use std::time::SystemTime;

use serde_json::json;

use crate::dictionary::options::SourceOptions;
use crate::output::{Exit, Output, note};
use veriset::records::{Certificate, Revocation, revocation};
use veriset::{Error, Result, files};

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

/// The largest file of certificates.
const MAX_FILE: u64 = 4 << 20;

#[derive(clap::Args)]
pub(crate) struct Revoked {
    #[command(flatten)]
    source: SourceOptions,
    /// The certificate, in PEM or DER; of a chain, the first is meant
    certificate: PathBuf,
}

impl Revoked {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let name = self.certificate.display();
        let chain = Certificate::all(&files::read(&self.certificate, MAX_FILE)?);
        let chain = chain.map_err(|error| Error::from(error).about(&name))?;
        if chain.len() > 1 {
            note(format_args!("{name}: only the first of its {} certificates is checked", chain.len()));
        }
        let serial = chain[0].serial();
        let version = self.source.client()?.open_for(None, &[&serial])?;

        let (exit, text, mut object) = match revocation(&version, &chain[0], SystemTime::now())? {
            Revocation::NotRevoked { as_of, until, .. } => {
                let (as_of, until) = (utc(as_of), until.map(utc));
                let due = until.as_ref().map_or(String::new(), |until| format!("; the next list is due {until}"));
                let object = json!({ "status": "not_revoked", "revoked": false, "as_of": as_of, "until": until });
                (Exit::Yes, format!("not revoked as of {as_of}{due}"), object)
            }
            Revocation::Revoked { date, reason, as_of, .. } => {
                let (date, as_of) = (utc(date), utc(as_of));
                let text = format!("revoked on {date} ({reason})");
                (
                    Exit::No,
                    text,
                    json!({ "status": "revoked", "revoked": true, "date": date, "reason": reason, "as_of": as_of }),
                )
            }
            Revocation::Stale { since, listed, .. } => {
                let (until, remark) = (utc(since), if listed { "; the old list has it as revoked" } else { "" });
                let object = json!({ "status": "stale", "revoked": null, "until": until, "listed": listed });
                (Exit::Stale, format!("stale: the next list was due {until}{remark}"), object)
            }
            Revocation::NotCovered { cause, .. } => {
                let text = format!("not covered: {cause}");
                (Exit::Unavailable, text, json!({ "status": "not_covered", "revoked": null, "cause": cause }))
            }
            _ => return Err(Error::unavailable("this program does not know the library's verdict")),
        };
        object["serial"] = serial.into();
        object["version"] = version.head().version().into();
        output.result(format_args!("{name}: {text}"), &object)?;
        Ok(exit)
    }
}

/// RFC 3339, to the second. An issuer's "never", 9999-12-31, lies just past the last time that can be printed.
fn utc(time: SystemTime) -> String {
    format!("{:.0}", jiff::Timestamp::try_from(time).unwrap_or(jiff::Timestamp::MAX))
}
