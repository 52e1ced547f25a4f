//! Peers and relays that break the rules.

use std::collections::BTreeSet;

use veriset_bignum::Int;

use super::*;
use crate::channel::Role;
use crate::protocol::tag;
use crate::wire::{self, Step};
use crate::{Error, PeerError, codec};

/// A first message from `name` with one slot, which holds `theta`.
fn first_with(name: &str, group: &Group, theta: &Int) -> Vec<u8> {
    let mut offer = wire::start_offer(1, &pseudonym(name), &[9; 32]);
    codec(SUITE, &[index_seed(group)]).unwrap().encode_numbers(std::slice::from_ref(theta), &mut offer);
    wire::message(Step::First, SUITE, &[&offer])
}

#[test]
fn a_number_that_is_no_unit_matches_nothing() {
    let chess = authority("chess");
    let (group, bob) = (chess.group(), member("bob", &[&chess], 1));
    let (n, [p, q]) = (chess.crt.modulus().value(), chess.crt.factors().each_ref().map(|factor| factor.value()));
    let times = |factor: &Int| factor.mul(&Int::from(12_345));
    // The attacker is granted the victim's r, which for the first three is simply zero. The last case is the control.
    for (case, theta) in [Int::from(0), n.clone(), times(n), times(p), times(q), Int::from(5)].iter().enumerate() {
        let (responder, second) = bob.prepare().respond(b"", &first_with("mallory", group, theta)).unwrap();
        let (session, r) = (&responder.agreed.session, &responder.agreed.shares[0].0);
        assert_eq!(r.iter().all(|&byte| byte == 0), case < 3);
        let (codec, mut tags) = (codec(SUITE, &[index_seed(group)]).unwrap(), Vec::new());
        codec.encode_tags(&[tag(session, group.id(), Role::Initiator, r)], &mut tags);
        let accepted = responder.agreed.match_tags(&tags).slots[0];
        let revealed =
            codec.match_tags(&second[second.len() - 17..], &[tag(session, group.id(), Role::Responder, r)])[0];
        assert_eq!([accepted, revealed].map(bool::from), [case == 5; 2], "case {case}");
    }
}

#[test]
fn a_zero_gets_the_same_answer_from_members_and_others() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let answers = [&chess, &choir].map(|held| {
        let probe = first_with("mallory", chess.group(), &Int::from(0));
        let (bob, second) = member("bob", &[held], 4).prepare().respond(b"", &probe).unwrap();
        let (result, confirmation) = bob.finish(&wire::message(Step::Third, SUITE, &[&[0; 17 + 48]])).unwrap();
        (second.len(), result.is_some(), confirmation.len())
    });
    assert_eq!(answers, [(1871, false, 51); 2]);
}

#[test]
fn a_credential_is_no_use_under_another_pseudonym() {
    let chess = authority("chess");
    let mut stolen = member("mallory", &[&chess], 1);
    std::sync::Arc::get_mut(&mut stolen.holdings).unwrap().pseudonym = pseudonym("alice");
    assert!(shared(&stolen, &member("bob", &[&chess], 1)).is_empty());
}

#[test]
fn a_dummy_slot_never_matches() {
    let chess = authority("chess");
    let [alice, bob] = ["alice", "bob"].map(|name| member(name, &[&chess], 30));
    let (responder, _) = bob.prepare().respond(b"", &alice.prepare().initiate(b"").1).unwrap();
    assert_eq!(responder.agreed.shares.iter().filter(|(_, open)| bool::from(*open)).count(), 1);
}

#[test]
fn a_relay_that_spoils_all_tags_but_one_learns_nothing() {
    let [chess, choir, other] = ["chess", "choir", "other"].map(authority);
    let (alice, bob) = (member("alice", &[&chess, &choir, &other], 4), member("bob", &[&chess, &choir], 4));
    let outcomes = [(&chess, 1), (&other, 0)].map(|(target, survivors)| {
        // Adds x − index to the tags.
        let edit = |message: &mut Vec<u8>, start: usize| {
            let index = F128::reduce_bytes(&index_seed(target.group()));
            let mut edited = Vec::new();
            for (bytes, term) in message[start..].chunks(17).zip([-index, F128::ONE]) {
                (F128::from_bytes(bytes).unwrap() + term).write(&mut edited);
            }
            message[start..][..34].copy_from_slice(&edited);
        };
        let (initiator, first) = alice.prepare().initiate(b"");
        let (responder, mut second) = bob.prepare().respond(b"", &first).unwrap();
        edit(&mut second, first.len());
        let (initiator, mut third) = initiator.reply(&second).unwrap();
        edit(&mut third, 3);
        // The edit works as far as the paper's protocol goes.
        let theirs = responder.agreed.match_tags(&third[3..][..4 * 17]);
        for matched in [&initiator.matched, &theirs] {
            assert_eq!(matched.slots.iter().filter(|slot| bool::from(**slot)).count(), survivors);
        }
        assert_ne!(initiator.matched.key, theirs.key);
        let (theirs, confirmation) = responder.finish(&third).unwrap();
        (theirs.is_some(), confirmation.len(), initiator.finish(&confirmation).unwrap().is_some())
    });
    assert_eq!(outcomes, [(false, 51, false); 2]);
}

