//! The multiset hashes on one core. Sections: small, targets, backends, lengths, algorithms.

use std::hint::black_box;

use blake2::Digest;
use harness::{measure, row, selected, table, verdict};
use solana_lattice_hash::lt_hash::LtHash;
use veriset_multiset::compat::{InsecureAdHash, LtHash16, MuHash3072, Ristretto255};
use veriset_multiset::weak::{Sect163k1, Sect193r1};
use veriset_multiset::{
    Backend, Gls254, Key, MultisetHash, Sect233k1, Sect239k1, Sect283k1, Sect409k1, Sect571k1, hash_elements,
};

const MILLION: usize = 1_000_000;
/// Enough elements for a steady figure from the slower contenders.
const SAMPLE: usize = 20_000;
const ROUNDS: usize = 15;

/// How many elements or calls a piece of work has, and the work.
type Contender<'a> = (usize, &'a dyn Fn());

fn main() {
    let mut elements = vec![[0; 32]; MILLION];
    blake3::Hasher::new().finalize_xof().fill(elements.as_flattened_mut());
    // Only the first hash of a process builds the tables, so this comes first.
    if selected("small") {
        small(&elements);
    }
    if selected("targets") {
        targets(&elements);
    }
    if selected("backends") {
        backends(&elements);
    }
    if selected("lengths") {
        lengths(&elements);
    }
    if selected("algorithms") {
        algorithms(&elements);
    }
}

/// The least CPU time of each contender, in nanoseconds an element. They take turns, so that all meet the same noise.
fn race<const N: usize>(contenders: [Contender; N]) -> [f64; N] {
    (0..ROUNDS).fold([f64::INFINITY; N], |best, _| {
        std::array::from_fn(|i| best[i].min(measure(contenders[i].1).1.cpu * 1e9 / contenders[i].0 as f64))
    })
}

fn batched(mut hash: impl MultisetHash, elements: impl IntoIterator<Item: AsRef<[u8]>>) {
    hash.insert_all(black_box(elements));
    black_box(hash.encode());
}

fn single(mut hash: impl MultisetHash, elements: &[[u8; 32]]) {
    elements.iter().for_each(|element| hash.insert(black_box(element)));
    black_box(hash.encode());
}

fn each<T>(elements: &[[u8; 32]], work: impl Fn(&[u8]) -> T) {
    elements.iter().for_each(|element| drop(black_box(work(black_box(element)))));
}

fn solana(elements: &[[u8; 32]]) {
    let mut sum = LtHash::identity();
    elements.iter().for_each(|element| sum.mix_in(&LtHash::with(blake3::Hasher::new().update(black_box(element)))));
    black_box(sum.checksum());
}

fn targets(all: &[[u8; 32]]) {
    let (some, key) = (&all[..SAMPLE], Key::from_bytes(&[1; 32]));
    let on = |name: &str| name.parse().ok().map(|backend| Gls254::new().with_backend(backend));
    let (avx512, avx2) = (on("avx512-gfni").or_else(|| on("avx512")), on("avx2"));
    let if_present = |hash: &Option<Gls254>| hash.iter().for_each(|hash| batched(hash.clone(), all));
    let [rust_crypto, simd, solana, avx512_time, avx2_time, batch, batch_blinded, keyed, copies, one, one_blinded] =
        race([
            (SAMPLE, &|| each(some, |element| blake2::Blake2s256::digest(element))),
            (SAMPLE, &|| each(some, blake2s_simd::blake2s)),
            (SAMPLE, &|| solana(some)),
            (MILLION, &|| if_present(&avx512)),
            (MILLION, &|| if_present(&avx2)),
            (MILLION, &|| batched(Gls254::new(), all)),
            (MILLION, &|| batched(Gls254::new().blinded(), all)),
            (MILLION, &|| batched(Gls254::keyed(&key), all)),
            (MILLION, &|| batched(Gls254::new(), std::iter::repeat_n(&all[0], MILLION))),
            (SAMPLE, &|| single(Gls254::new(), some)),
            (SAMPLE, &|| single(Gls254::new().blinded(), some)),
        ]);
    let blake2s = rust_crypto.min(simd);

    table("Targets: GLS254, 32-byte elements", &["", "ns an element", "against", "ns", "ratio", "target", ""]);
    let at_most = |name: &str, time: f64, baseline: &str, base: f64, limit: f64| {
        let (ratio, target) = (time / base, format!("at most {limit}x"));
        row(&[&name, &ns(time), &baseline, &ns(base), &format!("{ratio:.2}x"), &target, &verdict(ratio <= limit)]);
    };
    let absent = |name: &str| row(&[&name, &"", &"", &"", &"", &"", &"not on this CPU"]);
    if avx512.is_some() {
        at_most("batches, AVX-512", avx512_time, "one BLAKE2s", blake2s, 1.3);
        let (name, ratio) = ("batches, AVX-512", solana / avx512_time);
        let faster = format!("{ratio:.2}x faster");
        row(&[
            &name,
            &ns(avx512_time),
            &"Solana's LtHash",
            &ns(solana),
            &faster,
            &"at least 3.5x",
            &verdict(ratio >= 3.5),
        ]);
    } else {
        absent("batches, AVX-512");
    }
    match avx2 {
        Some(_) => at_most("batches, AVX2 without VPCLMULQDQ", avx2_time, "one BLAKE2s", blake2s, 2.2),
        None => absent("batches, AVX2"),
    }
    at_most("one at a time", one, "one BLAKE2s", blake2s, 4.5);
    at_most("blinded, batches", batch_blinded, "unblinded", batch, 1.3);
    at_most("keyed and blinded, batches", keyed, "unblinded", batch, 1.3);
    at_most("blinded, one at a time", one_blinded, "unblinded", one, 1.3);
    at_most("1M copies of one element", copies, "1M distinct", batch, 2.0);

    table("One BLAKE2s of 32 bytes", &["crate", "ns"]);
    row(&[&"`blake2`", &ns(rust_crypto)]);
    row(&[&"`blake2s_simd`", &ns(simd)]);
}

