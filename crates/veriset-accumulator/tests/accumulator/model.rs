//! Random histories against a plain set.

use std::collections::BTreeSet;

use rand::prelude::*;
use veriset_accumulator::{Changes, Error, Membership, Public, Witness};

use super::*;

fn run(case: &Case, rounds: usize) {
    let (secret, mut rng) = (case.secret(), StdRng::seed_from_u64(5));
    let universe = numbered(0..14);
    let mut model = BTreeSet::<&String>::new();
    let mut set = case.set(14, &[""; 0]);
    let mut log = set.add(&[""; 0], secret, &()).unwrap();
    let mut held: Vec<(Vec<&String>, Witness)> = Vec::new();
    let mut updates = 0;

    for round in 0..rounds {
        let pick = |rng: &mut StdRng, model: &BTreeSet<&String>, inside: bool| {
            let count = rng.random_range(1..4);
            universe.iter().filter(|element| model.contains(element) == inside).sample(rng, count)
        };
        for inside in [true, false] {
            let subset = pick(&mut rng, &model, inside);
            if subset.is_empty() {
                continue;
            }
            let claim = if inside { Membership::Members } else { Membership::NonMembers };
            let public = Public::from_bytes(set.public().as_bytes()).unwrap();
            let (witness, compact) = (set.prove(&subset, secret, &()), set.prove_compact(&subset, secret, &()));
            assert_eq!((&witness, &compact), (&set.prove(&subset, None, &()), &set.prove_compact(&subset, None, &())));
            for witness in [&witness, &compact] {
                let witness = Witness::from_bytes(&witness.as_ref().unwrap().to_bytes()).unwrap();
                assert_eq!(public.verify(&subset, &witness, secret), Ok(claim));
            }
            held.push((subset, witness.unwrap()));
        }

        let (mut without_secret, removing) = (set.clone(), round % 3 == 2);
        let changed = pick(&mut rng, &model, removing);
        let change = |set: &mut Accumulator, secret| match removing {
            true => set.remove(&changed, secret, &()).unwrap(),
            false => set.add(&changed, secret, &()).unwrap(),
        };
        let changes = change(&mut set, secret);
        changed.iter().for_each(|element| _ = model.remove(element) || model.insert(element));
        if case.is_filter() {
            for element in &universe {
                assert_eq!(set.public().contains(element, secret), Ok(model.contains(element)));
            }
        } else {
            assert_eq!(change(&mut without_secret, None), changes);
            assert_eq!(without_secret.to_bytes(), set.to_bytes());
        }
        log.append(changes).unwrap();
        log = Changes::from_bytes(&log.to_bytes()).unwrap();
        set = Accumulator::from_bytes(&set.to_bytes()).unwrap();
        assert_eq!(set.elements().collect::<BTreeSet<_>>(), model.iter().map(|element| element.as_bytes()).collect());

        // Holders look in only now and then, so they cross several changes at once.
        held.retain_mut(|(subset, witness)| {
            if subset.iter().any(|element| changed.contains(element)) {
                assert_eq!(witness.update(&log, &()), Err(Error::Overturned));
                return false;
            }
            if rng.random_bool(0.6) {
                *witness = witness.update(&log, &()).unwrap();
                assert_eq!(*witness, set.prove(subset, secret, &()).unwrap());
                updates += 1;
            }
            true
        });
    }
    assert!(updates >= rounds / 2);

    let all = set.prove_all(secret, &()).unwrap();
    assert_eq!((all.len(), &all), (model.len(), &set.prove_all(None, &()).unwrap()));
    let absent = set.prove(&["absent"], secret, &()).unwrap();
    let mut pairs: Vec<(&[u8], &Witness)> = all.iter().map(|(element, witness)| (*element, witness)).collect();
    pairs.push((b"absent", &absent));
    let claims = [vec![Membership::Members; all.len()], vec![Membership::NonMembers]].concat();
    assert_eq!(set.public().verify_batch(&pairs, secret, &()), Ok(claims));
    if !case.is_filter() {
        assert_eq!(case.set(14, &model.iter().collect::<Vec<_>>()).public(), set.public());
    }
}

#[test]
fn every_scheme_follows_a_plain_set() {
    cases().iter().for_each(|case| run(case, 10));
}

#[test]
fn two_universal_primes_follow_a_plain_set() {
    run(&rsa(Rsa::two_universal()), 4);
}

#[test]
fn a_compact_witness_of_members_has_one_size() {
    for case in cases() {
        let members = numbered(0..4);
        let set = case.set(4, &members);
        let size = |count| set.prove_compact(&members[..count], case.secret(), &()).unwrap().to_bytes().len();
        assert_eq!(size(1), size(4));
    }
}

#[test]
fn a_full_filter_keeps_its_error_rate() {
    let case = with_secret(Bloom::default());
    for _ in 0..20 {
        let mut set = case.set(50, &numbered(0..49));
        set.add(&["last"], case.secret(), &()).unwrap();
        assert!((128.0..140.0).contains(&set.public().error_bits().unwrap()));
    }
}

#[test]
fn a_discarded_secret_leaves_a_working_accumulator() {
    let mut set = Accumulator::new(&Bilinear::with_subset_limit(1), &numbered(0..40), None, &()).unwrap();
    set.add(&["late"], None, &()).unwrap();
    let witness = set.prove(&["late"], None, &()).unwrap();
    assert_eq!(set.public().verify(&["late"], &witness, None), Ok(Membership::Members));
}
