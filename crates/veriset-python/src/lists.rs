//! Checksum lists and revocation lists.

use std::path::PathBuf;
use std::time::SystemTime;

use pyo3::prelude::*;
use veriset::records::{self, Certificate, Revocation};
use veriset::{Error, Result};

use crate::accumulator::File;
use crate::dictionary::Version;

/// The status, the name in the list, and the listed and the actual checksum.
#[derive(IntoPyObject)]
struct Checked(&'static str, Option<Vec<u8>>, Option<String>, Option<String>);

/// Whether it is revoked, the serial, the date, the reason, when the list was made and is due, and the version.
#[derive(IntoPyObject)]
struct Answer(bool, String, Option<SystemTime>, Option<String>, SystemTime, Option<SystemTime>, u64);

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(check, module)?)?;
    module.add_function(wrap_pyfunction!(revoked, module)?)
}

#[pyfunction]
fn check(py: Python<'_>, version: &Version, files: Vec<PathBuf>) -> PyResult<(Vec<Checked>, u64)> {
    version.ask(py, move |version, _| {
        let plain = |file: records::Checked| Checked(file.verdict.name(), file.listed_as, file.expected, file.actual);
        let outcomes = records::check_files(version, &files)?.into_iter().map(|outcome| outcome.map(plain));
        Ok((outcomes.collect::<Result<_>>()?, version.head().version()))
    })
}

#[pyfunction]
fn revoked(py: Python<'_>, version: &Version, certificate: File) -> PyResult<Answer> {
    version.ask(py, move |version, _| {
        let chain = certificate.load(records::read_certificates, |bytes| Ok(Certificate::all(bytes)?))?;
        let (serial, number) = (chain[0].serial(), version.head().version());
        match records::revocation(version, &chain[0], version.verifier().now())? {
            Revocation::Revoked { date, reason, as_of, .. } => {
                Ok(Answer(true, serial, Some(date), Some(reason), as_of, None, number))
            }
            Revocation::NotRevoked { as_of, until, .. } => Ok(Answer(false, serial, None, None, as_of, until, number)),
            stale @ Revocation::Stale { .. } => Err(Error::stale(stale)),
            other => Err(Error::unavailable(other)),
        }
    })
}
