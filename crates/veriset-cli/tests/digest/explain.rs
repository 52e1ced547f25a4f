//! The advice that `diff` gives when many rows differ.

use crate::common::Sandbox;
use crate::with_files;

type Column<'a> = &'a dyn Fn(u32) -> String;

/// Two tables in opposite orders, alike but for the column `x`.
fn tables(a: Column, b: Column) -> Sandbox {
    let rows = |x: Column| (0..2000).map(|n| format!("{n};name {};{}\n", n % 7, x(n))).collect::<Vec<_>>();
    let (a, b) = (rows(a).concat(), rows(b).into_iter().rev().collect::<String>());
    with_files(&[("a.csv", &format!("id;name;x\n{a}")), ("b.csv", &format!("id;name;x\n{b}"))])
}

fn advice(sandbox: &Sandbox, files: &str) -> (Vec<String>, Option<String>) {
    let stderr = sandbox.run(&format!("diff {files}")).exits(1).stderr;
    let columns = stderr.lines().filter_map(|line| Some(line.split_once("column \"")?.1.split('"').next()?.to_owned()));
    (columns.collect(), stderr.split_once(", add ").map(|(_, options)| options.trim().to_owned()))
}

#[test]
fn the_suggested_options_settle_a_respelled_column() {
    let pick = |n: u32, words: [&str; 2]| words[n as usize % 2].to_owned();
    let time = |n: u32| format!("{:02}:{:02}", n / 60, n % 60);
    let cases: [(Column, Column, &str); 10] = [
        (&|n| format!("{n}.0"), &|n| n.to_string(), "--type x=integer"),
        (&|n| format!("{n}.50"), &|n| format!("{n}.5"), "--type x=decimal"),
        (&|n| format!("{n}.{}", n % 5), &|n| format!("{n}.{}", n % 5).replace(".0", ""), "--type x=decimal"),
        (&|n| format!("{n},50"), &|n| format!("{n},5"), "--type x=decimal:comma"),
        (&|n| pick(n, ["t", "f"]), &|n| pick(n, ["True", "False"]), "--type x=boolean"),
        (&|n| format!("{}/04/2024", n % 28 + 1), &|n| format!("2024-04-{:02}", n % 28 + 1), "--type x=date:dmy"),
        (
            &|n| format!("2024-03-01T06:{}Z", time(n)),
            &|n| format!("2024-03-01 07:{}+01", time(n)),
            "--type x=timestamp",
        ),
        (&|n| pick(n, ["", "word"]), &|n| pick(n, ["NULL", "word"]), "--null '' --null NULL"),
        (&|n| pick(n, ["NA", "1.50"]), &|n| pick(n, ["NA", "1.5"]), "--null NA --type x=decimal"),
        (&|n| format!("\u{e9}{n}"), &|n| format!("e\u{301}{n}"), "--normalize nfc"),
    ];
    for (a, b, options) in cases {
        let sandbox = tables(a, b);
        assert_eq!(advice(&sandbox, "a.csv b.csv"), (vec!["x".to_owned()], Some(options.to_owned())));
        sandbox.shell(&format!("veriset diff a.csv b.csv {options}")).exits(0);
    }
}

#[test]
fn the_side_that_lost_digits_is_named_and_no_option_offered_to_round_the_other() {
    let id = |n: u32| 1_234_567_890_123_456_780 + 4096 * u64::from(n);
    let time = |n: u32| format!("2024-03-01 06:{:02}:{:02}", n / 60, n % 60);
    let cases: [(Column, Column); 7] = [
        (&|n| format!("{n}.62"), &|n| (n + 1).to_string()),
        (&|n| format!("{n}.1234"), &|n| format!("{n}.12")),
        (&|n| id(n).to_string(), &|n| format!("{:.0}", id(n) as f64)),
        (&|n| id(n).to_string(), &|n| format!("{:.5E}", id(n) as f64)),
        (&|n| format!("{:.20}", f64::from(n) / 7.0), &|n| (f64::from(n) / 7.0).to_string()),
        (&|n| (f64::from(n) / 7.0).to_string(), &|n| (n as f32 / 7.0).to_string()),
        (&|n| format!("{}.123456", time(n)), &|n| format!("{}.123", time(n))),
    ];
    for (whole, rounded) in cases {
        let sandbox = tables(whole, rounded);
        for files in ["a.csv b.csv", "b.csv a.csv"] {
            let ran = sandbox.run(&format!("diff {files} --summary")).exits(1).says("b.csv has lost digits");
            assert!(!ran.stderr.contains("hint"), "{ran:?}");
        }
    }
}

