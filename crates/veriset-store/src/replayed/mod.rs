//! The paper's schemes in a store: signed update messages, from which author and repository are rebuilt.

use veriset_dictionary::scheme::Scheme;
use veriset_dictionary::{Result, SecretKey, Trust};

use crate::engine::Engine;

pub(crate) fn new_scheme(_name: &str, _key: &SecretKey, _trust: &Trust) -> Result<Option<Scheme>> {
    Ok(None)
}

pub(crate) fn engine(_scheme: &Scheme) -> Option<Box<dyn Engine>> {
    None
}
