//! Recipes.

use veriset_records::{Normalization, Recipe};

use crate::*;

fn recipe(name: &str, words: &str) -> Recipe {
    Elements::open(input(name, if name.ends_with("csv") { "a,b\n" } else { "[]" }), &options(words))
        .unwrap()
        .recipe()
        .clone()
}

#[test]
fn how_a_file_is_written_is_no_part_of_a_recipe() {
    assert_eq!(recipe("f.hex", ""), Recipe::lines());
    assert_eq!(recipe("f.csv", "null=NA delimiter=, type=A=date:dmy type=b=text"), recipe("f.json", "type=a=date"));
    assert_eq!(recipe("f.csv", "columns=a type=b=date"), recipe("f.json", "columns=A,a"));
}

#[test]
fn every_difference_is_encoded_and_described() {
    let words = [
        "",
        "nfc",
        "exact",
        "columns=a",
        "columns=a,b",
        "type=a=decimal",
        "type=a=decimal:2",
        "type=b=decimal",
        "type=a=float:single",
    ];
    let all: Vec<_> =
        words.iter().map(|words| recipe("f.csv", words)).chain([Recipe::lines(), recipe("f", "nfc")]).collect();
    for (i, first) in all.iter().enumerate() {
        assert_eq!(&Recipe::from_bytes(&first.to_bytes()).unwrap(), first);
        for (j, second) in all.iter().enumerate() {
            assert_eq!(first.to_bytes() == second.to_bytes(), i == j);
            assert_eq!(first.label() == second.label(), i == j);
            assert_eq!(first.difference(second).is_none(), i == j);
        }
    }
}

#[test]
fn the_encoding_is_frozen_and_strict() {
    let bytes = recipe("f.csv", "nfc columns=b,a type=a=date").to_bytes();
    assert_eq!(bytes, b"\x01\x03\x02\x01a\x01b\x01\x01a\x04date");
    for damaged in
        [&bytes[..bytes.len() - 1], b"\x01\x00\x00", b"\x01\x08", b"\x00\x00", b"", b"\x01\x01\x02\x01b\x01a\x00"]
    {
        assert_says(&Recipe::from_bytes(damaged).unwrap_err(), &["damaged"]);
    }
    assert_says(&Recipe::from_bytes(b"\x02\x00").unwrap_err(), &["recipe", "version 2", "newer Veriset"]);
}

#[test]
fn a_recipe_is_spelled_as_a_label() {
    for (name, words, label) in [
        ("f", "", "lines"),
        ("f", "nfc", "lines+nfc"),
        ("f.json", "type=a=timestamp:3:dmy", "rows,a=timestamp.3"),
        ("f.json", "exact nfc columns=é%,Zz09._- type=é%=date", "rows+nfc+exact,Zz09._-,%C3%A9%25,%C3%A9%25=date"),
    ] {
        let recipe = recipe(name, words);
        assert_eq!(recipe.label(), label);
        assert_eq!(recipe.normalization(), words.contains("nfc").then_some(Normalization::Nfc));
    }
}

#[test]
fn a_difference_names_the_chosen_columns() {
    let said = recipe("f.csv", "").difference(&recipe("f.csv", "columns=b,a")).unwrap();
    assert_eq!(said, r#"the first has all columns and the second columns "a", "b""#);
}
