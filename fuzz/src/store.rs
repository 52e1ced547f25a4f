//! The history as the files of a store, and the five roles that read such files.

use std::fmt::{self, Display};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, SystemTime};

use bytes::Bytes;
use veriset::dictionary::{Author, Fetcher, Listed, Mirroring, Storage, Store, Verifier, Version};
use veriset::{Error, Result};
use veriset_client::Plan;
use veriset_client::layout::segment_named;
use veriset_dictionary::{Head, SecretKey, Trust};
use veriset_store::{audit, compact, mirror};

use crate::history::{self, KEYS, Model, ROTATION, VERSIONS, secret};
use crate::{Input, scratch};

/// One scheme for each way of filing a version.
pub const SCHEMES: [&str; 5] = ["paged", "treap-pathcopy", "tuple-ss", "tuple-spec-lw", "acc-spec-ss:bits=2048"];

/// In the order of their making, since the names of segments are random.
#[derive(Clone, Default)]
pub struct Files(pub Vec<(String, Bytes)>);

impl Files {
    pub fn get(&self, name: &str) -> Option<&Bytes> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, bytes)| bytes)
    }

    pub fn set(&mut self, name: &str, bytes: Vec<u8>) {
        match self.0.iter_mut().find(|(own, _)| own == name) {
            Some((_, old)) => *old = bytes.into(),
            None => self.0.push((name.to_owned(), bytes.into())),
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.0.retain(|(own, _)| own != name);
    }

    pub fn names(&self, prefix: &str) -> Vec<String> {
        self.0.iter().map(|(name, _)| name.clone()).filter(|name| name.starts_with(prefix)).collect()
    }

    /// The files with pages, updates or packed records.
    pub fn segments(&self) -> Vec<String> {
        self.names("")
            .into_iter()
            .filter(|name| name.starts_with("segments/") || segment_named(name).is_some())
            .collect()
    }

    /// Edits one of the segments, with another as the donor.
    pub fn edit_segment(&mut self, input: &mut Input<'_>) {
        let names = self.segments();
        let (name, donor) = (input.pick(&names), input.pick(&names));
        self.set(name, input.edit(self.get(name).unwrap(), self.get(donor).unwrap()));
    }

    pub fn open(self) -> Store {
        Shared::new(self).store()
    }
}

/// Files that a store writes to, and that can still be looked at.
#[derive(Clone)]
pub struct Shared(Arc<Mutex<Files>>);

impl Shared {
    pub fn new(files: Files) -> Self {
        Self(Arc::new(Mutex::new(files)))
    }

    pub fn store(&self) -> Store {
        Store::new(self.clone())
    }

    pub fn files(&self) -> Files {
        self.0.lock().unwrap().clone()
    }
}

impl Fetcher for Shared {
    fn get(&self, name: &str, limit: usize) -> Result<Option<Bytes>> {
        match self.0.lock().unwrap().get(name) {
            Some(bytes) if bytes.len() > limit => Err(Error::unavailable("a file is over its limit")),
            found => Ok(found.cloned()),
        }
    }
}

impl Storage for Shared {
    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn create(&self, name: &str, bytes: &[u8]) -> Result<bool> {
        if self.get(name, usize::MAX)?.is_some() { Ok(false) } else { self.replace(name, bytes).map(|()| true) }
    }

    fn replace(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.0.lock().unwrap().set(name, bytes.to_vec());
        Ok(())
    }

    fn swap(&self, name: &str, old: Option<&[u8]>, new: &[u8]) -> Result<bool> {
        if self.get(name, usize::MAX)?.as_deref() == old { self.replace(name, new).map(|()| true) } else { Ok(false) }
    }

    fn list(&self, folder: &str) -> Result<Vec<Listed>> {
        let files = self.files().0.into_iter().filter(|(name, _)| name.split_once('/').unwrap_or_default().0 == folder);
        Ok(files
            .map(|(name, bytes)| Listed { name, bytes: bytes.len() as u64, modified: SystemTime::UNIX_EPOCH })
            .collect())
    }

    fn remove(&self, name: &str) -> Result<()> {
        self.0.lock().unwrap().remove(name);
        Ok(())
    }
}

impl Display for Shared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("memory")
    }
}

pub struct Stored {
    pub trust: Trust,
    /// The newest version's.
    pub key: SecretKey,
    /// The store as each version left it.
    pub versions: Vec<Files>,
    pub models: Vec<Model>,
    /// The head that [`Stored::publish`] makes on the undamaged store.
    next: OnceLock<Head>,
}

#[derive(Clone, Copy)]
pub enum Role {
    Client,
    Auditor,
    Mirror,
    Author,
    Compactor,
}

pub const ROLES: [Role; 5] = [Role::Client, Role::Auditor, Role::Mirror, Role::Author, Role::Compactor];

