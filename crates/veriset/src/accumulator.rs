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

pub use veriset_keeper::*;
