//! Groups on the handshake's published test primes.

use std::sync::LazyLock;

use veriset::handshake::{Authority, Pseudonym, Suite};

pub const SUITES: [Suite; 3] = [Suite::LEVEL_112, Suite::LEVEL_128, Suite::LEVEL_192];
pub const NAMES: [&str; 3] = ["chess", "choir", "club"];

/// For each of `SUITES`, a group of each of `NAMES`.
pub static GROUPS: LazyLock<[[Authority; 3]; 3]> = LazyLock::new(|| {
    SUITES.map(|suite| {
        let [p, q] = primes(suite);
        NAMES.map(|name| Authority::insecure_from_primes(suite, name, &p, &q).unwrap())
    })
});

pub fn primes(suite: Suite) -> [Vec<u8>; 2] {
    let lines = include_str!("../../crates/veriset-handshake/src/tests/primes.txt").lines();
    let all = lines.filter(|line| !line.starts_with('#')).map(|line| hex::decode(line).unwrap());
    // The first are 11 modulo 24, and the last 23.
    let fitting: Vec<_> = all.filter(|prime| 16 * prime.len() == suite.modulus_bits()).collect();
    [fitting[0].clone(), fitting[fitting.len() - 1].clone()]
}

pub fn pseudonym(name: &str) -> Pseudonym {
    name.parse().unwrap()
}
