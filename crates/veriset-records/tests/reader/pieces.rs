//! Text is cut into pieces of whole records, and the place of a cut never shows.

use std::num::NonZeroUsize;

use veriset_records::Batch;

use crate::*;

/// An element and its line.
type Record = (Vec<u8>, u64);

/// The records of each piece, and the notes. A `piece` of 0 leaves a short text in one.
fn read(text: &str, words: &str, piece: usize) -> Result<(Vec<Vec<Record>>, Vec<String>), Error> {
    let mut options = options(words);
    options.piece = NonZeroUsize::new(piece);
    let records = |batch: &Batch| Ok((0..batch.len()).map(|i| (batch.get(i).to_vec(), batch.line(i))).collect());
    let mut pieces = Vec::new();
    let summary = Elements::open(input("f", text), &options)?.map_in_order(records, |piece| {
        pieces.push(piece);
        Ok::<_, Error>(())
    })?;
    Ok((pieces, summary.notes))
}

/// Options, a header, and records that each end with the last byte needed to see that they are whole.
const SAMPLES: [(&str, &str, &[&str]); 9] = [
    ("", "", &["a\n", "b\r\n", "\n", "c\n"]),
    ("exact", "", &["a\rb\n", "\r\n", "\n", "c\n"]),
    ("format=csv", "a,b\n", &["1,2\n", "3,4\r\n", "5,\"6\"\n", "7,8\n"]),
    ("format=csv", "a,b\n", &["\"\n\",\"x\r\ny\"\r\n", "\"\"\"\n\",\"\"\n", "1,\"x\"\"\n\"\"\"\n", "2,3\n"]),
    ("format=csv", "a;b\n", &["5\" disk;x\n", "\"a\";b\"\n", "c,\";\"\r\"\n", "d\"\";e\"\n", "1;2\n"]),
    ("format=csv no-quotes", "a,b\n", &["\"1,2\n", "3,\"4\n", "5,6\"\n"]),
    ("format=jsonl", "", &["{\"a\":\"}\"}\n", "{}\r\n", "{\"a\":[1]}\n"]),
    ("format=json", "", &[r#"{"a":"}\"}"}"#, "\n{\"a\":[{},\n[]]}", r#" {"\\":"{\\"}"#, r#"{"a":"\n]"}"#, "{}"]),
    ("format=json", "", &[r#"[{"a":"}\"}"}"#, ",\n{\"a\":[{},\n[]]}", r#" ,{"\\":"{\\"}"#, r#",{"a":"\n]"}"#, ",{}"]),
];

fn join(header: &str, records: &[&str]) -> String {
    [header, &records.concat(), if records[0].starts_with('[') { "]" } else { "" }].concat()
}

#[test]
fn every_cut_gives_the_same_records_lines_and_notes() {
    let lone_returns = ("format=csv", "a,b\r1,2\r\"\r\",3\r\r4,\"5\"\r".to_owned(), 3);
    let samples = SAMPLES.map(|(words, header, records)| (words, join(header, records), records.len()));
    for (words, text, count) in samples.into_iter().chain([lone_returns]) {
        let outcome = |piece| read(&text, words, piece).map(|(pieces, notes)| (pieces.concat(), notes)).unwrap();
        let whole = outcome(0);
        assert_eq!(whole.0.len(), count, "{text:?}");
        for piece in 1..=text.len() {
            assert_eq!(outcome(piece), whole, "{text:?} in pieces of {piece}");
        }
    }
}

/// A cut that came late would change no record, but memory would grow until a good file met the limit of a row.
#[test]
fn a_piece_ends_with_its_last_whole_record() {
    for (words, header, records) in SAMPLES {
        let text = join(header, records);
        for count in 1..records.len() {
            let (pieces, _) = read(&text, words, records[..count].concat().len()).unwrap();
            assert_eq!(pieces[0].len(), count, "{text:?}");
        }
    }
}

#[test]
fn every_cut_gives_the_same_fault() {
    for (words, text, said) in [
        ("format=csv", "a,b\r\n1,\"x\r\ny\"\r\n1,2,3\r\n", "line 4: the row has 3 cells"),
        ("format=csv", "a,b\n1,2\n3,\"x\n4,y\n", "line 3: a quote is opened and never closed"),
        ("format=json", "[{},\n{}\n{}]", "line 3: invalid JSON: expected , or ]"),
        ("format=json", "[{},\n{}]\n[{},{}]", "line 3: invalid JSON: expected nothing after the array"),
        ("format=json", "[{},\n{}\n", "line 2: the JSON is cut short"),
        ("format=json", "{}\n{\"a\":1\n\"b\":2}\n{}", "line 3: invalid JSON: expected `,` or `}`"),
        ("format=jsonl", "{}\n{\"a\":\n1}\n{}", "line 2: the JSON is cut short"),
    ] {
        for piece in 0..=text.len() {
            assert_says(&read(text, words, piece).unwrap_err(), &[said]);
        }
    }
}

#[test]
fn json_nests_128_levels_wherever_it_is_cut() {
    for (open, close) in [("[", "]"), ("{\"a\":", "}")] {
        let row = |levels: usize| format!("{{\"a\":{}0{}}}", open.repeat(levels - 1), close.repeat(levels - 1));
        for (before, after) in [("{}", "{}"), ("[{},", ",{}]")] {
            for piece in [0, 1, 200] {
                let read = |levels| read(&format!("{before}{}{after}", row(levels)), "format=json", piece);
                assert_eq!(Row::decode(&read(128).unwrap().0.concat()[1].0).unwrap().to_json(), row(128));
                for levels in [129, 130, 400] {
                    assert_says(&read(levels).unwrap_err(), &["128 levels"]);
                }
            }
        }
    }
}
