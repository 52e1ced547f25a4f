//! Tables 7, 8 and 9: the growing benchmark to 10,000 keys.
//!
//! In full it takes 50 million signatures without speculation. So the dictionary is filled to a few evenly spaced
//! sizes, grown a key at a time from each for a whole epoch or hash chain, and the means are averaged.

use harness::{row, table};

use crate::figure;
use crate::rig::{Lookups, Rig, Updates, additions, break_even};
use crate::trees::{grow, questions};

const KEYS: u64 = 10_000;

/// A scheme, the paper's name for it, and its rows in Table 7, in Table 8 and in Table 9.
type Row = (&'static str, &'static str, [&'static str; 4], [&'static str; 4], [&'static str; 2]);

const TREE: Row =
    ("redblack-cacheall", "Red-black", ["753", "91", "0.15", "1.20"], ["9009", "-", "10221", "628"], ["104", "12265"]);
const TUPLES: [Row; 6] = [
    (
        "tuple-ss",
        "Base+SS, to 3,851 keys",
        ["0.35", "88", "114.46", "0.15"],
        ["4.2", "-", "5619", "653"],
        ["37", "843"],
    ),
    ("tuple-lw", "Base+LW", ["2.67", "13", "156.72", "0.21"], ["2.4", "-", "4781", "594"], ["201", "1004"]),
    ("tuple-spec-ss", "Spec+SS", ["6.6", "85", "6.44", "0.30"], ["64.8", "-", "2896", "323"], ["39", "869"]),
    ("tuple-spec-lw", "Spec+LW", ["63", "52", "3.76", "0.42"], ["104.4", "-", "2497", "314"], ["149", "1046"]),
    (
        "acc-chain:bits=2048",
        "Chain Accum.",
        ["62.5", "79", "0.14", "1.23"],
        ["0.90", "99", "2419", "290"],
        ["0.124", "2975"],
    ),
    (
        "acc-spec-ss:bits=2048",
        "Accumulators",
        ["64.7", "81", "0.14", "1.30"],
        ["0.93", "99", "1991", "205"],
        ["0.128", "2975"],
    ),
];

pub fn run() {
    let tree = grow(TREE.0, KEYS);
    let measured: Vec<_> = TUPLES.iter().map(|row| (row, sample(row.0))).chain([(&TREE, tree)]).collect();
    let percent = |whole: f64, plain: f64| (100.0 * (1.0 - plain / whole)).round();

    table(
        "Table 7: the author",
        &[
            "Scheme",
            "In the paper",
            "Inserts/s",
            "paper",
            "% crypto",
            "paper",
            "Update KB",
            "of which head",
            "paper",
            "Proof KB",
            "paper",
        ],
    );
    for ((scheme, name, paper, ..), (updates, lookups)) in &measured {
        let (rate, crypto) = (figure(updates.count / updates.author), percent(updates.author, updates.author_plain));
        let head = figure(updates.kilobytes() * updates.head_bytes / (updates.bytes + updates.head_bytes));
        let (update, proof) = (figure(updates.kilobytes()), figure(lookups.kilobytes()));
        row(&[scheme, name, &rate, &paper[0], &crypto, &paper[1], &update, &head, &paper[2], &proof, &paper[3]]);
    }

    table(
        "Table 8: the server and the client",
        &[
            "Scheme",
            "Updates/s",
            "paper",
            "% crypto",
            "paper",
            "Proofs/s",
            "paper",
            "Verified/s",
            "with the head",
            "paper",
        ],
    );
    for ((scheme, _, _, paper, _), (updates, lookups)) in &measured {
        let (rate, crypto) = (figure(updates.count / updates.server), percent(updates.server, updates.server_plain));
        let [alone, with_head] = [0.0, lookups.head].map(|head| figure(lookups.count / (lookups.client + head)));
        row(&[
            scheme,
            &rate,
            &paper[0],
            &crypto,
            &paper[1],
            &figure(lookups.rate()),
            &paper[2],
            &alone,
            &with_head,
            &paper[3],
        ]);
    }

    table(
        "Table 9: bandwidth ratios, KB/s",
        &["Scheme", "Updates", "paper", "Lookups", "paper", "Beats the tree from this many lookups per update"],
    );
    for ((scheme, .., paper), ours) in &measured {
        let ratios = [ours.0.bandwidth_ratio(), ours.1.bandwidth_ratio()].map(figure);
        row(&[scheme, &ratios[0], &paper[0], &ratios[1], &paper[1], &break_even(ours, &tree)]);
    }
}

fn sample(scheme: &str) -> (Updates, Lookups) {
    let windows = if scheme.starts_with("acc") { 1 } else { 4 };
    let (mut updates, mut lookups) = (Updates::default(), Lookups::default());
    for window in 0..windows {
        // Only in a new dictionary does the filling go straight to the oldest generation, and so begin an epoch.
        let (mut rig, mut keys) = (Rig::new(scheme), KEYS * (2 * window + 1) / (2 * windows));
        rig.publish(&additions(0..keys));
        let least = if scheme == "tuple-lw" { 65 } else { 2 };
        let one_more = || {
            keys += 1;
            additions(keys - 1..keys)
        };
        updates += rig.whole_epochs(least, one_more).mean();
        lookups += rig.look_up(&questions(2000, 1..rig.heads.len() as u64, keys));
    }
    (updates, lookups)
}
