//! The help, the completions and the manual pages, for every command that the program lists.
#![cfg(feature = "default")]

#[path = "../common/mod.rs"]
mod common;
mod completions;
mod examples;
mod pages;

use common::Sandbox;

/// `veriset`, `veriset init`, `veriset acc`, `veriset acc new` and so on, found by following the help.
fn commands() -> Vec<String> {
    let (sandbox, mut found, mut next) = (Sandbox::new(), vec!["veriset".to_owned()], 0);
    while let Some(command) = found.get(next).cloned() {
        let help = help(&sandbox, &command, "--help", 110);
        let listed = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
        // A line that is indented further continues a summary.
        let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
        found.extend(names.filter(|name| !["", "help"].contains(name)).map(|name| format!("{command} {name}")));
        next += 1;
    }
    for known in ["veriset init", "veriset acc verify", "veriset group renew", "veriset man"] {
        assert!(found.iter().any(|command| command == known), "{known} is not among {found:?}");
    }
    found
}

fn help(sandbox: &Sandbox, command: &str, flag: &str, columns: u32) -> String {
    sandbox.shell(&format!("COLUMNS={columns} {command} {flag}")).exits(0).stdout
}

/// The example that a help ends with, less its indent.
fn example(help: &str) -> String {
    let (_, lines) = help.split_once("\n\nExample:\n").unwrap_or_else(|| panic!("no example in: {help}"));
    let lines =
        lines.lines().map(|line| line.strip_prefix("  ").unwrap_or_else(|| panic!("after the example: {line}")));
    lines.collect::<Vec<_>>().join("\n")
}
