//! From what the user typed to a store or a source.

use std::ffi::OsStr;
use std::sync::Arc;

use veriset_dictionary::{Error, Result};

use crate::{Folder, Source, Store};

/// Opens the files of a dictionary. Nothing is read yet.
pub fn open_store(location: &OsStr) -> Result<Store> {
    if let Some((scheme, _)) = location.to_str().and_then(|text| text.split_once("://")) {
        return Err(Error::Input(format!("this build cannot reach {scheme}:// locations")));
    }
    Ok(Store::new(Box::new(Folder::new(location.into()))))
}

/// Opens whatever gives proofs fastest at `location`.
pub fn open_source(location: &OsStr) -> Result<Arc<dyn Source>> {
    Ok(Arc::new(open_store(location)?))
}
