//! Difference sketches against a map of counts.

use std::collections::BTreeMap;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use veriset_multiset::sketch::{MAX_CAPACITY, SketchError, Table};
use veriset_multiset::{Gls254, MultisetHash, hash_elements};

/// A table and the digest of the same elements.
struct Sketch(Table, Gls254);

impl Sketch {
    fn new(capacity: usize, seed: u64) -> Self {
        Self(Table::new(capacity, seed).unwrap(), Gls254::new())
    }

    fn update(&mut self, element: &[u8], multiplicity: i64) -> [u8; 32] {
        let mut hash = [[0; 32]];
        hash_elements(None, &[element], &mut hash);
        self.0.update(&hash, multiplicity);
        self.1.update(element, multiplicity);
        hash[0]
    }

    fn bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.0.write(&mut bytes);
        bytes
    }

    fn decode(self) -> Result<Vec<([u8; 32], i64)>, SketchError> {
        self.0.decode(&self.1.digest())
    }
}

fn updates() -> impl Strategy<Value = Vec<(u8, i64)>> {
    vec((0..40u8, prop_oneof![4 => -3..=3i64, 1 => -1i64 << 50..1 << 50]), 0..30)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

    #[test]
    fn decoding_gives_the_model(a in updates(), b in updates(), c in updates(), seed: u64) {
        let mut model = BTreeMap::new();
        let [mut a, b, c] = [(a, 1), (b, 1), (c, -1)].map(|(updates, sign)| {
            let mut sketch = Sketch::new(40, seed);
            for (element, multiplicity) in updates {
                *model.entry(sketch.update(&[element], multiplicity)).or_insert(0) += sign * multiplicity;
            }
            Sketch(Table::read(&sketch.bytes()).unwrap(), sketch.1)
        });
        a.0.union(&b.0).unwrap();
        a.1.union(&b.1).unwrap();
        a.0.difference(&c.0).unwrap();
        a.1.difference(&c.1).unwrap();
        model.retain(|_, multiplicity| *multiplicity != 0);
        assert_eq!(a.decode().unwrap(), Vec::from_iter(model));
    }
}

fn numbers(capacity: usize, count: u32) -> Sketch {
    let mut sketch = Sketch::new(capacity, 7);
    for number in 0..count {
        sketch.update(&number.to_le_bytes(), 1);
    }
    sketch
}

#[test]
fn a_stored_table_keeps_its_capacity_and_its_seed() {
    let table = Table::read(&numbers(5, 3).bytes()).unwrap();
    assert_eq!((table.capacity(), table.seed()), (5, 7));
}

#[test]
fn an_overfull_sketch_gives_no_answer_and_a_capacity_that_does() {
    let Err(SketchError::Overfull { capacity_to_try, .. }) = numbers(20, 500).decode() else { panic!("decoded") };
    assert_eq!(numbers(capacity_to_try as usize, 500).decode().unwrap().len(), 500);
    assert_eq!(numbers(20, 500).bytes().len(), numbers(20, 0).bytes().len());
}

#[test]
fn a_table_under_another_digest_is_refused() {
    let refusal = Sketch(numbers(5, 3).0, numbers(5, 4).1).decode().unwrap_err();
    assert_eq!(refusal, SketchError::Damaged("its table does not match its digest"));
}

#[test]
fn a_multiplicity_that_the_cells_cannot_hold_is_not_misreported() {
    for multiplicity in [i64::MIN, i64::MAX, (1 << 61) - 1] {
        let mut sketch = numbers(5, 0);
        sketch.update(b"a", multiplicity);
        assert!(matches!(sketch.decode(), Err(SketchError::Damaged(_))));
    }
}

#[test]
fn a_changed_cell_never_decodes() {
    let bytes = numbers(2, 2).bytes();
    for at in (16 + 4096..bytes.len()).step_by(5) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 1 << (at % 7);
        assert!(Table::read(&damaged).and_then(|table| Sketch(table, numbers(2, 2).1).decode()).is_err(), "byte {at}");
    }
}

#[test]
fn malformed_bytes_are_refused() {
    let bytes = numbers(5, 3).bytes();
    let with = |at: usize, word: u64| [&bytes[..at], &word.to_le_bytes(), &bytes[at + 8..]].concat();
    let cases = [
        (bytes[..8].to_vec(), "its length does not fit its capacity"),
        (bytes[..bytes.len() - 1].to_vec(), "its length does not fit its capacity"),
        ([&bytes[..], &[0]].concat(), "its length does not fit its capacity"),
        (with(0, MAX_CAPACITY as u64), "its length does not fit its capacity"),
        (with(0, 0), "its capacity is out of range"),
        (with(0, u64::MAX), "its capacity is out of range"),
        (with(bytes.len() - 8, (1 << 61) - 1), "a cell is invalid"),
    ];
    for (bytes, cause) in cases {
        assert_eq!(Table::read(&bytes).unwrap_err(), SketchError::Damaged(cause));
    }
}

#[test]
fn unlike_sketches_do_not_combine() {
    for (capacity, seed, what) in [(6, 7, "capacity"), (5, 8, "seed")] {
        let (mut sketch, mut other) = (numbers(5, 3), Sketch::new(capacity, seed));
        other.update(b"a", 1);
        for combine in [Table::union, Table::difference] {
            assert_eq!(combine(&mut sketch.0, &other.0), Err(SketchError::Mismatch(what)));
            assert_eq!(sketch.bytes(), numbers(5, 3).bytes());
        }
    }
    for capacity in [0, MAX_CAPACITY + 1] {
        assert_eq!(Table::new(capacity, 0).unwrap_err(), SketchError::Capacity);
    }
}
