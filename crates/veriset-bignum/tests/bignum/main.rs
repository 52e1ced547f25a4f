//! The wrapper against `crypto-bigint` and `crypto-primes`, at widths around every change of code path.

use std::sync::atomic::{AtomicU64, Ordering};

use crypto_bigint::modular::{BoxedMontyForm, BoxedMontyParams};
use crypto_bigint::{BoxedUint, ConcatenatingMul, Gcd, NonZero, Odd, Resize};
use crypto_primes::Flavor;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset_bignum::{Cancelled, Crt, Int, Modulus, Power, SafePrimeForm};
use veriset_bignum::{is_prime, is_safe_prime, next_safe_prime, safe_prime, safe_prime_pair};

/// Limbs of all zeros and all ones are common, since carries go wrong there.
fn draw(rng: &mut StdRng, width: usize) -> Int {
    Int::from_limbs((0..width).map(|_| [0, !0, rng.random(), rng.random()][rng.random_range(0..4)]).collect())
}

fn draw_odd(rng: &mut StdRng, width: usize, full: bool) -> Int {
    let mut limbs = draw(rng, width).limbs().to_vec();
    limbs[0] |= 3;
    limbs[width - 1] = if full { limbs[width - 1] | 1 << 63 } else { limbs[width - 1] >> 7 | 3 };
    Int::from_limbs(limbs)
}

fn theirs(value: &Int) -> BoxedUint {
    BoxedUint::from_words(value.limbs().iter().copied().chain(value.limbs().is_empty().then_some(0)))
}

fn ours(value: &BoxedUint) -> Int {
    Int::from_be_bytes(&value.to_be_bytes())
}

#[test]
fn integers_agree() {
    let mut rng = StdRng::seed_from_u64(1);
    let widths = [0, 1, 2, 8, 17, 63, 64, 65, 100, 300];
    for (a, b) in widths.iter().flat_map(|a| widths.map(|b| (*a, b))) {
        let (a, b) = (draw(&mut rng, a), draw(&mut rng, b));
        let (x, y) = (theirs(&a), theirs(&b));
        let product = ours(&x.concatenating_mul(&y));
        assert_eq!((a.mul(&b), a.mul_vartime(&b)), (product.clone(), product));
        assert_eq!(a.add(&b), ours(&x.concatenating_add(&y)));
        assert_eq!(a.add(&b).checked_sub(&b), Some(a.clone()));
        assert_eq!((a.cmp(&b), a.checked_sub(&b).is_some()), (x.cmp(&y), x >= y));
        assert_eq!(a.bits(), x.bit_width() as usize);
        let shift = rng.random_range(0..200);
        assert_eq!(a.shl(shift), ours(&x.clone().resize(x.bits_precision() + 256).shl(shift as u32)));
        assert_eq!(a.shr(shift), a.div_rem_vartime(&Int::from(1).shl(shift)).0);
        let (small, (quotient, rest)) = (1_000_003, a.div_rem_small(1_000_003));
        assert_eq!((quotient, Int::from(u64::from(rest))), a.div_rem_vartime(&Int::from(small)));
        if let Some(divisor) = NonZero::new(y.clone()).into_option() {
            let (quotient, rest) = x.div_rem_vartime(&divisor);
            assert_eq!(a.div_rem_vartime(&b), (ours(&quotient), ours(&rest)));
        }
        if a.limbs().len().max(b.limbs().len()) < 64 {
            let gcd = ours(&x.resize(64 * 63).gcd(&y.resize(64 * 63)));
            let inverse = a.invert_vartime(&b);
            assert_eq!(inverse.is_some(), gcd == Int::from(1) && b > Int::from(1));
            assert!(inverse.is_none_or(|inverse| inverse.mul(&a).div_rem_vartime(&b).1 == Int::from(1)));
        }
    }
    let factors: Vec<_> = (0..600).map(|_| draw_odd(&mut rng, 2, false)).collect();
    assert_eq!(Int::product_vartime(&factors), factors.iter().fold(Int::from(1), |all, factor| all.mul(factor)));
    assert_eq!(Int::product_vartime(&[]), Int::from(1));
}

