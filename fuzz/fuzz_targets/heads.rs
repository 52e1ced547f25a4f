//! Heads, and all that holds or names one: signatures, the log, records, claims, state files, trust lines and keys.

#![no_main]

use std::time::{Duration, SystemTime};

use veriset::dictionary::{Author, Freshness, StateFolder, Verifier, Version};
use veriset_client::Plan;
use veriset_client::layout::{GARBAGE, PACKED};
use veriset_dictionary::codec::{Reader, put_bytes};
use veriset_dictionary::log::Log;
use veriset_dictionary::schemes::{self, Design};
use veriset_dictionary::signed::SignedHead;
use veriset_dictionary::{Head, MetadataEntry, SecretKey, Trust, VerifiedHead};
use veriset_fuzz::history::{History, ROTATION, SCHEMES, VERSIONS, secret};
use veriset_fuzz::store::{ROLES, Role, Shared, Stored};
use veriset_fuzz::{Input, choices, scratch, target, texts};

target! {
    head: choices(&[VERSIONS]),
    signed: choices(&[VERSIONS]),
    ancestor: choices(&[VERSIONS - 1]),
    log: choices(&[VERSIONS]),
    record: choices(&[3, ROLES.len(), VERSIONS + 1]),
    packs: choices(&[2, ROLES.len()]),
    checkpoint: choices(&[1]),
    claim: choices(&[2]),
    state: choices(&[VERSIONS]),
    trust_line: texts(&[History::paged().trust().to_string()]),
    secret_key: texts(&[secret(7).to_text().as_bytes(), &scratch::utf16(&secret(7).to_text())]),
    scheme_name: texts(&SCHEMES),
}

const NEWEST: usize = VERSIONS - 1;

/// Any head, signed by the keys that it names. The thief of a retired key must not get past a client that knows better.
fn head(input: &mut Input<'_>) -> Option<()> {
    let (history, version) = (History::paged(), input.below(VERSIONS));
    let mut fields = history.head(version).fields().clone();
    for (name, critical) in [("format", false), ("normalize", true)] {
        fields.metadata.insert(name.into(), MetadataEntry { critical, value: b"nfc".to_vec() });
    }
    if input.flag() {
        (fields.key, fields.retired_key, fields.last_rotation) = (secret(0).public(), None, 0);
    }
    let previous = version.checked_sub(1 + input.below(VERSIONS));
    let bytes = input.edit(Head::new(&fields).unwrap().as_bytes(), history.head(ROTATION).as_bytes());
    let head = Head::decode(&bytes).ok()?;
    assert_eq!(Head::new(head.fields()).unwrap().as_bytes(), bytes);
    assert!(head.expiry().is_none_or(|expiry| expiry > head.time()));

    let head = history.sign(head, previous)?;
    assert_eq!(head.fields().name, history.trust().name());
    let (now, age) = (SystemTime::now(), Duration::from_secs(input.byte().into()));
    let mut freshness = Freshness::default();
    freshness.max_age = Some(age);
    if freshness.check(&head, now).is_ok() {
        assert!(head.time() + age >= now && head.expiry().is_none_or(|expiry| expiry > now));
    }
    let critical = head
        .fields()
        .metadata
        .iter()
        .any(|(name, entry)| entry.critical && !["normalize", "horizon"].contains(&&**name));
    assert_eq!(head.check_understood(&["normalize"]).is_err(), critical);
    for known in ROTATION..version {
        let proof = history.dictionary.ancestor(known as u64, version as u64).unwrap();
        if head.check_extends(history.head(known).anchor(), &proof).is_ok() {
            assert_eq!(head.fields().key, secret(1).public(), "a retired key signs again");
        }
    }
    Some(())
}

