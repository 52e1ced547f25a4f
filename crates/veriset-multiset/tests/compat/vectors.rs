//! Known answers from Bitcoin Core, Solana and Sui.

use std::path::Path;

use serde_json::Value;
use veriset_multiset::MultisetHash;
use veriset_multiset::compat::{LtHash16, MuHash3072, Ristretto255};

#[test]
fn published_answers() {
    let numbered = |first: u8| std::array::from_fn::<u8, 32, _>(|i| if i == 0 { first } else { 0 });
    let mut bitcoin = MuHash3072::new();
    bitcoin.insert_all([numbered(0), numbered(1)]);
    bitcoin.remove(&numbered(2));
    assert_eq!(hex::encode(bitcoin.digest()), "63587d602a00105f62d2683610fffc82340de446664a02da2ad3cb00b112d310");
    assert_eq!(MuHash3072::from_bitcoin_state(&bitcoin.to_bitcoin_state()).unwrap().digest(), bitcoin.digest());

    let mut solana = LtHash16::new();
    solana.insert(b"hello");
    assert_eq!(hex::encode(solana.digest()), "4f9c1ab89ccd5ed0b6eb21936f99e598cf854b6db6c6773d0b51294618576455");

    let mut sui = Ristretto255::new();
    sui.insert(b"Hello");
    assert_eq!(hex::encode(sui.digest()), "0a8b8511c8c985a4530921933ac82b374ca5230b7e25758c43afe699eb1eec60");
}

#[test]
fn shared_vectors() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/vectors/multiset-compat.json");
    let Ok(text) = std::fs::read_to_string(path) else {
        return eprintln!("skipped: ../shared/vectors/multiset-compat.json is not here");
    };
    let all: Value = serde_json::from_str(&text).unwrap();
    let vectors = |name: &str| all[name]["vectors"].as_array().unwrap();
    let bytes = |value: &Value| value.as_str().map(|text| hex::decode(text).unwrap());

    for vector in vectors("bitcoin_muhash3072") {
        let hash = match (bytes(&vector["serialized_state"]), vector.get("insert_hex")) {
            (Some(state), None) => MuHash3072::from_bitcoin_state(&state.try_into().unwrap()).unwrap(),
            (Some(state), Some(_)) => {
                assert_eq!(hash_of::<MuHash3072>(vector).to_bitcoin_state()[..], state);
                continue;
            }
            (None, _) => hash_of(vector),
        };
        assert_eq!(hex::encode(hash.digest()), vector["digest"]);
    }
    for vector in vectors("solana_lattice_hash") {
        assert_eq!(hex::encode(hash_of::<LtHash16>(vector).digest()), vector["checksum"]);
    }
    for vector in vectors("sui_ecmh") {
        let hash: Ristretto255 = hash_of(vector);
        assert_eq!(hex::encode(hash.encode()), vector["point"]);
        assert_eq!(hex::encode(hash.digest()), vector["digest"]);
    }
}

fn hash_of<H: MultisetHash>(vector: &Value) -> H {
    let texts = |field: String| vector[field].as_array().into_iter().flatten().map(|text| text.as_str().unwrap());
    let mut hash = H::new();
    for (verb, multiplicity) in [("insert", 1), ("remove", -1)] {
        hash.update_all(texts(format!("{verb}_utf8")), multiplicity);
        hash.update_all(texts(format!("{verb}_hex")).map(|text| hex::decode(text).unwrap()), multiplicity);
    }
    hash
}
