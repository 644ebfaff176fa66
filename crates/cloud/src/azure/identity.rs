//! Logging in to Entra ID, by the first way that the settings allow.

use std::process::{Command, Stdio};

use http::Method;
use reqsign_azure_storage::{
    AzureCliCredentialProvider, ClientCertificateCredentialProvider,
    ClientSecretCredentialProvider, Credential, ImdsCredentialProvider, RequestSigner,
    WorkloadIdentityCredentialProvider,
};
use reqsign_core::{Context, Env, OsEnv, ProvideCredential, Signer, StaticEnv};

use super::{CLOUD, text_at};
use crate::settings::variable;
use crate::{Error, Request, Settings, Transport, platform};

const NONE_FOUND: &str = "set access_key, sas_token, client_secret, client_certificate_path, \
                          use_oidc or use_msi, or allow use_cli";

pub fn signer(
    settings: &Settings,
    transport: &Transport,
    login: &str,
    audience: &str,
) -> Result<Signer<Credential>, Error> {
    // reqsign takes the identity from these variables, whichever way it logs in.
    let mut envs = OsEnv.vars();
    let client = settings.text_or_file("client_id", "client_id_file_path")?;
    envs.extend(client.map(|id| ("AZURE_CLIENT_ID".into(), id)));
    envs.extend(settings.text("tenant_id").map(|id| ("AZURE_TENANT_ID".into(), id.into())));
    envs.insert("AZURE_AUTHORITY_HOST".into(), login.trim_end_matches('/').into());
    let context =
        platform::context(transport).with_env(StaticEnv { home_dir: OsEnv.home_dir(), envs });
    let scope = format!("{audience}/.default");

    Ok(if settings.has("client_certificate") || settings.has("client_certificate_path") {
        let provider = ClientCertificateCredentialProvider::new().with_scope(scope);
        bearer(context, provider.with_certificate_path(pem_certificate(settings)?))
    } else if let Some(secret) =
        settings.text_or_file("client_secret", "client_secret_file_path")?
    {
        bearer(
            context,
            ClientSecretCredentialProvider::new().with_client_secret(secret).with_scope(scope),
        )
    } else if settings.flag("use_oidc") || settings.flag("use_aks_workload_identity") {
        bearer(
            context,
            Federated { settings: settings.clone(), transport: transport.clone(), scope },
        )
    } else if settings.flag("use_msi") {
        let provider = ImdsCredentialProvider::new().with_resource(audience);
        bearer(
            context,
            settings
                .text("msi_endpoint")
                .into_iter()
                .fold(provider, |it, url| it.with_endpoint(url)),
        )
    } else if settings.flag_or("use_cli", true) {
        let provider = AzureCliCredentialProvider::new().with_resource(audience);
        bearer(
            context,
            settings.text("tenant_id").into_iter().fold(provider, |it, id| it.with_tenant_id(id)),
        )
    } else {
        return Err(Error::Credentials { cloud: CLOUD, cause: NONE_FOUND.into() });
    })
}

fn bearer(
    context: Context,
    provider: impl ProvideCredential<Credential = Credential>,
) -> Signer<Credential> {
    Signer::new(context, provider, RequestSigner::bearer())
}

fn pem_certificate(settings: &Settings) -> Result<&str, Error> {
    const PATH: &str = "client_certificate_path";
    let is_pem =
        |path: &&str| std::fs::read_to_string(path).is_ok_and(|text| text.contains("-----BEGIN"));
    settings.text(PATH).filter(is_pem).ok_or_else(|| {
        let problem = "must name a PEM file with the certificate and its key; Wardian does not read \
                       PKCS#12. Convert it with `openssl pkcs12 -in FILE.pfx -out FILE.pem -nodes`";
        Error::setting(PATH, problem)
    })
}

pub fn subscription(settings: &Settings) -> Result<String, Error> {
    let from_cli = || {
        let arguments = ["account", "show", "--query", "id", "--output", "tsv"];
        let output = Command::new("az").args(arguments).stdin(Stdio::null()).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into())
    };
    let given = settings
        .text("subscription_id")
        .map(String::from)
        .or_else(|| variable("AZURE_SUBSCRIPTION_ID"));
    (given.or_else(|| settings.flag_or("use_cli", true).then(from_cli)?)).ok_or_else(|| {
        Error::setting("subscription_id", "is required, unless you have run `az login`")
    })
}

/// Trades a CI system's or a cluster's token. Those are short-lived, so each login gets a new one.
struct Federated {
    settings: Settings,
    transport: Transport,
    scope: String,
}

impl Federated {
    fn token(&self) -> Result<String, Error> {
        let settings = &self.settings;
        if let Some(token) = settings.text_or_file("oidc_token", "oidc_token_file_path")? {
            return Ok(token);
        }
        let url = settings.url("oidc_request_url")?.ok_or_else(|| {
            Error::setting("use_oidc", "needs oidc_token, oidc_token_file_path or oidc_request_url")
        })?;
        let has_audience = url.query_pairs().any(|(name, _)| name == "audience");
        let (request, field) = match settings.text("ado_service_connection_id") {
            Some(id) => {
                let request = Request::new(Method::POST, url).body("application/json", "");
                (request.query("api-version", "7.1").query("serviceConnectionId", id), "/oidcToken")
            }
            None if has_audience => (Request::new(Method::GET, url), "/value"),
            None => (Request::new(Method::GET, url).query("audience", self.audience()), "/value"),
        };
        let bearer = format!("Bearer {}", settings.required("oidc_request_token")?);
        text_at(&self.transport.send(request.header("authorization", bearer))?.ok()?.json()?, field)
    }

    fn audience(&self) -> &'static str {
        match self.settings.text("environment") {
            Some("china") => "api://AzureADTokenExchangeChina",
            Some(name) if name == "dod" || name.starts_with("usgov") => {
                "api://AzureADTokenExchangeUSGov"
            }
            _ => "api://AzureADTokenExchange",
        }
    }
}

impl std::fmt::Debug for Federated {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Federated")
    }
}

impl ProvideCredential for Federated {
    type Credential = Credential;

    async fn provide_credential(
        &self,
        context: &Context,
    ) -> reqsign_core::Result<Option<Credential>> {
        let token =
            self.token().map_err(|error| reqsign_core::Error::config_invalid(error.to_string()))?;
        let provider = WorkloadIdentityCredentialProvider::new().with_subject_token(token);
        provider.with_scope(&self.scope).provide_credential(context).await
    }
}
