//! The fields against plain big integers, and the interpolations against each other.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use veriset_bignum::{Int, is_prime};

use crate::ihme::{self, Encoding, F80, F112, F128, F192, F256, F1104, Field, Interpolator};
use crate::{Error, Suite};

fn int<F: Field>(element: F) -> Int {
    let mut bytes = Vec::new();
    element.write(&mut bytes);
    Int::from_be_bytes(&bytes)
}

fn draw<F: Field>(rng: &mut StdRng, count: usize) -> Vec<F> {
    (0..count).map(|_| F::reduce_bytes(&(0..F::BYTES + 15).map(|_| rng.random()).collect::<Vec<u8>>())).collect()
}

/// Values around 0, around 2^κ and around the limbs' edges, and some random ones.
fn edges<F: Field>(rng: &mut StdRng, c: u64) -> Vec<F> {
    let small = [0, 1, 2, c - 1, c, c + 1, u64::MAX].map(F::from);
    [&small[..], &small.map(|x| -x), &[F::from(u64::MAX) + F::ONE], &draw(rng, 8)].concat()
}

fn check_field<F: Field>(level: usize, c: u64) {
    let mut rng = StdRng::seed_from_u64(c);
    let order = Int::from(1).shl(level).add(&Int::from(c));
    let reduced = |value: Int| value.div_rem_vartime(&order).1;
    assert!(is_prime(&order));

    let last = order.checked_sub(&Int::from(1)).unwrap();
    assert_eq!(F::from_bytes(&last.to_be_bytes(F::BYTES).unwrap()).map(int), Some(last));
    for bad in [order.to_be_bytes(F::BYTES).unwrap().to_vec(), vec![0xff; F::BYTES], vec![0; F::BYTES - 1]] {
        assert_eq!(F::from_bytes(&bad), None);
    }
    for length in [0, 1, 7, 8, F::BYTES, 40, 3 * F::BYTES] {
        for bytes in [vec![0xff; length], (0..length).map(|_| rng.random()).collect()] {
            assert_eq!(int(F::reduce_bytes(&bytes)), reduced(Int::from_be_bytes(&bytes)));
        }
    }

    let values = edges::<F>(&mut rng, c);
    for &a in &values {
        assert_eq!(a * a.invert(), if a == F::ZERO { F::ZERO } else { F::ONE });
        for &b in &values {
            assert_eq!(int(a + b), reduced(int(a).add(&int(b))));
            assert_eq!(int(a - b), reduced(int(a).add(&order).checked_sub(&int(b)).unwrap()));
            assert_eq!(int(a * b), reduced(int(a).mul(&int(b))));
            assert_eq!(F::dot_with_public(&[F::ONE, a], &[b, b]), b + a * b);
            assert_eq!(F::dot(&[a; 70], &[b; 70]), a * b * F::from(70));
            let number = int(a).mul(&order).add(&int(b)).mul(&order).add(&int(a));
            let bytes = ihme::join(&[a, b, a]);
            assert_eq!(
                (Int::from_be_bytes(&bytes), &ihme::split::<F>(&bytes, 3).unwrap()[..]),
                (number, &[a, b, a][..])
            );
        }
    }
    let (a, b) = (draw::<F>(&mut rng, 1100), draw::<F>(&mut rng, 1100));
    assert_eq!(F::dot(&a, &b), a.iter().zip(&b).fold(F::ZERO, |sum, (&a, &b)| sum + a * b));

    for folds in [0, 1, 2, 25, 61] {
        let bound = (0..folds).fold(Int::from(1), |power, _| power.mul(&order).trimmed());
        assert_eq!(ihme::message_count::<F>(folds), bound);
        assert_eq!(
            ihme::split::<F>(&bound.to_be_bytes(F::BYTES * folds + 1).unwrap(), folds),
            Err(Error::InvalidEncoding)
        );
        for digits in [draw::<F>(&mut rng, folds), vec![-F::ONE; folds]] {
            assert_eq!(*ihme::split::<F>(&ihme::join(&digits), folds).unwrap(), digits);
        }
    }
}