fn backends(all: &[[u8; 32]]) {
    table(
        "GLS254 on each back end, ns an element",
        &["back end", "batches", "batches, blinded", "one at a time", "one at a time, blinded"],
    );
    for backend in Backend::available() {
        let (hash, some) = (|| Gls254::new().with_backend(backend), &all[..SAMPLE / 4]);
        let many = &all[..if backend.name() == "portable" { SAMPLE } else { 5 * SAMPLE }];
        let [a, b, c, d] = race([
            (many.len(), &|| batched(hash(), many)),
            (many.len(), &|| batched(hash().blinded(), many)),
            (some.len(), &|| single(hash(), some)),
            (some.len(), &|| single(hash().blinded(), some)),
        ])
        .map(ns);
        row(&[&backend, &a, &b, &c, &d]);
    }
}

fn lengths(all: &[[u8; 32]]) {
    table(
        "Element lengths, ns an element",
        &["bytes", "GLS254", "its BLAKE2s alone", "`blake2s_simd`, 8 lanes", "GLS254, GB/s"],
    );
    for (shortest, longest) in [(1, 15), (32, 32), (50, 90), (60, 500), (4096, 4096)] {
        let mut rest = all.as_flattened();
        let length =
            |seed: &[u8; 32]| shortest + usize::from(u16::from_le_bytes([seed[0], seed[1]])) % (longest - shortest + 1);
        let elements: Vec<_> = all[..2 * SAMPLE].iter().map_while(|seed| rest.split_off(..length(seed))).collect();
        let [whole, ours, theirs] = race([
            (elements.len(), &|| batched(Gls254::new(), &elements)),
            (elements.len(), &|| {
                let mut hashes = [[0; 32]; 1024];
                elements
                    .chunks(1024)
                    .for_each(|chunk| hash_elements(None, chunk, black_box(&mut hashes[..chunk.len()])));
            }),
            (elements.len(), &|| {
                use blake2s_simd::many::{HashManyJob, hash_many};
                let params = blake2s_simd::Params::new();
                for chunk in elements.chunks(1024) {
                    let mut jobs: Vec<_> = chunk.iter().map(|element| HashManyJob::new(&params, element)).collect();
                    hash_many(black_box(&mut jobs));
                }
            }),
        ]);
        let name = if shortest == longest { format!("{shortest}") } else { format!("{shortest} to {longest}") };
        row(&[&name, &ns(whole), &ns(ours), &ns(theirs), &format!("{:.2}", (shortest + longest) as f64 / 2.0 / whole)]);
    }
}

fn small(all: &[[u8; 32]]) {
    let first = measure(|| batched(Gls254::new(), &all[..100])).1.cpu;
    table("Resume from a digest, insert a batch, read the digest", &["elements", "µs"]);
    let mut start = Gls254::new();
    start.insert(b"start");
    let start = start.digest();
    for count in [0, 1, 4, 8, 16, 100, 1000, 10_000] {
        let calls = SAMPLE / (count + 20) + 1;
        let call = |i: usize| batched(Gls254::from_digest(black_box(&start)).expect("a digest"), &all[i..][..count]);
        let [time] = race([(calls, &|| (0..calls).for_each(call))]);
        row(&[&count, &format!("{:.2}", time / 1e3)]);
    }
    row(&[&"100, as the first batch of a process", &format!("{:.0}", first * 1e6)]);
}

fn algorithms(all: &[[u8; 32]]) {
    let columns = [
        "algorithm",
        "security, bits",
        "state, bytes",
        "batches",
        "batches, blinded",
        "one at a time",
        "one at a time, blinded",
    ];
    table("All algorithms, 32-byte elements, ns an element", &columns);
    fn line<H: MultisetHash>(all: &[[u8; 32]], count: usize, blinded: Option<fn(H) -> H>) {
        let time = |make: &dyn Fn() -> H| {
            let (many, some) = (&all[..count], &all[..count.min(2000)]);
            race([(many.len(), &|| batched(make(), many)), (some.len(), &|| single(make(), some))]).map(ns)
        };
        let (plain, blinded) = (time(&H::new), blinded.map(|blinded| time(&|| blinded(H::new()))).unwrap_or_default());
        let name = format!("`{}`", H::NAME);
        row(&[&name, &H::SECURITY_BITS, &H::ENCODED_LEN, &plain[0], &blinded[0], &plain[1], &blinded[1]]);
    }
    line(all, 5 * SAMPLE, Some(Gls254::blinded));
    line(all, 4096, Some(Sect163k1::blinded));
    line(all, 4096, Some(Sect193r1::blinded));
    line(all, 4096, Some(Sect233k1::blinded));
    line(all, 4096, Some(Sect239k1::blinded));
    line(all, 4096, Some(Sect283k1::blinded));
    line(all, 4096, Some(Sect409k1::blinded));
    line(all, 4096, Some(Sect571k1::blinded));
    line::<MuHash3072>(all, 4096, None);
    line::<InsecureAdHash>(all, 4096, None);
    line::<LtHash16>(all, 4096, None);
    line::<Ristretto255>(all, 4096, None);
}

fn ns(time: f64) -> String {
    format!("{time:.*}", usize::from(time < 100.0))
}
