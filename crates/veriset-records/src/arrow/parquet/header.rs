//! A page's header.

use std::io::Read;

use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::Page;

use super::damaged;
use super::thrift::{FALSE, I32, STRUCT, Thrift};
use crate::{Error, Result};

pub(super) struct Header {
    /// The page without its bytes, or `None` for a page of a kind that holds no values.
    pub(super) page: Option<Page>,
    pub(super) stored: u32,
    pub(super) decoded: u32,
    pub(super) crc: Option<u32>,
}

impl Header {
    pub(super) fn read(thrift: &mut Thrift<impl Read>) -> Result<Self> {
        let (mut kind, mut decoded, mut stored, mut crc) = (None, None, None, None);
        // The numbers in the header of the page's own kind, by field.
        let (mut own, mut is_compressed) = ([None; 7], true);
        thrift.structure(|thrift, number, of| match (number, of) {
            (1, I32) => thrift.count().map(|count| kind = Some(count)),
            (2, I32) => thrift.count().map(|count| decoded = Some(count)),
            (3, I32) => thrift.count().map(|count| stored = Some(count)),
            (4, I32) => thrift.signed().map(|bits| crc = Some(bits as u32)),
            (5 | 7 | 8, STRUCT) => thrift.structure(|thrift, number, of| match (number, of) {
                (1..=6, I32) => thrift.count().map(|count| own[number as usize] = Some(count)),
                _ => thrift.skip(of).map(|()| is_compressed &= (number, of) != (7, FALSE)),
            }),
            _ => thrift.skip(of),
        })?;

        let required = |field: Option<u32>| field.ok_or_else(|| damaged("a page's header is incomplete"));
        let (count, encoding) = (|field: usize| required(own[field]), |field: usize| encoding(required(own[field])?));
        let (buf, statistics) = (Bytes::new(), None);
        let page = match required(kind)? {
            0 => Some(Page::DataPage {
                buf,
                num_values: count(1)?,
                encoding: encoding(2)?,
                def_level_encoding: encoding(3)?,
                rep_level_encoding: encoding(4)?,
                statistics,
            }),
            1 => None,
            2 => Some(Page::DictionaryPage { buf, num_values: count(1)?, encoding: encoding(2)?, is_sorted: false }),
            3 => Some(Page::DataPageV2 {
                buf,
                num_values: count(1)?,
                num_nulls: count(2)?,
                num_rows: count(3)?,
                encoding: encoding(4)?,
                def_levels_byte_len: count(5)?,
                rep_levels_byte_len: count(6)?,
                is_compressed,
                statistics,
            }),
            _ => return Err(damaged("a page is of an unknown kind")),
        };
        Ok(Self { page, stored: required(stored)?, decoded: required(decoded)?, crc })
    }
}

fn encoding(number: u32) -> Result<Encoding> {
    let known = Encoding::VARIANTS.iter().find(|encoding| **encoding as u32 == number);
    known.copied().ok_or_else(|| Error::new(format_args!("the Parquet encoding number {number} is not supported")))
}

#[cfg(test)]
mod tests {
    use super::super::craft::*;
    use super::super::thrift::TRUE;
    use super::*;

    fn read(bytes: &[u8]) -> Result<Header> {
        Header::read(&mut Thrift::new(bytes))
    }

    #[test]
    fn each_kind_of_page_has_its_own_fields() {
        let first = read(&header(DATA, &[9, DELTA, RLE, PLAIN], 20, 10, &int(4, -2))).unwrap();
        assert_eq!((first.decoded, first.stored, first.crc), (20, 10, Some(0xffff_fffe)));
        assert!(matches!(
            first.page.unwrap(),
            Page::DataPage {
                num_values: 9,
                encoding: Encoding::DELTA_BYTE_ARRAY,
                def_level_encoding: Encoding::RLE,
                rep_level_encoding: Encoding::PLAIN,
                ..
            }
        ));
        assert!(read(&page(INDEX, &[], b"")).unwrap().page.is_none());
        let dictionary = read(&page(DICTIONARY, &[5, PLAIN], b"")).unwrap().page.unwrap();
        assert!(matches!(dictionary, Page::DictionaryPage { num_values: 5, encoding: Encoding::PLAIN, .. }));

        for (flag, expected) in [
            (vec![], true),
            (field(7, TRUE, b""), true),
            (field(7, FALSE, b""), false),
            (field(9, FALSE, b""), true),
            ([field(7, FALSE, b""), structure(8, &[])].concat(), false),
        ] {
            let second = read(&header(DATA_V2, &[9, 2, 8, RLE, 4, 1], 0, 0, &structure(8, &[flag]))).unwrap();
            assert!(matches!(
                second.page.unwrap(),
                Page::DataPageV2 {
                    num_values: 9,
                    num_nulls: 2,
                    num_rows: 8,
                    encoding: Encoding::RLE,
                    def_levels_byte_len: 4,
                    rep_levels_byte_len: 1,
                    is_compressed,
                    ..
                } if is_compressed == expected
            ));
        }
    }

    #[test]
    fn what_is_missing_or_unknown_is_refused() {
        refuses(read(&page(DATA, &[1, PLAIN, RLE], b"")), "incomplete");
        refuses(read(&closed(&[int(1, INDEX), int(2, 0)])), "incomplete");
        refuses(read(&page(4, &[], b"")), "unknown kind");
        refuses(read(&data(1, 99, b"")), "encoding number 99");
        refuses(read(&data(-1, PLAIN, b"")), "out of range");
    }
}
