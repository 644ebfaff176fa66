//! Archives in S3 and GCS buckets, read with the credentials that stock clients would find.

use percent_encoding::percent_decode_str;
use wardian_cloud::{Given, Settings, aws, google};
use wardian_net::{Url, is_loopback};
use wardian_package::limits;

/// The parameters of an S3 source, and the settings that they stand for.
const PARAMETERS: [(&str, &str); 5] = [
    ("aws_access_key_id", "access_key"),
    ("aws_access_key_secret", "secret_key"),
    ("aws_access_token", "token"),
    ("aws_profile", "profile"),
    ("region", "region"),
];

#[derive(Debug, PartialEq, Eq)]
struct Object {
    bucket: String,
    key: String,
    /// `None` on a server that is not AWS's.
    region: Option<String>,
}

pub(super) fn s3(url: &Url) -> Result<Vec<u8>, String> {
    let Object { bucket, key, region } = s3_object(url).ok_or("it names no bucket and key")?;
    let parameter = |name| url.query_pairs().find(|pair| pair.0 == name).map(|pair| pair.1);
    let named = PARAMETERS.iter().filter_map(|(name, setting)| {
        Some(((*setting).to_owned(), parameter(*name)?.into_owned().into()))
    });
    let mut given: Given = named.collect();
    given.entry("region").or_insert(region.as_deref().unwrap_or("us-east-1").into());
    let session = |given: &Given| aws::Session::new(&Settings::new(&[aws::SETTINGS], given)?);
    if region.is_none() {
        let own = session(&given).and_then(|session| session.custom_endpoint("s3"));
        let is_own = own.map_err(text)?.is_some_and(|own| own.origin() == url.origin());
        let origin = url.origin().ascii_serialization();
        // Any module can name a server, and a signed request shows it a key id and a session token.
        if !is_own && !is_loopback(url) && !given.contains_key("access_key") {
            return Err(format!(
                "to send your AWS credentials there, set AWS_ENDPOINT_URL_S3={origin}"
            ));
        }
        given.insert("endpoints".into(), serde_json::json!({ "s3": origin }));
    }
    let bucket = session(&given).and_then(|it| aws::Bucket::new(it, &bucket, region.is_none()));
    let version = parameter("version");
    bucket.and_then(|it| it.download(&key, version.as_deref(), limits::ARCHIVE_BYTES)).map_err(text)
}

/// The request goes to Google, or to the user's own endpoint, whatever host the source names.
pub(super) fn gcs(url: &Url) -> Result<Vec<u8>, String> {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let is_google = url.host_str().is_some_and(|host| host.ends_with(".googleapis.com"));
    let parts: Vec<&str> = path.splitn(5, '/').collect();
    let (true, &["", "storage", _, bucket, name]) = (is_google, &parts[..]) else {
        return Err("write gcs::https://www.googleapis.com/storage/v1/BUCKET/PATH".into());
    };
    let session = google::Session::from_environment();
    session.and_then(|it| it.download(bucket, name, limits::ARCHIVE_BYTES)).map_err(text)
}

fn s3_object(url: &Url) -> Option<Object> {
    let path = percent_decode_str(url.path()).decode_utf8_lossy();
    let path = path.strip_prefix('/')?;
    let (mut in_host, mut region) = (String::new(), None);
    if let Some(name) = url.host_str()?.strip_suffix(".amazonaws.com") {
        let labels: Vec<&str> = name.split('.').collect();
        let service = labels.iter().rposition(|it| *it == "s3" || it.starts_with("s3-"))?;
        let named = labels[service + 1..].last().copied().or(labels[service].strip_prefix("s3-"));
        (in_host, region) =
            (labels[..service].join("."), Some(named.unwrap_or("us-east-1").into()));
    }
    let (bucket, key) = if in_host.is_empty() { path.split_once('/')? } else { (&*in_host, path) };
    Some(Object { bucket: bucket.into(), key: key.into(), region })
}

fn text(error: wardian_cloud::Error) -> String {
    error.to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_address_gives_its_bucket_key_and_region() {
        for (address, region) in [
            ("s3.amazonaws.com/my.bucket", Some("us-east-1")),
            ("s3-eu-west-1.amazonaws.com/my.bucket", Some("eu-west-1")),
            ("s3.dualstack.eu-west-1.amazonaws.com/my.bucket", Some("eu-west-1")),
            ("my.bucket.s3.amazonaws.com", Some("us-east-1")),
            ("my.bucket.s3-eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("my.bucket.s3.eu-west-1.amazonaws.com", Some("eu-west-1")),
            ("s3.example.test/my.bucket", None),
        ] {
            let url = format!("https://{address}/a/b%20c.zip").parse().unwrap();
            let (bucket, key, region) =
                ("my.bucket".into(), "a/b c.zip".into(), region.map(Into::into));
            assert_eq!(s3_object(&url), Some(Object { bucket, key, region }), "{address}");
        }
    }
}
