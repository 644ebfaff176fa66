//! Where an S3 bucket's objects are.

use http::Method;
use url::{Host, Url};

use super::Session;
use crate::exchange::below;
use crate::{Answer, Error, Request, escape, escape_path};

pub struct Bucket {
    pub session: Session,
    pub name: String,
    root: Url,
}

impl Bucket {
    /// With `path_style`, the bucket is named in the path and not in the host.
    pub fn new(session: Session, name: &str, path_style: bool) -> Result<Self, Error> {
        let root = root(session.endpoint("s3")?, name, path_style);
        Ok(Self { session, name: name.into(), root })
    }

    /// The empty key gives the bucket itself.
    pub fn request(&self, method: Method, key: &str) -> Request {
        Request::new(method, below(&self.root, &escape_path(key)))
    }

    pub fn send(&self, request: Request) -> Result<Answer, Error> {
        self.session.send("s3", request)
    }

    pub fn download(&self, key: &str, version: Option<&str>, limit: u64) -> Result<Vec<u8>, Error> {
        let request = self.request(Method::GET, key).query_if("versionId", version);
        Ok(self.send(request.limit(limit))?.ok()?.body)
    }
}

fn root(endpoint: Url, bucket: &str, path_style: bool) -> Url {
    // A dot would break the endpoint's wildcard certificate.
    let is_label = bucket.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'));
    if let Some(Host::Domain(host)) = endpoint.host().filter(|_| is_label && !path_style) {
        let mut url = endpoint.clone();
        if host != "localhost" && url.set_host(Some(&format!("{bucket}.{host}"))).is_ok() {
            return url;
        }
    }
    below(&endpoint, &escape(bucket))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bucket_goes_in_the_host_only_where_that_can_work() {
        let url = |endpoint: &str, bucket, path_style| {
            below(&root(endpoint.parse().unwrap(), bucket, path_style), &escape_path("env:/a b"))
                .to_string()
        };
        assert_eq!(url("https://s3.test", "b", false), "https://b.s3.test/env%3A/a%20b");
        assert_eq!(url("https://s3.test/x/", "b", true), "https://s3.test/x/b/env%3A/a%20b");
        assert_eq!(url("https://s3.test", "b.c", false), "https://s3.test/b.c/env%3A/a%20b");
        assert_eq!(url("http://127.0.0.1:9", "b", false), "http://127.0.0.1:9/b/env%3A/a%20b");
    }
}
