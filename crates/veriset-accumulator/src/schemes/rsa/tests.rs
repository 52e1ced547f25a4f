//! The fast paths against the definitions, and the forgeries that each check of the verifier stops.

use super::*;
use crate::hash;

fn key() -> SecretKey {
    SecretKey::from_seed(768, &[7; 32], &()).unwrap()
}

fn primes(count: u16) -> Vec<Prime> {
    (0..count).map(|i| Prime::of(&i.to_be_bytes())).collect()
}

fn one_by_one<'a>(group: &Group, primes: impl IntoIterator<Item = &'a Prime>) -> Value {
    Value(primes.into_iter().fold(group.base.clone(), |value, prime| group.n.pow_vartime(&value, &prime.value)))
}

fn state(group: &Group, members: &[Prime]) -> State {
    State { kind: Kind::Rsa, method: Method::Oracle, group: group.clone(), value: one_by_one(group, members) }
}

fn check(state: &State, claim: Membership, elements: &[u16], proof: &[u8]) -> Result<()> {
    let ids: Vec<Id> = elements.iter().map(|i| hash::id(&i.to_be_bytes())).collect();
    state.verify(Statement { claim, ids: &ids, proof }, None)
}

/// The proof of absence that the equation alone would accept: (g^((u + r)/X), r).
fn absence(state: &State, members: &[Prime], x: &Int, r: &Int, elements: usize) -> Vec<u8> {
    let (exponent, rest) = product(members).add(r).div_rem_vartime(x);
    assert!(rest.is_zero());
    state.encode_proof(Membership::NonMembers, state.group.n.pow_vartime(&state.group.base, &exponent), r, elements)
}

fn remainder(members: &[Prime], x: &Int) -> Int {
    x.checked_sub(&product(members).div_rem_vartime(x).1).unwrap()
}

#[test]
fn fast_and_naive_witnesses_agree() {
    let key = key();
    let group = key.group();
    for count in [0, 1, 2, 3, 15, 16, 17, 33] {
        let primes = primes(count);
        let naive: Vec<Value> =
            primes.iter().map(|prime| one_by_one(group, primes.iter().filter(|other| *other != prime))).collect();
        assert_eq!(group.witnesses(&primes, &()).unwrap(), naive);
        assert_eq!(key.witnesses(&primes, &()).unwrap(), naive);
        let value = one_by_one(group, &primes);
        assert_eq!(group.accumulate(&primes, &()).unwrap(), value);
        assert_eq!(key.accumulate(&primes).unwrap(), value);
        assert_eq!(key.remove(&value, &primes).unwrap(), group.base());
    }
    let primes = primes(600);
    assert_eq!(group.witnesses(&primes, &()).unwrap(), key.witnesses(&primes, &()).unwrap());
}

#[test]
fn a_seed_gives_one_valid_key() {
    let key = key();
    key.validate().unwrap();
    assert_eq!(SecretKey::from_bytes(&key.to_bytes()).unwrap().group(), self::key().group());
    assert_ne!(SecretKey::from_seed(768, &[8; 32], &()).unwrap().group(), key.group());
}

#[test]
fn factors_that_are_unsafe_or_close_are_refused() {
    let bytes = key().to_bytes();
    let p = Int::from_be_bytes(&bytes[..48]);
    let with = |q: Int| SecretKey::from_bytes(&[&bytes[..48], &q.to_be_bytes(48).unwrap()].concat())?.validate();
    let close = veriset_bignum::next_safe_prime(&p.add(&2.into()), veriset_bignum::SafePrimeForm::Eleven, &|_| true);
    let mut after_q = (1..).map(|i| Int::from_be_bytes(&bytes[48..]).add(&(4 * i).into()));
    let merely_prime = after_q.find(|q| veriset_bignum::is_prime(q) && !veriset_bignum::is_safe_prime(q));
    for q in [p.clone(), close.unwrap(), merely_prime.unwrap()] {
        assert!(matches!(with(q), Err(Error::Parameters(_))));
    }
}

