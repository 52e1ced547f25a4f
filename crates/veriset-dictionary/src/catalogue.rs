//! The schemes that this build has.

use crate::error::{Error, Result};
use crate::head::Scheme;
use crate::paged::{self, NodeHash};
use crate::scheme::Verify;

impl Scheme {
    /// The names of all the schemes in this build, the default first.
    pub fn names() -> Vec<&'static str> {
        #[cfg(feature = "schemes")]
        let others = crate::schemes::NAMES;
        #[cfg(not(feature = "schemes"))]
        let others: &[&str] = &[];
        [&[paged::NAME], others].concat()
    }

    /// The scheme of a new dictionary, from its name with any options.
    pub fn parse(text: &str) -> Result<Self> {
        match text {
            paged::NAME => Ok(Self::paged()),
            #[cfg(feature = "schemes")]
            _ => crate::schemes::parse(text),
            #[cfg(not(feature = "schemes"))]
            _ => Err(Error::Input(format!("this build of Veriset has no scheme {text:?}"))),
        }
    }

    /// The default scheme.
    pub fn paged() -> Self {
        Self { name: paged::NAME.into(), parameters: NodeHash::Framed.parameters().into() }
    }

    /// Whether this is the default scheme.
    pub fn is_paged(&self) -> bool {
        self.node_hash().is_some()
    }

    /// How the scheme hashes its nodes, if it is `paged`.
    pub fn node_hash(&self) -> Option<NodeHash> {
        NodeHash::of(&self.parameters).filter(|_| self.name == paged::NAME)
    }

    /// Refuses a kind of query that only `paged` can prove.
    pub fn require_paged(&self, what: &str) -> Result<()> {
        if self.is_paged() {
            return Ok(());
        }
        self.verifier()?;
        Err(Error::Input(format!("the scheme {} cannot prove {what}; the scheme paged can", self.name)))
    }

    pub(crate) fn verifier(&self) -> Result<&'static dyn Verify> {
        if self.is_paged() {
            return Ok(&paged::Verifier);
        }
        #[cfg(feature = "schemes")]
        if let Some(verifier) = crate::schemes::verifier(self) {
            return Ok(verifier);
        }
        Err(self.unknown())
    }

    /// The error for a scheme that a head names and this build lacks.
    pub fn unknown(&self) -> Error {
        let options = if Self::names().contains(&&*self.name) { " with these options" } else { "" };
        let build = if cfg!(feature = "schemes") { "" } else { ", or one built with the feature `schemes`" };
        Error::Unavailable(format!("the scheme {:?}{options} needs a newer Veriset{build}", self.name))
    }
}
