//! Runs the jobs of each system, and sets their figures side by side.

use std::collections::HashMap;

use harness::{row, table, verdict};

use crate::updates::{BATCH_SIZES, LARGE_STORE_BATCH};
use crate::{KEYS, job};

pub fn million() {
    let [small, ours, large] = [KEYS / 10, KEYS, KEYS * 10].map(|keys| job("veriset", keys));
    let [worn, commonware, nomt, jmt] = ["worn", "commonware", "nomt", "jmt"].map(|name| job(name, KEYS));

    table("1M keys", &["Figure", "veriset", "commonware", "nomt", "jmt (in memory)"]);
    let figures = [
        ("bulk publish, keys per CPU second", "publish"),
        ("proofs made per CPU second", "prove"),
        ("proofs verified per CPU second", "verify"),
        ("keys verified per CPU second, 10,000 in one proof", "batch"),
        ("peak memory of the bulk publish, MiB", "memory"),
    ];
    for (label, name) in figures {
        let cell = |job: &HashMap<String, f64>| job.get(name).map_or("-".into(), |figure| format!("{figure:.0}"));
        row(&[&label, &cell(&ours), &cell(&commonware), &cell(&nomt), &cell(&jmt)]);
    }

    table("By the number of keys", &["Keys", "Keys per CPU second", "Peak MiB", "One-key publish, ms"]);
    for (keys, job) in [("100k", &small), ("1M", &ours), ("10M", &large)] {
        let (rate, memory, one_key) = (job["publish"], job["memory"], 1e3 * job["one-key"]);
        row(&[&keys, &format!("{rate:.0}"), &format!("{memory:.0}"), &format!("{one_key:.1}")]);
    }

    table("Updates", &["Batch", "Figure", "veriset", "commonware", "nomt"]);
    for size in BATCH_SIZES.into_iter().rev() {
        for (label, name) in [("per CPU second", "rate"), ("per second", "clock"), ("bytes written for each", "bytes")]
        {
            let [a, b, c] = [&worn, &commonware, &nomt].map(|job| format!("{:.0}", job[&format!("{name}-{size}")]));
            row(&[&size, &label, &a, &b, &c]);
        }
    }

    table("Proofs after the updates", &["Per CPU second", "veriset", "commonware", "nomt"]);
    for (label, name) in
        [("made", "worn-prove"), ("made, in a first pass", "worn-first-prove"), ("verified", "worn-verify")]
    {
        let [a, b, c] =
            [&worn, &commonware, &nomt].map(|job| job.get(name).map_or("-".into(), |rate| format!("{rate:.0}")));
        row(&[&label, &a, &b, &c]);
    }

    targets("Targets for updates");
    let against = |peer: &HashMap<String, f64>, name: &str| worn[name] / peer[name];
    for size in BATCH_SIZES.into_iter().rev() {
        at_least(
            &format!("batches of {size}, per CPU second, against commonware"),
            1.3,
            against(&commonware, &format!("rate-{size}")),
        );
        at_least("the same by the clock", 1.0, against(&commonware, &format!("clock-{size}")));
    }
    for (size, most) in [(100, 1100.0), (1000, 800.0), (10_000, 500.0)] {
        at_most(&format!("bytes written per update in batches of {size}"), most, worn[&format!("bytes-{size}")]);
    }
    at_least("proofs made afterwards, against nomt", 4.0, against(&nomt, "worn-prove"));
    at_least("the same against commonware", 1.0, against(&commonware, "worn-prove"));
    at_least("proofs verified afterwards, against nomt", 0.9, against(&nomt, "worn-verify"));
    at_least("the same against commonware", 1.0, against(&commonware, "worn-verify"));
    at_most("mean proof afterwards without head and value, bytes", 780.0, worn["worn-present"]);

    targets("Targets");
    at_least("bulk publish, durable, against commonware", 3.0, ours["publish"] / commonware["publish"]);
    at_least("bulk publish, durable, against nomt", 2.5, ours["publish"] / nomt["publish"]);
    at_least("cores busy in the bulk publish", 1.25, ours["cores"]);
    at_least("proofs made, against nomt", 3.0, ours["prove"] / nomt["prove"]);
    at_least("proofs verified, against jmt", 2.0, ours["verify"] / jmt["verify"]);
    at_least("proofs verified, against nomt", 0.8, ours["verify"] / nomt["verify"]);
    at_least("per key in a batch, against nomt's single proofs", 2.0, ours["batch"] / nomt["verify"]);
    at_least("per key in a batch, against nomt's multi-proof", 2.0, ours["batch"] / nomt["batch"]);
    at_most("mean proof of presence without head and value, bytes", 780.0, ours["present"]);
    at_most("mean proof of absence without head, bytes", 860.0, ours["absent"]);
    at_most("peak memory, against nomt", 0.33, ours["memory"] / nomt["memory"]);
    at_most("peak memory at 10M keys, against 1M", 2.0, large["memory"] / ours["memory"]);
    at_most("a one-key publish writes, KiB", 32.0, ours["written"]);
    at_most("time of a one-key publish at 1M keys, against 100k", 2.0, ours["one-key"] / small["one-key"]);
    at_most("CPU time of 10M keys, against 1M", 13.0, 10.0 * ours["publish"] / large["publish"]);
    at_most("CPU time of 1M keys, against 100k", 13.0, 10.0 * small["publish"] / ours["publish"]);
}

pub fn large() {
    let [ours, commonware] = ["worn", "commonware"].map(|name| job(name, 10 * KEYS));
    let [rate, clock, bytes] = ["rate", "clock", "bytes"].map(|name| format!("{name}-{LARGE_STORE_BATCH}"));
    table("Updates at 10M keys", &["Figure", "veriset", "commonware"]);
    for (label, name) in [
        ("per CPU second", &*rate),
        ("per second", &clock),
        ("bytes written for each", &bytes),
        ("peak MiB", "worn-memory"),
    ] {
        row(&[&label, &format!("{:.0}", ours[name]), &format!("{:.0}", commonware[name])]);
    }
    targets("Targets at 10M keys");
    at_least("updates per CPU second, against commonware", 1.0, ours[&rate] / commonware[&rate]);
    at_most("peak memory, against commonware", 0.5, ours["worn-memory"] / commonware["worn-memory"]);
}

pub fn targets(title: &str) {
    table(title, &["Figure", "Target", "Measured", ""]);
}

pub fn at_least(label: &str, target: f64, figure: f64) {
    row(&[&label, &format!("at least {target}"), &format!("{figure:.2}"), &verdict(figure >= target)]);
}

pub fn at_most(label: &str, target: f64, figure: f64) {
    let places = if target < 100.0 { 2 } else { 0 };
    row(&[&label, &format!("at most {target}"), &format!("{figure:.places$}"), &verdict(figure <= target)]);
}
