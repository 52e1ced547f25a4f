//! What `check` and `revoked` read from a dictionary whose author signed any values and metadata.

use std::time::{Duration, UNIX_EPOCH};

use veriset::dictionary::Client;
use veriset::records::{Revocation, Verdict, check_files, revocation};
use veriset_dictionary::MetadataEntry;
use veriset_dictionary::scheme::{Edit, Mode};
use veriset_fuzz::history::secret;
use veriset_fuzz::{Input, scratch};
use veriset_records::{Certificate, Metadata};
use veriset_store::{Folder, Publisher, State, Store, Update};

use crate::crl::{COVERAGE, ISSUER};

const EMPTY_SHA256: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";
const REVOKED: &str = r#"{"date":"2024-03-01T00:00:00Z","reason":"keyCompromise"}"#;

/// Whatever the value of a key that is present, the answer is never that it is absent.
pub fn published(input: &mut Input<'_>) -> Option<()> {
    let values = [
        EMPTY_SHA256.into(),
        format!(r#"{{"Size":"0","sha256":"{EMPTY_SHA256}"}}"#),
        REVOKED.into(),
        format!("[{REVOKED}]"),
    ];
    let kind = input.below(values.len());
    let value = input.damage(values[kind].as_bytes());
    let metadata =
        [(Metadata::CRL_COVERAGE, &COVERAGE[..]), (Metadata::FORMAT, b"deb822"), (Metadata::NORMALIZE, b"nfc")];
    let metadata =
        metadata.map(|(name, value)| (name.into(), MetadataEntry { critical: false, value: input.damage(value) }));

    let (folder, state, key) = (scratch::folder("store"), State::at(scratch::folder("author")), secret(0));
    let store = Store::new(Box::new(Folder::new(folder.clone())));
    let trust = Publisher::init(&store, &key, &state, "fuzz", "paged").unwrap();
    let mut edits: &[Edit<'_>] = &[(b"80", Some(&value)), (b"empty", Some(&value))];
    let update = Update { metadata: Some(metadata.into()), ..Update::default() };
    Publisher::begin(&store, &key, &state, None).unwrap().publish(&mut edits, Mode::Merge, update).unwrap();
    let version = Client::new(folder, &trust).unwrap().without_state().newest().unwrap();

    if kind < 2 {
        let checked = check_files(&version, &[scratch::file("empty", b"")]).ok()?.swap_remove(0).ok()?;
        assert_ne!(checked.verdict, Verdict::NotListed);
        return (checked.verdict == Verdict::Matches).then_some(());
    }
    let second_of_march = UNIX_EPOCH + Duration::from_secs(1_709_337_600);
    let answer = revocation(&version, &Certificate::all(&ISSUER).unwrap()[0], second_of_march).ok()?;
    assert!(!matches!(answer, Revocation::NotRevoked { .. } | Revocation::Stale { listed: false, .. }));
    matches!(answer, Revocation::Revoked { .. }).then_some(())
}
