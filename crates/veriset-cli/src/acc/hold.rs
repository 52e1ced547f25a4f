//! The commands that need neither the set nor its folder: verify, update and info.

use std::path::PathBuf;

use serde_json::json;
use veriset::accumulator::{Witnesses, read_changes, read_public, read_secret, verify};
use veriset::{ErrorKind, Result};

use super::parts::{Asked, Bar, Destination};
use crate::output::{Exit, Output, note};

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The accumulator's public file, got from its keeper and not from whoever shows the witness
    public: PathBuf,
    /// The witness, or lines from `acc prove --all`; bloom and nyberg need none
    #[arg(long)]
    witness: Option<PathBuf>,
    /// For a keyed filter: the secret's file, or env:NAME
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    #[command(flatten)]
    asked: Asked,
}

impl Verify {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let (public, secret) = (read_public(&self.public)?, self.secret.map(read_secret).transpose()?);
        let elements = self.asked.elements(&public)?;
        let witnesses = self.witness.as_ref().map(Witnesses::read).transpose()?;
        let members = verify(&public, &elements, witnesses.as_ref(), secret.as_ref(), &Bar::default());
        let members = members.map_err(|error| match &self.witness {
            Some(path) if error.kind() == ErrorKind::Verification => error.about(path.display()),
            _ => error,
        })?;
        self.asked.answer(&public, &elements, &members, output)
    }
}

#[derive(clap::Args)]
pub(crate) struct Update {
    /// The witness, or lines from `acc prove --all`
    witness: PathBuf,
    /// The file DIR/changes, which covers every change since the witness was made
    #[arg(long, value_name = "FILE")]
    changes: PathBuf,
    /// Where to write the new witness; it may be the old one's file
    #[arg(short, long, value_name = "WITNESS")]
    output: PathBuf,
}

impl Update {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let destination = Destination::new(&self.output)?;
        let (changes, old) = (read_changes(&self.changes)?, Witnesses::read(&self.witness)?);
        let new = old.update(&changes, &Bar::default()).map_err(|error| error.about(self.witness.display()))?;
        let dropped = old.count() - new.count();
        if dropped > 0 {
            note(format_args!("witnesses left out, as their elements were added or removed: {dropped}"));
        }
        destination.write(&new)?;
        if destination.is_file() {
            let fingerprint = hex::encode(changes.fingerprints()[1]);
            output.result(
                format_args!("up to date with fingerprint {fingerprint}"),
                &json!({ "updated": new.count(), "dropped": dropped, "fingerprint": fingerprint }),
            )?;
        }
        Ok(Exit::Yes)
    }
}

#[derive(clap::Args)]
pub(crate) struct Info {
    /// The accumulator's public file
    public: PathBuf,
}

impl Info {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let public = read_public(&self.public)?;
        let (scheme, fingerprint) = (public.kind().name(), hex::encode(public.fingerprint()));
        let (trusts, limit) = (public.trusts(), public.subset_limit());
        // An empty Bloom filter passes nothing at all.
        let error_bits = public.error_bits().filter(|bits| bits.is_finite()).map(|bits| bits as u64);
        let rate = error_bits.map(|bits| format!("\nerror rate: 2^-{bits} at its present fill")).unwrap_or_default();
        output.result(
            format_args!("scheme: {scheme}\nfingerprint: {fingerprint}\ntrusts: {trusts}\nsubset limit: {limit}{rate}"),
            &json!({
                "scheme": scheme, "fingerprint": fingerprint, "trusts": trusts, "has_secret": public.has_secret(),
                "subset_limit": limit, "error_bits": error_bits,
            }),
        )?;
        Ok(Exit::Yes)
    }
}
