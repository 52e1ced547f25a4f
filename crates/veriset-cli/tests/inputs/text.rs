//! Separated text and lines. Each test also follows the hints that it is given.

use crate::{PUBLISH, listed, refused_by_all, with_files};

#[test]
fn a_piped_table_with_a_cell_of_several_lines_is_not_compared_as_lines() {
    let sandbox = with_files(&[("a", "id,v\n1,\"a\nx\"\n2,\"b\ny\"\n"), ("b", "id,v\n1,\"a\ny\"\n2,\"b\nx\"\n")]);
    let diff = |options| sandbox.shell(&format!("veriset diff <(cat a) <(cat b) {options}"));
    diff("").exits(2).says("line 2").says("--format csv").says("--format lines");
    diff("--format csv").exits(1);
    diff("--format lines").exits(0);
    refused_by_all(&sandbox, "a", "", &["--format csv"]);
}

#[test]
fn piped_json_of_several_lines_is_not_compared_as_lines() {
    let json = |a, b| format!("[\n{{\n\"id\": 1,\n\"v\": {a}\n}},\n{{\n\"id\": 2,\n\"v\": {b}\n}}\n]\n");
    let sandbox = with_files(&[("a", &json(5, 6)), ("b", &json(6, 5))]);
    sandbox.run("diff a b").exits(2).says("--format json");
    sandbox.run("diff a b --format json").exits(1);
}

#[test]
fn tables_of_one_row_and_no_header_differ() {
    let sandbox = with_files(&[("a.csv", "1,Ann\n"), ("b.csv", "2,Bob\n")]);
    sandbox.run("diff a.csv b.csv").exits(1);
    sandbox.shell("veriset digest a.csv > a.digest; veriset digest b.csv --expect a.digest").exits(1);
}

#[test]
fn a_first_row_is_not_taken_for_the_header() {
    let sandbox = with_files(&[("a.csv", "1,a\n2,b\n"), ("b.csv", "1,A\n2,b\n")]);
    refused_by_all(&sandbox, "a.csv", "--key 1", &["line 1", "--no-header", "--header"]);
    sandbox.run("diff a.csv b.csv --no-header").exits(1);
    sandbox.run("diff a.csv b.csv --header").exits(0);
    sandbox.run(&format!("{PUBLISH} a.csv --no-header --key 1 --value 2")).exits(0);
    assert_eq!(listed(&sandbox), "1\ta\n2\tb\n");
}

#[test]
fn an_export_of_zero_bytes_is_no_table() {
    let sandbox = with_files(&[("failed", ""), ("good", "id\nx\n")]);
    refused_by_all(&sandbox, "failed --format csv", "--key id", &["a table has a header"]);
    refused_by_all(&sandbox, "failed --format json", "--key id", &["the file is empty"]);
    let publish = |more| sandbox.run(&format!("{PUBLISH} good failed --format csv --key id {more}"));
    publish("").exits(2).says("failed: the file is empty").says("--allow-empty");
    publish("--allow-empty").exits(0);
}

#[test]
fn the_header_of_a_joined_export_is_not_signed() {
    let sandbox = with_files(&[("a.csv", "id,v\n1,a\nid,v\n2,b\n")]);
    refused_by_all(&sandbox, "a.csv", "--key id", &["line 3", "--repeated-headers skip", "--repeated-headers keep"]);
    sandbox.run(&format!("{PUBLISH} a.csv --key id --value v --repeated-headers skip")).exits(0).says("line 3");
    assert_eq!(listed(&sandbox), "1\ta\n2\tb\n");
    assert_eq!(sandbox.run("digest a.csv --repeated-headers keep --json").exits(0).json()[0]["count"], 3);
}

#[test]
fn a_row_of_units_is_not_signed() {
    let sandbox = with_files(&[("a.csv", "id,weight\n,kg\n1,5\n")]);
    let publish = |more| sandbox.run(&format!("{PUBLISH} a.csv --key id --value weight {more}"));
    publish("").exits(2).says("line 2").says("--empty-keys skip").says("--empty-keys keep");
    publish("--empty-keys skip").exits(0).says("line 2");
    assert_eq!(listed(&sandbox), "1\t5\n");
    publish("--empty-keys keep").exits(0);
    assert_eq!(listed(&sandbox), "\tkg\n1\t5\n");
}

#[test]
fn a_row_of_totals_is_not_signed() {
    let sandbox = with_files(&[("a.csv", "id,weight\n1,5\nTotal,5\n")]);
    let publish = |more| sandbox.run(&format!("{PUBLISH} a.csv --key id --value weight {more}"));
    publish("").exits(2).says("line 3").says("--total-row skip");
    publish("--total-row skip").exits(0).says("line 3");
    assert_eq!(listed(&sandbox), "1\t5\n");
}

#[test]
fn a_nul_in_text_is_refused_unless_reading_is_exact() {
    let sandbox = with_files(&[("a", "1"), ("b", "2")]);
    sandbox.shell("sha256sum -z a b > sums").exits(0);
    refused_by_all(&sandbox, "sums", "", &["NUL", "--exact", r"tr '\0' '\n'"]);
    refused_by_all(&sandbox, "sums --format checksums", "", &["NUL"]);
    sandbox.run("digest sums --exact").exits(0);
    sandbox.shell(&format!(r"tr '\0' '\n' < sums | veriset {PUBLISH} --format checksums")).exits(0);
    assert_eq!(listed(&sandbox).lines().count(), 2);

    sandbox.write("db", b"SQLite format 3\0\x10\0\x01\x01\0\x40\x20\x20\xff\xfe");
    let ran = sandbox.run("digest db --format csv").exits(2).says("NUL").says("export a database");
    assert!(!ran.stderr.contains("encoding"));
}

#[test]
fn the_example_of_the_manual_runs() {
    let page = include_str!("../../../../docs/inputs.md");
    with_files(&[]).shell(page.split("```").nth(1).unwrap().trim_start_matches("sh")).exits(0);
}