#[test]
fn a_column_of_floats_is_matched_by_a_type_that_rounds_nothing() {
    use veriset::multiset::{Digester, Source};
    use veriset::records::Options;

    let sandbox = with_files(&[("a.csv", "id\n1234567890123456789\n"), ("b.csv", "id\n1234567890123456768\n")]);
    let mut floats = Options::default();
    floats.types.push(("id".into(), "float".parse().unwrap()));
    let [a, b] = [("a.csv", &Options::default()), ("b.csv", &floats)]
        .map(|(name, options)| Source::file(sandbox.path(name), options).unwrap());
    assert!(!Digester::new().diff(a, b).unwrap().is_equal());
}

#[test]
fn a_real_difference_is_named_and_no_option_offered_to_hide_it() {
    let cases: [(Column, Column); 6] = [
        (&|n| format!("{},000", n % 9 + 1), &|n| (n % 9 + 1).to_string()),
        // Namibia, taken for a null; and a null that was told from the empty text, and no longer is.
        (&|n| ["NA", "ZA"][n as usize % 2].into(), &|n| ["", "ZA"][n as usize % 2].into()),
        (&|n| ["NULL", "", "word"][n as usize % 3].into(), &|n| ["", "", "word"][n as usize % 3].into()),
        (&|n| format!("{n}.11"), &|n| format!("{n}.12")),
        (&|n| format!("old {n}"), &|n| format!("new {n}")),
        // One common value among many rare ones, which a sample alone would miss.
        (&|n| (n % 2 * n).to_string(), &|n| if n % 2 == 0 { "none".into() } else { n.to_string() }),
    ];
    for (a, b) in cases {
        assert_eq!(advice(&tables(a, b), "a.csv b.csv"), (vec!["x".to_owned()], None));
    }
}

#[test]
fn a_few_real_differences_do_not_hide_the_advice_nor_call_for_it() {
    let sandbox = tables(&|n| format!("{n}.50"), &|n| format!("{n}.{}", if n % 400 == 0 { 7 } else { 5 }));
    assert_eq!(advice(&sandbox, "a.csv b.csv").1.as_deref(), Some("--type x=decimal"));
    assert_eq!(advice(&sandbox, "a.csv b.csv --type x=decimal"), (vec![], None));
}

#[test]
fn json_numbers_and_an_extra_column_are_explained() {
    let sandbox = with_files(&[("a.csv", "id,loaded at\n1,x\n2,x\n"), ("b.jsonl", "{\"id\":1}\n{\"id\":2}\n")]);
    let (columns, options) = advice(&sandbox, "a.csv b.jsonl");
    assert_eq!((&columns[..], options.as_deref()), (&["id".into(), "loaded at".into()][..], Some("--type id=integer")));
    sandbox.run("diff a.csv b.jsonl --type id=integer").exits(1);
    sandbox.run("diff a.csv b.jsonl --columns id --type id=integer").exits(0);
}

#[test]
fn the_advice_outlives_a_reader_that_leaves() {
    let sandbox = tables(&|n| format!("{n}.50"), &|n| format!("{n}.5"));
    sandbox.shell("veriset diff a.csv b.csv | head -n 1").says("--type x=decimal");
}

#[test]
fn no_option_is_offered_to_drop_the_start_of_a_code() {
    let cases: [(Column, Column); 4] = [
        (&|n| format!("{n:05}"), &|n| n.to_string()),
        (&|n| format!("{n:06}"), &|n| format!("{n:05}")),
        (&|n| format!("+49{n}"), &|n| format!("49{n}")),
        (&|n| if n == 77 { "077".into() } else { n.to_string() }, &|n| format!("{n}.0")),
    ];
    for (whole, cut) in cases {
        let sandbox = tables(whole, cut);
        for files in ["a.csv b.csv", "b.csv a.csv"] {
            let ran = sandbox.run(&format!("diff {files} --summary")).exits(1).says("b.csv has lost leading zeros");
            assert!(!ran.stderr.contains("hint"), "{ran:?}");
        }
    }
}

#[test]
fn the_hint_for_a_typed_side_hides_no_lost_zero_or_column() {
    let sandbox =
        with_files(&[("codes.csv", "id,name\n07,Ann\n08,Bob\n09,Cy\n"), ("names.csv", "name\nAnn\nBob\nCy\n")]);
    let typed = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/inputs/pandas/ids-from-7.parquet");
    std::fs::copy(typed, sandbox.path("typed.parquet")).unwrap();
    sandbox.run("diff codes.csv typed.parquet").exits(1).says("typed.parquet has lost leading zeros");
    sandbox.run("diff codes.csv typed.parquet --type id=text").exits(1).says("typed.parquet has lost leading zeros");
    let ran = sandbox.run("diff names.csv typed.parquet").exits(2).says("only the second has a column \"id\"");
    assert!(!ran.stderr.contains("--columns"), "{ran:?}");
}
