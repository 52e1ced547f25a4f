//! Frozen handshakes, replayed byte for byte. A separate program worked them out from `docs/formats/handshake.md`.

use std::collections::HashMap;
use std::fs;

use veriset_bignum::Int;

use super::*;
use crate::channel::NOISE_SECRET;
use crate::{Credential, FirstMessage};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../veriset/tests/fixtures/v1/handshake");

struct Transcript(HashMap<String, String>);

impl Transcript {
    fn read(suite: Suite) -> Self {
        let text = fs::read_to_string(format!("{FIXTURES}/transcript-{suite}.txt")).unwrap();
        let fields = text.lines().filter(|line| !line.starts_with('#')).map(|line| line.split_once(": ").unwrap());
        Self(fields.map(|(name, value)| (name.into(), value.into())).collect())
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        hex::decode(&self.0[name]).unwrap()
    }

    fn key(&self, name: &str) -> [u8; 32] {
        self.bytes(name).try_into().unwrap()
    }

    /// One side, with the frozen offer and secrets in place of those that it drew.
    fn side(&self, role: &str, message: &str) -> FirstMessage {
        let read = |name| Credential::from_text(&fs::read_to_string(format!("{FIXTURES}/{name}")).unwrap()).unwrap();
        let credentials: Vec<_> = self.0[&format!("{role} credentials")].split(' ').map(read).collect();
        let mut first = Member::new(&credentials, &[], credentials.len()).unwrap().prepare();
        let offer = self.bytes(message)[3..][..first.offer.len()].to_vec();
        **first.exchange.0 = self.key(&format!("{role} exchange secret"));
        assert_eq!((&first.offer[..68], &first.exchange.share()[..]), (&offer[..68], &offer[68..100]));
        first.offer = offer;
        for ((t, _), frozen) in first.secrets.iter_mut().zip(self.0[&format!("{role} exponents")].split(' ')) {
            *t = Int::from_be_bytes(&hex::decode(frozen).unwrap());
        }
        first
    }
}

#[test]
fn the_frozen_handshakes_give_the_same_messages_keys_and_records() {
    for suite in [Suite::LEVEL_112, Suite::LEVEL_128, Suite::LEVEL_192] {
        let frozen = Transcript::read(suite);
        let (context, initiator, responder) =
            (frozen.bytes("context"), frozen.side("initiator", "message 1"), frozen.side("responder", "message 2"));
        let (initiator, first) = initiator.initiate(&context);
        let (responder, second) = responder.respond(&context, &first).unwrap();
        NOISE_SECRET.set(Some(frozen.key("initiator noise secret")));
        let (initiator, third) = initiator.reply(&second).unwrap();
        NOISE_SECRET.set(Some(frozen.key("responder noise secret")));
        let (responder, confirmation) = responder.finish(&third).unwrap();
        let initiator = initiator.finish(&confirmation).unwrap();
        for (step, message) in (1..).zip([first, second, third, confirmation]) {
            assert_eq!(hex::encode(message), frozen.0[&format!("message {step}")], "suite {suite}, message {step}");
        }

        for (role, other, result) in [("initiator", "responder", initiator), ("responder", "initiator", responder)] {
            assert_eq!(names(&result).join(" "), frozen.0["groups"]);
            let Confirmed { peer, mut sender, mut receiver } = result.unwrap();
            assert_eq!(peer.key_id()[..], frozen.bytes("key id"));
            let (mut sent, mut received) = (Vec::new(), Vec::new());
            receiver.open(&frozen.bytes(&format!("{other} records")), &mut received).unwrap();
            assert!(received == other.as_bytes() && receiver.acknowledged());
            sender.seal(role.as_bytes(), &mut sent).unwrap();
            sender.end(&mut sent).unwrap();
            sender.acknowledge(&mut sent).unwrap();
            assert_eq!(sent, frozen.bytes(&format!("{role} records")));
        }
    }
}
