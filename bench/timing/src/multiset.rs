//! Keyed and blinded multiset hashes.

use veriset_multiset::compat::{LtHash16, MuHash3072, Ristretto255};
use veriset_multiset::{Gls254, Key, MultisetHash, Sect283k1};

use crate::compare::{self, Expect, Table};
use crate::inputs::random_or_zero;

pub fn run() {
    let table = compare::table("Multiset hashes", Expect::Same);
    keyed::<Gls254, 1>(&table);
    keyed::<Gls254, 256>(&table);
    keyed::<Sect283k1, 16>(&table);
    keyed::<Ristretto255, 1>(&table);
    keyed::<MuHash3072, 1>(&table);
    keyed::<LtHash16, 1>(&table);
    secret_elements::<_, 1>(&table, "blinded", Gls254::new().blinded());
    secret_elements::<_, 256>(&table, "blinded", Gls254::new().blinded());
    secret_elements::<_, 256>(&table, "keyed", Gls254::keyed(&Key::from_bytes(&random_or_zero(true))));
    secret_elements::<_, 16>(&table, "blinded", Sect283k1::new().blinded());
}

pub fn secret_elements<H: MultisetHash, const N: usize>(table: &Table, mode: &str, empty: H) {
    let operation = format!("`{}`, {mode}, {N} at once", H::NAME);
    let input = |class| (empty.clone(), elements::<N>(class));
    table.compare([&operation, "random elements, fixed"], 1.0, input, |(hash, elements)| insert(hash, elements));
}

fn keyed<H: MultisetHash, const N: usize>(table: &Table) {
    let (operation, elements) = (format!("`{}`, keyed, {N} at once", H::NAME), elements::<N>(false));
    let input = |class| H::keyed(&Key::from_bytes(&random_or_zero(class)));
    table.compare([&operation, "random key, fixed"], 1.0, input, |hash| insert(hash, &elements));
}

fn insert(hash: &mut impl MultisetHash, elements: &[[u8; 32]]) {
    match elements {
        [only] => hash.insert(only),
        _ => hash.insert_all(elements),
    }
}

/// Distinct in both classes, since the time may show that two elements are equal.
fn elements<const N: usize>(class: bool) -> [[u8; 32]; N] {
    std::array::from_fn(|index| {
        let mut element = random_or_zero::<32>(class);
        element[0] = index as u8;
        element
    })
}
