//! The handshake's files: credentials, group keys, revocation lists, and the memory of lists seen.

#![no_main]

use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signer, SigningKey};
use veriset::handshake::{self, Authority, Credential, Member, Pseudonym, RevocationList};
use veriset_fuzz::groups::{self, GROUPS, SUITES, pseudonym};
use veriset_fuzz::{Input, choices, scratch, target, texts};

target! {
    credential: choices(&[SUITES.len(), 2]),
    group_key: choices(&[SUITES.len()]),
    group_primes: choices(&[1]),
    list: choices(&[2]),
    signed_list: choices(&[1]),
    seen_list: choices(&[2]),
    name: texts(&["alice", "Zo\u{eb} K."]),
}

/// For each suite, Alice's in one group and Bob's in another.
static CREDENTIALS: LazyLock<[[Credential; 2]; 3]> = LazyLock::new(|| {
    let invite = |group: &Authority, name| group.invite(&pseudonym(name)).unwrap();
    GROUPS.each_ref().map(|groups| [invite(&groups[0], "alice"), invite(&groups[1], "bob")])
});

/// The first two lists of Alice's group.
static LISTS: LazyLock<[RevocationList; 2]> = LazyLock::new(|| {
    let (group, expires) = (&GROUPS[0][0], SystemTime::now() + Duration::from_secs(365 * 86_400));
    let first = group.revoke(None, &["eve", "mallory"].map(pseudonym), expires).unwrap();
    let second = group.revoke(Some(&first), &[pseudonym("trudy")], expires).unwrap();
    [first, second]
});

/// Only what an authority issued is read, however it is saved.
fn credential(input: &mut Input<'_>) -> Option<()> {
    let (credentials, wide) = (input.pick(&*CREDENTIALS), input.flag());
    // The lists are those of the first suite's first group, whose credential then carries one.
    let carrying = |own: &Credential| own.clone().with_list(LISTS[1].clone()).unwrap_or_else(|_| own.clone());
    let issued = [carrying(&credentials[0]).to_text(), credentials[1].to_text(), credentials[0].to_text()];
    let mut bytes = edit_text(input, &issued[0], &issued[1]);
    if wide {
        bytes = input.damage(&scratch::utf16(str::from_utf8(&bytes).ok()?));
    }
    let read = handshake::read_credential(scratch::file("credential", &bytes)).ok()?;
    assert!(issued.contains(&read.to_text()), "nobody issued this credential");
    Some(())
}

fn group_key(input: &mut Input<'_>) -> Option<()> {
    let [own, other, _] = input.pick(&*GROUPS);
    let read = Authority::from_text(str::from_utf8(&edit_text(input, &own.to_text(), &other.to_text())).ok()?).ok()?;
    assert!([own, other].iter().any(|made| made.to_text() == read.to_text()), "nobody made this group");
    Some(())
}

/// A key file whose id fits any numbers. They need not be prime, but a wrong credential must not get out.
fn group_primes(input: &mut Input<'_>) -> Option<()> {
    let [p, q] = groups::primes(SUITES[0]);
    let made = Authority::insecure_from_primes(SUITES[0], "chess", &input.edit(&p, &q), &input.edit(&q, &p)).ok()?;
    let read = Authority::from_text(&made.to_text()).unwrap();
    assert_eq!(read.group(), made.group());
    Credential::from_text(&read.invite(&pseudonym("alice")).ok()?.to_text()).unwrap();
    Some(())
}

fn list(input: &mut Input<'_>) -> Option<()> {
    let [own, other] = if input.flag() { [0, 1] } else { [1, 0] }.map(|index| LISTS[index].to_text());
    let list = handshake::read_list(scratch::file("list", &edit_text(input, &own, &other))).ok()?;
    assert_eq!(RevocationList::from_text(&list.to_text()).unwrap(), list);
    list.verify(GROUPS[0][0].group()).ok()?;
    assert!(LISTS.contains(&list), "the authority did not sign this list");
    Some(())
}

