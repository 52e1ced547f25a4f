//! Files that must not be misread, through every command that reads them.

#![cfg(all(feature = "dictionary", feature = "multiset", feature = "accumulator"))]

#[path = "../common/mod.rs"]
mod common;
mod folders;
#[cfg(feature = "parquet")]
mod pandas;
#[cfg(all(feature = "parquet", feature = "sqlite", feature = "xlsx"))]
mod tables;
mod text;

use common::Sandbox;

const PUBLISH: &str = "publish store --secret key";

/// A folder with these files, and an empty dictionary in `store`.
fn with_files(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in files {
        std::fs::create_dir_all(sandbox.path(name).parent().unwrap()).unwrap();
        sandbox.write(name, text);
    }
    sandbox.shell("veriset init store --secret key > trust").exits(0);
    sandbox
}

/// The dictionary's keys and values, one pair a line.
fn listed(sandbox: &Sandbox) -> String {
    sandbox.run("list store --trust trust").exits(0).stdout
}

/// Every command refuses a file and its options, and says all of `words`. `key` is for `publish` alone.
#[track_caller]
fn refused_by_all(sandbox: &Sandbox, arguments: &str, key: &str, words: &[&str]) {
    let file = arguments.split(' ').next().unwrap();
    for command in ["digest", &format!("diff {file}"), &format!("{PUBLISH} {key}"), "acc new set --scheme bloom"] {
        let mut ran = sandbox.run(&format!("{command} {arguments}")).exits(2);
        for word in words {
            ran = ran.says(word);
        }
    }
}
