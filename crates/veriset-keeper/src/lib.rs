//! Shows that an element is in a set, or is not, by a witness of constant size.
//!
//! Programs reach it as `veriset::accumulator`, whose documentation has an example.

#![forbid(unsafe_code)]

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
