//! The irreducible polynomials: GLS254's, and those of SEC 2.

use std::sync::OnceLock;

use super::tables::{Modulus, Tables};

macro_rules! modulus {
    ($name:ident: $words:literal words, $degree:literal, $terms:expr, trace $trace:expr, chain $chain:expr) => {
        #[derive(Clone, Copy)]
        pub(crate) enum $name {}

        impl Modulus<$words> for $name {
            const DEGREE: usize = $degree;
            const TERMS: &[usize] = &$terms;
            const TRACE_TERMS: &[usize] = &$trace;
            const CHAIN: &[usize] = &$chain;

            #[inline(always)]
            fn tables() -> &'static OnceLock<Tables<$words>> {
                static TABLES: OnceLock<Tables<$words>> = OnceLock::new();
                &TABLES
            }
        }
    };
}

modulus!(F127: 2 words, 127, [63, 0], trace [0], chain [1, 2, 3, 6, 7, 14, 21, 42, 63, 126]);

#[cfg(feature = "sec2")]
pub(crate) use sec2::*;

#[cfg(feature = "sec2")]
mod sec2 {
    use super::*;

    modulus!(F163: 3 words, 163, [7, 6, 3, 0], trace [0, 157], chain [1, 2, 3, 6, 9, 18, 27, 54, 81, 162]);
    modulus!(F193: 4 words, 193, [15, 0], trace [0], chain [1, 2, 3, 6, 12, 24, 48, 96, 192]);
    modulus!(F233: 4 words, 233, [74, 0], trace [0, 159], chain [1, 2, 3, 6, 7, 14, 28, 29, 58, 116, 232]);
    modulus!(F239: 4 words, 239, [158, 0], trace [0, 81, 162], chain [1, 2, 3, 6, 7, 14, 28, 56, 112, 119, 238]);
    modulus!(F283: 5 words, 283, [12, 7, 5, 0], trace [0, 271], chain [1, 2, 4, 8, 16, 17, 34, 35, 70, 140, 141, 282]);
    modulus!(F409: 7 words, 409, [87, 0], trace [0], chain [1, 2, 3, 6, 12, 24, 48, 51, 102, 204, 408]);
    modulus!(F571: 9 words, 571, [10, 5, 2, 0], trace [0, 561, 569],
        chain [1, 2, 4, 8, 16, 17, 34, 35, 70, 71, 142, 284, 285, 570]);
}
