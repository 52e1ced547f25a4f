//! The targets whose baselines are the papers' own methods.

use std::sync::Mutex;

use harness::best_of;
use sha2::{Digest, Sha256};
use veriset_accumulator::rsa::{Prime, SecretKey};
use veriset_accumulator::{BilinearKzg, Bloom, Rsa, Scheme};

use super::*;

pub fn rsa_key() -> SecretKey {
    let text = rsa_secret().to_text();
    let digits = text.rsplit(':').next().unwrap();
    let bytes = (0..digits.len()).step_by(2).map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap());
    SecretKey::from_bytes(&bytes.collect::<Vec<_>>()).unwrap()
}

pub fn rsa_with_secret() {
    let (secret, key, count) = (rsa_secret(), rsa_key(), 10_000);
    let set = full(&Rsa::default(), &elements(count, 32), Some(&secret));
    let all = || set.prove_all(Some(&secret), &()).unwrap();
    let (ours, base) = (on_one_and_two(5, all), key.group().base());
    let crt = each(&[(); 200], |()| key.bare_exponentiation(&base));
    targets_table("RSA, all 10,000 witnesses, with the secret");
    target(&"witness", ours[0].cpu / count as f64, &"one constant-time CRT exponentiation", crt, 2.0);
    two_threads(ours, count);
}

pub fn rsa_without_secret() {
    let (elements, key) = (elements(10_000, 32), rsa_key());
    let set = full(&Rsa::default(), &elements, Some(&rsa_secret()));
    let expected = set.prove_all(Some(&rsa_secret()), &()).unwrap();
    let ours = on_one_and_two(1, || assert!(set.prove_all(None, &()).unwrap() == expected));
    let primes: Vec<Prime> = elements[..200].iter().map(|element| Prime::of(element)).collect();
    let base = key.group().base();
    let bare = each(&primes, |prime| key.group().verify(&base, prime, &base));
    let (count, levels) = (elements.len(), (elements.len() as f64).log2());
    targets_table("RSA, all 10,000 witnesses, without the secret");
    let what = format!("witness: {:.2} log2(n) exponentiations", ours[0].cpu / count as f64 / bare / levels);
    target(&what, ours[0].cpu / count as f64, &"1.2 log2(n) bare exponentiations", 1.2 * levels * bare, 1.0);
    two_threads(ours, count);
}

pub fn bilinear_without_secret() {
    let elements = elements(4095, 32);
    let set = full(&BilinearKzg::default(), &elements, None);
    let made = Mutex::new(Vec::new());
    let ours = on_one_and_two(1, || {
        let witnesses = set.prove_all(None, &()).unwrap();
        made.lock().unwrap().extend(witnesses);
    });
    let witnesses = made.into_inner().unwrap();
    let pairs: Vec<_> = witnesses.iter().map(|(element, witness)| (element, witness)).collect();
    pairs.chunks(4095).for_each(|pairs| _ = set.public().verify_batch(pairs, None, &()).unwrap());
    let points: Vec<_> = elements
        .iter()
        .map(|seed| blst::blst_p1_affine::from(blst::min_pk::SecretKey::key_gen(seed, &[]).unwrap().sk_to_pk()))
        .collect();
    let scalars = elements.concat();
    let one_sum = || blst::MultiPoint::mult(&points[..], &scalars, 255);
    targets_table("Bilinear, all 4,095 witnesses, without the secret");
    target(&"witness", ours[0].cpu / 4095.0, &"one multi-scalar multiplication by blst", best_of(10, one_sum).cpu, 4.0);
    two_threads(ours, 4095);
}

pub fn bloom() {
    let (elements, secret) = (elements(1000, 128), Bloom::default().generate_secret(&()).unwrap());
    let separate = SeparateHashes::new(128, &elements, sha256_after_index);
    let theirs = each(&elements, |element| assert!(separate.contains(element, sha256_after_index)));
    targets_table("Bloom filter at 2^-128, 1,000 elements of 128 bytes");
    for (what, secret) in [("check, salted", None), ("check, keyed", secret.as_ref())] {
        let set = full(&Bloom::default(), &elements, secret);
        let ours = each(&elements, |element| assert!(set.public().contains(element, secret).unwrap()));
        target(&what, ours, &"128 separate SHA-256 hashes", theirs, 10.0);
    }
}

fn sha256_after_index(index: u16, element: &[u8]) -> u64 {
    word(&Sha256::new_with_prefix(index.to_be_bytes()).chain_update(element).finalize())
}

pub fn word(digest: &[u8]) -> u64 {
    u64::from_le_bytes(*digest.first_chunk().unwrap())
}

/// The Bloom filter of Kumar, Lafourcade and Lauradoux: the element is hashed once for each index.
pub struct SeparateHashes {
    hashes: u16,
    bits: Vec<u64>,
}

impl SeparateHashes {
    pub fn new(hashes: u16, elements: &[Vec<u8>], hash: impl Fn(u16, &[u8]) -> u64) -> Self {
        let length = elements.len() as f64 * f64::from(hashes) / std::f64::consts::LN_2;
        let mut filter = Self { hashes, bits: vec![0; (length / 64.0).ceil() as usize] };
        elements.iter().for_each(|element| filter.add(element, &hash));
        filter
    }

    pub fn add(&mut self, element: &[u8], hash: impl Fn(u16, &[u8]) -> u64) {
        for index in 0..self.hashes {
            let at = self.position(hash(index, element));
            self.bits[at / 64] |= 1 << (at % 64);
        }
    }

    pub fn contains(&self, element: &[u8], hash: impl Fn(u16, &[u8]) -> u64) -> bool {
        (0..self.hashes)
            .map(|index| self.position(hash(index, element)))
            .all(|at| self.bits[at / 64] >> (at % 64) & 1 == 1)
    }

    fn position(&self, word: u64) -> usize {
        ((u128::from(word) * 64 * self.bits.len() as u128) >> 64) as usize
    }
}
