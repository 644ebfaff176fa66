//! Which settings must not be written into a working directory or a plan.

use serde_json::Value as Json;

const SECRET_NAMES: [&str; 19] = [
    "access_key",
    "access_token",
    "client_certificate",
    "client_certificate_password",
    "client_private_key_pem",
    "client_secret",
    "conn_str",
    "credentials",
    "customer_provided_key",
    "encryption_key",
    "headers",
    "oidc_request_token",
    "oidc_token",
    "password",
    "sas_token",
    "secret_key",
    "sse_customer_key",
    "token",
    "web_identity_token",
];

/// True also if only a part of the value is secret.
pub fn is_secret(name: &str, value: &Json) -> bool {
    match value {
        Json::Null => false,
        _ if SECRET_NAMES.contains(&name) => value != "",
        Json::Object(fields) => fields.iter().any(|(name, value)| is_secret(name, value)),
        // An address can carry a password or a signature.
        Json::String(text) => {
            (text.contains("://") || name.ends_with("_proxy")) && text.contains(['@', '?'])
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn secrets_are_known_by_name_and_by_shape() {
        assert!(is_secret("password", &json!(1234)));
        assert!(is_secret("address", &json!("https://me:pw@state.test/")));
        assert!(is_secret("assume_role_with_web_identity", &json!({"web_identity_token": "t"})));
        assert!(!is_secret("address", &json!("https://state.test/app")));
        assert!(!is_secret("key", &json!("me@team/app.tfstate")));
    }
}
