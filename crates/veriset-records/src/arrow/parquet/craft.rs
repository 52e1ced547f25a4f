//! Parquet put together byte by byte, so that tests can make every check fail.

use std::fs::File;
use std::io::Write;

use super::thrift::{BINARY, I32, I64, LIST, STRUCT};
use crate::Result;

pub(super) const INT32: i64 = 1;
pub(super) const BYTE_ARRAY: i64 = 6;
pub(super) const FIXED: i64 = 7;

pub(super) const PLAIN: i64 = 0;
pub(super) const RLE: i64 = 3;
pub(super) const DELTA_LENGTH: i64 = 6;
pub(super) const DELTA: i64 = 7;

pub(super) const DATA: i64 = 0;
pub(super) const INDEX: i64 = 1;
pub(super) const DICTIONARY: i64 = 2;
pub(super) const DATA_V2: i64 = 3;

#[track_caller]
pub(super) fn refuses<T>(outcome: Result<T>, cause: &str) {
    let error = outcome.err().expect("it was accepted");
    assert!(!error.is_io() && error.cause().contains(cause), "{error} lacks {cause:?}");
}

pub(super) fn on_disk(bytes: &[u8]) -> File {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    file
}

pub(super) fn unsigned(number: u64) -> Vec<u8> {
    if number < 0x80 { vec![number as u8] } else { [vec![number as u8 | 0x80], unsigned(number >> 7)].concat() }
}

pub(super) fn signed(number: i64) -> Vec<u8> {
    unsigned(((number << 1) ^ (number >> 63)) as u64)
}

/// A field with its number in full.
pub(super) fn field(number: i64, of: u8, value: &[u8]) -> Vec<u8> {
    [&[of][..], &signed(number), value].concat()
}

pub(super) fn int(number: i64, value: i64) -> Vec<u8> {
    field(number, I32, &signed(value))
}

pub(super) fn long(number: i64, value: i64) -> Vec<u8> {
    field(number, I64, &signed(value))
}

pub(super) fn binary(number: i64, bytes: &[u8]) -> Vec<u8> {
    field(number, BINARY, &[&unsigned(bytes.len() as u64)[..], bytes].concat())
}

/// A structure that is no field's value.
pub(super) fn closed(fields: &[Vec<u8>]) -> Vec<u8> {
    [fields.concat(), vec![0]].concat()
}

pub(super) fn structure(number: i64, fields: &[Vec<u8>]) -> Vec<u8> {
    field(number, STRUCT, &closed(fields))
}

pub(super) fn list(number: i64, structures: &[Vec<u8>]) -> Vec<u8> {
    field(number, LIST, &[vec![0xf0 | STRUCT], unsigned(structures.len() as u64), structures.concat()].concat())
}

pub(super) fn parent(name: &str, children: i64) -> Vec<u8> {
    closed(&[int(3, 0), binary(4, name.as_bytes()), int(5, children)])
}

/// The fields of a column `v`, which are left open for more.
pub(super) fn leaf(physical: i64, is_nullable: bool) -> Vec<u8> {
    [int(1, physical), int(3, is_nullable.into()), binary(4, b"v")].concat()
}

/// A page's header. `own` has the numbers in the header of its kind, and `more` has further fields.
pub(super) fn header(kind: i64, own: &[i64], decoded: usize, stored: usize, more: &[u8]) -> Vec<u8> {
    let own: Vec<_> = (1..).zip(own).map(|(number, &value)| int(number, value)).collect();
    closed(&[int(1, kind), int(2, decoded as i64), int(3, stored as i64), structure(5 + kind, &own), more.to_vec()])
}

pub(super) fn page(kind: i64, own: &[i64], body: &[u8]) -> Vec<u8> {
    [&header(kind, own, body.len(), body.len(), &[])[..], body].concat()
}

pub(super) fn data(count: i64, encoding: i64, body: &[u8]) -> Vec<u8> {
    page(DATA, &[count, encoding, RLE, RLE], body)
}

pub(super) fn nulls(count: i64) -> Vec<u8> {
    data(count, PLAIN, &plain(&[&[unsigned(2 * count as u64), vec![0]].concat()]))
}

pub(super) fn plain(values: &[&[u8]]) -> Vec<u8> {
    values.iter().map(|value| [&(value.len() as u32).to_le_bytes()[..], *value].concat()).collect::<Vec<_>>().concat()
}

/// `DELTA_BINARY_PACKED`, in blocks of four runs of 32.
pub(super) fn deltas(values: &[i64]) -> Vec<u8> {
    let mut out = [unsigned(128), unsigned(4), unsigned(values.len() as u64), signed(values[0])].concat();
    let differences: Vec<_> = values.windows(2).map(|pair| pair[1] - pair[0]).collect();
    for block in differences.chunks(128) {
        let least = *block.iter().min().unwrap();
        // The width of a run that is not needed may be anything.
        let (mut widths, mut runs) = ([0xff; 4], Vec::new());
        for (run, stated) in block.chunks(32).zip(&mut widths) {
            let width = 64 - (run.iter().max().unwrap() - least).leading_zeros() as usize;
            let mut packed = vec![0; 4 * width];
            for bit in 0..run.len() * width {
                packed[bit / 8] |= (((run[bit / width] - least) >> (bit % width)) as u8 & 1) << (bit % 8);
            }
            *stated = width as u8;
            runs.extend(packed);
        }
        out.extend([&signed(least)[..], &widths, &runs].concat());
    }
    out
}

pub(super) fn with_footer(body: &[u8], footer: &[u8]) -> Vec<u8> {
    [b"PAR1", body, footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat()
}

/// A file of one column that states `rows`. A group is its number of rows, its pages, and more fields for its column.
pub(super) fn file(leaf: &[u8], rows: i64, groups: &[(i64, &[u8], &[u8])]) -> Vec<u8> {
    let (mut body, mut listed) = (Vec::new(), Vec::new());
    for &(rows, pages, more) in groups {
        let (start, size) = (4 + body.len() as i64, pages.len() as i64);
        let kind = [int(1, INT32), field(2, LIST, &[I32]), int(4, 0)].concat();
        let column = [kind, long(5, rows), long(6, size), long(7, size), long(9, start), more.to_vec()];
        listed.push(closed(&[list(1, &[closed(&[long(2, 0), structure(3, &column)])]), long(2, size), long(3, rows)]));
        body.extend_from_slice(pages);
    }
    let schema = list(2, &[parent("m", 1), closed(&[leaf.to_vec()])]);
    with_footer(&body, &closed(&[int(1, 1), schema, long(3, rows), list(4, &listed)]))
}
