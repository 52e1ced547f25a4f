//! How a table's separator and header are found.

use crate::tables::CLEAN;
use crate::*;

#[test]
fn the_separator_is_the_one_that_makes_a_table() {
    assert_eq!(rows("f.csv", "a;b\n1,5;x,y\n", ""), r#"{"a":"1,5","b":"x,y"}"#);
    assert_eq!(rows("f.csv", "a;b, c\n1;x\n", ""), r#"{"a":"1","b, c":"x"}"#);
    assert_eq!(rows("f.csv", "a\nx;y\nz\n", ""), r#"{"a":"x;y"} {"a":"z"}"#);
    assert_eq!(rows("f.tsv", "a\nx, y\n", ""), r#"{"a":"x, y"}"#);
    refused("f.csv", "a;b,c\n1;2,3\n", "", &["separator could be", "`delimiter`"]);
    assert_eq!(rows("f.csv", "a;b,c\n1;2,3\n", "delimiter=;"), r#"{"a":"1","b,c":"2,3"}"#);
    refused("f.csv", "a\n", "delimiter=\"", &["cannot be a separator"]);
}

#[test]
fn a_tsv_file_is_split_at_tabs_though_commas_would_make_a_table() {
    assert_eq!(rows("f.tsv", "a\tb,c\n1\t2,3\n", ""), r#"{"a":"1","b,c":"2,3"}"#);
    assert_eq!(rows("f.tsv", "x, y\n", "no-header"), r#"{"1":"x, y"}"#);
}

#[test]
fn quotes_rule_out_a_separator_only_if_it_reads_no_row() {
    assert_eq!(rows("f.csv", "a;b,c\n\"1\";2,3\n", ""), r#"{"a":"1","b,c":"2,3"}"#);
    for text in ["a;b,c\n", "a;b,c\n1;2,3\n\"4\";5,6\n"] {
        refused("f.csv", text, "", &["separator could be"]);
    }
}

#[test]
fn a_sep_line_holds_one_separator_and_nothing_else() {
    assert_eq!(rows("f.csv", "sep=;;;\na;b,c\n1;2,3\n", ""), r#"{"a":"1","b,c":"2,3"}"#);
    assert_eq!(rows("f.csv", "sep=a\n1\n", ""), r#"{"sep=a":"1"}"#);
    assert_eq!(rows("f.csv", "sep=-,b\n1,2\n", ""), r#"{"b":"2","sep=-":"1"}"#);
}

#[test]
fn a_title_is_skipped_only_where_that_is_certain() {
    for title in ["Export\n\n", "Export,\n,\n", "Export\nMarch 2024\n\n", "# made by a tool\n"] {
        let text = format!("{title}id,name\n1,a b\n2,c\n");
        assert_eq!(rows("f.csv", &text, ""), CLEAN, "{title:?}");
        assert_eq!(rows("f.csv", text.replace(',', ";"), ""), CLEAN, "{title:?}");
        assert!(notes("f.csv", &text, "").contains("skipped the title"));
    }
    assert_eq!(rows("f.csv", "Export,,\na,b,c\n1,2,3\n", ""), r#"{"a":"1","b":"2","c":"3"}"#);
    for title in ["Export\n", "Export,\n", "Export, by hand, in March\n"] {
        let text = format!("{title}id,name\n1,a b\n2,c\n");
        refused("f.csv", &text, "", &["`skip_rows` = 1"]);
        assert_eq!(rows("f.csv", &text, "skip-rows=1"), CLEAN);
    }
    refused("f.csv", "Export\nid;name\n1;a b\n2;c\n", "", &["`skip_rows` = 1"]);
    refused("f.csv", "name\nSmith, John\nDoe, Jane\n", "", &["`skip_rows`"]);
    assert_eq!(rows("f.csv", "Export\nid,name\n1,a b\n2,c\n", "type=id=text"), CLEAN);
    refused("f.csv", "a\n1\n", "skip-rows=3", &["past the end"]);
}

#[test]
fn a_title_needs_names_and_a_regular_table_below_it() {
    assert_eq!(rows("f.csv", "Export\n\nid,name\n1,a b\n\n2,c\n", ""), CLEAN);
    for table in ["id,name\n", "id,name\n\n", "1,2\n3,4\n", "a,b,\n1,2,3\n", "Smith, John\nDoe\n"] {
        refused("f.csv", format!("Export\n\n{table}"), "", &["`skip_rows` = 2"]);
    }
}

#[test]
fn a_plain_header_gets_no_note() {
    for text in ["a\n1\n", "\n,\na,b\n1,2\n"] {
        assert_eq!(notes("f.csv", text, ""), "", "{text:?}");
    }
}

#[test]
fn lines_are_counted_from_the_top_of_the_file() {
    refused("f.csv", "sep=;\na;b\n1\n", "", &["line 3: the row has 1 cell, but line 2 has 2"]);
    refused("f.csv", "x\ny\na,b\n1\n", "skip-rows=2", &["line 4: the row has 1 cell, but line 3 has 2"]);
}

#[test]
fn a_ragged_row_may_be_the_header_only_near_the_top() {
    for (count, suggested) in [(9, true), (10, false)] {
        let error = drain(input("f.csv", format!("a,b\n{}1,2,3\n", "1,2\n".repeat(count))), "").unwrap_err();
        assert_eq!(error.hint().unwrap().contains("`skip_rows`"), suggested);
    }
}
