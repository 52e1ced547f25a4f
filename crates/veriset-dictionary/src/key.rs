//! The author's key, and the trust line that clients hold.

use std::fmt::{self, Debug, Display};
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, SigningKey, VerifyingKey};
use sha2::{Digest, Sha256};
use zeroize::{Zeroize, Zeroizing};

use crate::codec::{Invalid, ensure};
use crate::{Error, Result};

/// An author's Ed25519 key. It is wiped on drop and never printed.
pub struct SecretKey(SigningKey);

const SECRET_PREFIX: &str = "VERISET-AUTHOR-SECRET-";

impl SecretKey {
    /// Draws a new key from the operating system.
    ///
    /// # Errors
    /// [`Error::Unavailable`] if the system gives no random numbers.
    pub fn generate() -> Result<Self> {
        Ok(Self::from_seed(&Zeroizing::new(random()?)))
    }

    /// Reads the line that a key file holds.
    ///
    /// # Errors
    /// [`Error::Input`] if it is no such line, or one of a newer format. The message never quotes it.
    pub fn from_text(text: &str) -> Result<Self> {
        let malformed = || Error::Input("not a dictionary author's secret key".into());
        let (format, digits) =
            text.trim().strip_prefix(SECRET_PREFIX).and_then(|rest| rest.split_once('-')).ok_or_else(malformed)?;
        if format != "1" {
            let format: u8 = format.parse().ok().filter(|&format| format > 1).ok_or_else(malformed)?;
            return Err(Error::Input(format!("this secret key has format {format}, which needs a newer Veriset")));
        }
        let mut seed = Zeroizing::new([0; 32]);
        match base16ct::lower::decode(digits, &mut *seed).map(<[u8]>::len) {
            Ok(32) => Ok(Self::from_seed(&seed)),
            _ => Err(malformed()),
        }
    }

    /// The line to keep in a key file. Whoever reads it can publish. The wrapper, from `zeroize` 1, wipes it on drop.
    pub fn to_text(&self) -> Zeroizing<String> {
        let mut digits = Zeroizing::new([0; 64]);
        let digits = base16ct::lower::encode_str(self.0.as_bytes(), &mut *digits).expect("32 bytes take 64 digits");
        Zeroizing::new([SECRET_PREFIX, "1-", digits, "\n"].concat())
    }
}

impl SecretKey {
    /// The key with this Ed25519 seed.
    pub fn from_seed(seed: &[u8; 32]) -> Self {
        Self(SigningKey::from_bytes(seed))
    }

    /// The public half.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    /// Signs `message` for one purpose. The zero byte after the label keeps these apart from signed notes.
    pub fn sign(&self, label: &str, message: &[u8]) -> [u8; 64] {
        ed25519_dalek::Signer::sign(&self.0, &labelled(label, message)).to_bytes()
    }

    /// A secret, or a MAC of `data`, that only this key's holder can compute. `context` is fixed for each purpose.
    pub fn derive(&self, context: &'static str, data: &[u8]) -> Zeroizing<[u8; 32]> {
        let mut hasher = blake3::Hasher::new_derive_key(context);
        let derived = Zeroizing::new(hasher.update(self.0.as_bytes()).update(data).finalize().into());
        hasher.zeroize();
        derived
    }
}

/// Makes an author's Ed25519 signatures. [`SecretKey`] is one; implement it for a key that lives elsewhere.
pub trait Signer: Send + Sync {
    /// The public half of the key.
    fn public_key(&self) -> PublicKey;

    /// Signs `message` as RFC 8032 says, so that the same message always gives the same bytes. Whoever finishes an
    /// interrupted publish relies on that.
    fn sign_bytes(&self, message: &[u8]) -> veriset_base::Result<[u8; 64]>;

    /// The key itself, if it is in this process. Only the scheme `paged` works without it.
    fn secret_key(&self) -> Option<&SecretKey> {
        None
    }
}

impl Signer for SecretKey {
    fn public_key(&self) -> PublicKey {
        self.public()
    }

