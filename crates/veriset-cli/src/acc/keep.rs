//! The commands of the set's keeper: new, add, remove and prove.

use std::fs;
use std::path::{Path, PathBuf};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::json;

use super::{Asked, Bar, Destination, Exit, Output, ReadOptions, check_parent, output, read_secret};
use veriset::accumulator::input::{self, List};
use veriset::accumulator::{Accumulator, AccumulatorError, Folder, Kind, Membership, Settings, bundle, write_secret};
use veriset::{Error, Result};

#[derive(clap::Args)]
pub(crate) struct New {
    /// The folder to make; DIR/public is all that a verifier needs
    dir: PathBuf,
    /// The elements: lines, or the rows of a table
    file: PathBuf,
    /// rsa and bilinear have a secret, rsa-2048 and bilinear-kzg have none, and bloom and nyberg need no witnesses
    #[arg(long, value_parser = scheme_parser())]
    scheme: Kind,
    /// The secret's file, which is made if there is none
    ///
    /// With it, rsa and bilinear change and prove much faster; without, their secret is wiped after the set-up. With
    /// it, bloom and nyberg are keyed, and verifiers need it too; without, they take a fresh salt on every change.
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    /// The most members that the set may ever have [default: where a limit is needed, a quarter more, at least 1024]
    #[arg(long, value_name = "N")]
    capacity: Option<u64>,
    /// For bloom and nyberg: a non-member passes with probability 2^-BITS [default: 128]
    #[arg(long, value_name = "BITS")]
    error_bits: Option<u16>,
    /// For bilinear: the most elements in one witness [default: 256]
    #[arg(long, value_name = "N")]
    subset_limit: Option<usize>,
    /// For bilinear-kzg: another ceremony's powers, as JSON with the lists g1_monomial and g2_monomial
    #[arg(long, value_name = "FILE")]
    powers: Option<PathBuf>,
    #[command(flatten)]
    read: ReadOptions,
}

fn scheme_parser() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::ALL.iter().map(|kind| kind.name())).try_map(|name| name.parse::<Kind>())
}

impl New {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        Folder::check_vacant(&self.dir)?;
        for file in [Some(&self.file), self.secret.as_ref(), self.powers.as_ref()].into_iter().flatten() {
            Folder::check_unreserved(file, Some(&self.dir))?;
        }
        let list = List::read(&self.file, &self.read.options()?)?;
        list.notes.iter().for_each(output::note);
        list.check_distinct()?;
        let mut settings = Settings::new(self.scheme);
        (settings.capacity, settings.error_bits) = (self.capacity, self.error_bits);
        (settings.subset_limit, settings.powers) = (self.subset_limit, self.powers);

        let bar = Bar::default();
        let new_secret = self.secret.as_deref().filter(|path| !path.exists() && *path != Path::new("-"));
        let secret = match new_secret {
            None => read_secret(self.secret.as_deref())?,
            Some(path) => {
                if path.parent() != Some(&self.dir) {
                    check_parent(path)?;
                }
                Some(settings.scheme(&bar)?.generate_secret(&bar)?.ok_or(AccumulatorError::NoSecret(self.scheme))?)
            }
        };
        let set = settings.build(&list.elements, secret.as_ref(), &bar)?.with_note(&list.note());
        drop(bar);

        // The secret goes first: a crash then leaves a secret that a second try takes up, never a set without its key.
        let had_folder = self.dir.exists();
        fs::create_dir_all(&self.dir).map_err(|error| Error::file(&self.dir, error))?;
        let stored = match new_secret.zip(secret.as_ref()) {
            Some((path, secret)) => write_secret(path, secret).and_then(|()| {
                let unused = |_: &Error| !self.dir.join("public").exists();
                Folder::create(&self.dir, &set).inspect_err(|error| _ = unused(error) && fs::remove_file(path).is_ok())
            }),
            None => Folder::create(&self.dir, &set),
        };
        if stored.is_err() && !had_folder && !self.dir.join("public").exists() {
            _ = fs::remove_file(self.dir.join("lock"));
            _ = fs::remove_dir(&self.dir);
        }
        stored?;
        if secret.is_none() && set.public().has_secret() {
            output::note(
                "without --secret the secret was wiped, so each removal or witness takes time in the set's size",
            );
        }
        summarize(&set, output)
    }
}

