//! The registry protocols of stock clients, from the client's side. Errors here are shown to the
//! mirror's users.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Seek;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::{Response, StatusCode};
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::Url;
use wardian_net::origin;
use wardian_package::limits::{self, MIB};
use wardian_package::{Host, Kind, PackageAddr, Packed, Version};
use wardian_stock::{
    Download, Located, ModuleVersions, Platform, ProviderVersions, Verified, Wanted, version_in,
};

use super::Options;
use super::location::Location;
use crate::db::Pin;
use crate::outbound::{Outbound, copy_body, read_body};

const DOCUMENT_BYTES: u64 = 16 * MIB;
const ZIP_BYTES: u64 = 2048 * MIB;
/// These keep an upstream that trickles from holding a turn for ever.
const SLOWEST_DOCUMENT: Duration = Duration::from_secs(60);
const SLOWEST_FILE: Duration = Duration::from_secs(30 * 60);

type Release<'a> = (&'a PackageAddr, &'a Version);

pub(super) struct Upstreams {
    outbound: Outbound,
    documents: BTreeMap<Host, Url>,
    tokens: BTreeMap<Host, String>,
}

/// One package in its registry.
struct Service<'a> {
    outbound: &'a Outbound,
    package: &'a PackageAddr,
    url: Url,
    token: Option<&'a str>,
}

/// A module's archive, as its upstream has it.
pub(super) struct Fetched {
    pub(super) location: Location,
    file: File,
}

impl Fetched {
    pub(super) fn repack(self) -> Result<Packed> {
        self.location.repack(self.file)
    }
}

impl Upstreams {
    pub(super) fn new(options: &Options, outbound: &Outbound) -> Result<Self> {
        let documents = options.documents()?;
        for (host, url) in &documents {
            outbound.check(url).with_context(|| format!("cannot mirror {host}"))?;
        }
        Ok(Self { outbound: outbound.clone(), documents, tokens: options.tokens()? })
    }

    async fn discover<'a>(&'a self, package: &'a PackageAddr) -> Result<Service<'a>> {
        let url = self.documents.get(&package.host).context("its host is not mirrored")?.clone();
        let token = self.tokens.get(&package.host).map(String::as_str);
        let host = Service { outbound: &self.outbound, package, url, token };
        let (services, base): (Value, _) = json(accept(host.get(&host.url).await?)?).await?;
        let name = format!("{}s.v1", package.kind());
        let path = services[&name].as_str().with_context(|| format!("its host has no {name}"))?;
        let url = base.join(&format!("{}/{}/", path.trim_end_matches('/'), package.name))?;
        Ok(Service { url, ..host })
    }

    /// The usable versions as JSON, or `None` for a package that the upstream does not have.
    pub(super) async fn versions(&self, package: &PackageAddr) -> Result<Option<String>> {
        let response = self.discover(package).await?.ask("versions").await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let response = accept(response)?;
        Ok(Some(match package.kind() {
            Kind::Module => {
                let listed = json::<ModuleVersions>(response).await?.0.into_versions();
                let usable = listed.filter(|it| version_in(&it.version).is_some());
                serde_json::to_string(&Vec::from_iter(usable))?
            }
            Kind::Provider => {
                let listed = json::<ProviderVersions>(response).await?.0.versions;
                let mut usable = listed.unwrap_or_default();
                for version in &mut usable {
                    version.platforms.iter_mut().for_each(|all| all.retain(is_sound));
                }
                usable.retain(|it| {
                    let count = it.platforms.as_ref().map_or(0, Vec::len);
                    it.version.parse::<Version>().is_ok()
                        && (1..=limits::PLATFORMS).contains(&count)
                });
                serde_json::to_string(&usable)?
            }
        }))
    }

    pub(super) async fn module(
        &self,
        (package, version): Release<'_>,
        to: File,
    ) -> Result<Fetched> {
        let service = self.discover(package).await?;
        let response = accept(service.ask(&format!("{version}/download")).await?)?;
        let page = response.url().clone();
        let text = match response.headers().get("x-terraform-get") {
            Some(header) => header.to_str()?.to_owned(),
            None => json::<Located>(response).await?.0.location,
        };
        let location = Location::parse(&page, &text)?;
        let file = service.save(&location.url, limits::ARCHIVE_BYTES, to).await?;
        Ok(Fetched { location, file })
    }

