//! Difference sketches and their files. A sketch gives the whole true difference or none.

#![no_main]

use std::collections::BTreeMap;

use veriset::multiset::{self, Digester, Source};
use veriset_fuzz::{Input, choices, target};
use veriset_multiset::sketch::{Sketch, SketchError};

target! {
    table: choices(&[8, 3]),
    file: choices(&[8, 3]),
}

/// A digest, a capacity and a seed, and then the strata, which would take most of the edits if they were not apart.
const HEAD: usize = 32 + 16;
const STRATA: usize = 4096;
const CELL: usize = 56;

fn table(input: &mut Input<'_>) -> Option<()> {
    let (capacity, count, seed) = (1 + input.below(40), input.below(128), input.byte().into());
    let [(sketch, model), (other, _)] = [count, input.below(4)].map(|count| {
        let (mut sketch, mut model) = (Sketch::new(capacity, seed, None).unwrap(), BTreeMap::new());
        for element in 0..count as u8 {
            let multiplicity = *input.pick(&[1, -1, 2, 0, -77, 1 << 32, (1 << 60) - 1, 1 - (1 << 60)]);
            sketch.update_all(&[[element]], multiplicity);
            model.extend((multiplicity != 0).then_some((sketch.hash_of(&[element]), multiplicity)));
        }
        (sketch, model)
    });
    let honest = sketch.to_bytes();
    let bytes = edit_table(input, &honest, &other.to_bytes(), HEAD);
    let mut read = Sketch::from_bytes(&bytes, None).ok()?;
    assert!(read.to_bytes() == bytes);
    if read.union(&other).is_ok() {
        read.difference(&other).unwrap();
        assert!(read.to_bytes() == bytes);
    }
    match read.decode() {
        Ok(found) => assert!(bytes[..32] != honest[..32] || found.into_iter().eq(model)),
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
    let table = edit_table(input, &honest[TOKEN.end..], &donor[TOKEN.end..], HEAD - 32);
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
        let (mut model, hasher) = (BTreeMap::new(), Sketch::new(1, 0, None).unwrap());
        for (list, sign) in lists.iter().zip([1, -1]) {
            list.iter().for_each(|element| *model.entry(hasher.hash_of(element)).or_insert(0) += sign);
        }
        found.sort_unstable();
        assert!(model.into_iter().filter(|&(_, count)| count != 0).eq(found));
    }
    Some(())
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
