//! AWS, and the stores that speak its protocols.

mod bucket;
mod chain;
mod sts;

use std::thread;
use std::time::{Duration, SystemTime};

use aws_credential_types::Credentials;
pub use bucket::Bucket;
use http::Method;
use parking_lot::Mutex;
use reqwest::{Certificate, NoProxy, Proxy};
use serde_json::Value as Json;
use url::Url;
use wardian_net::{Http, SigV4};

use crate::settings::{parse_url, variable};
use crate::{Answer, Error, Kind, Request, Setting, Settings, Transport};

const CLOUD: &str = "AWS";
const DEFAULT_RETRIES: u32 = 5;
const RENEW_BEFORE_EXPIRY: Duration = Duration::from_secs(300);
const THROTTLED: [&str; 3] =
    ["ProvisionedThroughputExceededException", "RequestLimitExceeded", "ThrottlingException"];

/// A service by its name in signatures and hosts, and the version of its JSON protocol.
#[derive(Clone, Copy)]
pub struct Service {
    name: &'static str,
    json: &'static str,
}

pub const DYNAMODB: Service = Service { name: "dynamodb", json: "application/x-amz-json-1.0" };
pub const KMS: Service = Service { name: "kms", json: "application/x-amz-json-1.1" };

const ENDPOINTS: &[Setting] = &[
    Setting::text("dynamodb"),
    Setting::text("iam"),
    Setting::text("kms"),
    Setting::text("s3"),
    Setting::text("sts"),
];

/// What the `s3` backend and the `aws_kms` key provider have in common.
pub const SETTINGS: &[Setting] = &[
    Setting::text("region").env(&["AWS_REGION", "AWS_DEFAULT_REGION"]),
    Setting::text("access_key"),
    Setting::text("secret_key"),
    Setting::text("token"),
    Setting::text("profile"),
    Setting::text("shared_credentials_file"),
    Setting::new("shared_credentials_files", Kind::List),
    Setting::new("shared_config_files", Kind::List).env(&["AWS_SHARED_CONFIG_FILE"]),
    Setting::new("assume_role", Kind::Object(sts::ROLE)),
    Setting::new("assume_role_with_web_identity", Kind::Object(sts::WEB_IDENTITY)),
    Setting::new("allowed_account_ids", Kind::List),
    Setting::new("forbidden_account_ids", Kind::List),
    Setting::new("endpoints", Kind::Object(ENDPOINTS)),
    Setting::text("sts_region"),
    Setting::flag("use_dualstack_endpoint").env(&["AWS_USE_DUALSTACK_ENDPOINT"]),
    Setting::flag("use_fips_endpoint").env(&["AWS_USE_FIPS_ENDPOINT"]),
    Setting::flag("skip_metadata_api_check"),
    Setting::text("ec2_metadata_service_endpoint"),
    Setting::text("ec2_metadata_service_endpoint_mode"),
    Setting::text("custom_ca_bundle").env(&["AWS_CA_BUNDLE"]),
    Setting::flag("insecure"),
    Setting::text("http_proxy").env(&["HTTP_PROXY", "http_proxy"]),
    Setting::text("https_proxy").env(&["HTTPS_PROXY", "https_proxy"]),
    Setting::text("no_proxy").env(&["NO_PROXY", "no_proxy"]),
    Setting::new("max_retries", Kind::Count),
    Setting::text("retry_mode"),
    // These turn off checks that Wardian never makes.
    Setting::flag("skip_credentials_validation"),
    Setting::flag("skip_region_validation"),
    Setting::flag("skip_requesting_account_id"),
];

pub struct Session {
    settings: Settings,
    transport: Transport,
    profiles: chain::Profiles,
    region: String,
    credentials: Mutex<Option<Credentials>>,
}

