//! The update message that all 21 schemes share: a draft, which begins with the edits, and then the signatures.

use crate::codec::{Invalid, Reader, ensure, put_bytes, put_number};
use crate::contents::{Contents, Tally};
use crate::scheme::{Edit, Edits, Mode, Observer};
use crate::{Error, Head, MAX_KEY, MAX_VALUE, Result};

const MAGIC: &[u8; 3] = b"VSU";
const FORMAT: u8 = 1;

/// The contents of the newest version.
pub(super) trait Held {
    fn get(&self, key: &[u8]) -> Option<&[u8]>;

    /// Every key, in order.
    fn keys(&self) -> Vec<&[u8]>;
}

/// An update message, up to where its signatures begin.
pub(super) fn frame(draft: &[u8]) -> Vec<u8> {
    let mut update = [&MAGIC[..], &[FORMAT]].concat();
    put_bytes(&mut update, draft);
    update
}

/// The draft and the signatures of an update message.
pub(super) fn split(update: &[u8]) -> Result<(&[u8], Reader<'_>)> {
    let mut reader = Reader::new(update);
    reader.format(MAGIC, FORMAT, "update")?;
    Ok((reader.bytes(usize::MAX)?, reader))
}

/// Starts a draft with those of `edits` that change anything, and reports them.
pub(super) fn write_edits(
    held: &impl Held,
    edits: &mut dyn Edits,
    mode: Mode,
    observer: Observer<'_>,
) -> Result<Vec<u8>> {
    let (mut count, mut list) = (0, Vec::new());
    let mut set = |key: &[u8], new: Option<&[u8]>| {
        let old = held.get(key);
        if old != new {
            observer(key, old, new);
            count += 1;
            put_bytes(&mut list, key);
            list.push(new.is_some().into());
            new.inspect(|value| put_bytes(&mut list, value));
        }
    };
    let mut unnamed = if mode == Mode::Replace { held.keys() } else { Vec::new() }.into_iter().peekable();
    let mut previous: Option<Vec<u8>> = None;
    while let Some((key, value)) = edits.peek() {
        if key.len() > MAX_KEY || value.is_some_and(|value| value.len() > MAX_VALUE) {
            return Err(Error::Input(format!("a key is limited to {MAX_KEY} bytes and a value to {MAX_VALUE}")));
        }
        if previous.as_deref() >= Some(key) {
            return Err(Error::Input("the keys of the edits must ascend strictly".into()));
        }
        while let Some(skipped) = unnamed.next_if(|&held| held < key) {
            set(skipped, None);
        }
        unnamed.next_if_eq(&key);
        set(key, value);
        key.clone_into(previous.get_or_insert_default());
        edits.advance()?;
    }
    unnamed.for_each(|skipped| set(skipped, None));

    let mut draft = Vec::with_capacity(list.len() + 16);
    put_number(&mut draft, count);
    draft.extend(list);
    Ok(draft)
}

/// Reads the edits at the start of a draft. Each must change what is `held`, so a version has only one such list.
pub(super) fn read_edits<'a>(
    held: &impl Held,
    draft: &mut Reader<'a>,
    observer: Observer<'_>,
) -> Result<Vec<Edit<'a>>, Invalid> {
    let mut edits: Vec<Edit<'a>> = Vec::new();
    for _ in 0..draft.number()? {
        let key = draft.bytes(MAX_KEY)?;
        let value = if draft.flag()? { Some(draft.bytes(MAX_VALUE)?) } else { None };
        ensure(edits.last().is_none_or(|&(last, _)| last < key), "an update's edits are out of order")?;
        let old = held.get(key);
        ensure(old != value, "an update has an edit that changes nothing")?;
        observer(key, old, value);
        edits.push((key, value));
    }
    Ok(edits)
}

/// Checks the count and the digest in `head`, given the contents `before` these edits.
pub(super) fn check_contents(
    held: &impl Held,
    edits: &[Edit<'_>],
    before: &Contents,
    head: &Head,
) -> Result<(), Invalid> {
    let mut tally = Tally::default();
    edits.iter().for_each(|&(key, value)| tally.record(key, held.get(key), value));
    ensure(tally.apply_to(before)? == head.fields().contents, "a head misstates the contents")
}
