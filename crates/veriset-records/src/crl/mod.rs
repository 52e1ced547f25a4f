//! X.509 certificate revocation lists (RFC 5280, section 5). A row is a `serial`, a `date` and a `reason`.
//!
//! What this code cannot interpret in full it refuses, since a list read in part would call a revoked certificate good.

mod certificate;
mod coverage;
mod file;
mod list;
mod scope;
mod signature;

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use veriset_base::{Setting, advice};
use x509_cert::ext::pkix::CrlReason;

use crate::batch::Sink;
use crate::chunks::Chunk;
use crate::error::{Error, Result};
use crate::fields::{Fields, RowWriter};
use crate::input::{Input, Progress};
use crate::metadata::Metadata;
use crate::options::Options;
use crate::plan::Plan;
use crate::row::Kind;
use crate::source::{Opened, Source};
use crate::types::time::push_timestamp;
pub use certificate::Certificate;
use certificate::serial_key;
pub use coverage::{Coverage, Uncovered};
use list::{List, Revoked};
pub use scope::{Period, Scope};

/// What a dictionary held before these lists.
#[derive(Clone, Copy, Default)]
pub(crate) struct Previous<'a> {
    pub(crate) coverage: Option<&'a [u8]>,
    /// Whether its entries stay, so that only deltas are expected.
    pub(crate) merge: bool,
}

struct Revocations {
    /// The lists in force, each delta before its base. Taken by the one thread that reads them.
    lists: Mutex<Option<Vec<List>>>,
    writer: RowWriter,
}

/// Opens complete lists and deltas together, and also returns the keys that a merge must remove.
pub(crate) fn open(
    inputs: Vec<Input>,
    options: &Options,
    plan: &Plan,
    previous: Previous<'_>,
    progress: &mut Progress,
) -> Result<(Opened, Vec<Vec<u8>>)> {
    let header = ["serial", "date", "reason"].map(String::from).to_vec();
    plan.select(&header)?;
    let Some(issuer) = &options.issuer else {
        return Err(Error::new("a revocation list needs the certificate of its issuer")
            .with_advice(advice!["name it with ", Setting::any("issuer")]));
    };
    let issuers = Certificate::all(issuer).map_err(|error| error.in_file("the issuer's certificate", "line"))?;

    let (mut signer, mut scopes) = (None, BTreeMap::<_, Vec<List>>::new());
    for Input { name, origin, .. } in inputs {
        let read = || {
            for der in file::read(origin, "X509 CRL", progress)? {
                let (list, index) = List::verify(der, &name, &issuers)?;
                if *signer.get_or_insert(index) != index {
                    return Err(Error::new("the lists have different issuers").with_hint(ONE_ISSUER));
                }
                scopes.entry(list.scope.distribution.clone()).or_default().push(list);
            }
            Ok(())
        };
        read().map_err(|error| error.in_file(&name, "entry"))?;
    }
    let signer = signer.ok_or_else(|| Error::new("no revocation list was given"))?;
    let mut coverage = Coverage::of_issuer(&issuers[signer])?;

    let before = previous.coverage.map(Coverage::from_bytes).transpose()?.filter(|old| old.has_issuer_of(&coverage));
    let before = before.map_or(Vec::new(), |old| old.scopes);
    if previous.merge {
        coverage.scopes.clone_from(&before);
    }
    let (mut lists, mut notes) = (Vec::new(), Vec::new());
    for (distribution, given) in scopes {
        let held = before.iter().find(|scope| scope.distribution == distribution);
        let chosen = choose(given, held, previous.merge, &mut notes)?;
        coverage.scopes.retain(|scope| scope.distribution != distribution);
        coverage.scopes.push(chosen[0].scope.clone());
        lists.extend(chosen);
    }
    coverage.scopes.sort_by(|a, b| a.distribution.cmp(&b.distribution));

    let removed = if previous.merge { released(&lists)? } else { Vec::new() };
    // An entry does not record its scope, so another scope's list may have revoked what this delta releases.
    if !removed.is_empty() && coverage.scopes.len() > 1 {
        return Err(Error::new("a delta that releases a serial cannot be merged into lists of several scopes")
            .with_advice(advice![
                "give all the complete lists and the deltas together, without ",
                Setting::on("merge")
            ]));
    }
    let metadata = vec![Metadata::new(Metadata::CRL_COVERAGE, coverage.to_bytes())];
    let source = Revocations { lists: Mutex::new(Some(lists)), writer: RowWriter::new(plan) };
    Ok((Opened { header, notes, metadata, ..Opened::new(source) }, removed))
}

const ONE_ISSUER: &str = "a dictionary holds the lists of one issuer";