#[test]
fn encodings_have_one_width() {
    let value = Int::from_be_bytes(&[0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert_eq!(*value.to_be_bytes(10).unwrap(), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
    assert!(value.to_be_bytes(8).is_none() && value.with_width(1).is_none());
    assert_eq!(value.with_width(5).unwrap().limbs().len(), 5);
    assert_eq!(format!("{value:?}"), "Int(2 limbs)");
    let n = Modulus::new(&Int::from(0x1_0001)).unwrap();
    assert_eq!(*n.encode(&n.decode(&[1, 0, 0]).unwrap()), [1, 0, 0]);
    assert!([&[1, 0, 1][..], &[0, 1], &[0, 0, 0, 1]].iter().all(|bytes| n.decode(bytes).is_none()));
    assert!([0, 1, 2, 10].iter().all(|&n| Modulus::new(&Int::from(n)).is_none()));
    assert!(Modulus::new(&Int::from_limbs(vec![1; 1025])).is_none());
    assert_eq!((0..200).map(|_| Int::random(13).bits()).max(), Some(13));
}

#[test]
fn residues_agree() {
    let mut rng = StdRng::seed_from_u64(2);
    for (width, full) in [1, 2, 3, 4, 8, 16, 24, 25, 32, 48].into_iter().flat_map(|w| [(w, true), (w, false)]) {
        let value = draw_odd(&mut rng, width, full);
        let n = Modulus::new(&value).unwrap();
        let odd = Odd::new(theirs(&value)).unwrap();
        let parameters = BoxedMontyParams::new(odd.clone());
        let model = |a: &Int| BoxedMontyForm::new(theirs(a).rem_vartime(odd.as_nz_ref()), &parameters);
        for (other, exponent) in [(0, 0), (width, 1), (3 * width + 1, 4)] {
            let (a, b, e) = (draw(&mut rng, width), draw(&mut rng, other), draw(&mut rng, exponent));
            let (x, y, a, b) = (model(&a), model(&b), n.reduce(&a), n.reduce(&b));
            let same = |got: &_, expected: BoxedMontyForm| assert_eq!(n.retrieve(got), ours(&expected.retrieve()));
            same(&n.mul(&a, &b), &x * &y);
            same(&n.neg(&b), -&y);
            same(&n.pow(&a, &e), x.pow(&theirs(&e)));
            same(&n.pow_vartime(&a, &e), x.pow(&theirs(&e)));
            same(&n.pow_of_two(&e), model(&Int::from(2)).pow(&theirs(&e)));
            let mut running = n.mul(&a, &b);
            n.square_assign(&mut running);
            n.add_assign(&mut running, &a);
            n.sub_assign(&mut running, &b);
            same(&running, (&x * &y).square() + &x - &y);
            assert_eq!(n.invert(&a).map(|i| n.retrieve(&i)), x.invert().into_option().map(|i| ours(&i.retrieve())));
            let (long, table) = (draw(&mut rng, width), [a.clone(), b.clone()]);
            assert_eq!(Modulus::pow_pair([&n, &n], [&a, &b], [&long, &long]), [n.pow(&a, &long), n.pow(&b, &long)]);
            for index in 0..2 {
                running.select_from(&table, index);
                running.conditional_assign(&n.one(), 0.into());
                assert_eq!(running, table[index]);
            }
            running.conditional_assign(&n.one(), 1.into());
            assert_eq!(running, n.one());
        }
    }
}

#[test]
fn powers_in_pieces_agree() {
    let mut rng = StdRng::seed_from_u64(6);
    for (width, length) in [(1, 0), (1, 1), (4, 3), (48, 4)] {
        let n = Modulus::new(&draw_odd(&mut rng, width, true)).unwrap();
        let (base, exponent) = (n.reduce(&draw(&mut rng, width + 1)), draw(&mut rng, length));
        let expected = [&base, &n.reduce(&Int::from(2))].map(|base| n.pow_vartime(base, &exponent));
        for pieces in [&[][..], &[0], &[1], &[32], &[63], &[64], &[20, 0, 41], &[64, 64]] {
            let begun = || {
                [Power::new(&n, base.clone(), &exponent), Power::of_two(&n, &exponent)].map(|mut power| {
                    pieces.iter().for_each(|&parts| power.advance(parts, 64));
                    power
                })
            };
            assert_eq!(begun().map(Power::finish), expected);
            assert_eq!(begun().map(Power::finish_retrieved), expected.each_ref().map(|power| n.retrieve(power)));
        }
    }
}

#[test]
fn spread_powers_are_begun_once_and_come_in_order() {
    let mut rng = StdRng::seed_from_u64(7);
    let n = Modulus::new(&draw_odd(&mut rng, 16, true)).unwrap();
    let inputs: Vec<_> = (0..11).map(|_| (n.reduce(&draw(&mut rng, 16)), draw_odd(&mut rng, 4, true))).collect();
    let expected: Vec<_> = inputs.iter().map(|(base, exponent)| n.pow_vartime(base, exponent)).enumerate().collect();
    for threads in [1, 2, 3, 8] {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        for count in 0..=inputs.len() {
            let begun = AtomicU64::new(0);
            let start = |i: usize| {
                begun.fetch_add(1, Ordering::Relaxed);
                (Power::new(&n, inputs[i].0.clone(), &inputs[i].1), i)
            };
            let powers = pool.install(|| Power::spread(count, start, |_, power, i| (i, power.finish())));
            assert_eq!((&powers[..], begun.into_inner()), (&expected[..count], count as u64));
        }
    }
}

#[test]
fn units_are_those_with_a_gcd_of_one() {
    let mut rng = StdRng::seed_from_u64(3);
    let mut seen = [0; 2];
    for round in 0..1500 {
        let width = [1, 1, 2, 3, 15, 24][round % 6];
        let (p, q) = (draw_odd(&mut rng, width, round % 4 < 2), draw_odd(&mut rng, width + round % 2, true));
        let n = Modulus::new(&if round % 5 == 0 { p.clone() } else { p.mul(&q) }).unwrap();
        let x = draw(&mut rng, 2 * width).mul(&if round % 7 == 0 { p } else { Int::from(1) });
        let unit = x.invert_vartime(n.value()).is_some();
        assert_eq!(bool::from(n.is_unit(&n.reduce(&x))), unit, "round {round}");
        assert!(bool::from(n.is_unit(&n.one()) & !n.is_unit(&n.reduce(n.value()))));
        seen[usize::from(unit)] += 1;
    }
    assert!(seen.iter().all(|&count| count > 300), "{seen:?}");
}

#[test]
fn safe_primes_are_safe_and_their_crt_agrees() {
    let mut rng = StdRng::seed_from_u64(4);
    for bits in [128, 130, 256, 384, 1024] {
        let (p, q) = safe_prime_pair(bits, &|_| true).unwrap();
        for (prime, form) in [(&p, 11), (&q, 23)] {
            assert!(crypto_primes::is_prime(Flavor::Safe, &theirs(prime)) && is_prime(prime));
            assert_eq!((prime.shr(bits / 2 - 2), prime.div_rem_small(24).1), (Int::from(3), form));
        }
        let crt = Crt::new(&p, &q).unwrap();
        let n = crt.modulus();
        assert!(n.bits() == bits && !is_prime(n.value()) && Crt::new(&p, &p).is_none());
        let (base, exponent) = (n.reduce(&draw(&mut rng, 20)), draw_odd(&mut rng, 20, true));
        let reduced = [&p, &q].map(|prime| exponent.div_rem_vartime(&prime.shr(1).shl(1)).1);
        assert_eq!(crt.pow(&base, reduced.each_ref()), n.pow(&base, &exponent));
    }
}

#[test]
fn pseudoprimes_are_composite() {
    // A Carmichael number, and strong pseudoprimes to the first four and the first nine prime bases.
    assert!([0, 1, 561, 3_215_031_751, 3_825_123_056_546_413_051].iter().all(|&n| !is_prime(&Int::from(n))));
    assert!([2, 3, 65_537, (1 << 61) - 1].iter().all(|&n| is_prime(&Int::from(n))));
}

#[test]
fn a_search_reports_and_can_be_cancelled() {
    let last = AtomicU64::new(0);
    let stop = |tested| last.fetch_max(tested, Ordering::Relaxed) == u64::MAX;
    assert_eq!(safe_prime(1024, SafePrimeForm::Eleven, &stop), Err(Cancelled));
    assert!(last.into_inner() >= 2);
}

#[test]
fn the_next_safe_prime_is_the_first() {
    let safe = |n: u64| crypto_primes::is_prime(Flavor::Safe, &crypto_bigint::U64::from(n));
    assert!((0..3000).all(|n| is_safe_prime(&Int::from(n)) == safe(n)));
    let mut rng = StdRng::seed_from_u64(5);
    for _ in 0..150 {
        let start = rng.random::<u64>() >> 2 | 1 << 63;
        let expected = Int::from((start..).find(|&n| n % 24 == 23 && safe(n)).unwrap());
        for start in [&Int::from(start), &expected] {
            assert_eq!(next_safe_prime(start, SafePrimeForm::TwentyThree, &|_| true).as_ref(), Ok(&expected));
        }
    }
}
