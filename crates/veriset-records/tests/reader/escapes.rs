//! Separated text with backslashes, and other compression than gzip.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use crate::*;

#[test]
fn a_backslash_is_named_and_then_read() {
    for (text, cell) in [
        (r#"1,"say \"hi\" now""#, r#""say \"hi\" now""#),
        (r#"1,"ends in \"""#, r#""ends in \"""#),
        (r#"1,a\,b"#, r#""a,b""#),
    ] {
        refused("f.csv", format!("id,v\n{text}\n"), "", &["`escape` = \"backslash\""]);
        assert_eq!(rows("f.csv", format!("id,v\n{text}\n"), "escape columns=v"), format!("{{\"v\":{cell}}}"));
    }
    assert_eq!(
        rows("f.csv", "v\n\\N\n\\\\N\nC:\\new\n\"\\N\"\n", "escape"),
        r#"{"v":null} {"v":"\\N"} {"v":"C:\\new"} {"v":"\\N"}"#
    );
    assert_eq!(rows("f.tsv", "a\tb\nx\\ty\\n\t\\0\n", "escape"), r#"{"a":"x\ty\n","b":"\u0000"}"#);
    refused("f.csv", "id,v\n1,a\\\nb\n2,\"open\\\"\n", "escape", &["line 4", "never closed"]);
}

#[test]
fn escaped_tables_equal_quoted_ones_wherever_they_are_cut() {
    let mut random = StdRng::seed_from_u64(7);
    for _ in 0..300 {
        let (mut plain, mut escaped) = ("a,b\n".to_owned(), "a,b\n".to_owned());
        for end in [",", "\n"].repeat(8) {
            let cell: String =
                (0..random.random_range(1..6)).map(|_| b"xyn,\"\\\n\r"[random.random_range(0..8)] as char).collect();
            let (quote, special) = if random.random() { ("\"", "\"\\") } else { ("", "\"\\,\n\r") };
            let marked = cell.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c]));
            plain += &format!("\"z{}\"{end}", cell.replace('"', "\"\""));
            escaped += &format!("{quote}z{}{quote}{end}", marked.collect::<String>());
        }
        let (mut options, mut found) = (options("escape delimiter=,"), Vec::new());
        options.piece = std::num::NonZeroUsize::new(random.random_range(1..40));
        let read = Elements::open(input("f.csv", &escaped), &options).unwrap().for_each(|batch| {
            found.extend(batch.iter().map(<[u8]>::to_vec));
            Ok::<_, Error>(())
        });
        read.unwrap();
        assert_eq!(found, drain(input("f.csv", plain), "").unwrap().0, "{escaped:?}");
    }
}

#[test]
fn zstd_does_not_count_unless_it_is_cut_short() {
    let frames = ["a,b\n1,", "2\n"].map(|text| zstd::encode_all(text.as_bytes(), 1).unwrap()).concat();
    assert_eq!(rows("f.csv.zst", &frames, ""), r#"{"a":"1","b":"2"}"#);
    refused("f.csv.zst", &frames[..frames.len() - 1], "", &["zstd", "cut short"]);
}

#[test]
fn a_null_is_suggested_only_where_it_would_help() {
    refused("f.csv", "n\nNULL\n", "type=n=integer", &["`nulls` = [\"NULL\"]"]);
    assert_eq!(rows("f.csv", "n\nNULL\n", "type=n=integer null=NULL"), r#"{"n":null}"#);
    for (name, text) in [("f.csv", "n\n\"NULL\"\n"), ("f.jsonl", r#"{"n":"NULL"}"#)] {
        let error = drain(input(name, text), "type=n=integer null=NULL").unwrap_err();
        assert!(!error.hint().unwrap_or_default().contains("`nulls`"), "{error:?}");
    }
}
