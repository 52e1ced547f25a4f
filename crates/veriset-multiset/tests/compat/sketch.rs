//! Difference sketches against a map of counts.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use veriset_multiset::sketch::{MAX_CAPACITY, Sketch, SketchError};
use veriset_multiset::{Gls254, Key, MultisetHash};

fn updates() -> impl Strategy<Value = Vec<(u8, i64)>> {
    vec((0..40u8, prop_oneof![4 => -3..=3i64, 1 => -1i64 << 50..1 << 50]), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn decoding_gives_the_model(a in updates(), b in updates(), c in updates(), seed: u64, keyed: bool) {
        let key = keyed.then(|| Key::from_bytes(&[9; 32]));
        let mut model = BTreeMap::new();
        let [mut a, b, c] = [(a, 1), (b, 1), (c, -1)].map(|(updates, sign)| {
            let mut sketch = Sketch::new(40, seed, key.as_ref()).unwrap();
            for (element, multiplicity) in updates {
                sketch.update_all(&[[element]], multiplicity);
                *model.entry(sketch.hash_of(&[element])).or_insert(0) += sign * multiplicity;
            }
            Sketch::from_bytes(&sketch.to_bytes(), key.as_ref()).unwrap()
        });
        a.union(&b).unwrap();
        a.difference(&c).unwrap();
        model.retain(|_, multiplicity| *multiplicity != 0);
        assert_eq!(a.decode().unwrap(), Vec::from_iter(model));
    }
}

fn numbers(capacity: usize, count: u32) -> Sketch {
    let mut sketch = Sketch::new(capacity, 7, None).unwrap();
    sketch.update_all(&(0..count).map(u32::to_le_bytes).collect::<Vec<_>>(), 1);
    sketch
}

#[test]
fn a_stored_sketch_keeps_its_capacity_its_seed_and_the_digest_of_its_elements() {
    let (sketch, mut digest) = (Sketch::from_bytes(&numbers(5, 3).to_bytes(), None).unwrap(), Gls254::new());
    digest.insert_all((0..3).map(u32::to_le_bytes));
    assert_eq!((sketch.capacity(), sketch.seed(), sketch.digest().encode()), (5, 7, digest.encode()));
}

#[test]
fn an_overfull_sketch_gives_no_answer_and_a_capacity_that_does() {
    let Err(SketchError::Overfull { capacity_to_try, .. }) = numbers(20, 500).decode() else { panic!("decoded") };
    assert_eq!(numbers(capacity_to_try as usize, 500).decode().unwrap().len(), 500);
    assert_eq!(numbers(20, 500).to_bytes().len(), numbers(20, 0).to_bytes().len());
}

#[test]
fn a_table_under_another_digest_is_refused() {
    let mut bytes = numbers(5, 3).to_bytes();
    bytes[..32].copy_from_slice(&numbers(5, 4).to_bytes()[..32]);
    let refusal = Sketch::from_bytes(&bytes, None).unwrap().decode().unwrap_err();
    assert_eq!(refusal, SketchError::Damaged("its table does not match its digest"));
}

#[test]
fn a_multiplicity_that_the_cells_cannot_hold_is_not_misreported() {
    for multiplicity in [i64::MIN, i64::MAX, (1 << 61) - 1] {
        let mut sketch = numbers(5, 0);
        sketch.update_all(&["a"], multiplicity);
        assert!(matches!(sketch.decode(), Err(SketchError::Damaged(_))));
    }
}

#[test]
fn a_changed_cell_never_decodes() {
    let bytes = numbers(2, 2).to_bytes();
    for at in (32 + 16 + 4096..bytes.len()).step_by(5) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 7);
        assert!(Sketch::from_bytes(&damaged, None).and_then(Sketch::decode).is_err(), "byte {at}");
    }
}

#[test]
fn malformed_bytes_are_refused() {
    let bytes = numbers(5, 3).to_bytes();
    let with = |at: usize, word: u64| [&bytes[..at], &word.to_le_bytes(), &bytes[at + 8..]].concat();
    let cases = [
        (bytes[..31].to_vec(), "it is cut short"),
        (with(8, u64::MAX), "its digest is invalid"),
        (bytes[..40].to_vec(), "its length does not fit its capacity"),
        (bytes[..bytes.len() - 1].to_vec(), "its length does not fit its capacity"),
        ([&bytes[..], &[0]].concat(), "its length does not fit its capacity"),
        (with(32, MAX_CAPACITY as u64), "its length does not fit its capacity"),
        (with(32, 0), "its capacity is out of range"),
        (with(32, u64::MAX), "its capacity is out of range"),
        (with(bytes.len() - 8, (1 << 61) - 1), "a cell is invalid"),
    ];
    for (bytes, cause) in cases {
        assert_eq!(Sketch::from_bytes(&bytes, None).unwrap_err(), SketchError::Damaged(cause));
    }
}

#[test]
fn unlike_sketches_do_not_combine() {
    let key = Key::from_bytes(&[9; 32]);
    for (capacity, seed, key, what) in [(6, 7, None, "capacity"), (5, 8, None, "seed"), (5, 7, Some(&key), "key")] {
        let (mut sketch, mut other) = (numbers(5, 3), Sketch::new(capacity, seed, key).unwrap());
        other.update_all(&["a"], 1);
        for combine in [Sketch::union, Sketch::difference] {
            assert_eq!(combine(&mut sketch, &other), Err(SketchError::Mismatch(what)));
            assert_eq!(sketch.to_bytes(), numbers(5, 3).to_bytes());
        }
    }
    for capacity in [0, MAX_CAPACITY + 1] {
        assert_eq!(Sketch::new(capacity, 0, None).unwrap_err(), SketchError::Capacity);
    }
}
