//! One pseudonym with its credentials and revocation lists, ready for any number of handshakes.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;
use subtle::{Choice, ConstantTimeEq};
use zeroize::Zeroizing;

use crate::codec::{Codec, codec};
use crate::credential::Credential;
use crate::error::{Error, Result};
use crate::group::{Group, GroupId};
use crate::limits::MAX_SLOTS;
use crate::pseudonym::{Padded, Pseudonym};
use crate::revocation::{RevocationList, seconds};
use crate::revoked::Revoked;
use crate::slot::Slot;
use crate::suite::Suite;

/// A pseudonym's groups, padded to a number of slots. A peer sees the pseudonym, the suite and the number of slots.
///
/// Clones share everything. Build a member before meeting anyone: unlike a handshake, that takes time that depends on
/// the groups.
#[derive(Clone)]
pub struct Member {
    pub(crate) holdings: Arc<Holdings>,
    /// The one peer that may match.
    only: Option<Padded>,
}

pub(crate) struct Holdings {
    pub(crate) pseudonym: Pseudonym,
    pub(crate) suite: Suite,
    /// Ordered by id, so that both sides take their shared groups in one order.
    pub(crate) slots: Vec<Slot>,
    pub(crate) groups: BTreeMap<GroupId, Group>,
    pub(crate) codec: Box<dyn Codec>,
    pub(crate) revoked: Revoked,
    refused: Vec<Padded>,
}

/// Gathers a [`Member`] piece by piece, so that the caller knows which piece an error is about.
#[derive(Clone, Debug)]
pub struct MemberBuilder {
    pseudonym: Pseudonym,
    suite: Suite,
    groups: BTreeMap<GroupId, Held>,
    refused: Vec<Padded>,
}

#[derive(Clone, Debug)]
struct Held {
    credential: Credential,
    /// The list with the highest number.
    list: Option<RevocationList>,
    /// Whether the group stops matching when that list expires.
    expires: bool,
}

impl Member {
    /// The number of slots to use without a reason for another. An unusual number marks its user.
    pub const DEFAULT_SLOTS: usize = 16;
    /// The most slots that either side may have.
    pub const MAX_SLOTS: usize = MAX_SLOTS;

    /// A member with at least one credential. See [`MemberBuilder`] for the checks, and for a member of no group.
    pub fn new(credentials: &[Credential], lists: &[RevocationList], slots: usize) -> Result<Self> {
        let first = credentials.first().ok_or(Error::NoCredentials)?;
        let mut builder = MemberBuilder::new(first.pseudonym().clone(), first.group().suite());
        credentials.iter().try_for_each(|credential| builder.add_credential(credential.clone()))?;
        lists.iter().try_for_each(|list| builder.add_list(list.clone()))?;
        builder.build(slots)
    }

    /// The same member, for meeting `peer` alone. Anyone else finds no shared group, and learns no more than a
    /// stranger.
    #[must_use]
    pub fn only_with(&self, peer: &Pseudonym) -> Self {
        Self { holdings: self.holdings.clone(), only: Some(peer.padded()) }
    }

    /// The pseudonym.
    pub fn pseudonym(&self) -> &Pseudonym {
        &self.holdings.pseudonym
    }

    /// The suite of all its groups.
    pub fn suite(&self) -> Suite {
        self.holdings.suite
    }

    /// The number of slots.
    pub fn slots(&self) -> usize {
        self.holdings.slots.len()
    }

    /// Its groups, ordered by id.
    pub fn groups(&self) -> impl ExactSizeIterator<Item = &Group> {
        self.holdings.groups.values()
    }

    /// Fails if a list from [`MemberBuilder::add_list`] has expired. From then on that group matches nobody,
    /// silently, since breaking off would tell the peer that we hold it.
    pub fn check_lists(&self) -> Result<()> {
        let now = seconds(SystemTime::now());
        match self.holdings.slots.iter().find(|slot| slot.expires <= now) {
            Some(slot) => Err(Error::ExpiredList(self.holdings.groups[&slot.ring.id].name().to_owned())),
            None => Ok(()),
        }
    }

