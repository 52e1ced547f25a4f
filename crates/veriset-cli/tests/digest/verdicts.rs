//! A verdict says what it compared, and none is given where it could be wrong.

use crate::{numbered, token, with_files};

#[test]
fn every_verdict_says_what_it_compared() {
    let sandbox = with_files(&[
        ("a.csv", "id,v,w\n1,a,x\n2,b,y\n"),
        ("b.csv", "id,v,w\n1,a,x\n"),
        ("a.jsonl", r#"{"id":"1","v":"a","w":"x"} {"id":"2","v":"b","w":"y"}"#),
        ("one", "a\n"),
        ("none", ""),
    ]);
    sandbox.write("a.digest", token(&sandbox, "a.csv --sketch 5 -o s"));
    for (command, code, verdict) in [
        ("diff a.csv a.jsonl", 0, "equal: 2 rows, 3 columns"),
        ("diff a.csv a.csv --columns id --json", 0, "equal: 2 rows, 1 column"),
        ("diff s a.jsonl --summary", 0, "equal: 2 rows, 3 columns"),
        ("diff s s", 0, "equal: 2 rows"),
        ("diff none none", 0, "equal: 0 lines"),
        ("diff one none", 1, "different: 1 line against 0 lines"),
        ("diff a.csv b.csv", 1, "different: 2 rows, 3 columns against 1 row, 3 columns"),
        ("diff b.csv s", 1, "different: 1 row, 3 columns against 2 rows"),
        ("digest a.jsonl --expect a.digest", 0, "equal: 2 rows, 3 columns"),
        ("digest --from s --expect a.digest --json", 0, "equal: 2 rows"),
        ("digest b.csv --expect s", 1, "different: 1 row, 3 columns against 2 rows expected"),
    ] {
        sandbox.run(command).exits(code).says(&format!("veriset: {verdict}\n"));
    }
}

#[test]
fn tables_without_rows_differ_if_their_columns_do() {
    let sandbox = with_files(&[("a.csv", "Ann,Paris\n"), ("b.csv", "Bob,Paris\n"), ("c.csv", "paris;ann\n")]);
    sandbox.run("diff a.csv b.csv").exits(1).says("column \"ann\" is only in a.csv");
    sandbox.run("diff a.csv c.csv").exits(0).says("equal: 0 rows, 2 columns");
}

#[test]
fn lthash16_gives_no_verdict_where_a_count_could_wrap() {
    let sandbox = with_files(&[("a", &"a\n".repeat(32_768)), ("b", &"b\n".repeat(32_768)), ("none", "")]);
    sandbox.write("all", "a\n".repeat(65_536));
    let [a, b] = ["a", "b"].map(|name| token(&sandbox, &format!("{name} --algorithm lthash16")));
    let [twice_a, twice_b] = [&a, &b].map(|half| token(&sandbox, &format!("--from {half} --from {half}")));
    for arguments in [
        "all".to_owned(),
        "a a".to_owned(),
        "none --remove b --remove b".to_owned(),
        format!("all --expect {twice_b}"),
        format!("a --from {a} --expect {twice_b}"),
        format!("--from {twice_a} --expect {twice_b}"),
    ] {
        let ran = sandbox.run(&format!("digest {arguments} --algorithm lthash16"));
        assert_eq!(ran.exits(2).says("modulo 65536").says("--algorithm ecmh-gls254").stdout, "");
    }
    sandbox.run(&format!("digest a --expect {b}")).exits(1);
    sandbox.run(&format!("digest all --expect {}", token(&sandbox, "b b"))).exits(1);
}

#[test]
fn lthash16_still_compares_many_distinct_rows() {
    let sandbox = with_files(&[("many", &numbered(0..70_000))]);
    let made = token(&sandbox, "many --algorithm lthash16");
    sandbox.run(&format!("digest many --expect {made}")).exits(0).says("equal: 70000 lines");
}

#[test]
fn a_skipped_row_never_decides_a_verdict_against_a_typed_side() {
    let sandbox = with_files(&[
        ("a.csv", "id,v\n1,a\n,\n"),
        ("blank.csv", "id,v\n1,a\n\n"),
        ("lost.jsonl", r#"{"id":1,"v":"a"}"#),
        ("kept.jsonl", r#"{"id":1,"v":"a"} {"id":null,"v":null}"#),
        ("more.jsonl", r#"{"id":1,"v":"a"} {"id":2,"v":"b"}"#),
    ]);
    let run = |command: &str| sandbox.run(&format!("{command} --type id=integer"));
    for (other, if_counted, if_skipped) in [("lost", 1, 0), ("kept", 0, 1)] {
        sandbox.write("d", run(&format!("digest {other}.jsonl --sketch 5 -o s")).exits(0).stdout);
        let files = [format!("diff a.csv {other}.jsonl"), format!("diff {other}.jsonl a.csv")];
        for command in files.iter().map(String::as_str).chain(["diff s a.csv", "digest a.csv --expect d"]) {
            run(command).exits(2).says("--null ''").says("--skip-empty-rows");
            run(&format!("{command} --null=")).exits(if_counted);
            run(&format!("{command} --skip-empty-rows")).exits(if_skipped);
        }
    }
    run("diff a.csv more.jsonl").exits(1);
    run("diff blank.csv lost.jsonl").exits(0);
    run("diff a.csv blank.csv").exits(0);
}

#[test]
fn an_exact_reading_is_never_merely_different_from_a_plain_one() {
    let sandbox = with_files(&[("a", "a\r\nb\r\n")]);
    for (made_with, used_with) in [("--exact", ""), ("", "--exact")] {
        let made = token(&sandbox, &format!("a {made_with} --sketch 5 -o s"));
        for command in [format!("digest a --expect {made}"), "diff s a".to_owned()] {
            assert_eq!(sandbox.run(&format!("{command} {used_with}")).exits(2).says("--exact").stdout, "");
            sandbox.run(&format!("{command} {made_with}")).exits(0);
        }
    }
}

#[test]
fn an_exact_digest_or_sketch_without_the_mark_is_still_of_use() {
    // Hexadecimal gives the same elements as an exact reading, under the recipe that one used to have.
    let sandbox = with_files(&[("a.hex", "610d\n620d\n"), ("a", "a\r\nb\r\n"), ("b", "a\r\nc\r\n")]);
    let unmarked = token(&sandbox, "a.hex --sketch 5 -o s");
    sandbox.run(&format!("digest a --exact --expect {unmarked}")).exits(0);
    assert_eq!(token(&sandbox, &format!("b --exact --from {unmarked}")), token(&sandbox, "a b --exact"));
    assert!(sandbox.run("diff s b --exact").exits(1).stdout.starts_with("+1\tc\\r\n"));
}
