//! Pieces of configuration for tests of encryption.

pub const PASSPHRASE: &str = "correct horse battery staple";
/// What [`RESOURCES`] put in the state.
pub const SECRET: &str = "swordfish-in-the-state";

pub const RESOURCES: &str = r#"
variable "round" { default = 0 }
resource "terraform_data" "box" { input = "${lower("SWORDFISH")}-in-the-state-${var.round}" }
output "round" { value = var.round }
"#;

/// A key provider and a method, both called `name`, with the fewest iterations allowed.
pub fn method(name: &str, passphrase: &str) -> String {
    format!(
        r#"key_provider "pbkdf2" "{name}" {{
  passphrase = {passphrase}
  iterations = 200000
}}
method "aes_gcm" "{name}" {{ keys = key_provider.pbkdf2.{name} }}
"#
    )
}

/// The contents of an encryption block that has the state encrypted with [`PASSPHRASE`].
pub fn with_passphrase() -> String {
    method("main", &format!("{PASSPHRASE:?}")) + "state { method = method.aes_gcm.main }\n"
}

pub fn block(contents: impl AsRef<str>) -> String {
    format!("terraform {{\nencryption {{\n{}\n}}\n}}\n", contents.as_ref())
}
