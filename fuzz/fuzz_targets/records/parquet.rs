//! The footers of Parquet files in every codec and encoding, and through them the cells of Arrow.
//!
//! Pages stay as they are: the `parquet` crate decodes them, and allocates whatever their headers state.

use std::sync::{Arc, LazyLock};

use arrow_array::types::Int8Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterVersion};
use veriset_fuzz::Input;
use veriset_records::{Format, Options};

use crate::read;

pub const FILES: usize = 36;

/// The `parquet` crate panics on some damaged files, and the reader turns that into an error. libFuzzer's hook would
/// abort first. A panic that the reader does not catch still ends the run, and so does any in our own code.
pub fn let_the_decoder_panic() {
    let abort = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if panic.location().is_none_or(|at| at.file().contains("crates/veriset") || !at.file().starts_with('/')) {
            abort(panic);
        } else if veriset_fuzz::showing() {
            eprintln!("{panic}");
        }
    }));
}

pub fn parquet(input: &mut Input<'_>) -> Option<()> {
    static HONEST: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| (0..FILES).map(make_file).collect());
    let [(pages, footer), donor] = [(); 2].map(|()| {
        let (rest, end) = input.pick(&HONEST).split_last_chunk::<8>().unwrap();
        rest.split_at(rest.len() - u32::from_le_bytes(*end.first_chunk().unwrap()) as usize)
    });
    let footer = input.edit(footer, donor.1);
    let end = input.damage(&[&(footer.len() as u32).to_le_bytes(), &b"PAR1"[..]].concat());
    let mut options = Options::default();
    options.format = Some(Format::Parquet);
    let rows = read(&[pages, &footer, &end].concat(), &options).ok()?;
    assert!(rows.iter().map(|(number, _)| *number).eq(1..=rows.len() as u64));
    Some(())
}

/// One column of six rows, so that most edits hit something that is read.
fn make_file(index: usize) -> Vec<u8> {
    fn spaced<T: Copy>(first: T, last: T) -> Vec<Option<T>> {
        [Some(first), None, Some(last)].repeat(2)
    }
    let texts = spaced("Zo\u{eb}", "Zo and over twelve bytes");
    let decimals = |digits| Decimal128Array::from(spaced(-12_500, 0)).with_precision_and_scale(digits, 3).unwrap();
    let fixed = FixedSizeBinaryArray::try_from_sparse_iter_with_size(spaced([1; 16], [2; 16]).into_iter(), 16);
    let columns: [(ArrayRef, Encoding); FILES / 3] = [
        (Arc::new(StringArray::from(texts.clone())), Encoding::DELTA_BYTE_ARRAY),
        (Arc::new(BinaryArray::from(spaced(&b"\0\xff"[..], b""))), Encoding::DELTA_LENGTH_BYTE_ARRAY),
        (Arc::new(texts.into_iter().collect::<DictionaryArray<Int8Type>>()), Encoding::PLAIN),
        (Arc::new(fixed.unwrap()), Encoding::DELTA_BYTE_ARRAY),
        (Arc::new(UInt64Array::from(spaced(u64::MAX, 0))), Encoding::DELTA_BINARY_PACKED),
        (Arc::new(decimals(9)), Encoding::PLAIN),
        (Arc::new(decimals(30)), Encoding::BYTE_STREAM_SPLIT),
        (Arc::new(Float32Array::from(spaced(0.1, f32::NAN))), Encoding::BYTE_STREAM_SPLIT),
        (Arc::new(BooleanArray::from(spaced(true, false))), Encoding::RLE),
        (Arc::new(Date32Array::from(spaced(19_783, -1))), Encoding::DELTA_BINARY_PACKED),
        (Arc::new(TimestampMicrosecondArray::from(spaced(1 << 50, -1)).with_timezone("+05:00")), Encoding::PLAIN),
        (Arc::new(Time32MillisecondArray::from(spaced(3_723_500, 0))), Encoding::PLAIN),
    ];
    let (gzip, zstd, brotli) = Default::default();
    let codecs = {
        use Compression::*;
        [SNAPPY, LZ4, LZ4_RAW, GZIP(gzip), ZSTD(zstd), BROTLI(brotli)]
    };
    let ((column, encoding), way) = (&columns[index / 3], index % 3);
    let properties = WriterProperties::builder().set_statistics_enabled(EnabledStatistics::None);
    let properties = match way {
        0 => properties.set_max_row_group_row_count(Some(4)),
        1 => properties
            .set_writer_version(WriterVersion::PARQUET_2_0)
            .set_dictionary_enabled(false)
            .set_encoding(*encoding),
        _ => properties.set_dictionary_enabled(false).set_compression(codecs[index / 3 % codecs.len()]),
    };
    let batch = RecordBatch::try_from_iter([("a", column.clone())]).unwrap();
    let options = ArrowWriterOptions::new().with_properties(properties.build()).with_skip_arrow_metadata(way != 0);
    let mut writer = ArrowWriter::try_new_with_options(Vec::new(), batch.schema(), options).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}
