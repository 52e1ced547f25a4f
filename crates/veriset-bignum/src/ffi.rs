//! Every call into AWS-LC. Numbers cross as little-endian limbs that Rust owns.
//!
//! AWS-LC wipes whatever it frees. The callers rule out bad arguments, so a failure here means that memory ran out.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use aws_lc_sys as lc;

/// `BN_FLG_STATIC_DATA`: AWS-LC neither frees nor grows the limbs, and fails if it would need more of them.
const STATIC_DATA: c_int = 2;

/// The Montgomery constants of an odd modulus.
pub(crate) struct Montgomery {
    context: NonNull<lc::BN_MONT_CTX>,
    width: usize,
}

// SAFETY: the context is owned, is tied to no thread, and is never written after its construction.
unsafe impl Send for Montgomery {}
// SAFETY: as above; AWS-LC takes it by const pointer everywhere.
unsafe impl Sync for Montgomery {}

impl Montgomery {
    /// `None` if the modulus is even or too long. Its top limb must not be zero.
    pub(crate) fn new(modulus: &[u64]) -> Option<Self> {
        assert!(modulus.last().is_some_and(|&top| top != 0));
        lc::init();
        // SAFETY: both arguments outlive the call, which copies the modulus.
        let context = unsafe { lc::BN_MONT_CTX_new_consttime(View::of(modulus).get(), Scratch::new().get()) };
        Some(Self { context: NonNull::new(context).or_else(forget_error)?, width: modulus.len() })
    }

    /// R² mod n.
    pub(crate) fn r_squared(&self) -> Vec<u64> {
        // SAFETY: the context is alive, and `RR` is a valid number inside it.
        let mut limbs = unsafe { copy_limbs(&(*self.context.as_ptr()).RR) };
        limbs.resize(self.width, 0);
        limbs
    }

    /// `out = out·b/R`, where a missing `b` is `out` itself. One operand must be below n.
    #[inline]
    pub(crate) fn mul(&self, out: &mut [u64], b: Option<&[u64]>) {
        // Only the portable path, for moduli of one limb and targets without assembly, touches this.
        thread_local!(static SCRATCH: Scratch = Scratch::new());
        assert!(out.len() == self.width && b.is_none_or(|b| b.len() == self.width));
        let (mut out, b) = (View::of_mut(out), b.map(View::of));
        let out = out.get_mut();
        let b = b.as_ref().map_or(out.cast_const(), View::get);
        // SAFETY: both numbers have the modulus's width, and AWS-LC lets the result alias the operands.
        check(SCRATCH.with(|scratch| unsafe { lc::BN_mod_mul_montgomery(out, out, b, self.get(), scratch.get()) }));
    }

    /// `base^exponent` for a plain base below n, in time that depends on the exponent's width only.
    pub(crate) fn pow(&self, base: &[u64], exponent: &[u64]) -> Vec<u64> {
        let mut limbs = vec![0; self.width];
        let (mut out, base, exponent) = (View::of_mut(&mut limbs), View::of(base), View::of(exponent));
        // SAFETY: every pointer outlives the call, and the result has the modulus's width.
        check(unsafe {
            let scratch = Scratch::new();
            lc::BN_mod_exp_mont_consttime(
                out.get_mut(),
                base.get(),
                exponent.get(),
                self.n(),
                scratch.get(),
                self.get(),
            )
        });
        limbs
    }

    pub(crate) fn pow_vartime(&self, base: &[u64], exponent: &[u64]) -> Vec<u64> {
        let mut limbs = vec![0; self.width];
        let (mut out, base, exponent) = (View::of_mut(&mut limbs), View::of(base), View::of(exponent));
        // SAFETY: every pointer outlives the call, and the result has the modulus's width.
        check(unsafe {
            lc::BN_mod_exp_mont(out.get_mut(), base.get(), exponent.get(), self.n(), Scratch::new().get(), self.get())
        });
        limbs
    }

    /// Two of [`Self::pow`] at once, which AVX-512 IFMA speeds up at 1024, 1536 and 2048 bits.
    pub(crate) fn pow_pair(moduli: [&Self; 2], bases: [&[u64]; 2], exponents: [&[u64]; 2]) -> [Vec<u64>; 2] {
        assert!((0..2).all(|i| bases[i].len() == moduli[i].width));
        let [mut first, mut second] = moduli.map(|modulus| vec![0; modulus.width]);
        let (mut out1, mut out2) = (View::of_mut(&mut first), View::of_mut(&mut second));
        let ([m1, m2], [a1, a2], [e1, e2]) = (moduli, bases.map(View::of), exponents.map(View::of));
        // SAFETY: every pointer outlives the call, and each result and base has its modulus's width.
        check(unsafe {
            lc::BN_mod_exp_mont_consttime_x2(
                out1.get_mut(),
                a1.get(),
                e1.get(),
                m1.n(),
                m1.get(),
                out2.get_mut(),
                a2.get(),
                e2.get(),
                m2.n(),
                m2.get(),
                Scratch::new().get(),
            )
        });
        [first, second]
    }

    /// The inverse of a plain value below n. The value is blinded; the time still depends on the modulus.
    pub(crate) fn invert_blinded(&self, value: &[u64]) -> Option<Vec<u64>> {
        let (out, mut no_inverse) = (Owned::new(), 0);
        // SAFETY: every pointer outlives the call.
        let done = unsafe {
            let scratch = Scratch::new();
            lc::BN_mod_inverse_blinded(out.get(), &mut no_inverse, View::of(value).get(), self.get(), scratch.get())
        };
        if no_inverse != 0 {
            return forget_error();
        }
        check(done);
        Some(out.limbs())
    }

