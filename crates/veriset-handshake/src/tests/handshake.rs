//! Honest handshakes, and what their messages show.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset_bignum::Int;

use super::*;
use crate::protocol::session_id;

#[test]
fn the_result_is_the_intersection_less_the_revoked() {
    let mut rng = StdRng::seed_from_u64(7);
    let groups: Vec<_> = (0..8).map(|i| authority_at(Suite::LEVEL_112, &format!("group {i}"))).collect();
    for _ in 0..30 {
        let mut expected = 0xffu8;
        let [alice, bob] = [("alice", "bob"), ("bob", "alice")].map(|(name, other)| {
            let (held, revoking) =
                (rng.random::<u8>() | 1 << rng.random_range(0..8), rng.random::<u8>() & rng.random::<u8>());
            expected &= held & !revoking;
            let picked =
                |set: u8| groups.iter().enumerate().filter(move |(i, _)| set >> i & 1 == 1).map(|(_, group)| group);
            let revoke = |group: &Authority| group.revoke(None, &[pseudonym(other)], tomorrow()).unwrap();
            let (lists, held): (Vec<_>, Vec<_>) =
                (picked(held & revoking).map(revoke).collect(), picked(held).collect());
            member_with(name, &held, &lists.iter().collect::<Vec<_>>(), held.len() + rng.random_range(0..3)).unwrap()
        });
        let expected: Vec<_> = (0..8).filter(|i| expected >> i & 1 == 1).map(|i| format!("group {i}")).collect();
        assert_eq!(shared(&alice, &bob), expected);
    }
}

#[test]
fn every_suite_works() {
    for suite in [Suite::LEVEL_112, Suite::LEVEL_128, Suite::LEVEL_192] {
        let [chess, choir] = ["chess", "choir"].map(|name| authority_at(suite, name));
        let chess = Authority::from_text(&chess.to_text()).unwrap();
        assert_eq!(shared(&member("alice", &[&chess, &choir], 3), &member("bob", &[&chess], 1)), ["chess"]);
    }
}

#[test]
fn the_least_and_the_greatest_number_are_carried_in_every_suite() {
    for suite in [Suite::INSECURE_80, Suite::LEVEL_112, Suite::LEVEL_128, Suite::LEVEL_192] {
        let (codec, mut bytes) = (crate::codec(suite, &[[1; 40], [2; 40]]).unwrap(), Vec::new());
        let greatest = crate::codec::number_bound(suite).checked_sub(&Int::from(1)).unwrap();
        // Π is just above 2^κ.
        assert_eq!(greatest.bits(), suite.folds() * usize::from(suite.level()) + 1);
        let numbers = [Int::from(0), greatest];
        codec.encode_numbers(&numbers, &mut bytes);
        assert_eq!(bytes.len(), 2 * suite.folds() * suite.element_len());
        assert!(codec.decode_numbers(&bytes) == numbers, "{suite}");
    }
}

#[test]
fn the_longest_message_has_1024_slots() {
    let lengths = [Suite::LEVEL_112, Suite::LEVEL_128, Suite::LEVEL_192].map(Suite::max_message_len);
    assert_eq!(lengths, [21 * 15, 26 * 17, 42 * 25].map(|slot| 3 + 4 + 64 + 32 + 1024 * slot));
}

#[test]
fn the_longest_message_is_as_long_as_the_suite_says() {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    let (alice, bob, mut longest) = (member("alice", &[&chess], 1), member("bob", &[&chess], Member::MAX_SLOTS), 0);
    let results = relayed(&alice, &bob, |_, message| longest = longest.max(message.len())).unwrap();
    assert_eq!((names(&results[0]), longest), (vec!["chess".to_owned()], Suite::LEVEL_112.max_message_len()));
}

#[test]
fn sizes_and_work_do_not_depend_on_the_groups() {
    let groups = ["a", "b", "c", "d"].map(authority);
    let (all, list) = (groups.each_ref(), groups[0].revoke(None, &[pseudonym("bob")], tomorrow()).unwrap());
    let alices = [0, 1, 4].map(|count| member("alice", &all[..count], 4));
    let others = [member_with("alice", &all, &[&list], 4).unwrap(), member("a longer pseudonym", &all, 4)];
    let observed = alices.iter().chain(&others).map(|alice| {
        let (bob, mut sizes) = (member("bob", &all[..2], 4), Vec::new());
        relayed(alice, &bob, |_, message| sizes.push(message.len())).unwrap();
        relayed(&bob, alice, |_, message| sizes.push(message.len())).unwrap();
        let work =
            alice.holdings.slots.iter().map(|slot| (slot.exponentiations.load(Ordering::Relaxed), slot.ring.n.bits()));
        assert_eq!(work.collect::<Vec<_>>(), [(4, 3072); 4]);
        assert!(alice.holdings.slots.iter().all(|slot| slot.ring.multiples.limbs().len() == 3));
        sizes
    });
    assert_eq!(observed.collect::<BTreeSet<_>>(), BTreeSet::from([[1803, 1871, 119, 51].repeat(2)]));
}

