//! The handshake's steps, a group's key, and the arithmetic beneath them.

use std::time::{Duration, SystemTime};

use veriset_bignum::{Int, Modulus, Power, Residue};
use veriset_handshake::ihme::{self, F128, Field};
use veriset_handshake::{Authority, Credential, FirstMessage, Member, MemberBuilder, Pseudonym, Suite};

use crate::compare::{self, Expect, Table};
use crate::inputs::{random_or_fixed_factors, random_or_zero};

const SUITE: Suite = Suite::LEVEL_128;

pub fn run() {
    let table = compare::table("Handshakes", Expect::Same);
    let (chess, [alice, bob, other]) = cast();
    let either = |class| member(if class { &bob } else { &other });
    let first = member(&alice).prepare().initiate(b"").1;
    let respond = |bob: &mut Option<FirstMessage>| bob.take().unwrap().respond(b"", &first).unwrap();
    table.compare(["responding", "member, non-member"], 4.0, |class| Some(either(class).prepare()), respond);
    let started = |class| {
        let (initiator, first) = either(class).prepare().initiate(b"");
        (Some(initiator), member(&alice).prepare().respond(b"", &first).unwrap().1)
    };
    table.compare(["replying", "member, non-member"], 6.0, started, |(bob, second)| {
        bob.take().unwrap().reply(second).unwrap()
    });

    let nobody = || MemberBuilder::new("bob".parse().unwrap(), SUITE).build(1).unwrap();
    let slot = |class: bool| [nobody(), member(&bob)][usize::from(class)].clone();
    table.compare(["first message", "real slot, dummy"], 2.5, slot, |bob| bob.prepare());
    table.compare(["responding", "real slot, dummy"], 3.0, |class| Some(slot(class).prepare()), respond);

    let probe = |class: bool| {
        let mut first = first.clone();
        first.iter_mut().rev().take(17 * SUITE.folds()).for_each(|byte| *byte *= u8::from(class));
        (Some(member(&bob).prepare()), first)
    };
    table.compare(["responding", "valid number, zero"], 3.0, probe, |(bob, first)| {
        bob.take().unwrap().respond(b"", first).unwrap()
    });
    let expires = SystemTime::now() + Duration::from_secs(3600);
    let lists = ["carol", "alice"].map(|name| [chess.revoke(None, &[name.parse().unwrap()], expires).unwrap()]);
    let revoking = |class: bool| {
        Some(Member::new(&[Credential::from_text(&bob).unwrap()], &lists[usize::from(class)], 1).unwrap().prepare())
    };
    table.compare(["responding", "peer revoked, not revoked"], 3.0, revoking, respond);

    let issuing = |class| (authority(class), pseudonym(class));
    table.compare(["issuing a credential", "random key and pseudonym, fixed"], 4.0, issuing, |(group, name)| {
        group.invite(name).unwrap()
    });
    let credential = |class| chess.invite(&pseudonym(class)).unwrap().to_text();
    table.compare(["reading a credential", "random, fixed"], 2.0, credential, |text| {
        Credential::from_text(text).unwrap()
    });
    let key = |class| authority(class).to_text();
    table.compare(["reading a group's key", "random factors, fixed"], 3.0, key, |text| {
        Authority::from_text(text).unwrap()
    });
}

pub fn arithmetic() {
    let table = compare::table("Arithmetic beneath the handshake", Expect::Same);
    let (n, base) = ring();
    let exponent = |class| Int::from_be_bytes(&random_or_zero::<32>(class));
    table.compare(["2^t", "random t, zero"], 1.0, exponent, |t| n.pow_of_two(t));
    table.compare(["x^t", "random t, zero"], 1.0, exponent, |t| n.pow(&base, t));
    table.compare(["x^t in pieces, as two threads share it", "random t, zero"], 1.0, exponent, |t| {
        let mut power = Power::new(&n, base.clone(), t);
        power.advance(1, 2);
        power.finish()
    });
    let residue = |class| n.reduce(&Int::from_be_bytes(&random_or_zero::<384>(class)));
    table.compare(["gcd(x, n) = 1", "random x, zero"], 0.5, residue, |x| n.is_unit(x));
    let elements = |class| [(); 25].map(|()| F128::reduce_bytes(&random_or_zero::<32>(class)));
    let indices = elements(true);
    table.compare(["interpolation", "random values, zeros"], 0.5, elements, |values| {
        ihme::interpolate_deferred(&indices, values)
    });
    table.compare(["change of base", "random digits, zeros"], 0.5, elements, |digits| {
        ihme::split::<F128>(&ihme::join(digits), 25)
    });
}

/// The responder's last step, which builds a channel only if there was a match.
pub fn last_step(table: &Table) {
    let (_, [alice, bob, other]) = cast();
    let waiting = |class| {
        let (alice, first) = member(&alice).prepare().initiate(b"");
        let (bob, second) = member(if class { &bob } else { &other }).prepare().respond(b"", &first).unwrap();
        (Some(bob), alice.reply(&second).unwrap().1)
    };
    table.compare(["the responder's last step", "member, non-member"], 2.0, waiting, |(bob, third)| {
        bob.take().unwrap().finish(third).unwrap()
    });
}

/// A modulus of 3,072 bits and a residue.
pub fn ring() -> (Modulus, Residue) {
    let [p, q] = random_or_fixed_factors(false).map(|factor| Int::from_be_bytes(&factor));
    let n = Modulus::new(&p.mul(&q)).unwrap();
    let base = n.reduce(&Int::random(3072));
    (n, base)
}

/// A group, the credentials of Alice and Bob in it, and Bob's in another.
fn cast() -> (Authority, [String; 3]) {
    let (chess, choir) = (authority(true), authority(true));
    let credentials = [(&chess, "alice"), (&chess, "bob"), (&choir, "bob")]
        .map(|(group, name)| group.invite(&name.parse().unwrap()).unwrap().to_text().to_string());
    (chess, credentials)
}

fn authority(class: bool) -> Authority {
    let [p, q] = random_or_fixed_factors(class);
    Authority::insecure_from_primes(SUITE, "group", &p, &q).unwrap()
}

/// Every sample gets a member of its own, so that where one happens to lie in memory averages out.
fn member(credential: &str) -> Member {
    Member::new(&[Credential::from_text(credential).unwrap()], &[], 1).unwrap()
}

fn pseudonym(class: bool) -> Pseudonym {
    hex::encode(random_or_zero::<8>(class)).parse().unwrap()
}
