//! The ways in which a value of a declared type may be written.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Spelling {
    Standard,
    Comma,
    DayFirst,
    MonthFirst,
    Unix,
    UnixMillis,
}
