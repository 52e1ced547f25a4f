//! Who signed: the algorithms, against what OpenSSL writes, and the issuer's name.

use super::*;

/// A self-signed certificate and a list, both signed as `name` says. `make.sh` wrote them.
fn signed(name: &str) -> &'static [u8] {
    let mut sections = include_str!("signatures.pem").split("# ");
    sections.find(|section| section.lines().next() == Some(name)).unwrap().as_bytes()
}

fn covers(published: &Published, certificate: &[u8]) -> bool {
    Coverage::from_bytes(&published.coverage).unwrap().of(&Certificate::all(certificate).unwrap()[0]).is_ok()
}

#[test]
fn rsa_and_ecdsa_verify_with_each_hash() {
    for scheme in ["rsa", "pss", "P-256", "P-384", "P-521"] {
        for hash in ["sha256", "sha384", "sha512"] {
            let file = signed(&format!("{scheme} {hash}"));
            assert!(covers(&publish_onto(file, &[file], None, false).unwrap(), file), "{scheme} {hash}");
            assert_says(&publish(&[file]).unwrap_err(), &["does not verify"]);
        }
    }
}

#[test]
fn sha1_may_sign_a_certificate_but_no_list() {
    for scheme in ["rsa", "P-256"] {
        let [old, new] = ["sha1", "sha256"].map(|hash| signed(&format!("{scheme} {hash}")));
        assert_says(&publish_onto(old, &[old], None, false).unwrap_err(), &["weak"]);
        assert!(covers(&publish_onto(new, &[new], None, false).unwrap(), old), "{scheme}");
    }
}

#[test]
fn other_keys_and_hashes_are_refused() {
    for (name, cause) in
        [("rsa2040 sha256", "does not verify"), ("pss sha224", "not supported"), ("secp256k1 sha256", "not supported")]
    {
        assert_says(&publish_onto(signed(name), &[signed(name)], None, false).unwrap_err(), &[cause]);
    }
}

#[test]
fn names_are_compared_without_their_case() {
    let published = publish(&[&Authority::new("ca", 1).list(2, &[], &number(1))]).unwrap();
    assert_eq!(Coverage::from_bytes(&published.coverage).unwrap().issuer(), "CN=CA");
    assert!(covers(&published, &Authority::new("Ca", 1).certificate(&[])));
}

#[test]
fn blocks_of_pem_may_all_be_indented_but_not_some() {
    let plain = pem("CERTIFICATE", &ca().certificate(&[]));
    let (indented, joined) = (plain.replace('\n', "\n  "), plain.replace("some text\n", ""));
    for file in [indented.repeat(2), joined.trim_end().repeat(2), format!("{joined}\u{feff}{joined}")] {
        assert_eq!(Certificate::all(file.as_bytes()).unwrap().len(), 2);
    }
    assert_says(&Certificate::all((plain + &indented).as_bytes()).unwrap_err(), &["blocks that do not"]);
}
