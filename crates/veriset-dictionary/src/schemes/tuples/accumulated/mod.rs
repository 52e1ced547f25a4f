//! The three schemes in which each generation's tuples are summed up in an RSA accumulator.
//!
//! The author holds the factors of the modulus, so an update costs it a few exponentiations whatever the size. The
//! head holds the modulus and a hash chain of the accumulators. With superseding, each accumulator is also signed on
//! its own, so that a witness from a later epoch can answer for an earlier one.

mod author;
mod server;

use veriset_accumulator::rsa::{Group, Prime, Value};

pub(in crate::schemes) use self::author::author;
pub(in crate::schemes) use self::server::repository;
use super::layout::{Reach, Tuple};
use super::proof::{self, Claim};
use super::{Incoming, Root, scope, spread};
use crate::codec::{Invalid, Reader, ensure};
use crate::schemes::{Accumulation, Hash, Label, keyed, label};
use crate::{Error, Head, Result};

const SIGNATURE_LABEL: &str = "veriset tuple accumulator v1";
/// What follows the oldest accumulator in the chain.
const CHAIN_END: Hash = [0; 32];

pub(in crate::schemes) fn verify(
    options: Accumulation,
    head: &Head,
    keys: &[&[u8]],
    proof: &[u8],
) -> Result<Vec<Option<Vec<u8>>>> {
    let (fields, root) = (head.fields(), Root::read(head, options.generations)?);
    let (head_chain, modulus) = read_rest(options, &root)?;
    let (group, scope) = (read_group(modulus)?, scope(&fields.name, &fields.scheme));
    let (mut reader, mut chained) = (Reader::new(proof), Vec::new());

    let values = proof::verify(options.generations, keys, &mut reader, |generation, claims, reader| {
        let (epoch, mut shared, mut memberships) = (root.epochs[generation], None, Vec::new());
        if !options.superseding {
            let bytes = reader.take(modulus.len())?;
            chained.push(bytes);
            shared = Some(read_value(&group, bytes)?);
        }
        for claim in claims {
            let (born, accumulator) = match &shared {
                Some(accumulator) => (0, accumulator.clone()),
                None => {
                    let (born, through, bytes) = (reader.number()?, reader.number()?, reader.take(modulus.len())?);
                    ensure(born <= epoch, "a tuple is from a later version")?;
                    ensure(epoch <= through, "a tuple is from an earlier version")?;
                    fields.key.verify(
                        SIGNATURE_LABEL,
                        &message(&scope, generation, through, bytes),
                        reader.array()?,
                    )?;
                    (born, read_value(&group, bytes)?)
                }
            };
            let digest = claim.digest(&scope, generation, root.older(generation), born);
            let hint = u16::from_le_bytes(*reader.array()?);
            memberships.push((digest, hint, accumulator, reader.take(modulus.len())?));
        }
        let checks = spread(&memberships, |(digest, hint, accumulator, witness)| {
            // Absence is proved by a tuple's membership too, so the prover's choice of prime can do no harm.
            let prime = Prime::from_hint_for_membership(digest, (*hint).into());
            check_witness(&group, accumulator, &prime.ok_or(Invalid("a tuple's hint gives no prime"))?, witness)
        });
        checks.into_iter().collect()
    })?;

    if !options.superseding {
        let end = if chained.len() < options.generations { *reader.array()? } else { CHAIN_END };
        ensure(chain(&chained, end) == *head_chain, "the accumulators are not those of the head")?;
    }
    reader.finish()?;
    Ok(values)
}

/// What a draft holds after its edits.
struct Extras {
    /// Whenever there is a new modulus: its factors, encrypted under the author's key.
    sealed: Option<Vec<u8>>,
    modulus: Vec<u8>,
    /// Every generation's accumulator, whether it is in the draft or unchanged.
    accumulators: Vec<Vec<u8>>,
}

impl Extras {
    /// Reads the rest of a draft, and checks it against the head and the `modulus` and `accumulators` before it.
    fn read(
        options: Accumulation,
        incoming: &Incoming<'_>,
        modulus: &[u8],
        accumulators: &[Vec<u8>],
    ) -> Result<Self, Invalid> {
        let ((head_chain, head_modulus), mut draft) = (read_rest(options, &incoming.root)?, incoming.draft);
        let (width, is_new) = (head_modulus.len(), incoming.reach == Reach::Everything);
        ensure(is_new || head_modulus == modulus, "the modulus changed without a rotation")?;
        let sealed = if is_new { Some(draft.take(width)?.to_vec()) } else { None };
        let mut accumulators = accumulators.to_vec();
        for accumulator in &mut accumulators[..incoming.step.deltas.len()] {
            *accumulator = draft.take(width)?.to_vec();
        }
        draft.finish()?;
        ensure(chain(&accumulators, CHAIN_END) == *head_chain, "the accumulators are not those of the head")?;
        Ok(Self { sealed, modulus: head_modulus.to_vec(), accumulators })
    }
}

/// The prime representatives of some of a generation's tuples. Each is searched for once.
fn primes<'a>(
    options: Accumulation,
    scope: &Hash,
    generation: usize,
    tuples: impl IntoIterator<Item = &'a Tuple>,
) -> Vec<Prime> {
    spread(&tuples.into_iter().collect::<Vec<_>>(), |tuple| {
        let born = if options.superseding { tuple.born } else { 0 };
        let find = || Box::new(Prime::of(&Claim::of(tuple).digest(scope, generation, tuple.older, born)));
        Prime::clone(tuple.prime.get_or_init(find))
    })
}

/// The chain of the accumulators and the modulus.
fn read_rest<'a>(options: Accumulation, root: &Root<'a>) -> Result<(&'a Hash, &'a [u8]), Invalid> {
    let rest = root.rest.split_first_chunk().filter(|(_, modulus)| 8 * modulus.len() == options.bits);
    rest.ok_or(Invalid("a head's root is not that of accumulated tuples"))
}

fn read_group(modulus: &[u8]) -> Result<Group, Invalid> {
    Group::from_bytes(modulus).map_err(|_| Invalid("a head's RSA modulus is not valid"))
}

fn read_value(group: &Group, bytes: &[u8]) -> Result<Value, Invalid> {
    group.decode(bytes).ok_or(Invalid("an accumulator or a witness is outside its group"))
}

fn check_witness(group: &Group, accumulator: &Value, prime: &Prime, witness: &[u8]) -> Result<(), Invalid> {
    ensure(group.verify(accumulator, prime, &read_value(group, witness)?), "a witness is wrong")
}

fn chain(accumulators: &[impl AsRef<[u8]>], end: Hash) -> Hash {
    static CHAIN: Label = label!("accumulator chain");
    accumulators.iter().rev().fold(end, |rest, accumulator| keyed(&CHAIN, &[&rest, accumulator.as_ref()]))
}

fn message(scope: &Hash, generation: usize, epoch: u64, accumulator: &[u8]) -> Vec<u8> {
    [scope, &[generation as u8][..], &epoch.to_le_bytes(), accumulator].concat()
}

/// The arithmetic fails only if the machine miscomputes.
fn fault(error: veriset_accumulator::Error) -> Error {
    Error::Unavailable(format!("the RSA accumulator failed: {error}"))
}
