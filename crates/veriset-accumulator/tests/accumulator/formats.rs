//! The stored formats: fixed vectors, damage, and weak values behind a correct checksum.

use veriset_accumulator::{Changes, Error, Public, Witness};

use super::*;

/// Edits the body of a sealed file and recomputes its checksum, as anyone can.
fn resealed(bytes: &[u8], edit: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut body = bytes[..bytes.len() - 32].to_vec();
    edit(&mut body);
    let sum = blake3::keyed_hash(&blake3::derive_key("veriset accumulator v1 checksum", b""), &body);
    [&body[..], sum.as_bytes()].concat()
}

fn assert_weak(public: &Public, edit: impl FnOnce(&mut Vec<u8>)) {
    let refusal = Public::from_bytes(&resealed(public.as_bytes(), edit));
    assert!(matches!(refusal, Err(Error::Parameters(_))), "{refusal:?}");
}

#[test]
fn the_vectors_still_hold() {
    let mut lines = Vec::new();
    for element in ["", "a", "veriset"] {
        let prime = veriset_accumulator::rsa::Prime::of(element.as_bytes());
        lines.push(format!(
            "prime {element:?} {} {}",
            prime.hint(),
            hex::encode(prime.value().to_be_bytes(32).unwrap())
        ));
    }
    for case in [with_secret(Rsa2048), with_secret(BilinearKzg::default())] {
        let (kind, set) = (case.scheme.kind(), case.set(3, &["a", "b", "c"]));
        lines.push(format!("fingerprint {kind} {}", hex::encode(set.public().fingerprint())));
        for element in ["a", "x"] {
            let witness = set.prove(&[element], None, &()).unwrap();
            lines.push(format!("witness {kind} {element:?} {}", hex::encode(witness.to_bytes())));
        }
    }
    let stored = include_str!("../data/vectors.txt").lines().filter(|line| !line.starts_with('#'));
    assert!(lines.iter().eq(stored), "now:\n{}", lines.join("\n"));
}

#[test]
fn damage_and_newer_versions_are_refused() {
    type Decoder = fn(&[u8]) -> Result<(), Error>;
    for case in cases() {
        let mut set = case.set(3, &["a", "b"]);
        let changes = set.remove(&["b"], case.secret(), &()).unwrap();
        let files: [(Vec<u8>, Decoder); 3] = [
            (set.public().as_bytes().to_vec(), |bytes| Public::from_bytes(bytes).map(drop)),
            (set.to_bytes(), |bytes| Accumulator::from_bytes(bytes).map(drop)),
            (changes.to_bytes(), |bytes| Changes::from_bytes(bytes).map(drop)),
        ];
        for (bytes, decode) in files {
            assert_eq!(decode(&resealed(&bytes, |_| {})), Ok(()));
            assert!(matches!(decode(&resealed(&bytes, |body| body[4] = 2)), Err(Error::NewerFormat(_, 2))));
            assert!(matches!(decode(&resealed(&bytes, |body| body.push(0))), Err(Error::Damaged(_))));
            for at in (0..bytes.len() - 32).filter(|at| *at < 70 || at % 61 == 0) {
                let mut altered = bytes.clone();
                altered[at] ^= 0x10;
                assert!(decode(&altered).is_err() && decode(&bytes[..at]).is_err());
                assert!(decode(&resealed(&bytes, |body| body.truncate(at))).is_err());
                // Some of these are other valid files. None may panic or allocate by a length field.
                _ = decode(&resealed(&bytes, |body| body[at] = 0xff));
            }
        }
        let mut witness = set.prove(&["a"], None, &()).unwrap().to_bytes();
        witness[4] = 9;
        assert!(matches!(Witness::from_bytes(&witness), Err(Error::NewerFormat(_, 9))));
    }
}

#[test]
fn a_state_cannot_exceed_its_capacity_or_repeat_a_member() {
    for case in cases() {
        let bytes = case.set(3, &["a", "b"]).to_bytes();
        assert!(Accumulator::from_bytes(&resealed(&bytes, |body| body[13] = 1)).is_err());
        let repeated = resealed(&bytes, |body| *body.last_mut().unwrap() ^= b'a' ^ b'b');
        assert!(Accumulator::from_bytes(&repeated).is_err());
        if case.is_filter() || case.scheme.kind().name().starts_with("bilinear") {
            assert!(Accumulator::from_bytes(&resealed(&bytes, |body| body[13] = 4)).is_err());
        }
    }
}

