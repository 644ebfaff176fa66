//! Google Cloud Storage, through its JSON API.

use std::time::Duration;

use http::Method;
use reqsign_core::{Context, ProvideCredential, Signer};
use reqsign_google::{
    Credential, DefaultCredentialProvider, RequestSigner,
    ServiceAccountImpersonationCredentialProvider, ServiceAccountImpersonationGrant,
    ServiceAccountTokenCredentialProvider, StaticCredentialProvider, TokenCredentialProvider,
};
use url::Url;

use crate::exchange::below;
use crate::settings::{parse_url, variable};
use crate::{Answer, Error, Given, Kind, Request, Setting, Settings, Transport, escape, platform};

const CLOUD: &str = "Google Cloud";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const EMULATOR: &str = "STORAGE_EMULATOR_HOST";
/// Impersonation wants to know when a token ends. For one that was given, the server decides.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(3600);

pub const SETTINGS: &[Setting] = &[
    Setting::text("access_token").env(&["GOOGLE_OAUTH_ACCESS_TOKEN"]),
    Setting::text("credentials").env(&["GOOGLE_BACKEND_CREDENTIALS", "GOOGLE_CREDENTIALS"]),
    Setting::text("impersonate_service_account")
        .env(&["GOOGLE_BACKEND_IMPERSONATE_SERVICE_ACCOUNT", "GOOGLE_IMPERSONATE_SERVICE_ACCOUNT"]),
    Setting::new("impersonate_service_account_delegates", Kind::List),
    Setting::text("storage_custom_endpoint")
        .env(&["GOOGLE_BACKEND_STORAGE_CUSTOM_ENDPOINT", "GOOGLE_STORAGE_CUSTOM_ENDPOINT"]),
    Setting::text("universe_domain").env(&["GOOGLE_BACKEND_UNIVERSE_DOMAIN"]),
];

pub struct Session {
    transport: Transport,
    /// Ends in `/storage/v1/`.
    endpoint: Url,
    /// An emulator takes no credentials.
    signer: Option<Signer<Credential>>,
}

impl Session {
    pub fn from_environment() -> Result<Self, Error> {
        Self::new(&Settings::new(&[SETTINGS], &Default::default())?)
    }

    pub fn new(settings: &Settings) -> Result<Self, Error> {
        let transport = Transport::default();
        let emulator = variable(EMULATOR)
            .map(|host| if host.contains("://") { host } else { format!("http://{host}") });
        let endpoint = match (settings.url("storage_custom_endpoint")?, &emulator) {
            (Some(endpoint), _) => endpoint,
            (None, Some(host)) => below(&parse_url(EMULATOR, host)?, "storage/v1/"),
            (None, None) => {
                let domain = settings.text("universe_domain").unwrap_or("googleapis.com");
                parse_url("universe_domain", &format!("https://storage.{domain}/storage/v1/"))?
            }
        };
        let signer = emulator.is_none().then(|| signer(settings, &transport)).transpose()?;
        Ok(Self { transport, endpoint, signer })
    }

    /// Where a bucket's objects are listed.
    pub fn objects_url(&self, bucket: &str) -> Url {
        below(&self.endpoint, &format!("b/{}/o", escape(bucket)))
    }

    pub fn object_url(&self, bucket: &str, name: &str) -> Url {
        below(&self.objects_url(bucket), &escape(name))
    }

    pub fn upload_url(&self, bucket: &str) -> Url {
        let mut url = self.endpoint.clone();
        url.set_path(&format!("/upload/storage/v1/b/{}/o", escape(bucket)));
        url
    }

    /// Every status is an answer; see [`Answer::ok`].
    pub fn send(&self, request: Request) -> Result<Answer, Error> {
        self.transport.send(match &self.signer {
            Some(signer) => platform::sign(CLOUD, signer, request)?,
            None => request,
        })
    }

    pub fn download(&self, bucket: &str, name: &str, limit: u64) -> Result<Vec<u8>, Error> {
        let request = Request::new(Method::GET, self.object_url(bucket, name));
        Ok(self.send(request.query("alt", "media").limit(limit))?.ok()?.body)
    }
}

fn signer(settings: &Settings, transport: &Transport) -> Result<Signer<Credential>, Error> {
    let login = if let Some(token) = settings.text("access_token") {
        Login::Token(TokenCredentialProvider::new(token).with_expires_in(ASSUMED_LIFETIME))
    } else if let Some(text) = settings.path_or_contents("credentials")? {
        serde_json::from_str::<Given>(&text)
            .map_err(|_| Error::setting("credentials", "is neither a file's path nor JSON"))?;
        Login::Key(StaticCredentialProvider::new(text))
    } else {
        Login::Default(DefaultCredentialProvider::new())
    };
    let (context, signer) = (platform::context(transport), RequestSigner::new("storage"));
    let Some(account) = settings.text("impersonate_service_account") else {
        return Ok(Signer::new(context, login, signer));
    };
    let grant = ServiceAccountImpersonationGrant::new(account, [SCOPE])
        .with_delegates(settings.list("impersonate_service_account_delegates"));
    Ok(Signer::new(
        context,
        ServiceAccountImpersonationCredentialProvider::new(login, grant),
        signer,
    ))
}

/// Always ends in an access token: a service account's key is traded for one.
#[derive(Debug)]
enum Login {
    Token(TokenCredentialProvider),
    Key(StaticCredentialProvider),
    Default(DefaultCredentialProvider),
}

impl ProvideCredential for Login {
    type Credential = Credential;

    async fn provide_credential(
        &self,
        context: &Context,
    ) -> reqsign_core::Result<Option<Credential>> {
        let found = match self {
            Self::Token(provider) => provider.provide_credential(context).await?,
            Self::Key(provider) => provider.provide_credential(context).await?,
            Self::Default(provider) => provider.provide_credential(context).await?,
        };
        let found = found.ok_or_else(|| {
            let advice = "none were found; set GOOGLE_CREDENTIALS, or run `gcloud auth application-default login`";
            reqsign_core::Error::credential_invalid(advice)
        })?;
        let Some(account) = found.service_account() else { return Ok(Some(found)) };
        let mut trade =
            ServiceAccountTokenCredentialProvider::new(account.clone()).with_scope(SCOPE);
        if let Some(uri) = account.token_uri() {
            trade = trade.with_token_uri(uri)?;
        }
        trade.provide_credential(context).await
    }
}
