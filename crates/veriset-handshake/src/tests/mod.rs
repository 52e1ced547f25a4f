//! The tests sit inside the crate because most of them play a peer who does not follow the rules.

mod attacks;
mod channel;
mod exchange;
mod groups;
mod handshake;
mod ihme;
mod mask;
mod revocation;
mod transcript;

use std::time::{Duration, SystemTime};

use crate::error::Result;
use crate::ihme::{Encoding, F128, Field};
use crate::{Authority, Confirmed, Group, Member, MemberBuilder, Pseudonym, RevocationList, Suite};

const SUITE: Suite = Suite::LEVEL_128;
/// Where the numbers start in a first or a second message.
const NUMBERS: usize = 3 + 4 + 64 + 32;

/// The published primes of a suite: those of 11 modulo 24, then as many of 23.
fn primes(suite: Suite) -> Vec<Vec<u8>> {
    let lines = include_str!("primes.txt").lines().filter(|line| !line.starts_with('#'));
    lines.map(|line| hex::decode(line).unwrap()).filter(|prime| 16 * prime.len() == suite.modulus_bits()).collect()
}

fn authority_at(suite: Suite, name: &str) -> Authority {
    let primes = primes(suite);
    let (pick, half) = (name.bytes().map(usize::from).sum::<usize>(), primes.len() / 2);
    Authority::insecure_from_primes(suite, name, &primes[pick % half], &primes[half + pick / half % half]).unwrap()
}

fn authority(name: &str) -> Authority {
    authority_at(SUITE, name)
}

fn pseudonym(name: &str) -> Pseudonym {
    name.parse().unwrap()
}

fn tomorrow() -> SystemTime {
    SystemTime::now() + Duration::from_secs(86_400)
}

fn member(name: &str, groups: &[&Authority], slots: usize) -> Member {
    member_with(name, groups, &[], slots).unwrap()
}

fn member_with(name: &str, groups: &[&Authority], lists: &[&RevocationList], slots: usize) -> Result<Member> {
    let mut builder = MemberBuilder::new(pseudonym(name), groups.first().map_or(SUITE, |first| first.group().suite()));
    groups.iter().try_for_each(|group| builder.add_credential(group.invite(&pseudonym(name))?))?;
    lists.iter().try_for_each(|&list| builder.add_list(list.clone()))?;
    builder.build(slots)
}

/// The results of the initiator and the responder, with `relay` free to change each of the four messages.
fn relayed(alice: &Member, bob: &Member, mut relay: impl FnMut(usize, &mut Vec<u8>)) -> Result<[Option<Confirmed>; 2]> {
    let mut pass = |step, mut message| {
        relay(step, &mut message);
        message
    };
    let (alice, first) = alice.prepare().initiate(b"");
    let (bob, second) = bob.prepare().respond(b"", &pass(1, first))?;
    let (alice, third) = alice.reply(&pass(2, second))?;
    let (bob, confirmation) = bob.finish(&pass(3, third))?;
    Ok([alice.finish(&pass(4, confirmation))?, bob])
}

fn names(result: &Option<Confirmed>) -> Vec<String> {
    result.iter().flat_map(|confirmed| confirmed.peer.groups()).map(|group| group.name().to_owned()).collect()
}

/// The names of the shared groups, on which both sides must agree, as they must on the key.
fn shared(alice: &Member, bob: &Member) -> Vec<String> {
    let [ours, theirs] = relayed(alice, bob, |_, _| {}).unwrap();
    assert_eq!((names(&ours), ours.is_some()), (names(&theirs), !names(&theirs).is_empty()));
    if let (Some(ours), Some(theirs)) = (&ours, &theirs) {
        assert_eq!(ours.peer.key_id(), theirs.peer.key_id());
        assert_eq!((ours.peer.pseudonym(), theirs.peer.pseudonym()), (bob.pseudonym(), alice.pseudonym()));
    }
    names(&ours)
}

fn index_seed(group: &Group) -> crate::Seed {
    crate::hash::hash(crate::hash::Label::INDEX, &[group.id().as_bytes()])
}

/// What anyone who knows `group` can read at its index.
fn decode_at(bytes: &[u8], folds: usize, group: &Group) -> Vec<F128> {
    Encoding::from_bytes(bytes, folds).unwrap().decode(F128::reduce_bytes(&index_seed(group))).to_vec()
}
