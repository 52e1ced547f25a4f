//! How far apart two numbers or times may be. The arithmetic is exact, so 1.01 and 1 are within 0.01.

use std::fmt::{self, Display};
use std::str::FromStr;

use num_bigint::BigInt;
use veriset_base::{Error, Result, period, shown};
use veriset_records::{Cell, ColumnType, Kind};

/// Far beyond any float. Numbers with more digits or a larger exponent are close to nothing.
const MAX_DIGITS: usize = 5000;

/// A difference that does not count, parsed from text: an amount such as `0.01`, a share of the larger value such as
/// `0.5%`, or a length of time such as `1ms`. Values that are exactly that far apart are within it.
#[derive(Clone, Debug)]
pub struct Tolerance {
    text: String,
    measure: Measure,
}

#[derive(Clone, Debug)]
enum Measure {
    Amount(Number),
    Percent(Number),
    Nanoseconds(u128),
}

/// Digits, times ten to an exponent.
#[derive(Clone, Debug)]
struct Number(BigInt, i32);

impl Tolerance {
    /// Whether it can apply to a column of this kind. Text may hold anything.
    pub(crate) fn suits(&self, kind: Kind) -> bool {
        match self.measure {
            Measure::Nanoseconds(_) => matches!(kind, Kind::Text | Kind::Date | Kind::Timestamp | Kind::Interval),
            _ => matches!(kind, Kind::Text | Kind::Integer | Kind::Decimal | Kind::Float),
        }
    }

    /// Whether the cells are within it. `None` unless both are numbers, or both times, as it needs.
    pub(crate) fn covers(&self, a: &Cell<'_>, b: &Cell<'_>) -> Option<bool> {
        let (amount, is_share) = match &self.measure {
            Measure::Amount(amount) => (amount, false),
            Measure::Percent(share) => (share, true),
            Measure::Nanoseconds(most) => {
                let as_kind = |kind| {
                    let time = |cell: &Cell<'_>| ColumnType::of(kind).nanoseconds(cell.text);
                    Some(time(a)?.abs_diff(time(b)?) <= *most)
                };
                return as_kind(Kind::Timestamp).or_else(|| as_kind(Kind::Interval));
            }
        };
        let (a, b) = (Number::parse(a.text)?, Number::parse(b.text)?);
        let exponent = a.1.min(b.1);
        let (a, b) = (a.scaled(exponent), b.scaled(exponent));
        let gap = Number((&a - &b).magnitude().clone().into(), exponent);
        let limit = match is_share {
            true => {
                &Number(BigInt::from(a.magnitude().max(b.magnitude()).clone()) * &amount.0, exponent + amount.1 - 2)
            }
            false => amount,
        };
        let exponent = gap.1.min(limit.1);
        Some(gap.scaled(exponent) <= limit.scaled(exponent))
    }
}

impl Number {
    fn parse(text: &str) -> Option<Self> {
        let text = ColumnType::of(Kind::Decimal).canonical(text).filter(|text| text.len() <= MAX_DIGITS)?;
        let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let exponent =
            exponent.parse::<i32>().ok().filter(|exponent| exponent.unsigned_abs() as usize <= MAX_DIGITS)?;
        Some(Self([whole, fraction].concat().parse().ok()?, exponent - fraction.len() as i32))
    }

    /// The digits under an exponent that is no greater than its own.
    fn scaled(&self, exponent: i32) -> BigInt {
        &self.0 * BigInt::from(10).pow(self.1.abs_diff(exponent))
    }
}

impl FromStr for Tolerance {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let number = |text: &str| Number::parse(text).filter(|number| number.0 >= BigInt::ZERO);
        let measure = match text.strip_suffix('%') {
            Some(share) => number(share).map(Measure::Percent),
            None => number(text)
                .map(Measure::Amount)
                .or(period::parse(text).ok().map(|time| Measure::Nanoseconds(time.as_nanos()))),
        };
        let refusal = || Error::input(format!("{} is not a tolerance such as 0.01, 0.5% or 1ms", shown(text)));
        Ok(Self { text: text.into(), measure: measure.ok_or_else(refusal)? })
    }
}

impl Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
