//! Files, to manage or to read.

use base64::engine::GeneralPurpose;
use base64::engine::general_purpose::PAD;
use base64::prelude::{BASE64_STANDARD, Engine};
use md5::Md5;
use plugin_common::lossy;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use wardian_sdk::files::{self, Modes};
use wardian_sdk::{Context, DataSource, Draft, Presence, Problem, Resource, Result, Schema};

use crate::Local;

/// Declares a struct with a file's name and checksums, and its own fields.
macro_rules! with_checksums {
    ($(#[$meta:meta])* pub struct $name:ident { $($own:tt)* }) => {
        $(#[$meta])*
        #[derive(Schema)]
        pub struct $name {
            /// The file's path, relative to the root module unless absolute.
            #[wardian(replace)]
            filename: String,
            /// The MD5 of the contents, in hexadecimal.
            #[wardian(computed)]
            content_md5: String,
            /// The SHA-1 of the contents, in hexadecimal.
            #[wardian(computed)]
            content_sha1: String,
            /// The SHA-256 of the contents, in hexadecimal.
            #[wardian(computed)]
            content_sha256: String,
            /// The SHA-512 of the contents, in hexadecimal.
            #[wardian(computed)]
            content_sha512: String,
            /// The SHA-256 of the contents, in Base64.
            #[wardian(computed)]
            content_base64sha256: String,
            /// The SHA-512 of the contents, in Base64.
            #[wardian(computed)]
            content_base64sha512: String,
            /// The same as `content_sha1`.
            #[wardian(computed)]
            id: String,
            $($own)*
        }

        impl $name {
            fn set_checksums(&mut self, bytes: &[u8]) {
                let (sha256, sha512) = (Sha256::digest(bytes), Sha512::digest(bytes));
                self.id = hex::encode(Sha1::digest(bytes));
                self.content_md5 = hex::encode(Md5::digest(bytes));
                self.content_sha1 = self.id.clone();
                self.content_sha256 = hex::encode(sha256);
                self.content_sha512 = hex::encode(sha512);
                self.content_base64sha256 = BASE64_STANDARD.encode(sha256);
                self.content_base64sha512 = BASE64_STANDARD.encode(sha512);
            }
        }
    };
}

/// What the two managed resources share, given the fields that can hold their text.
macro_rules! managed {
    ($($text:ident),+) => {
        type Provider = Local;
        const REPEATABLE_CREATE: bool = true;

        fn create(&mut self, _: &mut Context<Local>) -> Result {
            let bytes = match (&self.content_base64, &self.source) {
                (Some(encoded), _) => decode(encoded).map_err(|e| e.at(Self::CONTENT_BASE64))?,
                (_, Some(source)) => existing(source).map_err(|e| e.at(Self::SOURCE))?,
                _ => None$(.or(self.$text.clone()))+.unwrap_or_default().into_bytes(),
            };
            let (file, directory) = (mode(&self.file_permission)?, mode(&self.directory_permission)?);
            files::write_with(&self.filename, &bytes, Modes { file, directory })?;
            self.set_checksums(&bytes);
            Ok(())
        }

        /// A file that someone has changed counts as gone, so that it is written again.
        fn read(&mut self, _: &mut Context<Local>) -> Result<Presence> {
            let checksum = files::read(&self.filename)?.map(|bytes| hex::encode(Sha1::digest(bytes)));
            Ok(if checksum.as_ref() == Some(&self.id) { Presence::Present } else { Presence::Gone })
        }

        /// Every argument forces replacement, so only their sensitivity can have changed.
        fn update(&mut self, prior: Self, _: &mut Context<Local>) -> Result {
            *self = prior;
            Ok(())
        }

        fn delete(self, _: &mut Context<Local>) -> Result {
            Ok(files::remove(&self.filename)?)
        }
    };
}

macro_rules! readable {
    ($name:ident, $type_name:literal) => {
        impl DataSource for $name {
            type Provider = Local;
            const TYPE_NAME: &str = $type_name;

            fn read(&mut self, _: &mut Context<Local>) -> Result {
                let bytes = existing(&self.filename).map_err(|e| e.at(Self::FILENAME))?;
                self.content = lossy(&bytes);
                self.content_base64 = BASE64_STANDARD.encode(&bytes);
                self.set_checksums(&bytes);
                Ok(())
            }
        }
    };
}

with_checksums! {
    /// A file with the given contents. Missing directories are created.
    pub struct File {
        /// The contents, as text.
        #[wardian(replace)]
        content: Option<String>,
        /// The contents, as hidden text. Use `local_sensitive_file` for this.
        #[wardian(replace, sensitive, deprecated)]
        sensitive_content: Option<String>,
        /// The contents, in Base64.
        #[wardian(replace)]
        content_base64: Option<String>,
        /// A file to copy the contents from.
        #[wardian(replace)]
        source: Option<String>,
        /// The file's permission bits in octal, before the umask.
        #[wardian(replace, default = "0777", validate = |text| mode(text).map(drop))]
        file_permission: String,
        /// The permission bits of new directories in octal, before the umask.
        #[wardian(replace, default = "0777", validate = |text| mode(text).map(drop))]
        directory_permission: String,
    }
}

impl Resource for File {
    const TYPE_NAME: &str = "local_file";
    managed!(content, sensitive_content);

    fn validate(config: &Draft<Self>) -> Result {
        config.exactly_one_of(&[
            &Self::CONTENT,
            &Self::SENSITIVE_CONTENT,
            &Self::CONTENT_BASE64,
            &Self::SOURCE,
        ])
    }
}

with_checksums! {
    /// A file whose contents are hidden in output. Missing directories are created.
    pub struct SensitiveFile {
        /// The contents, as text.
        #[wardian(replace, sensitive)]
        content: Option<String>,
        /// The contents, in Base64.
        #[wardian(replace, sensitive)]
        content_base64: Option<String>,
        /// A file to copy the contents from.
        #[wardian(replace)]
        source: Option<String>,
        /// The file's permission bits in octal, before the umask.
        #[wardian(replace, default = "0700", validate = |text| mode(text).map(drop))]
        file_permission: String,
        /// The permission bits of new directories in octal, before the umask.
        #[wardian(replace, default = "0700", validate = |text| mode(text).map(drop))]
        directory_permission: String,
    }
}

impl Resource for SensitiveFile {
    const TYPE_NAME: &str = "local_sensitive_file";
    managed!(content);

    fn validate(config: &Draft<Self>) -> Result {
        config.exactly_one_of(&[&Self::CONTENT, &Self::CONTENT_BASE64, &Self::SOURCE])
    }
}

with_checksums! {
    /// Reads a file.
    pub struct FileData {
        /// The contents, as text. Bytes that are not UTF-8 are replaced.
        #[wardian(computed)]
        content: String,
        /// The contents, in Base64.
        #[wardian(computed)]
        content_base64: String,
    }
}

readable!(FileData, "local_file");

with_checksums! {
    /// Reads a file, and hides its contents in output.
    pub struct SensitiveFileData {
        /// The contents, as text. Bytes that are not UTF-8 are replaced.
        #[wardian(computed, sensitive)]
        content: String,
        /// The contents, in Base64.
        #[wardian(computed, sensitive)]
        content_base64: String,
    }
}

readable!(SensitiveFileData, "local_sensitive_file");

fn existing(path: &str) -> Result<Vec<u8>> {
    let missing = || Problem::error("File not found", format!("There is no file at \"{path}\"."));
    files::read(path)?.ok_or_else(missing)
}

fn decode(encoded: &str) -> Result<Vec<u8>> {
    let lenient = PAD.with_decode_allow_trailing_bits(true);
    GeneralPurpose::new(&base64::alphabet::STANDARD, lenient)
        .decode(encoded.replace(['\r', '\n'], ""))
        .map_err(|_| Problem::invalid("must be in Base64"))
}

fn mode(text: &str) -> Result<u32> {
    let bits = u32::from_str_radix(text, 8).ok();
    bits.filter(|bits| *bits <= 0o777 && matches!(text.len(), 3 | 4))
        .ok_or_else(|| Problem::invalid("must be three or four octal digits, up to \"0777\""))
}