    fn sign_bytes(&self, message: &[u8]) -> veriset_base::Result<[u8; 64]> {
        Ok(ed25519_dalek::Signer::sign(&self.0, message).to_bytes())
    }

    fn secret_key(&self) -> Option<&SecretKey> {
        Some(self)
    }
}

impl dyn Signer + '_ {
    /// Signs `message` for one purpose, as [`SecretKey::sign`] does.
    pub fn sign_labelled(&self, label: &str, message: &[u8]) -> Result<[u8; 64]> {
        self.sign_checked(&labelled(label, message))
    }

    /// Signs the text of a C2SP note, which holds no zero byte.
    pub fn sign_note(&self, text: &str) -> Result<[u8; 64]> {
        if text.contains('\0') {
            return Err(Error::Input("a note cannot hold a zero byte".into()));
        }
        self.sign_checked(text.as_bytes())
    }

    /// A signer elsewhere may hold another key than it says, and a wrong signature must never be committed.
    fn sign_checked(&self, message: &[u8]) -> Result<[u8; 64]> {
        let signature = self.sign_bytes(message)?;
        if self.secret_key().is_none() && self.public_key().verify_raw(message, &signature).is_err() {
            return Err(Error::Input("the signer's signature does not match its public key".into()));
        }
        Ok(signature)
    }
}

impl Debug for SecretKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretKey").finish_non_exhaustive()
    }
}

/// An Ed25519 key that is not of small order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    /// Decodes a key.
    pub fn from_bytes(bytes: &[u8; 32]) -> Result<Self, Invalid> {
        let key = VerifyingKey::from_bytes(bytes).ok().filter(|key| !key.is_weak());
        key.map(Self).ok_or(Invalid("a public key is not valid"))
    }

    /// The encoding.
    pub fn as_bytes(&self) -> &[u8; 32] {
        self.0.as_bytes()
    }

    /// Checks, strictly, what [`SecretKey::sign`] made.
    pub fn verify(&self, label: &str, message: &[u8], signature: &[u8; 64]) -> Result<(), Invalid> {
        self.verify_raw(&labelled(label, message), signature)
    }

    /// Checks, strictly, the signature of a C2SP note.
    pub fn verify_note(&self, text: &str, signature: &[u8; 64]) -> Result<(), Invalid> {
        self.verify_raw(text.as_bytes(), signature)
    }

    fn verify_raw(&self, message: &[u8], signature: &[u8; 64]) -> Result<(), Invalid> {
        ensure(self.0.verify_strict(message, &Signature::from_bytes(signature)).is_ok(), "a signature is wrong")
    }
}

/// All that a client needs to know of a dictionary: its name and its author's public key.
///
/// As text it is one line, `NAME+HASH+KEY`, a C2SP signed-note verifier key. Get it from the author, never from a
/// mirror. [`Display`] writes the line, and [`FromStr`] reads it or fails with [`Error::Input`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Trust {
    name: String,
    key: PublicKey,
}

/// The signed-note identifier of Ed25519.
const ED25519: u8 = 1;
pub(crate) const MAX_NAME: usize = 255;

impl Trust {
    /// The dictionary's name. It ends in a random id, so it names one dictionary even when a key signs several.
    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Trust {
    /// The trust line of a new dictionary.
    pub fn generate(name: &str, key: PublicKey) -> Result<Self> {
        let id = u128::from_le_bytes(random()?);
        let full = format!("{name}/{id:032x}");
        if name.is_empty() || !is_name(&full) {
            return Err(Error::Input("a name is 1 to 222 bytes without spaces, plus signs or control codes".into()));
        }
        Ok(Self { name: full, key })
    }

    /// The public key.
    pub fn key(&self) -> &PublicKey {
        &self.key
    }

    /// The four bytes by which a signed note names this key.
    pub fn key_hash(&self) -> [u8; 4] {
        key_hash(&self.name, &[&[ED25519][..], self.key.as_bytes()].concat())
    }

    /// The trust line of `key` for the dictionary with this full name.
    pub fn new(name: &str, key: PublicKey) -> Self {
        Self { name: name.to_owned(), key }
    }
}

impl FromStr for Trust {
    type Err = Error;

