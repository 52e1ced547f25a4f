//! The limits that the manual states, and what a public value says about itself.

use veriset_accumulator::{Error, Public};

use super::*;

#[test]
fn a_public_value_says_whom_it_trusts_and_how_much_a_witness_covers() {
    let expected = [
        ("set-up", 4096),
        ("RSA-2048", 4096),
        ("set-up", 4),
        ("ceremony", 64),
        ("key", 65_536),
        ("key", 65_536),
        ("salt", 65_536),
        ("salt", 65_536),
    ];
    let mut others: Vec<Public> = Vec::new();
    for (case, (trusted, limit)) in cases().into_iter().zip(expected) {
        let set = case.set(1, &["a"]);
        let public = Public::from_bytes(set.public().as_bytes()).unwrap();
        assert!(public.trusts().contains(trusted), "{}", public.trusts());
        assert_eq!((public.has_secret(), public.subset_limit()), (case.secret.is_some(), limit));
        assert!(public == *set.public() && !others.contains(&public));
        others.push(public);
    }
}

#[test]
fn a_capacity_past_the_limit_is_refused_with_the_limit() {
    // A Bloom filter of 512 MiB has 2^32 positions, and each element takes 128 / ln 2 of them.
    let limits: [(&dyn Scheme, u64); 3] =
        [(&Bilinear::default(), 16_777_216), (&Bloom::default(), 23_258_159), (&Nyberg::default(), 16_384)];
    for (scheme, capacity) in limits {
        let refusal = Accumulator::with_capacity(scheme, capacity + 1, &["a"], None, &()).unwrap_err();
        assert_eq!(refusal, Error::OverCapacity { needed: capacity + 1, capacity });
    }
}

#[test]
fn the_powers_of_a_ceremony_are_counted_before_they_are_read() {
    // Zeros are no point, so an import that passes the count ends at once, and these pages are never filled.
    let zeros = vec![0; 48 * 16_777_218];
    for (g1, g2, is_in_range) in [
        (2, 2, true),
        (1, 2, false),
        (2, 1, false),
        (16_777_217, 2, true),
        (16_777_218, 2, false),
        (2, 4097, true),
        (2, 4098, false),
    ] {
        let refusal = BilinearKzg::import(&zeros.as_chunks().0[..g1], &zeros.as_chunks().0[..g2], &()).unwrap_err();
        let cause = if is_in_range { "not a point" } else { "there must be" };
        assert!(refusal.to_string().contains(cause), "{g1} and {g2}: {refusal}");
    }
}
