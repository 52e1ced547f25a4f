//! Tables 3, 4 and 5, Figure 5, and the comparison with `jmt`.

use std::ops::Range;
use std::process::Command;

use harness::jmt::{self, Blake3, KeyHash, Maps};
use harness::{best_of, peak_memory, row, table, verdict};
use rand::prelude::*;
use veriset_dictionary::Head;
use veriset_dictionary::schemes::{Care, Rebuildable};

use crate::figure;
use crate::rig::{Bytes, Change, Drafter, Lookups, Rig, Updates, additions, key, prove_all, turnover};

/// Names the scheme for a process that measures that one alone, since peak memory is the whole process's.
pub const CHILD: &str = "BENCH_SCHEMES_CHILD";
const KEYS: u64 = 100_000;
const STORAGES: [&str; 4] = ["pathcopy", "nocache", "cacheall", "cachemedian"];
const MB: f64 = 1024.0 * 1024.0;

/// What a child measured.
struct Grown {
    kilobytes: f64,
    rate: f64,
    resident: f64,
    counted: f64,
}

pub fn growing() {
    let [pathcopy, nocache, cacheall, cachemedian] = STORAGES.map(|storage| spawn(&format!("redblack-{storage}")));
    table(
        "Table 3: balancers, with path copying, growing to 100,000 keys",
        &["Balancer", "Proof KB", "paper", "Proofs/s", "paper", "RAM MB", "paper"],
    );
    let papers = [[1.96, 7850.0, 1077.0], [1.50, 10269.0, 841.0], [2.63, 4956.0, 1587.0]];
    let rows =
        [("treap", &spawn("treap-pathcopy")), ("redblack", &pathcopy), ("skiplist", &spawn("skiplist-pathcopy"))];
    for ((name, ours), paper) in rows.into_iter().zip(papers) {
        row(&[
            &name,
            &figure(ours.kilobytes),
            &paper[0],
            &figure(ours.rate),
            &paper[1],
            &figure(ours.resident),
            &paper[2],
        ]);
    }

    table(
        "Table 4: repositories of a red-black tree, growing to 100,000 keys",
        &["Repository", "Proofs/s", "paper", "RAM MB", "paper", "MB by its own count"],
    );
    let papers = [[10269.0, 841.0], [2.23, 182.0], [8477.0, 358.0], [194.0, 204.0]];
    for ((name, ours), paper) in STORAGES.iter().zip([&pathcopy, &nocache, &cacheall, &cachemedian]).zip(papers) {
        row(&[name, &figure(ours.rate), &paper[0], &figure(ours.resident), &paper[1], &figure(ours.counted)]);
    }

    table(
        "Table 5: bandwidth ratios of red-black trees, KB/s",
        &["Repository", "Keys", "Updates", "paper", "Lookups", "paper"],
    );
    for (storage, papers) in [("cacheall", [[104, 12265], [106, 12907]]), ("cachemedian", [[105, 533], [106, 297]])] {
        for (keys, paper) in [KEYS / 10, KEYS].into_iter().zip(papers) {
            let (updates, lookups) = grow(&format!("redblack-{storage}"), keys);
            row(&[
                &storage,
                &keys,
                &figure(updates.bandwidth_ratio()),
                &paper[0],
                &figure(lookups.bandwidth_ratio()),
                &paper[1],
            ]);
        }
    }

    let (anywhere, late, peer) = against_jmt();
    table(
        "Proofs a second at 100,000 keys",
        &["redblack-cacheall, any version", "in the last tenth of the versions", "jmt, current"],
    );
    row(&[&figure(anywhere), &figure(late), &figure(peer)]);
    table("Targets for the trees", &["Target", "Ratio", "Result"]);
    let (memory, speed) = (cacheall.resident / pathcopy.resident, anywhere.min(late) / peer);
    row(&[&"`cacheall` in less memory than `pathcopy` at 100,000 versions", &figure(memory), &verdict(memory < 1.0)]);
    row(&[
        &"`redblack-cacheall` proves the past at least as fast as `jmt` the present",
        &figure(speed),
        &verdict(speed >= 1.0),
    ]);
}

pub fn steady() {
    const VERSIONS: u64 = 2000;
    table(
        "Figure 5: proofs a second about the past of a red-black tree in the steady state",
        &[&["Keys"][..], &STORAGES].concat(),
    );
    for keys in [100, 1000, 10_000, 100_000] {
        let changes = [additions(0..keys)].into_iter().chain((0..VERSIONS).map(|round| turnover(keys, round)));
        let (_drafter, drafts) = drafts("redblack-pathcopy", changes);
        let rates = STORAGES.map(|storage| {
            let mut repository = Drafter::new(&format!("redblack-{storage}")).repository();
            feed(&mut *repository, &drafts);
            let count = if storage == "nocache" { 2_000_000 / keys } else { 5000 };
            figure(prove_all(&*repository, &questions(count, 1..VERSIONS, keys + VERSIONS)).rate())
        });
        row(&[&keys, &rates[0], &rates[1], &rates[2], &rates[3]]);
    }
}

