//! Appends short texts as blocks of a fixed size, which takes no call, no loop and no branch on their length.

/// Appends the first `length` bytes of `block`.
#[cfg(feature = "arrow")]
#[inline(always)]
pub(crate) fn push_start<const N: usize>(out: &mut Vec<u8>, block: &[u8; N], length: usize) {
    let end = out.len() + length;
    out.extend_from_slice(block);
    out.truncate(end);
}

/// The eight decimal digits of a number below 100,000,000, with the first in the lowest byte. They are not yet ASCII.
#[inline(always)]
pub(crate) fn digits(value: u32) -> u64 {
    // Each step halves every lane. The products divide by 100 and by 10 exactly, within the lanes' ranges.
    let fours = u64::from(value / 10_000) | u64::from(value % 10_000) << 32;
    let high = (fours * 10_486) >> 20 & 0x7f_0000_007f;
    let twos = high | (fours - 100 * high) << 16;
    let high = (twos * 103) >> 10 & 0x000f_000f_000f_000f;
    high | (twos - 10 * high) << 8
}

/// Turns [`digits`] into text.
#[inline(always)]
pub(crate) fn ascii(digits: u64) -> [u8; 8] {
    (digits | 0x3030_3030_3030_3030).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_digits_are_those_that_are_printed() {
        // The two halves are independent, so this gives each half every value.
        for value in (0..10_000).flat_map(|half| [half * 10_000 + 9999, half + 99_990_000]) {
            assert_eq!(ascii(digits(value)), format!("{value:08}").as_bytes());
        }
    }
}
