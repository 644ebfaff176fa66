//! Reading a kubeconfig. No message quotes a credential.

mod helper;
#[cfg(test)]
mod tests;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use wardian_grants::http::Kubeconfig;
use wardian_value::{Type, Value, convert};

use self::helper::Helper;
use crate::endpoint::{Credentials, Endpoint, Error, Identity, Login};

/// Projected tokens are rotated in place.
const TOKEN_FILE_LIFETIME: Duration = Duration::from_secs(120);

/// Ignoring one of these would act as someone other than the user means.
const UNSUPPORTED: [&str; 5] = ["auth-provider", "as", "as-uid", "as-groups", "as-user-extra"];

pub fn load(binding: &Kubeconfig, root: &Path) -> Result<Endpoint, String> {
    let paths = Vec::from_iter(binding.files().iter().map(|path| root.join(path)));
    Files::read(&paths)?.endpoint(binding.context.as_deref())
}

/// The servers and the other files that a kubeconfig names, in any of its contexts.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Mentions {
    pub servers: Vec<String>,
    pub files: Vec<PathBuf>,
}

/// A file that cannot be read mentions nothing, and is for its own reader to report.
pub fn mentions(path: &Path) -> Mentions {
    let (files, mut found) = (Files::read(&[path.into()]), Mentions::default());
    for root in files.iter().flat_map(Files::roots) {
        for cluster in root.list("clusters").filter_map(|item| item.get("cluster")) {
            found.servers.extend(["server", "proxy-url"].iter().filter_map(|it| cluster.text(it)));
            found.files.extend(cluster.path("certificate-authority"));
        }
        for user in root.list("users").filter_map(|item| item.get("user")) {
            let keys = ["client-certificate", "client-key", "tokenFile"];
            found.files.extend(keys.iter().filter_map(|key| user.path(key)));
        }
    }
    found
}

/// The first file that has a name or a setting wins.
struct Files(Vec<(PathBuf, Value)>);

/// A part of a file, whose paths are relative to that file.
#[derive(Clone, Copy)]
struct Entry<'a> {
    file: &'a Path,
    value: &'a Value,
}

impl Files {
    fn read(paths: &[PathBuf]) -> Result<Self, String> {
        let mut files = Vec::new();
        for path in paths {
            let text = match fs::read_to_string(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                read => read.map_err(|error| unreadable(path, error))?,
            };
            let document = wardian_functions::yaml_document(&text);
            files.extend(
                document.map_err(|why| unreadable(path, why))?.map(|it| (path.clone(), it)),
            );
        }
        if files.is_empty() {
            let paths: Vec<_> = paths.iter().map(|path| path.display().to_string()).collect();
            return Err(format!(
                "there is no kubeconfig at {}; set KUBECONFIG, or a path in wardian.toml",
                paths.join(" or ")
            ));
        }
        Ok(Self(files))
    }

    fn roots(&self) -> impl Iterator<Item = Entry<'_>> {
        self.0.iter().map(|(file, value)| Entry { file, value })
    }

    /// Finds a `cluster`, `context` or `user`.
    fn find(&self, kind: &str, name: &str) -> Result<Entry<'_>, String> {
        let list = format!("{kind}s");
        let all = || self.roots().flat_map(|root| root.list(&list));
        let found = all().find(|item| item.text("name").is_some_and(|it| it == name));
        found.map(|item| item.get(kind).unwrap_or(item)).ok_or_else(|| {
            let names: Vec<_> = all().filter_map(|item| item.text("name")).collect();
            format!("the kubeconfig has no {kind} \"{name}\"; it has {names:?}")
        })
    }

    fn endpoint(&self, context: Option<&str>) -> Result<Endpoint, String> {
        let current = || self.roots().find_map(|root| root.text("current-context"));
        let name = (context.map(str::to_owned).or_else(current))
            .ok_or("the kubeconfig has no current-context; set a context in wardian.toml")?;
        let context = self.find("context", &name)?;
        let cluster = self.find("cluster", &context.require("cluster")?)?;
        let (url, ca_pem) = (cluster.require("server")?, cluster.pem("certificate-authority")?);
        let insecure = cluster.is_true("insecure-skip-tls-verify");
        if insecure && ca_pem.is_some() {
            return Err(cluster.fault("insecure-skip-tls-verify cannot go with an authority"));
        }
        // Like kubectl, send no credential in the clear.
        let login = match context.text("user").filter(|_| !url.starts_with("http://")) {
            Some(user) => login(self.find("user", &user)?, cluster)?,
            None => Box::new(Credentials::default()),
        };
        let (server_name, proxy) = (cluster.text("tls-server-name"), cluster.text("proxy-url"));
        Ok(Endpoint { url, ca_pem, insecure, server_name, proxy, login })
    }
}

