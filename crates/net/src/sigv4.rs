//! AWS Signature Version 4.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::Method;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

/// A provider could use these to get a signature for another time or another body.
const SIGNERS_HEADERS: [&str; 4] =
    ["authorization", "x-amz-content-sha256", "x-amz-date", "x-amz-security-token"];

pub struct SigV4 {
    pub region: String,
    pub service: String,
    pub credentials: Credentials,
}

impl SigV4 {
    /// Adds the signature's headers to `headers`.
    pub fn sign(
        &self,
        method: &Method,
        url: &Url,
        headers: &mut HeaderMap,
        body: &[u8],
        now: SystemTime,
    ) -> Result<(), Box<dyn std::error::Error>> {
        for name in SIGNERS_HEADERS {
            headers.remove(name);
        }
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        }
        let identity = self.credentials.clone().into();
        let params = SigningParams::builder().identity(&identity).time(now).settings(settings);
        let params = params.region(&self.region).name(&self.service).build()?.into();
        let text = (headers.iter()).filter_map(|(name, value)| {
            Some((name.as_str(), str::from_utf8(value.as_ref()).ok()?))
        });
        let body = SignableBody::Bytes(body);
        let signable = SignableRequest::new(method.as_str(), url.as_str(), text, body)?;
        for (name, value) in sign(signable, &params)?.output().headers() {
            let mut value = HeaderValue::try_from(value)?;
            value.set_sensitive(true);
            headers.insert(HeaderName::try_from(name)?, value);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    /// The `get-vanilla` example of AWS's documentation.
    #[test]
    fn signs_as_aws_does_whatever_date_the_request_gives() {
        let key = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY";
        let credentials = Credentials::new("AKIDEXAMPLE", key, None, None, "test");
        let signer = SigV4 { region: "us-east-1".into(), service: "service".into(), credentials };
        let url = "https://example.amazonaws.com/".parse().unwrap();
        let mut headers = HeaderMap::new();
        headers.insert("x-amz-date", HeaderValue::from_static("20990101T000000Z"));
        let then = SystemTime::UNIX_EPOCH + Duration::from_secs(1_440_938_160);
        signer.sign(&Method::GET, &url, &mut headers, b"", then).unwrap();
        let signature = "5fa00fa31553b73ebf1942676e86291e8372ff2a2260956d9b8aae1d763fbf31";
        assert!(headers["authorization"].to_str().unwrap().ends_with(signature));
    }
}
