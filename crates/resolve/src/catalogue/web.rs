//! Archives on the web, and pages that say where a module is.

use html5gum::{Token, Tokenizer};
use percent_encoding::percent_decode_str;
use wardian_net::{Error, Http, Response, Url, is_loopback};
use wardian_package::limits;

use super::netrc;
use crate::source::Location;
use crate::{Source, transfer};

pub(super) const LOCATION_HEADER: &str = "x-terraform-get";
const PAGE_BYTES: u64 = 8 * limits::MIB;

/// Starts again if the body breaks off.
pub(super) fn get(url: &Url) -> Result<Vec<u8>, String> {
    let attempt = || Ok(wardian_net::read(accept(request(url)?)?, limits::ARCHIVE_BYTES));
    let broke_off = |it: &Result<_, String>| matches!(it, Ok(Err(Error::Broken { .. })));
    transfer::repeating(broke_off, attempt)?.map_err(|error| error.to_string())
}

/// The source in a page's `X-Terraform-Get` header or its `terraform-get` meta tag.
pub(super) fn named_source(url: &Url) -> Result<Source, String> {
    let mut url = url.clone();
    url.query_pairs_mut().append_pair("terraform-get", "1");
    let response = accept(request(&url)?)?;
    let (page, header) = (response.url().clone(), response.headers().get(LOCATION_HEADER));
    let text = match header.and_then(|value| value.to_str().ok()) {
        Some(text) => text.to_owned(),
        None => meta_tag(&wardian_net::read(response, PAGE_BYTES).map_err(|e| e.to_string())?).ok_or(
            "the page names no source. If it is an archive, add ?archive=zip or ?archive=tar.gz; \
             if it is a repository, begin the source with git::",
        )?,
    };
    source_from(&page, &text)
}

/// Reads a source that the server at `page` has named.
pub(super) fn source_from(page: &Url, text: &str) -> Result<Source, String> {
    let is_relative = ["/", "./", "../"].iter().any(|start| text.starts_with(start));
    let joined = is_relative.then(|| page.join(text)).transpose().map_err(|e| e.to_string())?;
    let source = Source::parse(joined.as_ref().map_or(text, Url::as_str));
    let source =
        source.map_err(|error| format!("it names an unusable source. {}", error.detail))?;
    let is_here = match &source.location {
        Location::Registry(_) => return Err("it names a registry, not a download".into()),
        Location::Git(git) => is_loopback(&git.url),
        Location::Archive(archive) => is_loopback(&archive.url),
        Location::Directory(_) => true,
    };
    if (is_here || source.is_on_disk()) && !is_loopback(page) {
        return Err("a server elsewhere may not name a source on this machine".into());
    }
    Ok(source)
}

/// The URL's own user and password go to its origin alone. Each other step has only `.netrc`'s.
fn request(url: &Url) -> Result<Response, String> {
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let own = (decoded(url.username()), url.password().map(decoded));
    let own = Some(own).filter(|(user, password)| !user.is_empty() || password.is_some());
    let mut start = url.clone();
    // These fail only for a URL that can have no user.
    let _ = (start.set_username(""), start.set_password(None));
    let response = Http::shared().follow(&start, |step, request| {
        let own = own.clone().filter(|_| step.origin() == url.origin());
        match own.or_else(|| netrc::login(step)) {
            Some((user, password)) => request.basic_auth(user, password),
            None => request,
        }
    });
    response.map_err(|error| error.to_string())
}

fn accept(response: Response) -> Result<Response, String> {
    match response.status() {
        status if status.is_success() => Ok(response),
        status => Err(format!("the server answered {status}")),
    }
}

fn meta_tag(page: &[u8]) -> Option<String> {
    Tokenizer::new(page).flatten().find_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let value = |name: &[u8]| Some(String::from_utf8_lossy(tag.attributes.get(name)?));
        let is_ours = tag.name.as_slice() == b"meta" && value(b"name")? == "terraform-get";
        value(b"content").filter(|_| is_ours).map(Into::into)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_elsewhere_cannot_name_this_machine() {
        let page = Url::parse("https://example.test/v1/a/download").unwrap();
        for text in ["file:///srv/a", "git::file:///srv/a", "http://127.0.0.1/a.zip"] {
            assert!(source_from(&page, text).unwrap_err().contains("this machine"), "{text}");
        }
        let relative = source_from(&page, "../m.tar.gz//sub?sig=1").unwrap();
        assert_eq!(relative.to_string(), "https://example.test/v1/m.tar.gz//sub");
    }
}
