//! The paper's schemes from the command line.
#![cfg(all(feature = "cli", feature = "schemes"))]

mod advise;
#[path = "../common/mod.rs"]
mod common;
mod mirrors;
mod stores;

/// The lines under `Example:` in a command's help.
fn example(sandbox: &common::Sandbox, command: &str) -> String {
    let help = sandbox.run(&format!("{command} --help")).exits(0).stdout;
    help.split_once("Example:").expect("the help ends with an example").1.to_owned()
}