/// The growing benchmark in full, with every signature made and checked.
pub fn grow(scheme: &str, keys: u64) -> (Updates, Lookups) {
    let (mut rig, mut updates, mut lookups) = (Rig::new(scheme), Updates::default(), Lookups::default());
    for number in 0..keys {
        updates += rig.publish(&additions(number..number + 1));
        if number % (keys / 20) == keys / 40 {
            lookups += rig.look_up(&questions(500, 1..number + 2, number + 1));
        }
    }
    (updates, lookups)
}

/// So many random pairs of a version and one of the first `keys` keys.
pub fn questions(count: u64, versions: Range<u64>, keys: u64) -> Vec<(u64, Bytes)> {
    let mut rng = StdRng::seed_from_u64(keys);
    (0..count).map(|_| (rng.random_range(versions.clone()), key(rng.random_range(0..keys)))).collect()
}

/// The growing benchmark without signatures, on which neither memory nor proofs depend.
pub fn child(scheme: &str) {
    let (drafter, drafts) = drafts(scheme, (0..KEYS).map(|number| additions(number..number + 1)));
    let (mut repository, mut lookups, before) = (drafter.repository(), Lookups::default(), peak_memory());
    let mut fed = 0;
    for keys in (KEYS / 40..KEYS).step_by(KEYS as usize / 20) {
        feed(&mut *repository, &drafts[fed..=keys as usize]);
        fed = keys as usize + 1;
        let count = if scheme.ends_with("nocache") { 20 } else { 2000 };
        lookups += prove_all(&*repository, &questions(count, 1..keys + 1, keys));
    }
    feed(&mut *repository, &drafts[fed..]);
    println!(
        "{} {} {} {}",
        lookups.kilobytes(),
        lookups.rate(),
        (peak_memory() - before) as f64 / MB,
        repository.memory() as f64 / MB
    );
}

fn spawn(scheme: &str) -> Grown {
    let output = Command::new(std::env::current_exe().unwrap()).env(CHILD, scheme).output().unwrap();
    let numbers: Vec<f64> =
        String::from_utf8_lossy(&output.stdout).split_whitespace().map(|number| number.parse().unwrap()).collect();
    let [kilobytes, rate, resident, counted] = numbers[..] else { panic!("{output:?}") };
    Grown { kilobytes, rate, resident, counted }
}

/// Version 0, and a version for each list of changes. The author is kept, so that its memory is not used again.
fn drafts(scheme: &str, versions: impl Iterator<Item = Vec<Change>>) -> (Drafter, Vec<(Head, Vec<u8>)>) {
    let mut drafter = Drafter::new(scheme);
    let drafts = [Vec::new()]
        .into_iter()
        .chain(versions)
        .map(|changes| (drafter.draft(&changes), drafter.author.draft().to_vec()))
        .collect();
    (drafter, drafts)
}

fn feed(repository: &mut dyn Rebuildable, drafts: &[(Head, Vec<u8>)]) {
    drafts.iter().for_each(|(head, draft)| repository.take(head, draft, Care::Unchecked, &mut |_, _, _| ()).unwrap());
}

/// Our rates over all versions and over the largest, and the peer's. Every key asked for is present. The peer gets
/// its keys already hashed and has one version in memory, and its proofs are not serialized.
fn against_jmt() -> (f64, f64, f64) {
    const COUNT: usize = 50_000;
    let mut rng = StdRng::seed_from_u64(7);
    let (drafter, drafts) = drafts("redblack-cacheall", (0..KEYS).map(|number| additions(number..number + 1)));
    let mut repository = drafter.repository();
    feed(&mut *repository, &drafts);
    let [anywhere, late] = [1, KEYS * 9 / 10].map(|first| {
        let versions: Vec<u64> = (0..COUNT).map(|_| rng.random_range(first..KEYS)).collect();
        let questions: Vec<_> =
            versions.into_iter().map(|version| (version, key(rng.random_range(0..version)))).collect();
        COUNT as f64 / best_of(3, || prove_all(&*repository, &questions).bytes).cpu
    });

    let hashed = |number| KeyHash::with::<Blake3>(key(number));
    let maps = Maps::new(&jmt::build((0..KEYS).map(|number| (hashed(number), key(!number).to_vec()))).1);
    let tree = maps.tree();
    let keys: Vec<_> = (0..COUNT).map(|_| hashed(rng.random_range(0..KEYS))).collect();
    let prove = || assert!(keys.iter().all(|&key| tree.get_with_proof(key, 0).unwrap().0.is_some()));
    (anywhere, late, COUNT as f64 / best_of(3, prove).cpu)
}
