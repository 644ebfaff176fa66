//! Where credentials come from, in the order of the stock clients.

#![expect(deprecated, reason = "the new names of the profile file types are in another crate")]

use std::sync::OnceLock;

use aws_config::imds::client::EndpointMode;
use aws_config::meta::credentials::CredentialsProviderChain;
use aws_config::profile::profile_file::{ProfileFileKind, ProfileFiles};
use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, ecs, imds};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_smithy_runtime_api::box_error::BoxError;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use url::Url;

use super::{CLOUD, Session};
use crate::platform::Relay;
use crate::settings::{expand_home, variable};
use crate::{Error, Settings};

const NONE_FOUND: &str = "none are in the settings, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                          a profile, a web identity, or a container's or an instance's role";

/// The shared configuration and credentials files, read when first needed.
pub struct Profiles {
    files: ProfileFiles,
    chosen: Option<String>,
    loaded: OnceLock<Result<ProfileSet, Error>>,
}

impl Profiles {
    pub fn new(settings: &Settings) -> Self {
        let configs = settings.list("shared_config_files");
        let mut credentials = settings.list("shared_credentials_files");
        credentials.extend(settings.text("shared_credentials_file"));
        let mut files = ProfileFiles::builder()
            .include_default_config_file(configs.is_empty())
            .include_default_credentials_file(credentials.is_empty());
        for (kind, paths) in
            [(ProfileFileKind::Config, configs), (ProfileFileKind::Credentials, credentials)]
        {
            // Teams list files that only some of their machines have.
            let present = paths.into_iter().map(expand_home).filter(|path| path.exists());
            files = present
                .fold(files.with_contents(kind, ""), |files, path| files.with_file(kind, path));
        }
        let chosen = settings.text("profile").map(String::from).or_else(|| variable("AWS_PROFILE"));
        Self { files: files.build(), chosen, loaded: OnceLock::new() }
    }

    fn load(&self) -> Result<&ProfileSet, Error> {
        let load = || {
            let (fs, env, chosen) = (Default::default(), Default::default(), self.chosen.clone());
            let loading = aws_config::profile::load(&fs, &env, &self.files, chosen.map(Into::into));
            futures::executor::block_on(loading).map_err(|error| Error::credentials(CLOUD, &error))
        };
        self.loaded.get_or_init(load).as_ref().map_err(Error::clone)
    }

    pub fn property(&self, name: &str) -> Result<Option<String>, Error> {
        Ok(self.load()?.get(name).map(String::from))
    }
}

pub fn find(session: &Session) -> Result<Credentials, Error> {
    let settings = &session.settings;
    let keys = |id: &str, secret: &str, token| Credentials::new(id, secret, token, None, "wardian");
    if settings.has("access_key") || settings.has("secret_key") {
        let token = settings.text("token").map(String::from);
        return Ok(keys(settings.required("access_key")?, settings.required("secret_key")?, token));
    }
    let from_variables = variable("AWS_ACCESS_KEY_ID").zip(variable("AWS_SECRET_ACCESS_KEY"));
    if let Some((id, secret)) = from_variables.filter(|_| !settings.has("profile")) {
        return Ok(keys(&id, &secret, variable("AWS_SESSION_TOKEN")));
    }
    // Going on to some other identity would be worse than failing.
    if let Some(name) = &session.profiles.chosen
        && session.profiles.load()?.get_profile(name).is_none()
    {
        let cause = format!("the shared configuration files have no profile {name:?}");
        return Err(Error::Credentials { cloud: CLOUD, cause });
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|error| Error::credentials(CLOUD, &error))?;
    let found = runtime.block_on(chain(session)?.provide_credentials());
    runtime.shutdown_background();
    found.map_err(|error| match error {
        CredentialsError::CredentialsNotLoaded(_) => {
            Error::Credentials { cloud: CLOUD, cause: NONE_FOUND.into() }
        }
        error => Error::credentials(CLOUD, &error),
    })
}

fn chain(session: &Session) -> Result<CredentialsProviderChain, Error> {
    let Session { settings, profiles, .. } = session;
    let connector =
        Connector { relay: Relay::new(&session.transport), sts: session.custom_endpoint("sts")? };
    let config = ProviderConfig::without_region()
        .with_region(Some(Region::new(session.region_of("sts").to_owned())))
        .with_use_fips(Some(settings.flag("use_fips_endpoint")))
        .with_behavior_version(Some(BehaviorVersion::latest()))
        .with_http_client(http_client_fn(move |limits, _| {
            let mut connector = connector.clone();
            connector.relay.plain.timeout = limits.read_timeout();
            SharedHttpConnector::new(connector)
        }));
    let profile = ProfileFileCredentialsProvider::builder()
        .configure(&config)
        .profile_files(profiles.files.clone());
    let profile = profiles.chosen.iter().fold(profile, |it, name| it.profile_name(name)).build();
    let web = WebIdentityTokenCredentialsProvider::builder().configure(&config).build();
    let chain = match settings.has("profile") {
        true => CredentialsProviderChain::first_try("profile", profile),
        false => {
            CredentialsProviderChain::first_try("web identity", web).or_else("profile", profile)
        }
    };
    let chain = chain
        .or_else("container", ecs::EcsCredentialsProvider::builder().configure(&config).build());
    if settings.flag("skip_metadata_api_check") {
        return Ok(chain);
    }
    let mut client = imds::Client::builder().configure(&config);
    let (endpoint, mode) = ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode");
    if let Some(text) = settings.text(endpoint) {
        client =
            client.endpoint(text).map_err(|_| Error::setting(endpoint, "is not an address"))?;
    }
    if let Some(text) = settings.text(mode) {
        let parsed = text.parse::<EndpointMode>();
        client =
            client.endpoint_mode(parsed.map_err(|_| Error::setting(mode, "must be IPv4 or IPv6"))?);
    }
    let instance = imds::credentials::ImdsCredentialsProvider::builder().configure(&config);
    Ok(chain.or_else("instance", instance.imds_client(client.build()).build()))
}

/// Gives the SDK our connections.
#[derive(Clone, Debug)]
struct Connector {
    relay: Relay,
    sts: Option<Url>,
}

impl Connector {
    fn exchange(&self, request: HttpRequest) -> Result<HttpResponse, BoxError> {
        let copy = |body: SdkBody| Bytes::copy_from_slice(body.bytes().unwrap_or_default());
        let mut request = request.try_into_http1x()?.map(copy);
        let host = request.uri().host().unwrap_or_default().to_owned();
        if let Some(sts) =
            self.sts.as_ref().filter(|_| host.starts_with("sts.") || host.starts_with("sts-"))
        {
            // The signature covers the host that the SDK chose.
            let authority = request.uri().authority().map_or(host, ToString::to_string);
            request.headers_mut().insert(http::header::HOST, authority.try_into()?);
            *request.uri_mut() = sts.as_str().parse()?;
        }
        Ok(self.relay.send(request)?.map(SdkBody::from).try_into()?)
    }
}

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            let outcome = tokio::task::spawn_blocking(move || connector.exchange(request)).await;
            outcome.map_err(|error| ConnectorError::io(error.into()))?.map_err(ConnectorError::io)
        })
    }
}
