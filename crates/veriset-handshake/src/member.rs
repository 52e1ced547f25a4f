//! One pseudonym with its credentials and revocation lists, ready for any number of handshakes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;
use zeroize::Zeroizing;

use crate::revocation::seconds;
use crate::revoked::Revoked;
use crate::slot::Slot;
use crate::{Codec, Credential, Error, FirstMessage, Group, GroupId, Pseudonym, Result, RevocationList, Suite, codec};

/// A pseudonym's groups, padded to a number of slots. A peer sees the pseudonym, the suite and the number of slots.
///
/// Clones share everything. Build a member before meeting anyone: unlike a handshake, that takes time that depends on
/// the groups.
#[derive(Clone)]
pub struct Member(pub(crate) Arc<Holdings>);

pub(crate) struct Holdings {
    pub(crate) pseudonym: Pseudonym,
    pub(crate) suite: Suite,
    /// Ordered by id, so that both sides take their shared groups in one order.
    pub(crate) slots: Vec<Slot>,
    pub(crate) groups: BTreeMap<GroupId, Group>,
    pub(crate) codec: Box<dyn Codec>,
    pub(crate) revoked: Revoked,
}

/// Gathers a [`Member`] piece by piece, so that an error can be laid at one piece's door.
#[derive(Clone, Debug)]
pub struct MemberBuilder {
    pseudonym: Pseudonym,
    suite: Suite,
    groups: BTreeMap<GroupId, (Credential, Option<RevocationList>)>,
}

impl Member {
    /// The number of slots to use without a reason for another. An unusual number marks its user.
    pub const DEFAULT_SLOTS: usize = 16;
    /// The most slots that either side may have.
    pub const MAX_SLOTS: usize = 1024;

    /// A member with at least one credential. See [`MemberBuilder`] for the checks, and for a member of no group.
    pub fn new(credentials: &[Credential], lists: &[RevocationList], slots: usize) -> Result<Self> {
        let first = credentials.first().ok_or(Error::NoCredentials)?;
        let mut builder = MemberBuilder::new(first.pseudonym().clone(), first.group().suite());
        credentials.iter().try_for_each(|credential| builder.add_credential(credential.clone()))?;
        lists.iter().try_for_each(|list| builder.add_list(list.clone()))?;
        builder.build(slots)
    }

    /// Computes the first message of one handshake, in either role, on all cores. That is about half of the
    /// handshake's work, and can be done before a peer turns up. Do not let a forked process use it too.
    pub fn prepare(&self) -> FirstMessage {
        FirstMessage::new(self)
    }

    /// The pseudonym.
    pub fn pseudonym(&self) -> &Pseudonym {
        &self.0.pseudonym
    }

    /// The suite of all its groups.
    pub fn suite(&self) -> Suite {
        self.0.suite
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.0.slots.len()
    }

    /// Its groups, ordered by id.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &Group> {
        self.0.groups.values()
    }

    /// Fails if a revocation list has expired. From then on that group matches nobody, silently, since breaking off
    /// would tell the peer that we hold it.
    pub fn check_lists(&self) -> Result<()> {
        let now = seconds(SystemTime::now());
        match self.0.slots.iter().find(|slot| slot.expires <= now) {
            Some(slot) => Err(Error::ExpiredList(self.0.groups[&slot.ring.id].name().to_owned())),
            None => Ok(()),
        }
    }
}

impl fmt::Debug for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Member")
            .field("pseudonym", self.pseudonym())
            .field("slots", &self.slots())
            .finish_non_exhaustive()
    }
}

impl MemberBuilder {
    /// Starts with no groups. A member without any can still meet others, and looks like any member.
    pub fn new(pseudonym: Pseudonym, suite: Suite) -> Self {
        Self { pseudonym, suite, groups: BTreeMap::new() }
    }

    /// Fails for another pseudonym, another suite, or a group that is already there.
    pub fn add_credential(&mut self, credential: Credential) -> Result<()> {
        let group = credential.group();
        if *credential.pseudonym() != self.pseudonym {
            return Err(Error::MixedPseudonyms {
                expected: self.pseudonym.clone(),
                found: credential.pseudonym().clone(),
            });
        }
        if group.suite() != self.suite {
            return Err(Error::MixedSuites { expected: self.suite, found: group.suite() });
        }
        if self.groups.contains_key(&group.id()) {
            return Err(Error::DuplicateGroup(group.name().to_owned()));
        }
        self.groups.insert(group.id(), (credential, None));
        Ok(())
    }

    /// Checks a list against its group's credential, which must be there already. Of a group's lists, the one with the
    /// highest number counts. Remembering that number from one run to the next is the caller's job.
    ///
    /// Fails with [`Error::ForeignList`], [`Error::ForgedList`] or [`Error::ConflictingLists`].
    pub fn add_list(&mut self, list: RevocationList) -> Result<()> {
        let (credential, held) = self.groups.get_mut(&list.group_id()).ok_or(Error::ForeignList)?;
        list.verify(credential.group())?;
        match held {
            Some(held) if held.number() == list.number() && *held != list => {
                return Err(Error::ConflictingLists(credential.group().name().to_owned(), list.number()));
            }
            Some(held) if held.number() >= list.number() => {}
            _ => *held = Some(list),
        }
        Ok(())
    }

    /// The lists that count, with their groups.
    pub fn lists(&self) -> impl Iterator<Item = (&Group, &RevocationList)> {
        self.groups.values().filter_map(|(credential, list)| Some((credential.group(), list.as_ref()?)))
    }

    /// Pads the groups to `slots`. Fails if they do not fit, or if a list that counts has expired.
    pub fn build(&self, slots: usize) -> Result<Member> {
        if !(1..=Member::MAX_SLOTS).contains(&slots) {
            return Err(Error::InvalidSlots(slots));
        }
        let dummies =
            slots.checked_sub(self.groups.len()).ok_or(Error::TooManyGroups { groups: self.groups.len(), slots })?;
        let mut slots: Vec<_> = (0..dummies).into_par_iter().map(|_| Slot::dummy(self.suite)).collect();
        for (credential, list) in self.groups.values() {
            slots.push(Slot::real(credential, list.as_ref().map_or(u64::MAX, |list| list.expires)));
        }
        slots.sort_unstable_by_key(|slot| slot.ring.id);
        let member = Member(Arc::new(Holdings {
            pseudonym: self.pseudonym.clone(),
            suite: self.suite,
            codec: codec(self.suite, &Zeroizing::new(slots.iter().map(Slot::index).collect::<Vec<_>>()))?,
            slots,
            groups: self.groups.iter().map(|(id, (credential, _))| (*id, credential.group().clone())).collect(),
            revoked: Revoked::new(&self.lists().map(|(_, list)| list).collect::<Vec<_>>()),
        }));
        member.check_lists().map(|()| member)
    }
}
