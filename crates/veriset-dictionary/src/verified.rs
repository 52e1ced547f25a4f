//! A head that has been checked, and everything that can be proved under it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use crate::codec::{Invalid, Reader, ensure};
use crate::log::{Log, verify_ancestor};
use crate::signed::SignedHead;
use crate::{Answer, Change, Error, Head, MAX_KEY, PublicKey, Result, Trust, paged};

/// A head that the trusted author signed, or that is in the log of one that the author signed.
///
/// It dereferences to its [`Head`]. Cloning is cheap.
#[derive(Clone, Debug)]
pub struct VerifiedHead {
    head: Arc<Head>,
    anchor: Arc<Anchor>,
}

/// How far an author's clock may be ahead of a client's that limits a head's age.
const CLOCK_SKEW: Duration = Duration::from_secs(300);

/// The signed head that the trust comes from.
#[derive(Debug)]
struct Anchor {
    signed: SignedHead,
    signers: Vec<(u64, PublicKey)>,
}

/// Part of a long answer.
#[derive(Debug)]
pub struct Page<T> {
    /// In key order. Nothing before `next` is left out.
    pub items: Vec<T>,
    /// The key to go on from, or `None` if this is the end.
    pub next: Option<Vec<u8>>,
}

/// Part of a key's history.
#[derive(Debug)]
pub struct HistoryPage {
    /// Each version that changed the key, newest first.
    pub items: Vec<Answer>,
    /// The version to go on from, or `None` if there was no earlier change.
    pub next: Option<VerifiedHead>,
}

impl std::ops::Deref for VerifiedHead {
    type Target = Head;

    fn deref(&self) -> &Head {
        &self.head
    }
}

#[doc(hidden)]
impl VerifiedHead {
    /// Checks the signatures. Freshness and consistency with what was seen before are checked apart.
    pub fn new(signed: SignedHead, trust: &Trust) -> Result<Self> {
        signed.check(trust)?;
        let (head, signers) = (Arc::new(signed.head().clone()), signed.signers());
        Ok(Self { head, anchor: Arc::new(Anchor { signed, signers }) })
    }

    /// The signed head that this one was proved under, which may be itself.
    pub fn anchor(&self) -> &SignedHead {
        &self.anchor.signed
    }

    /// The key that signs `version`, as far as the anchor knows.
    pub fn signer_at(&self, version: u64) -> &PublicKey {
        let signers = &self.anchor.signers;
        // The first signer starts at version 0, so the partition point is at least 1.
        &signers[signers.partition_point(|(since, _)| *since <= version) - 1].1
    }

    /// Fails if this head has expired or is older than `max_age`.
    pub fn check_fresh(&self, now: SystemTime, max_age: Option<Duration>) -> Result<()> {
        let version = self.version();
        if let Some(late) = self.expiry().and_then(|expiry| now.duration_since(expiry).ok()) {
            return Err(Error::Stale(format!("version {version} expired {} ago", roughly(late))));
        }
        match (now.duration_since(self.time()), max_age) {
            (Ok(age), Some(limit)) if age > limit => {
                Err(Error::Stale(format!("version {version} is {} old, over the maximum age", roughly(age))))
            }
            (Err(ahead), Some(_)) if ahead.duration() > CLOCK_SKEW => Err(Error::Stale(format!(
                "version {version} is dated {} ahead of this clock, so its age is unknown",
                roughly(ahead.duration())
            ))),
            _ => Ok(()),
        }
    }

    /// Fails if a critical metadata entry is not among `understood`.
    pub fn check_understood(&self, understood: &[&str]) -> Result<()> {
        let mut entries = self.fields().metadata.iter();
        match entries.find(|(name, entry)| entry.critical && !understood.contains(&name.as_str())) {
            None => Ok(()),
            Some((name, _)) => Err(Error::Unavailable(format!(
                "version {} needs a newer Veriset, or a caller that understands the critical metadata entry {name:?}",
                self.version()
            ))),
        }
    }

    /// The head of an earlier `version`, from a proof that it is in this head's log.
    pub fn ancestor(&self, version: u64, proof: &[u8]) -> Result<Self> {
        let mut reader = Reader::new(proof);
        let ancestor = self.read_ancestor(version, &mut reader)?;
        reader.finish()?;
        Ok(ancestor)
    }

    /// Establishes that this head is `older` or continues it. `proof` is for [`Self::ancestor`], or empty if the
    /// versions are equal.
    pub fn check_extends(&self, older: &SignedHead, proof: &[u8]) -> Result<()> {
        let version = older.head().version();
        let found = if version == self.version() { self.clone() } else { self.ancestor(version, proof)? };
        ensure(*found.head == *older.head(), "there are two different heads for one version")?;
        Ok(ensure(self.anchor().keeps_rotations_of(older), "a key rotation was undone or made up")?)
    }

