//! Recognizes the header where it comes again among the rows, as in exports that were joined.

use super::records::{Escapes, Span};

pub(super) struct Repeats {
    /// The header's names, in lower case unless there is only one.
    names: Vec<String>,
    /// For each first byte of a name, in either case, the lengths of such names as bits.
    lengths: Box<[u64; 256]>,
}

impl Repeats {
    pub(super) fn new(header: &[String]) -> Self {
        let mut lengths = Box::new([0; 256]);
        for name in header.iter().flat_map(|name| [name.clone(), name.to_lowercase(), name.to_uppercase()]) {
            if let Some(&first) = name.as_bytes().first() {
                lengths[usize::from(first)] |= 1 << name.len().min(63);
            }
        }
        // A space or a byte-order mark may come before a name, and quotes may be doubled in it.
        (lengths[usize::from(b' ')], lengths[0xef]) = (u64::MAX, u64::MAX);
        Self { names: header.iter().map(|name| comparable(name, header.len())).collect(), lengths }
    }

    /// If the row repeats the header, whether its columns are in another order.
    #[inline]
    pub(super) fn find(&self, data: &[u8], cells: &[Span]) -> Option<bool> {
        let may_be_name = |cell: &Span| match cell.raw(data).trim_ascii_end() {
            text @ [first, ..] => {
                cell.escapes != Escapes::None || self.lengths[usize::from(*first)] >> text.len().min(63) & 1 == 1
            }
            [] => true,
        };
        if cells.iter().all(may_be_name) { self.compare(data, cells) } else { None }
    }

    fn compare(&self, data: &[u8], cells: &[Span]) -> Option<bool> {
        let name = |cell: &Span| {
            let text = String::from_utf8_lossy(cell.text(data, &mut Vec::new())).into_owned();
            // After a byte-order mark, a quotation mark does not open a cell.
            let text = text.strip_prefix('\u{feff}').map_or(&*text, |marked| marked.trim_matches('"'));
            comparable(text.trim(), cells.len())
        };
        if !self.names.contains(&name(&cells[0])) {
            return None;
        }
        let mut found: Vec<_> = cells.iter().map(name).collect();
        if found == self.names {
            return Some(false);
        }
        let mut names = self.names.clone();
        found.sort_unstable();
        names.sort_unstable();
        (found == names).then_some(true)
    }
}

/// A table of one column may well hold its own name in another case.
fn comparable(name: &str, width: usize) -> String {
    if width == 1 { name.to_owned() } else { name.to_lowercase() }
}
