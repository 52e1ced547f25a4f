//! The six schemes in which the author signs each tuple, anew in every epoch of its generation.
//!
//! A signature says "this tuple is in its generation from epoch `born` through epoch `through`". With lightweight
//! signatures it also names the end of a hash chain, and the link s steps before that end extends it by s epochs.
//!
//! An epoch's number does not say which history led to it, and an author that is shown a rolled-back store makes a
//! second one. So a plain signature also names its generation's *stamp*, which the head holds. A superseding signature
//! cannot: it must verify under heads from before it was made.

use zeroize::Zeroizing;

use super::archive::{Archive, Record};
use super::layout::{Step, Tuple};
use super::listing::{self, ALL_ENTRIES};
use super::proof::{self, Claim};
use super::state::{Drafted, Incoming, Root, State, draft_hash, scope, spread};
use crate::codec::{Invalid, Reader, ensure, put_number};
use crate::scheme::{Author, Edits, Mode, Observer, Query, Repository, Scheme};
use crate::schemes::design::Signing;
use crate::schemes::hash::{Hash, Label, keyed, label};
use crate::schemes::roles::{Care, Rebuildable, Resumable};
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
    Box::new(Signer {
        signing,
        stamps: first_stamps(signing, generations),
        state,
        new_key: false,
        newest: Drafted::default(),
    })
}

pub(in crate::schemes) fn repository(
    signing: Signing,
    generations: usize,
    name: &str,
    scheme: &Scheme,
) -> Box<dyn Rebuildable> {
    let (state, archive) = (State::new(generations, name, scheme), Archive::new(generations));
    Box::new(Server { signing, state, stamps: first_stamps(signing, generations), archive })
}

pub(in crate::schemes) fn verify(
    signing: Signing,
    generations: usize,
    head: &Head,
    keys: &[&[u8]],
    proof: &[u8],
) -> Result<Vec<Option<Vec<u8>>>> {
    let (fields, root) = (head.fields(), Root::read(head, generations)?);
    let stamps = read_stamps(signing, &root)?;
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
            signed.push((message(&digest, through, anchor.as_ref().or(stamps.get(generation))), reader.array()?));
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
    stamps: Vec<Hash>,
    new_key: bool,
    newest: Drafted,
}

impl Author for Signer {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        let (root, newest) = self.state.lead(version, edits, mode, observer, self.new_key, |_, step, draft| {
            self.stamps = next_stamps(&self.stamps, step, &draft_hash(draft));
            Ok(self.stamps.concat())
        })?;
        (self.newest, self.new_key) = (newest, false);
        Ok(root)
    }

    fn seal(&mut self, _: &Head, key: &SecretKey) -> Result<Vec<u8>> {
        let mut update = self.newest.update.clone();
        let vouchers = spread(&due(self.signing, &self.state, self.newest.written), |due| {
            let digest = due.digest(&self.state.scope);
            // Each signature has a chain of its own. A changed tuple is born again, so no chain is ever resumed.
            let link = (self.signing == Signing::Lightweight).then(|| {
                let seed = key.derive("veriset 2026-12 schemes v1 chain seed", &message(&digest, due.through, None));
                walk(*seed, CHAIN - due.steps)
            });
            let tie = link.as_ref().or(self.stamps.get(due.generation));
            let sign = || key.sign(SIGNATURE_LABEL, &message(&digest, due.through, tie));
            (link, (due.steps == 0).then(sign))
        });
        for (link, signature) in vouchers {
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
        let (step, stamps) = self.state.follow(head, update, Care::Unchecked, &mut |_, _, _| (), |_, incoming| {
            Ok(follow_stamps(self.signing, &self.stamps, &incoming)?)
        })?;
        (self.newest, self.stamps) = (Drafted::replayed(update, &step)?, stamps);
        Ok(())
    }
}

