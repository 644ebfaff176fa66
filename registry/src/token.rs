use wardian_package::Digest;

/// Makes a leaked token easy for scanners to spot.
const PREFIX: &str = "wardian_";

/// A bearer token. Only its hash is ever stored, and it has no `Debug`, so it cannot be logged.
pub struct Secret(String);

impl Secret {
    pub fn generate() -> std::io::Result<Self> {
        Ok(Self(format!("{PREFIX}{}", hex::encode(random::<32>()?))))
    }

    pub fn presented(text: &str) -> Self {
        Self(text.to_owned())
    }

    pub fn hash(&self) -> String {
        Digest::of(&self.0).hex()
    }

    /// Another secret, which gives away neither this one nor those for other purposes.
    pub fn derive(&self, purpose: &str) -> String {
        Digest::of(format!("{purpose} {}", self.0)).hex()
    }

    pub fn reveal(&self) -> &str {
        &self.0
    }
}

/// Bytes that nobody can guess.
pub fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes)
}
