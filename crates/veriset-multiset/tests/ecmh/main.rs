//! The elliptic curve multiset hashes, through their public interface.

use std::collections::BTreeMap;
use std::rc::Rc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use veriset_multiset::{Backend, Error, Gls254, Key, MultisetHash};

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(3), failure_persistence: None, ..Config::default() })
}

fn of<H: MultisetHash>(key: Option<&Key>, items: &[(&str, i64)]) -> H {
    let mut hash = H::with_key(key);
    items.iter().for_each(|(element, count)| hash.update(element.as_bytes(), *count));
    hash
}

/// Any history of changes gives the digest of the counts that it ends with.
fn follows_a_map_of_counts<H: MultisetHash>() {
    let change = (0..5, prop::collection::vec(0..6_u8, 0..12), -3..=3_i64);
    let check = |changes: Vec<(i32, Vec<u8>, i64)>| {
        let (mut hash, mut counts) = (H::new(), BTreeMap::<u8, i64>::new());
        for (way, elements, count) in changes {
            elements.iter().for_each(|&element| *counts.entry(element).or_default() += count);
            let (elements, mut other) = (elements.chunks(1), H::new());
            match way {
                0 => elements.for_each(|element| hash.update(element, count)),
                1 => hash.update_all(elements, count),
                2 => {
                    other.update_all(elements, count);
                    hash.union(&other)?;
                }
                3 => {
                    other.update_all(elements, -count);
                    hash.difference(&other)?;
                }
                _ => {
                    hash = H::decode(&hash.encode(), None)?;
                    hash.update_all(elements, count);
                }
            }
        }
        let mut expected = H::new();
        for (&element, &count) in &counts {
            (0..count).for_each(|_| expected.insert(&[element]));
            (count..0).for_each(|_| expected.remove(&[element]));
        }
        prop_assert_eq!(hash.encode(), expected.encode());
        prop_assert_eq!(hash.encode() == vec![0; H::ENCODED_LEN], counts.values().all(|&count| count == 0));
        Ok(())
    };
    runner(16).run(&prop::collection::vec(change, 0..8), check).unwrap();
}

fn counts_do_not_wrap<H: MultisetHash>() {
    let digest = |items| of::<H>(None, items).encode();
    assert_eq!(digest(&[("a", i64::MIN), ("a", i64::MAX)]), digest(&[("a", -1)]));
    assert_ne!(digest(&[("a", i64::MIN), ("a", i64::MIN)]), digest(&[]));
    assert_ne!(digest(&[("a", i64::MAX), ("a", 1)]), digest(&[("a", i64::MIN)]));
    assert_eq!(digest(&[("a", 0)]), digest(&[]));
}

fn keys_separate_digests<H: MultisetHash>() {
    let keys = [None, Some(Key::from_bytes(&[0xab; 32])), Some(Key::from_bytes(&[0xac; 32]))];
    for (first, second) in keys.iter().flat_map(|first| keys.iter().map(move |second| (first, second))) {
        let (mut a, b) = (of::<H>(first.as_ref(), &[("a", 1)]), of::<H>(second.as_ref(), &[("a", 1)]));
        let before = a.encode();
        assert_eq!(before == b.encode(), first == second);
        let expected = if first == second { Ok(()) } else { Err(Error::KeyMismatch) };
        assert_eq!([a.union(&b), a.difference(&b)], [expected.clone(), expected]);
        assert_eq!(a.encode(), before);
        let mut resumed = H::decode(&before, first.as_ref()).unwrap();
        resumed.remove(b"a");
        assert_eq!(resumed.encode(), H::new().encode());
    }
}

fn decodes_only_what_it_encodes<H: MultisetHash>() {
    for found in [0, H::ENCODED_LEN - 1, H::ENCODED_LEN + 1] {
        let error = H::decode(&vec![0; found], None).unwrap_err();
        let Error::Length { algorithm, expected, found: given, .. } = error else { panic!("{error}") };
        assert_eq!((algorithm, expected, given), (H::NAME, H::ENCODED_LEN, found));
    }
    let (digest, mut accepted) = (of::<H>(None, &[("a", 1)]).encode(), 0);
    for bit in 0..8 * digest.len() {
        let mut changed = digest.clone();
        changed[bit / 8] ^= 1 << (bit % 8);
        if let Ok(hash) = H::decode(&changed, None) {
            assert_eq!(hash.encode(), changed);
            accepted += 1;
        }
    }
    // Half of all x are on the curve.
    assert!((3 * digest.len()..5 * digest.len()).contains(&accepted), "{accepted}");
}

macro_rules! curves {
    ($($module:ident: $hash:ty),*) => {$(
        mod $module {
            #[test]
            fn follows_a_map_of_counts() {
                super::follows_a_map_of_counts::<$hash>();
            }

            #[test]
            fn counts_do_not_wrap() {
                super::counts_do_not_wrap::<$hash>();
            }

            #[test]
            fn keys_separate_digests() {
                super::keys_separate_digests::<$hash>();
            }

            #[test]
            fn decodes_only_what_it_encodes() {
                super::decodes_only_what_it_encodes::<$hash>();
            }
        }
    )*};
}

curves!(gls254: veriset_multiset::Gls254);
#[cfg(feature = "sec2")]
curves!(
    sect163k1: veriset_multiset::weak::Sect163k1,
    sect193r1: veriset_multiset::weak::Sect193r1,
    sect233k1: veriset_multiset::Sect233k1,
    sect239k1: veriset_multiset::Sect239k1,
    sect283k1: veriset_multiset::Sect283k1,
    sect409k1: veriset_multiset::Sect409k1,
    sect571k1: veriset_multiset::Sect571k1
);

