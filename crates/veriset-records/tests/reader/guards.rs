//! Files that would be misread in silence, and the honest files that resemble them.

use std::num::NonZeroUsize;

use veriset_records::Fault;

use crate::*;

#[track_caller]
fn fault(name: &str, bytes: impl AsRef<[u8]>, words: &str) -> (Option<u64>, Fault) {
    let error = drain(input(name, bytes), words).expect_err("it was read");
    (error.line(), error.fault().clone())
}

#[test]
fn a_fault_can_be_matched_after_it_becomes_the_common_error() {
    let error = veriset_base::Error::from(drain(input("f.csv", "a;b,c\n1;2,3\n"), "").unwrap_err());
    assert_eq!(error.cause::<Error>().unwrap().fault(), &Fault::AmbiguousSeparator { candidates: *b",;" });
    assert_eq!(error.hint(), Some("name it, as in `delimiter` = \",\""));
}

#[test]
fn a_quoted_cell_of_several_lines_needs_a_format_wherever_the_text_is_cut() {
    let line_at_fault = |text: &str, piece| {
        let mut options = options("");
        options.piece = NonZeroUsize::new(piece);
        let read = Elements::open(input("f", text), &options).unwrap().fold(|| (), |(), _| Ok::<_, Error>(()));
        read.err().map(|error| (matches!(error.fault(), Fault::PossibleTable { .. }), error.line().unwrap()))
    };
    for (text, line) in [
        ("id,v\n1,\"a\nx\"\n", Some(2)),
        ("id;v;w\r\n\"1\";\"\";x\r\n2;\"a\r\n\"\"b\"\"\r\n\r\nc\";y\r\n", Some(3)),
        ("v\tw\n\"a\nb\n\"\t1", Some(2)),
        ("id,v\n1,\"a, \"\"b\"\"\"\n2,\"\"\n", None),
        ("\"open\nplain\n\"quoted\" word\n5\" disk\n", None),
        ("{\"a\":\"x,\"}\n{\"a\":\"y\"}\n", None),
        ("He said \"one\ntwo\"\n", None),
    ] {
        for piece in 0..text.len() {
            assert_eq!(line_at_fault(text, piece), line.map(|line| (true, line)), "{text:?} in pieces of {piece}");
        }
        assert!(drain(input("f", text), "format=lines").is_ok());
    }
    refused("f", "[\n  {\n    \"a\": 1\n  }\n]\n", "", &["`format` = \"json\""]);
}

