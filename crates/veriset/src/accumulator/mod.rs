//! Shows that an element is in a set, or is not, by a witness of constant size.
//!
//! The keeper of the set has an [`Accumulator`], verifiers have its [`Public`] value, and holders have a [`Witness`],
//! which they keep current from the published [`Changes`]. The scheme is a type, such as [`Rsa`], or is chosen at run
//! time through [`Settings`]. A [`Folder`] keeps an accumulator on disk, as the `acc` commands do.
//!
//! Elements are bytes, and are taken as they are: another spelling of a member is proved absent.
//!
//! ```
//! use veriset::accumulator::{Membership, Settings};
//!
//! let settings = Settings::new("bilinear".parse()?);
//! let secret = settings.scheme(&())?.generate_secret(&())?;
//! let set = settings.build(&["ada", "grace"], secret.as_ref(), &())?;
//! let witness = set.prove(&["alan"], secret.as_ref(), &())?;
//! assert_eq!(set.public().verify(&["alan"], &witness, None)?, Membership::NonMembers);
//! # Ok::<(), veriset::Error>(())
//! ```

#[doc(hidden)]
pub mod bundle;
mod folder;
#[doc(hidden)]
pub mod input;
mod secret;
mod settings;
mod spelling;

pub use folder::Folder;
pub use secret::{read_secret, write_secret};
pub use settings::Settings;
pub use veriset_accumulator::{
    Accumulator, Bilinear, BilinearKzg, Bloom, Changes, Error as AccumulatorError, Kind, Membership, Nyberg, Progress,
    Public, Rsa, Rsa2048, Scheme, Secret, Witness,
};

use crate::{Error, ErrorKind};

impl From<AccumulatorError> for Error {
    fn from(error: AccumulatorError) -> Self {
        use AccumulatorError as E;
        let kind = match error {
            E::InvalidWitness(_) | E::OutOfDate | E::Unrelated | E::Overturned | E::Fault => ErrorKind::Verification,
            E::Randomness | E::Cancelled => ErrorKind::Unavailable,
            _ => ErrorKind::Input,
        };
        let hint = match error {
            E::Mixed => "ask for one witness for the members and another for the rest",
            E::OverCapacity { .. } => {
                "the capacity is fixed when an accumulator is made; make one with more, or use rsa"
            }
            E::SubsetTooLarge { .. } => "split the elements among several witnesses",
            E::SecretNeeded => "give --secret",
            E::NoSecret(_) => "leave out --secret",
            E::WitnessNeeded(_) => "give --witness",
            E::UnknownScheme => "if a later release wrote this, a newer Veriset is needed",
            E::OutOfDate => "bring it up to date with `veriset acc update`, and check that the public file is current",
            E::Unrelated | E::Compact => "ask the set's keeper for a new witness",
            _ => return Self::new(kind, error),
        };
        Self::new(kind, error).with_hint(hint)
    }
}
