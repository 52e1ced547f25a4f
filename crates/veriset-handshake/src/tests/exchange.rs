//! The X25519 exchange, and shares that no honest side sends.

use std::ops::Range;

use super::*;
use crate::exchange::{Exchange, Share};

const SHARE: Range<usize> = NUMBERS - 32..NUMBERS;

/// 0, 1, the two of order 8, p − 1, and 0 and 1 again as p and p + 1.
const SMALL_ORDER: [&str; 7] = [
    "0000000000000000000000000000000000000000000000000000000000000000",
    "0100000000000000000000000000000000000000000000000000000000000000",
    "e0eb7a7c3b41b8ae1656e3faf19fc46ada098deb9c32b1fd866205165f49b800",
    "5f9c95bca3508c24b1d0b1559c83ef5b04445cc4581c8e86d8224eddd09f1157",
    "ecffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
    "edffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
    "eeffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f",
];

fn bytes(digits: &str) -> Share {
    hex::decode(digits).unwrap().try_into().unwrap()
}

#[test]
fn it_is_the_x25519_of_rfc_7748() {
    let alice = Exchange(Box::new(bytes("77076d0a7318a57d3c16c17251b26645df4c2f87ebc0992ab177fba51db92c2a").into()));
    assert_eq!(alice.share(), bytes("8520f0098930a754748b7ddcb43ef75a0dbf3a0d26381af4eba4a98eaa9b4e6a"));
    let mut bob = bytes("de9edb7d7b7dc1b4d35b61c2ece435373f8343c85b78674dadfc7e146f882b4f");
    for top_bit in [0, 0x80] {
        bob[31] |= top_bit;
        assert_eq!(*alice.agree(&bob), bytes("4a5d9d5ba4ce2de1728e3bf480350f25e07e21c947d19e3376f09b3c1e161742"));
    }
    // 9 + p is the base point, unreduced.
    assert_eq!(*alice.agree(&bytes("f6ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff7f")), alice.share());
}

#[test]
fn every_offer_has_its_own_share() {
    let alice = member("alice", &[], 1);
    let [one, two] = [(); 2].map(|()| alice.prepare().initiate(b"").1);
    assert_ne!(one[SHARE], two[SHARE]);
}

#[test]
fn a_relay_that_forces_both_secrets_to_zero_leaves_no_tag_standing() {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    let (alice, bob) = (member("alice", &[&chess], 1), member("bob", &[&chess], 1));
    for share in SMALL_ORDER.map(bytes) {
        let (initiator, mut first) = alice.prepare().initiate(b"");
        first[SHARE].copy_from_slice(&share);
        let (responder, mut second) = bob.prepare().respond(b"", &first).unwrap();
        second[SHARE].copy_from_slice(&share);
        let (initiator, third) = initiator.reply(&second).unwrap();
        assert_eq!(*responder.agreed.exchanged, [0; 32]);
        let theirs = responder.agreed.match_tags(&third[3..18]);
        assert!(!bool::from(initiator.matched.slots[0] | theirs.slots[0]));
        let (theirs, confirmation) = responder.finish(&third).unwrap();
        assert!(theirs.is_none() && initiator.finish(&confirmation).unwrap().is_none());
    }
}

#[test]
fn another_spelling_of_a_share_is_another_session() {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    let (alice, bob) = (member("alice", &[&chess], 1), member("bob", &[&chess], 1));
    for targets in [1..=1, 2..=2, 1..=2] {
        let set_top_bit = |step, message: &mut Vec<u8>| {
            if targets.contains(&step) {
                message[SHARE][31] |= 0x80;
            }
        };
        assert!(matches!(relayed(&alice, &bob, set_top_bit), Ok([None, None])));
    }
}
