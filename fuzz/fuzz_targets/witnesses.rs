//! Everything that an accumulator stores or sends. Checksums are made to fit.

#![no_main]

use std::sync::{LazyLock, OnceLock};

use blstrs::{G1Affine, G2Affine, Scalar};
use group::prime::PrimeCurveAffine;
use veriset::accumulator::{
    Accumulator, Bilinear, BilinearKzg, Bloom, Changes, ElementList, Kind, Membership, Nyberg, Public, Rsa, Rsa2048,
    Scheme, Secret, Settings, Witness, Witnesses, is_hex,
};
use veriset_fuzz::{Input, choices, scratch, target, texts};

target! {
    witness: choices(&[SETS, CLAIMS.len()]),
    public: choices(&[SETS, 2]),
    changes: choices(&[SETS, 4]),
    state: choices(&[SETS, 4]),
    witness_file: choices(&[2]),
    note: choices(&[NOTES.len()]),
    secret: texts(&[0, 3, 6].map(|index| Set::of(index).secret.as_ref().unwrap().to_text().to_string())),
    powers: choices(&[1]),
}

const SETS: usize = 9;
const MEMBERS: [&str; 3] = ["a", "b", "c"];
/// After `d` is added and `c` removed.
const LATER: [&str; 3] = ["a", "b", "d"];
/// The elements of a witness, and whether it is compact. The first four outlast the changes.
const CLAIMS: [(&[&str], bool); 8] = [
    (&["a"], false),
    (&["x"], false),
    (&["a", "b"], false),
    (&["x", "y"], false),
    (&["a", "c"], true),
    (&["d", "x"], true),
    (&["c"], false),
    (&["d"], false),
];

struct Set {
    secret: Option<Secret>,
    first: Accumulator,
    /// For each of `CLAIMS`.
    witnesses: Vec<Witness>,
    changes: Changes,
    later: Accumulator,
}

impl Set {
    fn pick(input: &mut Input<'_>) -> &'static Self {
        Self::of(input.below(SETS))
    }

    fn of(index: usize) -> &'static Self {
        static ALL: [OnceLock<Set>; SETS] = [const { OnceLock::new() }; SETS];
        ALL[index].get_or_init(|| Self::new(index))
    }

    fn new(index: usize) -> Self {
        let scheme: Box<dyn Scheme> = match index {
            0 => Box::new(Rsa::default()),
            1 => Box::new(Rsa::two_universal()),
            2 => Box::new(Rsa2048),
            3 => Box::new(Bilinear::with_subset_limit(2)),
            4 => Settings::scheme(&kzg(POWERS.as_bytes()), &()).unwrap(),
            5 | 6 => Box::new(Bloom::default()),
            7 => Box::new(Nyberg::default()),
            _ => Box::new(BilinearKzg::default()),
        };
        let published = include_str!("../../crates/veriset-accumulator/tests/data/published-rsa.secret");
        let owned = match index {
            0 | 1 => Some(Secret::from_text(published).unwrap()),
            5 => None,
            _ => scheme.generate_secret(&()).unwrap(),
        };
        let secret = owned.as_ref();
        let first = Accumulator::with_capacity(&*scheme, 4, &MEMBERS, secret, &()).unwrap();
        let prove = |(elements, compact): (&[&str], bool)| match compact {
            true => first.prove_compact(elements, secret, &()).unwrap(),
            false => first.prove(elements, secret, &()).unwrap(),
        };
        let (witnesses, mut later) = (CLAIMS.map(prove).to_vec(), first.clone());
        let mut changes = later.add(&["d"], secret, &()).unwrap();
        changes.append(later.remove(&["c"], secret, &()).unwrap()).unwrap();
        Self { secret: owned, first, witnesses, changes, later }
    }

    /// What a verifier holds.
    fn key(&self) -> Option<&Secret> {
        self.secret.as_ref().filter(|_| self.first.public().kind().is_symmetric())
    }
}

