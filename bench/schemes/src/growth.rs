//! How signatures, memory and sizes grow with the number of keys. Nothing here is timed.

use harness::{row, table, verdict};
use veriset_dictionary::schemes::Care;

use crate::figure;
use crate::rig::{Drafter, Lookups, Rig, Updates, additions, oldest_epoch, turnover};
use crate::trees::questions;

const SIZES: [u64; 3] = [100, 1000, 10_000];
/// How much a quantity may change over the last tenfold and still count as following its law.
const TOLERANCE: f64 = 0.15;

pub fn run() {
    let mut targets = Vec::new();
    table(
        "Signatures for an update of one key, with speculation",
        &["Generations C", "Keys", "Signatures", "over C n^(1/C)"],
    );
    for generations in [2, 3, 4] {
        let [_, small, large] = SIZES.map(|keys| {
            let count = signatures(generations, keys);
            let scaled = count / (f64::from(generations) * (keys as f64).powf(1.0 / f64::from(generations)));
            row(&[&generations, &keys, &figure(count), &figure(scaled)]);
            scaled
        });
        targets.push((format!("signatures grow as C n^(1/C), C = {generations}"), large / small));
    }

    table(
        "The steady state: one key added and one removed in each version",
        &["Scheme", "Keys", "Repository bytes per update", "Update bytes", "Proof bytes"],
    );
    let mut longest = 0.0_f64;
    for scheme in
        ["tuple", "tuple-ss", "tuple-lw", "tuple-spec", "tuple-spec-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"]
    {
        let [_, small, large] = SIZES.map(|keys| {
            let (stored, updates, proofs) = steady(scheme, keys);
            let lengths = proofs.iter().map(|proof| proof.bytes);
            let figures = [stored, updates.mean().bytes, lengths.clone().sum::<f64>() / proofs.len() as f64];
            row(&[&scheme, &keys, &figures[0].round(), &figures[1].round(), &figures[2].round()]);
            if scheme == "tuple-ss" {
                longest = lengths.fold(longest, f64::max);
            }
            figures
        });
        if scheme.contains("-ss") || scheme.contains("-lw") {
            targets.push((format!("`{scheme}`: memory per update is flat"), large[0] / small[0]));
        }
        if scheme.starts_with("acc") {
            targets.push((format!("`{scheme}`: updates do not grow"), large[1] / small[1]));
            targets.push((format!("`{scheme}`: proofs do not grow"), large[2] / small[2]));
        }
    }

    table("Targets for the tuples", &["Target", "Ratio, 10,000 keys to 1,000", "Result"]);
    for (target, ratio) in targets {
        row(&[&target, &figure(ratio), &verdict((ratio - 1.0).abs() <= TOLERANCE)]);
    }
    row(&[
        &"a `tuple-ss` proof is at most 200 bytes",
        &format!("the longest has {longest}"),
        &verdict(longest <= 200.0),
    ]);
}

/// The mean over four epochs of the oldest generation, with one value changed in each version.
fn signatures(generations: u32, keys: u64) -> f64 {
    let mut drafter = Drafter::new(&format!("tuple-spec-ss:generations={generations}"));
    drafter.draft(&[]);
    let (last, mut bytes) = (oldest_epoch(&drafter.draft(&additions(0..keys))).unwrap() + 4, 0);
    for round in 1.. {
        let (key, _) = additions(round % keys..round % keys + 1)[0];
        let head = drafter.draft(&[(key, Some(crate::rig::key(round)))]);
        bytes += drafter.author.signatures_length();
        if oldest_epoch(&head) >= Some(last) {
            return (bytes / 64) as f64 / round as f64;
        }
    }
    unreachable!("the rounds never run out")
}

/// The repository's growth for each update, the updates, and some proofs of present and absent keys one by one.
fn steady(scheme: &str, keys: u64) -> (f64, Updates, Vec<Lookups>) {
    let mut rig = Rig::new(scheme);
    // Checking a signature changes nothing that is kept, but witnesses are kept only with full care.
    rig.care = if scheme.starts_with("acc") { Care::Full } else { Care::Unchecked };
    rig.publish(&additions(0..keys));
    let (before, mut round) = (rig.repository.memory(), 0);
    let next = || {
        round += 1;
        turnover(keys, round - 1)
    };
    let updates = rig.whole_epochs(if scheme == "tuple-lw" { 65 } else { 20 }, next);
    let stored = (rig.repository.memory() - before) as f64 / updates.count;
    let questions = questions(100, 1..rig.heads.len() as u64, 2 * keys);
    (stored, updates, questions.chunks(1).map(|question| rig.look_up(question)).collect())
}
