//! What the trait promises, for each of these hashes.

use veriset_multiset::compat::{InsecureAdHash, LtHash16, MuHash3072, Ristretto255};
use veriset_multiset::{Error, Key, MultisetHash};

fn of<H: MultisetHash>(key: Option<&Key>, updates: &[(&str, i64)]) -> H {
    let mut hash = H::with_key(key);
    updates.iter().for_each(|&(element, multiplicity)| hash.update(element.as_bytes(), multiplicity));
    hash
}

fn laws<H: MultisetHash>() {
    let (key, other_key) = (Key::from_bytes(&[1; 32]), Key::from_bytes(&[2; 32]));
    for key in [None, Some(&key)] {
        let encoded = |updates: &[(&str, i64)]| of::<H>(key, updates).encode();
        assert_eq!(encoded(&[("a", 1), ("b", 1)]), encoded(&[("b", 1), ("a", 1)]));
        assert_ne!(encoded(&[("a", 2), ("c", 1)]), encoded(&[("b", 2), ("c", 1)]));
        assert_eq!(encoded(&[("a", 11)]), encoded(&[("a", 1); 11]));
        assert_eq!(encoded(&[("a", -6)]), encoded(&[("a", -1); 6]));
        assert_eq!(encoded(&[("a", -1), ("b", 0), ("a", 1)]), encoded(&[]));
        assert_eq!(encoded(&[("a", i64::MIN), ("a", i64::MAX)]), encoded(&[("a", -1)]));

        let mut hash = H::decode(&encoded(&[("a", 3), ("b", -1)]), key).unwrap();
        hash.union(&of(key, &[("b", 1), ("c", 2), ("d", -1)])).unwrap();
        hash.difference(&of(key, &[("a", 1), ("d", -1)])).unwrap();
        assert_eq!(hash.encode(), encoded(&[("a", 2), ("c", 2)]));

        let foreign = of::<H>(Some(&other_key), &[("a", 2), ("c", 2)]);
        assert_eq!(hash.union(&foreign), Err(Error::KeyMismatch));
        assert_eq!(hash.difference(&foreign), Err(Error::KeyMismatch));
        assert_eq!(hash.encode(), encoded(&[("a", 2), ("c", 2)]));
        assert_ne!(hash.encode(), foreign.encode());
    }
    for length in [0, H::ENCODED_LEN - 1, H::ENCODED_LEN + 1] {
        assert!(matches!(H::decode(&vec![0; length], None), Err(Error::Length { .. })));
    }
}

#[test]
fn every_hash_keeps_the_laws() {
    laws::<MuHash3072>();
    laws::<LtHash16>();
    laws::<Ristretto255>();
    laws::<InsecureAdHash>();
}

#[test]
fn only_canonical_encodings_are_read() {
    let mut prime = [0xff; 384];
    prime[..4].copy_from_slice(&1_103_717u32.wrapping_neg().to_le_bytes());
    for bytes in [[0; 384], prime, [0xff; 384]] {
        assert!(matches!(MuHash3072::decode(&bytes, None), Err(Error::Invalid { .. })));
    }
    for halves in [[prime, [1; 384]], [[1; 384], [0; 384]]] {
        assert!(MuHash3072::from_bitcoin_state(halves.as_flattened().try_into().unwrap()).is_err());
    }
    prime[0] -= 1;
    assert_eq!(MuHash3072::decode(&prime, None).unwrap().encode(), prime);
    for bytes in [[0xff; 32], [1; 32]] {
        assert!(matches!(Ristretto255::decode(&bytes, None), Err(Error::Invalid { .. })));
    }
}

#[test]
fn lthash_forgets_65536_copies_as_its_manual_warns() {
    assert_eq!(of::<LtHash16>(None, &[("a", 65_536)]).encode(), LtHash16::new().encode());
}
