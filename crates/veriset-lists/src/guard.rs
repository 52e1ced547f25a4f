//! What an author must ask before making a version, so that no revocation is undone.

use veriset_base::Result;
use veriset_dictionary::{Head, crl};
use veriset_records::{Entries, Input, Options};

use crate::error::ListError;

/// Keeps revocation lists and other entries apart while a version's entries are gathered.
#[derive(Clone, Debug)]
pub struct Guard {
    /// The coverage of the lists that the version is merged into.
    kept: Option<Vec<u8>>,
    has_new_lists: bool,
    has_other_entries: bool,
}

impl Guard {
    /// For the version after `base`. With `merge`, that version keeps the entries of `base`.
    pub fn new(base: &Head, merge: bool) -> Self {
        let kept = base.metadata(crl::COVERAGE).filter(|_| merge).map(<[u8]>::to_vec);
        Self { has_other_entries: merge && kept.is_none() && base.entries() > 0, kept, has_new_lists: false }
    }

    /// Call this before adding or removing any entry that does not come from [`Guard::open`].
    pub fn admit_entries(&mut self) -> Result<()> {
        if self.has_new_lists || self.kept.is_some() {
            return Err(ListError::Shared.into());
        }
        self.has_other_entries = true;
        Ok(())
    }

    /// Opens all of a version's lists together. The caller must also remove the keys of [`Entries::removed`].
    pub fn open(&mut self, inputs: Vec<Input>, options: &Options) -> Result<Entries> {
        if self.has_new_lists || self.has_other_entries {
            return Err(ListError::Shared.into());
        }
        self.has_new_lists = true;
        Ok(Entries::open_revocations(inputs, options, self.kept.as_deref(), self.kept.is_some())?)
    }
}

/// Refuses a version that could undo a revocation, however it was made. Call it before `next` is signed.
///
/// `removed` counts the entries of the version before that `next` lacks.
/// `earlier` are the heads before `next`, newest first. Only the first is read, unless `next` holds lists and that one
/// does not hold the same issuer's. `reshape` lets the issuer change, and lets lists be dropped. It does not admit a
/// list that is plainly older than its issuer's last in the dictionary.
///
/// # Errors
/// A [`ListError`], or the failure to read a head.
pub fn check_successor(
    next: &Head,
    removed: u64,
    earlier: impl IntoIterator<Item = Result<Head>>,
    reshape: bool,
) -> Result<()> {
    for (index, head) in earlier.into_iter().enumerate() {
        let (head, may_drop) = (head?, reshape || index > 0);
        let missing = head.entries().saturating_sub(next.entries()).max(if index == 0 { removed } else { 0 });
        match (head.metadata(crl::COVERAGE), next.metadata(crl::COVERAGE)) {
            (Some(_), None) if !may_drop => return Err(ListError::NoLists.into()),
            (_, None) => break,
            (None, Some(_)) => {}
            (Some(held), Some(given)) if held == given && missing == 0 => break,
            #[cfg(feature = "crl")]
            (Some(held), Some(given)) => {
                use veriset_records::Coverage;
                let (held, given) = (Coverage::from_bytes(held)?, Coverage::from_bytes(given)?);
                if given.has_issuer_of(&held) {
                    return Ok(crate::succession::check(&held, &given, missing, next.time(), reshape)?);
                }
                if !may_drop {
                    return Err(ListError::OtherIssuer { held: held.issuer() }.into());
                }
            }
            #[cfg(not(feature = "crl"))]
            (Some(_), Some(_)) => {
                return Err(veriset_base::Error::input("this program was built without the feature `crl`"));
            }
        }
    }
    Ok(())
}
