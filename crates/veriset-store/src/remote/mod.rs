//! Stores at the other end of a network.

#[cfg(feature = "http")]
mod host;
#[cfg(feature = "s3")]
mod s3;
mod transfer;
#[cfg(feature = "http")]
mod web;

#[cfg(feature = "http")]
pub(crate) use host::Host;
#[cfg(feature = "s3")]
pub(crate) use s3::Bucket;
#[cfg(feature = "http")]
pub(crate) use web::WebSource;
