//! The fast paths against the definitions, and the forgeries that each check of the verifier stops.

use super::*;
use crate::{Accumulator, BilinearKzg, Scheme};

const S: u64 = 0x5eed_5eed_5eed_5eed;

fn powers_of(s: Scalar, count: usize) -> impl Iterator<Item = Scalar> {
    std::iter::successors(Some(Scalar::ONE), move |power| Some(power * s)).take(count)
}

fn in_g1(s: Scalar, count: usize) -> Vec<G1Affine> {
    powers_of(s, count).map(|power| (G1Affine::generator() * power).into()).collect()
}

fn in_g2(s: Scalar, count: usize) -> Vec<[u8; 96]> {
    powers_of(s, count).map(|power| (G2Affine::generator() * power).to_compressed()).collect()
}

fn ids(elements: impl IntoIterator<Item = u8>) -> Vec<Id> {
    elements.into_iter().map(|element| hash::id(&[element])).collect()
}

/// The product of s + e, from the definition.
fn at_s(ids: &[Id]) -> Scalar {
    ids.iter().map(|id| Scalar::from(S) + scalar(id)).product()
}

fn times_g1(scalar: Scalar) -> G1Projective {
    G1Affine::generator() * scalar
}

/// The set {0, 1, 2}.
fn state() -> State {
    let parameters = Parameters::new(Origin::Own, in_g1(S.into(), 4), in_g2(S.into(), 4)[1..].to_vec()).unwrap();
    State { parameters: Arc::new(parameters), value: times_g1(at_s(&ids(0..3))).into() }
}

/// Verifies alone and, for one element, in a batch too.
fn check(claim: Membership, ids: &[Id], proof: &[u8]) -> Result<()> {
    let statement = Statement { claim, ids, proof };
    let alone = state().verify(statement, None);
    if ids.len() == 1 {
        assert_eq!(state().verify_batch(&[statement], Work { secret: None, progress: &() }), alone);
    }
    alone
}

/// A point of the curve whose order divides the cofactor. Pairings do not see it.
fn torsion() -> G1Projective {
    let on_curve = |x| {
        let mut bytes = [0; 48];
        (bytes[0], bytes[47]) = (0x80, x);
        Option::<G1Affine>::from(G1Affine::from_compressed_unchecked(&bytes))
    };
    let point = G1Projective::from((1..).find_map(on_curve).unwrap());
    let order = Scalar::char().into_iter().rev().flat_map(|byte| (0..8).rev().map(move |bit| byte >> bit & 1 == 1));
    order.fold(G1Projective::identity(), |sum, bit| if bit { sum.double() + point } else { sum.double() })
}

#[test]
fn fast_and_naive_witnesses_agree() {
    let powers = in_g1(S.into(), 131);
    for count in [1, 2, 32, 33, 64, 65, 131] {
        let all = ids(0..count);
        let naive = (0..count).map(|i| times_g1(at_s(&ids((0..count).filter(|&j| j != i)))).into());
        let elements: Vec<Scalar> = all.iter().map(scalar).collect();
        assert_eq!(powers::witnesses(&powers, &elements, &()).unwrap(), naive.collect::<Vec<_>>());
    }
}

#[test]
fn shifts_agree_by_sums_and_by_transforms() {
    let (powers, all) = (in_g1(S.into(), 512), ids(0..=254));
    let polynomial = polynomial::of_set(&all.iter().map(scalar).collect::<Vec<_>>());
    for count in [1, 3, 200, 257] {
        let expected: Vec<G1Affine> =
            powers_of(S.into(), count).map(|power| times_g1(power * at_s(&all)).into()).collect();
        assert_eq!(powers::shifts(&powers, &polynomial, count, &()).unwrap(), expected);
    }
}

#[test]
fn the_wrappers_take_the_identity() {
    let points = [times_g1(5.into()), G1Projective::identity(), times_g1(7.into())];
    let affine = ffi::to_affine(&points);
    assert_eq!(affine, points.map(G1Affine::from));
    for copies in [1, 5, 50] {
        let sum = ffi::multiply_and_sum(&affine.repeat(copies), &vec![Scalar::from(2); 3 * copies], 128);
        assert_eq!(sum, times_g1((24 * copies as u64).into()));
    }
}

#[test]
fn points_outside_the_group_are_refused() {
    let (member, witness) = (ids([0]), times_g1(at_s(&ids(1..3))));
    check(Membership::Members, &member, &witness.to_compressed()).unwrap();
    let mut off_curve = [0; 48];
    (off_curve[0], off_curve[47]) = (0x80, 1);
    assert!(bool::from(G1Affine::from_compressed_unchecked(&off_curve).is_none() & !torsion().is_identity()));
    for bad in [off_curve, (witness + torsion()).to_compressed(), G1Projective::identity().to_compressed()] {
        assert_eq!(check(Membership::Members, &member, &bad), Err(MALFORMED));
    }
    let (point, rest) = divide(&ids([9]));
    assert_eq!(check(Membership::NonMembers, &ids([9]), &encode_proof(point + torsion(), &rest)), Err(MALFORMED));
}

