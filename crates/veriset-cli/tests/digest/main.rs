//! `digest`, `diff` and the library behind them.
#![cfg(feature = "multiset")]

#[path = "../common/mod.rs"]
mod common;

mod diff;
mod digest;
mod explain;
mod keyed;
mod library;
mod manual;
mod sketch;
mod verdicts;

use common::Sandbox;

/// A folder that holds these files.
fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, contents)| sandbox.write(name, contents));
    sandbox
}

/// The token that `digest ARGUMENTS` prints.
#[track_caller]
fn token(sandbox: &Sandbox, arguments: &str) -> String {
    sandbox.run(&format!("digest {arguments}")).exits(0).stdout.trim().to_owned()
}

fn numbered(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers.into_iter().map(|n| format!("line {n}\n")).collect()
}
