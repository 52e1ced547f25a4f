//! The parts of a footer that follow the schema, as the decoder reads them.
//!
//! It goes by a field's number alone, so a field of another type would make it read structures that were never measured.

use super::damaged;
use super::thrift::{BINARY, DOUBLE, FALSE, I16, I32, I64, LIST, STRUCT, TRUE, Thrift};
use crate::{Error, Result};
use Shape::{Binary, Boolean, Double, Integer, List, Struct};

/// The most that the decoder takes for a structure in a list.
pub(super) const ELEMENT_BYTES: u64 = 512;

pub(super) enum Shape {
    Boolean,
    Integer,
    Double,
    Binary,
    List(&'static Shape),
    /// The fields that the decoder reads, by their numbers. It skips any other by the type that the file gives it.
    Struct(&'static [(&'static [i64], Shape)]),
}

pub(super) const ROW_GROUPS: Shape =
    List(&Struct(&[(&[1], List(&COLUMN_CHUNK)), (&[2, 3, 5, 7], Integer), (&[4], List(&SORTING_COLUMN))]));
pub(super) const KEY_VALUES: Shape = List(&Struct(&[(&[1, 2], Binary)]));
pub(super) const COLUMN_ORDERS: Shape = List(&Struct(&[(&[1, 2, 3], Struct(&[]))]));

const SORTING_COLUMN: Shape = Struct(&[(&[1], Integer), (&[2, 3], Boolean)]);
const COLUMN_CHUNK: Shape = Struct(&[(&[1], Binary), (&[2, 4, 5, 6, 7], Integer), (&[3], COLUMN)]);
const COLUMN: Shape =
    Struct(&[(&[1, 4, 5, 6, 7, 9, 10, 11, 14, 15], Integer), (&[2], List(&Integer)), (&[17], GEOSPATIAL)]);
const GEOSPATIAL: Shape = Struct(&[(&[1], Struct(&[(&[1, 2, 3, 4, 5, 6, 7, 8], Double)])), (&[2], List(&Integer))]);

impl Shape {
    /// Passes over a value of the type `of`, and returns the bytes that its lists take once decoded.
    pub(super) fn measure(&self, thrift: &mut Thrift<&[u8]>, of: u8) -> Result<u64> {
        let mut size = 0;
        match (self, of) {
            (Boolean, TRUE | FALSE) | (Integer, I16 | I32 | I64) | (Double, DOUBLE) | (Binary, BINARY) => {
                thrift.skip(of)?;
            }
            (List(element), LIST) => thrift.list(|thrift, of| {
                size += if of == STRUCT { ELEMENT_BYTES } else { size_of::<i32>() as u64 };
                element.measure(thrift, of).map(|inside| size += inside)
            })?,
            (Struct(fields), STRUCT) => thrift.structure(|thrift, number, of| {
                match fields.iter().find(|(numbers, _)| numbers.contains(&number)) {
                    Some((_, field)) => field.measure(thrift, of).map(|inside| size += inside),
                    // The decoder keeps only 16 bits of a number.
                    None if (1..=0x7fff).contains(&number) => thrift.skip(of),
                    None => Err(mistyped()),
                }
            })?,
            _ => return Err(mistyped()),
        }
        Ok(size)
    }
}

pub(super) fn mistyped() -> Error {
    damaged("a field of its footer has the wrong type")
}

#[cfg(test)]
mod tests {
    use super::super::craft::*;
    use super::*;

    fn group_size(fields: &[Vec<u8>]) -> Result<u64> {
        let bytes = [vec![1 << 4 | STRUCT], closed(fields)].concat();
        let mut thrift = Thrift::new(&bytes[..]);
        let size = ROW_GROUPS.measure(&mut thrift, LIST)?;
        assert!(thrift.input.is_empty());
        Ok(size)
    }

    fn column(fields: &[Vec<u8>]) -> Vec<u8> {
        list(1, &[closed(&[structure(3, fields)])])
    }

    #[test]
    fn the_lists_of_a_row_group_are_counted_at_every_depth() {
        let three_integers = field(2, LIST, &[3 << 4 | I32, 0, 0, 0]);
        let bounds = structure(1, &[field(8, DOUBLE, &[0; 8])]);
        let fields = [
            column(&[int(1, 0), structure(17, &[bounds, three_integers]), binary(0x7fff, b"")]),
            list(4, &[closed(&[int(1, 0), field(2, TRUE, b""), field(3, FALSE, b"")])]),
            field(7, I16, &[0]),
            binary(6, b"skipped"),
        ];
        assert_eq!(group_size(&fields).unwrap(), 3 * ELEMENT_BYTES + 12);
    }

    #[test]
    fn a_list_cannot_hide_in_a_field_of_another_type() {
        for wrong in [
            binary(4, b""),
            binary(3, b""),
            binary(0x1_0004, b""),
            binary(0, b""),
            field(1, LIST, &[1 << 4 | BINARY, 0]),
            list(1, &[closed(&[int(1, 0)])]),
            list(4, &[closed(&[int(2, 0)])]),
            column(&[binary(9, b"")]),
            column(&[structure(17, &[binary(2, b"")])]),
            column(&[structure(17, &[structure(1, &[binary(1, b"")])])]),
        ] {
            refuses(group_size(&[wrong]), "wrong type");
        }
    }
}
