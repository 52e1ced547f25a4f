use std::collections::BTreeSet;
use std::io::Write;

use veriset::multiset::Algorithm;

use crate::common::Ran;
use crate::{numbered, token, with_files};

#[test]
fn order_dress_and_threads_do_not_count() {
    let lines = numbered(0..60_000);
    let reversed = numbered((0..60_000).rev()).replace('\n', "\r\n");
    let sandbox = with_files(&[("a", &lines), ("b", reversed.trim_end())]);
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(lines.as_bytes()).unwrap();
    sandbox.write("c.gz", gzip.finish().unwrap());

    let expected = token(&sandbox, "a");
    assert!(expected.starts_with("veriset1:ecmh-gls254:lines:60000:"));
    for arguments in ["b", "c.gz", "a --threads 1"] {
        assert_eq!(token(&sandbox, arguments), expected);
    }
    assert_eq!(sandbox.run_with_input("digest", lines.as_bytes()).exits(0).stdout.trim(), expected);
}

#[test]
fn what_xor_and_sorted_lines_confuse_is_told_apart() {
    let cases = [
        ("txt", "a\na\nc\n"),
        ("txt", "b\nb\nc\n"),
        ("txt", "c\n"),
        ("csv", "p,q\nx0,y\n"),
        ("csv", "p,q\nx,0y\n"),
        ("csv", "p,q\n1,\"a\nx\"\n2,\"b\ny\"\n"),
        ("csv", "p,q\n1,\"a\ny\"\n2,\"b\nx\"\n"),
        ("jsonl", r#"{"n":9007199254740993}"#),
        ("jsonl", r#"{"n":9007199254740992}"#),
    ];
    let hashes = cases.map(|(extension, contents)| {
        let name = format!("file.{extension}");
        with_files(&[(&name, contents)]).run(&format!("digest {name} --json")).json()[0]["hex"].to_string()
    });
    assert_eq!(BTreeSet::from(hashes).len(), cases.len());
}

#[test]
fn hex_is_what_each_algorithms_own_users_see() {
    let number = |n: u8| format!("{n:02x}{}\n", "00".repeat(31));
    let sandbox = with_files(&[
        ("in.hex", &(number(0) + &number(1))),
        ("out.hex", &number(2)),
        ("blank", "\n"),
        ("lower", "hello\n"),
        ("upper", "Hello\n"),
    ]);
    for (arguments, algorithm, hex) in [
        ("blank", "ecmh-gls254", "924188ee48409b68f438b711c703e72e3e2459077147c26b6a17619d973ec8bc"),
        ("in.hex --remove out.hex", "muhash3072", "10d312b100cbd32ada024a6646e40d3482fcff103668d2625f10002a607d5863"),
        ("lower", "lthash16", "4f9c1ab89ccd5ed0b6eb21936f99e598cf854b6db6c6773d0b51294618576455"),
        ("upper", "ristretto255", "0a8b8511c8c985a4530921933ac82b374ca5230b7e25758c43afe699eb1eec60"),
    ] {
        let result = &sandbox.run(&format!("digest {arguments} --algorithm {algorithm} --json")).exits(0).json()[0];
        assert_eq!(
            (&result["hex"], &result["algorithm"], &result["count"]),
            (&hex.into(), &algorithm.into(), &1.into())
        );
    }
}

#[test]
fn every_algorithm_merges_shards_and_applies_changes_from_its_token() {
    let sandbox = with_files(&[("x", "a\nb\n"), ("y", "b\nc\n"), ("gone", "a\n"), ("after", "b\nc\nb\n")]);
    sandbox.write("key", "0123456789abcdef");
    for algorithm in Algorithm::all() {
        for flags in ["--allow-weak", "--allow-weak --secret key"] {
            let [x, y] = ["x", "y"].map(|shard| token(&sandbox, &format!("{shard} --algorithm {algorithm} {flags}")));
            // Merging needs no secret, and must leave standard input alone.
            let merged = sandbox.run_with_input(&format!("digest --from {x} --from {y} --allow-weak"), b"z\n").exits(0);
            sandbox.write("merged", merged.stdout);
            let changed = token(&sandbox, &format!("--from merged --remove gone {flags}"));
            assert_eq!(token(&sandbox, &format!("after --expect {changed} {flags}")), changed);
            sandbox.run(&format!("digest x gone --expect {changed} {flags}")).exits(1).says("different");
        }
    }
}

#[test]
fn removal_may_come_before_insertion() {
    let sandbox = with_files(&[("a", "a\n"), ("empty", "")]);
    let negative = token(&sandbox, "empty --remove a");
    assert!(negative.contains(":-1:"));
    assert_eq!(token(&sandbox, &format!("a --from {negative}")), token(&sandbox, "empty"));
}

#[test]
fn weak_algorithms_need_consent_even_from_a_token() {
    let sandbox = with_files(&[("a", "a\n")]);
    for algorithm in ["ecmh-sect163k1", "ecmh-sect193r1"] {
        let weak = token(&sandbox, &format!("a --algorithm {algorithm} --allow-weak"));
        for arguments in [format!("a --algorithm {algorithm}"), format!("a --expect {weak}"), format!("--from {weak}")]
        {
            sandbox.run(&format!("digest {arguments}")).exits(2).says("--allow-weak");
        }
    }
    token(&sandbox, "a --algorithm ecmh-sect233k1");
    sandbox.run("digest a --algorithm insecure-adhash --allow-weak").exits(2);
}

#[test]
fn digests_made_in_different_ways_are_neither_equal_nor_different() {
    let sandbox = with_files(&[("t.csv", "a,b\n1,2\n"), ("k1", "0123456789abcdef"), ("k2", "fedcba9876543210")]);
    for (made_with, used_with, cause) in [
        ("", "--format lines", "different recipes"),
        ("", "--type a=integer", "different recipes"),
        ("--type a=decimal:1", "--type a=decimal:2", "different recipes"),
        ("--columns a,b", "", "different recipes"),
        ("--normalize nfc", "", "different recipes"),
        ("--exact", "", "--exact"),
        ("--algorithm lthash16", "--algorithm muhash3072", "different algorithms"),
        ("--secret k1", "--secret k2", "different secrets"),
        ("--secret k1", "", "only one side"),
        ("", "--secret k1", "only one side"),
    ] {
        let [made, used] = [made_with, used_with].map(|flags| token(&sandbox, &format!("t.csv {flags}")));
        for arguments in [
            format!("t.csv {used_with} --expect {made}"),
            format!("t.csv {used_with} --from {made}"),
            format!("--from {used} --from {made}"),
            format!("--from {used} --expect {made}"),
        ] {
            // Options that are left out come from the expected digest.
            let is_implied = ["--columns", "--type", "--normalize"]
                .iter()
                .any(|flag| made_with.starts_with(flag) && !used_with.contains(flag));
            if is_implied && arguments.starts_with("t.csv") && arguments.contains("--expect") {
                sandbox.run(&format!("digest {arguments}")).exits(0);
                continue;
            }
            assert_eq!(sandbox.run(&format!("digest {arguments}")).exits(2).says(cause).stdout, "");
        }
    }
    sandbox.run("digest t.csv k1").exits(2).says("different recipes");
    let plain = token(&sandbox, "k1");
    sandbox.run(&format!("digest --from {plain} --secret k1")).exits(2).says("only one side");
}

#[test]
fn any_recipe_makes_one_plain_word_of_bounded_length() {
    let long = "x".repeat(3000);
    let sandbox = with_files(&[("t.csv", &format!("größe:m,a=date,{long}1,{long}2\n1,2,3,4\n"))]);
    assert!(token(&sandbox, "t.csv --type größe:m=decimal:2").contains(":rows,gr%C3%B6%C3%9Fe%3Am=decimal.2:"));
    assert!(token(&sandbox, "t.csv --columns a=date").contains(":rows,a%3Ddate:"));
    let first = token(&sandbox, &format!("t.csv --type {long}1=integer --sketch 1 -o sketch"));
    assert!(first.len() < 2000);
    sandbox.run(&format!("diff sketch t.csv --type {long}1=integer")).exits(0);
    sandbox.run(&format!("digest t.csv --type {long}2=integer --expect {first}")).exits(2).says("different recipes");
}

#[test]
fn a_mistyped_token_is_never_merely_different() {
    let sandbox = with_files(&[("a", "a\n")]);
    let good = token(&sandbox, "a");
    for at in 0..good.len() {
        let mut typo = good.clone().into_bytes();
        typo[at] = if typo[at] == b'2' { b'3' } else { b'2' };
        assert!(String::from_utf8(typo).unwrap().parse::<veriset::multiset::Digest>().is_err(), "byte {at}");
    }
    sandbox.run(&format!("digest a --expect {}", &good[..good.len() - 1])).exits(2).says("checksum");
    sandbox.run(&format!("digest a --expect {}", "ab".repeat(32))).exits(2).says("whole token");
    sandbox.run("digest a --from a").exits(2).says("invalid digest");
}

#[test]
fn secrets_and_tokens_survive_powershell() {
    let sandbox = with_files(&[("a", "a\n"), ("key", "0123456789abcdef\n"), ("short", "password\n")]);
    let keyed = token(&sandbox, "a --secret key");
    let utf16 =
        |text: &str| format!("\u{feff}{text}\r\n").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    sandbox.write("key16", utf16("0123456789abcdef"));
    sandbox.write("token16", utf16(&keyed));
    sandbox.run("digest a --secret key16 --expect token16").exits(0);

    sandbox.write("binary", [0x80; 32]);
    let hashes = ["", "--secret key", "--secret binary"]
        .map(|flags| sandbox.run(&format!("digest a --json {flags}")).exits(0).json()[0]["hex"].to_string());
    assert_eq!(BTreeSet::from(hashes).len(), 3);
    sandbox.run("digest a --secret short").exits(2).says("at least 16 bytes");
    sandbox.run("digest a --secret absent").exits(2).says("absent");
}

#[test]
fn a_secret_comes_from_a_variable_and_is_never_printed() {
    let sandbox = with_files(&[("a", "a\n")]);
    for secret in ["q1+Zr8/0kPz3mVx7Lw2YbN5sT9eHc4uJd6fGa0iRo1E=", "correct.horse.battery.v2", "--x7Lw2YbN5sT9eHc4uJd6"]
    {
        sandbox.write("key", secret);
        let keyed = token(&sandbox, "a --secret key --sketch 5 -o s");
        let run = |arguments: &[&str]| Ran::of(sandbox.command(arguments).env("KEY", secret), b"");
        run(&["digest", "a", "--secret", "env:KEY", "--expect", &keyed]).exits(0);
        run(&["diff", "a", "s", "--secret", "env:KEY"]).exits(0);
        for command in [["digest", "a", "a"], ["diff", "a", "s"]] {
            let ran = run(&[&command[..], &["--secret", secret]].concat()).exits(2).says("env:NAME");
            assert!(!ran.stderr.contains(&secret[4..12]), "{ran:?}");
        }
    }
    sandbox.run("digest a --secret env:VERISET_TEST_UNSET").exits(2).says("not set");
}

#[test]
fn accidents_are_refused() {
    let sandbox = with_files(&[("a", "a\n"), ("ragged.csv", "a,b\n1,2\n3,4\n1,2,3\n")]);
    sandbox.run("digest - --remove -").exits(2).says("only once");
    sandbox.run("digest --secret -").exits(2).says("only once");
    sandbox.run("diff - -").exits(2).says("only once");
    sandbox.run("diff - /dev/stdin").exits(2).says("only once");
    sandbox.run("digest --secret /dev/fd/0").exits(2).says("only once");
    assert_eq!(sandbox.run("digest a absent").exits(2).says("absent").stdout, "");
    sandbox.run("digest ragged.csv").exits(2).says("line 4");
    Ran::of(sandbox.command(&["digest", "a"]).env("VERISET_BACKEND", "abacus"), b"").exits(2).says("abacus");
}
