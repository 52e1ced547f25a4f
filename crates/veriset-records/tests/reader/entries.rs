//! Keys and values.

use crate::*;

const TABLE: &str = "\u{feff}id, Name ,zone\n007,\"a \"\"b\"\"\",x\n2,,y\n";

#[test]
fn a_value_is_a_cell_or_the_whole_row() {
    assert_eq!(entries("f.csv", TABLE, "", &["ID"], Some("name")).unwrap(), ["007=a \"b\"", "2="]);
    assert_eq!(entries("f.csv", TABLE, "", &["zone", "id"], Some("id")).unwrap(), ["x\t007=007", "y\t2=2"]);
    let whole = [r#"7={"Name":"a \"b\"","id":7,"zone":"x"}"#, r#"2={"Name":null,"id":2,"zone":"y"}"#];
    assert_eq!(entries("f.csv", TABLE, "null= type=id=integer", &["id"], None).unwrap(), whole);
    let json = r#"{"zone":"x","id":7,"Name":"a \"b\""}{"id":2,"Name":null,"zone":"y"}"#;
    assert_eq!(entries("f.json", json, "", &["id"], None).unwrap(), whole);
    for (name, text) in [("f.csv", TABLE), ("f.json", json)] {
        assert_eq!(entries(name, text, "columns=zone", &["id"], None).unwrap()[1], r#"2={"zone":"y"}"#);
    }
}

#[test]
fn lines_and_single_columns_need_no_key() {
    assert_eq!(entries("f", "a\n\n \t\nb c\n", "", &[], None).unwrap(), ["a=", "b c="]);
    assert_eq!(entries("f.hex", "20\n", "", &[], None).unwrap(), [" ="]);
    assert_eq!(entries("f", "a\n\n", "exact", &[], None).unwrap(), ["a=", "="]);
    assert_eq!(entries("f.csv", "Host\nx\n", "", &[], None).unwrap(), [r#"x={"Host":"x"}"#]);
    assert_says(&entries("f.csv", TABLE, "", &[], None).unwrap_err(), &["`key`", "\"Name\""]);
    assert_says(&entries("f", "a,b\n", "", &["a"], None).unwrap_err(), &["`format` = \"csv\""]);
}

#[test]
fn a_key_must_be_there_and_be_unambiguous() {
    assert_says(&entries("f.csv", TABLE, "", &["nope"], None).unwrap_err(), &["no column \"nope\""]);
    assert_says(&entries("f.csv", TABLE, "null=", &["name"], None).unwrap_err(), &["f.csv: line 3", "null"]);
    assert_says(&entries("f.csv", TABLE, "null=", &["id"], Some("name")).unwrap_err(), &["line 3", "null"]);
    assert_says(&entries("f.jsonl", "{\"a\":1}\n{}", "", &["a"], None).unwrap_err(), &["line 2", "no key"]);
    assert_says(&entries("f.csv", "a,b\nx\ty,z\n", "", &["a", "b"], None).unwrap_err(), &["line 2", "tab"]);
}

#[test]
fn the_head_records_what_a_query_needs() {
    let metadata = |name, text, words| {
        let opened = Entries::open(input(name, text), &options(words), &["B".into(), "a".into()], Some("c")).unwrap();
        opened
            .metadata()
            .iter()
            .map(|m| format!("{}={} {}", m.name, m.value.escape_ascii(), m.critical))
            .collect::<Vec<_>>()
    };
    let expected = ["format=table false", "key-columns=b\\ta false", "normalize=nfc true", "value-column=c false"];
    assert_eq!(metadata("f.csv", "a;b;c\n", "nfc"), expected);
    assert_eq!(metadata("f.json", "[]", "nfc"), expected);
}
