//! `tls_private_key` and `tls_public_key`

use wardian_sdk::validators::one_of;
use wardian_sdk::{Context, DataSource, Draft, Ephemeral, Resource, Result, Schema, Stored};

use crate::Tls;
use crate::key::{ALGORITHMS, CURVES, Key};

/// Declares a struct with these fields and the public forms of a key.
macro_rules! with_public_key {
    ($(#[$doc:meta])* struct $name:ident { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Schema)]
        pub struct $name {
            $($fields)*
            /// The public key in PEM form.
            #[wardian(computed, stable)]
            public_key_pem: String,
            /// The public key as a line of `authorized_keys`. It is empty for P224.
            #[wardian(computed, stable)]
            public_key_openssh: String,
            /// The SSH fingerprint in its MD5 form. It is empty for P224.
            #[wardian(computed, stable)]
            public_key_fingerprint_md5: String,
            /// The SSH fingerprint in its SHA256 form. It is empty for P224.
            #[wardian(computed, stable)]
            public_key_fingerprint_sha256: String,
        }

        impl $name {
            /// Returns the key's ID.
            fn set_public(&mut self, key: &Key) -> Result<String> {
                let forms = key.public_forms()?;
                self.public_key_pem = forms.pem;
                self.public_key_openssh = forms.openssh;
                self.public_key_fingerprint_md5 = forms.fingerprint_md5;
                self.public_key_fingerprint_sha256 = forms.fingerprint_sha256;
                Ok(forms.id)
            }
        }
    };
}

/// Declares a struct with these fields and those of a new key.
macro_rules! with_new_key {
    ($(#[$doc:meta])* struct $name:ident { $($fields:tt)* }) => {
        with_public_key! {
            $(#[$doc])*
            struct $name {
                $($fields)*
                /// "RSA", "ECDSA" or "ED25519".
                #[wardian(replace, validate = one_of(ALGORITHMS))]
                algorithm: String,
                /// The size of an RSA key. The default is 2048.
                #[wardian(replace, default = 2048)]
                rsa_bits: i64,
                /// The curve of an ECDSA key: "P224" (the default), "P256", "P384" or "P521".
                #[wardian(replace, default = "P224", validate = one_of(CURVES))]
                ecdsa_curve: String,
                /// The key in PEM form: PKCS #1 for RSA, SEC 1 for ECDSA and PKCS #8 for ED25519.
                #[wardian(computed, stable, sensitive)]
                private_key_pem: String,
                /// The key in PKCS #8 PEM form.
                #[wardian(computed, stable, sensitive)]
                private_key_pem_pkcs8: String,
                /// The key in OpenSSH's form. It is empty for P224.
                #[wardian(computed, stable, sensitive)]
                private_key_openssh: String,
            }
        }

        impl $name {
            /// Returns the key's ID.
            fn generate(&mut self) -> Result<String> {
                let key = Key::generate(&self.algorithm, self.rsa_bits, &self.ecdsa_curve)?;
                self.private_key_pem = key.to_pem()?;
                self.private_key_pem_pkcs8 = key.to_pkcs8()?;
                self.private_key_openssh = key.to_openssh()?;
                self.set_public(&key)
            }
        }
    };
}

with_new_key! {
    /// A new private key. It is stored in the state, so keep that secret.
    struct PrivateKey {
        /// The SHA-1 hash of the public key.
        #[wardian(computed, stable)]
        id: String,
    }
}

impl Resource for PrivateKey {
    type Provider = Tls;
    const TYPE_NAME: &str = "tls_private_key";
    const SCHEMA_VERSION: u64 = 1;
    const STATE_ONLY: bool = true;

    fn create(&mut self, _: &mut Context<Tls>) -> Result {
        self.id = self.generate()?;
        Ok(())
    }

    /// Version 0 lacks the PKCS #8 form.
    fn upgrade(stored: &mut Stored) -> Result {
        let key = Key::from_pem(&stored.get::<String>("private_key_pem").unwrap_or_default());
        stored.set(
            "private_key_pem_pkcs8",
            key.map_err(|error| error.at(Self::PRIVATE_KEY_PEM))?.to_pkcs8()?,
        );
        Ok(())
    }
}

with_new_key! {
    /// A new private key that lasts for one run and is never stored.
    struct EphemeralKey {}
}

impl Ephemeral for EphemeralKey {
    type Provider = Tls;
    const TYPE_NAME: &str = "tls_private_key";

    fn open(&mut self, _: &mut Context<Tls>) -> Result {
        self.generate().map(drop)
    }
}

with_public_key! {
    /// The public half of a private key.
    struct PublicKey {
        /// The private key in PEM form. Set either this or `private_key_openssh`.
        #[wardian(sensitive)]
        private_key_pem: Option<String>,
        /// The private key in OpenSSH's form.
        #[wardian(sensitive)]
        private_key_openssh: Option<String>,
        /// "RSA", "ECDSA" or "ED25519".
        #[wardian(computed)]
        algorithm: String,
        /// The SHA-1 hash of the public key.
        #[wardian(computed)]
        id: String,
    }
}

impl DataSource for PublicKey {
    type Provider = Tls;
    const TYPE_NAME: &str = "tls_public_key";

    fn validate(config: &Draft<Self>) -> Result {
        config.exactly_one_of(&[&Self::PRIVATE_KEY_PEM, &Self::PRIVATE_KEY_OPENSSH])
    }

    fn read(&mut self, _: &mut Context<Tls>) -> Result {
        let (attribute, text) = match &self.private_key_pem {
            Some(text) => (Self::PRIVATE_KEY_PEM, text.as_str()),
            None => {
                (Self::PRIVATE_KEY_OPENSSH, self.private_key_openssh.as_deref().unwrap_or_default())
            }
        };
        let key = Key::from_pem(text).map_err(|error| error.at(attribute))?;
        self.algorithm = key.algorithm();
        self.id = self.set_public(&key)?;
        Ok(())
    }
}

impl Ephemeral for PublicKey {
    type Provider = Tls;
    const TYPE_NAME: &str = <Self as DataSource>::TYPE_NAME;

    fn validate(config: &Draft<Self>) -> Result {
        <Self as DataSource>::validate(config)
    }

    fn open(&mut self, context: &mut Context<Tls>) -> Result {
        self.read(context)
    }
}