fn check_interpolation<F: Field>(most: usize) {
    let mut rng = StdRng::seed_from_u64(most as u64);
    for points in (0..=6).chain([most]) {
        let (indices, values) = (draw::<F>(&mut rng, points), draw::<F>(&mut rng, points));
        let (coefficients, interpolator) =
            (ihme::interpolate(&indices, &values).unwrap(), Interpolator::new(&indices).unwrap());
        assert_eq!(coefficients.len(), points);
        assert_eq!(indices.iter().map(|&index| ihme::evaluate(&coefficients, index)).collect::<Vec<_>>(), values);
        assert_eq!(ihme::interpolate_deferred(&indices, &values).unwrap(), coefficients);
        assert_eq!(interpolator.interpolate(&values).unwrap(), coefficients);

        let messages = draw::<F>(&mut rng, 3 * points);
        let encoding = Encoding::new(&indices, &messages, 3).unwrap();
        assert_eq!((encoding.points(), &interpolator.encode(&messages, 3).unwrap()), (points, &encoding));
        assert_eq!(indices.iter().flat_map(|&index| encoding.decode(index).to_vec()).collect::<Vec<_>>(), messages);
        assert_eq!(encoding.decode(F::from(7))[2], ihme::evaluate(encoding.polynomial(2), F::from(7)));
        let mut bytes = Vec::new();
        encoding.write(&mut bytes);
        assert_eq!(Encoding::from_bytes(&bytes, 3).unwrap(), encoding);

        let mut quotients = values.clone();
        ihme::reduce_fractions(&mut quotients, &indices).unwrap();
        assert_eq!(quotients, values.iter().zip(&indices).map(|(&c, d)| c * d.invert()).collect::<Vec<_>>());
    }
}

#[test]
fn the_fields_agree_with_big_integers() {
    check_field::<F80>(80, 13);
    check_field::<F112>(112, 25);
    check_field::<F128>(128, 51);
    check_field::<F192>(192, 133);
    check_field::<F256>(256, 297);
    check_field::<F1104>(1104, 913);
}

#[test]
fn all_interpolations_agree_from_zero_points_up() {
    check_interpolation::<F80>(12);
    check_interpolation::<F112>(17);
    check_interpolation::<F128>(40);
    check_interpolation::<F192>(12);
    check_interpolation::<F256>(12);
    check_interpolation::<F1104>(7);
}

#[test]
fn a_known_polynomial_is_found() {
    let [indices, values, expected] = [[0, 1, 2], [1, 6, 17], [1, 2, 3]].map(|row| row.map(F128::from));
    assert_eq!(ihme::interpolate(&indices, &values).unwrap(), expected);
}

#[test]
fn equal_indices_are_refused_wherever_they_stand() {
    for (i, j) in (0..5).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let mut indices = [1, 2, 3, 4, 5].map(F128::from);
        indices[i] = indices[j];
        assert_eq!(ihme::interpolate(&indices, &indices), Err(Error::DuplicateIndex));
        assert_eq!(ihme::interpolate_deferred(&indices, &indices), Err(Error::DuplicateIndex));
        assert_eq!(Interpolator::new(&indices).unwrap_err(), Error::DuplicateIndex);
    }
}

#[test]
fn lengths_that_do_not_fit_are_refused() {
    let (two, three) = ([1, 2].map(F128::from), [1, 2, 3].map(F128::from));
    assert_eq!(ihme::interpolate(&two, &three), Err(Error::InvalidEncoding));
    assert_eq!(ihme::reduce_fractions(&mut two.clone(), &three), Err(Error::InvalidEncoding));
    let interpolator = Interpolator::new(&two).unwrap();
    let results = [
        Encoding::new(&two, &three, 1),
        Encoding::new(&two, &[], 0),
        interpolator.encode(&two, usize::MAX),
        Encoding::from_bytes(&[0; 17], 2),
        Encoding::from_bytes(&[], 0),
        Encoding::from_bytes(&[2; 17], 1),
    ];
    assert!(results.iter().all(|result| *result == Err(Error::InvalidEncoding)));
    assert_eq!(format!("{interpolator:?}"), "Interpolator { points: 2, .. }");
}

#[test]
fn the_folds_are_the_papers_and_leave_room_for_the_padding() {
    let table = [(Suite::INSECURE_80, 14), (Suite::LEVEL_112, 20), (Suite::LEVEL_128, 25), (Suite::LEVEL_192, 41)];
    for (suite, folds) in table {
        assert_eq!(suite.folds(), folds);
        assert!(crate::codec::number_bound(suite).bits() > suite.modulus_bits() + usize::from(suite.level()));
    }
}
