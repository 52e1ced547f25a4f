//! Tables that are split into `name=value` folders.

use crate::common::Sandbox;
use crate::{PUBLISH, listed, with_files};

/// Two datasets whose rows swapped regions, and the first of them as one file.
fn datasets() -> Sandbox {
    with_files(&[
        ("a/region=eu/part.csv", "id\n1\n"),
        ("a/region=us/part.csv", "id\n2\n"),
        ("a/_SUCCESS", ""),
        ("b/region=eu/part.csv", "id\n2\n"),
        ("b/region=us/part.csv", "id\n1\n"),
        ("whole.csv", "id,region\n1,eu\n2,us\n"),
    ])
}

#[test]
fn rows_that_swapped_folders_differ() {
    let sandbox = datasets();
    assert!(sandbox.run("diff a b").exits(1).stdout.contains("-1\t{\"id\":\"1\",\"region\":\"eu\"}"));
    sandbox.run("diff a whole.csv").exits(0);
}

#[test]
fn the_files_of_a_folder_have_its_digest() {
    let sandbox = datasets();
    sandbox.shell("veriset digest whole.csv > whole.digest").exits(0);
    for (files, code) in [("a", 0), ("a/*/*.csv", 0), ("a/region=*", 0), ("b", 1), ("b/*/*.csv", 1)] {
        sandbox.shell(&format!("veriset digest {files} --expect whole.digest")).exits(code);
    }
}

#[test]
fn one_part_updates_a_digest_only_once_the_root_is_known() {
    let sandbox = datasets();
    sandbox
        .shell("veriset digest a > a.digest; printf 'id,region\\n2,us\\n' | veriset digest - --format csv > us.digest")
        .exits(0);
    for part in ["a/region=eu", "a/region=eu/part.csv"] {
        let update = format!("digest --from a.digest --remove {part} --expect us.digest");
        assert!(sandbox.run(&update).exits(2).stderr.contains("--root"));
        sandbox.run(&format!("{update} --root b")).exits(2);
        sandbox.run(&format!("{update} --root missing")).exits(2);
        sandbox.run(&format!("{update} --root a")).exits(0);
        sandbox.run(&format!("{update} --root a/region=eu")).exits(1);
    }
}

#[test]
fn a_part_is_known_through_links_and_from_inside_its_folder() {
    let sandbox = datasets();
    sandbox.shell("veriset digest a > a.digest; veriset digest a/region=eu --root a > eu.digest").exits(0);
    sandbox.shell("ln -s a/region=us current; ln -s a table").exits(0);
    let rest = "--from eu.digest --expect a.digest";
    for part in ["current", "current/part.csv", "table/region=us"] {
        sandbox.run(&format!("digest {part} {rest}")).exits(2).says("--root");
        sandbox.run(&format!("digest {part} {rest} --root a")).exits(0);
    }
    sandbox.shell("cd a/region=us; veriset digest part.csv --from ../../eu.digest").exits(2).says("--root");
    sandbox.run("digest a/region=us --root b").exits(2).says("outside the root");
    sandbox.run("diff a/region=eu a/region=eu --root a").exits(0);
    sandbox.run("diff a whole.csv --root a").exits(0);
}

#[test]
fn a_merged_part_keeps_its_folders_column() {
    let sandbox = datasets();
    sandbox.run(&format!("{PUBLISH} a --key id")).exits(0);
    let before = listed(&sandbox);
    sandbox.run(&format!("{PUBLISH} a/region=eu/part.csv --merge")).exits(2).says("--root");
    sandbox.run(&format!("{PUBLISH} a/region=eu/part.csv --merge --root a")).exits(0);
    assert_eq!(listed(&sandbox), before);
}

#[test]
fn a_folders_column_is_published() {
    for files in ["a", "a/region=eu/part.csv a/region=us/part.csv"] {
        let sandbox = datasets();
        sandbox.run(&format!("{PUBLISH} {files} --key id")).exits(0);
        assert_eq!(listed(&sandbox), "1\t{\"id\":\"1\",\"region\":\"eu\"}\n2\t{\"id\":\"2\",\"region\":\"us\"}\n");
    }
}