impl Stored {
    /// The store in `SCHEMES[index]`, which is made once.
    pub fn of(index: usize) -> &'static Self {
        static ALL: [OnceLock<Stored>; SCHEMES.len()] = [const { OnceLock::new() }; SCHEMES.len()];
        ALL[index].get_or_init(|| Self::new(SCHEMES[index]))
    }

    pub fn files(&self) -> Files {
        self.versions[VERSIONS - 1].clone()
    }

    /// The `paged` store after a compaction, with the files that it retired still there.
    pub fn compacted() -> Files {
        static FILES: OnceLock<Files> = OnceLock::new();
        let make = || {
            let (stored, shared) = (Self::of(0), Shared::new(Self::of(0).files()));
            compact(&shared.store(), &stored.trust, Duration::from_secs(3600), &mut |_| Ok(())).unwrap();
            shared.files()
        };
        FILES.get_or_init(make).clone()
    }

    /// Reads `files`, which anybody but the author may have changed, in one role.
    pub fn examine(&self, files: Files, role: Role, version: usize) -> Option<()> {
        let (store, verifier, quiet) = (files.open(), Verifier::stateless(&self.trust), &mut |_| Ok(()));
        match role {
            // Each question may fail alone, and none may be answered falsely.
            Role::Client => self.ask(&store, version).ok()?.into_iter().collect::<Result<()>>().ok()?,
            Role::Auditor => {
                let head = audit(store.files(), &verifier, 0, quiet).ok()?.head().clone();
                self.require_answers(&store, version.min(head.version() as usize));
            }
            Role::Mirror => {
                let copy = Shared::new(Files::default());
                let head = mirror(store.files(), &copy.store(), &verifier, None, Mirroring::default(), quiet)
                    .ok()?
                    .head()
                    .clone();
                audit(copy.store().files(), &verifier, 0, quiet).expect("a copy passes the audit");
                self.require_answers(&copy.store(), version.min(head.version() as usize));
            }
            Role::Compactor => {
                compact(&store, &self.trust, Duration::ZERO, quiet).ok()?;
                self.ask(&store, version).ok()?.into_iter().collect::<Result<()>>().ok()?;
            }
            Role::Author => {
                let made = self.publish(store).ok()?;
                let due = self.next.get_or_init(|| self.publish(self.files().open()).unwrap());
                let signed = |head: &Head| (head.fields().root.clone(), head.fields().contents, head.fields().history);
                assert_eq!(signed(&made), signed(due), "a damaged store changed what the author signs");
            }
        }
        Some(())
    }

    /// The newest version of `store`, for a client that remembers nothing.
    pub fn newest(&self, store: &Store) -> Result<Version> {
        Version::open(&Verifier::stateless(&self.trust), store.files().clone(), Plan::default())
    }

    /// The author of the newest version. It remembers that version and nothing of earlier runs.
    pub fn author(&self, store: Store) -> Author {
        let (folder, key) =
            (scratch::folder("author"), SecretKey::from_text(&self.key.to_text()).expect("its own text"));
        let newest = self.newest(&self.files().open()).expect("the honest store");
        let memory = veriset_store::StateFolder::at(&folder);
        veriset_client::Remembered::of_author(&memory, &self.trust)
            .swap(None, newest.head().anchor())
            .expect("a folder");
        Author::of_store(store, key).state_folder(folder)
    }

    fn require_answers(&self, store: &Store, version: usize) {
        let answered = self.ask(store, version).and_then(|outcomes| outcomes.into_iter().collect::<Result<()>>());
        answered.expect("a store that passed the audit answers everything");
    }

    /// Asks every kind of question, and holds each answer against the model.
    fn ask(&self, store: &Store, version: usize) -> Result<Vec<Result<()>>> {
        let newest = self.newest(store)?;
        let (snapshot, model) = (newest.at(version as u64)?, &self.models[version]);
        let get =
            |keys: &[&[u8]]| snapshot.get_many(keys).map(|answers| history::assert_answers(&answers, keys, model));
        let log = snapshot.log().collect::<Result<Vec<_>>>().map(|heads| assert_eq!(heads.len(), version + 1));
        let mut outcomes = vec![get(&KEYS), get(&[b"a"]), log];
        if snapshot.head().scheme() == "paged" {
            let range = snapshot.page(b"", None, 1000);
            outcomes.push(range.map(|page| history::assert_range(&page.items, b"", page.next.as_deref(), model)));
            let changes = newest.at(1).and_then(|base| snapshot.changes_from(&base).collect::<Result<Vec<_>>>());
            outcomes
                .push(changes.map(|changes| history::assert_changes(&changes, b"", None, [&self.models[1], model])));
            let past = &self.models[..=version];
            outcomes.push(snapshot.history(b"a").map(|answers| history::assert_history(&answers, b"a", 0, past)));
        }
        Ok(outcomes)
    }

    /// Goes back to the contents of version 1.
    fn publish(&self, store: Store) -> Result<Head> {
        replace(&self.author(store), &self.models[1])
    }

    fn new(scheme: &str) -> Self {
        let (shared, state) = (Shared::new(Files::default()), scratch::folder("author"));
        let author = |seed| Author::of_store(shared.store(), secret(seed)).state_folder(&state);
        let (mut seed, models) = (0, history::models(scheme));
        let trust = author(0).init("fuzz", scheme).unwrap();
        let mut versions = vec![shared.files()];
        for (version, model) in models.iter().enumerate().skip(1) {
            if version == ROTATION && history::rotates(scheme) {
                author(0).rotate(&secret(1)).unwrap();
                seed = 1;
            } else if replace(&author(seed), model).unwrap().version() < version as u64 {
                author(seed).refresh(None).unwrap();
            }
            versions.push(shared.files());
        }
        Self { trust, key: secret(seed), versions, models, next: OnceLock::new() }
    }
}

fn replace(author: &Author, model: &Model) -> Result<Head> {
    let mut draft = author.replace()?.allow_empty(true).max_removed("100%".parse()?);
    for (key, value) in history::edits(model) {
        draft.insert(key, value.unwrap_or_default())?;
    }
    Ok(draft.publish()?.head().clone())
}