/// Whatever verifies under an honest value is true.
fn witness(input: &mut Input<'_>) -> Option<()> {
    let (set, claim, donor) = (Set::pick(input), input.below(CLAIMS.len()), input.below(CLAIMS.len()));
    let elements = CLAIMS[if input.flag() { donor } else { claim }].0;
    let bytes = input.edit(&set.witnesses[claim].to_bytes(), &set.witnesses[donor].to_bytes());
    let (witness, public) = (Witness::from_bytes(&bytes).ok()?, set.first.public());
    assert_eq!(witness.to_bytes(), bytes);
    let verdict = public.verify(elements, &witness, set.key()).ok();
    if let [element] = elements {
        let batch = public.verify_batch(&[("a", &set.witnesses[0]), (element, &witness)], set.key(), &());
        assert_eq!(batch.ok().map(|verdicts| verdicts[1]), verdict, "a batch and a single check differ");
    }
    if input.flag()
        && let Ok(updated) = witness.update(&set.changes, &())
        && let Ok(verdict) = set.later.public().verify(elements, &updated, set.key())
    {
        assert_true(verdict, elements, &LATER);
    }
    verdict.map(|verdict| assert_true(verdict, elements, &MEMBERS))
}

fn public(input: &mut Input<'_>) -> Option<()> {
    let (set, claim) = (Set::pick(input), input.below(CLAIMS.len()));
    let honest = set.first.public();
    let bytes = edit_sealed(input, honest.as_bytes(), set.later.public().as_bytes());
    let public = Public::from_bytes(&bytes).ok()?;
    assert!(public.error_bits().is_none_or(|bits| bits >= if public.has_secret() { 20.0 } else { 112.0 }));
    // The witness names the new value, so that its proof is looked at.
    let mut witness = set.witnesses[claim].to_bytes();
    let at = witness.windows(32).position(|state| state == honest.fingerprint()).unwrap();
    witness[at..at + 32].copy_from_slice(&public.fingerprint());
    let verdict = public.verify(CLAIMS[claim].0, &Witness::from_bytes(&witness).unwrap(), set.key());
    let is_honest = public == *honest || public == *set.later.public();
    assert!(set.key().is_none() || verdict.is_err() || is_honest, "a keyed filter was altered unnoticed");
    Some(())
}

fn changes(input: &mut Input<'_>) -> Option<()> {
    let (set, claim) = (Set::pick(input), input.below(CLAIMS.len()));
    let mut bytes = edit_sealed(input, &set.changes.to_bytes(), &set.changes.to_bytes());
    // The last state lies inside, with a checksum of its own.
    let later = set.later.public().as_bytes();
    if let Some(at) = bytes.windows(later.len()).position(|inside| inside == later) {
        let inner = edit_sealed(input, later, set.first.public().as_bytes());
        bytes = seal([&bytes[..at - at.min(8)], &(inner.len() as u64).to_be_bytes(), &inner].concat());
    }
    let changes = Changes::from_bytes(&bytes).ok()?;
    assert!(changes.to_bytes() == bytes);
    let (updated, elements) = (set.witnesses[claim].update(&changes, &()).ok()?, CLAIMS[claim].0);
    assert_true(set.later.public().verify(elements, &updated, set.key()).ok()?, elements, &LATER);
    Some(())
}

/// A keeper's state is trusted to be consistent, so all that is asked of a false one is a clean failure.
fn state(input: &mut Input<'_>) -> Option<()> {
    let (set, action) = (Set::pick(input), input.below(4));
    let secret = if input.flag() { set.key() } else { set.secret.as_ref() };
    let bytes = edit_sealed(input, &set.first.to_bytes(), &set.later.to_bytes());
    let mut state = Accumulator::from_bytes(&bytes).ok()?;
    assert!(state.to_bytes() == bytes);
    match action {
        0 => drop(state.prove(input.pick(&CLAIMS).0, secret, &()).ok()?),
        1 => assert_eq!(state.prove_all(secret, &()).ok()?.len(), state.len()),
        2 => drop(state.add(&["d"], secret, &()).ok()?),
        _ => drop(state.remove(&["a"], secret, &()).ok()?),
    }
    Some(())
}

fn witness_file(input: &mut Input<'_>) -> Option<()> {
    let witnesses = &Set::of(5).witnesses;
    let lines =
        Witnesses::Each(vec![(b"a".into(), witnesses[0].clone()), (b"\xff".into(), witnesses[1].clone())]).to_bytes();
    let honest = if input.flag() { scratch::utf16(str::from_utf8(&lines).unwrap()) } else { lines };
    let bytes = input.edit(&honest, &witnesses[0].to_bytes());
    match Witnesses::from_bytes(&bytes).ok()? {
        Witnesses::One(witness) => assert_eq!(witness.to_bytes(), bytes),
        Witnesses::Each(each) => {
            let lines = Witnesses::Each(each.clone());
            assert_eq!(Witnesses::from_bytes(&lines.to_bytes()).unwrap(), lines);
        }
    }
    Some(())
}

