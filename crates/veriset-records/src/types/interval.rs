//! The canonical text of intervals: `P1Y2M3DT4H5M6.5S`.
//!
//! An interval is a number of months and a length of time. A day is 24 hours, as it is in a duration and in
//! PostgreSQL's `=`, and a month is no number of days.

use super::number::split_digits;
use super::time::decimal;

pub(crate) const SECOND: i128 = 1_000_000_000;
pub(crate) const DAY: i128 = 86_400 * SECOND;
const HOUR: i128 = 3600 * SECOND;

/// Months and nanoseconds.
type Length = (i128, i128);

const UNITS: [(&[&str], Length); 9] = [
    (&["year"], (12, 0)),
    (&["mon", "month"], (1, 0)),
    (&["week"], (0, 7 * DAY)),
    (&["day"], (0, DAY)),
    (&["hour"], (0, HOUR)),
    (&["min", "minute"], (0, 60 * SECOND)),
    (&["sec", "second"], (0, SECOND)),
    (&["millisecond"], (0, 1_000_000)),
    (&["microsecond"], (0, 1000)),
];

pub(crate) fn push_interval(out: &mut Vec<u8>, months: i128, nanoseconds: i128) {
    let part = |out: &mut Vec<u8>, count: i128, unit: u8| {
        if count != 0 {
            out.extend_from_slice(itoa::Buffer::new().format(count).as_bytes());
            out.push(unit);
        }
    };
    out.push(b'P');
    part(out, months / 12, b'Y');
    part(out, months % 12, b'M');
    part(out, nanoseconds / DAY, b'D');
    let time = (nanoseconds % DAY) as i64;
    if time == 0 {
        return out.extend_from_slice(if months == 0 && nanoseconds == 0 { b"T0S" } else { b"" });
    }
    out.push(b'T');
    let (seconds, fraction) = (time / SECOND as i64, decimal::<9>(time.abs() % SECOND as i64));
    part(out, (seconds / 3600).into(), b'H');
    part(out, (seconds / 60 % 60).into(), b'M');
    let Some(last) = fraction.iter().rposition(|&digit| digit != b'0') else {
        return part(out, (seconds % 60).into(), b'S');
    };
    out.extend((time < 0).then_some(b'-'));
    out.extend_from_slice(itoa::Buffer::new().format(seconds.abs() % 60).as_bytes());
    out.push(b'.');
    out.extend_from_slice(&fraction[..=last]);
    out.push(b'S');
}

/// Reads ISO 8601, or words and a clock as PostgreSQL, DuckDB, pandas and Python print them.
pub(super) fn parse(word: &[u8]) -> Option<Length> {
    match word {
        [b'P', rest @ ..] => iso(rest),
        [b'-', b'P', rest @ ..] => iso(rest).map(|(months, nanoseconds)| (-months, -nanoseconds)),
        _ => words(word),
    }
}

fn iso(mut rest: &[u8]) -> Option<Length> {
    let (mut sum, mut in_time) = (None, false);
    while !rest.is_empty() {
        if let Some(time) = rest.strip_prefix(b"T").filter(|_| !in_time) {
            (rest, in_time) = (time, true);
        }
        let count = billionths(&mut rest)?;
        let index = match (in_time, rest.split_off_first()?) {
            (false, unit) => b"YMWD".iter().position(|known| known == unit)?,
            (true, unit) => 4 + b"HMS".iter().position(|known| known == unit)?,
        };
        sum = Some(add(sum, count, UNITS[index].1)?);
    }
    sum
}

fn words(text: &[u8]) -> Option<Length> {
    let (mut words, mut sum) = (text.split(|byte| b" ,".contains(byte)).filter(|word| !word.is_empty()), None);
    while let Some(mut word) = words.next() {
        if word.contains(&b':') {
            return words.next().map_or(add(sum, clock(word)?, (0, SECOND)), |_| None);
        }
        let count = billionths(&mut word).filter(|_| word.is_empty())?;
        let name = words.next()?;
        let is_name = |known: &&str| known.as_bytes() == name.strip_suffix(b"s").unwrap_or(name);
        sum = Some(add(sum, count, UNITS.iter().find(|(names, _)| names.iter().any(is_name))?.1)?);
    }
    sum
}

/// The nanoseconds of `-27:05:06.5`. With two parts it could be hours or minutes, so it needs three.
fn clock(word: &[u8]) -> Option<i128> {
    let (hours, rest) = split_digits(word.strip_prefix(b"-").or(word.strip_prefix(b"+")).unwrap_or(word));
    let [b':', b'0'..=b'5', b'0'..=b'9', b':', b'0'..=b'5', b'0'..=b'9', ref fraction @ ..] = *rest else {
        return None;
    };
    let mut seconds = &rest[4..];
    let total = 3600 * billionths(&mut { hours })? + 60 * billionths(&mut &rest[1..3])? + billionths(&mut seconds)?;
    let is_whole = seconds.is_empty() && fraction.first().is_none_or(|&point| point == b'.');
    is_whole.then_some(if word[0] == b'-' { -total } else { total })
}

/// Takes a signed number of up to 19 digits and nine places, and gives it times a billion.
fn billionths(text: &mut &[u8]) -> Option<i128> {
    let (whole, rest) = split_digits(text.strip_prefix(b"-").or(text.strip_prefix(b"+")).unwrap_or(text));
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    if !(1..=19).contains(&whole.len()) || fraction.len() > 9 {
        return None;
    }
    let digits = whole.iter().chain(fraction).fold(0, |value, digit| 10 * value + i128::from(digit - b'0'));
    let sign = if std::mem::replace(text, rest)[0] == b'-' { -1 } else { 1 };
    Some(sign * digits * 10i128.pow(9 - fraction.len() as u32))
}

/// Adds so many billionths of a unit, unless that leaves part of a month or of a nanosecond, or overflows.
fn add(sum: Option<Length>, count: i128, unit: Length) -> Option<Length> {
    let part = |sum: i128, unit: i128| {
        let product = count.checked_mul(unit).filter(|product| product % SECOND == 0)?;
        Some(sum + product / SECOND).filter(|sum| sum.abs() < 10i128.pow(28))
    };
    let sum = sum.unwrap_or_default();
    Some((part(sum.0, unit.0)?, part(sum.1, unit.1)?))
}
