//! Decompression into a buffer of the stated size. The `parquet` crate's own lets some codecs run past that size, and
//! aborts when the buffer cannot be had.

use std::io::Read;

use parquet::basic::Compression;

use super::{damaged, memory};
use crate::{Error, Result};

/// The most that a Brotli or framed LZ4 decoder allocates for itself.
const WINDOW_BYTES: u64 = 24 << 20;
/// How a stream starts in Brotli's extension for windows of up to 1 GiB, which is not part of Parquet.
const LARGE_WINDOW: u8 = 0x11;

/// Fills `out`, and fails unless that is all of `input`'s contents.
pub(super) fn decompress(codec: Compression, input: &[u8], out: &mut [u8]) -> Result<()> {
    let length = out.len();
    let is_whole = match codec {
        Compression::SNAPPY => snap::raw::Decoder::new().decompress(input, out).ok() == Some(length),
        Compression::ZSTD(_) => zstd::bulk::decompress_to_buffer(input, out).ok() == Some(length),
        Compression::GZIP(_) => fill(flate2::bufread::MultiGzDecoder::new(input), out),
        Compression::BROTLI(_) => {
            memory::require(WINDOW_BYTES)?;
            input.first() != Some(&LARGE_WINDOW) && fill(brotli::Decompressor::new(input, 32 << 10), out)
        }
        Compression::LZ4_RAW => lz4_block(input, out).is_some(),
        // Writers have meant three things by this name.
        Compression::LZ4 => {
            lz4_hadoop(input, out).or_else(|| lz4_block(input, out)).is_some() || {
                memory::require(WINDOW_BYTES)?;
                fill(lz4_flex::frame::FrameDecoder::new(input), out)
            }
        }
        _ => return Err(Error::new(format_args!("the compression {codec} is not supported"))),
    };
    if is_whole { Ok(()) } else { Err(damaged("a page does not decompress to its stated size")) }
}

fn fill(mut decoder: impl Read, out: &mut [u8]) -> bool {
    decoder.read_exact(out).is_ok() && decoder.read(&mut [0]).is_ok_and(|more| more == 0)
}

fn lz4_block(input: &[u8], out: &mut [u8]) -> Option<()> {
    (lz4_flex::block::decompress_into(input, out).ok()? == out.len()).then_some(())
}

/// Blocks, each after its decoded and its stored size.
fn lz4_hadoop(mut input: &[u8], mut out: &mut [u8]) -> Option<()> {
    while !input.is_empty() {
        let mut size = || Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?) as usize);
        let (decoded, stored) = (size()?, size()?);
        lz4_block(input.split_off(..stored)?, out.split_off_mut(..decoded)?)?;
    }
    out.is_empty().then_some(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::super::craft::refuses;
    use super::*;

    const TEXT: &[u8] = b"the same words, the same words, and the same words again";

    fn brotli(large_window: bool) -> Vec<u8> {
        let settings = brotli::enc::BrotliEncoderParams { quality: 2, large_window, ..Default::default() };
        let mut stored = Vec::new();
        brotli::BrotliCompress(&mut { TEXT }, &mut stored, &settings).unwrap();
        stored
    }

    #[test]
    fn a_page_must_have_exactly_its_stated_size() {
        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), Default::default());
        gzip.write_all(TEXT).unwrap();
        let mut framed = lz4_flex::frame::FrameEncoder::new(Vec::new());
        framed.write_all(TEXT).unwrap();
        let hadoop = TEXT.chunks(40).flat_map(|part| {
            let block = lz4_flex::block::compress(part);
            [&(part.len() as u32).to_be_bytes()[..], &(block.len() as u32).to_be_bytes(), &block].concat()
        });
        for (codec, stored) in [
            (Compression::SNAPPY, snap::raw::Encoder::new().compress_vec(TEXT).unwrap()),
            (Compression::ZSTD(Default::default()), zstd::bulk::compress(TEXT, 1).unwrap()),
            (Compression::GZIP(Default::default()), gzip.finish().unwrap()),
            (Compression::BROTLI(Default::default()), brotli(false)),
            (Compression::LZ4_RAW, lz4_flex::block::compress(TEXT)),
            (Compression::LZ4, lz4_flex::block::compress(TEXT)),
            (Compression::LZ4, hadoop.collect()),
            (Compression::LZ4, framed.finish().unwrap()),
        ] {
            let mut out = vec![0; TEXT.len()];
            decompress(codec, &stored, &mut out).unwrap();
            assert_eq!(out, TEXT, "{codec}");
            for wrong in [TEXT.len() - 1, TEXT.len() + 1] {
                refuses(decompress(codec, &stored, &mut vec![0; wrong]), "its stated size");
            }
        }
    }

    #[test]
    fn there_must_be_room_for_a_window() {
        let (codec, stored) = (Compression::BROTLI(Default::default()), brotli(false));
        memory::tests::needs(24 << 20, || decompress(codec, &stored, &mut [0; TEXT.len()]));
    }

    #[test]
    fn lzo_and_large_windows_are_refused() {
        let mut out = vec![0; TEXT.len()];
        refuses(decompress(Compression::LZO, TEXT, &mut out), "LZO is not supported");
        refuses(decompress(Compression::BROTLI(Default::default()), &brotli(true), &mut out), "does not decompress");
    }
}
