//! Fills a draft with what undoes the versions after an earlier one.

use veriset_base::{Error, Result};
use veriset_client::{Plan, Stored, Verifier, Version};
use veriset_dictionary::WITHDRAWS;
use veriset_dictionary::codec::ensure;
use veriset_dictionary::scheme::Mode;

use crate::draft::Draft;
use crate::sorter::Origin;
use crate::writer::Writer;

impl<'a> Draft<'a> {
    pub(crate) fn reverting(writer: Writer<'a>, version: u64) -> Result<Self> {
        let (store, engine, last) = (&writer.setup.store, writer.engine()?, writer.head().version());
        if version > last {
            return Err(Error::input(format!("there is no version {version}; the newest is {last}")));
        }
        let verifier = Verifier::stateless(&writer.trust).allow_stale(true);
        let newest = Version::open(&verifier, store.files().clone(), Plan { at: Some(last), ..Plan::default() })?;
        ensure(**newest.head() == *writer.head(), "the store now holds another head")?;
        let target = newest.at(version)?;

        let mut draft = Self::new(writer, Mode::Merge);
        let source = draft.rules.add_source(&format!("version {version}"), false)?;
        let mut restore = |key: &[u8], value: Option<&[u8]>| draft.push_checked(key, value, Origin::new(source, 0));
        if target.head().fields().scheme.is_paged() {
            for change in target.changes_from(&newest) {
                let change = change?;
                restore(change.key(), change.after())?;
            }
        } else {
            // The other schemes prove no changes, but they hold their table in memory anyway.
            let mut first_values = std::collections::BTreeMap::new();
            for later in version + 1..=last {
                let (before, record) = (store.record(later - 1)?, store.record(later)?);
                engine.audit(&**store, Some(&before), &record, &mut |key, old, _| {
                    first_values.entry(key.to_vec()).or_insert_with(|| old.map(<[u8]>::to_vec));
                })?;
            }
            first_values.iter().try_for_each(|(key, value)| restore(key, value.as_deref()))?;
        }
        let mut metadata = target.head().fields().metadata.clone();
        metadata.remove(WITHDRAWS);
        (draft.metadata, draft.restores) = (Some(metadata), Some(target.head().fields().contents));
        Ok(draft)
    }
}
