//! The examples in the manual run as they stand.

use crate::common::Sandbox;

/// Runs each `$ ` line of the `console` blocks, and compares what it prints with the lines below it.
fn follow(page: &str) {
    let sandbox = Sandbox::new();
    let blocks = page.split("```console").skip(1).map(|rest| rest.split("```").next().unwrap());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        assert_eq!(
            sandbox.shell(&format!("set +e; exec 2>&1; {command}")).stdout.trim_end(),
            shown.trim_end(),
            "{command}"
        );
    }
}

#[test]
fn the_guide_to_comparing_exports() {
    follow(include_str!("../../../../docs/guides/compare-exports.md"));
}

#[test]
fn comparing_tables() {
    follow(include_str!("../../../../docs/comparing.md"));
}

#[test]
fn the_reference() {
    follow(include_str!("../../../../docs/digests.md"));
}
