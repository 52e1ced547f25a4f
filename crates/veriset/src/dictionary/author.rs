//! The author of a dictionary.

use std::ffi::OsStr;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use veriset_dictionary::scheme::Mode;
use veriset_store::{Publisher, State, Store, Update};

use super::{Draft, Head, SecretKey, Trust};
use crate::Result;
use crate::records::Metadata;

/// Signs the versions of the dictionary in one store.
///
/// An author does not trust its store. It remembers the last head that it signed, in its state folder, and refuses a
/// store that is behind that head or has another.
pub struct Author {
    store: Store,
    key: SecretKey,
    state: Option<State>,
    trust: Option<Trust>,
}

/// What a publish did.
#[derive(Debug)]
pub struct Published(pub(super) veriset_store::Published);

impl Author {
    /// The author of the store at `location`: a folder, or `s3://BUCKET/PREFIX`. Nothing is read yet.
    ///
    /// # Errors
    /// If `location` is malformed, or of a kind that this build cannot reach.
    pub fn new(location: impl AsRef<OsStr>, key: SecretKey) -> Result<Self> {
        Ok(Self { store: veriset_store::open_store(location.as_ref())?, key, state: None, trust: None })
    }

    /// Keeps the author's memory here instead of in `VERISET_STATE_DIR` or the user's state folder.
    #[must_use]
    pub fn state_folder(self, folder: impl Into<PathBuf>) -> Self {
        Self { state: Some(State::at(folder.into())), ..self }
    }

    /// Refuses any dictionary but this one. A key that signs several needs it, or a store could swap them.
    #[must_use]
    pub fn only(self, trust: &Trust) -> Self {
        Self { trust: Some(trust.clone()), ..self }
    }

    /// Makes version 0, which is empty, and returns the trust line for clients.
    ///
    /// The trust line starts with `name`, and a random id is added. `scheme` is one of [`schemes`](super::schemes),
    /// with any options, as in `tuple-spec:generations=3`.
    ///
    /// # Errors
    /// If the store holds a dictionary already, the scheme is unknown, or the name is not 1 to 222 bytes without
    /// spaces, plus signs or control codes.
    pub fn init(&self, name: &str, scheme: &str) -> Result<Trust> {
        Ok(Publisher::init(&self.store, &self.key, &self.state()?, name, scheme)?)
    }

    /// Starts a version that holds only what the draft is given.
    ///
    /// This and every other way to make a version first wait for any [`Draft`] of this dictionary that shares the
    /// state folder, even one on this thread, and then finish any version that a crash left claimed.
    pub fn replace(&self) -> Result<Draft<'_>> {
        Ok(Draft::new(self.begin()?, Mode::Replace, self.store.storage().local_path()))
    }

    /// Starts a version that keeps every entry which the draft does not change or remove.
    pub fn merge(&self) -> Result<Draft<'_>> {
        Ok(Draft::new(self.begin()?, Mode::Merge, self.store.storage().local_path()))
    }

    /// Makes a version with the same contents and a new time. `None` keeps the last validity period, and zero ends
    /// the expiry.
    pub fn refresh(&self, valid_for: Option<Duration>) -> Result<Published> {
        let update = Update { validity: valid_for, always: true, ..Update::default() };
        Ok(Published(self.begin()?.publish(&mut &[][..], Mode::Merge, update)?))
    }

    /// Makes a version with the same contents that hands the dictionary over to `new_key`.
    ///
    /// Old trust lines go on working. Give new clients [`Published::trust`], under which the old key signs
    /// no head. With a `tuple*` or `acc*` scheme it can still forge answers about the versions that it signed.
    ///
    /// # Errors
    /// If `new_key` has signed this dictionary before, or it has had 1,024 keys. After an I/O error keep both keys:
    /// the rotation may be claimed, and then only the same call can finish it.
    pub fn rotate(&self, new_key: &SecretKey) -> Result<Published> {
        Ok(Published(Publisher::rotate(&self.store, &self.key, &self.state()?, self.trust.as_ref(), new_key)?))
    }

    fn begin(&self) -> Result<Publisher<'_>> {
        let publisher = Publisher::begin(&self.store, &self.key, &self.state()?, self.trust.as_ref())?;
        publisher.verified_head()?.check_understood(Metadata::NAMES)?;
        Ok(publisher)
    }

    fn state(&self) -> Result<State> {
        self.state.clone().map_or_else(|| veriset_base::state::folder().map(State::at), Ok)
    }
}

impl fmt::Debug for Author {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Author").field("store", &self.store.storage().to_string()).finish_non_exhaustive()
    }
}

impl Published {
    /// The newest head, which is the one from before if nothing changed.
    pub fn head(&self) -> &Head {
        &self.0.head
    }

    /// The trust line of the key that signs the dictionary now.
    pub fn trust(&self) -> Trust {
        self.0.head.trust()
    }

    /// Whether a version was made.
    pub fn is_new(&self) -> bool {
        self.0.new
    }

    /// How many keys were absent and are now present.
    pub fn added(&self) -> u64 {
        self.0.added
    }

    /// How many keys have another value.
    pub fn changed(&self) -> u64 {
        self.0.changed
    }

    /// How many keys were present and are now absent.
    pub fn removed(&self) -> u64 {
        self.0.removed
    }

    /// What went wrong after the version was committed. The version stands.
    pub fn warning(&self) -> Option<&str> {
        self.0.warning.as_deref()
    }
}