#[test]
fn the_ids_of_a_witness_rise_strictly() {
    let bytes = with_secret(Bloom::default()).set(3, &["a", "b"]).prove(&["a", "b"], None, &()).unwrap().to_bytes();
    let (head, low, high) = (&bytes[..47], &bytes[47..79], &bytes[79..]);
    assert!(Witness::from_bytes(&[head, low, high].concat()).is_ok());
    for ids in [[high, low], [low, low]] {
        assert!(matches!(Witness::from_bytes(&[head, &ids.concat()].concat()), Err(Error::Damaged(_))));
    }
}

#[test]
fn changes_have_no_empty_step_and_end_in_their_own_scheme() {
    let case = with_secret(Bilinear::with_subset_limit(1));
    let bytes = case.set(3, &["a"]).add(&["b"], case.secret(), &()).unwrap().to_bytes();
    let (no_ids, as_kzg) =
        (resealed(&bytes, |body| drop(body.splice(54..87, [0]))), resealed(&bytes, |body| body[5] = 4));
    for bytes in [no_ids, as_kzg] {
        assert!(matches!(Changes::from_bytes(&bytes), Err(Error::Damaged(_))));
    }
}

#[test]
fn a_filter_takes_exactly_the_most_marks_that_its_error_rate_allows() {
    // Half of 554 positions, and 8,192 less 128·16·ln 2.
    for (scheme, most) in [(&Bloom::default() as &dyn Scheme, 277), (&Nyberg::default(), 6772)] {
        let empty = Accumulator::with_capacity(scheme, 3, &[""; 0], None, &()).unwrap();
        let marked = |count: usize| {
            resealed(empty.public().as_bytes(), |body| (0..count).for_each(|at| body[49 + at / 8] |= 1 << (at % 8)))
        };
        assert!(Public::from_bytes(&marked(most)).unwrap().error_bits().unwrap() >= 128.0);
        assert!(matches!(Public::from_bytes(&marked(most + 1)), Err(Error::Parameters(_))));
    }
}

#[test]
fn the_kind_of_rsa_primes_is_stored() {
    for (scheme, byte) in [(Rsa::default(), 0), (Rsa::two_universal(), 1)] {
        assert_eq!(rsa(scheme).set(1, &[""; 0]).public().as_bytes()[6], byte);
    }
}

#[test]
fn weak_rsa_parameters_are_refused() {
    let set = rsa(Rsa::default()).set(3, &["a"]);
    let (modulus, base, value) = (7..391, 391..775, 775..1159);
    let small = |number: u32| [vec![0; 380], number.to_be_bytes().to_vec()].concat();
    assert_weak(set.public(), |body| body[base].copy_from_slice(&small(65537)));
    assert_weak(set.public(), |body| body[value.clone()].copy_from_slice(&small(0)));
    assert_weak(set.public(), |body| body[value.clone()].copy_from_slice(&small(1)));

    let n = &set.public().as_bytes()[modulus];
    let read = |bytes: &[u8]| veriset_accumulator::rsa::Group::from_bytes(bytes).map(drop);
    // 2^3071 is 8 modulo 12, so 2^3071 + k has the right residue when k is 5 modulo 12.
    let near = |k: u32| [&[0x80][..], &small(k)[1..]].concat();
    assert!(read(n).is_ok() && read(&n[..128]).is_err() && read(&[&[0][..], &n[1..]].concat()).is_err());
    let accepted: Vec<u32> = (0..2000).filter(|&k| read(&near(k)).is_ok()).collect();
    assert!((10..80).contains(&accepted.len()) && accepted.iter().all(|k| k % 12 == 5), "{accepted:?}");
}

#[test]
fn a_modulus_that_is_a_prime_or_a_square_is_refused() {
    use veriset_accumulator::rsa::Group;
    use veriset_bignum::Int;

    let set = rsa(Rsa::default()).set(3, &["a"]);
    // The first prime above 2^3071 that is 1 modulo 12.
    let prime = [&[0x80][..], &[0; 379], &14321_u32.to_be_bytes()].concat();
    let factor = Int::from_be_bytes(&hex::decode(&RSA_SECRET.trim().rsplit(':').next().unwrap()[..384]).unwrap());
    for modulus in [prime, factor.mul_vartime(&factor).to_be_bytes(384).unwrap().to_vec()] {
        let group = Group::from_bytes(&modulus).unwrap();
        let base = group.encode(&group.base());
        let bytes = resealed(set.public().as_bytes(), |body| {
            body[7..1159].copy_from_slice(&[&modulus[..], &base, &base].concat());
        });
        assert_eq!(Public::from_bytes(&bytes), Err(Error::Parameters("the modulus is a prime, or a power of one")));
    }
}

