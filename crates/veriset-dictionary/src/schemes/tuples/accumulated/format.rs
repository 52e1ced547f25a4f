//! The bytes and the arithmetic that the author, the server and the verifier share.

use std::sync::{Arc, Mutex, PoisonError};

use veriset_accumulator::rsa::{Group, Prime, Value};

use crate::Error;
use crate::codec::{Invalid, ensure};
use crate::schemes::design::Accumulation;
use crate::schemes::hash::{Hash, Label, keyed, label};
use crate::schemes::tuples::layout::{Reach, Tuple};
use crate::schemes::tuples::proof::Claim;
use crate::schemes::tuples::state::{Incoming, Root, spread};

pub(super) const SIGNATURE_LABEL: &str = "veriset tuple accumulator v1";
/// What follows the oldest accumulator in the chain.
pub(super) const CHAIN_END: Hash = [0; 32];

/// What a draft holds after its edits.
pub(super) struct Extras {
    /// Whenever there is a new modulus: its factors, encrypted under the author's key.
    pub sealed: Option<Vec<u8>>,
    pub modulus: Vec<u8>,
    /// Every generation's accumulator, whether it is in the draft or unchanged.
    pub accumulators: Vec<Vec<u8>>,
}

impl Extras {
    /// Reads the rest of a draft, and checks it against the head and the `modulus` and `accumulators` before it.
    pub fn read(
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
pub(super) fn primes<'a>(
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
pub(super) fn read_rest<'a>(options: Accumulation, root: &Root<'a>) -> Result<(&'a Hash, &'a [u8]), Invalid> {
    let rest = root.rest.split_first_chunk().filter(|(_, modulus)| 8 * modulus.len() == options.bits);
    rest.ok_or(Invalid("a head's root is not that of accumulated tuples"))
}

/// Refuses a modulus under which anyone can forge. That check costs as much as a dozen witnesses, so the last few
/// groups that passed are kept.
pub(super) fn read_group(modulus: &[u8]) -> Result<Arc<Group>, Invalid> {
    const KEPT: usize = 64;
    static PASSED: Mutex<Vec<(Vec<u8>, Arc<Group>)>> = Mutex::new(Vec::new());
    let passed = || PASSED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, group)) = passed().iter().find(|(known, _)| known == modulus) {
        return Ok(Arc::clone(group));
    }
    let group = Arc::new(Group::from_bytes(modulus).map_err(|_| Invalid("a head's RSA modulus is not valid"))?);
    ensure(!group.could_be_prime_power(), "a head's RSA modulus is a prime or a power of one")?;
    let mut passed = passed();
    passed.insert(0, (modulus.to_vec(), Arc::clone(&group)));
    passed.truncate(KEPT);
    Ok(group)
}

pub(super) fn read_value(group: &Group, bytes: &[u8]) -> Result<Value, Invalid> {
    group.decode(bytes).ok_or(Invalid("an accumulator or a witness is outside its group"))
}

pub(super) fn check_witness(group: &Group, accumulator: &Value, prime: &Prime, witness: &[u8]) -> Result<(), Invalid> {
    ensure(group.verify(accumulator, prime, &read_value(group, witness)?), "a witness is wrong")
}

pub(super) fn chain(accumulators: &[impl AsRef<[u8]>], end: Hash) -> Hash {
    static CHAIN: Label = label!("accumulator chain");
    accumulators.iter().rev().fold(end, |rest, accumulator| keyed(&CHAIN, &[&rest, accumulator.as_ref()]))
}

pub(super) fn message(scope: &Hash, generation: usize, epoch: u64, accumulator: &[u8]) -> Vec<u8> {
    [scope, &[generation as u8][..], &epoch.to_le_bytes(), accumulator].concat()
}

/// The arithmetic fails only if the machine miscomputes.
pub(super) fn fault(error: veriset_accumulator::Error) -> Error {
    Error::Unavailable(format!("the RSA accumulator failed: {error}"))
}
