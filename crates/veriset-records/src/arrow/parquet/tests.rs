use super::craft::*;
use super::*;
use crate::{Elements, Input, Options, Row};

/// The values of the column `v`, as JSON with commas between them.
fn read(input: Input) -> Result<String> {
    let (elements, mut values) = (Elements::open(input, &Options::default())?, Vec::new());
    let progress = elements.progress();
    elements.for_each(|batch| {
        values.extend(batch.iter().map(|row| Row::decode(row).unwrap().to_json().replace(['{', '}'], "")));
        Ok::<_, Error>(())
    })?;
    assert_eq!(progress.total(), Some(values.len() as u64));
    Ok(values.join(",").replace("\"v\":", ""))
}

fn values(bytes: Vec<u8>) -> Result<String> {
    read(Input::stream("f.parquet", io::Cursor::new(bytes)))
}

fn numbers(values: &[i32]) -> Vec<u8> {
    data(values.len() as i64, PLAIN, &values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<_>>())
}

#[test]
fn no_row_is_lost_or_made_up() {
    let (column, two, one) = (leaf(INT32, false), numbers(&[1, 2]), numbers(&[3]));
    let stating = |rows, first| values(file(&column, rows, &[(first, &two, &[]), (0, &[], &[]), (1, &one, &[])]));
    assert_eq!(stating(3, 2).unwrap(), "1,2,3");
    // Some old writers leave the file's own count at zero.
    assert_eq!(stating(0, 2).unwrap(), "1,2,3");
    for (rows, first) in [(4, 2), (3, 0), (2, 1), (4, 3), (0, -1), (0, i64::MAX)] {
        refuses(stating(rows, first), "number of rows");
    }
    assert_eq!(values(file(&column, 0, &[])).unwrap(), "");

    for (physical, encoding, body) in [
        (INT32, PLAIN, vec![1, 0, 0, 0]),
        (BYTE_ARRAY, PLAIN, plain(&[b"a"])),
        (BYTE_ARRAY, DELTA_LENGTH, [deltas(&[1]), vec![b'a']].concat()),
        (BYTE_ARRAY, DELTA, [deltas(&[0]), deltas(&[1]), vec![b'a']].concat()),
        (FIXED, PLAIN, vec![1]),
    ] {
        for (is_nullable, levels) in [(false, &b""[..]), (true, b"\x02\0\0\0\x04\x01")] {
            let column = [leaf(physical, is_nullable), int(2, 1)].concat();
            let holding =
                |rows| values(file(&column, rows, &[(rows, &data(rows, encoding, &[levels, &body].concat()), &[])]));
            holding(1).unwrap();
            refuses(holding(2), "damaged");
        }
    }

    let group = closed(&[list(1, &[]), long(2, 0), long(3, 1)]);
    let no_columns = closed(&[int(1, 1), list(2, &[parent("m", 0)]), long(3, 1), list(4, &[group])]);
    refuses(values(with_footer(b"", &no_columns)), "number of rows");
}

#[test]
fn a_column_starts_at_its_dictionary_unless_that_is_at_zero() {
    let placed = |more: Vec<u8>| values(file(&leaf(INT32, false), 1, &[(1, &numbers(&[7]), &more)]));
    assert_eq!(placed(long(11, 0)).unwrap(), "7");
    assert_eq!(placed([long(9, 99), long(11, 4)].concat()).unwrap(), "7");
    [7, 9, 11].into_iter().for_each(|number| refuses(placed(long(number, -1)), "out of range"));
}

#[test]
fn the_schema_says_what_fixed_bytes_stand_for() {
    let cell = |width: u8, logical: Vec<u8>| {
        let column = [leaf(FIXED, false), int(2, width.into()), logical].concat();
        values(file(&column, 1, &[(1, &data(1, PLAIN, &Vec::from_iter(0..width)), &[])])).unwrap()
    };
    assert_eq!(cell(16, structure(10, &[structure(14, &[])])), r#""00010203-0405-0607-0809-0a0b0c0d0e0f""#);
    assert_eq!(cell(16, vec![]), r#""\\x000102030405060708090a0b0c0d0e0f""#);
    assert_eq!(cell(12, vec![]), r#""\\x000102030405060708090a0b""#);
}

#[test]
fn a_nested_or_hollow_column_is_refused() {
    let with_schema =
        |nodes: &[Vec<u8>]| values(with_footer(b"", &closed(&[int(1, 1), list(2, nodes), long(3, 0), list(4, &[])])));
    let column = closed(&[leaf(INT32, false)]);
    refuses(with_schema(&[vec![parent("g", 1); 128], vec![column.clone()]].concat()), "unsupported type");
    refuses(with_schema(&[parent("m", 2), parent("g", 0), column]), "a group without columns");
}

#[test]
fn text_and_bytes_are_decoded_to_views() {
    use DataType::*;
    let labels = Dictionary(Int8.into(), LargeUtf8.into());
    assert_eq!(
        [Utf8, labels, Binary, LargeBinary, Int8].each_ref().map(uncopied),
        [Utf8View, Utf8View, BinaryView, BinaryView, Int8]
    );
}

#[test]
fn a_file_is_read_in_place_unless_it_is_compressed() {
    let (folder, bytes) = (tempfile::tempdir().unwrap(), file(&leaf(INT32, false), 1, &[(1, &numbers(&[7]), &[])]));
    let [plain, packed] = ["f.parquet", "f.parquet.gz"].map(|name| folder.path().join(name));
    std::fs::write(&plain, &bytes).unwrap();
    let mut gzip = flate2::read::GzEncoder::new(&bytes[..], Default::default());
    io::copy(&mut gzip, &mut File::create(&packed).unwrap()).unwrap();
    assert_eq!([&plain, &packed].map(|path| read(path.as_path().into()).unwrap()), ["7", "7"]);

    let opened = seekable(Origin::Path(plain.clone())).unwrap();
    std::fs::write(&plain, b"PAR1").unwrap();
    assert_eq!(opened.metadata().unwrap().len(), 4);
}

#[test]
fn a_failing_disk_is_not_a_damaged_file() {
    assert!(failed_read(io::Error::other("the disk failed")).is_io());
}
