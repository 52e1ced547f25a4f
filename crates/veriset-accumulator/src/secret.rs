//! The keeper's secret.

use std::fmt;

use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::{hash, rsa};

const NAME: &str = "an accumulator's secret";
const PREFIX: &str = "veriset-accumulator-secret";

/// The factors of an RSA modulus, the exponent of a bilinear set-up, or the key of a filter. Wiped on drop.
///
/// Whoever holds it can prove anything.
pub struct Secret(pub(crate) Key);

pub(crate) enum Key {
    Rsa(Box<rsa::SecretKey>),
    #[cfg(feature = "bilinear")]
    Bilinear(crate::bilinear::trapdoor::Trapdoor),
    Filter(Box<Zeroizing<[u8; 32]>>),
}

impl Secret {
    /// One line of text, without a line ending, that is wiped on drop.
    pub fn to_text(&self) -> Zeroizing<String> {
        let (family, bytes) = match &self.0 {
            Key::Rsa(key) => ("rsa", key.to_bytes()),
            #[cfg(feature = "bilinear")]
            Key::Bilinear(trapdoor) => ("bilinear", trapdoor.to_bytes()),
            Key::Filter(key) => ("filter", Zeroizing::new(key.to_vec())),
        };
        let mut digits = Zeroizing::new(vec![0; 2 * bytes.len()]);
        let digits = base16ct::lower::encode_str(&bytes, &mut digits).expect("a byte takes two digits");
        // Room for all of it and a line ending, so that growing leaves no copy behind.
        let mut text = Zeroizing::new(String::with_capacity(64 + digits.len()));
        text.extend([PREFIX, ":1:", family, ":", digits]);
        text
    }

    /// Reads what [`Secret::to_text`] wrote, and fails as [`Public::from_bytes`](crate::Public::from_bytes) does.
    pub fn from_text(text: &str) -> Result<Self> {
        let damaged = Error::Damaged(NAME);
        let [PREFIX, version, family, digits] = text.trim().splitn(4, ':').collect::<Vec<_>>()[..] else {
            return Err(Error::WrongFormat(NAME));
        };
        match version.parse() {
            _ if version == "1" => {}
            Ok(newer @ 2..) => return Err(Error::NewerFormat(NAME, newer)),
            _ => return Err(damaged),
        }
        let mut bytes = Zeroizing::new(vec![0; digits.len() / 2]);
        base16ct::lower::decode(digits, &mut bytes).map_err(|_| damaged.clone())?;
        Ok(Self(match family {
            "rsa" if bytes.len() == rsa::MODULUS_BYTES => Key::Rsa(Box::new(rsa::SecretKey::from_bytes(&bytes)?)),
            #[cfg(feature = "bilinear")]
            "bilinear" => Key::Bilinear(crate::bilinear::trapdoor::Trapdoor::from_bytes(&bytes).ok_or(damaged)?),
            "filter" => Key::Filter(Box::new(Zeroizing::new(bytes[..].try_into().map_err(|_| damaged)?))),
            "rsa" => return Err(damaged),
            _ => return Err(Error::UnknownScheme),
        }))
    }

    pub(crate) fn random_filter_key() -> Result<Self> {
        let mut key = Box::new(Zeroizing::new([0; 32]));
        hash::fill_random(&mut **key)?;
        Ok(Self(Key::Filter(key)))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
