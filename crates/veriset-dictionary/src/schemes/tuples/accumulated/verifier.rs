//! Checks a lookup against the accumulators.

use veriset_accumulator::rsa::Prime;

use super::format::{CHAIN_END, SIGNATURE_LABEL, chain, check_witness, message, read_group, read_rest, read_value};
use crate::codec::{Invalid, Reader, ensure};
use crate::schemes::design::Accumulation;
use crate::schemes::tuples::proof;
use crate::schemes::tuples::state::{Root, scope, spread};
use crate::{Head, Result};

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