struct Server {
    signing: Signing,
    state: State,
    stamps: Vec<Hash>,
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
type Voucher = (Option<Hash>, Option<[u8; 64]>);

impl Rebuildable for Server {
    fn take(&mut self, head: &Head, update: &[u8], care: Care, observer: Observer<'_>) -> Result<()> {
        let (signing, archive) = (self.signing, &mut self.archive);
        let (step, (stamps, vouchers)) = self.state.follow(head, update, care, observer, |state, mut incoming| {
            let stamps = follow_stamps(signing, &self.stamps, &incoming)?;
            let mut vouched: Vec<(Due<'_>, Voucher)> = Vec::new();
            for due in due(signing, state, incoming.step.deltas.len()) {
                let link = if signing == Signing::Lightweight { Some(*incoming.signatures.array()?) } else { None };
                let signature = if due.steps == 0 { Some(*incoming.signatures.array()?) } else { None };
                vouched.push((due, (link, signature)));
            }
            incoming.signatures.finish()?;
            if care != Care::Unchecked {
                let check = |(due, voucher): &(Due<'_>, Voucher)| match voucher {
                    (link, Some(signature)) => {
                        let tie = link.as_ref().or(stamps.get(due.generation));
                        let message = message(&due.digest(&state.scope), due.through, tie);
                        head.fields().key.verify(SIGNATURE_LABEL, &message, signature)
                    }
                    (link, None) => {
                        let last = archive.credential(due.generation, due.tuple).map(|credential| credential.link);
                        ensure(link.map(|link| walk(link, 1)) == last, "a link does not continue its hash chain")
                    }
                };
                spread(&vouched, check).into_iter().collect::<Result<(), _>>()?;
            }
            Ok((stamps, vouched.into_iter().map(|(_, voucher)| voucher).collect::<Vec<_>>()))
        })?;

        self.stamps = stamps;
        archive.push(&step, self.state.epochs());
        for (due, (link, signature)) in due(signing, &self.state, step.deltas.len()).into_iter().zip(vouchers) {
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
        if *query == ALL_ENTRIES {
            return listing::prove(&self.archive, version);
        }
        proof::prove(&self.archive, version, query, |_, epoch, records, out| {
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

/// The stamps before version 0: one for each generation, or none with superseding.
fn first_stamps(signing: Signing, generations: usize) -> Vec<Hash> {
    vec![[0; 32]; if signing == Signing::Plain { generations } else { 0 }]
}

/// The stamps after a version with this `draft` hash.
///
/// An older generation takes in edits from versions that did not write it. So every generation that is written goes
/// on from the youngest one's stamp, which covers all edits and all merges so far.
fn next_stamps(before: &[Hash], step: &Step, draft: &Hash) -> Vec<Hash> {
    static STAMP: Label = label!("stamp");
    let (mut stamps, written) = (before.to_vec(), step.deltas.len());
    if let Some(youngest) = before.first() {
        stamps[..written].fill(keyed(&STAMP, &[youngest, &[written as u8], draft]));
    }
    stamps
}

fn read_stamps<'a>(signing: Signing, root: &Root<'a>) -> Result<&'a [Hash], Invalid> {
    let count = if signing == Signing::Plain { root.epochs.len() } else { 0 };
    ensure(root.rest.len() == count * size_of::<Hash>(), "a head's root is not that of signed tuples")?;
    Ok(root.rest.as_chunks().0)
}

/// The stamps after an update, once its head is seen to hold them and its draft to hold nothing but edits.
fn follow_stamps(signing: Signing, before: &[Hash], incoming: &Incoming<'_>) -> Result<Vec<Hash>, Invalid> {
    incoming.draft.finish()?;
    let stamps = next_stamps(before, incoming.step, incoming.root.draft);
    ensure(read_stamps(signing, &incoming.root)? == stamps, "a head's stamps do not follow the ones before")?;
    Ok(stamps)
}

/// `tie` is the stamp in a plain signature, and the chain's anchor in a lightweight one.
fn message(digest: &Hash, through: u64, tie: Option<&Hash>) -> Vec<u8> {
    [digest, &through.to_le_bytes()[..], tie.map(Hash::as_slice).unwrap_or_default()].concat()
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
