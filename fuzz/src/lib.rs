//! What the targets share. A target is a list of cases, and the first byte of an input picks one.

pub mod groups;
pub mod history;
mod input;
pub mod memory;
pub mod scratch;
pub mod store;

use std::path::Path;
use std::sync::Mutex;
use std::time::{Duration, Instant};

pub use input::{Input, showing};

/// One decoder, or a few that belong together.
pub struct Case {
    pub name: &'static str,
    /// Panics if the product does wrong. `None` means that the product refused the input.
    pub check: fn(&mut Input<'_>) -> Option<()>,
    /// Inputs that the product must accept.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Makes a target of lines `check: seeds`, which may follow `@first STATEMENT;`.
#[macro_export]
macro_rules! target {
    ($(@first $init:expr;)? $($check:ident: $seeds:expr,)+) => {
        const CASES: &[$crate::Case] = &[$($crate::Case { name: stringify!($check), check: $check, seeds: || $seeds }),+];
        libfuzzer_sys::fuzz_target!(
            init: {
                $($init;)?
                $crate::start(CASES)
            },
            |bytes: &[u8]| $crate::run(CASES, bytes)
        );
    };
}

/// Every way to choose one byte below each of `counts`.
pub fn choices(counts: &[usize]) -> Vec<Vec<u8>> {
    counts.iter().fold(vec![Vec::new()], |seeds, &count| {
        seeds.iter().flat_map(|seed| (0..count).map(move |choice| [seed, &[choice as u8][..]].concat())).collect()
    })
}

/// Seeds that are just these texts.
pub fn texts(texts: &[impl AsRef<[u8]>]) -> Vec<Vec<u8>> {
    texts.iter().map(|text| text.as_ref().to_vec()).collect()
}

/// Runs every seed, so that a case which no longer gets past a changed format fails instead of testing nothing.
/// The seeds are written to the folder `VERISET_FUZZ_SEEDS`, if that is set.
pub fn start(cases: &[Case]) {
    // Handing work to another thread would cost more than the work. A target that needs a pool has made one by now.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global();
    let folder = std::env::var_os("VERISET_FUZZ_SEEDS");
    for (index, case) in cases.iter().enumerate() {
        for (number, seed) in (case.seeds)().iter().enumerate() {
            let accepted = (case.check)(&mut Input::new(seed));
            assert!(accepted.is_some(), "{}: the seed {} was refused", case.name, seed.escape_ascii());
            let Some(folder) = &folder else { continue };
            let (name, seed) = (format!("seed-{}-{number}", case.name), [&[index as u8], &seed[..]].concat());
            // A second copy runs on into noise, which a case reads as its first edits.
            let noisy = [&seed[..], blake3::hash(&seed).as_bytes()].concat();
            std::fs::write(Path::new(folder).join(&name), seed).unwrap();
            std::fs::write(Path::new(folder).join(name + "-noisy"), noisy).unwrap();
        }
    }
}

pub fn run(cases: &[Case], bytes: &[u8]) {
    let mut input = Input::new(bytes);
    let index = input.below(cases.len());
    if showing() {
        eprintln!("case {}", cases[index].name);
    }
    let accepted = (cases[index].check)(&mut input).is_some();
    count(cases, index, accepted);
}

/// Says once a minute how many inputs each case has had, and how many of them the product accepted.
fn count(cases: &[Case], index: usize, accepted: bool) {
    static COUNTS: Mutex<Option<(Instant, Vec<[u64; 2]>)>> = Mutex::new(None);
    let mut counts = COUNTS.lock().unwrap();
    let (told, counts) = counts.get_or_insert_with(|| (Instant::now(), vec![[0; 2]; cases.len()]));
    counts[index] = [counts[index][0] + u64::from(accepted), counts[index][1] + 1];
    if told.elapsed() > Duration::from_secs(60) {
        *told = Instant::now();
        let said = cases.iter().zip(counts).map(|(case, [accepted, all])| format!("{} {accepted}/{all}", case.name));
        eprintln!("accepted: {}", said.collect::<Vec<_>>().join(", "));
    }
}
