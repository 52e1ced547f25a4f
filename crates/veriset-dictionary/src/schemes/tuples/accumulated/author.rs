//! The author of accumulated tuples, who holds the factors of the modulus.

use std::sync::Arc;

use veriset_accumulator::rsa::SecretKey as Factors;
use zeroize::{Zeroize, Zeroizing};

use super::format::{CHAIN_END, Extras, SIGNATURE_LABEL, chain, fault, message, primes, read_value};
use crate::scheme::{Author, Edits, Mode, Observer, Scheme};
use crate::schemes::design::Accumulation;
use crate::schemes::hash::Hash;
use crate::schemes::roles::{Care, Resumable};
use crate::schemes::tuples::state::{Drafted, State};
use crate::{Error, Head, Result, SecretKey};

pub(in crate::schemes) fn author(
    options: Accumulation,
    name: &str,
    scheme: &Scheme,
    key: &SecretKey,
) -> Box<dyn Resumable> {
    let state = State::new(options.generations, name, scheme);
    Box::new(Accumulator {
        options,
        trapdoor: Trapdoor::new(key, &state.scope),
        state,
        new_key: false,
        accumulators: vec![Vec::new(); options.generations],
        newest: Drafted::default(),
    })
}

struct Accumulator {
    options: Accumulation,
    state: State,
    trapdoor: Trapdoor,
    new_key: bool,
    accumulators: Vec<Vec<u8>>,
    newest: Drafted,
}

impl Author for Accumulator {
    fn apply(&mut self, version: u64, edits: &mut dyn Edits, mode: Mode, observer: Observer<'_>) -> Result<Vec<u8>> {
        // A rotation needs a new modulus, since whoever has the old key can forge witnesses under the old one.
        let (options, is_new) = (self.options, version == 0 || self.new_key);
        let sealed = if is_new { self.trapdoor.generate(options.bits)? } else { Vec::new() };
        let (factors, mut accumulators) = (self.trapdoor.factors()?, self.accumulators.clone());
        let group = factors.group();

        let (root, newest) = self.state.lead(version, edits, mode, observer, is_new, |state, step, draft| {
            draft.extend(sealed);
            for (generation, (delta, accumulator)) in step.deltas.iter().zip(&mut accumulators).enumerate() {
                let primes =
                    |tuples: &[Arc<_>]| primes(options, &state.scope, generation, tuples.iter().map(Arc::as_ref));
                let kept = if delta.added.len() == state.layout.tuples(generation).len() {
                    group.base()
                } else {
                    factors.remove(&read_value(group, accumulator)?, &primes(&delta.removed)).map_err(fault)?
                };
                *accumulator = group.encode(&factors.add(&kept, &primes(&delta.added)).map_err(fault)?);
                draft.extend_from_slice(accumulator);
            }
            Ok([&chain(&accumulators, CHAIN_END)[..], &group.to_bytes()].concat())
        })?;
        (self.newest, self.accumulators, self.new_key) = (newest, accumulators, false);
        Ok(root)
    }

    fn seal(&mut self, _: &Head, key: &SecretKey) -> Result<Vec<u8>> {
        let (mut update, state) = (self.newest.update.clone(), &self.state);
        for (generation, accumulator) in self.accumulators[..self.newest.written].iter().enumerate() {
            if self.options.superseding {
                let message = message(&state.scope, generation, state.epochs()[generation], accumulator);
                update.extend(key.sign(SIGNATURE_LABEL, &message));
            }
            if self.options.author_witnesses {
                let primes =
                    primes(self.options, &state.scope, generation, state.layout.tuples(generation).map(Arc::as_ref));
                let factors = self.trapdoor.factors()?;
                for witness in factors.witnesses(&primes, &()).map_err(fault)? {
                    update.extend(factors.group().encode(&witness));
                }
            }
        }
        Ok(update)
    }

    fn rotate(&mut self, key: &SecretKey) {
        (self.trapdoor, self.new_key) = (Trapdoor::new(key, &self.state.scope), true);
    }
}

impl Resumable for Accumulator {
    fn draft(&self) -> &[u8] {
        &self.newest.update
    }

    fn signatures_length(&self) -> usize {
        let signature = if self.options.superseding { 64 } else { 0 };
        let witness = if self.options.author_witnesses { self.options.bits / 8 } else { 0 };
        (0..self.newest.written)
            .map(|generation| signature + witness * self.state.layout.tuples(generation).len())
            .sum()
    }

    fn replay(&mut self, head: &Head, update: &[u8]) -> Result<()> {
        let (step, extras) = self.state.follow(head, update, Care::Unchecked, &mut |_, _, _| (), |_, incoming| {
            Ok(Extras::read(self.options, &incoming, &self.trapdoor.modulus, &self.accumulators)?)
        })?;
        if let Some(sealed) = extras.sealed {
            (self.trapdoor.sealed, self.trapdoor.modulus, self.trapdoor.factors) = (sealed, extras.modulus, None);
        }
        (self.newest, self.accumulators) = (Drafted::replayed(update, &step)?, extras.accumulators);
        Ok(())
    }
}

/// The factors follow from the secret key and the dictionary alone. Finding them takes seconds, so they are also
/// published, under a pad that therefore never covers anything else.
struct Trapdoor {
    seed: Zeroizing<Hash>,
    pad_key: Zeroizing<Hash>,
    sealed: Vec<u8>,
    modulus: Vec<u8>,
    factors: Option<Factors>,
}

impl Trapdoor {
    fn new(key: &SecretKey, scope: &Hash) -> Self {
        let seed = key.derive("veriset 2026-12 schemes v1 factor seed", scope);
        let pad_key = key.derive("veriset 2026-12 schemes v1 factor pad", scope);
        Self { seed, pad_key, sealed: Vec::new(), modulus: Vec::new(), factors: None }
    }

    /// Finds the factors and returns them encrypted.
    fn generate(&mut self, bits: usize) -> Result<Vec<u8>> {
        let factors = Factors::from_seed(bits, &self.seed, &()).map_err(fault)?;
        (self.sealed, self.modulus) = (self.pad(&factors.to_bytes()).to_vec(), factors.group().to_bytes());
        self.factors = Some(factors);
        Ok(self.sealed.clone())
    }

    fn factors(&mut self) -> Result<&Factors> {
        if self.factors.is_none() {
            let opened = Factors::from_bytes(&self.pad(&self.sealed)).ok();
            self.factors = opened.filter(|factors| factors.group().to_bytes() == self.modulus);
        }
        self.factors.as_ref().ok_or_else(|| Error::Input("this is not the dictionary's current secret key".into()))
    }

    fn pad(&self, bytes: &[u8]) -> Zeroizing<Vec<u8>> {
        let mut padded = Zeroizing::new(vec![0; bytes.len()]);
        let mut hasher = blake3::Hasher::new_keyed(&self.pad_key);
        let mut stream = hasher.finalize_xof();
        stream.fill(&mut padded);
        hasher.zeroize();
        stream.zeroize();
        padded.iter_mut().zip(bytes).for_each(|(pad, byte)| *pad ^= byte);
        padded
    }
}