    fn get(&self) -> *const lc::BN_MONT_CTX {
        self.context.as_ptr()
    }

    fn n(&self) -> *const lc::BIGNUM {
        // SAFETY: the context is alive, and this only takes a field's address.
        unsafe { &raw const (*self.get()).N }
    }
}

impl Drop for Montgomery {
    fn drop(&mut self) {
        // SAFETY: the context came from AWS-LC and is freed once.
        unsafe { lc::BN_MONT_CTX_free(self.context.as_ptr()) }
    }
}

pub(crate) fn mul_vartime(a: &[u64], b: &[u64]) -> Vec<u64> {
    let out = Owned::new();
    // SAFETY: every pointer outlives the call.
    check(unsafe { lc::BN_mul(out.get(), View::of(a).get(), View::of(b).get(), Scratch::new().get()) });
    out.limbs()
}

/// The divisor must not be zero.
pub(crate) fn div_rem_vartime(a: &[u64], b: &[u64]) -> (Vec<u64>, Vec<u64>) {
    let (quotient, rest) = (Owned::new(), Owned::new());
    // SAFETY: every pointer outlives the call.
    check(unsafe {
        lc::BN_div(quotient.get(), rest.get(), View::of(a).get(), View::of(b).get(), Scratch::new().get())
    });
    (quotient.limbs(), rest.limbs())
}

pub(crate) fn invert_vartime(a: &[u64], modulus: &[u64]) -> Option<Vec<u64>> {
    let out = Owned::new();
    // SAFETY: every pointer outlives the call, which leaves a result that it did not allocate to its owner.
    let done =
        unsafe { lc::BN_mod_inverse(out.get(), View::of(a).get(), View::of(modulus).get(), Scratch::new().get()) };
    if done.is_null() { forget_error() } else { Some(out.limbs()) }
}

/// Miller-Rabin with random bases: `rounds` of them, or for `None` as many as a randomly drawn candidate needs.
pub(crate) fn is_prime(candidate: &[u64], rounds: Option<c_int>) -> bool {
    lc::init();
    let (mut prime, candidate) = (0, View::of(candidate));
    // SAFETY: every pointer outlives the call, and the callback may be null.
    check(unsafe {
        lc::BN_primality_test(
            &mut prime,
            candidate.get(),
            rounds.unwrap_or(0),
            Scratch::new().get(),
            1,
            ptr::null_mut(),
        )
    });
    prime == 1
}

/// A number whose limbs are borrowed from Rust.
struct View<'a>(lc::BIGNUM, PhantomData<&'a [u64]>);

impl<'a> View<'a> {
    /// For arguments that AWS-LC takes by const pointer only.
    #[inline]
    fn of(limbs: &'a [u64]) -> Self {
        Self::new(limbs.as_ptr().cast_mut(), limbs.len())
    }

    #[inline]
    fn of_mut(limbs: &'a mut [u64]) -> Self {
        Self::new(limbs.as_mut_ptr(), limbs.len())
    }

    #[inline]
    fn new(d: *mut u64, width: usize) -> Self {
        // AWS-LC counts bits in an `int`, with room to spare for intermediate results.
        assert!(width <= c_int::MAX as usize / 256, "an integer of more than 2^29 bits");
        Self(lc::BIGNUM { d, width: width as c_int, dmax: width as c_int, neg: 0, flags: STATIC_DATA }, PhantomData)
    }

    #[inline]
    fn get(&self) -> *const lc::BIGNUM {
        &self.0
    }

    #[inline]
    fn get_mut(&mut self) -> *mut lc::BIGNUM {
        &mut self.0
    }
}

/// A result whose width AWS-LC chooses.
struct Owned(NonNull<lc::BIGNUM>);

impl Owned {
    fn new() -> Self {
        // SAFETY: the call has no preconditions.
        Self(NonNull::new(unsafe { lc::BN_new() }).expect("out of memory"))
    }

    fn get(&self) -> *mut lc::BIGNUM {
        self.0.as_ptr()
    }

    fn limbs(self) -> Vec<u64> {
        // SAFETY: the number is alive, and AWS-LC keeps it valid.
        unsafe { copy_limbs(self.0.as_ref()) }
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: the number came from `BN_new` and is freed once.
        unsafe { lc::BN_clear_free(self.get()) }
    }
}

/// A pool of temporaries. Each operation has its own, so that no secret stays behind in one.
struct Scratch(NonNull<lc::BN_CTX>);

impl Scratch {
    fn new() -> Self {
        // SAFETY: the call has no preconditions.
        Self(NonNull::new(unsafe { lc::BN_CTX_new() }).expect("out of memory"))
    }

    fn get(&self) -> *mut lc::BN_CTX {
        self.0.as_ptr()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: the pool came from `BN_CTX_new` and is freed once.
        unsafe { lc::BN_CTX_free(self.get()) }
    }
}

/// # Safety
/// Unless its width is zero, `number.d` must point to that many limbs.
unsafe fn copy_limbs(number: &lc::BIGNUM) -> Vec<u64> {
    match number.width {
        0 => Vec::new(),
        // SAFETY: the caller's promise.
        width => unsafe { std::slice::from_raw_parts(number.d, width as usize) }.to_vec(),
    }
}

/// Empties the thread's error queue after an expected failure, since TLS code in the same process reads it too.
fn forget_error<T>() -> Option<T> {
    // SAFETY: the call has no preconditions.
    unsafe { lc::ERR_clear_error() };
    None
}

#[inline]
#[track_caller]
fn check(status: c_int) {
    assert!(status == 1, "AWS-LC ran out of memory, or was given a residue of another modulus");
}