#[test]
fn a_keyed_filter_authenticates_its_note() {
    for case in cases().into_iter().filter(|case| case.is_filter() && case.secret.is_some()) {
        let made = case.set(3, &["a"]).with_note(b"note");
        let mut changed = Accumulator::from_bytes(&made.to_bytes()).unwrap();
        changed.add(&["b"], case.secret(), &()).unwrap();
        for set in [made, changed] {
            let bytes = set.public().as_bytes();
            let ask = |bytes: &[u8]| Public::from_bytes(bytes).unwrap().contains("a", case.secret());
            assert_eq!(ask(bytes), Ok(true));
            assert_eq!(ask(&resealed(bytes, |body| *body.last_mut().unwrap() ^= 1)), Err(Error::WrongSecret));
            let stripped = resealed(bytes, |body| drop(body.splice(body.len() - 5.., [0])));
            assert_eq!(ask(&stripped), Err(Error::WrongSecret));
        }
    }
}

#[test]
fn weak_bilinear_parameters_are_refused() {
    let set = with_secret(Bilinear::with_subset_limit(1)).set(3, &["a"]);
    let identity = |bytes: &mut [u8]| {
        bytes.fill(0);
        bytes[0] = 0xc0;
    };
    assert_weak(set.public(), |body| identity(&mut body[14..110]));
    assert_weak(set.public(), |body| identity(&mut body[110..158]));
    assert_weak(set.public(), |body| body[60] ^= 1);
    assert_weak(set.public(), |body| drop(body.splice(13..110, [0])));
    assert_weak(with_secret(BilinearKzg::default()).set(3, &["a"]).public(), |body| body[1000] ^= 1);
}

#[test]
fn a_compressed_point_among_a_states_powers_is_refused() {
    let state = with_secret(Bilinear::with_subset_limit(1)).set(3, &["a"]).to_bytes();
    let (value, last_power) = (118..166, 174 + 3 * 96);
    assert!(Accumulator::from_bytes(&resealed(&state, |_| ())).is_ok());
    let altered = resealed(&state, |body| body.copy_within(value, last_power));
    assert!(matches!(Accumulator::from_bytes(&altered), Err(Error::Damaged(_))));
}

#[test]
fn an_overfull_or_altered_filter_is_refused() {
    for case in cases().into_iter().filter(Case::is_filter) {
        let set = case.set(3, &["a"]);
        let marks = 49..set.public().as_bytes().len() - if case.secret.is_some() { 73 } else { 41 };
        assert_weak(set.public(), |body| body[marks.clone()].fill(0xff));
        assert_weak(set.public(), |body| body[7..9].fill(0));
        assert_weak(set.public(), |body| body[9..17].fill(0));
        if case.secret.is_some() {
            let altered = Public::from_bytes(&resealed(set.public().as_bytes(), |body| body[60] ^= 1)).unwrap();
            assert_eq!(altered.contains("a", case.secret()), Err(Error::WrongSecret));
        }
    }
    // 554 positions leave six unused bits.
    let set = Case { scheme: Box::new(Bloom::default()), secret: None }.set(3, &["a"]);
    let padded = resealed(set.public().as_bytes(), |body| body[49 + 69] |= 0x80);
    assert!(matches!(Public::from_bytes(&padded), Err(Error::Damaged(_))));
}

#[test]
fn false_changes_give_no_witness() {
    for case in cases().into_iter().filter(|case| !case.is_filter()) {
        let mut set = case.set(3, &["a", "b"]);
        let witness = set.prove(&["a"], None, &()).unwrap();
        let changes = set.remove(&["b"], None, &()).unwrap().to_bytes();
        // The direction, the element's hash, and a group element.
        for at in [46, 60, 120] {
            let altered = Changes::from_bytes(&resealed(&changes, |body| body[at] ^= 1)).unwrap();
            assert!(matches!(witness.update(&altered, &()), Err(Error::InvalidWitness(_))));
        }
    }
}

#[test]
fn secrets_have_one_text_and_are_never_shown() {
    for secret in cases().into_iter().filter_map(|case| case.secret) {
        let text = secret.to_text();
        assert_eq!(Secret::from_text(&format!("{}\r\n", *text)).unwrap().to_text(), text);
        assert_eq!(format!("{secret:?}"), "Secret(..)");
        assert!(matches!(Secret::from_text(&text.replace(":1:", ":2:")), Err(Error::NewerFormat(_, 2))));
        let cut = |by: usize| &text[..text.len() - by];
        for bad in
            [cut(1).into(), cut(2).into(), format!("{}g", cut(1)), format!("{}A", cut(1)), format!("{}é", cut(2))]
        {
            assert!(matches!(Secret::from_text(&bad), Err(Error::Damaged(_))));
        }
    }
    assert_eq!(*Secret::from_text(RSA_SECRET).unwrap().to_text(), RSA_SECRET.trim());
}
