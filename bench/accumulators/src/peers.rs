//! The targets whose baselines are other libraries. Both sides start from an element's and a witness's bytes.

use std::hint::black_box;

use ark_bls12_381::{Bls12_381, Fr, G1Affine};
use ark_serialize::{CanonicalDeserialize, CanonicalSerialize};
use ark_std::UniformRand;
use ark_std::rand::{SeedableRng, rngs::StdRng};
use harness::best_of;
use rug::{Integer, integer::Order};
use sha2::{Digest, Sha256};
use vb_accumulator::positive::{Accumulator as _, PositiveAccumulator};
use vb_accumulator::setup::{Keypair, SetupParams};
use vb_accumulator::witness::MembershipWitness;
use veriset_accumulator::{Bilinear, Membership, Public, Rsa, Witness};

use super::*;

/// CPU seconds for one verification by each side. They take turns over the first `count` witnesses, twenty at a time.
fn verifications(set: &Accumulator, secret: &Secret, count: usize, theirs: impl Fn(usize)) -> [f64; 2] {
    const TURN: usize = 20;
    let witnesses = set.prove_all(Some(secret), &()).unwrap();
    let encoded: Vec<_> = witnesses[..count].iter().map(|(element, witness)| (element, witness.to_bytes())).collect();
    let public = Public::from_bytes(set.public().as_bytes()).unwrap();
    let ours = |&i: &usize| {
        let (element, bytes) = &encoded[i];
        assert_eq!(public.verify(&[element], &Witness::from_bytes(bytes).unwrap(), None), Ok(Membership::Members));
    };
    let (indexes, mut means) = (Vec::from_iter(0..count), [0.0; 2]);
    for turn in indexes.chunks(TURN) {
        let share = turn.len() as f64 / count as f64;
        means[0] += share * each(turn, ours);
        means[1] += share * each(turn, |&i| theirs(i));
    }
    means
}

pub fn rsa_verification() {
    let (secret, elements) = (rsa_secret(), elements(400, 32));
    let set = full(&Rsa::default(), &elements, Some(&secret));
    let group = targets::rsa_key().group().clone();
    let (n, witness) = (Integer::from_digits(&group.to_bytes(), Order::Msf), group.encode(&group.base()));
    let [ours, theirs] = verifications(&set, &secret, elements.len(), |i| {
        let mut start = Integer::from_digits(&Sha256::digest(&elements[i]), Order::Msf);
        start.set_bit(255, true);
        black_box(Integer::from_digits(&witness, Order::Msf).pow_mod(&start.next_prime(), &n).unwrap());
    });
    targets_table("RSA verification at 3,072 bits");
    target(&"witness, with its hash to a prime", ours, &"GMP: next_prime and powm", theirs, 1.0);
}

pub fn bilinear() {
    let (elements, secret) = (elements(10_000, 32), Bilinear::default().generate_secret(&()).unwrap().unwrap());
    let set = full(&Bilinear::default(), &elements, Some(&secret));
    let all = || set.prove_all(Some(&secret), &()).unwrap();
    let (ours_all, witnesses) = (on_one_and_two(20, all), all());
    let pairs: Vec<_> = witnesses[..1000].iter().map(|(element, witness)| (element, witness)).collect();
    let ours_batch = best_of(3, || set.public().verify_batch(&pairs, None, &()).unwrap()).cpu / 1000.0;

    // The peer is given its elements as scalars, and its witnesses are timed without their encoding.
    let mut rng = StdRng::seed_from_u64(0);
    let parameters = SetupParams::<Bls12_381>::generate_using_rng(&mut rng);
    let keys = Keypair::<Bls12_381>::generate_using_rng(&mut rng, &parameters);
    let scalars: Vec<Fr> = elements.iter().map(|_| Fr::rand(&mut rng)).collect();
    let value =
        PositiveAccumulator::<G1Affine>::initialize(&parameters).compute_new_post_add_batch(&scalars, &keys.secret_key);
    let peer = PositiveAccumulator::from_accumulated(value);
    let their_all = || peer.compute_membership_witnesses_for_batch(&scalars, &keys.secret_key);
    let (theirs_all, witnesses) = (best_of(20, their_all), their_all());
    let encode = |witness: &MembershipWitness<G1Affine>| {
        let mut bytes = Vec::new();
        witness.serialize_compressed(&mut bytes).unwrap();
        bytes
    };
    let encoded: Vec<_> = scalars.iter().zip(witnesses[..300].iter().map(encode)).collect();
    let check = |scalar, witness: &_| assert!(peer.verify_membership(scalar, witness, &keys.public_key, &parameters));
    let [ours_one, theirs_one] = verifications(&set, &secret, encoded.len(), |i| {
        let (scalar, bytes) = &encoded[i];
        check(scalar, &MembershipWitness::deserialize_compressed(&bytes[..]).unwrap());
    });

    let count = elements.len();
    targets_table("Bilinear against vb_accumulator 0.29, 10,000 elements");
    target(&"verification", ours_one, &"verify_membership", theirs_one, 2.5);
    target(&"verification in a batch of 1,000", ours_batch, &"verify_membership", theirs_one, 10.0);
    let (ours, theirs) = (ours_all[0].cpu / count as f64, theirs_all.cpu / count as f64);
    target(&"witness of all, with the secret, in constant time", ours, &"its batch, in variable time", theirs, 1.0);
    two_threads(ours_all, count);
}
