//! What the operator lets the mirror fetch, and from where.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use serde::Deserialize;
use url::Url;
use wardian_package::{Host, Namespace, PackageAddr};

#[derive(Clone, clap::Args)]
#[group(id = "mirroring")]
pub struct Options {
    /// Mirror what is below HOST, HOST/NAMESPACE or a package's address; may be repeated
    #[arg(long = "mirror", value_name = "PREFIX", value_delimiter = ',', value_parser = prefix)]
    #[arg(env = "WARDIAN_REGISTRY_MIRROR")]
    prefixes: Vec<Prefix>,
    /// Reach a mirrored host at another address; may be repeated
    #[arg(long, value_name = "HOST=URL", value_delimiter = ',', value_parser = detour)]
    #[arg(env = "WARDIAN_REGISTRY_MIRROR_UPSTREAM")]
    mirror_upstream: Vec<(Host, Url)>,
    /// Tokens for the mirrored hosts, in a file like credentials.tfrc.json
    #[arg(long, value_name = "FILE", env = "WARDIAN_REGISTRY_MIRROR_CREDENTIALS")]
    mirror_credentials: Option<PathBuf>,
    /// Let anybody use the mirror of other hosts, with no token
    #[arg(long, env = "WARDIAN_REGISTRY_MIRROR_PUBLIC")]
    pub mirror_public: bool,
    /// How long an upstream's list of versions is used before it is asked again
    #[arg(long, value_name = "SECONDS", default_value_t = 300)]
    #[arg(env = "WARDIAN_REGISTRY_MIRROR_REFRESH")]
    pub(super) mirror_refresh: u32,
    /// How often a version that is in use is compared with its upstream
    #[arg(long, value_name = "SECONDS", default_value_t = 86_400)]
    #[arg(env = "WARDIAN_REGISTRY_MIRROR_RECHECK")]
    pub(super) mirror_recheck: u32,
}

impl Options {
    pub fn allows(&self, package: &PackageAddr) -> bool {
        self.prefixes.iter().any(|prefix| prefix.covers(package))
    }

    /// Each mirrored host, and where its discovery document is.
    pub(super) fn documents(&self) -> Result<BTreeMap<Host, Url>> {
        let mut documents = BTreeMap::new();
        for host in self.prefixes.iter().map(Prefix::host) {
            let scheme = if host.is_loopback() { "http" } else { "https" };
            documents.insert(host.clone(), format!("{scheme}://{host}").parse::<Url>()?);
        }
        for (host, url) in &self.mirror_upstream {
            let is_mirrored = documents.insert(host.clone(), url.clone()).is_some();
            ensure!(is_mirrored, "--mirror-upstream names {host}, but no --mirror does");
        }
        documents.values_mut().for_each(|url| url.set_path("/.well-known/terraform.json"));
        Ok(documents)
    }

    pub(super) fn tokens(&self) -> Result<BTreeMap<Host, String>> {
        #[derive(Deserialize)]
        struct File {
            credentials: BTreeMap<Host, Credential>,
        }
        #[derive(Deserialize)]
        struct Credential {
            token: String,
        }
        let Some(path) = &self.mirror_credentials else { return Ok(BTreeMap::new()) };
        let shown = path.display();
        let text = crate::text_file::read(path)?;
        // The parser's own message could quote a token.
        let file: File = serde_json::from_str(&text).map_err(|it| {
            let shape = r#"{"credentials": {"HOST": {"token": "TOKEN"}}}"#;
            anyhow!("{shown}, line {}: write {shape}", it.line())
        })?;
        Ok(file.credentials.into_iter().map(|(host, it)| (host, it.token)).collect())
    }
}

#[derive(Clone)]
enum Prefix {
    Host(Host),
    Namespace(Namespace),
    Package(PackageAddr),
}

impl Prefix {
    fn covers(&self, package: &PackageAddr) -> bool {
        match self {
            Self::Host(host) => *host == package.host,
            Self::Namespace(namespace) => *namespace == package.namespace(),
            Self::Package(only) => only == package,
        }
    }

    fn host(&self) -> &Host {
        match self {
            Self::Host(host) | Self::Package(PackageAddr { host, .. }) => host,
            Self::Namespace(namespace) => namespace.host(),
        }
    }
}

fn prefix(text: &str) -> Result<Prefix> {
    let text = text.trim_end_matches("/*");
    Ok(match text.matches('/').count() {
        0 => Prefix::Host(text.parse()?),
        1 => Prefix::Namespace(text.parse()?),
        _ => Prefix::Package(text.parse()?),
    })
}

fn detour(text: &str) -> Result<(Host, Url)> {
    let shape = "write HOST=https://OTHER[:PORT], with no path";
    let (host, url) = text.split_once('=').context(shape)?;
    let url: Url = url.parse().context(shape)?;
    ensure!(url.as_str() == format!("{}/", wardian_net::origin(&url)), shape);
    Ok((host.parse()?, url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_providers_address_allows_no_module_of_its_name() {
        let covers =
            |given, address: &str| prefix(given).unwrap().covers(&address.parse().unwrap());
        assert!(covers("a.test/acme/dns", "a.test/acme/dns"));
        assert!(covers("a.test/acme/*", "a.test/acme/dns/aws"));
        assert!(!covers("a.test/acme/dns", "a.test/acme/dns/aws"));
    }
}
