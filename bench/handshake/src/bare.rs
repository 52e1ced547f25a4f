//! The baseline: AWS-LC's constant-time exponentiation with nothing around it.

use std::ptr::null_mut;

use aws_lc_sys as lc;
use veriset_bignum::Int;

/// The CPU seconds of `count` exponentiations modulo `n`, with the context and all numbers made beforehand.
pub fn exponentiations(n: &Int, exponent_bits: usize, count: usize) -> f64 {
    let values = [n, &Int::random(n.bits() - 1), &Int::random(exponent_bits), &Int::from(0)];
    // SAFETY: every object is made by AWS-LC from live buffers, checked by the calls that use it, and freed once.
    unsafe {
        let numbers = values.map(|value| {
            let bytes = value.to_be_bytes(8 * value.limbs().len()).unwrap();
            lc::BN_bin2bn(bytes.as_ptr(), bytes.len(), null_mut())
        });
        let ([n, base, exponent, power], scratch) = (numbers, lc::BN_CTX_new());
        assert!(!scratch.is_null() && numbers.iter().all(|number| !number.is_null()));
        let context = lc::BN_MONT_CTX_new_for_modulus(n, scratch);
        let once = |_| assert_eq!(lc::BN_mod_exp_mont_consttime(power, base, exponent, n, scratch, context), 1);
        let cost = harness::measure(|| (0..count).for_each(once)).1;
        numbers.into_iter().for_each(|number| lc::BN_free(number));
        lc::BN_MONT_CTX_free(context);
        lc::BN_CTX_free(scratch);
        cost.cpu
    }
}