#[test]
fn a_first_line_that_is_like_the_rows_below_it_is_not_taken_for_the_header() {
    for text in [
        "1,a\n2,b\n",
        "Ann,30\nBob,25\n",
        "1,2\n3,4\n",
        "5\n7\n",
        "u1,a\nu2,b\n",
        "tea,SKU-0042\njam,SKU-0007\n",
        "1,a,\n2,b,5\n",
        "x;1,5\ny;2\n",
        "Ann,1990\nBob,1985\n",
        "2024-03-01,sunny\n2024-03-02,rain\n",
        "ann@example.org\nbob@example.org\n",
        "10.0.0.1,gateway\n10.0.0.2,printer\n",
        "d41d8cd98f00b204e9800998ecf8427e,a\n0cc175b9c0f1b6a831c399e269772661,b\n",
    ] {
        assert!(matches!(fault("f.csv", text, ""), (Some(1), Fault::PossibleRow { .. })), "{text:?}");
        assert_eq!([elements("f.csv", text, "header").len(), elements("f.csv", text, "no-header").len()], [1, 2]);
    }
    assert_eq!(rows("f.csv", "size,7\nlarge,3\n", "type=size=text"), r#"{"7":"3","size":"large"}"#);
}

#[test]
fn numbers_may_name_columns() {
    for header in ["country,2019,2020", "country,2020,note", "name,1,2", ",0,1", "0,1,2", "day,2024-03-01,2024-03-02"] {
        assert_eq!(elements("f.csv", format!("{header}\n{},5,6\n", "x"), "").len(), 1, "{header}");
    }
    assert_eq!(elements("f.csv", "id,7\n1,5\n", "").len(), 1);
    assert_eq!(elements("f.csv", "name,10,50,90\nx,1,2,3\n", "").len(), 1);
    assert_eq!(rows("f.csv", "country,2020\n", ""), "");
}

#[test]
fn a_lone_line_of_values_is_a_row() {
    assert_eq!(rows("f.csv", "1,Ann\n\n", ""), r#"{"1":"1","2":"Ann"}"#);
    assert!(notes("f.csv", "1,Ann", "").contains("read as a row"));
    assert_eq!(rows("f.csv", "1,Ann\n", "header"), "");
}

#[test]
fn an_empty_file_is_no_table() {
    for bytes in [Vec::new(), b"\r\n\n".to_vec(), "\u{feff}".into(), gzip("")] {
        for name in ["f.csv", "f.tsv", "f.json"] {
            assert!(matches!(fault(name, &bytes, "").1, Fault::Empty { .. }));
            assert_eq!(rows(name, &bytes, "allow-empty"), "");
        }
        assert_eq!(rows("f.csv", &bytes, "no-header") + &rows("f.jsonl", &bytes, ""), "");
    }
}

#[test]
fn a_header_that_comes_again_is_not_a_row() {
    for again in ["id,Name", "ID, name ", "\"id\",\"Name\"", "\u{feff}id,Name", "\u{feff}\"id\",\"Name\""] {
        let text = format!("id,Name\n1,a b\n{again}\n2,c\n");
        assert_eq!(fault("f.csv", &text, ""), (Some(3), Fault::RepeatedHeader { header_line: 1, reordered: false }));
        assert_eq!(rows("f.csv", &text, "repeated-headers=skip"), tables::CLEAN);
        assert_eq!(notes("f.csv", &text, "repeated-headers=skip"), "f.csv: skipped 1 repeated header, on line 3");
        assert_eq!(elements("f.csv", &text, "repeated-headers=keep").len(), 3);
    }
    for words in ["", "repeated-headers=skip"] {
        let swapped = Fault::RepeatedHeader { header_line: 1, reordered: true };
        assert_eq!(fault("f.csv", "id,name\n1,a\nname,id\nb,2\n", words), (Some(3), swapped));
    }
    assert_eq!(fault("f.csv", ",a\n0,x\n,a\n0,y\n", "").0, Some(3));
    assert_eq!(fault("f.csv", "mail\nx\nmail\n", "").0, Some(3));
    assert_eq!(elements("f.csv", "Word\nword\n", "").len(), 1);
    assert_eq!(elements("f.csv", "id,name\nid,id\nid,nome\n", "").len(), 2);
    assert_eq!(elements("f.csv", "a,b\n1,2\n", "no-header").len(), 2);
}

#[test]
fn a_row_with_an_empty_key_is_no_entry() {
    let read = |words, key: &[&str]| entries("f.csv", "id,part,kg\n ,,(kg)\na,,5\n", words, key, Some("kg"));
    for key in [&["id"][..], &["id", "part"]] {
        let error = read("", key).unwrap_err();
        assert!(matches!((error.line(), error.fault()), (Some(2), Fault::EmptyKey { .. })));
        assert_eq!(read("empty-keys=skip", key).unwrap().len(), 1);
        assert_eq!(read("empty-keys=keep", key).unwrap().len(), 2);
        assert_eq!(read("exact", key).unwrap().len(), 2);
    }
    assert!(read("null= empty-keys=skip", &["part"]).unwrap().is_empty());
    assert_says(&read("null= empty-keys=keep", &["part"]).unwrap_err(), &["line 2", "null"]);
}

#[test]
fn a_last_row_of_totals_is_no_entry() {
    let read = |rows: &str, words| entries("f.csv", format!("id,n\n{rows}"), words, &["id"], Some("n"));
    let error = read("a,1\nGrand Total,1\n,\n", "").unwrap_err();
    assert_eq!((error.line(), error.fault()), (Some(3), &Fault::TotalRow { key: "Grand Total".into() }));
    assert_eq!(read("a,1\nTOTAL:,1\n", "total-row=skip").unwrap(), ["a=1"]);
    assert_eq!(read("a,1\nTotal,1\n", "total-row=keep").unwrap(), ["a=1", "Total=1"]);
    assert_eq!(read("Total,1\na,2\ntotal,3\n", "").unwrap(), ["Total=1", "a=2", "total=3"]);
}

#[test]
fn a_nul_is_not_text() {
    let listed = format!("{0}  a\0{0}  b\0", "ab".repeat(32));
    for format in ["lines", "hex", "csv", "jsonl", "checksums", "deb822"] {
        assert_eq!(fault("f", &listed, &format!("format={format}")), (Some(1), Fault::Nul));
    }
    let late = "a\n".repeat(300_000) + "b\0\n";
    assert_eq!(fault("f", &late, ""), (Some(300_001), Fault::Nul));
    assert_eq!(elements("f", &late, "exact").len(), 300_001);
    assert_eq!(rows("f.csv", "a\nb\0\n", "exact"), r#"{"a":"b\u0000"}"#);
    assert_eq!(fault("f", &listed, "format=checksums exact").1, Fault::Nul);
}

#[test]
fn a_stray_byte_order_mark_is_not_taken_into_the_data() {
    refused("f", "\u{feff}a\n\u{feff}b\n", "", &["line 2", "byte-order mark"]);
    for name in ["f", "f.csv"] {
        refused(name, "\u{feff}\u{feff}a\nb\n", "", &["line 1", "byte-order mark"]);
    }
    assert_eq!(elements("f", "a\u{feff}b\n", "").len(), 1);
}