fn login(user: Entry<'_>, cluster: Entry<'_>) -> Result<Box<dyn Login>, String> {
    let is_set = |key: &str| {
        user.text(key).is_some() || user.get(key).is_some_and(|it| !it.value.children().is_empty())
    };
    if let Some(key) = UNSUPPORTED.into_iter().find(|key| is_set(key)) {
        let advice = "use a token, a client certificate or exec";
        return Err(user.fault(&format!("a user with \"{key}\" is not supported; {advice}")));
    }
    let identity = match (user.pem("client-certificate")?, user.pem("client-key")?) {
        (Some(cert_pem), Some(key_pem)) => Some(Identity { cert_pem, key_pem }),
        (None, None) => None,
        _ => return Err(user.fault("a client certificate and its key must come together")),
    };
    if let Some(path) = user.path("tokenFile") {
        return Ok(Box::new(TokenFile { path, identity }));
    }
    let basic = user.text("username").map(|name| {
        let pair = format!("{name}:{}", user.text("password").unwrap_or_default());
        format!("Basic {}", BASE64_STANDARD.encode(pair))
    });
    let authorization = user.text("token").map(|token| bearer(&token)).or(basic);
    Ok(match user.get("exec") {
        Some(exec) if authorization.is_none() && identity.is_none() => {
            Box::new(Helper::new(exec, cluster)?)
        }
        _ => Box::new(Credentials { authorization, identity, expires: None }),
    })
}

fn bearer(token: &str) -> String {
    format!("Bearer {}", token.trim())
}

fn unreadable(path: &Path, why: impl std::fmt::Display) -> String {
    format!("cannot read {}: {why}", path.display())
}

impl<'a> Entry<'a> {
    fn get(self, key: &str) -> Option<Self> {
        Some(Self { value: self.value.get(key).filter(|value| !value.is_null())?, ..self })
    }

    fn list(self, key: &str) -> impl Iterator<Item = Self> + use<'a> {
        let items = self.get(key).and_then(|list| list.value.elements()).unwrap_or_default();
        items.iter().map(move |value| Self { value, ..self })
    }

    fn to_text(self) -> Option<String> {
        convert(self.value, &Type::String).ok()?.as_str().map(str::to_owned)
    }

    /// An empty string counts as unset.
    fn text(self, key: &str) -> Option<String> {
        self.get(key)?.to_text().filter(|text| !text.is_empty())
    }

    fn require(self, key: &str) -> Result<String, String> {
        self.text(key).ok_or_else(|| self.fault(&format!("\"{key}\" is missing")))
    }

    fn is_true(self, key: &str) -> bool {
        self.get(key).is_some_and(|flag| flag.value.as_bool() == Some(true))
    }

    fn path(self, key: &str) -> Option<PathBuf> {
        Some(self.file.parent()?.join(self.text(key)?))
    }

    /// From `KEY-data`, or else from the file that `KEY` names.
    fn pem(self, key: &str) -> Result<Option<Vec<u8>>, String> {
        let Some(data) = self.text(&format!("{key}-data")) else {
            let read = |path: PathBuf| fs::read(&path).map_err(|error| unreadable(&path, error));
            return self.path(key).map(read).transpose();
        };
        let decoded = BASE64_STANDARD.decode(data.split_whitespace().collect::<String>());
        decoded.map(Some).map_err(|_| self.fault(&format!("{key}-data is not base64")))
    }

    fn fault(self, problem: &str) -> String {
        format!("in {}, {problem}", self.file.display())
    }
}

struct TokenFile {
    path: PathBuf,
    identity: Option<Identity>,
}

impl Login for TokenFile {
    fn credentials(
        &self,
        _: &mut dyn FnMut(Command) -> Result<Vec<u8>, Error>,
    ) -> Result<Credentials, Error> {
        let token = fs::read_to_string(&self.path)
            .map_err(|error| Error::unsent(unreadable(&self.path, error)))?;
        Ok(Credentials {
            authorization: Some(bearer(&token)),
            identity: self.identity.clone(),
            expires: Some(SystemTime::now() + TOKEN_FILE_LIFETIME),
        })
    }
}
