//! From what the user typed to a store or a source.

use std::ffi::OsStr;
use std::sync::Arc;

use veriset_dictionary::{Error, Result};

#[cfg(any(feature = "http", feature = "s3"))]
use crate::remote;
use crate::{Folder, Source, Storage, Store};

/// Opens the files of a dictionary. Nothing is read yet.
pub fn open_store(location: &OsStr) -> Result<Store> {
    let storage: Box<dyn Storage> = match url(location) {
        None if location.is_empty() => return Err(Error::Input("the location of the store is empty".into())),
        None => Box::new(Folder::new(location.into())),
        #[cfg(feature = "http")]
        Some((scheme, url)) if is_web(&scheme) => Box::new(remote::StaticHost::new(Arc::new(remote::Host::new(url)?))),
        #[cfg(feature = "s3")]
        Some((scheme, url)) if scheme == "s3" => Box::new(remote::Bucket::new(url)?),
        Some((scheme, _)) if is_web(&scheme) || scheme == "s3" => {
            return Err(Error::Input(format!("this build cannot reach {scheme}:// locations")));
        }
        Some((scheme, _)) => {
            return Err(Error::Input(format!("a location is a folder, s3://, http:// or https://, not {scheme}://")));
        }
    };
    Ok(Store::new(storage))
}

/// Opens whatever gives proofs fastest at `location`.
pub fn open_source(location: &OsStr) -> Result<Arc<dyn Source>> {
    #[cfg(feature = "http")]
    if let Some((_, url)) = url(location).filter(|(scheme, _)| is_web(scheme))
        && std::env::var_os("VERISET_NO_API").is_none_or(|value| value.is_empty())
    {
        return Ok(Arc::new(remote::WebSource::new(Arc::new(remote::Host::new(url)?))));
    }
    Ok(Arc::new(open_store(location)?))
}

/// The scheme in lower case and the whole text, if this is a URL.
fn url(location: &OsStr) -> Option<(String, &str)> {
    let text = location.to_str()?;
    let (scheme, _) = text.split_once("://")?;
    let well_formed = scheme.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-".contains(&byte));
    well_formed.then(|| (scheme.to_ascii_lowercase(), text))
}

fn is_web(scheme: &str) -> bool {
    matches!(scheme, "http" | "https")
}
