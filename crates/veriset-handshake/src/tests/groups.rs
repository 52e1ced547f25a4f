//! Groups, credentials and their texts.

use base64ct::{Base64, Encoding};
use veriset_bignum::{Int, is_safe_prime};

use super::*;
use crate::{Credential, Error};

/// What editors and mailers make of LF.
pub(super) const LINE_ENDINGS: [&str; 4] = ["\r\n", "\r", "  \n", "\t\r\n"];

/// `text` with the value of one field replaced.
pub(super) fn with_field(text: &str, name: &str, value: &str) -> String {
    let line = text.lines().find(|line| line.starts_with(&format!("{name}: "))).unwrap();
    text.replacen(line, &format!("{name}: {value}"), 1)
}

/// Every text that differs from `text` in one bit of one character, by one line less, or by one line more.
pub(super) fn damaged(text: &str) -> impl Iterator<Item = String> {
    let flipped = (0..text.len()).map(|i| {
        let mut bytes = text.as_bytes().to_vec();
        bytes[i] ^= 1 << (i % 3);
        String::from_utf8(bytes).unwrap()
    });
    let lines = text.split_inclusive('\n');
    flipped
        .chain(lines.clone().map(|line| text.replacen(line, "", 1)))
        .chain(lines.map(move |line| format!("{text}{line}")))
}

#[test]
fn a_generated_group_has_the_required_form() {
    for _ in 0..4 {
        let authority = Authority::generate(Suite::INSECURE_80, "chess", &|_| true).unwrap();
        let (n, factors) = (authority.crt.modulus(), authority.crt.factors());
        assert_eq!((n.bits(), n.value().div_rem_small(24).1), (1024, 13));
        assert!(factors.iter().all(|factor| is_safe_prime(factor.value())));
        assert_eq!(shared(&member("alice", &[&authority], 2), &member("bob", &[&authority], 2)), ["chess"]);
        assert!(matches!(Authority::from_text(&authority.to_text()), Err(Error::Damaged { line: 3, .. })));
    }
    assert_eq!(Authority::generate(SUITE, "chess", &|_| false).unwrap_err(), Error::Cancelled);
    assert_eq!("80".parse::<Suite>(), Err(Error::UnknownSuite));
    assert_eq!(Suite::default().modulus_bits(), 3072);
}

#[test]
fn short_even_and_wrong_residue_moduli_are_refused() {
    let chess = authority("chess");
    let (text, n) = (chess.invite(&pseudonym("alice")).unwrap().to_text(), chess.crt.modulus().value());
    let short = Int::from(24).shl(3066).add(&Int::from(13));
    assert_eq!(short.bits(), 3071);
    for bad in [short, n.add(&Int::from(1)), n.add(&Int::from(8)), n.add(&Int::from(12)), Int::from(0)] {
        let text = with_field(&text, "modulus", &Base64::encode_string(&bad.to_be_bytes(384).unwrap()));
        assert_eq!(Credential::from_text(&text).unwrap_err(), Error::InvalidModulus);
    }
    let primes = primes(SUITE);
    let swapped = Authority::insecure_from_primes(SUITE, "chess", &primes[3], &primes[0]);
    assert_eq!(swapped.unwrap_err(), Error::InvalidModulus);
}

#[test]
fn the_hash_covers_the_whole_ring_and_differs_per_group() {
    let groups = [authority("chess"), authority("chess"), authority("choir")];
    let hashed = |group: usize, name: &str| {
        let ring = &groups[group].group().0.ring;
        ring.n.retrieve(&ring.hash(&pseudonym(name).padded()))
    };
    assert!(hashed(0, "alice") != hashed(1, "alice") && hashed(0, "alice") != hashed(2, "alice"));
    let values: Vec<_> = (0..64).map(|i| hashed(0, &i.to_string())).collect();
    assert!(
        (0..3071).all(|bit| values.iter().any(|value| value.bit(bit)) && values.iter().any(|value| !value.bit(bit)))
    );
}

