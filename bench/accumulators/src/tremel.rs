//! Tremel's seven operations, by the size of the set and the number of threads.

use std::sync::Mutex;
use std::time::Instant;

use harness::{measure, row, table};
use rayon::prelude::*;
use veriset_accumulator::{Bilinear, Progress, Rsa};

use super::*;

/// Above this, all witnesses without the secret are left to their own sections.
const LARGEST_WITHOUT_SECRET: usize = 1000;

pub fn run() {
    let columns = [
        "Scheme",
        "Elements",
        "Threads",
        "Set-up",
        "Primes",
        "Accumulate, secret",
        "Accumulate, public",
        "All witnesses, secret",
        "All witnesses, public",
        "Verify one",
    ];
    table("Tremel's operations, wall clock", &columns);
    let secrets = [rsa_secret(), Bilinear::default().generate_secret(&()).unwrap().unwrap()];
    let mut scaling = Vec::new();
    for (scheme, secret) in [&Rsa::default() as &dyn Scheme, &Bilinear::default()].into_iter().zip(&secrets) {
        let runs = [(100, 1), (1000, 1), (1000, 2), (10_000, 2)];
        let times = runs.map(|(count, threads)| on_threads(threads, || operations(scheme, secret, count, threads)));
        scaling.push((scheme.kind(), times[1].unwrap() / 1000.0, times[2].unwrap() / 1000.0));
    }

    targets_table("All 1,000 witnesses without the secret on two threads, wall clock");
    for (kind, one, two) in scaling {
        target(&format!("{kind} witness"), two, &"one thread", one, 1.7);
    }

    table("RSA keys and prime representatives", &["Operation", "CPU time"]);
    let seeded = |seed| veriset_accumulator::rsa::SecretKey::from_seed(3072, &[seed; 32], &()).unwrap();
    let keys = on_threads(2, || measure(|| [0, 1].map(seeded)).1.cpu / 2.0);
    row(&[&"two safe primes of 1,536 bits, the mean of two keys", &time(keys)]);
    for (name, scheme) in
        [("256-bit prime hash", Rsa::default()), ("768-bit two-universal prime", Rsa::two_universal())]
    {
        let stages = Stages::default();
        Accumulator::new(&scheme, &elements(200, 32), Some(&secrets[0]), &stages).unwrap();
        row(&[&name, &time(stages.hashing() / 200.0)]);
    }
}

/// Prints a row, and gives the time of all witnesses without the secret.
fn operations(scheme: &dyn Scheme, secret: &Secret, count: usize, threads: usize) -> Option<f64> {
    let (elements, stages) = (elements(count, 32), Stages::default());
    let empty = || Accumulator::with_capacity(scheme, count as u64, &[""; 0], Some(secret), &()).unwrap();
    let set_up = measure(empty).1.wall;
    let set = Accumulator::with_capacity(scheme, count as u64, &elements, Some(secret), &stages).unwrap();
    let (with_secret, primes) = (stages.since_last(), stages.hashing());
    // A witness for one member accumulates all the others.
    let without = measure(|| set.prove(&elements[..1], None, &()).unwrap()).1.wall;
    let (witnesses, all) = measure(|| set.prove_all(Some(secret), &()).unwrap());
    let all_without = (count <= LARGEST_WITHOUT_SECRET).then(|| measure(|| set.prove_all(None, &()).unwrap()).1.wall);
    let verify = |(element, witness): &(&[u8], _)| assert!(set.public().verify(&[element], witness, None).is_ok());
    let verify = measure(|| witnesses[..100].par_iter().for_each(verify)).1.wall / 100.0;
    let [set_up, primes, with_secret, without, all, verify] =
        [set_up, primes, with_secret, without, all.wall, verify].map(time);
    let shown = all_without.map(time).unwrap_or_default();
    row(&[&scheme.kind(), &count, &threads, &set_up, &primes, &with_secret, &without, &all, &shown, &verify]);
    all_without
}

/// Notes when hashing the elements began and ended.
#[derive(Default)]
struct Stages(Mutex<Vec<Instant>>);

impl Progress for Stages {
    fn begin(&self, stage: &'static str, _: Option<u64>) {
        if stage == "hashing" {
            *self.0.lock().unwrap() = vec![Instant::now()];
        } else if stage == "accumulating" {
            self.0.lock().unwrap().push(Instant::now());
        }
    }
}

impl Stages {
    fn hashing(&self) -> f64 {
        let times = self.0.lock().unwrap();
        (times[1] - times[0]).as_secs_f64()
    }

    fn since_last(&self) -> f64 {
        self.0.lock().unwrap()[1].elapsed().as_secs_f64()
    }
}
