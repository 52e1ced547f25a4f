//! The paper's Figures 1 and 2.

use std::hint::black_box;

use harness::best_of;
use veriset_handshake::ihme::{self, Encoding, F80, F1104, Field, Interpolator};

use crate::{GROUPS, random, row, table};

pub fn run() {
    table("Figure 1: one interpolation in the field of 2^80 + 13 elements (µs)", "Points", &GROUPS);
    let inputs = GROUPS.map(|n| (draw::<F80>(n), draw::<F80>(n)));
    row("Algorithm 1", inputs.iter().map(|(x, y)| micros(|| ihme::interpolate(x, y).unwrap())));
    row(
        "Algorithm 2, deferred inversion",
        inputs.iter().map(|(x, y)| micros(|| ihme::interpolate_deferred(x, y).unwrap())),
    );
    let precomputed = |(x, y): &(Vec<F80>, Vec<F80>)| {
        let interpolator = Interpolator::new(x).unwrap();
        micros(|| interpolator.interpolate(y).unwrap())
    };
    row("Algorithm 3, after precomputation", inputs.iter().map(precomputed));
    row("Algorithm 7, the precomputation", inputs.iter().map(|(x, _)| micros(|| Interpolator::new(x).unwrap())));

    table("Figure 2: encoding messages of 1104 bits (µs)", "Points", &GROUPS);
    encode::<F1104>("one field of 1104 bits", 1);
    encode::<F80>("14 folds of 80 bits", 14);
}

fn encode<F: Field>(name: &str, folds: usize) {
    let inputs = GROUPS.map(|n| (draw::<F>(n), draw::<F>(n * folds)));
    row(&format!("{name}, Algorithm 2"), inputs.iter().map(|(x, y)| micros(|| Encoding::new(x, y, folds).unwrap())));
    let precomputed = |(x, y): &(Vec<F>, Vec<F>)| {
        let interpolator = Interpolator::new(x).unwrap();
        micros(|| interpolator.encode(y, folds).unwrap())
    };
    row(&format!("{name}, Algorithm 3"), inputs.iter().map(precomputed));
}

fn draw<F: Field>(count: usize) -> Vec<F> {
    (0..count).map(|_| F::reduce_bytes(&random::<160>())).collect()
}

/// Repeats short work, so that reading the clock does not count.
fn micros<T>(mut work: impl FnMut() -> T) -> String {
    let repeats = (2e-3 / best_of(1, &mut work).cpu).ceil() as usize;
    let seconds = best_of(3, || (0..repeats).for_each(|_| drop(black_box(work())))).cpu / repeats as f64;
    format!("{:.*}", if seconds < 1e-4 { 1 } else { 0 }, 1e6 * seconds)
}
