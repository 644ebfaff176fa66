//! Azure Blob Storage.

mod identity;

use std::sync::OnceLock;
use std::time::Duration;

use http::Method;
use reqsign_azure_storage::{Credential, RequestSigner, StaticCredentialProvider};
use reqsign_core::Signer;
use serde_json::Value as Json;
use url::Url;

use crate::exchange::below;
use crate::settings::{parse_url, variable};
use crate::{
    Answer, Error, Kind, Request, Setting, Settings, Transport, escape, escape_path, platform,
};

const CLOUD: &str = "Azure";
const API_VERSION: &str = "2021-12-02";
const STORAGE_AUDIENCE: &str = "https://storage.azure.com";
/// For emulators, whose address no stock setting can give.
const BLOB_ENDPOINT: &str = "WARDIAN_AZURE_BLOB_ENDPOINT";

pub const SETTINGS: &[Setting] = &[
    Setting::text("storage_account_name"),
    Setting::text("resource_group_name"),
    Setting::text("subscription_id").env(&["ARM_SUBSCRIPTION_ID"]),
    Setting::text("environment").env(&["ARM_ENVIRONMENT"]),
    Setting::text("metadata_host").env(&["ARM_METADATA_HOST", "ARM_METADATA_HOSTNAME"]),
    Setting::new("timeout_seconds", Kind::Count).env(&["ARM_TIMEOUT_SECONDS"]),
    Setting::text("access_key").env(&["ARM_ACCESS_KEY"]),
    Setting::text("sas_token").env(&["ARM_SAS_TOKEN"]),
    Setting::flag("use_azuread_auth").env(&["ARM_USE_AZUREAD"]),
    Setting::text("tenant_id").env(&["ARM_TENANT_ID"]),
    Setting::text("client_id").env(&["ARM_CLIENT_ID"]),
    Setting::text("client_id_file_path").env(&["ARM_CLIENT_ID_FILE_PATH"]),
    Setting::text("client_secret").env(&["ARM_CLIENT_SECRET"]),
    Setting::text("client_secret_file_path").env(&["ARM_CLIENT_SECRET_FILE_PATH"]),
    Setting::text("client_certificate").env(&["ARM_CLIENT_CERTIFICATE"]),
    Setting::text("client_certificate_password").env(&["ARM_CLIENT_CERTIFICATE_PASSWORD"]),
    Setting::text("client_certificate_path").env(&["ARM_CLIENT_CERTIFICATE_PATH"]),
    Setting::flag("use_oidc").env(&["ARM_USE_OIDC"]),
    Setting::text("oidc_token").env(&["ARM_OIDC_TOKEN"]),
    Setting::text("oidc_token_file_path")
        .env(&["ARM_OIDC_TOKEN_FILE_PATH", "AZURE_FEDERATED_TOKEN_FILE"]),
    Setting::text("oidc_request_url").env(&[
        "ARM_OIDC_REQUEST_URL",
        "ACTIONS_ID_TOKEN_REQUEST_URL",
        "SYSTEM_OIDCREQUESTURI",
    ]),
    Setting::text("oidc_request_token").env(&[
        "ARM_OIDC_REQUEST_TOKEN",
        "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
        "SYSTEM_ACCESSTOKEN",
    ]),
    Setting::text("ado_service_connection_id").env(&[
        "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
        "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
        "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
    ]),
    Setting::flag("use_aks_workload_identity").env(&["ARM_USE_AKS_WORKLOAD_IDENTITY"]),
    Setting::flag("use_msi").env(&["ARM_USE_MSI"]),
    Setting::text("msi_endpoint").env(&["ARM_MSI_ENDPOINT"]),
    Setting::flag("use_cli").env(&["ARM_USE_CLI"]),
];

/// One storage account.
pub struct Session {
    settings: Settings,
    transport: Transport,
    account: String,
    connection: OnceLock<Result<Connection, Error>>,
}

struct Connection {
    endpoint: Url,
    signer: Signer<Credential>,
}

/// The addresses of one of Azure's clouds.
struct Environment {
    login: String,
    manager: String,
    manager_audience: String,
    storage_suffix: String,
}

