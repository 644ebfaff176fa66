//! Where an upstream says that a module is, as an archive that one GET fetches.
//!
//! The public registries name git repositories. The registry runs no git: it takes the archive
//! that the forge makes of the ref.

use std::fmt;
use std::io::Read;

use anyhow::{Context, Result, anyhow, bail, ensure};
use url::Url;
use wardian_package::{Digest, Packed};
use wardian_stock::{Format, unpack};

const FORMATS: [(&str, Format); 4] =
    [("tar.gz", Format::TarGz), ("tgz", Format::TarGz), ("tar", Format::Tar), ("zip", Format::Zip)];
/// Sources on these hosts are repositories without saying so.
const SHORTHANDS: [&str; 3] = ["github.com/", "gitlab.com/", "bitbucket.org/"];
const UNSUPPORTED: &str = "it is neither an archive nor a repository on an HTTPS server";

pub(super) struct Location {
    pub(super) url: Url,
    pub(super) subdir: String,
    format: Format,
    is_repository: bool,
    checksum: Option<Digest>,
}

impl Location {
    /// `text` is what the registry answered at `page`. No error quotes it, since it may be signed.
    pub(super) fn parse(page: &Url, text: &str) -> Result<Self> {
        let is_shorthand = SHORTHANDS.iter().any(|host| text.starts_with(host));
        let is_repository = is_shorthand || text.starts_with("git::");
        let text = text.trim_start_matches("git::").trim_start_matches("https::");
        let text = if is_shorthand { &format!("https://{text}") } else { text };
        let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
        let url = if is_relative { page.join(text) } else { text.parse() };
        let url = url.ok().filter(|url| ["http", "https"].contains(&url.scheme()));
        let mut url = url.context(UNSUPPORTED)?;

        let path = url.path().to_owned();
        let (path, subdir) = path.split_once("//").unwrap_or((&path, ""));
        let subdir = subdir.trim_matches('/').to_owned();
        ensure!(subdir.len() <= 1024, "the path of its directory is too long");
        url.set_path(path);
        if is_repository {
            let url = forge_archive(url)?;
            return Ok(Self { url, subdir, format: Format::TarGz, is_repository, checksum: None });
        }

        let mut format = FORMATS.iter().find(|(end, _)| path.ends_with(&format!(".{end}")));
        let mut checksum = None;
        let query = url.query().unwrap_or_default().to_owned();
        let mut kept = Vec::new();
        // The rest keeps its spelling, since a signature may cover it.
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            match pair.split_once('=') {
                Some(("archive", value)) => format = FORMATS.iter().find(|it| it.0 == value),
                Some(("checksum", value)) => {
                    let digest = value.replace("%3A", ":").parse().ok();
                    checksum = Some(digest.context("its checksum is not sha256:HEX")?);
                }
                _ => kept.push(pair),
            }
        }
        url.set_query((!kept.is_empty()).then(|| kept.join("&")).as_deref());
        let (_, format) = *format.context("it is not a .tar.gz, .tgz, .tar or .zip archive")?;
        Ok(Self { url, subdir, format, is_repository, checksum })
    }

    /// The same files always give the same digest, however a forge compresses them today.
    pub(super) fn repack(&self, mut archive: impl Read) -> Result<Packed> {
        let mut bytes = Vec::new();
        archive.read_to_end(&mut bytes)?;
        let is_intact = self.checksum.is_none_or(|checksum| checksum == Digest::of(&bytes));
        ensure!(is_intact, "its archive does not have the checksum that its registry gave");
        let files = unpack(self.format, &bytes);
        drop(bytes);
        let files = files.and_then(|it| if self.is_repository { it.without_top() } else { Ok(it) });
        let (packed, _) = files.and_then(|it| it.pack()).map_err(|why| anyhow!("{self}: {why}"))?;
        ensure!(packed.tree.files().next().is_some(), "{self}: it holds no files");
        Ok(packed)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = if self.is_repository { self.url.path() } else { "" };
        write!(f, "from {}{path}", wardian_net::origin(&self.url))
    }
}

fn forge_archive(mut url: Url) -> Result<Url> {
    let Some((_, name)) = url.query_pairs().find(|(key, _)| key == "ref") else {
        bail!("it names a repository but no tag or commit");
    };
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-+/".contains(c);
    ensure!(name.chars().all(is_plain) && !name.contains(".."), "its ref has an unusable name");
    let repository = url.path().trim_end_matches('/').trim_end_matches(".git");
    let path = match url.host_str().unwrap_or_default() {
        "bitbucket.org" => format!("{repository}/get/{name}.tar.gz"),
        host if host.contains("gitlab") => {
            let project = repository.rsplit('/').next().unwrap_or_default();
            format!("{repository}/-/archive/{name}/{project}-{}.tar.gz", name.replace('/', "-"))
        }
        // GitHub, its Enterprise Server, Gitea and Forgejo.
        _ => format!("{repository}/archive/{name}.tar.gz"),
    };
    url.set_path(&path);
    url.set_query(None);
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fetched(text: &str) -> Option<String> {
        let location =
            Location::parse(&"https://a.test/v1/m/download".parse().unwrap(), text).ok()?;
        Some(format!("{} {}", location.url, location.subdir).trim().to_owned())
    }

    #[test]
    fn a_location_becomes_one_archive() {
        for (text, expected) in [
            ("./m.zip?sig=a%2Fb", "https://a.test/v1/m/m.zip?sig=a%2Fb"),
            ("https://b.test/m//*?archive=tar.gz", "https://b.test/m *"),
            ("git::https://b.test/o/r.git//m/n?ref=v1", "https://b.test/o/r/archive/v1.tar.gz m/n"),
            ("github.com/o/r?depth=1&ref=a/v1", "https://github.com/o/r/archive/a/v1.tar.gz"),
            ("bitbucket.org/o/r?ref=v1", "https://bitbucket.org/o/r/get/v1.tar.gz"),
            ("gitlab.com/o/p/r?ref=v1", "https://gitlab.com/o/p/r/-/archive/v1/r-v1.tar.gz"),
        ] {
            assert_eq!(fetched(text).as_deref(), Some(expected));
        }
    }

    #[test]
    fn anything_else_is_refused() {
        let others = "git::ssh://git@b.test/r?ref=v1 git::https://b.test/r github.com/o/r?ref=../x \
                      s3::https://b.test/m.zip file:///m.zip https://b.test/page /m.zip?checksum=md5:0";
        assert_eq!(others.split_whitespace().find_map(fetched), None);
    }
}
