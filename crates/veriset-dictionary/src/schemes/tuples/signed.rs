//! The six schemes in which the author signs each tuple, anew in every epoch of its generation.
//!
//! A signature says "this tuple is in its generation from epoch `born` through epoch `through`". With lightweight
//! signatures it also names the end of a hash chain, and the link s steps before that end extends it by s epochs.

use zeroize::Zeroizing;

use super::archive::{Archive, Record};
use super::layout::Tuple;
use super::proof::{self, Claim};
use super::{Drafted, Incoming, Root, State, scope, spread};
use crate::codec::{Invalid, Reader, ensure, put_number};
use crate::scheme::{Author, Edits, Mode, Observer, Query, Repository, Scheme};
use crate::schemes::{Care, Hash, Label, Rebuildable, Resumable, Signing, keys_of, label};
use crate::{Head, Result, SecretKey, VerifiedHead};

const SIGNATURE_LABEL: &str = "veriset tuple v1";
/// The epochs that a hash chain adds to a signature. The author walks half a chain for each refresh, on average, and
/// so does a client; both are far less than a signature.
const CHAIN: u64 = 64;

pub(in crate::schemes) fn author(
    signing: Signing,
    generations: usize,
    name: &str,
    scheme: &Scheme,
) -> Box<dyn Resumable> {
    let state = State::new(generations, name, scheme);
    Box::new(Signer { signing, state, new_key: false, newest: Drafted::default() })
}

pub(in crate::schemes) fn repository(
    signing: Signing,
    generations: usize,
    name: &str,
    scheme: &Scheme,
) -> Box<dyn Rebuildable> {
    Box::new(Server { signing, state: State::new(generations, name, scheme), archive: Archive::new(generations) })
}

pub(in crate::schemes) fn verify(
    signing: Signing,
    generations: usize,
    head: &Head,
    keys: &[&[u8]],
    proof: &[u8],
) -> Result<Vec<Option<Vec<u8>>>> {
    let (fields, root) = (head.fields(), Root::read(head, generations)?);
    let (scope, mut reader) = (scope(&fields.name, &fields.scheme), Reader::new(proof));
    let values = proof::verify(generations, keys, &mut reader, |generation, claims, reader| {
        let epoch = root.epochs[generation];
        let mut signed = Vec::with_capacity(claims.len());
        for claim in claims {
            let (born, through) =
                if signing == Signing::Plain { (epoch, epoch) } else { (reader.number()?, reader.number()?) };
            let (steps, chained) = (epoch.saturating_sub(through), signing == Signing::Lightweight);
            ensure(born <= epoch, "a tuple is from a later version")?;
            ensure(steps <= if chained { CHAIN } else { 0 }, "a tuple is from an earlier version")?;
            let anchor = if chained { Some(walk(*reader.array()?, steps)) } else { None };
            let digest = claim.digest(&scope, generation, root.older(generation), born);
            signed.push((message(&digest, through, anchor.as_ref()), reader.array()?));
        }
        spread(&signed, |(message, signature)| fields.key.verify(SIGNATURE_LABEL, message, signature))
            .into_iter()
            .collect()
    })?;
    reader.finish()?;
    Ok(values)
}

struct Signer {
    signing: Signing,
    state: State,
    new_key: bool,
    newest: Drafted,
}

impl Author for Signer {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        let (root, newest) = self.state.lead(version, edits, mode, observer, self.new_key, |_, _, _| Ok(Vec::new()))?;
        (self.newest, self.new_key) = (newest, false);
        Ok(root)
    }

    fn seal(&mut self, _: &Head, key: &SecretKey) -> Result<Vec<u8>> {
        let mut update = self.newest.update.clone();
        let stamps = spread(&due(self.signing, &self.state, self.newest.written), |due| {
            let digest = due.digest(&self.state.scope);
            // Each signature has a chain of its own. A changed tuple is born again, so no chain is ever resumed.
            let link = (self.signing == Signing::Lightweight).then(|| {
                let seed = key.derive("veriset 2026-12 schemes v1 chain seed", &message(&digest, due.through, None));
                walk(*seed, CHAIN - due.steps)
            });
            let sign = || key.sign(SIGNATURE_LABEL, &message(&digest, due.through, link.as_ref()));
            (link, (due.steps == 0).then(sign))
        });
        for (link, signature) in stamps {
            update.extend(link.iter().flatten().chain(signature.iter().flatten()));
        }
        Ok(update)
    }

    fn rotate(&mut self, _: &SecretKey) {
        self.new_key = true;
    }
}

impl Resumable for Signer {
    fn draft(&self) -> &[u8] {
        &self.newest.update
    }

    fn signatures_length(&self) -> usize {
        let link = if self.signing == Signing::Lightweight { size_of::<Hash>() } else { 0 };
        let due = due(self.signing, &self.state, self.newest.written);
        due.len() * link + 64 * due.iter().filter(|due| due.steps == 0).count()
    }

    fn replay(&mut self, head: &Head, update: &[u8]) -> Result<()> {
        let (step, ()) = self
            .state
            .follow(head, update, Care::Unchecked, &mut |_, _, _| (), |_, incoming| Ok(no_extras(&incoming)?))?;
        self.newest = Drafted::replayed(update, &step)?;
        Ok(())
    }
}

struct Server {
    signing: Signing,
    state: State,
    archive: Archive<Credential>,
}

