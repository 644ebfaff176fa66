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
    prefixes: Vec<(Host, String)>,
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
        let address = format!("{package}/");
        self.prefixes.iter().any(|(_, prefix)| address.starts_with(prefix))
    }

    /// Each mirrored host, and where its discovery document is.
    pub(super) fn documents(&self) -> Result<BTreeMap<Host, Url>> {
        let mut documents = BTreeMap::new();
        for (host, _) in &self.prefixes {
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

/// The host, and how the addresses below the prefix begin.
fn prefix(text: &str) -> Result<(Host, String)> {
    let text = text.trim_end_matches("/*");
    let host: Host = text.split('/').next().unwrap_or(text).parse()?;
    let whole = match text.matches('/').count() {
        0 => host.to_string(),
        1 => text.parse::<Namespace>()?.to_string(),
        _ => text.parse::<PackageAddr>()?.to_string(),
    };
    Ok((host, format!("{whole}/")))
}

fn detour(text: &str) -> Result<(Host, Url)> {
    let shape = "write HOST=https://OTHER[:PORT], with no path";
    let (host, url) = text.split_once('=').context(shape)?;
    let url: Url = url.parse().context(shape)?;
    ensure!(url.as_str() == format!("{}/", wardian_net::origin(&url)), shape);
    Ok((host.parse()?, url))
}