#[test]
fn every_back_end_matches_the_portable_one_at_every_batch_boundary() {
    let elements: Vec<_> = (0..3100).map(|i| format!("{i}").repeat(i % 53)).collect();
    let boundaries = [128, 256, 512, 1024, 1536, 2048, 3072].into_iter().flat_map(|size| [size - 1, size, size + 1]);
    let (mut portable, mut done) = (Gls254::new().with_backend("portable".parse().unwrap()), 0);
    for count in (0..=73).chain(boundaries) {
        elements[done..count].iter().for_each(|element| portable.insert(element.as_bytes()));
        done = count;
        for backend in Backend::available() {
            let hash = Gls254::new().with_backend(backend);
            let mut hash = if count % 2 == 0 { hash } else { hash.blinded() };
            hash.insert_all(&elements[..count]);
            assert_eq!(hash.digest(), portable.digest(), "{count} elements on {backend}");
        }
    }
}

#[test]
fn copies_of_one_element_equal_its_multiplicity() {
    for backend in Backend::available() {
        for count in [2, 16, 17, 1024, 2500] {
            let mut hash = Gls254::new().with_backend(backend);
            hash.insert_all(std::iter::repeat_n("a", count));
            assert_eq!(hash.digest(), of::<Gls254>(None, &[("a", count as i64)]).digest(), "{count} on {backend}");
        }
    }
}

#[test]
fn large_elements_end_a_chunk_early_and_none_is_lost() {
    let elements = || (0..40_u8).map(|i| vec![i; if i % 9 == 8 { 2 << 20 } else { 10 }]);
    let (mut single, mut batched) = (Gls254::new(), Gls254::new());
    elements().for_each(|element| single.insert(&element));
    batched.insert_all(elements());
    assert_eq!(single.digest(), batched.digest());
}

#[test]
fn an_iterator_is_held_1024_elements_or_4_mib_at_a_time() {
    struct Element(Rc<[u8]>);
    impl AsRef<[u8]> for Element {
        fn as_ref(&self) -> &[u8] {
            &self.0
        }
    }
    for (length, count, most) in [(1, 1100, 1024), (2 << 20, 3, 2), ((2 << 20) - 1, 4, 3)] {
        let (bytes, mut held) = (Rc::<[u8]>::from(vec![0; length]), 0);
        let elements = (0..count).map(|_| Element(bytes.clone()));
        Gls254::new().insert_all(elements.inspect(|_| held = held.max(Rc::strong_count(&bytes) - 1)));
        assert_eq!(held, most, "{length}");
    }
}

#[test]
fn debug_output_says_whether_there_is_a_key() {
    for key in [None, Some(&Key::from_bytes(&[9; 32]))] {
        assert!(format!("{:?}", Gls254::with_key(key)).contains(&format!("keyed: {}", key.is_some())));
    }
}

/// If an element's point were its hash times a generator, these two multisets would collide.
#[test]
fn hashes_as_multiplicities_do_not_collide() {
    let copies = |element: &[u8], hash: &[u8]| {
        let mut sum = Gls254::new();
        for &byte in blake2s_simd::blake2s(hash).as_bytes().iter().rev() {
            (0..8).for_each(|_| sum.union(&sum.clone()).unwrap());
            sum.update(element, byte.into());
        }
        sum.digest()
    };
    assert_ne!(copies(b"a", b"b"), copies(b"b", b"a"));
}

#[test]
fn a_key_has_a_stable_name_and_is_never_printed() {
    let key = Key::from_bytes(&[0xab; 32]);
    let expected = blake2s_simd::Params::new().key(&[0xab; 32]).hash_length(8).hash(b"veriset multiset key id");
    assert_eq!(key.id(), expected.as_bytes());
    assert_eq!(format!("{key:?} {:?}", Gls254::keyed(&key)), "Key(..) Gls254 { keyed: true, blinded: true, .. }");
}

/// Runs itself again with each setting of the variable.
#[test]
fn the_environment_forces_a_back_end() {
    if std::env::var_os("VERISET_TEST_CHILD").is_some() {
        return println!("[{} {:?}]", Backend::current(), Backend::from_env().map(Backend::name).ok());
    }
    let fastest = Backend::available().last().unwrap();
    let known = Backend::available().map(|backend| (backend.name(), format!("[{backend} Some(\"{backend}\")]")));
    let others = [("", format!("[{fastest} Some(\"{fastest}\")]")), ("mmx", format!("[{fastest} None]"))];
    for (name, expected) in known.chain(others) {
        let output = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "the_environment_forces_a_back_end", "--nocapture"])
            .envs([("VERISET_TEST_CHILD", "1"), ("VERISET_BACKEND", name)])
            .output()
            .unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains(&expected), "{name}: {output:?}");
    }
}

/// The script that runs these tests on emulated CPUs says which back ends each must have.
#[test]
fn the_expected_back_ends_are_available() {
    let names = Backend::available().map(Backend::name).collect::<Vec<_>>().join(", ");
    assert!(names.starts_with("portable"));
    assert!("mmx".parse::<Backend>().unwrap_err().to_string().ends_with(&names));
    if let Ok(expected) = std::env::var("VERISET_TEST_BACKENDS") {
        assert_eq!(names, expected);
    }
}