impl Session {
    pub fn new(settings: &Settings) -> Result<Self, Error> {
        settings.exclusive("environment", "metadata_host")?;
        let account = settings.required("storage_account_name")?.to_owned();
        if !account.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit()) {
            return Err(Error::setting("storage_account_name", "may hold only a-z and digits"));
        }
        let mut transport = Transport::default();
        let seconds = settings.count("timeout_seconds").filter(|seconds| *seconds > 0);
        transport.timeout = seconds.map(|seconds| Duration::from_secs(seconds.into()));
        Ok(Self { settings: settings.clone(), transport, account, connection: OnceLock::new() })
    }

    /// `path` is a container, or a container and a blob's name.
    pub fn request(&self, method: Method, path: &str) -> Result<Request, Error> {
        let url = below(&self.connection()?.endpoint, &escape_path(path));
        Ok(Request::new(method, url).header("x-ms-version", API_VERSION))
    }

    /// Every status is an answer; see [`Answer::ok`].
    pub fn send(&self, mut request: Request) -> Result<Answer, Error> {
        if request.method == Method::PUT {
            request.headers.insert(http::header::CONTENT_LENGTH, request.body.len().into());
        }
        self.transport.send(platform::sign(CLOUD, &self.connection()?.signer, request)?)
    }

    fn connection(&self) -> Result<&Connection, Error> {
        self.connection.get_or_init(|| self.connect()).as_ref().map_err(Error::clone)
    }

    fn connect(&self) -> Result<Connection, Error> {
        let Self { settings, transport, account, .. } = self;
        let environment = self.environment()?;
        let endpoint = match variable(BLOB_ENDPOINT) {
            Some(endpoint) => parse_url(BLOB_ENDPOINT, &endpoint)?,
            None => {
                parse_url("environment", &format!("{account}.blob.{}", environment.storage_suffix))?
            }
        };
        let fixed = |credential| {
            Signer::new(platform::context(transport), credential, RequestSigner::new())
        };
        let signer = if let Some(key) = settings.text("access_key") {
            fixed(StaticCredentialProvider::new_shared_key(account, key))
        } else if let Some(token) = settings.text("sas_token") {
            fixed(StaticCredentialProvider::new_sas_token(token.trim_start_matches('?')))
        } else if settings.flag("use_azuread_auth") {
            identity::signer(settings, transport, &environment.login, STORAGE_AUDIENCE)?
        } else {
            fixed(StaticCredentialProvider::new_shared_key(account, &self.fetch_key(&environment)?))
        };
        Ok(Connection { endpoint, signer })
    }

    fn environment(&self) -> Result<Environment, Error> {
        if let Some(host) = self.settings.url("metadata_host")? {
            let request = Request::new(Method::GET, below(&host, "metadata/endpoints"));
            let found: Json =
                self.transport.send(request.query("api-version", "2023-11-01"))?.ok()?.json()?;
            return Ok(Environment {
                login: text_at(&found, "/authentication/loginEndpoint")?,
                manager: text_at(&found, "/resourceManager")?,
                manager_audience: text_at(&found, "/authentication/audiences/0")?,
                storage_suffix: text_at(&found, "/suffixes/storage")?,
            });
        }
        let (login, manager, suffix) = match self.settings.text("environment").unwrap_or("public") {
            "public" | "global" | "canary" => ("microsoftonline.com", "azure.com", "windows.net"),
            "usgovernment" | "usgovernmentl4" | "usgovernmentl5" | "dod" => {
                ("microsoftonline.us", "usgovcloudapi.net", "usgovcloudapi.net")
            }
            "china" => ("chinacloudapi.cn", "chinacloudapi.cn", "chinacloudapi.cn"),
            _ => {
                return Err(Error::setting("environment", "must be public, usgovernment or china"));
            }
        };
        Ok(Environment {
            login: format!("https://login.{login}"),
            manager: format!("https://management.{manager}"),
            manager_audience: format!("https://management.{manager}"),
            storage_suffix: format!("core.{suffix}"),
        })
    }

    /// Asks the resource manager for the account's key, as stock clients do by default.
    fn fetch_key(&self, environment: &Environment) -> Result<String, Error> {
        let Self { settings, transport, account, .. } = self;
        let group = settings.text("resource_group_name").ok_or_else(|| {
            let problem = "is required, unless access_key, sas_token or use_azuread_auth is set";
            Error::setting("resource_group_name", problem)
        })?;
        let signer = identity::signer(
            settings,
            transport,
            &environment.login,
            &environment.manager_audience,
        )?;
        let path = format!(
            "subscriptions/{}/resourceGroups/{}/providers/Microsoft.Storage/storageAccounts/{account}/listKeys",
            escape(&identity::subscription(settings)?),
            escape(group),
        );
        let url = below(&parse_url("metadata_host", &environment.manager)?, &path);
        let request = Request::new(Method::POST, url).query("api-version", "2023-05-01");
        let keys =
            transport.send(platform::sign(CLOUD, &signer, request)?)?.ok().map_err(|error| {
                Error::Credentials {
                    cloud: CLOUD,
                    cause: format!("cannot list the account's keys: {error}"),
                }
            })?;
        text_at(&keys.json()?, "/keys/0/value")
    }
}

fn text_at(json: &Json, pointer: &str) -> Result<String, Error> {
    let text = json.pointer(pointer).and_then(Json::as_str).map(String::from);
    text.ok_or_else(|| Error::Garbled(format!("it has no {pointer}")))
}
