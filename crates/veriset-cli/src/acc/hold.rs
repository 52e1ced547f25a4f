//! The commands that need neither the set nor its folder: verify, update and info.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde_json::json;

use super::{Asked, Bar, Destination, Exit, Output, output, read_secret};
use veriset::accumulator::bundle::{self, Witnesses};
use veriset::accumulator::{AccumulatorError, Changes, Membership, Progress, Public, Secret, input};
use veriset::{Error, ErrorKind, Result, files};

/// The largest public file, file of witnesses or file of changes.
const MAX_FILE: u64 = 2 << 30;

#[derive(clap::Args)]
pub(crate) struct Verify {
    /// The accumulator's public file, got from its keeper and not from whoever shows the witness
    public: PathBuf,
    /// The witness, or lines from `acc prove --all`; bloom and nyberg need none
    #[arg(long)]
    witness: Option<PathBuf>,
    /// The secret's file, for a keyed filter
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    #[command(flatten)]
    asked: Asked,
}

impl Verify {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let (public, secret) = (read_public(&self.public)?, read_secret(self.secret.as_deref())?);
        let elements = self.asked.elements(&public)?;
        let members = match &self.witness {
            None => elements.par_iter().map(|element| Ok(public.contains(element, secret.as_ref())?)).collect(),
            Some(path) => check(&public, &elements, read_witnesses(path)?, secret.as_ref()).map_err(|error| {
                if error.kind() == ErrorKind::Verification { error.about(path.display()) } else { error }
            }),
        };
        self.asked.answer(&public, &elements, &members?, output)
    }
}

fn check(public: &Public, elements: &[Vec<u8>], witnesses: Witnesses, secret: Option<&Secret>) -> Result<Vec<bool>> {
    let claims = match witnesses {
        Witnesses::One(witness) => vec![public.verify(elements, &witness, secret)?; elements.len()],
        Witnesses::Each(lines) => {
            let by_element: HashMap<_, _> = lines.iter().map(|(element, witness)| (element, witness)).collect();
            let pairs = elements.iter().map(|element| match by_element.get(element) {
                Some(&witness) => Ok((element, witness)),
                None => Err(Error::verification(format!("no witness for {}", input::shown(element)))),
            });
            public.verify_batch(&pairs.collect::<Result<Vec<_>>>()?, secret, &Bar::default())?
        }
    };
    Ok(claims.into_iter().map(|claim| claim == Membership::Members).collect())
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
        let changes = Changes::from_bytes(&files::read(&self.changes, MAX_FILE)?).map_err(|error| {
            let damaged = matches!(error, AccumulatorError::Damaged(_));
            if damaged { Error::verification(error) } else { error.into() }.about(self.changes.display())
        })?;
        let about = |error: AccumulatorError| Error::from(error).about(self.witness.display());
        let (bytes, updated, dropped) = match read_witnesses(&self.witness)? {
            Witnesses::One(witness) => (witness.update(&changes, &Bar::default()).map_err(about)?.to_bytes(), 1, 0),
            Witnesses::Each(lines) => {
                let bar = Bar::default();
                bar.begin("updating", Some(lines.len() as u64));
                let kept = lines.par_iter().filter_map(|(element, witness)| {
                    let updated = witness.update(&changes, &());
                    _ = bar.advance(1);
                    (updated != Err(AccumulatorError::Overturned)).then(|| updated.map(|witness| (element, witness)))
                });
                let kept = kept.collect::<Result<Vec<_>, _>>().map_err(about)?;
                if kept.is_empty() {
                    return Err(about(AccumulatorError::Overturned));
                }
                (bundle::encode(&kept), kept.len(), lines.len() - kept.len())
            }
        };
        if dropped > 0 {
            output::note(format_args!("witnesses left out, as their elements were added or removed: {dropped}"));
        }
        if destination.write(&bytes)? {
            let fingerprint = hex::encode(changes.fingerprints()[1]);
            output.result(
                format_args!("up to date with fingerprint {fingerprint}"),
                &json!({ "updated": updated, "dropped": dropped, "fingerprint": fingerprint }),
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

fn read_public(path: &Path) -> Result<Public> {
    let bytes = files::read(path, MAX_FILE).map_err(|error| {
        if path.is_dir() { error.with_hint("give the file `public` in that folder") } else { error }
    })?;
    Public::from_bytes(&bytes).map_err(|error| Error::from(error).about(path.display()))
}

fn read_witnesses(path: &Path) -> Result<Witnesses> {
    bundle::decode(&files::read(path, MAX_FILE)?).map_err(|error| error.about(path.display()))
}
