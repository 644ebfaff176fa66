//! Fetches whatever an unsigned source holds now, and puts it in the store.

use std::io;
use std::sync::Arc;

use wardian_interface::descend;
use wardian_package::{Digest, Kind, Version, limits, read_archive};
use wardian_stock::Loose;

use super::git::{Commit, read_commit};
use super::{Catalogue, buckets, cannot_fetch, unpack, web};
use crate::contents::Contents;
use crate::lock::Revision;
use crate::source::{ArchiveSource, Format, GitSource, Location, Service};
use crate::store::Expected;
use crate::{Result, Source, files};

/// How many pages may each name the next.
const HOPS: usize = 10;

#[derive(Clone)]
pub(crate) struct Download {
    pub(crate) digest: Digest,
    pub(crate) contents: Arc<Contents>,
    pub(crate) revision: Option<Revision>,
    pub(crate) committed_at: Option<i64>,
    /// Where a registry or a page said that the module is.
    pub(crate) subdir: String,
    /// A line for each file that was left out.
    pub(crate) omitted: Vec<String>,
}

impl Catalogue {
    /// `version` picks a registry's release or a repository's tag. A branch is held at `locked`,
    /// while a tag is always followed, so that the caller sees if it has moved.
    pub(crate) fn download(
        &self,
        source: &Source,
        version: Option<&Version>,
        locked: Option<&Revision>,
    ) -> Result<Download> {
        let no_version = || cannot_fetch(source.address(), "it has no such version");
        let mut next = Source { subdir: String::new(), ..source.clone() };
        match (&source.location, version) {
            (Location::Registry(package), Some(version)) => {
                let locate = || self.require_stock(package)?.location(package, version);
                next = self.locations.get(&(package.clone(), version.clone()), locate)?;
            }
            (Location::Git(git), Some(version)) => {
                let tag = locked.and_then(Revision::tag).map(str::to_owned);
                let tag = tag.or(self.versions(source)?.get(version).and_then(|it| it.tag.clone()));
                let tag = tag.ok_or_else(no_version)?;
                next.location = Location::Git(git.at(&format!("refs/tags/{tag}")));
            }
            _ => {}
        }
        for _ in 0..HOPS {
            let download = match &next.location {
                Location::Registry(_) => return Err(no_version()),
                Location::Git(git) => self.commit(git, locked),
                Location::Directory(path) => {
                    self.once(source, next.address(), || self.keep(unpack::directory(path)?))
                }
                Location::Archive(archive) => match archive.format {
                    Some(format) => self.archive(source, archive, format),
                    None => {
                        self.require_network(source.address())?;
                        let named = web::named_source(&archive.url);
                        let named = named.map_err(|why| cannot_fetch(source.address(), why))?;
                        let subdir = descend(&named.subdir, &next.subdir).unwrap_or_default();
                        next = Source { subdir, ..named };
                        continue;
                    }
                },
            };
            return download.map(|download| Download { subdir: next.subdir, ..download });
        }
        Err(cannot_fetch(source.address(), format_args!("it leads through more than {HOPS} pages")))
    }

    fn commit(&self, source: &GitSource, locked: Option<&Revision>) -> Result<Download> {
        let refs = self.refs(source)?;
        let revision = match (refs.find(source), locked) {
            (Ok(found), _) if found.tag().is_some() => found,
            (_, Some(locked)) => locked.clone(),
            (found, None) => found?,
        };
        let key = format!("{} {}", source.url, revision.commit);
        let mut download = self.downloads.get(&key, || {
            let (mut files, commit) = (Loose::default(), (&*revision.commit, refs.id_length()));
            let read = read_commit(source, commit, &self.store, &mut files);
            let kept = read.and_then(|Commit { id, time }| {
                let revision = Some(Revision { commit: id, ..revision.clone() });
                Ok(Download { revision, committed_at: time, ..self.keep(files)? })
            });
            kept.map_err(|reason| cannot_fetch(source.address(), reason))
        })?;
        // Several refs can lead to one commit.
        download.revision = download.revision.map(|it| Revision { name: revision.name, ..it });
        Ok(download)
    }

    fn archive(
        &self,
        source: &Source,
        archive: &ArchiveSource,
        format: Format,
    ) -> Result<Download> {
        if archive.service != Service::File {
            self.require_network(source.address())?;
        }
        let checks = Source { location: Location::Archive(archive.clone()), subdir: String::new() };
        self.once(source, format!("{} {:?}", archive.url, checks.query_digest()), || {
            let bytes = match archive.service {
                Service::Web => web::get(&archive.url)?,
                Service::S3 => buckets::s3(&archive.url)?,
                Service::Gcs => buckets::gcs(&archive.url)?,
                Service::File => read_file(archive).map_err(|error| error.to_string())?,
            };
            archive.check(&bytes)?;
            self.keep(wardian_stock::unpack(format, &bytes)?)
        })
    }

    fn once(
        &self,
        source: &Source,
        key: String,
        fetch: impl FnOnce() -> Result<Download, String>,
    ) -> Result<Download> {
        self.downloads.get(&key, || fetch().map_err(|why| cannot_fetch(source.address(), why)))
    }

    fn keep(&self, files: Loose) -> Result<Download, String> {
        let (packed, omitted) = files.pack()?;
        let mut contents = Contents::new(Kind::Module);
        let read = read_archive(&packed.archive[..], |entry| contents.keep(entry));
        let digest = read.map_err(|error| error.to_string())?.0.digest();
        let stored = self.store.put_archive(Expected::tree(digest), &packed.archive);
        stored.map_err(|error| format!("{}: {}", error.summary, error.detail))?;
        let (contents, subdir) = (contents.into(), String::new());
        Ok(Download { digest, contents, revision: None, committed_at: None, subdir, omitted })
    }
}

fn read_file(archive: &ArchiveSource) -> io::Result<Vec<u8>> {
    let (mut bytes, path) = (Vec::new(), archive.url.to_file_path().unwrap_or_default());
    files::copy_at_most(&path, limits::ARCHIVE_BYTES, &mut bytes).map(|()| bytes)
}
