//! Folders and lists of files as one table, with their `name=value` folders as columns.

use std::fs;

use rand::prelude::*;
use tempfile::TempDir;

use crate::*;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

fn json(input: impl Into<Input>, words: &str) -> Result<String, Error> {
    let rows = drain(input.into(), words)?.0;
    Ok(rows.iter().map(|row| Row::decode(row).unwrap().to_json()).collect::<Vec<_>>().join(" "))
}

#[test]
fn folders_below_the_given_one_or_the_common_one_are_columns() {
    let folder = folder(&[
        ("run=1/Region=eu/old/year=07/p.csv", "id\n1\n"),
        ("run=1/Region=u%2Fs/year=__HIVE_DEFAULT_PARTITION__/p.jsonl", r#"{"id":"2"}"#),
        ("run=1/_SUCCESS", ""),
        ("run=1/.p.csv.crc", "\0"),
        ("run=1/_temporary/p.csv", "id\n3\n"),
    ]);
    let root = folder.path().join("run=1");
    let both = r#"{"id":"1","region":"eu","year":"07"} {"id":"2","region":"u/s","year":null}"#;
    assert_eq!(json(&root, "").unwrap(), both);
    let files = Input::from(&root).into_files().unwrap();
    let paths: Vec<_> = files.iter().map(|file| file.path().unwrap()).collect();
    assert_eq!(json(Input::files(paths.clone()), "").unwrap(), both);
    assert_eq!(json(Input::files([root.join("Region=eu"), root.join("Region=eu/../Region=u%2Fs")]), "").unwrap(), both);
    assert_eq!(json(Input::files([paths[0]]), "").unwrap(), r#"{"id":"1"}"#);
    assert_eq!(json(&root, "columns=year type=year=integer").unwrap(), r#"{"year":7} {"year":null}"#);

    let mut keys = Vec::new();
    let entries = Entries::open(&root, &options(""), &["region".into(), "id".into()], None).unwrap();
    let keep = |entry: veriset_records::Entry<'_>| {
        keys.push(format!("{}={}", entry.key.escape_ascii(), String::from_utf8_lossy(entry.value)));
        Ok::<_, Error>(())
    };
    entries.for_each(keep).unwrap();
    assert_eq!(keys[0], r#"eu\t1={"Region":"eu","id":"1","year":"07"}"#);
}

#[test]
fn a_column_that_the_file_has_too_must_agree_with_its_folder() {
    for (name, cell, agrees) in
        [("m=01", "1", true), ("m=2024-03-01", "2024-03-01 06:00", true), ("m=eu", "eu", true), ("m=eu", "us", false)]
    {
        let read = json(folder(&[(&format!("{name}/p.csv"), &format!("M\n{cell}\n"))]).path(), "");
        match read {
            Ok(row) => assert!(agrees && row == format!(r#"{{"m":"{cell}"}}"#)),
            Err(error) => assert!(!agrees && error.to_string().contains("p.csv: line 2: column \"m\""), "{error}"),
        }
    }
}

#[test]
fn what_is_not_one_table_is_refused() {
    for (files, said) in [
        (&[("_SUCCESS", "")][..], "no files"),
        (&[("a.csv", "id\n1\n"), ("notes.txt", "hello\n")], "not parts of one table"),
        (&[("a.csv", "id\n1\n"), ("b.csv", "")], "b.csv: the file is empty"),
        (&[("a.csv", "id\n1\n"), ("b.csv", "id\n1\n2\n\"\n")], "b.csv: line 4"),
        (&[("a.csv", "id\n1\n"), ("_delta_log/0.json", "{}")], "Delta"),
        (&[("a=1/A=2/p.csv", "id\n1\n")], "repeated"),
        (&[("a=1/part-0", "x\n")], "`format`"),
    ] {
        assert_says(&json(folder(files).path(), "").unwrap_err(), &[said]);
    }
    let folder = folder(&[("a.jsonl", "{\"x\":1}"), ("b.jsonl", "{\"y\":1}")]);
    assert_says(&json(folder.path(), "columns=x").unwrap_err(), &["b.jsonl: there is no column"]);
}

#[test]
fn a_partitioned_table_has_the_rows_of_the_whole_in_any_way_of_reading() {
    let mut rng = StdRng::seed_from_u64(5);
    let (mut whole, mut files) = (String::from("a,m,z\n"), Vec::new());
    for part in 10..40 {
        let mut text = String::from("z,a\n");
        for _ in 0..*[0, 1, 30_000].choose(&mut rng).unwrap() {
            let (a, z): (u32, u32) = rng.random();
            text += &format!("{z},{a}\n");
            whole += &format!("{a},{part},{z}\n");
        }
        files.push((format!("m={part}/p.csv"), text));
    }
    let folder = folder(&files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>());
    let mut expected = drain(input("f.csv", whole), "").unwrap().0;
    let open = || Elements::open(folder.path(), &options("")).unwrap();
    let copied = |batch: &veriset_records::Batch| batch.iter().map(<[u8]>::to_vec).collect::<Vec<_>>();
    let keep = |all: &mut Vec<_>, more| {
        all.extend(more);
        Ok::<_, Error>(())
    };

    let mut ordered = Vec::new();
    open().map_in_order(|batch| Ok(copied(batch)), |more| keep(&mut ordered, more)).unwrap();
    assert!(ordered == expected);
    let (states, summary) = open().fold(Vec::new, |state, batch| keep(state, copied(batch))).unwrap();
    let mut folded = states.concat();
    folded.sort();
    expected.sort();
    assert!(folded == expected && summary.columns == 3);
}
