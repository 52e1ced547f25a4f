//! A dictionary author's key.

use std::time::SystemTime;

use subtle::ConstantTimeEq;
use veriset_dictionary::scheme::Scheme;
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Fields, Head, SecretKey, Trust};

use crate::compare::{self, Expect};
use crate::inputs::random_or_zero;

pub fn run() {
    let table = compare::table("Dictionaries", Expect::Same);
    let (key, now) = (|class| SecretKey::from_seed(&random_or_zero(class)), SystemTime::now());
    let unsigned = |class| {
        let (key, scheme) = (key(class), Scheme { name: "paged".into(), parameters: Vec::new() });
        let fields = Fields::first(&Trust::new("ports", key.public()), scheme, vec![7; 32], now);
        (Some(Head::new(&fields).unwrap()), key)
    };
    table.compare(["signing a head", "random key, fixed"], 2.0, unsigned, |(head, key)| {
        SignedHead::sign(head.take().unwrap(), None, key, None).unwrap()
    });
    let text = |class| key(class).to_text();
    table.compare(["reading a key", "random, fixed"], 1.0, text, |text| SecretKey::from_text(text).unwrap());
    table.compare(["writing a key", "random, fixed"], 1.0, key, |key| key.to_text());

    // The store's decoder of claims is private and behind a file read, so these are its two calls on their own.
    let mac = |key: &SecretKey| key.derive("a claim", &[7; 300]);
    table.compare(["a claim's MAC", "random key, fixed"], 1.0, key, |key| mac(key));
    let right = *mac(&key(true));
    let forged = |class| forgery(&right, class);
    table.compare(["comparing that MAC", "last byte wrong, first"], 0.5, forged, |forged| right.ct_eq(forged));
}

/// `right` with its last byte wrong, or its first.
pub fn forgery(right: &[u8; 32], class: bool) -> [u8; 32] {
    let mut forged = *right;
    forged[0] ^= u8::from(!class);
    forged[31] ^= u8::from(class);
    forged
}