#[test]
fn without_a_match_the_key_is_random() {
    let (alice, bob) = (member("alice", &[], 1), member("bob", &[], 1));
    let (responder, _) = bob.prepare().respond(b"", &alice.prepare().initiate(b"").1).unwrap();
    assert_ne!(responder.agreed.match_tags(&[0; 17]).key, responder.agreed.match_tags(&[0; 17]).key);
}

#[test]
fn equal_secrets_in_two_groups_do_not_cancel() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let (mallory, bob) = (member("mallory", &[&chess, &choir], 2), member("bob", &[&chess, &choir], 2));
    let keys = [(); 2].map(|()| {
        let (mut first, zero) = (mallory.prepare(), Int::from(0));
        first.secrets.iter_mut().for_each(|(t, _)| *t = zero.clone());
        first.offer.truncate(NUMBERS - 3);
        let numbers: Vec<_> =
            mallory.holdings.slots.iter().map(|slot| slot.finish_blinding(slot.start_blinding(&zero))).collect();
        mallory.holdings.codec.encode_numbers(&numbers, &mut first.offer);

        let (initiator, first) = first.initiate(b"");
        let (responder, second) = bob.prepare().respond(b"", &first).unwrap();
        assert_eq!(responder.agreed.shares[0].0, responder.agreed.shares[1].0);
        let tags = [&chess, &choir].map(|group| decode_at(&second[first.len()..], 1, group.group()));
        assert_ne!(tags[0], tags[1]);
        let (initiator, third) = initiator.reply(&second).unwrap();
        assert_eq!(names(&responder.finish(&third).unwrap().0), ["chess", "choir"]);
        *initiator.matched.key
    });
    assert_eq!(BTreeSet::from([keys[0], keys[1], [0; 32]]).len(), 3);
}

#[test]
fn the_key_depends_on_every_shared_secret() {
    let (chess, choir) = (authority("chess"), authority("choir"));
    let (initiator, first) = member("alice", &[&chess, &choir], 2).prepare().initiate(b"");
    let (mut responder, second) = member("bob", &[&chess, &choir], 2).prepare().respond(b"", &first).unwrap();
    let third = initiator.reply(&second).unwrap().1;
    let mut keys = BTreeSet::from([*responder.agreed.match_tags(&third[3..37]).key]);
    for slot in 0..2 {
        responder.agreed.shares[slot].0[9] ^= 1;
        assert!(keys.insert(*responder.agreed.match_tags(&third[3..37]).key));
    }
}

#[test]
fn an_authority_that_knows_its_groups_secret_cannot_test_for_other_groups() {
    let (weak, choir) = (authority("weak"), authority("choir"));
    let (alice, bob) = (member("alice", &[&weak], 1), member("bob", &[&weak, &choir], 2));
    let (initiator, first) = alice.prepare().initiate(b"");
    let (mut responder, second) = bob.prepare().respond(b"", &first).unwrap();
    let (initiator, third) = initiator.reply(&second).unwrap();
    // The authority is granted all that the responder knows but the exchange, in whose place it tries what it has seen.
    let mut finds_the_key = |guess: &[u8]| {
        responder.agreed.exchanged.copy_from_slice(guess);
        responder.agreed.match_tags(&third[3..20]).key == initiator.matched.key
    };
    let share = NUMBERS - 32..NUMBERS;
    assert!(![&[0; 32][..], &first[share.clone()], &second[share.clone()]].into_iter().any(&mut finds_the_key));

    // With a share of its own in either offer, it leaves no group's tags standing.
    let alice = member("alice", &[&weak, &choir], 2);
    for target in [1, 2] {
        let replace = |step, mut message: Vec<u8>| {
            if step == target {
                message[share.clone()].copy_from_slice(&crate::exchange::Exchange::new().share());
            }
            message
        };
        let (initiator, first) = alice.prepare().initiate(b"");
        let (responder, second) = bob.prepare().respond(b"", &replace(1, first)).unwrap();
        let (initiator, third) = initiator.reply(&replace(2, second)).unwrap();
        let theirs = responder.agreed.match_tags(&third[3..37]);
        assert!(initiator.matched.slots.iter().chain(&theirs.slots).all(|slot| !bool::from(*slot)));
    }
}

