//! Lengths of time, as the command line and the Python package spell them.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

const EXPECTED: &str = "give a length of time such as 90s, 15m, 1h, 7d or 2w";

/// A length of time with its units, as in `7d` or `1h30m`. Months and years have no fixed length, and are refused.
pub fn parse(text: &str) -> Result<Duration, &'static str> {
    let span = text.parse::<Span>().ok();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    signed.and_then(|signed| signed.try_into().ok()).ok_or(EXPECTED)
}

/// As [`parse`], but not zero.
pub fn positive(text: &str) -> Result<Duration, &'static str> {
    parse(text).and_then(not_zero)
}

/// As [`positive`], or a bare number of seconds. Elsewhere a unit is required, since `7` may as well mean days.
pub fn timeout(text: &str) -> Result<Duration, &'static str> {
    match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).or(Err(EXPECTED)).and_then(not_zero),
        Err(_) => positive(text),
    }
}

/// As [`positive`], or `never`, which gives zero.
pub fn validity(text: &str) -> Result<Duration, &'static str> {
    match parse(text) {
        _ if text == "never" => Ok(Duration::ZERO),
        Ok(Duration::ZERO) => Err("a version must be valid for some time; `never` means no expiry"),
        other => other,
    }
}

fn not_zero(period: Duration) -> Result<Duration, &'static str> {
    if period.is_zero() { Err("give a length of time above zero") } else { Ok(period) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_timeout_may_lack_its_unit() {
        for read in [parse, positive, timeout, validity] {
            assert_eq!(read("1h30m"), Ok(Duration::from_secs(5400)));
            assert_eq!(read("2w"), Ok(Duration::from_secs(14 * 86400)));
            for bad in ["", "-1s", "1mo", "1y", "-1", "nan", "inf", "1e30", "soon"] {
                assert!(read(bad).is_err(), "{bad}");
            }
        }
        assert_eq!(timeout("0.25"), Ok(Duration::from_millis(250)));
        assert!(parse("7").is_err() && positive("7").is_err() && validity("7").is_err());
        assert!(positive("0s").is_err() && timeout("0").is_err() && validity("0s").is_err());
        assert_eq!((parse("0s"), validity("never")), (Ok(Duration::ZERO), Ok(Duration::ZERO)));
    }
}
