//! A stand-in for a CI platform: it publishes keys, and signs what it says of a job.

use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

use crate::http_server::{HttpServer, Reply, Request};

pub struct Platform {
    pub server: HttpServer,
    key: Arc<Mutex<Key>>,
}

struct Key {
    id: String,
    pair: EcdsaKeyPair,
}

impl Key {
    fn new() -> Self {
        let random = SystemRandom::new();
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(&ES256, document.as_ref(), &random).unwrap();
        Self { id: fastrand::u64(..).to_string(), pair }
    }

    fn published(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        let (x, y) = (BASE64.encode(x), BASE64.encode(y));
        json!({"keys": [{"kty": "EC", "crv": "P-256", "use": "sig", "kid": self.id, "x": x, "y": y}]})
    }

    /// The claims are those that both platforms document, for a tag of `acme/modules`.
    fn sign(&self, issuer: &str, audience: &str, changes: &Value) -> String {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
        let mut claims = json!({
            "iss": issuer, "aud": audience, "sub": "job", "jti": fastrand::u64(..).to_string(),
            "iat": now, "nbf": now - 5, "exp": now + 600, "environment": "publish",
            "repository": "Acme/modules", "repository_id": "42", "ref": "refs/tags/v1",
            "event_name": "push", "run_id": "7",
            "project_path": "acme/modules", "project_id": "42", "ref_path": "refs/tags/v1",
            "pipeline_source": "push", "job_id": "8",
        });
        claims.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let header = json!({ "alg": "ES256", "typ": "JWT", "kid": self.id });
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.pair.sign(&SystemRandom::new(), signed.as_bytes()).unwrap();
        format!("{signed}.{}", BASE64.encode(signature))
    }
}

impl Platform {
    /// What a GitHub Actions job shows when it asks for an identity token.
    const JOB_SECRET: &str = "job-secret";

    pub fn start() -> Self {
        let key = Arc::new(Mutex::new(Key::new()));
        let shared = key.clone();
        let server =
            HttpServer::start(move |request| Self::answer(request, &shared.lock().unwrap()));
        Self { server, key }
    }

    fn answer(request: &Request, key: &Key) -> Reply {
        let issuer = format!("http://{}", request.header("host").unwrap());
        let url = url::Url::parse(&format!("{issuer}{}", request.target)).unwrap();
        let is_job =
            request.header("authorization") == Some(&format!("Bearer {}", Self::JOB_SECRET));
        let body = match (url.path(), url.query_pairs().find(|pair| pair.0 == "audience")) {
            ("/.well-known/openid-configuration", _) => {
                json!({ "issuer": issuer, "jwks_uri": format!("{issuer}/keys") })
            }
            ("/keys", _) => key.published(),
            ("/token", Some((_, audience))) if is_job => {
                json!({ "value": key.sign(&issuer, &audience, &json!({})) })
            }
            _ => return Reply::new(404),
        };
        Reply::new(200).body(body.to_string())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.server.address())
    }

    /// An identity token, with `changes` to its claims.
    pub fn token(&self, audience: &str, changes: Value) -> String {
        self.key.lock().unwrap().sign(&self.url(), audience, &changes)
    }

    /// What GitHub Actions sets in a job that has the permission `id-token: write`.
    pub fn github_variables(&self) -> [(&str, String); 2] {
        [
            ("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/token?api-version=2.0", self.url())),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", Self::JOB_SECRET.into()),
        ]
    }

    pub fn replace_key(&self) {
        *self.key.lock().unwrap() = Key::new();
    }
}
