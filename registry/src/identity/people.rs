//! Signing in through the operator's identity provider: OpenID Connect's code flow.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use openidconnect::core::{CoreAuthenticationFlow, CoreClient};
use openidconnect::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, CsrfToken, EndpointNotSet, EndpointSet,
    HttpRequest, HttpResponse, IssuerUrl, Nonce, OAuth2TokenResponse, PkceCodeChallenge,
    PkceCodeVerifier, RedirectUrl, Scope, TokenResponse,
};
use serde_json::Value;
use url::Url;
use wardian_net::{Http, Repeat};
use wardian_package::api::Role;
use wardian_package::namespace_name;

use super::issuer::{self, Claims, Issuer, Published, issuer_url, refusal};
use crate::error::Result;
use crate::token::Secret;

/// Leaves room for a number, when the name is taken.
const LONGEST_NAME: usize = 56;

#[derive(clap::Args)]
#[group(id = "people")]
pub(super) struct Args {
    /// The OpenID Connect provider that people sign in with [default: they sign in with a token]
    #[arg(long, value_name = "URL", value_parser = issuer_url, requires = "oidc_client_id")]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_ISSUER")]
    oidc_issuer: Option<IssuerUrl>,
    /// What the provider calls the registry
    #[arg(long, value_name = "ID", requires = "oidc_issuer")]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_CLIENT_ID")]
    oidc_client_id: Option<String>,
    /// A file that holds the client's secret, if it has one
    #[arg(long, value_name = "FILE", requires = "oidc_issuer")]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_CLIENT_SECRET_FILE")]
    oidc_client_secret_file: Option<PathBuf>,
    /// What to ask for besides openid; some providers list groups only for the scope groups
    #[arg(long, value_name = "SCOPES", value_delimiter = ',', default_value = "profile,email")]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_SCOPES")]
    oidc_scopes: Vec<String>,
    /// The claim that lists a person's groups
    #[arg(long, value_name = "NAME", default_value = "groups")]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_GROUPS_CLAIM")]
    oidc_groups_claim: String,
    /// What a group's members become: GROUP=admin, or GROUP=NAMESPACE:ROLE; repeat it for more
    #[arg(long, value_name = "GROUP=ROLE", value_parser = mapping, value_delimiter = ';')]
    #[arg(env = "WARDIAN_REGISTRY_OIDC_ROLE", requires = "oidc_issuer")]
    oidc_role: Vec<(String, Gift)>,
}

#[derive(Clone)]
enum Gift {
    Admin,
    Member(String, Role),
}

fn mapping(text: &str) -> anyhow::Result<(String, Gift)> {
    let shape = "write GROUP=admin, or GROUP=NAMESPACE:ROLE with reader, publisher or owner";
    // A group from a directory has `=` in its name.
    let (group, gift) = text.trim().rsplit_once('=').context(shape)?;
    let gift = match gift.split_once(':') {
        None if gift == "admin" => Gift::Admin,
        Some((namespace, role)) if role != "admin" => {
            Gift::Member(namespace_name(namespace)?, role.parse().context(shape)?)
        }
        _ => bail!(shape),
    };
    Ok((group.to_owned(), gift))
}

impl Args {
    pub(super) fn open(&self, origin: Option<&str>) -> anyhow::Result<Option<IdentityProvider>> {
        let (Some(issuer), Some(id)) = (&self.oidc_issuer, &self.oidc_client_id) else {
            return Ok(None);
        };
        let origin = origin.context("--oidc-issuer needs --public-url")?;
        let secret = self.oidc_client_secret_file.as_deref().map(crate::text_file::read);
        Ok(Some(IdentityProvider {
            issuer: Issuer::new(issuer.clone()),
            id: ClientId::new(id.clone()),
            secret: secret.transpose()?.map(|text| ClientSecret::new(text.trim().to_owned())),
            callback: RedirectUrl::new(format!("{origin}{}", IdentityProvider::CALLBACK))?,
            scopes: self.oidc_scopes.iter().cloned().map(Scope::new).collect(),
            groups_claim: self.oidc_groups_claim.clone(),
            gifts: self.oidc_role.clone(),
        }))
    }
}

pub struct IdentityProvider {
    issuer: Issuer,
    id: ClientId,
    secret: Option<ClientSecret>,
    callback: RedirectUrl,
    scopes: Vec<Scope>,
    groups_claim: String,
    gifts: Vec<(String, Gift)>,
}

/// One browser's try at signing in. Its state, nonce and PKCE verifier all come from a secret that
/// the browser keeps, so any replica can finish it, and nothing is stored for a stranger.
pub struct Attempt(pub Secret);

impl Attempt {
    pub fn state(&self) -> String {
        self.0.derive("state")
    }

    fn nonce(&self) -> String {
        self.0.derive("nonce")
    }

    fn verifier(&self) -> PkceCodeVerifier {
        PkceCodeVerifier::new(self.0.derive("verifier"))
    }
}

/// Somebody whom the provider has just vouched for.
pub struct Person {
    pub issuer: String,
    pub subject: String,
    /// Only a suggestion for a new account: people can often choose it themselves.
    pub name: String,
    pub is_admin: bool,
    pub roles: BTreeMap<String, Role>,
}

type Client = CoreClient<EndpointSet, EndpointNotSet, EndpointNotSet, EndpointNotSet, EndpointSet>;