impl Session {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        settings.exclusive("allowed_account_ids", "forbidden_account_ids")?;
        settings.exclusive("shared_credentials_file", "shared_credentials_files")?;
        if settings.text("retry_mode").is_some_and(|mode| !matches!(mode, "standard" | "adaptive"))
        {
            return Err(Error::setting("retry_mode", "must be \"standard\" or \"adaptive\""));
        }
        let profiles = chain::Profiles::new(settings);
        let region: String = match settings.text("region") {
            Some(region) => region.into(),
            None => (profiles.property("region")?)
                .ok_or_else(|| Error::setting("region", "is required, unless AWS_REGION is set"))?,
        };
        if !region.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
            return Err(Error::setting("region", "is not the name of a region"));
        }
        let transport = transport(settings)?;
        Ok(Self {
            settings: settings.clone(),
            transport,
            profiles,
            region,
            credentials: None.into(),
        })
    }

    /// Where the settings, the variables or the profile send a service's requests.
    pub fn custom_endpoint(&self, service: &str) -> Result<Option<Url>, Error> {
        let (name, upper) = (format!("endpoints.{service}"), service.to_uppercase());
        if let Some(url) = self.settings.url(&name)? {
            return Ok(Some(url));
        }
        let variables = [
            format!("AWS_ENDPOINT_URL_{upper}"),
            format!("AWS_{upper}_ENDPOINT"),
            "AWS_ENDPOINT_URL".into(),
        ];
        match variables.iter().find_map(|name| Some((name, variable(name)?))) {
            Some((name, text)) => parse_url(name, &text).map(Some),
            None => (self.profiles.property("endpoint_url")?)
                .map(|it| parse_url(&name, &it))
                .transpose(),
        }
    }

    pub fn endpoint(&self, service: &str) -> Result<Url, Error> {
        let flags =
            ["use_fips_endpoint", "use_dualstack_endpoint"].map(|it| self.settings.flag(it));
        let standard =
            || parse_url("region", &standard_host(service, self.region_of(service), flags));
        self.custom_endpoint(service)?.map_or_else(standard, Ok)
    }

    /// Signs and sends. Every status is an answer; see [`Answer::ok`].
    pub fn send(&self, service: &str, request: Request) -> Result<Answer, Error> {
        self.send_as(self.credentials()?, service, request)
    }

    /// One action of a JSON service, such as `TrentService.Decrypt`.
    pub fn call(&self, service: Service, target: &str, input: &Json) -> Result<Json, Error> {
        let request = Request::new(Method::POST, self.endpoint(service.name)?)
            .header("x-amz-target", target)
            .body(service.json, input.to_string());
        let mut retried = 0;
        loop {
            match self.send(service.name, request.clone())?.ok() {
                // These services answer 400 when they mean 429.
                Err(error)
                    if retried < self.transport.patience.retries
                        && THROTTLED.iter().any(|code| error.has_code(code)) =>
                {
                    thread::sleep(wardian_net::backoff(retried, None));
                    retried += 1;
                }
                outcome => return outcome?.json(),
            }
        }
    }

    fn send_as(
        &self,
        credentials: Credentials,
        service: &str,
        mut request: Request,
    ) -> Result<Answer, Error> {
        let signer =
            SigV4 { region: self.region_of(service).into(), service: service.into(), credentials };
        let Request { method, url, headers, body, .. } = &mut request;
        (signer.sign(method, url, headers, body, SystemTime::now()))
            .map_err(|error| Error::credentials(CLOUD, &*error))?;
        self.transport.send(request)
    }

    fn region_of(&self, service: &str) -> &str {
        self.settings.text("sts_region").filter(|_| service == "sts").unwrap_or(&self.region)
    }

    fn credentials(&self) -> Result<Credentials, Error> {
        let mut cached = self.credentials.lock();
        let lasts = |margin| {
            move |it: &Credentials| it.expiry().is_none_or(|end| end > SystemTime::now() + margin)
        };
        if let Some(credentials) = cached.clone().filter(lasts(RENEW_BEFORE_EXPIRY)) {
            return Ok(credentials);
        }
        match self.log_in() {
            Ok(credentials) => Ok(cached.insert(credentials).clone()),
            // The old ones may still be good for saving the state.
            Err(error) => cached.clone().filter(lasts(Duration::ZERO)).ok_or(error),
        }
    }

    fn log_in(&self) -> Result<Credentials, Error> {
        let mut credentials = match self.settings.has("assume_role_with_web_identity") {
            true => sts::assume_role_with_web_identity(self)?,
            false => chain::find(self)?,
        };
        if self.settings.has("assume_role") {
            credentials = sts::assume_role(self, credentials)?;
        }
        sts::check_account(self, &credentials).map(|()| credentials)
    }
}

fn standard_host(service: &str, region: &str, [fips, dualstack]: [bool; 2]) -> String {
    let (domain, dualstack_domain) = match region.split('-').next() {
        Some("cn") => ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
        Some("eusc") => ("amazonaws.eu", "api.amazonwebservices.eu"),
        _ => ("amazonaws.com", "api.aws"),
    };
    let fips = if fips { "-fips" } else { "" };
    match (service, dualstack) {
        ("s3", true) => format!("s3{fips}.dualstack.{region}.{domain}"),
        (_, true) => format!("{service}{fips}.{region}.{dualstack_domain}"),
        (_, false) => format!("{service}{fips}.{region}.{domain}"),
    }
}

fn transport(settings: &Settings) -> Result<Transport, Error> {
    let roots = settings.file("custom_ca_bundle")?.map(|pem| {
        let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok().filter(|it| !it.is_empty());
        roots.ok_or_else(|| Error::setting("custom_ca_bundle", "names a file without certificates"))
    });
    let roots = roots.transpose()?;
    let exceptions = settings.text("no_proxy").and_then(NoProxy::from_string);
    let mut proxies = Vec::new();
    for name in ["http_proxy", "https_proxy"] {
        let Some(address) = settings.text(name) else { continue };
        let proxy = if name == "http_proxy" { Proxy::http(address) } else { Proxy::https(address) };
        let proxy = proxy.map_err(|_| Error::setting(name, "is not a proxy's address"))?;
        proxies.push(proxy.no_proxy(exceptions.clone()));
    }
    let insecure = settings.flag("insecure");
    let mut transport = Transport::new(Http::adjusted(move |builder| {
        let builder = proxies.iter().fold(builder, |builder, proxy| builder.proxy(proxy.clone()));
        let builder = builder.tls_danger_accept_invalid_certs(insecure);
        if let Some(roots) = &roots { builder.tls_certs_only(roots.clone()) } else { builder }
    }));
    transport.patience.retries = settings.count("max_retries").unwrap_or(DEFAULT_RETRIES);
    Ok(transport)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hosts_follow_the_partition_and_the_flags() {
        assert_eq!(standard_host("s3", "eu-west-1", [false, false]), "s3.eu-west-1.amazonaws.com");
        assert_eq!(
            standard_host("s3", "us-east-2", [true, true]),
            "s3-fips.dualstack.us-east-2.amazonaws.com"
        );
        assert_eq!(
            standard_host("kms", "cn-north-1", [false, false]),
            "kms.cn-north-1.amazonaws.com.cn"
        );
        assert_eq!(standard_host("sts", "us-east-1", [false, true]), "sts.us-east-1.api.aws");
    }
}
