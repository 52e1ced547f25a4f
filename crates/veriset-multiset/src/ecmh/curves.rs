//! The curves `y^2 + xy = x^3 + ax^2 + b`: GLS254, and seven of SEC 2.

pub(crate) use super::wide::Gls254;

#[cfg(feature = "sec2")]
pub(crate) use sec2::*;

#[cfg(feature = "sec2")]
mod sec2 {
    use std::sync::OnceLock;

    use crate::backend::Multiplier;
    use crate::ecmh::curve::Curve;
    use crate::ecmh::element::{Blake2b512, Blake2s256, ExpandedBlake2b};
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
