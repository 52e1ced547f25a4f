//! Operations whose time is known to vary.

use std::hint::black_box;

use veriset_accumulator::{Bloom, Nyberg};
use veriset_bignum::Int;
use veriset_multiset::{Gls254, MultisetHash};

use crate::compare::{self, Expect};
use crate::inputs::random;
use crate::{accumulators, dictionary, handshake, multiset};

/// Leaks that were put here on purpose. A run that cannot see them shows nothing, and fails.
pub fn run() {
    let table = compare::table("Leaky controls", Expect::Different);
    let (n, base) = handshake::ring();
    let exponent = |class: bool| Int::random(if class { 255 } else { 200 }).add(&Int::from(1).shl(255));
    let long = table
        .compare(["variable-time x^t", "random t, 55 bits of it zero"], 3.0, exponent, |t| n.pow_vartime(&base, t));
    let right = random();
    let forged = |class| dictionary::forgery(&right, class);
    let short = table.compare(["comparing with an early exit", "last byte wrong, first"], 0.5, forged, |forged| {
        right.iter().zip(forged).all(|(a, b)| black_box(*a) == *b)
    });
    assert!(long && short, "a leaky control went unseen, so the machine is too noisy for this comparison");
}

/// What the product does not promise to do in constant time.
pub fn variable_time() {
    let table = compare::table("Operations that do not promise constant time", Expect::Either);
    handshake::last_step(&table);
    multiset::secret_elements::<_, 1>(&table, "unblinded", Gls254::new());
    accumulators::filter_positions(&table, "bloom", &Bloom::default(), 10_000);
    accumulators::filter_positions(&table, "nyberg", &Nyberg::default(), 100);
}
