//! Checks all of a store, from version 0 on.

use std::sync::Arc;

use veriset_dictionary::codec::{Invalid, ensure};
use veriset_dictionary::{Result, Trust, VerifiedHead};

use super::view::View;
use super::{Progress, about, check_versions};
use crate::record::MAX_RECORD;
use crate::storage::{CHECKPOINT, LATEST};
use crate::{Client, Record, State, Store};

#[derive(Debug)]
pub struct Audited {
    /// The newest head. Every version up to it has passed.
    pub head: VerifiedHead,
    /// What is amiss with the hints, though not false.
    pub notes: Vec<String>,
}

/// Establishes that `source` holds every version up to its newest, of whatever age, and that each is well formed,
/// signed, and follows truthfully from the one before.
pub fn audit(source: &Arc<Store>, trust: &Trust, state: Option<&State>, progress: Progress<'_>) -> Result<Audited> {
    // The hints are written last, so those read first are never ahead of an author that is publishing.
    let storage = source.storage();
    let (checkpoint, latest) = (storage.get(CHECKPOINT, 64 << 10)?, storage.get(LATEST, MAX_RECORD)?);
    let head = Client::new(source.clone(), trust.clone(), state).newest_of_any_age()?;
    let latest = latest.and_then(|bytes| Record::decode(&bytes).ok());
    let (mut checkpoint_version, mut latest_version) = (None, None);
    check_versions(source, &View::new(source.clone(), None), &head, None, progress, &mut |record| {
        if checkpoint.as_ref().is_some_and(|found| *found == record.checkpoint().as_bytes()) {
            checkpoint_version = Some(record.version());
        }
        if latest.as_ref() == Some(record) {
            latest_version = Some(record.version());
        }
        Ok(())
    })?;
    let false_hint = |invalid: Invalid| about(invalid.into(), storage);
    ensure(checkpoint.is_some() == checkpoint_version.is_some(), "the file `checkpoint` is not that of any version")
        .map_err(false_hint)?;
    ensure(latest.is_some() == latest_version.is_some(), "the file `latest` is not the record of any version")
        .map_err(false_hint)?;

    let note = |(name, version)| match version {
        None => Some(format!("the hint `{name}` is missing or damaged")),
        Some(version) => (version < head.version()).then(|| format!("the hint `{name}` is still at version {version}")),
    };
    let notes = [(CHECKPOINT, checkpoint_version), (LATEST, latest_version)].into_iter().filter_map(note).collect();
    Ok(Audited { head, notes })
}

#[cfg(test)]
mod tests {
    use veriset_dictionary::Error;
    use veriset_dictionary::scheme::{Edit, Mode};

    use super::*;
    use crate::world::{World, assert_invalid};
    use crate::{Publisher, Update};

    #[test]
    fn a_hint_may_lag_but_not_lie() {
        for hint in [CHECKPOINT, LATEST] {
            let (world, own) = (World::new(), format!("main/{hint}"));
            let notes = || {
                let audited = audit(&Arc::new(world.store("main")), &world.trust, None, &mut |_, _, _| Ok(()));
                audited.map(|audited| audited.notes)
            };
            ["main", "fork"].iter().for_each(|name| world.publish(&world.store(name), name).unwrap());
            world.copy(&own, "old");
            world.publish(&world.store("main"), "newer").unwrap();
            assert_eq!(notes(), Ok(vec![]));
            world.copy("old", &own);
            assert_eq!(notes(), Ok(vec![format!("the hint `{hint}` is still at version 1")]));
            world.copy(&format!("fork/{hint}"), &own);
            assert_invalid(notes(), &format!("the file `{hint}` is not"));
        }
    }

    #[test]
    fn progress_is_told_every_4096_changes_and_can_stop_a_version_halfway() {
        let (world, keys) = (World::new(), Vec::from_iter((0..8200_u16).map(u16::to_be_bytes)));
        let edits: Vec<Edit<'_>> = keys.iter().map(|key| (&key[..], Some(&[][..]))).collect();
        let (store, state) = (Arc::new(world.store("main")), world.forgetful());
        let publisher = Publisher::begin(&store, &world.key, &state, None).unwrap();
        publisher.publish(&mut &edits[..], Mode::Merge, Update::default()).unwrap();

        let mut told = Vec::new();
        let progress: Progress<'_> = &mut |version, newest, bytes| {
            told.push((version, newest, bytes > 4096));
            Ok(())
        };
        audit(&store, &world.trust, None, progress).unwrap();
        assert_eq!(told, [(0, 1, false), (1, 1, false), (1, 1, true), (1, 1, true)]);
        let stop = || Error::Input("stop".into());
        let outcome =
            audit(&store, &world.trust, None, &mut |_, _, bytes| if bytes > 0 { Err(stop()) } else { Ok(()) });
        assert_eq!(outcome.unwrap_err(), stop());
    }
}