/// The proof of absence that the equation alone would accept.
fn divide(subset: &[Id]) -> (G1Projective, Vec<Scalar>) {
    let of = |ids: &[Id]| polynomial::of_set(&ids.iter().map(scalar).collect::<Vec<_>>());
    let (quotient, rest) = polynomial::divide(of(&ids(0..3)), &of(subset));
    (times_g1(polynomial::evaluate(&quotient, &S.into())), rest)
}

#[test]
fn a_member_cannot_be_proved_absent() {
    let absent = |subset: &[Id]| {
        let (point, rest) = divide(subset);
        check(Membership::NonMembers, subset, &encode_proof(point, &rest))
    };
    absent(&ids([9])).unwrap();
    absent(&ids([8, 9])).unwrap();
    assert_eq!(absent(&ids([0])), Err(MALFORMED));
    assert_eq!(absent(&ids([9, 0])), Err(MALFORMED));

    // A remainder of too high a degree makes any equation hold.
    let whole = polynomial::of_set(&ids(0..3).iter().map(scalar).collect::<Vec<_>>());
    assert_eq!(check(Membership::NonMembers, &ids([8, 9]), &encode_proof(times_g1(0.into()), &whole)), Err(MALFORMED));
    let (point, rest) = divide(&ids([9]));
    assert_eq!(check(Membership::Members, &ids([9]), &encode_proof(point, &rest)), Err(MALFORMED));
}

#[test]
fn errors_that_cancel_in_a_plain_sum_fail_a_batch() {
    let (member, witness) = (ids([0]), times_g1(at_s(&ids(1..3))));
    let proofs = [witness + times_g1(1.into()), witness - times_g1(1.into())].map(|point| point.to_compressed());
    let statements = proofs.each_ref().map(|proof| Statement { claim: Membership::Members, ids: &member, proof });
    assert_eq!(state().verify_batch(&statements, Work { secret: None, progress: &() }), Err(FALSE));
}

#[test]
fn the_weights_of_a_batch_have_128_random_bits() {
    let weights: Vec<_> = random_weights(32).unwrap().iter().map(Scalar::to_bytes_le).collect();
    for byte in 0..32 {
        assert_eq!(weights.iter().any(|weight| weight[byte] != 0), byte < 16, "byte {byte}");
    }
}

#[test]
fn imported_powers_are_checked() {
    let import = |g1: &[G1Affine], g2: &[[u8; 96]]| {
        BilinearKzg::import(&g1.iter().map(G1Affine::to_compressed).collect::<Vec<_>>(), g2, &())
    };
    let refused = |g1: &[G1Affine], g2: &[[u8; 96]]| assert!(matches!(import(g1, g2), Err(Error::Parameters(_))));
    let (g1, g2) = (in_g1(S.into(), 6), in_g2(S.into(), 4));
    let scheme = import(&g1, &g2).unwrap();
    assert_eq!(scheme.generate_secret(&()).unwrap().map(drop), None);
    let set = Accumulator::new(&scheme, &["a", "b", "c", "d", "e"], None, &()).unwrap();
    assert_eq!((set.capacity(), set.public().subset_limit()), (Some(5), 3));

    for i in 0..g1.len() {
        for by in [times_g1(1.into()), torsion()] {
            let mut altered = g1.clone();
            altered[i] = (g1[i] + by).into();
            refused(&altered, &g2);
        }
    }
    for i in 0..g2.len() {
        let mut altered = g2.clone();
        altered[i] = in_g2(3.into(), 2)[1];
        refused(&g1, &altered);
    }
    refused(&g1[1..], &g2);
    refused(&g1[..1], &g2);
    refused(&g1, &g2[..1]);
    let fourth_root = <Scalar as ff::PrimeField>::ROOT_OF_UNITY.pow_vartime([1 << 30]);
    for weak in [Scalar::ZERO, Scalar::ONE, -Scalar::ONE, fourth_root] {
        refused(&in_g1(weak, 6), &in_g2(weak, 4));
    }
}

#[test]
fn the_ethereum_powers_pass_the_checks_and_are_pinned() {
    let ceremony = ekzg_trusted_setup::TrustedSetup::default();
    let g1: Vec<_> = ceremony.g1_monomial.iter().map(G1Affine::to_compressed).collect();
    let g2: Vec<_> = ceremony.g2_monomial.iter().map(G2Affine::to_compressed).collect();
    BilinearKzg::import(&g1, &g2, &()).unwrap();
    assert_eq!(hex::encode(hash::checksum(g2[1..].as_flattened())), ETHEREUM_G2);
    assert!(Parameters::new(Origin::Ethereum, Vec::new(), in_g2(S.into(), 65)[1..].to_vec()).is_err());
}
