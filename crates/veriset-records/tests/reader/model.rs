//! Large random files, cut into pieces and read in parallel, against a plain model.

use rand::prelude::*;
use serde_json::json;

use crate::*;

const NAMES: [&str; 3] = ["a", "b", "a rather long name, which no block of fixed size holds"];

fn text(rng: &mut StdRng) -> String {
    let pieces =
        ["x", "yz", "é", "\"", ",", "\n", "\r", "\r\n", "\\", "}", "]", "{", " ", "0123456789abcdef0123456789abcde"];
    let length = if rng.random_ratio(1, 50) { 100 } else { 6 };
    (0..rng.random_range(0..length)).map(|_| *pieces.choose(rng).unwrap()).collect()
}

/// A row's element, straight from its definition.
fn element(row: &[String; 3]) -> Vec<u8> {
    let framed = |text: &str| match text.len() {
        length @ ..128 => [&[length as u8], text.as_bytes()].concat(),
        length => [&[length as u8 | 0x80, (length >> 7) as u8], text.as_bytes()].concat(),
    };
    [0, 2, 1].into_iter().flat_map(|i| [framed(NAMES[i]), vec![1], framed(&row[i])].concat()).collect()
}

/// Reads in all three ways, and returns the elements and their lines in order.
fn read_every_way(name: &str, bytes: &[u8], words: &str) -> (Vec<Vec<u8>>, Vec<u64>) {
    let open = || Elements::open(input(name, bytes), &options(words)).unwrap();
    let pairs = |batch: &veriset_records::Batch| {
        (0..batch.len()).map(|i| (batch.get(i).to_vec(), batch.line(i))).collect::<Vec<_>>()
    };
    let (mut serial, mut ordered) = (Vec::new(), Vec::new());
    let keep = |all: &mut Vec<_>, more| {
        all.extend(more);
        Ok::<_, Error>(())
    };
    open().for_each(|batch| keep(&mut serial, pairs(batch))).unwrap();
    open().map_in_order(|batch| Ok(pairs(batch)), |mapped| keep(&mut ordered, mapped)).unwrap();
    assert!(ordered == serial);
    let (states, summary) = open().fold(Vec::new, |state, batch| keep(state, pairs(batch))).unwrap();
    let mut folded = states.concat();
    folded.sort();
    ordered.sort();
    assert!(folded == ordered && summary.count == serial.len() as u64);
    serial.into_iter().unzip()
}

#[test]
fn tables_and_json_match_the_model() {
    let mut rng = StdRng::seed_from_u64(2);
    let table: Vec<[String; 3]> = (0..40_000).map(|_| [(); 3].map(|()| text(&mut rng))).collect();
    let expected: Vec<_> = table.iter().map(element).collect();

    for ending in ["\n", "\r\n", "\r"] {
        let (mut file, mut lines, mut line) = (format!("a,b,\"{}\"{ending}", NAMES[2]), Vec::new(), 2);
        for row in &table {
            let cells = row.each_ref().map(|cell| {
                let must = cell.starts_with('"') || cell.contains([',', '\r', '\n']);
                if must || rng.random_bool(0.3) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell.clone() }
            });
            let record = cells.join(",") + ending;
            lines.push(line);
            line += record.replace("\r\n", "\n").matches(['\r', '\n']).count() as u64;
            file += &record;
        }
        let peer = csv::Reader::from_reader(file.as_bytes()).into_records().map(Result::unwrap);
        assert!(peer.zip(&table).all(|(record, row)| record == row[..]));
        assert!(read_every_way("f.csv", file.as_bytes(), "exact") == (expected.clone(), lines));
    }

    let objects: Vec<_> = table.iter().map(|[a, b, c]| json!({ NAMES[0]: a, NAMES[1]: b, NAMES[2]: c })).collect();
    let lines: String = objects.iter().map(|object| format!("{object}\r\n")).collect();
    assert!(read_every_way("f.jsonl", lines.as_bytes(), "") == (expected.clone(), (1..=40_000).collect()));
    assert!(read_every_way("f.json", lines.as_bytes(), "").0 == expected);
    assert!(read_every_way("f.json", &serde_json::to_vec(&objects).unwrap(), "").0 == expected);
    let pretty = serde_json::to_vec_pretty(&objects).unwrap();
    assert!(read_every_way("f.json", &pretty, "") == (expected, (0..40_000).map(|i| 2 + 5 * i).collect()));
}