    /// Verifies the `heads` that lie between `log` and this head, and returns them with this one as the last.
    /// `log` then holds them all.
    pub fn heads_since(&self, log: &mut Log, heads: &[Vec<u8>]) -> Result<Vec<Self>> {
        let (mut longer, mut verified) = (log.clone(), Vec::new());
        for bytes in heads {
            let head = Head::decode(bytes)?;
            let own = (head.version(), head.fields().history) == (longer.size(), longer.root());
            ensure(own, "a head does not follow the heads before it")?;
            longer.push(head.hash());
            verified.push(self.with_head(head));
        }
        let whole = (self.version(), self.fields().history) == (longer.size(), longer.root());
        ensure(whole, "the heads are not those of the log")?;
        longer.push(self.hash());
        verified.push(self.clone());
        *log = longer;
        Ok(verified)
    }

    /// Verifies a proof for `keys`, which must ascend strictly, as [`sorted_keys`] leaves them.
    pub fn lookup(&self, keys: &[&[u8]], proof: &[u8]) -> Result<Vec<Answer>> {
        if !keys.is_sorted_by(|a, b| a < b) {
            return Err(Error::Input("the keys of a lookup must ascend strictly".into()));
        }
        let values = self.fields().scheme.verifier()?.lookup(self, keys, proof)?;
        ensure(values.len() == keys.len(), "a key was left unanswered")?;
        Ok(keys.iter().zip(values).map(|(key, value)| self.answer(key, value)).collect())
    }

    /// Verifies a proof for `keys` in any order, with repeats, and answers in that order.
    pub fn lookup_unsorted(&self, keys: &[impl AsRef<[u8]>], proof: &[u8]) -> Result<Vec<Answer>> {
        let sorted = sorted_keys(keys)?;
        let answers = self.lookup(&sorted, proof)?;
        if sorted.iter().copied().eq(keys.iter().map(AsRef::as_ref)) {
            return Ok(answers);
        }
        Ok(keys.iter().map(|key| answers[sorted.partition_point(|other| *other < key.as_ref())].clone()).collect())
    }

    /// Verifies a first page of the entries in [`from`, `to`).
    pub fn range(&self, from: &[u8], to: Option<&[u8]>, proof: &[u8]) -> Result<Page<Answer>> {
        self.fields().scheme.require_paged("a range")?;
        let mut items = Vec::new();
        let next = paged::verify_range(self, from, to, proof, &mut |key, value| {
            items.push(self.answer(key, Some(value.to_vec())));
        })?;
        Ok(Page { items, next: next.map(<[u8]>::to_vec) })
    }

    /// Verifies a first page of the differences from `base` to this version, among the keys from `from` on.
    pub fn changes(&self, base: &Self, from: &[u8], proof: &[u8]) -> Result<Page<Change>> {
        self.fields().scheme.require_paged("the changes between versions")?;
        paged::verify_changes(base, self, from, proof)
    }

    /// Verifies a first page of `key`'s history up to this version.
    ///
    /// A leaf says since when it has held, so each step asks about the version just before that one. No mirror can
    /// leave a change out. That the author's "since" is true is for an audit to show.
    pub fn history(&self, key: &[u8], proof: &[u8]) -> Result<HistoryPage> {
        self.fields().scheme.require_paged("a key's history")?;
        let (mut reader, mut head, mut items) = (Reader::new(proof), self.clone(), Vec::new());
        while let Some((since, value)) = paged::read_state(&head, key, &mut reader)? {
            items.push(Answer { key: key.to_vec(), value: value.map(<[u8]>::to_vec), version: since });
            if since == 1 {
                break;
            }
            head = self.read_ancestor(since - 1, &mut reader)?;
            if reader.rest().is_empty() {
                return Ok(HistoryPage { items, next: Some(head) });
            }
        }
        reader.finish()?;
        Ok(HistoryPage { items, next: None })
    }

    pub(crate) fn read_ancestor(&self, version: u64, reader: &mut Reader<'_>) -> Result<Self> {
        Ok(self.with_head(verify_ancestor(&self.head, version, reader)?))
    }

    /// The root as a hash, for the schemes whose root is one.
    pub fn root_hash(&self) -> Result<&[u8; 32], Invalid> {
        self.fields().root[..].try_into().map_err(|_| Invalid("a head's root is not a hash"))
    }

    fn with_head(&self, head: Head) -> Self {
        Self { head: Arc::new(head), anchor: self.anchor.clone() }
    }

    fn answer(&self, key: &[u8], value: Option<Vec<u8>>) -> Answer {
        Answer { key: key.to_vec(), value, version: self.version() }
    }
}

/// The keys as a proof wants them: in order, each once.
pub fn sorted_keys(keys: &[impl AsRef<[u8]>]) -> Result<Vec<&[u8]>> {
    let mut sorted: Vec<&[u8]> = keys.iter().map(AsRef::as_ref).collect();
    if let Some(long) = sorted.iter().find(|key| key.len() > MAX_KEY) {
        return Err(Error::Input(format!("a key of {} bytes is over the limit of {MAX_KEY}", long.len())));
    }
    sorted.sort_unstable();
    sorted.dedup();
    Ok(sorted)
}

fn roughly(span: Duration) -> String {
    match span.as_secs() {
        0..120 => format!("{:.1} seconds", span.as_secs_f64()),
        seconds @ 120..7200 => format!("{} minutes", seconds / 60),
        seconds @ 7200..172_800 => format!("{} hours", seconds / 3600),
        seconds => format!("{} days", seconds / 86_400),
    }
}
