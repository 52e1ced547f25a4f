//! The curves `y^2 + xy = x^3 + ax^2 + b`: GLS254, and seven of SEC 2.

use std::sync::OnceLock;

use super::element::{Blake2s256, ElementHash};
use super::engine::Batch;
use super::{Context, wide};
use crate::backend::{Multiplier, Vector};
use crate::field::{Field, Quadratic};

pub(crate) trait Curve: Copy + Send + Sync + 'static {
    const NAME: &str;
    const A: Self::Words;
    const B: Self::Words;

    type Words: Copy + Send + Sync;
    type Field<M: Multiplier>: Field<Words = Self::Words>;
    type Hash: ElementHash;

    /// Where [`Constants::of`] keeps its result.
    fn constants() -> &'static OnceLock<[Self::Words; 3]>;

    /// A batch that works on several elements in each instruction, if the curve has one.
    fn wide_batch<V: Vector>(_: Context) -> Option<Box<dyn Batch<Self>>> {
        None
    }
}

/// What follows from `b`, and from the encoding's parameter `t = z` with `d = t^2 + t + 1`.
pub(super) struct Constants<F> {
    pub(super) root_b: F,
    pub(super) inverse_d: F,
    /// `sqrt(b) / (t^2 + t)`.
    pub(super) scale: F,
}

impl<F: Field> Constants<F> {
    #[inline]
    pub(super) fn of<C: Curve<Words = F::Words>>() -> Self {
        let [root_b, inverse_d, scale] = *C::constants().get_or_init(|| {
            let root_b = (1..F::DEGREE).fold(F::from_words(C::B), |power, _| power.square());
            let product = (F::ONE.times_z() + F::ONE).times_z();
            [root_b, (product + F::ONE).invert(), root_b * product.invert()].map(F::words)
        });
        Self { root_b: F::from_words(root_b), inverse_d: F::from_words(inverse_d), scale: F::from_words(scale) }
    }
}

/// The curve of Oliveira, López, Aranha and Rodríguez-Henríquez (2013), with `a = u`.
#[derive(Clone, Copy)]
pub(crate) enum Gls254 {}

impl Curve for Gls254 {
    const NAME: &str = "ecmh-gls254";
    const A: [u64; 4] = [0, 0, 1, 0];
    const B: [u64; 4] = [0x2E6D_944F_A54D_E7E5, 0x59C8_202C_B9E6_E0AE, 0, 0];

    type Words = [u64; 4];
    type Field<M: Multiplier> = Quadratic<M>;
    type Hash = Blake2s256;

    #[inline]
    fn constants() -> &'static OnceLock<[[u64; 4]; 3]> {
        static CONSTANTS: OnceLock<[[u64; 4]; 3]> = OnceLock::new();
        &CONSTANTS
    }

    fn wide_batch<V: Vector>(context: Context) -> Option<Box<dyn Batch<Self>>> {
        Some(Box::new(wide::WideBatch::<V>::new(context)))
    }
}

#[cfg(feature = "sec2")]
pub(crate) use sec2::*;

#[cfg(feature = "sec2")]
mod sec2 {
    use super::super::element::{Blake2b512, ExpandedBlake2b};
    use super::*;
    use crate::field::Polynomial;
    use crate::field::moduli::*;

    const fn small<const N: usize>(value: u64) -> [u64; N] {
        let mut words = [0; N];
        words[0] = value;
        words
    }

    macro_rules! curve {
        ($curve:ident, $name:literal, $modulus:ty, $words:literal, $hash:ty, a = $a:expr, b = $b:expr) => {
            #[derive(Clone, Copy)]
            pub(crate) enum $curve {}

            impl Curve for $curve {
                const NAME: &str = $name;
                const A: Self::Words = $a;
                const B: Self::Words = $b;

                type Words = [u64; $words];
                type Field<M: Multiplier> = Polynomial<$modulus, M, $words>;
                type Hash = $hash;

                fn constants() -> &'static OnceLock<[Self::Words; 3]> {
                    static CONSTANTS: OnceLock<[[u64; $words]; 3]> = OnceLock::new();
                    &CONSTANTS
                }
            }
        };
    }

    curve!(Sect163k1, "ecmh-sect163k1", F163, 3, Blake2s256, a = small(1), b = small(1));
    curve!(
        Sect193r1,
        "ecmh-sect193r1",
        F193,
        4,
        Blake2s256,
        a = [0x098A_C8A9_11DF_7B01, 0x69E1_71F7_7B40_87DE, 0x1785_8FEB_7A98_9751, 0],
        b = [0xC1C2_E5D8_3147_8814, 0xACAD_AA7A_1E5B_BC7C, 0xFDFB_49BF_E6C3_A89F, 0]
    );
    curve!(Sect233k1, "ecmh-sect233k1", F233, 4, Blake2s256, a = small(0), b = small(1));
    curve!(Sect239k1, "ecmh-sect239k1", F239, 4, Blake2s256, a = small(0), b = small(1));
    curve!(Sect283k1, "ecmh-sect283k1", F283, 5, Blake2b512, a = small(0), b = small(1));
    curve!(Sect409k1, "ecmh-sect409k1", F409, 7, Blake2b512, a = small(0), b = small(1));
    curve!(Sect571k1, "ecmh-sect571k1", F571, 9, ExpandedBlake2b, a = small(0), b = small(1));
}