#[derive(Default)]
struct Credential {
    /// One for each epoch since the tuple was born, or with superseding only the latest.
    signatures: Vec<[u8; 64]>,
    through: u64,
    /// The latest link of the hash chain, and how far it is from the end. All earlier links follow from it.
    link: Hash,
    steps: u64,
}

/// What an update holds for one tuple: a link, a signature, or both.
type Stamp = (Option<Hash>, Option<[u8; 64]>);

impl Rebuildable for Server {
    fn take(&mut self, head: &Head, update: &[u8], care: Care, observer: Observer<'_>) -> Result<()> {
        let (signing, archive) = (self.signing, &mut self.archive);
        let (step, stamps) = self.state.follow(head, update, care, observer, |state, mut incoming| {
            no_extras(&incoming)?;
            let mut stamped: Vec<(Due<'_>, Stamp)> = Vec::new();
            for due in due(signing, state, incoming.step.deltas.len()) {
                let link = if signing == Signing::Lightweight { Some(*incoming.signatures.array()?) } else { None };
                let signature = if due.steps == 0 { Some(*incoming.signatures.array()?) } else { None };
                stamped.push((due, (link, signature)));
            }
            incoming.signatures.finish()?;
            if care != Care::Unchecked {
                let check = |(due, stamp): &(Due<'_>, Stamp)| match stamp {
                    (link, Some(signature)) => {
                        let message = message(&due.digest(&state.scope), due.through, link.as_ref());
                        head.fields().key.verify(SIGNATURE_LABEL, &message, signature)
                    }
                    (link, None) => {
                        let last = archive.credential(due.generation, due.tuple).map(|credential| credential.link);
                        ensure(link.map(|link| walk(link, 1)) == last, "a link does not continue its hash chain")
                    }
                };
                spread(&stamped, check).into_iter().collect::<Result<(), _>>()?;
            }
            Ok(stamped.into_iter().map(|(_, stamp)| stamp).collect::<Vec<_>>())
        })?;

        archive.push(&step, self.state.epochs());
        for (due, (link, signature)) in due(signing, &self.state, step.deltas.len()).into_iter().zip(stamps) {
            let credential = archive.credential_mut(due.generation, due.tuple);
            (credential.through, credential.steps, credential.link) =
                (due.through, due.steps, link.unwrap_or_default());
            match signature {
                Some(signature) if signing == Signing::Plain => credential.signatures.push(signature),
                Some(signature) => credential.signatures = vec![signature],
                None => {}
            }
        }
        Ok(())
    }
}

impl Repository for Server {
    fn accept(&mut self, head: &VerifiedHead, update: &[u8]) -> Result<()> {
        self.take(head, update, Care::Full, &mut |_, _, _| ())
    }

    fn prove(&self, version: u64, query: &Query<'_>) -> Result<Vec<u8>> {
        let keys = keys_of(query, version, self.state.versions)?;
        proof::prove(&self.archive, version, keys, |generation, records, out| {
            let epoch = self.archive.epochs(version)[generation];
            for Record { tuple, credential } in records {
                if self.signing == Signing::Plain {
                    out.extend(credential.signatures[(epoch - tuple.born) as usize]);
                    continue;
                }
                put_number(out, tuple.born);
                put_number(out, credential.through);
                if self.signing == Signing::Lightweight {
                    out.extend(walk(credential.link, credential.steps - epoch.saturating_sub(credential.through)));
                }
                out.extend(credential.signatures[0]);
            }
            Ok(())
        })
    }

    fn memory(&self) -> usize {
        self.state.layout.memory() + self.archive.memory(|record| size_of_val(&*record.credential.signatures))
    }
}

/// A tuple that the newest version must vouch for, and the signature that does or did so.
struct Due<'a> {
    generation: usize,
    tuple: &'a Tuple,
    born: u64,
    through: u64,
    /// The epochs since that signature. At 0 the update carries it.
    steps: u64,
}

impl Due<'_> {
    fn digest(&self, scope: &Hash) -> Hash {
        Claim::of(self.tuple).digest(scope, self.generation, self.tuple.older, self.born)
    }
}

/// Every tuple of the generations `written`, in the order of an update.
fn due(signing: Signing, state: &State, written: usize) -> Vec<Due<'_>> {
    let of_generation = |(generation, &epoch)| {
        state.layout.tuples(generation).map(move |tuple| {
            let born = if signing == Signing::Plain { epoch } else { tuple.born };
            let steps = if signing == Signing::Lightweight { (epoch - born) % (CHAIN + 1) } else { 0 };
            Due { generation, tuple, born, through: epoch - steps, steps }
        })
    };
    state.epochs()[..written].iter().enumerate().flat_map(of_generation).collect()
}

fn no_extras(incoming: &Incoming<'_>) -> Result<(), Invalid> {
    ensure(incoming.root.rest.is_empty(), "a head's root is not that of signed tuples")?;
    incoming.draft.finish()
}

fn message(digest: &Hash, through: u64, anchor: Option<&Hash>) -> Vec<u8> {
    [digest, &through.to_le_bytes()[..], anchor.map(Hash::as_slice).unwrap_or_default()].concat()
}

/// Goes so many steps towards the end of a hash chain. A link is secret until the author releases it.
fn walk(link: Hash, steps: u64) -> Hash {
    static LINK: Label = label!("chain link");
    let mut link = Zeroizing::new(link);
    for _ in 0..steps {
        *link = blake3::keyed_hash(&LINK, &*link).into();
    }
    *link
}