/// Of the lists of one scope, the newest delta that applies and then the newest complete list, as far as there are any.
fn choose(given: Vec<List>, held: Option<&Scope>, merge: bool, notes: &mut Vec<String>) -> Result<Vec<List>> {
    let (mut deltas, mut complete): (Vec<_>, Vec<_>) = given.into_iter().partition(|list| list.base.is_some());
    complete.sort_by(List::age);
    deltas.sort_by(List::age);
    let (base, mut delta) = (complete.pop(), deltas.pop());
    if let Some(list) = base.as_ref().filter(|_| merge) {
        return Err(list
            .error("a complete list replaces what was published before")
            .with_advice(advice!["leave out ", Setting::on("merge")]));
    }
    if let Some(list) = &delta {
        let Some(onto) = base.as_ref().map(|list| &list.scope).or(held.filter(|_| merge)) else {
            return Err(list
                .error("this is a delta, and no complete list of the same issuer and scope comes with it")
                .with_advice(advice![
                    "give the complete list as well, or ",
                    Setting::on("merge"),
                    " if the dictionary holds it"
                ]));
        };
        if onto.number.is_none() || onto.number < list.base {
            return Err(list.error("this delta needs a newer complete list than the one that it would extend"));
        }
        if base.is_some() && list.scope.number <= onto.number {
            deltas.extend(delta.take());
        }
    }
    let passed = complete.iter().chain(&deltas);
    notes.extend(passed.map(|list| format!("passed over a list in {}, since a newer one was given", list.name)));

    let chosen: Vec<_> = delta.into_iter().chain(base).collect();
    if chosen[0].scope.period.until.is_none() {
        notes.push("the list names no next update, so it is stale only once its version has expired".into());
    }
    Ok(chosen)
}

/// The keys that the deltas release, unless another of the lists revokes them.
fn released(lists: &[List]) -> Result<Vec<Vec<u8>>> {
    let mut revoked = BTreeMap::new();
    for list in lists {
        list.for_each(|entry, _| {
            *revoked.entry(entry.serial).or_insert(false) |= entry.reason != Some(CrlReason::RemoveFromCRL);
            Ok(())
        })?;
    }
    Ok(revoked.into_iter().filter(|(_, revoked)| !revoked).map(|(serial, _)| serial_key(serial).into_bytes()).collect())
}

/// Each serial that the lists revoke, once, with its earliest revocation and the number of that entry.
fn revoked(lists: &[List]) -> Result<Vec<(Revoked<'_>, u64)>> {
    let mut entries = Vec::new();
    for scope in lists.chunk_by(|a, b| a.scope.distribution == b.scope.distribution) {
        // A delta's word on a serial overrides its base's, but not that of another scope's list.
        let mut in_delta = HashMap::new();
        for list in scope {
            list.for_each(|entry, number| {
                let is_released = entry.reason == Some(CrlReason::RemoveFromCRL);
                if list.base.is_some() && in_delta.insert(entry.serial, is_released) == Some(!is_released) {
                    return Err(Error::new("the serial is repeated, as revoked and as released"));
                }
                let is_overridden = list.base.is_none() && in_delta.contains_key(entry.serial);
                if !is_released && !is_overridden {
                    entries.push((entry, number));
                }
                Ok(())
            })?;
        }
    }
    // On one date, a lasting revocation counts before a hold.
    let rank =
        |entry: &Revoked<'_>| (entry.date, entry.reason == Some(CrlReason::CertificateHold), reason_name(entry.reason));
    entries.sort_unstable_by(|(a, _), (b, _)| a.serial.cmp(b.serial).then_with(|| rank(a).cmp(&rank(b))));
    entries.dedup_by_key(|(entry, _)| entry.serial);
    Ok(entries)
}

impl Source for Revocations {
    fn step(&self, _: &mut Chunk, sink: &mut Sink<'_>) -> Result<bool> {
        let Some(lists) = self.lists.lock().ok().and_then(|mut lists| lists.take()) else { return Ok(false) };
        let mut fields = Fields::default();
        for (entry, number) in revoked(&lists)? {
            sink.push(number, |out| self.write(out, &entry, &mut fields))?;
        }
        Ok(true)
    }
}

impl Revocations {
    fn write(&self, out: &mut Vec<u8>, entry: &Revoked<'_>, fields: &mut Fields) -> Result<()> {
        fields.clear();
        fields.add_text(&self.writer, b"serial", serial_key(entry.serial).as_bytes())?;
        fields.add_text(&self.writer, b"reason", reason_name(entry.reason).as_bytes())?;
        fields.add_name(&self.writer, b"date")?;
        fields.set_value(|out| {
            push_timestamp(out, entry.date, &[])
                .map(|()| Kind::Timestamp)
                .ok_or_else(|| Error::new("the date is out of range"))
        })?;
        self.writer.write(out, fields)
    }
}

fn reason_name(reason: Option<CrlReason>) -> &'static str {
    match reason.unwrap_or(CrlReason::Unspecified) {
        CrlReason::Unspecified => "unspecified",
        CrlReason::KeyCompromise => "keyCompromise",
        CrlReason::CaCompromise => "cACompromise",
        CrlReason::AffiliationChanged => "affiliationChanged",
        CrlReason::Superseded => "superseded",
        CrlReason::CessationOfOperation => "cessationOfOperation",
        CrlReason::CertificateHold => "certificateHold",
        CrlReason::RemoveFromCRL => "removeFromCRL",
        CrlReason::PrivilegeWithdrawn => "privilegeWithdrawn",
        CrlReason::AaCompromise => "aACompromise",
    }
}