#[test]
fn lines_and_paragraphs_survive_any_cut() {
    // Each shift puts the first cut at another place in a record, one of them between a CR and its LF.
    for shift in 0..4 {
        let file = "x".repeat(shift) + &"ab\r\n".repeat(100_000);
        let (elements, lines) = read_every_way("f", file.as_bytes(), "");
        assert!(elements[1..].iter().all(|line| line == b"ab") && lines.into_iter().eq(1..=100_000));
        let wide = utf16(&format!("\u{feff}{}", file.replace('b', "😀")), u16::to_le_bytes);
        assert_eq!(drain(input("f", wide), "skip-rows=99998").unwrap().0, ["a😀".as_bytes(); 2]);
    }
    let (paragraphs, lines) =
        read_every_way("f", "A: 1\r\nB: 2\r\n c\r\n\r\n".repeat(50_000).as_bytes(), "format=deb822");
    assert!(paragraphs.iter().all(|row| row == &paragraphs[0]) && lines.into_iter().eq((0..50_000).map(|i| 1 + 4 * i)));
}

#[test]
fn order_holds_across_many_pieces() {
    let file: String = (0..400_000).map(|i| format!("{i:049}\n")).collect();
    let mut next = 1;
    let visit = |(first, count)| {
        assert_eq!(std::mem::replace(&mut next, first + count), first);
        Ok::<_, Error>(())
    };
    Elements::open(input("f", file), &options(""))
        .unwrap()
        .map_in_order(|batch| Ok((batch.line(0), batch.len() as u64)), visit)
        .unwrap();
    assert_eq!(next, 400_001);
}

#[test]
fn the_earliest_fault_and_the_callers_error_are_reported() {
    let file = format!("a,b\n{}{}", "1,2\n".repeat(130_000), "1,2,3\n".repeat(200_000));
    let open = || Elements::open(input("f.csv", &file), &options("")).unwrap();
    assert_eq!(open().fold(|| (), |(), _| Ok::<_, Error>(())).unwrap_err().line(), Some(130_002));
    assert_eq!(open().map_in_order(|_| Ok::<_, Error>(()), Ok).unwrap_err().line(), Some(130_002));
    let stopped = open().fold(|| (), |(), _| Err::<(), Box<dyn std::error::Error + Send + Sync>>("enough".into()));
    assert_eq!(stopped.unwrap_err().to_string(), "enough");
}

#[test]
fn mutated_files_never_panic() {
    let mut rng = StdRng::seed_from_u64(3);
    let checksums = format!("\\SHA256 (a\\n) = {0}\n{0} *b\n", "0f".repeat(32));
    for (words, sample) in [
        ("format=csv null=", "sep=;\nTitle\n\na;\"b\"\r\n1;\"x\"\"\n\"\n;\n"),
        ("format=csv type=a=timestamp:3 type=b=float:2", "a,b\n2024-02-29 23:59:59.5+01:00,-99.5e-3\n"),
        ("format=tsv no-header", "a\t\"b\"\n\t\n"),
        ("format=json nfc", r#"[{"a":{"b":[1.5e3,"\ud83d\ude00é"],"":{}},"c":null},{}]"#),
        ("format=jsonl columns=a", "{\"a\":\"\\n\"}\n{\"b\":-1}\n"),
        ("format=checksums", &checksums),
        ("format=deb822", "A: 1\n b\n\n#c\nD:\n"),
    ] {
        for _ in 0..3000 {
            let mut bytes = sample.as_bytes().to_vec();
            for _ in 0..rng.random_range(1..4) {
                let (at, byte) = (rng.random_range(0..bytes.len()), *sample.as_bytes().choose(&mut rng).unwrap());
                match rng.random_range(0..4) {
                    0 => bytes[at] = byte,
                    1 => bytes.insert(at, byte),
                    2 if bytes.len() > 1 => drop(bytes.remove(at)),
                    _ => bytes.truncate(at + 1),
                }
            }
            for element in drain(input("f", &bytes), words).map(|read| read.0).unwrap_or_default() {
                let json = Row::decode(&element).unwrap().to_json();
                let fault = serde_json::from_str::<serde_json::Value>(&json).err().map(|error| error.to_string());
                assert!(fault.is_none_or(|fault| fault.contains("number out of range")), "{json}");
            }
        }
    }
}
