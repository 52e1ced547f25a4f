//! Why revocation lists were not published.

use veriset_base::{Error, ErrorKind, Setting, advice, shown};

/// The [cause](Error::cause) of an input error that refuses a version, since it could undo a revocation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ListError {
    /// Revocation lists and other entries would be in one version.
    #[error("revocation lists cannot share a dictionary with other entries")]
    Shared,
    /// The dictionary holds revocation lists, and the version would hold none.
    #[error("the dictionary holds revocation lists, and this version would hold none")]
    NoLists,
    /// The lists are signed under another name or another key than those in the dictionary.
    #[error("the dictionary holds the lists of {}, and these have another issuer or another key", shown(.held))]
    OtherIssuer {
        /// The name of the issuer whose lists the dictionary holds.
        held: String,
    },
    /// No list would cover certificates that a published one covers.
    #[error("the published list for {scope} would be dropped, and its revocations with it")]
    DroppedScope {
        /// What the published list covers, for people.
        scope: String,
    },
    /// A list is older than a published one that covers some of the same certificates, or would replace one of another
    /// scope without being newer.
    #[error("the list for {scope} is older than one published already, or no newer, and could undo revocations")]
    Older {
        /// What the list covers, for people.
        scope: String,
        /// Whether the two lists' dates leave room for doubt, so that the author may overrule this.
        is_doubtful: bool,
    },
    /// The lists have the numbers and the dates of the published ones, but revoke less.
    #[error("these lists are no newer than the published ones, and name {missing} fewer serials")]
    Shorter {
        /// How many fewer serials they name.
        missing: u64,
    },
}

impl From<ListError> for Error {
    fn from(cause: ListError) -> Self {
        let or_reshape = |first: &str, case: &str| advice![first, "; or, ", case, ", give ", Setting::on("reshape")];
        let advice = match &cause {
            ListError::Shared => advice!["publish them to a dictionary of their own"],
            ListError::NoLists => or_reshape("publish the issuer's current lists", "to stop answering for that issuer"),
            ListError::OtherIssuer { .. } => {
                or_reshape("give each issuer a dictionary of its own", "to stop answering for that issuer")
            }
            ListError::DroppedScope { .. } => {
                or_reshape("give all of the issuer's current lists together", "if the issuer has retired that one")
            }
            ListError::Older { is_doubtful: true, .. } | ListError::Shorter { .. } => {
                or_reshape("publish the issuer's current list", "if this is it")
            }
            ListError::Older { .. } => advice!["publish the issuer's current list, or have it issue a new one"],
        };
        Self::caused(ErrorKind::Input, cause).with_advice(advice)
    }
}