    /// Whether `peer` may match at all. Our own pseudonym may not: it could be our own other session, reflected.
    pub(crate) fn admits(&self, peer: &Padded) -> Choice {
        let mut admitted = !peer.ct_eq(&self.pseudonym().padded()) & peer.ct_eq(self.only.as_ref().unwrap_or(peer));
        for refused in &self.holdings.refused {
            admitted &= !peer.ct_eq(refused);
        }
        admitted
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
        Self { pseudonym, suite, groups: BTreeMap::new(), refused: Vec::new() }
    }

    /// Adds a group, with the list that the credential carries. Fails for another pseudonym, another suite, or a group
    /// that is already there.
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
        self.groups.insert(group.id(), Held { list: credential.list().cloned(), credential, expires: false });
        Ok(())
    }

    /// Checks a list against its group's credential, which must be there already. Of a group's lists, the one with the
    /// highest number counts, and the group matches nobody once that one has expired. Keeping it from one run to the
    /// next is the caller's job.
    ///
    /// Fails with [`Error::ForeignList`], [`Error::ForgedList`], [`Error::ConflictingLists`] or
    /// [`Error::DroppedEntries`].
    pub fn add_list(&mut self, list: RevocationList) -> Result<()> {
        self.merge(list)?.expires = true;
        Ok(())
    }

    /// [`Self::add_list`] for a list kept from an earlier run. Revocation is for ever, so its entries apply even after
    /// it has expired, and its expiry alone does not stop the group from matching.
    pub fn add_kept_list(&mut self, list: RevocationList) -> Result<()> {
        self.merge(list).map(drop)
    }

    /// Treats `peer` as revoked in every group, whatever the authorities say.
    pub fn refuse(&mut self, peer: &Pseudonym) {
        self.refused.push(peer.padded());
    }

    /// Every group, with the list that counts if it has one.
    pub fn groups(&self) -> impl Iterator<Item = (&Group, Option<&RevocationList>)> {
        self.groups.values().map(|held| (held.credential.group(), held.list.as_ref()))
    }

    /// The lists that count, with their groups.
    pub fn lists(&self) -> impl Iterator<Item = (&Group, &RevocationList)> {
        self.groups().filter_map(|(group, list)| Some((group, list?)))
    }

    /// Pads the groups to `slots`. Fails if they do not fit, or as [`Member::check_lists`] does.
    pub fn build(&self, slots: usize) -> Result<Member> {
        if !(1..=Member::MAX_SLOTS).contains(&slots) {
            return Err(Error::InvalidSlots(slots));
        }
        let dummies =
            slots.checked_sub(self.groups.len()).ok_or(Error::TooManyGroups { groups: self.groups.len(), slots })?;
        let mut slots: Vec<_> = (0..dummies).into_par_iter().map(|_| Slot::dummy(self.suite)).collect();
        for held in self.groups.values() {
            let expiring = held.list.as_ref().filter(|_| held.expires);
            slots.push(Slot::real(&held.credential, expiring.map_or(u64::MAX, |list| list.expires)));
        }
        slots.sort_unstable_by_key(|slot| slot.ring.id);
        let holdings = Arc::new(Holdings {
            pseudonym: self.pseudonym.clone(),
            suite: self.suite,
            codec: codec(self.suite, &Zeroizing::new(slots.iter().map(Slot::index).collect::<Vec<_>>()))?,
            slots,
            groups: self.groups().map(|(group, _)| (group.id(), group.clone())).collect(),
            revoked: Revoked::new(&self.lists().map(|(_, list)| list).collect::<Vec<_>>()),
            refused: self.refused.clone(),
        });
        let member = Member { holdings, only: None };
        member.check_lists().map(|()| member)
    }

    fn merge(&mut self, list: RevocationList) -> Result<&mut Held> {
        let held = self.groups.get_mut(&list.group_id()).ok_or(Error::ForeignList)?;
        list.verify(held.credential.group())?;
        if let Some(other) = &held.list {
            list.check_consistent(other, held.credential.group())?;
        }
        if held.list.as_ref().is_none_or(|other| other.number() < list.number()) {
            held.list = Some(list);
        }
        Ok(held)
    }
}
