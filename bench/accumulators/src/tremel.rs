//! Tremel's seven operations, by the size of the set and the number of threads.

use std::sync::Mutex;
use std::time::Instant;

use harness::{measure, row, table};
use rayon::prelude::*;
use veriset_accumulator::{Bilinear, Progress, Rsa};

use super::*;

const SIZES: [usize; 4] = [100, 300, 1000, 10_000];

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
    for (scheme, secret) in [&Rsa::default() as &dyn Scheme, &Bilinear::default()].into_iter().zip(&secrets) {
        for (count, threads) in SIZES.into_iter().flat_map(|count| [(count, 1), (count, 2)]) {
            on_threads(threads, || operations(scheme, secret, count, threads));
        }
    }

    table("RSA keys and prime representatives, wall clock", &["Operation", "Threads", "Time"]);
    let seeded = |seed| veriset_accumulator::rsa::SecretKey::from_seed(3072, &[seed; 32], &()).unwrap();
    for (threads, cost) in (1..).zip(on_one_and_two(1, || [0, 1].map(seeded))) {
        row(&[&"two safe primes of 1,536 bits, the mean of two keys", &threads, &time(cost.wall / 2.0)]);
    }
    for (name, scheme) in
        [("256-bit prime hash", Rsa::default()), ("768-bit two-universal prime", Rsa::two_universal())]
    {
        let stages = Stages::default();
        Accumulator::new(&scheme, &elements(200, 32), Some(&secrets[0]), &stages).unwrap();
        row(&[&name, &1, &time(stages.hashing() / 200.0)]);
    }
}

/// Prints a row.
fn operations(scheme: &dyn Scheme, secret: &Secret, count: usize, threads: usize) {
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