/// The authority signs any list, by docs/formats/handshake.md.
fn signed_list(input: &mut Input<'_>) -> Option<()> {
    let text = String::from_utf8(edit_text(input, &LISTS[1].to_text(), &LISTS[0].to_text())).ok()?;
    let (unsigned, group) = (RevocationList::from_text(&text).ok()?, &GROUPS[0][0]);
    let (text, expires) = (unsigned.to_text(), unsigned.expires().duration_since(SystemTime::UNIX_EPOCH).unwrap());
    let mut hasher = blake3::Hasher::new_derive_key("veriset handshake 1 revocation list");
    let numbers = [unsigned.number(), expires.as_secs()].map(u64::to_be_bytes);
    for part in [&values(&text, "id")[..], &numbers[0], &numbers[1], &values(&text, "revoked")] {
        hasher.update(&(part.len() as u64).to_be_bytes()).update(part);
    }
    let key = SigningKey::from_bytes(&values(&group.to_text(), "revocation-secret").try_into().unwrap());
    let signature = BASE64_STANDARD.encode(key.sign(hasher.finalize().as_bytes()).to_bytes());
    let list = format!("{}signature: {signature}\n", text.split_once("signature: ").unwrap().0);
    let list = RevocationList::from_text(&list).unwrap();

    assert_eq!(list.verify(group.group()).is_ok(), list.group_id() == group.group().id());
    if let Ok(next) = group.revoke(Some(&list), &[pseudonym("eve")], SystemTime::now()) {
        assert!(next.number() > list.number() && next.count() >= list.count() && next.contains(&pseudonym("eve")));
    }
    Member::new(&CREDENTIALS[0][..1], std::slice::from_ref(&list), 1).ok()?;
    assert!(list.expires() + Duration::from_secs(60) > SystemTime::now(), "an expired list was taken");
    Some(())
}

/// The state files that keep an older list out: a kept list, or the record that earlier releases wrote.
fn seen_list(input: &mut Input<'_>) -> Option<()> {
    let (folder, credential) = (scratch::folder("state"), CREDENTIALS[0][0].to_text());
    let credential = scratch::file("credential", credential.as_bytes());
    let load = |index: usize| {
        let list = scratch::file("list", LISTS[index].to_text().as_bytes());
        handshake::load_member(&[&credential], &[list], 1, Some(&folder))
    };
    let (seen, given) = (input.below(2), 1 - input.below(2));
    load(seen).unwrap();
    let files = std::fs::read_dir(folder.join("revocation")).unwrap();
    let mut path = files.map(|entry| entry.unwrap().path()).find(|path| path.extension().is_some()).unwrap();
    let mut honest = std::fs::read(&path).unwrap();
    if input.flag() {
        std::fs::remove_file(&path).unwrap();
        path.set_extension("");
        honest = format!("veriset-seen-list 1\n{}\n{}\n", seen + 1, blake3::hash(&honest)).into();
    }
    let bytes = input.damage(&honest);
    std::fs::write(&path, &bytes).unwrap();
    let loaded = load(given);
    assert!(bytes != honest || loaded.is_ok() == (given >= seen));
    loaded.ok()?;
    assert!(given == 0 || load(0).is_err(), "the newer list was not remembered");
    Some(())
}

/// Any pseudonym survives a credential's text.
fn name(input: &mut Input<'_>) -> Option<()> {
    let name: Pseudonym = input.text()?.parse().ok()?;
    let path = scratch::file("credential", GROUPS[0][0].invite(&name).unwrap().to_text().as_bytes());
    assert_eq!(*handshake::read_credential(&path).unwrap().pseudonym(), name);
    Some(())
}

/// Edits the text, after editing the bytes behind one line's base64.
fn edit_text(input: &mut Input<'_>, honest: &str, donor: &str) -> Vec<u8> {
    let mut lines: Vec<String> = honest.lines().map(|line| format!("{line}\n")).collect();
    let chosen = input.below(lines.len());
    if let Some((name, value)) = lines[chosen].trim_end().split_once(": ")
        && let Ok(bytes) = BASE64_STANDARD.decode(value)
    {
        lines[chosen] = format!("{name}: {}\n", BASE64_STANDARD.encode(input.edit(&bytes, &values(donor, name))));
    }
    input.edit(lines.concat().as_bytes(), donor.as_bytes())
}

/// The bytes of all the lines called `name`.
fn values(text: &str, name: &str) -> Vec<u8> {
    let values = text.lines().filter_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
    values.flat_map(|value| BASE64_STANDARD.decode(value).unwrap_or_default()).collect()
}
