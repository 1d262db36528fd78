//! Ed25519 signatures of contracts.
//!
//! A signature is the module's last custom section, and covers every byte before it. It holds a version byte, the
//! signer's public key, and the signature of a fixed prefix followed by the BLAKE3 digest of those bytes.

use ed25519_dalek::{PUBLIC_KEY_LENGTH, SIGNATURE_LENGTH, Signature, Signer};
pub use ed25519_dalek::{SigningKey, VerifyingKey};

const SECTION: &str = "aura.signature";
const VERSION: u8 = 1;
/// Keeps a signature of something else by the same key from passing as one of a contract.
const PURPOSE: &[u8] = b"aura contract signature 1\0";
const SECTION_BYTES: usize = 1 + SECTION.len() + 1 + PUBLIC_KEY_LENGTH + SIGNATURE_LENGTH;
// One byte then spells the section's size.
const _: () = assert!(SECTION_BYTES < 128);

/// A contract carries a signature that does not hold.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum SignatureError {
    /// The bytes are not those that were signed.
    #[error("the contract has been altered since it was signed")]
    Altered,
    /// A later version of Aura signed it.
    #[error("the contract's signature has version {0}, but this version of Aura reads version {VERSION}")]
    Version(u8),
}

/// The contract with a signature added. The same contract and key give the same bytes.
pub fn sign(wasm: &[u8], key: &SigningKey) -> Vec<u8> {
    let signature = key.sign(&message(wasm)).to_bytes();
    [wasm, &header(), &[VERSION], key.verifying_key().as_bytes(), &signature].concat()
}

/// Who signed the contract, if anyone did, and the contract without its signature.
pub fn verify(wasm: &[u8]) -> Result<(Option<VerifyingKey>, &[u8]), SignatureError> {
    let parts = wasm.split_last_chunk::<SIGNATURE_LENGTH>().and_then(|(rest, signature)| {
        let (rest, key) = rest.split_last_chunk::<PUBLIC_KEY_LENGTH>()?;
        let (version, rest) = rest.split_last()?;
        Some((rest.strip_suffix(header().as_slice())?, *version, key, signature))
    });
    let Some((signed, version, key, signature)) = parts else { return Ok((None, wasm)) };
    if version != VERSION {
        return Err(SignatureError::Version(version));
    }
    let key = VerifyingKey::from_bytes(key).map_err(|_| SignatureError::Altered)?;
    key.verify_strict(&message(signed), &Signature::from_bytes(signature)).map_err(|_| SignatureError::Altered)?;
    Ok((Some(key), signed))
}

/// A short name for a key, by which people can tell keys apart.
pub fn fingerprint(key: &VerifyingKey) -> String {
    blake3::hash(key.as_bytes()).to_hex().chars().take(32).collect()
}

fn header() -> Vec<u8> {
    [&[0, SECTION_BYTES as u8, SECTION.len() as u8], SECTION.as_bytes()].concat()
}

fn message(wasm: &[u8]) -> Vec<u8> {
    [PURPOSE, blake3::hash(wasm).as_bytes()].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &[u8] = b"\0asm\x01\0\0\0";

    #[test]
    fn a_signed_module_is_still_a_module_and_names_its_signer() {
        let key = SigningKey::from_bytes(&[7; 32]);
        let signed = sign(MODULE, &key);
        assert!(wasmparser::Parser::new(0).parse_all(&signed).all(|payload| payload.is_ok()));
        assert_eq!(verify(&signed), Ok((Some(key.verifying_key()), MODULE)));
        assert_eq!(verify(MODULE), Ok((None, MODULE)));
    }

    #[test]
    fn no_changed_or_added_byte_keeps_the_signer() {
        let signed = sign(MODULE, &SigningKey::from_bytes(&[7; 32]));
        for position in 0..signed.len() {
            let mut altered = signed.clone();
            altered[position] ^= 1;
            assert!(!matches!(verify(&altered), Ok((Some(_), _))), "byte {position}");
        }
        assert!(matches!(verify(&[&signed, &b"\0\x01\0"[..]].concat()), Ok((None, _))));
    }
}
