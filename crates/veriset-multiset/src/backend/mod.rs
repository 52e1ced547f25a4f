//! One file for each instruction set, and the choice among them.
//!
//! The types that run special instructions are private to this module and leave it only through [`Backend::visit`],
//! after the CPU was asked. So code that can name one, as a generic parameter, runs on a CPU that supports it.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod matrix;
#[cfg(all(target_arch = "aarch64", target_endian = "little"))]
mod pmull;
mod portable;
mod traits;

use std::fmt;
use std::str::FromStr;
use std::sync::LazyLock;

pub(crate) use matrix::BitMatrix;
pub(crate) use portable::Portable;
pub(crate) use traits::{MAX_LANES, Multiplier, Vector};

use crate::error::Error;

/// A set of instructions that this CPU has and the elliptic curve hashes can use. All give the same digests.
///
/// The fastest is taken, unless the environment variable `VERISET_BACKEND` names another: `portable`, `avx2`,
/// `avx2-vpclmul`, `avx512`, `avx512-gfni` or `pmull`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Backend(Kind);

impl Backend {
    /// The back ends that this CPU can run, from `portable` to the fastest.
    pub fn available() -> impl Iterator<Item = Self> {
        KINDS.iter().filter(|(.., is_supported)| is_supported()).map(|&(kind, ..)| Self(kind))
    }

    /// The back end that `VERISET_BACKEND` names, or the fastest if the variable is unset or empty.
    pub fn from_env() -> Result<Self, Error> {
        match std::env::var_os("VERISET_BACKEND") {
            Some(name) if !name.is_empty() => name.to_string_lossy().parse(),
            _ => Ok(Self::fastest()),
        }
    }

    /// The back end in use: what [`from_env`](Self::from_env) gave at first use, or the fastest if that failed.
    pub fn current() -> Self {
        static CURRENT: LazyLock<Backend> =
            LazyLock::new(|| Backend::from_env().unwrap_or_else(|_| Backend::fastest()));
        *CURRENT
    }

    /// The name that `VERISET_BACKEND` takes.
    pub fn name(self) -> &'static str {
        KINDS.iter().find(|(kind, ..)| *kind == self.0).expect("every back end comes from this list").1
    }

    /// Runs `work` in a function compiled for this back end, so that the loops inlined into it can use its vectors.
    #[inline]
    pub fn enable<R>(self, work: impl FnOnce() -> R) -> R {
        struct Job<F>(F);

        impl<R, F: FnOnce() -> R> Visitor for Job<F> {
            type Output = R;

            fn portable(self) -> R {
                self.0()
            }

            fn vector<V: Vector>(self) -> R {
                V::Plain::enable(self.0)
            }
        }

        self.visit(Job(work))
    }

    pub(crate) fn visit<T: Visitor>(self, visitor: T) -> T::Output {
        match self.0 {
            Kind::Portable => visitor.portable(),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2 => visitor.vector::<avx2::Avx2<false>>(),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx2Vpclmul => visitor.vector::<avx2::Avx2<true>>(),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512 => visitor.vector::<avx512::Avx512<false>>(),
            #[cfg(target_arch = "x86_64")]
            Kind::Avx512Gfni => visitor.vector::<avx512::Avx512<true>>(),
            #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
            Kind::Pmull => visitor.vector::<pmull::Neon>(),
        }
    }

    fn fastest() -> Self {
        Self::available().last().unwrap_or(Self(Kind::Portable))
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        Self::available().find(|backend| backend.name() == name).ok_or_else(|| Error::Backend {
            name: name.to_owned(),
            available: Self::available().map(Self::name).collect::<Vec<_>>().join(", "),
        })
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Code that is generic over the back end.
pub(crate) trait Visitor {
    type Output;

    fn portable(self) -> Self::Output;
    fn vector<V: Vector>(self) -> Self::Output;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx2Vpclmul,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx512Gfni,
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    Pmull,
}

/// Whether this CPU can run a back end.
type IsSupported = fn() -> bool;

/// Each back end with its name, from the slowest to the fastest.
const KINDS: &[(Kind, &str, IsSupported)] = &[
    (Kind::Portable, "portable", || true),
    #[cfg(target_arch = "x86_64")]
    (Kind::Avx2, "avx2", avx2::Avx2::<false>::is_supported),
    #[cfg(target_arch = "x86_64")]
    (Kind::Avx2Vpclmul, "avx2-vpclmul", avx2::Avx2::<true>::is_supported),
    #[cfg(target_arch = "x86_64")]
    (Kind::Avx512, "avx512", avx512::Avx512::<false>::is_supported),
    #[cfg(target_arch = "x86_64")]
    (Kind::Avx512Gfni, "avx512-gfni", avx512::Avx512::<true>::is_supported),
    #[cfg(all(target_arch = "aarch64", target_endian = "little"))]
    (Kind::Pmull, "pmull", pmull::Neon::is_supported),
];