#[test]
fn values_outside_the_group_are_refused() {
    let key = key();
    let (group, n) = (key.group(), key.group().n.value());
    let p = Int::from_be_bytes(&key.to_bytes()[..48]);
    for bad in [0.into(), 1.into(), n.checked_sub(&1.into()).unwrap(), n.clone(), n.add(&2.into()), p] {
        assert_eq!(group.decode(&bad.to_be_bytes(96).unwrap()), None);
    }
    let two = Int::from(2);
    assert!(group.decode(&two.to_be_bytes(96).unwrap()).is_some());
    assert_eq!([95, 97].map(|width| group.decode(&two.to_be_bytes(width).unwrap())), [None, None]);
}

#[test]
fn the_secret_is_never_applied_to_a_negated_value() {
    let (key, members) = (key(), primes(3));
    let honest = state(key.group(), &members);
    let negated = State { value: Value(key.group().n.neg(&honest.value.0)), ..honest.clone() };
    let secret = Secret(Key::Rsa(Box::new(key)));
    let work = Work { secret: Some(&secret), progress: &() };
    let changed = [Entry { id: hash::id(&[0, 0]), hint: members[0].hint() }];
    for way in [Direction::Add, Direction::Remove] {
        assert_eq!(honest.change(way, &changed, &Vec::<Entry>::new, work).err(), None);
        assert_eq!(negated.change(way, &changed, &Vec::<Entry>::new, work).err(), Some(Error::Fault));
    }
}

#[test]
fn a_witness_has_one_form() {
    let (key, members) = (key(), primes(60));
    let (state, n) = (state(key.group(), &members), &key.group().n);
    let mut wrapped = 0;
    for (i, witness) in (0..).zip(key.witnesses(&members, &()).unwrap()) {
        check(&state, Membership::Members, &[i], &n.encode(&witness.0)).unwrap();
        assert_eq!(check(&state, Membership::Members, &[i], &n.encode(&n.neg(&witness.0))), Err(FALSE));
        if let Some(plus_n) = n.retrieve(&witness.0).add(n.value()).to_be_bytes(96) {
            assert_eq!(check(&state, Membership::Members, &[i], &plus_n), Err(MALFORMED));
            wrapped += 1;
        }
    }
    assert!(wrapped > 0);
}

#[test]
fn a_member_cannot_be_proved_absent() {
    let (key, all) = (key(), primes(40));
    let members = &all[..3];
    let state = state(key.group(), members);
    let absent = |elements: &[u16], x: &Int, r: &Int| {
        check(&state, Membership::NonMembers, elements, &absence(&state, members, x, r, elements.len()))
    };
    absent(&[5], &all[5].value, &remainder(members, &all[5].value)).unwrap();

    // Remainder 0, and a remainder that only one of two primes divides.
    assert_eq!(absent(&[0], &all[0].value, &0.into()), Err(MALFORMED));
    let pair = all[0].value.mul(&all[5].value);
    assert_eq!(absent(&[0, 5], &pair, &remainder(members, &pair)), Err(MALFORMED));

    // The member's second prime, which was never accumulated.
    let second = (all[0].hint() + 1..).find_map(|hint| Prime::from_hint_for_membership(&[0, 0], hint)).unwrap().value;
    assert!(absent(&[0], &second, &remainder(members, &second)).is_err());

    // A true claim with r + X in place of r.
    let larger = |i: &usize| remainder(members, &all[*i].value).add(&all[*i].value);
    let i = (3..40).find(|i| larger(i).bits() == 256).unwrap();
    assert_eq!(absent(&[i as u16], &all[i].value, &larger(&i)), Err(MALFORMED));
}

#[test]
fn a_remainder_cannot_prove_a_non_member_present() {
    let (key, all) = (key(), primes(4));
    let state = state(key.group(), &all[..3]);
    let proof = absence(&state, &all[..3], &all[3].value, &remainder(&all[..3], &all[3].value), 1);
    assert_eq!(check(&state, Membership::Members, &[3], &proof), Err(MALFORMED));
}

#[test]
fn the_challenge_number_has_617_digits_that_sum_to_2738() {
    let mut rest = Group::challenge().n.value().clone();
    assert_eq!(rest.bits(), 2048);
    let mut digits = Vec::new();
    while !rest.is_zero() {
        let digit;
        (rest, digit) = rest.div_rem_small(10);
        digits.push(digit);
    }
    assert_eq!((digits.len(), digits.iter().sum()), (617, 2738));
}