#[derive(clap::Args)]
pub(crate) struct Change {
    /// The accumulator's folder
    dir: PathBuf,
    /// The elements: lines, or the rows of a table
    file: PathBuf,
    /// The secret's file: needed for a keyed filter, and otherwise only faster
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    #[command(flatten)]
    read: ReadOptions,
}

impl Change {
    pub(super) fn run(self, adding: bool, output: &mut Output) -> Result<Exit> {
        Folder::check_unreserved(&self.file, Some(&self.dir))?;
        let secret = read_secret(self.secret.as_deref())?;
        let folder = Folder::open(&self.dir)?;
        let mut set = folder.load()?;
        let list = List::read_for(set.public(), &self.file, &self.read.options()?)?;
        list.notes.iter().for_each(output::note);
        list.check_distinct()?;
        let changes = match adding {
            true => set.add(&list.elements, secret.as_ref(), &Bar::default()),
            false => set.remove(&list.elements, secret.as_ref(), &Bar::default()),
        };
        let changes = changes.map_err(|error| list.locate(error))?;
        folder.save(&set, changes)?;
        summarize(&set, output)
    }
}

#[derive(clap::Args)]
pub(crate) struct Prove {
    /// The accumulator's folder
    dir: PathBuf,
    /// Where to write the witness
    #[arg(short, long, value_name = "WITNESS")]
    output: PathBuf,
    /// Write a witness for every member, as JSON Lines; each line is a witness file on its own
    #[arg(long, conflicts_with_all = ["elements", "elements_from", "compact"])]
    all: bool,
    /// Leave out what `acc update` needs: for members, the size is then the same however many they are
    #[arg(long)]
    compact: bool,
    /// The secret's file, which makes this much faster
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    #[command(flatten)]
    asked: Asked,
}

impl Prove {
    pub(super) fn run(self, output: &mut Output) -> Result<Exit> {
        let destination = Destination::new(&self.output)?;
        let secret = read_secret(self.secret.as_deref())?;
        let set = Folder::open(&self.dir)?.load()?;
        if self.all {
            let mut witnesses = set.prove_all(secret.as_ref(), &Bar::default())?;
            witnesses.sort_unstable_by_key(|(element, _)| *element);
            if destination.write(&bundle::encode(&witnesses))? {
                let count = witnesses.len();
                output.result(format_args!("{count} witnesses"), &json!({ "witnesses": count }))?;
            }
            return Ok(Exit::Yes);
        }
        let elements = self.asked.elements(set.public())?;
        let witness = match self.compact {
            true => set.prove_compact(&elements, secret.as_ref(), &Bar::default()),
            false => set.prove(&elements, secret.as_ref(), &Bar::default()),
        };
        let witness = witness.map_err(|error| match elements.iter().find(|element| !set.contains(element)) {
            Some(absent) if error == AccumulatorError::Mixed => {
                Error::from(error).about(format_args!("{} is not a member", input::shown(absent)))
            }
            _ => error.into(),
        })?;
        let members = witness.claim() == Membership::Members;
        if !destination.write(&witness.to_bytes())? {
            return Ok(Exit::yes_if(members));
        }
        self.asked.answer(set.public(), &elements, &vec![members; elements.len()], output)
    }
}

fn summarize(set: &Accumulator, output: &mut Output) -> Result<Exit> {
    let (scheme, members, fingerprint) = (set.public().kind(), set.len(), hex::encode(set.public().fingerprint()));
    let room = set.capacity().map(|capacity| format!(" of at most {capacity}")).unwrap_or_default();
    output.result(
        format_args!("{scheme}, members: {members}{room}, fingerprint: {fingerprint}"),
        &json!({ "scheme": scheme.name(), "members": members, "capacity": set.capacity(), "fingerprint": fingerprint }),
    )?;
    Ok(Exit::Yes)
}