fn signed(input: &mut Input<'_>) -> Option<()> {
    let history = History::paged();
    let [honest, donor] = [(); 2].map(|()| history.head(input.below(VERSIONS)).anchor().encode());
    let bytes = input.edit(&honest, &donor);
    let signed = SignedHead::decode(&bytes).ok()?;
    assert_eq!(signed.encode(), bytes);
    let head = VerifiedHead::new(signed, history.trust()).ok()?;
    assert_eq!(head.anchor(), history.head(head.version() as usize).anchor(), "the author did not sign this");
    Some(())
}

fn ancestor(input: &mut Input<'_>) -> Option<()> {
    let history = History::paged();
    let [(version, newest, honest), (.., donor)] = [(); 2].map(|()| {
        let newest = 1 + input.below(NEWEST);
        let version = input.below(newest) as u64;
        (version, newest, history.dictionary.ancestor(version, newest as u64).unwrap())
    });
    let proof = input.edit(&honest, &donor);
    let found = history.head(newest).ancestor(version, &proof);
    assert_eq!(found.is_ok(), proof == honest);
    assert_eq!(found.ok()?.as_bytes(), history.head(version as usize).as_bytes());
    Some(())
}

fn log(input: &mut Input<'_>) -> Option<()> {
    let (history, newest) = (History::paged(), input.below(VERSIONS));
    let honest: Vec<_> = (0..newest).map(|version| history.head(version).as_bytes().to_vec()).collect();
    let heads: Vec<_> = honest.iter().map(|head| input.edit(head, history.head(1).as_bytes())).collect();
    let mut log = Log::default();
    let verified = history.head(newest).heads_since(&mut log, &heads);
    assert_eq!(verified.is_ok(), heads == honest);
    assert_eq!(log.size() as usize, verified.as_ref().map_or(0, Vec::len));
    verified.ok().map(drop)
}

/// `heads/N` or `latest`, with the checksum made to fit or not.
fn record(input: &mut Input<'_>) -> Option<()> {
    let (stored, role) = (Stored::of(input.below(3)), *input.pick(&ROLES));
    let mut files = stored.files();
    let mut names = [files.names("heads/"), files.names("latest")].concat();
    names.retain(|name| !name.ends_with(".data"));
    let [name, donor] = [(); 2].map(|()| input.pick(&names));
    let version = NEWEST - input.below(VERSIONS);
    let [honest, donor] = [name, donor].map(|name| files.get(name).unwrap());
    files.set(name, resealed(input, honest, donor));
    stored.examine(files, role, version)
}

/// The list of packs, or the list of garbage.
fn packs(input: &mut Input<'_>) -> Option<()> {
    let (mut files, name, role) = (Stored::compacted(), *input.pick(&[PACKED, GARBAGE]), *input.pick(&ROLES));
    files.set(name, resealed(input, files.get(name).unwrap(), files.get(PACKED).unwrap()));
    Stored::of(0).examine(files, role, NEWEST)
}

/// Edits a small file's body, and makes its checksum fit or not.
fn resealed(input: &mut Input<'_>, honest: &[u8], donor: &[u8]) -> Vec<u8> {
    let [body, other] = [honest, donor].map(|file| Reader::new(&file[4..]).bytes(usize::MAX).unwrap());
    let (body, mut bytes) = (input.edit(body, other), honest[..4].to_vec());
    put_bytes(&mut bytes, &body);
    bytes.extend(&blake3::hash(&body).as_bytes()[..16]);
    if input.flag() { input.edit(&bytes, donor) } else { bytes }
}

fn checkpoint(input: &mut Input<'_>) -> Option<()> {
    let stored = Stored::of(0);
    let honest: Vec<_> = stored.versions.iter().map(|files| files.get("checkpoint").unwrap()).collect();
    let (mut files, [own, donor]) = (stored.files(), [(); 2].map(|()| input.pick(&honest)));
    let bytes = input.edit(own, donor);
    files.set("checkpoint", bytes.clone());
    let passed = stored.examine(files, Role::Auditor, 0);
    assert_eq!(passed.is_some(), honest.iter().any(|honest| **honest == bytes));
    passed
}

