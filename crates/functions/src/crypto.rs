//! Hashes, UUIDs and RSA.

use rsa::pkcs1::DecodeRsaPrivateKey;
use rsa::pkcs8::DecodePrivateKey;
use rsa::{BoxedUint, Pkcs1v15Encrypt, PrivateKey};
use sha2::Digest;
use uuid::Uuid;
use wardian_value::Value;

use crate::call::{Call, Fault, Outcome};
use crate::encoding::{from_base64, to_base64};

pub fn hex_digest<D: Digest>(call: &Call) -> Outcome {
    Ok(Value::string(hex::encode(D::digest(call.str(0)?))))
}

pub fn base64_digest<D: Digest>(call: &Call) -> Outcome {
    to_base64(D::digest(call.str(0)?))
}

pub fn bcrypt(call: &Call) -> Outcome {
    const DEFAULT_COST: u32 = 10;
    let cost = match call.args.get(1).map(|_| call.integer(1)).transpose()? {
        None | Some(..4) => DEFAULT_COST,
        Some(cost @ 4..=31) => cost as u32,
        Some(_) => return Err(Fault::at(1, "the cost must be from 4 to 31")),
    };
    let password = call.str(0)?;
    if password.len() > 72 {
        return Err(Fault::at(0, "bcrypt hashes at most 72 bytes"));
    }
    let hash = bcrypt::hash_with_result(password, cost)
        .map_err(|error| Fault::new("bcrypt failed").because(error))?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

pub fn uuid(_: &Call) -> Outcome {
    Ok(Value::string(Uuid::new_v4().to_string()))
}

pub fn uuidv5(call: &Call) -> Outcome {
    let namespace = match call.str(0)? {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(other).map_err(|_| {
            Fault::at(0, "the namespace must be dns, url, oid, x500 or a UUID").quoting(other)
        })?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, call.str(1)?.as_bytes()).to_string()))
}

pub fn rsadecrypt(call: &Call) -> Outcome {
    let ciphertext = from_base64(0, call.str(0)?)?;
    let key = private_key(call.str(1)?).ok_or_else(|| {
        Fault::at(
            1,
            "an unencrypted RSA private key is required, in PKCS #1, PKCS #8 or OpenSSH PEM form",
        )
    })?;
    let plaintext = key.decrypt(Pkcs1v15Encrypt, &ciphertext);
    let plaintext =
        plaintext.map_err(|_| Fault::at(0, "the ciphertext cannot be decrypted with this key"))?;
    Ok(Value::string(String::from_utf8_lossy(&plaintext)))
}

fn private_key(pem: &str) -> Option<PrivateKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body: String = rest.split_once("-----END ")?.0.split_whitespace().collect();
    let bytes = from_base64(1, &body).ok()?;
    match label {
        "RSA PRIVATE KEY" => PrivateKey::from_pkcs1_der(&bytes).ok(),
        "PRIVATE KEY" => PrivateKey::from_pkcs8_der(&bytes).ok(),
        "OPENSSH PRIVATE KEY" => openssh_key(&bytes),
        _ => None,
    }
}

/// Reads the layout in OpenSSH's `PROTOCOL.key`.
fn openssh_key(bytes: &[u8]) -> Option<PrivateKey> {
    let ([cipher, _kdf, _kdf_options], rest) =
        ssh_strings(bytes.strip_prefix(b"openssh-key-v1\0")?)?;
    let ([_public, private], _) = ssh_strings(rest.strip_prefix(&1u32.to_be_bytes())?)?;
    let ([algorithm, n, e, d, _inverse, p, q], _) = ssh_strings(private.get(8..)?)?;
    if cipher != b"none" || algorithm != b"ssh-rsa" {
        return None;
    }
    let integer =
        |bytes: &[u8]| BoxedUint::from_be_slice_vartime(bytes.strip_prefix(&[0]).unwrap_or(bytes));
    PrivateKey::from_components(integer(n), integer(e), integer(d), vec![integer(p), integer(q)])
        .ok()
}

/// Splits off `N` strings, each preceded by its length.
fn ssh_strings<const N: usize>(mut bytes: &[u8]) -> Option<([&[u8]; N], &[u8])> {
    let mut strings = [&[][..]; N];
    for string in &mut strings {
        let (length, rest) = bytes.split_first_chunk()?;
        (*string, bytes) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    }
    Some((strings, bytes))
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine};
    use rsa::pkcs1::EncodeRsaPrivateKey;
    use rsa::pkcs8::{EncodePrivateKey, LineEnding};
    use rsa::traits::{PrivateKeyParts, PublicKeyParts};

    use super::*;
    use crate::tests::call;

    /// "keel", for the key below.
    const CIPHERTEXT: &str = "\
        BmdU2OvR8pBwJEZZp7Nj4vxR+8R3RU+m+OcOet4pI7wrj0fhw/NeVkQQ2a+IjYRvAsEetVpSlzMhlRQ/X6LkngHv\
        hCZavwbe11RYiR+rUfxOVc51DTwOoovJqYModgRmMWKteNKZ0bvVewLjmE0zl8vYaSO+F2FlDHBI35nvL8w=";

    fn ssh_string(bytes: &[u8]) -> Vec<u8> {
        [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
    }

    #[test]
    fn rsadecrypt_reads_each_form_of_key() {
        let prime =
            |high: u32, low: u32| ((BoxedUint::zero_with_precision(512) + high) << 508u32) + low;
        let (p, q) = (prime(13, 309), prime(15, 127));
        let key = PrivateKey::from_p_q(p.clone(), q.clone(), 65537u32.into()).unwrap();
        let integers = [key.n().as_ref(), key.e(), key.d(), key.e(), &p, &q];
        let integers = integers.map(|integer| ssh_string(&integer.to_be_bytes_trimmed_vartime()));
        let private = [vec![0; 8], ssh_string(b"ssh-rsa"), integers.concat()].concat();
        let header = [&b"none"[..], b"none", b""].map(ssh_string).concat();
        let openssh = [
            &b"openssh-key-v1\0"[..],
            &header,
            &[0, 0, 0, 1],
            &ssh_string(b""),
            &ssh_string(&private),
        ];
        let label = "OPENSSH PRIVATE KEY";
        let forms = [
            key.to_pkcs1_pem(LineEnding::LF).unwrap().to_string(),
            key.to_pkcs8_pem(LineEnding::CRLF).unwrap().to_string(),
            format!(
                "-----BEGIN {label}-----\n{}\n-----END {label}-----",
                BASE64_STANDARD.encode(openssh.concat())
            ),
        ];
        for pem in forms.map(Value::string) {
            assert_eq!(
                call("rsadecrypt", &[Value::string(CIPHERTEXT), pem.clone()]),
                Ok(Value::string("keel"))
            );
            assert_eq!(
                call("rsadecrypt", &[Value::string("AAAA"), pem]).unwrap_err().argument,
                Some(0)
            );
        }
    }
}
