//! Difference sketches and their files. A sketch gives the whole true difference or none.

#![no_main]

use std::collections::BTreeMap;

use veriset::multiset::{self, Digester, Source};
use veriset_fuzz::{Input, choices, target};
use veriset_multiset::sketch::{SketchError, Table};
use veriset_multiset::{Gls254, MultisetHash, hash_elements};

target! {
    table: choices(&[8, 3]),
    file: choices(&[8, 3]),
}

/// A capacity and a seed, and then the strata, which would take most of the edits if they were not apart.
const HEAD: usize = 16;
const STRATA: usize = 4096;
const CELL: usize = 56;

fn table(input: &mut Input<'_>) -> Option<()> {
    let (capacity, count, seed) = (1 + input.below(40), input.below(128), input.byte().into());
    let [(table, digest, model), (other, ..)] = [count, input.below(4)].map(|count| {
        let (mut table, mut digest, mut model) = (Table::new(capacity, seed).unwrap(), Gls254::new(), BTreeMap::new());
        for element in 0..count as u8 {
            let multiplicity = *input.pick(&[1, -1, 2, 0, -77, 1 << 32, (1 << 60) - 1, 1 - (1 << 60)]);
            table.update(&[hash_of(element)], multiplicity);
            digest.update(&[element], multiplicity);
            model.extend((multiplicity != 0).then_some((hash_of(element), multiplicity)));
        }
        (table, digest, model)
    });
    let honest = bytes_of(&table);
    let bytes = edit_table(input, &honest, &bytes_of(&other), HEAD);
    let mut read = Table::read(&bytes).ok()?;
    assert!(bytes_of(&read) == bytes);
    if read.union(&other).is_ok() {
        read.difference(&other).unwrap();
        assert!(bytes_of(&read) == bytes);
    }
    match read.decode(&digest.digest()) {
        Ok(found) => assert!(found.into_iter().eq(model)),
        Err(error) => {
            assert!(bytes != honest || matches!(error, SketchError::Overfull { .. }), "{error}");
            return None;
        }
    }
    Some(())
}

/// A file whose checksums fit, compared with a list.
fn file(input: &mut Input<'_>) -> Option<()> {
    const TOKEN: std::ops::Range<usize> = 20..20 + 2048;
    let (digester, capacity) = (Digester::new(), 1 + input.below(40));
    let lists = [(); 2].map(|()| input.bytes(100).iter().map(|&byte| [byte]).collect::<Vec<_>>());
    let [honest, donor] = lists.each_ref().map(|list| {
        let bytes = digester.sketch(Source::items(list), capacity, Some(7)).unwrap().to_bytes();
        bytes[..bytes.len() - 32].to_vec()
    });
    let body = |file: &[u8]| file[TOKEN].trim_ascii_end()[..file[TOKEN].trim_ascii_end().len() - 9].to_vec();
    let edited = input.edit(&body(&honest), &body(&donor));
    let mut token = [&edited, &b":"[..], &blake3::hash(&edited).to_hex().as_bytes()[..8]].concat();
    token.resize(TOKEN.len(), b' ');
    let table = edit_table(input, &honest[TOKEN.end..], &donor[TOKEN.end..], HEAD);
    let mut bytes = [&honest[..TOKEN.start], &token, &table].concat();
    bytes.extend(blake3::hash(&bytes).as_bytes());
    let bytes = if input.flag() { input.damage(&bytes) } else { bytes };

    let sketch = multiset::Sketch::from_bytes(&bytes).ok()?;
    assert!(sketch.to_bytes() == bytes);
    let mut found = Vec::new();
    let mut diff = digester.diff(sketch, Source::items(&lists[1])).ok()?;
    let listed = diff.for_each(|difference| {
        found.push((difference.hash, i128::from(difference.count) * if difference.in_a { 1 } else { -1 }));
        Ok(())
    });
    if edited == body(&honest) {
        listed.unwrap();
        let mut model = BTreeMap::new();
        for (list, sign) in lists.iter().zip([1, -1]) {
            list.iter().for_each(|element| *model.entry(hash_of(element[0])).or_insert(0) += sign);
        }
        found.sort_unstable();
        assert!(model.into_iter().filter(|&(_, count)| count != 0).eq(found));
    }
    Some(())
}

fn hash_of(element: u8) -> [u8; 32] {
    let mut hash = [[0; 32]];
    hash_elements(None, &[[element]], &mut hash);
    hash[0]
}

fn bytes_of(table: &Table) -> Vec<u8> {
    let mut bytes = Vec::new();
    table.write(&mut bytes);
    bytes
}

/// Moves whole cells about, which is how a table comes to contradict itself, and then edits each part.
fn edit_table(input: &mut Input<'_>, honest: &[u8], donor: &[u8], head: usize) -> Vec<u8> {
    let (start, mut cells) = (head + STRATA, honest[head + STRATA..].as_chunks::<CELL>().0.to_vec());
    for _ in 0..input.below(8) {
        let (to, source) = (input.below(cells.len()), if input.flag() { donor } else { honest });
        cells[to] = *input.pick(source[start..].as_chunks().0);
    }
    let cells = input.edit(cells.as_flattened(), &donor[start..]);
    [input.edit(&honest[..head], &donor[..head]), input.damage(&honest[head..start]), cells].concat()
}
