//! The masks of the first two messages.

use super::*;
use crate::Masking;
use crate::exchange::Exchange;

#[test]
fn a_mask_is_what_the_format_says() {
    let side = |byte| Masking(Exchange(Box::new([byte; 32].into())));
    let (ours, theirs) = (side(1).share(), side(2).share());
    let framed = |parts: &[&[u8]]| {
        let mut hasher = blake3::Hasher::new_derive_key("veriset handshake 1 mask");
        for part in parts {
            hasher.update(&(part.len() as u64).to_be_bytes()).update(part);
        }
        hasher
    };
    let secret = curve25519_dalek::MontgomeryPoint(theirs).mul_clamped([1; 32]).0;
    let mut expected = [0; 200];
    framed(&[framed(&[&secret, &ours, &theirs]).finalize().as_bytes()]).finalize_xof().fill(&mut expected[7..]);
    let ((we_send, we_read), (they_send, they_read)) = (side(1).agree(&theirs), side(2).agree(&ours));
    assert_eq!([we_send, they_read].map(|mask| mask.apply(vec![0; 200])), [expected; 2]);
    let [one, other] = [we_read, they_send].map(|mask| mask.apply(vec![0; 200]));
    assert!(one == other && one != expected);
}

#[test]
fn every_exchange_masks_differently_and_short_messages_pass() {
    let (theirs, first) = (Masking::random().share(), member("alice", &[], 1).prepare().initiate(b"").1);
    let [one, two] = [(); 2].map(|()| Masking::random().agree(&theirs).0.apply(first.clone()));
    assert!(one[7..71] != two[7..71] && one[7..71] != first[7..71]);
    for length in 0..=7 {
        assert_eq!(Masking::random().agree(&theirs).0.apply(vec![9; length]), vec![9; length]);
    }
}
