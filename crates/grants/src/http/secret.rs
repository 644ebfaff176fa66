//! Secret bindings. They say where a secret is kept, and never hold one.

use std::path::PathBuf;
use std::{env, fmt};

use serde::{Deserialize, Deserializer, Serialize, de};

use super::{SecretKey, WebOrigin};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Secret {
    Bearer(Source),
    Basic {
        user: Text,
        password: Source,
    },
    Header {
        name: String,
        /// Goes before the value, as in `Token `.
        #[serde(default)]
        prefix: String,
        value: Source,
    },
    OAuth(OAuth),
    SigV4(SigV4),
    Kubeconfig(Kubeconfig),
}

/// The client-credentials grant of OAuth 2.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: Text,
    pub client_secret: Source,
    #[serde(default)]
    pub scopes: Vec<String>,
    pub audience: Option<String>,
    /// Sends the id and secret as form fields, for servers that do not take Basic authentication.
    #[serde(default)]
    pub in_body: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SigV4 {
    pub region: String,
    pub service: String,
    pub access_key_id: Text,
    pub secret_access_key: Source,
    pub session_token: Option<Source>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Kubeconfig {
    pub path: Option<PathBuf>,
    pub context: Option<String>,
}

impl Kubeconfig {
    /// Its own `path`, or else the files that kubectl would read.
    pub fn files(&self) -> Vec<PathBuf> {
        let listed = env::var_os("KUBECONFIG").filter(|list| !list.is_empty());
        let mut files = match (&self.path, listed) {
            (Some(path), _) => vec![path.clone()],
            (None, Some(list)) => env::split_paths(&list).collect(),
            (None, None) => Vec::from_iter(env::home_dir().map(|home| home.join(".kube/config"))),
        };
        files.retain(|path| !path.as_os_str().is_empty());
        files
    }
}

impl Secret {
    /// Continues "the secret for KEY".
    pub(super) fn fault(&self, key: &SecretKey) -> Option<&'static str> {
        match (self, key) {
            (Self::Kubeconfig(_), SecretKey::Name(_)) => None,
            (Self::Kubeconfig(_), _) => Some("is a kubeconfig, so its key must be a plain name"),
            (_, SecretKey::Name(_)) => {
                Some("must be bound to an origin, such as \"https://api.example.com\"")
            }
            (_, SecretKey::Origin(origin)) if !origin.is_private() => {
                Some("would travel in the clear; use https")
            }
            (Self::OAuth(OAuth { token_url, .. }), _) => {
                let origin = token_url.split('/').take(3).collect::<Vec<_>>().join("/");
                let is_private = WebOrigin::try_from(origin).is_ok_and(|it| it.is_private());
                (!is_private).then_some("needs an https URL as its `token_url`")
            }
            _ => None,
        }
    }

    pub(super) fn sources(&self) -> impl Iterator<Item = &Source> {
        let sources = match self {
            Self::Bearer(it)
            | Self::Basic { password: it, .. }
            | Self::Header { value: it, .. } => [Some(it), None],
            Self::OAuth(oauth) => [Some(&oauth.client_secret), None],
            Self::SigV4(aws) => [Some(&aws.secret_access_key), aws.session_token.as_ref()],
            Self::Kubeconfig(_) => [None, None],
        };
        sources.into_iter().flatten()
    }
}

/// Where a value is kept.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Env(String),
    /// Relative to the root module unless absolute.
    File(PathBuf),
}

impl<'de> Deserialize<'de> for Source {
    /// Serde's own message would quote a secret that was written in place.
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "lowercase")]
        enum Written {
            Env(String),
            File(PathBuf),
        }
        match Written::deserialize(deserializer) {
            Ok(Written::Env(name)) => Ok(Self::Env(name)),
            Ok(Written::File(path)) => Ok(Self::File(path)),
            Err(_) => Err(de::Error::custom("expected { env = \"NAME\" } or { file = \"PATH\" }")),
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Env(name) => write!(f, "the variable {name}"),
            Self::File(path) => write!(f, "the file {path:?}"),
        }
    }
}

/// A value that is no secret, and so may also be written in place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a string, { env = \"NAME\" } or { file = \"PATH\" }")]
pub enum Text {
    Plain(String),
    Kept(Source),
}