impl IdentityProvider {
    pub const CALLBACK: &str = "/signin/callback";

    pub fn host(&self) -> &str {
        self.issuer.url.url().host_str().unwrap_or_default()
    }

    /// Where to send the browser.
    pub async fn start(&self, attempt: &Attempt) -> Result<Url> {
        let client = self.client(&*self.issuer.published().await?)?;
        let (state, nonce) = (CsrfToken::new(attempt.state()), Nonce::new(attempt.nonce()));
        let flow = CoreAuthenticationFlow::AuthorizationCode;
        let request = client.authorize_url(flow, || state, || nonce);
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&attempt.verifier());
        Ok(request.add_scopes(self.scopes.clone()).set_pkce_challenge(challenge).url().0)
    }

    pub async fn finish(&self, attempt: &Attempt, code: String) -> Result<Person> {
        let published = self.issuer.published().await?;
        let (client, verifier) = (self.client(&published)?, attempt.verifier());
        let redeem = move || {
            let request = client.exchange_code(AuthorizationCode::new(code));
            let tokens = request.set_pkce_verifier(verifier).request(&send)?;
            let identity = tokens.id_token().context("it gave no identity token")?.to_string();
            Ok((identity, tokens.access_token().secret().clone()))
        };
        let (identity, access) = self.issuer.ask(redeem).await?;
        let mut claims = self.issuer.verify(&identity, &self.id).await?;
        if claims.text("nonce") != Some(&attempt.nonce()) {
            return Err(refusal("is from another sign-in"));
        }
        let lacks_groups = !self.gifts.is_empty() && !claims.0.contains_key(&self.groups_claim);
        if lacks_groups || suggested_name(&claims).is_none() {
            claims = self.issuer.ask(move || with_profile(claims, published, &access)).await?;
        }
        self.person(&claims)
    }

    fn person(&self, claims: &Claims) -> Result<Person> {
        let groups = match claims.0.get(&self.groups_claim) {
            Some(Value::Array(groups)) => groups.as_slice(),
            one => one.map_or(&[][..], std::slice::from_ref),
        };
        let (mut is_admin, mut roles) = (false, BTreeMap::new());
        for (_, gift) in self.gifts.iter().filter(|(name, _)| groups.iter().any(|it| it == name)) {
            match gift {
                Gift::Admin => is_admin = true,
                Gift::Member(namespace, role) => {
                    let held = roles.entry(namespace.clone()).or_insert(*role);
                    *held = (*held).max(*role);
                }
            }
        }
        Ok(Person {
            issuer: self.issuer.url.as_str().to_owned(),
            subject: claims.required("sub")?.to_owned(),
            name: suggested_name(claims).unwrap_or_else(|| "user".into()),
            is_admin,
            roles,
        })
    }

    fn client(&self, Published { endpoints, .. }: &Published) -> Result<Client> {
        let urls = endpoints.authorization_endpoint.clone().zip(endpoints.token_endpoint.clone());
        let (authorize, token) =
            urls.ok_or_else(|| self.issuer.failed(anyhow!("it offers no code flow")))?;
        let methods = endpoints.token_endpoint_auth_methods_supported.as_ref();
        let takes_basic =
            methods.is_none_or(|all| all.iter().any(|it| it == "client_secret_basic"));
        let client = CoreClient::new(self.id.clone(), self.issuer.url.clone(), Default::default())
            .set_auth_uri(authorize)
            .set_token_uri(token)
            .set_redirect_uri(self.callback.clone())
            .set_auth_type(if takes_basic { AuthType::BasicAuth } else { AuthType::RequestBody });
        Ok(self.secret.clone().into_iter().fold(client, Client::set_client_secret))
    }
}

/// Some providers keep names and groups out of the identity token.
fn with_profile(claims: Claims, issuer: Arc<Published>, access: &str) -> anyhow::Result<Claims> {
    let Some(url) = &issuer.endpoints.userinfo_endpoint else { return Ok(claims) };
    let mut profile: Claims = issuer::get(url, Some(access))?;
    ensure!(profile.text("sub") == claims.text("sub"), "{url} describes somebody else");
    profile.0.extend(claims.0);
    Ok(profile)
}

fn suggested_name(claims: &Claims) -> Option<String> {
    ["preferred_username", "email"].into_iter().find_map(|claim| {
        let kept = |c: &char| c.is_ascii_alphanumeric() || "-_.@+".contains(*c);
        let name = claims.text(claim)?.chars().skip_while(|c| !c.is_ascii_alphanumeric());
        let name = String::from_iter(name.filter(kept).take(LONGEST_NAME));
        (!name.is_empty()).then(|| name.to_ascii_lowercase())
    })
}

fn send(request: HttpRequest) -> std::io::Result<HttpResponse> {
    let exchange = || {
        let (head, body) = request.into_parts();
        let request = Http::shared().request(head.method, &head.uri.to_string().parse()?)?;
        let request = request.headers(head.headers).body(body).timeout(issuer::TIMEOUT);
        let response = wardian_net::send(request, Repeat::Never)?;
        let mut answer = HttpResponse::default();
        (*answer.status_mut(), *answer.headers_mut()) =
            (response.status(), response.headers().clone());
        *answer.body_mut() = wardian_net::read(response, issuer::DOCUMENT_BYTES)?;
        anyhow::Ok(answer)
    };
    exchange().map_err(std::io::Error::other)
}