/// A file, the type of its column `n`, and an element as it is typed.
const NOTES: [(&str, &str, Option<&str>, &str); 5] = [
    ("f.txt", "a\n", None, "a"),
    ("f.hex", "00ff\n", None, "0xAB"),
    ("f.csv", "n\n1\n", Some("decimal:2"), "1.50"),
    ("f.csv", "n,s\n1,a\n", Some("integer"), r#"{"s": "a", "n": "007"}"#),
    ("f.jsonl", "{\"n\": 1.5, \"s\": null}\n{\"n\": [1]}\n", None, r#"{"n": 2}"#),
];

/// How a set spells its elements. An element in that spelling is its own spelling.
fn note(input: &mut Input<'_>) -> Option<()> {
    static HONEST: LazyLock<[Vec<u8>; NOTES.len()]> = LazyLock::new(|| {
        NOTES.map(|(name, text, declared, _)| {
            let mut options = veriset::records::Options::default();
            options.types.extend(declared.map(|declared| ("n".into(), declared.parse().unwrap())));
            ElementList::read(veriset::records::Input::stream(name, text.as_bytes()), &options).unwrap().note()
        })
    });
    let (index, donor) = (input.below(NOTES.len()), input.pick(&*HONEST));
    let set = Set::of(5).first.clone().with_note(&input.edit(&HONEST[index], donor));
    let typed = |word: &[u8]| Some(ElementList::typed_for(set.public(), &[word]).ok()?.into_elements().remove(0));
    let element = typed(&input.damage(NOTES[index].3.as_bytes()))?;
    let word = if is_hex(set.public()) { hex::encode(&element).into_bytes() } else { element.clone() };
    if let Some(again) = typed(&word) {
        assert_eq!(again.escape_ascii().to_string(), element.escape_ascii().to_string());
    }
    Some(())
}

fn secret(input: &mut Input<'_>) -> Option<()> {
    let text = input.text()?;
    let secret = Secret::from_text(text).ok()?;
    assert_eq!(*secret.to_text(), text.trim());
    let set = Set::of(0);
    let is_own = secret.to_text() == set.secret.as_ref().unwrap().to_text();
    assert_eq!(set.first.public().verify(&["a"], &set.witnesses[0], Some(&secret)).is_ok(), is_own);
    Some(())
}

/// A ceremony whose secret is 5.
static POWERS: LazyLock<String> = LazyLock::new(|| {
    let powers = |count| (0..count).map(|exponent| Scalar::from(5u64.pow(exponent)));
    let g1: Vec<_> = powers(5).map(|power| hex::encode((G1Affine::generator() * power).to_compressed())).collect();
    let g2: Vec<_> = powers(3).map(|power| hex::encode((G2Affine::generator() * power).to_compressed())).collect();
    serde_json::json!({ "g1_monomial": g1, "g2_monomial": g2 }).to_string()
});

/// Powers that are accepted make an accumulator that works.
fn powers(input: &mut Input<'_>) -> Option<()> {
    let scheme = kzg(&input.damage(POWERS.as_bytes())).scheme(&()).ok()?;
    let set = Accumulator::with_capacity(&*scheme, 1, &["a"], None, &()).unwrap();
    assert_eq!(set.public().verify(&["a"], &set.prove(&["a"], None, &()).unwrap(), None), Ok(Membership::Members));
    Some(())
}

fn kzg(powers: &[u8]) -> Settings {
    let mut settings = Settings::new(Kind::BilinearKzg);
    settings.powers = Some(scratch::file("powers.json", powers));
    settings
}

#[track_caller]
fn assert_true(verdict: Membership, elements: &[&str], members: &[&str]) {
    assert!(elements.iter().all(|element| members.contains(element) == (verdict == Membership::Members)));
}

fn edit_sealed(input: &mut Input<'_>, honest: &[u8], donor: &[u8]) -> Vec<u8> {
    seal(input.edit(&honest[..honest.len() - 32], &donor[..donor.len() - 32]))
}

fn seal(mut bytes: Vec<u8>) -> Vec<u8> {
    let key = blake3::derive_key("veriset accumulator v1 checksum", b"");
    bytes.extend(blake3::keyed_hash(&key, &bytes).as_bytes());
    bytes
}