    fn from_str(line: &str) -> Result<Self> {
        // The text stays out of the message: a secret key is an easy thing to pass here by mistake.
        let malformed = || Error::Input("not a trust line, which looks like NAME+HASH+KEY".into());
        let [name, hash, key] = line.trim().splitn(3, '+').collect::<Vec<_>>()[..] else { return Err(malformed()) };
        let (Ok(typed), true) = (BASE64_STANDARD.decode(key), is_name(name)) else { return Err(malformed()) };
        let (kind, key) = typed.split_first().ok_or_else(malformed)?;
        if hash != format!("{:08x}", u32::from_be_bytes(key_hash(name, &typed))) {
            return Err(Error::Input("the trust line is damaged: its hash does not match its name and key".into()));
        }
        if *kind != ED25519 {
            return Err(Error::Input(format!("this trust line has key type {kind}, which needs a newer Veriset")));
        }
        let key = key.try_into().ok().and_then(|key| PublicKey::from_bytes(key).ok());
        Ok(Self::new(name, key.ok_or_else(malformed)?))
    }
}

impl Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = BASE64_STANDARD.encode([&[ED25519][..], self.key.as_bytes()].concat());
        write!(f, "{}+{:08x}+{key}", self.name, u32::from_be_bytes(self.key_hash()))
    }
}

pub(crate) fn is_name(name: &str) -> bool {
    (1..=MAX_NAME).contains(&name.len()) && !name.chars().any(|c| c == '+' || c.is_whitespace() || c.is_control())
}

/// `typed` is a key behind the byte of its type.
fn key_hash(name: &str, typed: &[u8]) -> [u8; 4] {
    let hash = Sha256::digest([name.as_bytes(), b"\n", typed].concat());
    [hash[0], hash[1], hash[2], hash[3]]
}

fn labelled(label: &str, message: &[u8]) -> Vec<u8> {
    [label.as_bytes(), b"\0", message].concat()
}

fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(|error| Error::Unavailable(format!("no random numbers: {error}")))?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_verifier_key_of_the_go_checksum_database() {
        let line = "sum.golang.org+033de0ae+Ac4zctda0e5eza+HJyk9SxEdh+s3Ux18htTTAD8OuAn8";
        assert_eq!(line.parse::<Trust>().unwrap().to_string(), line);
        for bad in [line.replace("033d", "033e"), line.replace("sum", "sun"), line.replace("Ac4", "Bc4"), "a+b".into()]
        {
            assert!(bad.parse::<Trust>().is_err(), "{bad}");
        }
    }

    #[test]
    fn names_and_weak_keys_are_refused() {
        let key = SecretKey::from_seed(&[1; 32]).public();
        for name in ["", "a b", "a+b", "a\0", &"a".repeat(223)] {
            assert!(Trust::generate(name, key).is_err(), "{name:?}");
        }
        assert_ne!(Trust::generate(&"a".repeat(222), key).unwrap(), Trust::generate(&"a".repeat(222), key).unwrap());
        assert!(Trust::new("a b", key).to_string().parse::<Trust>().is_err());
        let mut identity = [0; 32];
        identity[0] = 1;
        assert!(PublicKey::from_bytes(&identity).is_err());
    }

    #[test]
    fn secret_keys_round_trip_and_stay_out_of_messages() {
        let key = SecretKey::from_seed(&[0xab; 32]);
        let text = key.to_text();
        assert_eq!(SecretKey::from_text(&text).unwrap().public(), key.public());
        assert!(SecretKey::from_text(&text[..text.len() - 3]).is_err());
        let newer = SecretKey::from_text(&text.replace("-1-", "-2-")).unwrap_err();
        assert!(newer.to_string().contains("format 2"));
        assert!(!format!("{key:?} {newer} {}", text.parse::<Trust>().unwrap_err()).contains("abab"));
    }
}
