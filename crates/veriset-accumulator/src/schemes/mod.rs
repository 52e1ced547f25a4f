//! One engine for each family of schemes.

#[cfg(feature = "bilinear")]
mod bilinear;
#[cfg(feature = "bilinear")]
pub(crate) mod bilinear_set_up;
pub(crate) mod filter;
pub(crate) mod rsa;

use crate::engine::Shared;
use crate::error::Result;
use crate::kind::Kind;
use crate::wire::Reader;

/// Reads what `Engine::encode` wrote, and then, given the capacity, what `Engine::encode_prover` wrote.
#[cfg_attr(not(feature = "bilinear"), allow(unused_variables))]
pub(crate) fn decode(kind: Kind, reader: &mut Reader<'_>, prover_capacity: Option<u64>) -> Result<Shared> {
    match kind {
        Kind::Rsa | Kind::Rsa2048 => rsa::decode(kind, reader),
        Kind::Bloom | Kind::Nyberg => filter::decode(kind, reader, prover_capacity),
        #[cfg(feature = "bilinear")]
        Kind::Bilinear | Kind::BilinearKzg => bilinear::decode(kind, reader, prover_capacity),
        #[cfg(not(feature = "bilinear"))]
        Kind::Bilinear | Kind::BilinearKzg => Err(crate::error::Error::UnknownScheme),
    }
}
