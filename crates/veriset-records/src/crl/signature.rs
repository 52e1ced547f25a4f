//! The signatures on certificates and revocation lists.

use aws_lc_rs::signature::{self as scheme, UnparsedPublicKey, VerificationAlgorithm};
use x509_cert::der::asn1::{AnyRef, BitStringRef};
use x509_cert::der::oid::ObjectIdentifier;
use x509_cert::der::oid::db::{rfc5912 as id, rfc8410};
use x509_cert::der::{self, Decode, Reader, SliceReader};
use x509_cert::spki::{AlgorithmIdentifierRef, SubjectPublicKeyInfoRef};

use crate::error::{Error, Result};

const ECDSA_WITH_SHA_1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.1");

/// The three parts of anything that X.509 signs.
pub(super) struct Signed<'a> {
    /// The bytes that the signature covers.
    pub(super) body: &'a [u8],
    pub(super) algorithm: AlgorithmIdentifierRef<'a>,
    signature: BitStringRef<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Strength {
    Current,
    /// Also SHA-1. Enough to recognize an old certificate's issuer, since nothing here vouches for a certificate.
    Legacy,
}

impl<'a> Signed<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> der::Result<Self> {
        AnyRef::from_der(bytes)?.sequence(|parts| {
            Ok(Self { body: parts.tlv_bytes()?, algorithm: parts.decode()?, signature: parts.decode()? })
        })
    }

    /// Whether the holder of `key`, a SubjectPublicKeyInfo, made the signature. An error if that cannot be told.
    pub(super) fn is_by(&self, key: &[u8], strength: Strength) -> Result<bool> {
        let key = SubjectPublicKeyInfoRef::from_der(key).map_err(super::file::malformed)?;
        let (Some(public), Some(signature)) = (key.subject_public_key.as_bytes(), self.signature.as_bytes()) else {
            return Ok(false);
        };
        let Some(scheme) = self.scheme(&key, strength) else {
            let name =
                der::oid::db::DB.by_oid(&self.algorithm.oid).map_or(self.algorithm.oid.to_string(), String::from);
            return Err(Error::new(format_args!("the signature algorithm {name} is weak or is not supported"))
                .with_hint(
                    "RSA of 2048 bits or more and ECDSA on NIST's curves, with SHA-2, and Ed25519 are supported",
                ));
        };
        Ok(UnparsedPublicKey::new(scheme, public).verify(self.body, signature).is_ok())
    }

    /// A key of another family than the algorithm's gets a scheme under which it fails to parse.
    fn scheme(
        &self,
        key: &SubjectPublicKeyInfoRef<'_>,
        strength: Strength,
    ) -> Option<&'static dyn VerificationAlgorithm> {
        let curve = key.algorithm.parameters_oid().ok();
        let ecdsa = |[p256, p384, p521]: [&'static scheme::EcdsaVerificationAlgorithm; 3]| match curve {
            Some(id::SECP_256_R_1) | None => Some(p256),
            Some(id::SECP_384_R_1) => Some(p384),
            Some(id::SECP_521_R_1) => Some(p521),
            Some(_) => None,
        };
        use scheme::*;
        Some(match self.algorithm.oid {
            id::SHA_256_WITH_RSA_ENCRYPTION => &RSA_PKCS1_2048_8192_SHA256,
            id::SHA_384_WITH_RSA_ENCRYPTION => &RSA_PKCS1_2048_8192_SHA384,
            id::SHA_512_WITH_RSA_ENCRYPTION => &RSA_PKCS1_2048_8192_SHA512,
            id::ID_RSASSA_PSS => match self.pss_hash()? {
                id::ID_SHA_256 => &RSA_PSS_2048_8192_SHA256,
                id::ID_SHA_384 => &RSA_PSS_2048_8192_SHA384,
                id::ID_SHA_512 => &RSA_PSS_2048_8192_SHA512,
                _ => return None,
            },
            id::ECDSA_WITH_SHA_256 => {
                ecdsa([&ECDSA_P256_SHA256_ASN1, &ECDSA_P384_SHA256_ASN1, &ECDSA_P521_SHA256_ASN1])?
            }
            id::ECDSA_WITH_SHA_384 => {
                ecdsa([&ECDSA_P256_SHA384_ASN1, &ECDSA_P384_SHA384_ASN1, &ECDSA_P521_SHA384_ASN1])?
            }
            id::ECDSA_WITH_SHA_512 => {
                ecdsa([&ECDSA_P256_SHA512_ASN1, &ECDSA_P384_SHA512_ASN1, &ECDSA_P521_SHA512_ASN1])?
            }
            rfc8410::ID_ED_25519 => &ED25519,
            id::SHA_1_WITH_RSA_ENCRYPTION if strength == Strength::Legacy => {
                &RSA_PKCS1_2048_8192_SHA1_FOR_LEGACY_USE_ONLY
            }
            ECDSA_WITH_SHA_1 if strength == Strength::Legacy => &ECDSA_P256_SHA1_ASN1,
            _ => return None,
        })
    }

    /// The first of PSS's parameters. The verifier insists that the mask uses that hash and the salt has its length.
    fn pss_hash(&self) -> Option<ObjectIdentifier> {
        let hash: AnyRef<'_> = SliceReader::new(self.algorithm.parameters?.value()).ok()?.decode().ok()?;
        AlgorithmIdentifierRef::from_der(hash.value()).ok().map(|hash| hash.oid)
    }
}