#[test]
fn a_credential_is_checked_on_import() {
    let (chess, twin) = (authority("chess"), authority("chess"));
    let credential = chess.invite(&pseudonym("alice")).unwrap();
    let (text, n) = (credential.to_text(), chess.crt.modulus());
    for ending in LINE_ENDINGS {
        assert_eq!(Credential::from_text(&text.replace('\n', ending)).unwrap().to_text(), text);
    }

    let with_secret = |sigma| with_field(&text, "secret", &Base64::encode_string(&n.encode(sigma)));
    let (positive_power, twins) = (n.invert(&credential.sigma).unwrap(), twin.invite(&pseudonym("alice")).unwrap());
    let forgeries = [
        with_field(&text, "pseudonym", "bob"),
        with_field(&text, "group", "admins"),
        with_secret(&positive_power),
        with_secret(&twins.sigma),
        with_field(&text, "secret", &Base64::encode_string(&[0xff; 384])),
    ];
    for forgery in forgeries {
        assert_eq!(Credential::from_text(&forgery).unwrap_err(), Error::InvalidCredential);
    }
    assert!(damaged(&text).all(|text| Credential::from_text(&text).is_err()));
    assert_eq!(Credential::from_text(&text.replacen(" 1", " 3", 1)).unwrap_err(), Error::NewerFormat("credential", 3));
    assert_eq!(Credential::from_text(&chess.to_text()).unwrap_err(), Error::WrongKind("credential"));
}

#[test]
fn a_group_key_survives_storage_and_damage_is_noticed() {
    let chess = authority_at(Suite::LEVEL_112, "chess");
    let (text, alice) = (chess.to_text(), pseudonym("alice"));
    let loaded = Authority::from_text(&text).unwrap();
    assert_eq!(loaded.invite(&alice).unwrap().to_text(), chess.invite(&alice).unwrap().to_text());
    assert!(damaged(&text).all(|text| Authority::from_text(&text).is_err()));
}

#[test]
fn a_miscalculated_credential_is_withheld() {
    let mut chess = authority("chess");
    chess.exponents[1] = chess.exponents[1].add(&Int::from(1));
    assert_eq!(chess.invite(&pseudonym("alice")).unwrap_err(), Error::Fault);
}

#[test]
fn names_follow_the_rules() {
    for bad in ["", " a", "a ", "a\nb", "a\0", "\u{1b}[2J", &"x".repeat(65), &"é".repeat(33)] {
        assert_eq!(bad.parse::<Pseudonym>(), Err(Error::InvalidName("pseudonym")));
        assert_eq!(Authority::generate(SUITE, bad, &|_| false).unwrap_err(), Error::InvalidName("group's name"));
    }
    let chess = authority("échecs: le club");
    assert_eq!(shared(&member(&"é".repeat(32), &[&chess], 1), &member("a b", &[&chess], 1)), ["échecs: le club"]);
}

#[test]
fn a_member_is_one_pseudonym_of_one_suite_in_distinct_groups() {
    let (chess, choir, small) = (authority("chess"), authority("choir"), authority_at(Suite::LEVEL_112, "small"));
    let invite = |group: &Authority, name| group.invite(&pseudonym(name)).unwrap();
    let with = |second, slots| Member::new(&[invite(&chess, "alice"), second], &[], slots).unwrap_err();
    assert_eq!(
        with(invite(&choir, "bob"), 4),
        Error::MixedPseudonyms { expected: pseudonym("alice"), found: pseudonym("bob") }
    );
    assert_eq!(with(invite(&small, "alice"), 4), Error::MixedSuites { expected: SUITE, found: Suite::LEVEL_112 });
    assert_eq!(with(invite(&chess, "alice"), 4), Error::DuplicateGroup("chess".into()));
    assert_eq!(with(invite(&choir, "alice"), 1), Error::TooManyGroups { groups: 2, slots: 1 });
    assert_eq!(with(invite(&choir, "alice"), 0), Error::InvalidSlots(0));
    assert_eq!(with(invite(&choir, "alice"), 1025), Error::InvalidSlots(1025));
    assert_eq!(Member::new(&[], &[], 4).unwrap_err(), Error::NoCredentials);
}

#[test]
fn debug_output_holds_no_secret() {
    let chess = authority("chess");
    let shown = format!("{:?} {:?} {:?}", chess, chess.invite(&pseudonym("a")), member("a", &[&chess], 1).prepare());
    assert!(shown.len() < 450, "{shown}");
}