/// Fails unless the top two bits below 2^128 are each set about half of the time. Honest values fail once in 10^9.
fn assert_balanced(values: &[F128]) {
    let mut bytes = Vec::new();
    values.iter().for_each(|value| value.write(&mut bytes));
    for mask in [0x80, 0x40] {
        let ones = bytes.chunks(17).filter(|element| element[1] & mask != 0).count() as f64;
        assert!(
            (ones - values.len() as f64 / 2.0).abs() < 3.3 * (values.len() as f64).sqrt(),
            "{ones} of {}",
            values.len()
        );
    }
}

#[test]
fn real_and_unused_indices_decode_alike() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let alice = member("alice", &[&chess], 2);
    let messages: Vec<_> = (0..200).map(|_| alice.prepare().initiate(b"").1).collect();
    for group in [chess.group(), choir.group()] {
        let digits: Vec<_> = messages.iter().map(|first| decode_at(&first[NUMBERS..], 25, group)).collect();
        assert!(digits.iter().all(|digits| crate::ihme::join_limbs(digits) > *group.0.ring.n.value()));
        (0..25).for_each(|fold| assert_balanced(&digits.iter().map(|digits| digits[fold]).collect::<Vec<_>>()));
    }
    let top_coefficients = messages.iter().map(|first| F128::from_bytes(&first[first.len() - 17..]).unwrap());
    assert_balanced(&top_coefficients.collect::<Vec<_>>());
}

#[test]
fn the_sign_is_random() {
    let (chess, t) = (authority("chess"), Int::from(5));
    let alice = member("alice", &[&chess], 1);
    let (slot, n) = (&alice.holdings.slots[0], chess.crt.modulus());
    let plain = n.mul(&slot.sigma, &n.reduce(&Int::from(32)));
    let seen: BTreeSet<_> =
        (0..50).map(|_| n.retrieve(&n.reduce(&slot.finish_blinding(slot.start_blinding(&t))))).collect();
    assert_eq!(seen, BTreeSet::from([n.retrieve(&plain), n.retrieve(&n.neg(&plain))]));
}

#[test]
fn tags_and_decoys_fill_the_field() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let list = choir.revoke(None, &[pseudonym("alice")], tomorrow()).unwrap();
    let bob = member_with("bob", &[&chess, &choir], &[&list], 2).unwrap();
    let first = member("alice", &[&chess, &choir], 2).prepare().initiate(b"").1;
    let seconds: Vec<_> = (0..150).map(|_| bob.prepare().respond(b"", &first).unwrap().1).collect();
    for group in [chess.group(), choir.group()] {
        assert_balanced(
            &seconds.iter().map(|second| decode_at(&second[second.len() - 34..], 1, group)[0]).collect::<Vec<_>>(),
        );
    }
}

#[test]
fn every_group_and_session_has_its_own_exponent() {
    let groups = ["a", "b", "c"].map(authority);
    let alice = member("alice", &groups.each_ref(), 4);
    let sessions = [alice.prepare(), alice.prepare()];
    let exponents: BTreeSet<_> = sessions.iter().flat_map(|first| &first.secrets).map(|(t, _)| t).collect();
    assert!(exponents.len() == 8 && exponents.iter().all(|t| (200..=256).contains(&t.bits())));
    let messages = sessions.map(|first| first.initiate(b"").1);
    for group in groups.iter().map(Authority::group) {
        let n = &group.0.ring.n;
        let theta = |first: &[u8]| n.reduce(&crate::ihme::join_limbs(&decode_at(&first[NUMBERS..], 25, group)));
        assert!(theta(&messages[0]) != theta(&messages[1]) && theta(&messages[0]) != n.neg(&theta(&messages[1])));
    }
}

#[test]
fn the_session_id_frames_its_parts() {
    let ids = [
        session_id(128, b"", b"alice", b"bob"),
        session_id(128, b"", b"alic", b"ebob"),
        session_id(128, b"a", b"lice", b"bob"),
        session_id(128, b"", b"bob", b"alice"),
        session_id(112, b"", b"alice", b"bob"),
    ];
    assert_eq!(BTreeSet::<[u8; 32]>::from(ids).len(), 5);
}

#[test]
fn another_context_finds_nothing() {
    let chess = authority("chess");
    let (alice, first) = member("alice", &[&chess], 1).prepare().initiate(b"one");
    let (bob, second) = member("bob", &[&chess], 1).prepare().respond(b"two", &first).unwrap();
    let (alice, third) = alice.reply(&second).unwrap();
    let (bob, confirmation) = bob.finish(&third).unwrap();
    assert!(bob.is_none() && alice.finish(&confirmation).unwrap().is_none());
}

#[test]
fn a_pseudonym_counts_only_in_the_group_that_issued_it() {
    let (admins, guests, impostor) = (authority("admins"), authority("guests"), authority("admins"));
    let (server, visitor) = (member("server", &[&admins, &guests], 4), member("alice", &[&guests, &impostor], 4));
    let [_, Some(Confirmed { peer, .. })] = relayed(&visitor, &server, |_, _| {}).unwrap() else { panic!("no match") };
    assert_eq!(peer.pseudonym_in(guests.group().id()), Some(&pseudonym("alice")));
    assert_eq!((peer.pseudonym_in(admins.group().id()), peer.groups().len()), (None, 1));
}
