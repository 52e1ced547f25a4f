//! What a reader needs to know of a dictionary that holds certificate revocation lists.
//!
//! Its keys are serial numbers in one spelling, and an absence means "not revoked" only until the next list is due.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use crate::codec::{Invalid, Reader, ensure};
use crate::error::{Error, Result};
use crate::head::Head;

/// The name of the metadata entry that says which certificates the lists cover, and until when.
pub const COVERAGE: &str = "crl-coverage";

/// Whether the version holds revocation lists.
pub fn holds_lists(head: &Head) -> bool {
    head.metadata(COVERAGE).is_some()
}

/// The key of a serial number: its fewest bytes in upper-case hexadecimal, after a minus if it is negative.
///
/// ```
/// for spelling in ["0A1B", "a1b", "0x0a1b", "00:0a:1b", "0a 1b", "serial=0A1B", "2587 (0xa1b)"] {
///     assert_eq!(veriset_dictionary::crl::serial_key(spelling.as_bytes())?, b"0A1B");
/// }
/// # Ok::<(), veriset_dictionary::Error>(())
/// ```
///
/// # Errors
/// If the text is not a serial in hexadecimal. It would be proved absent, which reads as "not revoked".
pub fn serial_key(text: &[u8]) -> Result<Vec<u8>> {
    let (sign, digits) = sign_and_digits(text).filter(|(_, digits)| !digits.is_empty()).ok_or_else(no_serial)?;
    Ok(match digits.trim_start_matches('0') {
        "" => "00".to_owned(),
        odd if odd.len() % 2 == 1 => format!("{sign}0{odd}"),
        even => format!("{sign}{even}"),
    }
    .into_bytes())
}

/// As [`serial_key`], for the start of a serial: a prefix, or a bound of a range. Its digits are counted from the left.
pub fn serial_prefix(text: &[u8]) -> Result<Vec<u8>> {
    let (sign, digits) = sign_and_digits(text).ok_or_else(no_serial)?;
    let unpadded = digits.strip_prefix("00").filter(|rest| !rest.is_empty()).unwrap_or(&digits);
    Ok(format!("{sign}{unpadded}").into_bytes())
}

/// The time in which all of a version's lists are current.
#[derive(Debug, Default, PartialEq)]
pub struct Current {
    /// When the newest was made.
    pub from: Option<SystemTime>,
    /// When the first is due to be replaced, if one names a time.
    pub until: Option<SystemTime>,
}

/// When the version's lists are current. Without lists it has no bounds.
///
/// # Errors
/// If the coverage is damaged, or of a newer format.
pub fn current(head: &Head) -> Result<Current> {
    match head.metadata(COVERAGE) {
        None => Ok(Current::default()),
        Some([1, rest @ ..]) => Ok(read_current(Reader::new(rest))?),
        Some(_) => Err(Error::Unavailable("the revocation lists' coverage needs a newer Veriset".into())),
    }
}

fn read_current(mut reader: Reader<'_>) -> Result<Current, Invalid> {
    let time = |bytes: &[u8]| {
        let seconds = Duration::from_secs(u64::from_be_bytes(bytes.try_into().ok()?));
        UNIX_EPOCH.checked_add(seconds)
    };
    let (_issuer, _key) = (reader.bytes(usize::MAX)?, reader.bytes(usize::MAX)?);
    let mut current = Current::default();
    while !reader.rest().is_empty() {
        let (_scope, _number) = (reader.bytes(usize::MAX)?, reader.bytes(20)?);
        let (this_update, next_update) = (reader.bytes(8)?, reader.bytes(8)?);
        let (made, due) = (time(this_update), time(next_update));
        ensure(made.is_some() && due.is_none() == next_update.is_empty(), "the revocation lists' coverage is damaged")?;
        current = Current { from: current.from.max(made), until: current.until.into_iter().chain(due).min() };
    }
    Ok(current)
}

/// Takes off what OpenSSL, browsers and Windows put around the digits and between them.
fn sign_and_digits(text: &[u8]) -> Option<(&'static str, String)> {
    // Windows' certificate dialog copies an invisible left-to-right mark along with a serial.
    let text = str::from_utf8(text).ok()?.trim_matches(|c: char| c.is_whitespace() || c == '\u{200e}');
    let text = text.to_ascii_uppercase();
    let mut rest = text.strip_prefix("SERIAL=").unwrap_or(&text);
    if let Some((decimal, hexadecimal)) = rest.strip_suffix(')').and_then(|both| both.split_once(" (")) {
        rest = decimal.parse::<i128>().ok().map(|_| hexadecimal)?;
    }
    let (sign, rest) = rest.strip_prefix('-').map_or(("", rest), |rest| ("-", rest));
    let groups: Vec<&str> = rest.strip_prefix("0X").unwrap_or(rest).split([':', ' ', '-']).collect();
    // In `1:2:3` a digit could stand for a byte or for half of one.
    let are_whole = groups.len() == 1 || groups.iter().all(|group| !group.is_empty() && group.len() % 2 == 0);
    let digits = groups.concat();
    (are_whole && digits.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some((sign, digits))
}

fn no_serial() -> Error {
    Error::Input("this dictionary holds revocation lists, so a key is a serial in hexadecimal, such as 0A:1B".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_serial_has_one_key() {
        for (spellings, key) in [
            (&["0", "00", "-0", "00:00"][..], "00"),
            (&["5", "05", "0x5", "5 (0x5)"], "05"),
            (&["-5", "-05", "-0x05", "serial=-05", "-5 (-0x5)"], "-05"),
            (&["8001", "00:80:01", "80-01", "\u{200e}00 80 01\r"], "8001"),
        ] {
            for spelling in spellings {
                assert_eq!(serial_key(spelling.as_bytes()).unwrap(), key.as_bytes(), "{spelling}");
            }
        }
        for text in [&b""[..], b"-", b"0x", b"lost.pem", b"1:2:3", b"0a::1b", b"0a:", b"--5", b"a (0xb)", b"\x0a\x1b"] {
            assert!(serial_key(text).is_err(), "{}", text.escape_ascii());
        }
    }

    #[test]
    fn a_prefix_keeps_its_digits_in_place() {
        for (text, prefix) in [("", ""), ("-", "-"), ("0a1", "0A1"), ("00:80:01", "8001"), ("00", "00")] {
            assert_eq!(serial_prefix(text.as_bytes()).unwrap(), prefix.as_bytes());
        }
        assert!(serial_prefix(b"x").is_err());
    }

    #[test]
    fn the_first_list_to_fall_due_counts() {
        let scope = |next: &[u8]| [&[0, 0, 8][..], &[0; 8], &[next.len() as u8], next].concat();
        let of = |scopes: &[Vec<u8>]| {
            read_current(Reader::new(&[&[0, 0][..], &scopes.concat()].concat())).map(|found| found.until)
        };
        let [late, early] = [9u64, 7].map(|seconds| scope(&seconds.to_be_bytes()));
        assert_eq!(of(&[late, scope(&[]), early.clone()]), Ok(Some(UNIX_EPOCH + Duration::from_secs(7))));
        assert_eq!(of(&[scope(&[])]), Ok(None));
        assert!(of(&[scope(&[1])]).is_err() && of(&[scope(&[0xff; 8])]).is_err());
        assert!((1..early.len()).all(|length| of(&[early[..length].to_vec()]).is_err()));
    }
}
