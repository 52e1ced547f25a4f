//! The outcome of a comparison, and what must be known about each side to give one.

use std::fmt;

use veriset_base::Result;

use crate::cause::Cause;

/// Whether two sides are equal, and what was compared. It displays as `equal: 2 rows, 3 columns`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Verdict {
    /// Whether they hold the same multiset.
    pub is_equal: bool,
    /// Whether the elements are rows, and not lines.
    pub has_rows: bool,
    /// How many elements each side has.
    pub counts: [i64; 2],
    /// How many columns of each side were read. It is zero for lines, and for a token or a sketch file.
    pub columns: [usize; 2],
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let describe = |count: i64, columns: usize| {
            let elements = counted(count, if self.has_rows { "row" } else { "line" });
            if columns == 0 { elements } else { format!("{elements}, {}", counted(columns as i64, "column")) }
        };
        let ([count_a, count_b], [columns_a, columns_b]) = (self.counts, self.columns);
        if self.is_equal {
            return write!(f, "equal: {}", describe(count_a, columns_a.max(columns_b)));
        }
        write!(f, "different: {} against {}", describe(count_a, columns_a), describe(count_b, columns_b))
    }
}

pub(crate) fn counted(count: i64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Where a side's elements came from. A token does not hold this, so that the same rows always give the same token.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    /// Whether some came from a token, from a file or a table, and from a list. With none, there is no recipe yet.
    pub(crate) token: bool,
    pub(crate) file: bool,
    pub(crate) list: bool,
    /// Whether some came from a format that has nulls of its own, or from a token with typed columns.
    pub(crate) typed: bool,
    /// The rows of empty cells that were skipped in what was added, less those in what was removed.
    pub(crate) empty_rows: i64,
    pub(crate) columns: usize,
    /// How many elements were removed as tokens, and so without being seen.
    pub(crate) removed_unseen: u64,
}

impl Origin {
    pub(crate) fn is_blank(self) -> bool {
        !(self.token || self.file || self.list)
    }

    /// The origin of the sum with a side of `count` elements, or of the difference if `sign` is negative.
    pub(crate) fn combined(self, other: Self, count: i64, sign: i64) -> Self {
        let removed = if sign < 0 && other.token { count.unsigned_abs() } else { 0 };
        Self {
            token: self.token || other.token,
            file: self.file || other.file,
            list: self.list || other.list,
            typed: self.typed || other.typed,
            empty_rows: self.empty_rows + sign * other.empty_rows,
            columns: self.columns.max(other.columns),
            removed_unseen: self.removed_unseen.saturating_add(other.removed_unseen).saturating_add(removed),
        }
    }
}

/// Fails if one side skipped rows of empty cells, the other is typed, and counting those rows could turn the verdict.
///
/// `could_make_equal` is asked about sides that differ. It gets the side that skipped rows, and their number.
pub(crate) fn check_empty_rows(
    origins: [Origin; 2],
    is_equal: bool,
    could_make_equal: impl FnOnce(usize, u64) -> Result<bool>,
) -> Result<()> {
    let excess = origins[0].empty_rows - origins[1].empty_rows;
    let (side, count) = (usize::from(excess < 0), excess.unsigned_abs());
    if count > 0 && origins[1 - side].typed && (is_equal || could_make_equal(side, count)?) {
        return Err(Cause::EmptyRows { count }.into());
    }
    Ok(())
}
