//! A member built from files and from the state folder.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use veriset_base::{Error, Result, durable, files, state};
use veriset_handshake::{Error as HandshakeError, Group, Member, MemberBuilder, Pseudonym, RevocationList};

use crate::error::MeetError;
use crate::kept::KeptLists;
use crate::stored::{in_file, read_credential, read_list};

/// The settings of a [`Membership`]. Start from the default, and set what you need.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemberOptions {
    /// Files with revocation lists. A group that is given one matches nobody once its newest list has expired.
    pub revoked: Vec<PathBuf>,
    /// The member's own revocation list: pseudonyms that match in no group. It is not stored.
    pub refuse: Vec<Pseudonym>,
    /// How many groups the member appears to have.
    pub slots: usize,
    /// The state folder. The default is `VERISET_STATE_DIR`, or else the user's own.
    pub state: Option<PathBuf>,
}

/// The credentials of one pseudonym, with every revocation list that it has seen, as `veriset meet` uses them.
///
/// The newest list of each group is kept in the state folder, and applies from then on without being given again.
#[derive(Debug)]
pub struct Membership {
    /// `None` if there is no home folder.
    kept: Option<KeptLists>,
    current: Mutex<Current>,
    notes: Vec<String>,
    opened: Instant,
}

#[derive(Debug)]
struct Current {
    builder: MemberBuilder,
    member: Member,
    /// [`KeptLists::changes`] before the lists were read.
    changes: u64,
}

/// [`Membership::open`] and [`Membership::member`] as one call, for a member who meets at once.
pub fn load_member(
    credentials: &[impl AsRef<Path>],
    lists: &[impl AsRef<Path>],
    slots: usize,
    state: Option<&Path>,
) -> Result<Member> {
    let revoked = lists.iter().map(|path| path.as_ref().to_owned()).collect();
    let options = MemberOptions { revoked, refuse: Vec::new(), slots, state: state.map(Path::to_owned) };
    Membership::open(credentials, &options)?.member()
}

impl Default for MemberOptions {
    fn default() -> Self {
        Self { revoked: Vec::new(), refuse: Vec::new(), slots: Member::DEFAULT_SLOTS, state: None }
    }
}

impl Membership {
    /// Reads credentials as [`read_credential`] does, and keeps the lists that they carry or that `options` names.
    ///
    /// A list that is forged or forked, or that drops an entry, is an error of the kind `Verification`. One that has
    /// expired, or is older than the kept one, is `Stale`. Files that are damaged or do not go together are `Input`.
    pub fn open(credentials: &[impl AsRef<Path>], options: &MemberOptions) -> Result<Self> {
        let opened = Instant::now();
        let mut builder = read_credentials(credentials)?;
        options.refuse.iter().for_each(|peer| builder.refuse(peer));
        let mut given = BTreeSet::new();
        for path in &options.revoked {
            let list = read_list(path)?;
            given.insert(list.group_id());
            builder.add_list(list).map_err(in_file(path))?;
        }

        // Without a list that has to be kept, a member can do without a home folder, or with one that is read-only.
        let kept = match options.state.clone().map_or_else(state::folder, Ok) {
            Err(_) if given.is_empty() => None,
            folder => Some(KeptLists::new(&folder?)),
        };
        let (changes, mut notes) = (kept.as_ref().map_or(0, KeptLists::changes), Vec::new());
        if let Some(kept) = &kept {
            let lock = match builder.lists().next().map(|_| kept.lock()).transpose() {
                Err(_) if given.is_empty() => None,
                lock => lock?,
            };
            let groups: Vec<_> = builder.groups().map(|(group, list)| (group.clone(), list.cloned())).collect();
            for (group, ours) in groups {
                let is_given = given.contains(&group.id());
                notes.extend(reconcile(&mut builder, kept, lock.as_ref(), &group, ours, is_given)?);
            }
        }
        let member = builder.build(options.slots)?;
        for (group, _) in builder.lists().filter(|(_, list)| has_expired(list)) {
            let name = group.name();
            notes.push(format!(
                "the revocation list of the group {name:?} has expired; it still applies, but may lack newer entries"
            ));
        }
        Ok(Self { kept, current: Mutex::new(Current { builder, member, changes }), notes, opened })
    }