    /// The signed hash of each platform's zip, and who signed. One list usually has them all.
    pub(super) async fn zips(
        &self,
        (package, version): Release<'_>,
        platforms: &[Platform],
    ) -> Result<(Vec<Pin>, String)> {
        let service = self.discover(package).await?;
        let (mut pins, mut last) = (Vec::new(), None::<Verified>);
        for Platform { os, arch } in platforms {
            let wanted = Wanted { name: package.name.name(), version, os, arch };
            let digest = match last.as_ref().and_then(|verified| verified.sibling(wanted)) {
                Some(digest) => digest,
                None => match service.verified(wanted).await? {
                    Some(verified) => last.insert(verified).digest,
                    None => continue,
                },
            };
            let platform = format!("{os}_{arch}");
            pins.push(Pin { platform, digest, subdir: String::new(), archive: None });
        }
        let signed = last.with_context(|| format!("{version} has no zips"))?.signed;
        Ok((pins, signed.map_or_else(|| "not signed".into(), |it| format!("signed by {}", it.by))))
    }

    /// Whatever the upstream sends for a platform, unchecked.
    pub(super) async fn zip(
        &self,
        (package, version): Release<'_>,
        platform: &str,
        to: File,
    ) -> Result<File> {
        let service = self.discover(package).await?;
        let path = format!("{version}/download/{}", platform.replace('_', "/"));
        let (download, base): (Download, _) = json(accept(service.ask(&path).await?)?).await?;
        service.save(&base.join(&download.download_url)?, ZIP_BYTES, to).await
    }
}

impl Service<'_> {
    async fn ask(&self, path: &str) -> Result<Response> {
        self.get(&self.url.join(&format!("./{path}"))?).await
    }

    async fn get(&self, url: &Url) -> Result<Response> {
        let token_for = |to: &Url| self.token.filter(|_| to.origin() == self.url.origin());
        self.outbound.follow(url, token_for).await
    }

    /// Files get no token, as with stock clients.
    async fn file(&self, url: &Url) -> Result<Response> {
        accept(self.outbound.follow(url, |_| None).await?)
    }

    /// Returns the file, rewound.
    async fn save(&self, url: &Url, limit: u64, to: File) -> Result<File> {
        let (response, mut to) = (self.file(url).await?, tokio::fs::File::from_std(to));
        let copied = tokio::time::timeout(SLOWEST_FILE, copy_body(response, limit, &mut to)).await;
        copied.with_context(|| format!("{} is too slow", origin(url)))??;
        let mut file = to.into_std().await;
        Ok(file.rewind().map(|()| file)?)
    }

    /// `None` for a platform that is listed and yet not there.
    async fn verified(&self, wanted: Wanted<'_>) -> Result<Option<Verified>> {
        let Wanted { version, os, arch, .. } = wanted;
        let response = self.ask(&format!("{version}/download/{os}/{arch}")).await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let (download, base): (Download, _) = json(accept(response)?).await?;
        let untrusted = |reason| anyhow!("{version} cannot be trusted: {reason}");
        let checksums = body(self.file(&base.join(&download.shasums_url)?).await?).await?;
        let signature = match download.signature_url(&self.package.host.to_string()) {
            Ok(Some(url)) => Some(body(self.file(&base.join(url)?).await?).await?),
            Ok(None) => None,
            Err(reason) => return Err(untrusted(reason)),
        };
        download.verify(wanted, &checksums, signature.as_deref()).map(Some).map_err(untrusted)
    }
}

fn is_sound(Platform { os, arch }: &Platform) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
    [os, arch].iter().all(|word| (1..=16).contains(&word.len()) && word.bytes().all(is_plain))
}

fn accept(response: Response) -> Result<Response> {
    let status = response.status();
    ensure!(status.is_success(), "{} answered {status}", origin(response.url()));
    Ok(response)
}

async fn body(response: Response) -> Result<Vec<u8>> {
    let origin = origin(response.url());
    let read = tokio::time::timeout(SLOWEST_DOCUMENT, read_body(response, DOCUMENT_BYTES)).await;
    read.with_context(|| format!("{origin} is too slow"))?
}

/// The document, and the address that its links are relative to.
async fn json<T: DeserializeOwned>(response: Response) -> Result<(T, Url)> {
    let base = response.url().clone();
    // The parser's own message would quote a server that the client may have no way to reach.
    let document = serde_json::from_slice(&body(response).await?);
    Ok((
        document.map_err(|_| anyhow!("{} did not answer as a registry does", origin(&base)))?,
        base,
    ))
}