/// The claim that a crash left, which the next publish finishes. Only the author could make its MAC fit.
fn claim(input: &mut Input<'_>) -> Option<()> {
    let (stored, by_author) = (Stored::of(0), input.flag());
    // The last version that has pages of its own.
    let name_of = |version: usize| format!("heads/{version:012}.data");
    let version = (0..VERSIONS).rfind(|&version| stored.files().get(&name_of(version)).is_some()).unwrap();
    let (mut files, record) = (stored.versions[version].clone(), format!("heads/{version}"));
    let file = files.get(&name_of(version)).unwrap().clone();
    let (rest, length) = file[..file.len() - 8].split_last_chunk().unwrap();
    let (pages, honest) = rest.split_at(rest.len() - u32::from_le_bytes(*length) as usize);
    let mut bytes = input.edit(honest, pages);
    if let Some((body, mac)) = bytes.split_last_chunk_mut().filter(|_| by_author) {
        *mac = *stored.key.derive("veriset 2026-12 version claim v1", body);
    }
    let end = [&(bytes.len() as u32).to_le_bytes()[..], &blake3::hash(&bytes).as_bytes()[..8]].concat();
    files.set(&name_of(version), [pages, &bytes, &end].concat());
    files.remove(&record);
    files.remove("latest");
    let shared = Shared::new(files);
    let author = Author::of_store(shared.store(), SecretKey::from_text(&stored.key.to_text()).unwrap());
    let _ = author.state_folder(scratch::folder("author")).merge();
    let made = shared.files().get(&record).cloned();
    if bytes == honest {
        assert_eq!(made.as_ref(), stored.files().get(&record));
    } else {
        assert!(by_author || made.is_none(), "a store got its own claim signed");
    }
    made.map(drop)
}

/// The head that a client remembers.
fn state(input: &mut Input<'_>) -> Option<()> {
    let (stored, known, folder) = (Stored::of(0), input.below(VERSIONS), scratch::folder("client"));
    let newest = |version: usize| {
        let verifier = Verifier::new(&stored.trust, StateFolder::at(&folder));
        Version::open(&verifier, stored.versions[version].clone().open().files().clone(), Plan::default())
    };
    let seen = newest(known).unwrap();
    let (path, offered) = (scratch::find(&folder).unwrap(), NEWEST - input.below(VERSIONS));
    let honest = std::fs::read(&path).unwrap();
    let bytes = input.damage(&honest);
    std::fs::write(&path, &bytes).unwrap();
    let outcome = newest(offered);
    assert!(bytes != honest || outcome.is_ok() == (offered >= known));
    outcome.ok()?;
    // The head of the rotation is the only other one that the file holds.
    let remembered = SignedHead::decode(&bytes[4..]).unwrap();
    assert!(*remembered.head() == **seen.head() || remembered.head().version() == ROTATION as u64);
    Some(())
}

fn trust_line(input: &mut Input<'_>) -> Option<()> {
    let line = input.text()?;
    assert_eq!(line.parse::<Trust>().ok()?.to_string(), line.trim());
    Some(())
}

fn secret_key(input: &mut Input<'_>) -> Option<()> {
    let bytes = input.rest();
    let from_file = veriset::dictionary::read_secret_key(scratch::file("key", bytes));
    if let Ok(text) = str::from_utf8(bytes)
        && let Ok(key) = SecretKey::from_text(text)
    {
        assert_eq!(key.to_text().trim(), text.trim());
        assert!(bytes.len() > 256 || from_file.as_ref().unwrap().public() == key.public());
    }
    from_file.ok().map(drop)
}

fn scheme_name(input: &mut Input<'_>) -> Option<()> {
    let scheme = schemes::parse(input.text()?).ok()?;
    assert!(scheme.is_paged() || Design::of(&scheme).is_some(), "a head could not name this scheme");
    Some(())
}
