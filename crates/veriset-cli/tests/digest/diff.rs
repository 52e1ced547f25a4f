use serde_json::json;

use crate::{numbered, with_files};

#[test]
fn repeated_lines_are_counted() {
    let sandbox = with_files(&[("a", "x\nx\nx\nsame\ntwice\ntwice\n"), ("b", "same\nx\nnew\n")]);
    let ran = sandbox.run("diff a b").exits(1).says("4 of 6 only in a, 1 of 3 only in b");
    assert_eq!(ran.stdout, "-2\tx\n-2\ttwice\n+1\tnew\n");
    assert_eq!(sandbox.run("diff a b --json").json()[2], json!({"side": "b", "count": 1, "line": 3, "row": "new"}));
    assert_eq!(sandbox.run("diff a b --summary").exits(1).says("4 of 6").stdout, "");
}

#[test]
fn equal_tables_print_nothing() {
    let sandbox = with_files(&[("a.csv", "id,name\n1,x\n2,y\n,\n"), ("b.csv", "name;id\ny;2\nx;01\n")]);
    let ran = sandbox.run("diff a.csv b.csv --type id=integer").exits(0);
    assert_eq!((ran.stdout.as_str(), ran.stderr.matches("skipped").count()), ("", 1));
}

#[test]
fn rows_keep_every_digit_and_lines_every_byte() {
    let sandbox = with_files(&[
        ("a.jsonl", r#"{"n":123456789012345678901234567890}"#),
        ("b.jsonl", r#"{"n":1}"#),
        ("a.hex", "00FF0a\n"),
        ("none.hex", ""),
        ("none", ""),
    ]);
    let rows = sandbox.run("diff a.jsonl b.jsonl --json").exits(1);
    assert!(rows.stdout.contains(r#""row":{"n":123456789012345678901234567890}}"#));
    assert_eq!(rows.json()[1]["row"], json!({"n": 1}));
    assert_eq!(sandbox.run("diff a.hex none.hex").stdout, "-1\t00ff0a\n");
    sandbox.write("binary", b"\xff\n");
    assert_eq!(sandbox.run("diff none binary --exact --json").exits(1).json()[0]["row_base64"], "/w==");
}

#[test]
fn ten_changed_rows_are_found_among_many_in_another_order() {
    let changed = (0..100_000).map(|n| n * 7919 % 100_000).map(|n| if n % 10_000 == 5 { n + 500_000 } else { n });
    let sandbox = with_files(&[("a", &numbered(0..100_000)), ("b", &numbered(changed.clone()))]);
    let removed = (5..100_000).step_by(10_000).map(|n| format!("-1\tline {n}\n"));
    let added = changed.filter(|&n| n > 500_000).map(|n| format!("+1\tline {n}\n"));
    assert_eq!(sandbox.run("diff a b").exits(1).stdout, removed.chain(added).collect::<String>());
}

#[test]
fn pipes_may_differ_in_more_rows_than_the_first_sketch_holds() {
    let ran = with_files(&[]).shell("seq 30000 | veriset diff - <(seq 10001 40000)").exits(1);
    let expected = (1..=10_000).map(|n| format!("-1\t{n}\n")).chain((30_001..=40_000).map(|n| format!("+1\t{n}\n")));
    assert_eq!(ran.stdout, expected.collect::<String>());
}

#[test]
fn lines_and_rows_are_not_compared() {
    let sandbox = with_files(&[("a.csv", "id\n1\n"), ("b.txt", "id\n1\n")]);
    assert_eq!(sandbox.run("diff a.csv b.txt").exits(2).says("different recipes").says("--format").stdout, "");
}

#[test]
fn no_cell_or_line_forges_output_or_drives_a_terminal() {
    let active = "\t\u{1b}[2J\u{7f}\u{85}\u{9b}\u{2028}";
    let cell = format!("x\n+1\tforged\r{active}");
    let sandbox = with_files(&[
        ("a.csv", &format!("\"n{active}m\",v\n1,\"{cell}\"\n")),
        ("b.csv", &format!("\"n{active}m\",v\n2,y\n")),
        ("a", &format!("a\\n\r+1{active}\n")),
        ("b", "b\n"),
    ]);
    for arguments in ["a.csv b.csv", "a.csv b.csv --json", "a b --exact", "a b --exact --json"] {
        let ran = sandbox.run(&format!("diff {arguments}")).exits(1);
        let tabs = if arguments.ends_with("--json") { 0 } else { 2 };
        assert_eq!((ran.stdout.matches('\n').count(), ran.stdout.matches('\t').count()), (2, tabs), "{ran:?}");
        assert!(ran.stderr.lines().all(|line| line.starts_with("veriset: ")), "{ran:?}");
        let is_active = |c: char| c.is_control() && !"\n\t".contains(c) || c == '\u{2028}';
        assert!(!ran.stdout.contains(is_active) && !ran.stderr.contains(is_active), "{ran:?}");
    }
    #[cfg(unix)]
    sandbox.shell("cp a $'x\\ny'; veriset diff x?y b --exact").exits(1).says("only in x\\ny, 1 of 1");
    assert_eq!(sandbox.run("diff a.csv b.csv --json").json()[0]["row"]["v"], cell);
    assert!(sandbox.run("diff a b --exact").stdout.starts_with("-1\ta\\\\n\\r+1\\t\\x1b[2J"));
}

#[test]
fn partition_folders_are_compared_as_columns() {
    let sandbox = with_files(&[]);
    sandbox
        .shell(
            "mkdir -p {a,b}/region={eu,us}
        printf 'id\\n1\\n' | tee a/region=eu/p.csv > b/region=us/p.csv
        printf 'id\\n2\\n' | tee a/region=us/p.csv > b/region=eu/p.csv
        veriset digest a/*/p.csv > a.digest",
        )
        .exits(0);
    sandbox.shell("veriset digest b/*/p.csv --expect a.digest").exits(1);
    sandbox.run("digest a --expect a.digest").exits(0).says("equal: 2 rows, 2 columns");
    assert!(sandbox.run("diff a b").exits(1).stdout.starts_with("-1\t{\"id\":\"1\",\"region\":\"eu\"}\n"));
}