#[test]
fn echoes_and_ones_own_other_session_are_refused() {
    let chess = authority("chess");
    let (alice, bob) = (member("alice", &[&chess], 2), member("bob", &[&chess], 2));
    assert!(shared(&alice, &alice).is_empty());

    let (initiator, first) = alice.prepare().initiate(b"");
    assert_eq!(initiator.reply(&first).unwrap_err(), PeerError::OutOfTurn.into());
    let (responder, second) = bob.prepare().respond(b"", &first).unwrap();
    assert!(responder.agreed.match_tags(&second[first.len()..]).slots.iter().all(|slot| !bool::from(*slot)));

    let mut noise = Vec::new();
    let echo = |step, message: &mut Vec<u8>| match step {
        3 => noise = message[message.len() - 48..].to_vec(),
        4 => message[3..].copy_from_slice(&noise),
        _ => {}
    };
    assert!(relayed(&alice, &bob, echo).unwrap()[0].is_none());
}

#[test]
fn a_replayed_initiator_is_refused() {
    let chess = authority("chess");
    let (alice, bob, mut recorded) = (member("alice", &[&chess], 1), member("bob", &[&chess], 1), Vec::new());
    assert!(relayed(&alice, &bob, |_, message| recorded.push(message.clone())).unwrap()[1].is_some());
    assert!(bob.prepare().respond(b"", &recorded[0]).unwrap().0.finish(&recorded[2]).unwrap().0.is_none());
}

#[test]
fn a_changed_byte_is_an_error_in_a_header_and_no_match_elsewhere() {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    let (alice, bob, mut sizes) = (member("alice", &[&chess], 1), member("bob", &[&chess], 1), Vec::new());
    relayed(&alice, &bob, |_, message| sizes.push(message.len())).unwrap();
    for (target, size) in (1..).zip(sizes) {
        for position in (0..size).filter(|&position| position < 14 || position % 3 == 2 || position > size - 17) {
            let flip = |step, message: &mut Vec<u8>| {
                if step == target {
                    message[position] ^= 0x80 >> (position % 8);
                }
            };
            match relayed(&alice, &bob, flip) {
                Ok([ours, theirs]) => assert!(position >= 3 && ours.is_none() && theirs.is_some() == (target == 4)),
                Err(error) => assert!(matches!(error, Error::Peer(_)) && position < if target < 3 { 7 } else { 3 }),
            }
        }
    }
}

#[test]
fn malformed_messages_are_refused_by_name() {
    let (alice, bob) = (member("alice", &[], 1), member("bob", &[], 1));
    let failure = |target: usize, change: &dyn Fn(&mut Vec<u8>)| {
        let relay = |step, message: &mut Vec<u8>| {
            if step == target {
                change(message);
            }
        };
        let Err(Error::Peer(error)) = relayed(&alice, &bob, relay) else { panic!("message {target} was accepted") };
        error
    };
    for step in 1..=4 {
        assert_eq!(failure(step, &|message| message[0] = 2), PeerError::Version(2));
        assert_eq!(failure(step, &|message| message[1] = message[1] % 4 + 1), PeerError::OutOfTurn);
        assert_eq!(failure(step, &|message| message[2] = 112), PeerError::Suite(112, SUITE));
        assert_eq!(failure(step, &|message| message.push(0)), PeerError::Length);
        for keep in [0, 2, 5, 40, 100, usize::MAX] {
            assert_eq!(failure(step, &|message| message.truncate(keep.min(message.len() - 1))), PeerError::Length);
        }
    }
    for (step, slots) in [(1, 0), (1, 1025), (1, 1_000_000), (2, 0), (2, u32::MAX)] {
        assert_eq!(
            failure(step, &|message| message[3..7].copy_from_slice(&slots.to_be_bytes())),
            PeerError::Slots(slots)
        );
    }
}
