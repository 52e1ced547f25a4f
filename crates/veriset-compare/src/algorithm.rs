//! The algorithms by name, and one interface over their states.

use std::fmt;
use std::str::FromStr;

use veriset_base::{Error, Result};
use veriset_multiset::compat::{LtHash16, MuHash3072, Ristretto255};
use veriset_multiset::weak::{Sect163k1, Sect193r1};
use veriset_multiset::{Gls254, Key, MultisetHash, Sect233k1, Sect239k1, Sect283k1, Sect409k1, Sect571k1};

use crate::cause::Cause;

/// A multiset hash, chosen at run time. The default is `ecmh-gls254`.
#[derive(Clone, Copy)]
pub struct Algorithm {
    name: &'static str,
    security_bits: u32,
    start: fn(Option<&Key>) -> Box<dyn State>,
    output: fn(&[u8]) -> Vec<u8>,
}

const ALL: &[Algorithm] = &[
    Algorithm::of::<Gls254>(<[u8]>::to_vec),
    Algorithm::of::<Sect163k1>(<[u8]>::to_vec),
    Algorithm::of::<Sect193r1>(<[u8]>::to_vec),
    Algorithm::of::<Sect233k1>(<[u8]>::to_vec),
    Algorithm::of::<Sect239k1>(<[u8]>::to_vec),
    Algorithm::of::<Sect283k1>(<[u8]>::to_vec),
    Algorithm::of::<Sect409k1>(<[u8]>::to_vec),
    Algorithm::of::<Sect571k1>(<[u8]>::to_vec),
    Algorithm::of::<MuHash3072>(|state| resume::<MuHash3072>(state).digest().into_iter().rev().collect()),
    Algorithm::of::<LtHash16>(|state| resume::<LtHash16>(state).digest().to_vec()),
    Algorithm::of::<Ristretto255>(|state| resume::<Ristretto255>(state).digest().to_vec()),
];

impl Algorithm {
    /// Every algorithm, the default first.
    pub fn all() -> &'static [Self] {
        ALL
    }

    /// The name that a token holds and [`FromStr`] reads.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The base-2 logarithm of the work that the best known collision attack takes.
    pub fn security_bits(self) -> u32 {
        self.security_bits
    }

    /// Whether it has under 112 bits of security, and so needs [`Digester::allow_weak`](crate::Digester::allow_weak).
    pub fn is_weak(self) -> bool {
        self.security_bits < 112
    }

    /// The number of copies of an element that hash as none, if real data can reach it.
    pub(crate) fn modulus(self) -> Option<u32> {
        (self.name == LtHash16::NAME).then_some(1 << 16)
    }

    /// The state of the empty multiset.
    pub(crate) fn start(self, key: Option<&Key>) -> Box<dyn State> {
        (self.start)(key)
    }

    /// What the algorithm's own users would display for a valid state.
    pub(crate) fn output(self, state: &[u8]) -> Vec<u8> {
        (self.output)(state)
    }

    const fn of<H: MultisetHash>(output: fn(&[u8]) -> Vec<u8>) -> Self {
        Self { name: H::NAME, security_bits: H::SECURITY_BITS, start: |key| Box::new(H::with_key(key)), output }
    }
}

fn resume<H: MultisetHash>(state: &[u8]) -> H {
    H::decode(state, None).expect("a digest's state is checked when the digest is made")
}

impl Default for Algorithm {
    fn default() -> Self {
        ALL[0]
    }
}

impl FromStr for Algorithm {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        ALL.iter().copied().find(|algorithm| algorithm.name == name).ok_or_else(|| {
            let names: Vec<_> = ALL.iter().map(|algorithm| algorithm.name).collect();
            Error::from(Cause::UnknownAlgorithm { name: name.to_owned() })
                .with_hint(format!("choose from {}", names.join(", ")))
        })
    }
}

impl PartialEq for Algorithm {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Algorithm {}

impl fmt::Display for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl fmt::Debug for Algorithm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name)
    }
}

/// The part of [`MultisetHash`] that can be called without knowing the type.
pub(crate) trait State: Send {
    fn insert(&mut self, elements: &[&[u8]]);
    /// Adds an encoded state, or subtracts it if `sign` is negative. Only a state without a key can.
    fn combine(&mut self, encoded: &[u8], sign: i64) -> Result<()>;
    fn encoded(&self) -> Vec<u8>;
}

impl<H: MultisetHash> State for H {
    fn insert(&mut self, elements: &[&[u8]]) {
        self.insert_all(elements);
    }

    fn combine(&mut self, encoded: &[u8], sign: i64) -> Result<()> {
        let other = H::decode(encoded, None).map_err(Error::input)?;
        if sign < 0 { self.difference(&other) } else { self.union(&other) }.map_err(Error::input)
    }

    fn encoded(&self) -> Vec<u8> {
        self.encode()
    }
}
