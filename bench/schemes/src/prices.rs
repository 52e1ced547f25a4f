//! Tables 10 and 11, on a synthetic trace. The paper's own prices are not public; this has their three counts.

use harness::{row, table};
use rand::prelude::*;

use crate::figure;
use crate::rig::{Change, Rig, Updates, break_even, key};
use crate::trees::questions;

const KEYS: u64 = 14_374;
const OBSERVATIONS: u64 = 38_391;
const VERSIONS: u64 = 27;

pub fn run() {
    let rows = [
        ("tuple-ss", [383.0, 57.0, 708.0, 0.18, 5354.0], [43, 925]),
        ("tuple-lw", [131.0, 44.0, 549.0, 0.24, 4838.0], [85, 1150]),
        ("tuple-spec-lw", [142.0, 50.0, 460.0, 0.42, 2952.0], [65, 1239]),
        ("redblack-cacheall", [1.84, 1.44, 149.0, 1.59, 9422.0], [1226, 13892]),
    ];
    let trace = trace();
    let measured = rows.map(|(scheme, ..)| {
        let (mut rig, mut updates) = (Rig::new(scheme), Updates::default());
        trace.iter().for_each(|changes| updates += rig.publish(changes));
        (updates, rig.look_up(&questions(10_000, 1..VERSIONS + 1, KEYS)))
    });

    table(
        "Table 10, synthetic price trace: bandwidth ratios, KB/s",
        &["Scheme", "Updates", "paper", "Lookups", "paper", "Beats the tree from this many lookups per update"],
    );
    for ((scheme, _, paper), ours) in rows.iter().zip(&measured) {
        let ratios = [ours.0.bandwidth_ratio(), ours.1.bandwidth_ratio()].map(figure);
        row(&[scheme, &ratios[0], &paper[0], &ratios[1], &paper[1], &break_even(ours, &measured[3])]);
    }
    table(
        "Table 11, synthetic price trace",
        &[
            "Scheme",
            "Author s",
            "paper",
            "Server s",
            "paper",
            "Update KB",
            "paper",
            "Proof KB",
            "paper",
            "Proofs/s",
            "paper",
        ],
    );
    for ((scheme, paper, _), (updates, lookups)) in rows.iter().zip(&measured) {
        let ours =
            [updates.author, updates.server, updates.kilobytes(), lookups.kilobytes(), lookups.rate()].map(figure);
        row(&[
            scheme, &ours[0], &paper[0], &ours[1], &paper[1], &ours[2], &paper[2], &ours[3], &paper[3], &ours[4],
            &paper[4],
        ]);
    }
}

/// New keys arrive at an even rate. The other observations are new prices for keys drawn from those already known, so
/// a date has more of them the later it is.
fn trace() -> Vec<Vec<Change>> {
    let mut rng = StdRng::seed_from_u64(2009);
    let known = |date: u64| KEYS * date / VERSIONS;
    let repeated = |date: u64| (OBSERVATIONS - KEYS) * (date * date - date) / (VERSIONS * VERSIONS - VERSIONS);
    let observe = |date| {
        let again =
            rand::seq::index::sample(&mut rng, known(date) as usize, (repeated(date + 1) - repeated(date)) as usize);
        let numbers = again.into_iter().map(|number| number as u64).chain(known(date)..known(date + 1));
        numbers.map(|number| (key(number), Some(key(rng.random())))).collect::<Vec<_>>()
    };
    let trace: Vec<_> = (0..VERSIONS).map(observe).collect();
    assert_eq!(trace.iter().map(Vec::len).sum::<usize>() as u64, OBSERVATIONS);
    trace
}