    /// The member as of now, with any list that another process has kept since. Call it for each meeting.
    ///
    /// Fails as [`Self::open`] does, but only if the state folder has changed.
    pub fn member(&self) -> Result<Member> {
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(kept) = &self.kept
            && let changes = kept.changes()
            && changes != current.changes
        {
            let mut builder = current.builder.clone();
            for group in current.member.groups() {
                if let Some(list) = kept.list(group)? {
                    builder.add_kept_list(list)?;
                }
            }
            if !builder.lists().eq(current.builder.lists()) {
                current.member = builder.build(current.member.slots())?;
            }
            (current.builder, current.changes) = (builder, changes);
        }
        Ok(current.member.clone())
    }

    /// [`Self::member`], for a process that the peer may have started, who could count the credentials by the time
    /// taken to load them. It returns no earlier than 50 ms, plus 1 ms a slot, after [`Self::open`] was called.
    pub fn member_after_pause(&self) -> Result<Member> {
        let member = self.member()?;
        std::thread::sleep(Duration::from_millis(50 + member.slots() as u64).saturating_sub(self.opened.elapsed()));
        Ok(member)
    }

    /// What the user should be told, such as that a kept list has expired.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }
}

fn read_credentials(sources: &[impl AsRef<Path>]) -> Result<MemberBuilder> {
    let (mut builder, mut folders) = (None, BTreeSet::new());
    for source in sources.iter().map(AsRef::as_ref) {
        let credential = read_credential(source)?;
        let start = || MemberBuilder::new(credential.pseudonym().clone(), credential.group().suite());
        builder.get_or_insert_with(start).add_credential(credential).map_err(in_file(source))?;
        if files::is_file_name(source) && folders.insert(durable::parent(source)) {
            durable::sweep(durable::parent(source));
        }
    }
    Ok(builder.ok_or(HandshakeError::NoCredentials)?)
}

/// Adds the group's kept list to `builder`, and keeps `ours` if it is newer. Gives a note if a list is missing.
fn reconcile(
    builder: &mut MemberBuilder,
    kept: &KeptLists,
    lock: Option<&File>,
    group: &Group,
    ours: Option<RevocationList>,
    is_given: bool,
) -> Result<Option<String>> {
    let (name, number) = (group.name(), ours.as_ref().map_or(0, RevocationList::number));
    let older = |seen| Error::from(MeetError::OlderList { group: name.to_owned(), given: number, seen });
    let mut kept_count = 0;
    if let Some(list) = kept.list(group)? {
        let seen = list.number();
        kept_count = list.count();
        builder.add_kept_list(list).map_err(in_file(&kept.list_path(group)))?;
        if is_given && number < seen {
            return Err(older(seen));
        } else if number <= seen {
            return Ok(None);
        }
    } else if let Some(seen) = kept.seen(group)? {
        let path = kept.seen_path(group);
        if is_given && number < seen.number {
            let hint = "give the newest list; if there is none of that number, this state file is damaged: delete it";
            return Err(older(seen.number).about(path.display()).with_hint(hint));
        } else if number < seen.number {
            return Ok(Some(format!(
                "an earlier release saw revocation list {} of the group {name:?}, but did not keep it; \
                 it does not apply until you give it, or a newer one, once more",
                seen.number
            )));
        } else if number == seen.number
            && ours.as_ref().is_some_and(|list| blake3::hash(list.to_text().as_bytes()) != seen.hash)
        {
            let error = in_file(&path)(HandshakeError::ConflictingLists(name.to_owned(), number));
            return Err(
                error.with_hint("either the authority signed both, or this state file is damaged and can be deleted")
            );
        }
    }
    // An expired list is kept only for the sake of new entries, so that it does not shut out a valid one.
    if let (Some(lock), Some(list)) = (lock, ours)
        && (!has_expired(&list) || list.count() > kept_count)
    {
        kept.store(lock, group, &list)?;
    }
    Ok(None)
}

fn has_expired(list: &RevocationList) -> bool {
    list.expires() <= SystemTime::now()
}
