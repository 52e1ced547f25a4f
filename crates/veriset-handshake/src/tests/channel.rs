//! The encrypted channel.

use super::*;
use crate::channel::{Role, noise, write_noise};
use crate::{Error, PeerError};

fn pair() -> [Confirmed; 2] {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    relayed(&member("alice", &[&chess], 1), &member("bob", &[&chess], 1), |_, _| {}).unwrap().map(Option::unwrap)
}

#[test]
fn data_arrives_however_the_stream_is_cut_up() {
    let data: Vec<u8> = (0..140_000u32).map(|i| (i % 251) as u8).collect();
    for (length, piece) in [(0, 1), (1, 1), (300, 1), (65_519, 7), (65_520, 65_537), (140_000, 1 << 20)] {
        let ([mut alice, mut bob], mut wire, mut received) = (pair(), Vec::new(), Vec::new());
        alice.sender.seal(&data[..length], &mut wire).unwrap();
        assert_eq!(wire.len(), length + 18 * length.div_ceil(65_519));
        alice.sender.end(&mut wire).unwrap();
        wire.chunks(piece).for_each(|piece| bob.receiver.open(piece, &mut received).unwrap());
        assert!(received == data[..length] && bob.receiver.ended() && bob.receiver.closed().is_ok());
    }
}

#[test]
fn dropped_replayed_reordered_and_altered_records_are_final() {
    // Records 0 and 1 are data and 2 is the end; 3 is 1 altered, 4 is from the other direction, 5 and 6 are too short.
    for order in [&[0, 2][..], &[0, 0], &[1, 0], &[0, 3], &[4], &[5], &[6], &[0, 1, 2, 2]] {
        let ([mut alice, mut bob], mut records) = (pair(), vec![Vec::new(); 5]);
        alice.sender.seal(b"a", &mut records[0]).unwrap();
        alice.sender.seal(b"b", &mut records[1]).unwrap();
        alice.sender.end(&mut records[2]).unwrap();
        records[3] = records[1].clone();
        records[3][2] ^= 1;
        bob.sender.seal(b"c", &mut records[4]).unwrap();
        records.extend([vec![0, 0], vec![0, 1, 9]]);

        let (wire, mut received) = (order.iter().flat_map(|&i| records[i].clone()).collect::<Vec<_>>(), Vec::new());
        assert_eq!(bob.receiver.open(&wire, &mut received), Err(PeerError::Forged.into()), "{order:?}");
        for record in &records {
            assert_eq!(bob.receiver.open(record, &mut received), Err(PeerError::Forged.into()));
        }
        let in_order = order.iter().zip(0..2).take_while(|(record, expected)| *record == expected).count();
        assert_eq!((&received[..], bob.receiver.closed()), (&b"ab"[..in_order], Err(PeerError::Forged.into())));
    }
}

#[test]
fn a_stream_cut_anywhere_is_not_an_end() {
    for cut in (0..39).chain([40]) {
        let ([mut alice, mut bob], mut wire) = (pair(), Vec::new());
        alice.sender.seal(b"abc", &mut wire).unwrap();
        alice.sender.end(&mut wire).unwrap();
        wire.push(0);
        bob.receiver.open(&wire[..cut], &mut Vec::new()).unwrap();
        assert_eq!(bob.receiver.closed(), Err(PeerError::Truncated.into()));
    }
}

#[test]
fn both_ends_come_before_an_acknowledgement_and_nothing_after() {
    let ([mut alice, mut bob], mut wire, mut back, mut data) = (pair(), Vec::new(), Vec::new(), Vec::new());
    alice.sender.end(&mut wire).unwrap();
    assert_eq!(alice.sender.seal(b"late", &mut wire), Err(Error::ChannelState));
    assert_eq!(alice.sender.acknowledge(&mut wire), Err(Error::ChannelState));
    bob.receiver.open(&wire, &mut data).unwrap();
    assert_eq!(bob.sender.acknowledge(&mut back), Err(Error::ChannelState));

    bob.sender.end(&mut back).unwrap();
    bob.sender.acknowledge(&mut back).unwrap();
    for (record, acknowledged) in back.chunks(18).zip([false, true]) {
        alice.receiver.open(record, &mut data).unwrap();
        assert_eq!((alice.receiver.ended(), alice.receiver.acknowledged()), (true, acknowledged));
    }
    for (sender, receiver, late) in [(alice.sender, bob.receiver, &b"late"[..]), (bob.sender, alice.receiver, b"")] {
        let (mut sender, mut receiver, mut wire) = (sender, receiver, Vec::new());
        sender.record(late, &mut wire);
        assert_eq!(receiver.open(&wire, &mut data), Err(PeerError::Forged.into()));
    }
    assert!(data.is_empty());
}

#[test]
fn noise_fails_on_a_wrong_prologue_or_key() {
    for (key, prologue, accepted) in [(1, b"one", true), (1, b"two", false), (2, b"one", false)] {
        let message = write_noise(&mut noise(Role::Initiator, &[1; 32], b"one"));
        assert_eq!(noise(Role::Responder, &[key; 32], prologue).read_message(&message, &mut []).is_ok(), accepted);
    }
}

#[test]
fn the_decoy_confirmation_holds_a_fresh_public_key() {
    let (alice, bob, mut keys) = (member("alice", &[], 1), member("bob", &[], 1), std::collections::BTreeSet::new());
    for _ in 0..30 {
        // Random bytes would have the top bit set half of the time, which an X25519 public key never has.
        relayed(&alice, &bob, |step, message| assert!(step < 4 || message[34] < 0x80 && keys.insert(message.clone())))
            .unwrap();
    }
}
