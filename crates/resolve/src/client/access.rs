//! Accounts, tokens, namespaces and the audit trail of one registry.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde::Serialize;
use wardian_package::Host;
use wardian_package::api::{
    AccountChange, AccountList, AuditPage, Identity, IssuedToken, MemberList, Membership,
    NamespaceList, NewAccount, NewNamespace, NewToken, PackagePage, Role, TokenList,
    TrustedIdentity, TrustedIdentityList, Visibility,
};

use super::Registry;
use crate::credentials::Credential;
use crate::{Home, Result};

/// Names go into URLs as they are, so they must have been checked. Text that comes back is the
/// registry's, and not yet safe for a terminal.
pub struct Access(pub(super) Registry);

impl Access {
    pub fn new(home: &Home, host: &Host) -> Result<Self> {
        Registry::new(Credential::load(home, host)?).map(Self)
    }

    pub fn identity(&self) -> Result<Identity> {
        self.0.identity()
    }

    pub fn accounts(&self) -> Result<AccountList> {
        self.0.get("accounts")
    }

    pub fn create_account(&self, new: &NewAccount) -> Result<()> {
        self.change(Method::POST, "accounts", new)
    }

    pub fn change_account(&self, name: &str, change: &AccountChange) -> Result<()> {
        self.change(Method::PATCH, &format!("accounts/{name}"), change)
    }

    pub fn tokens(&self) -> Result<TokenList> {
        self.0.get("tokens")
    }

    pub fn create_token(&self, new: &NewToken) -> Result<IssuedToken> {
        self.0.document(self.0.send(self.0.request(Method::POST, "tokens").json(new))?)
    }

    pub fn revoke_token(&self, account: &str, name: &str) -> Result<()> {
        self.delete(&format!("tokens/{account}/{name}"))
    }

    pub fn namespaces(&self) -> Result<NamespaceList> {
        self.0.get("namespaces")
    }

    pub fn create_namespace(&self, new: &NewNamespace) -> Result<()> {
        self.change(Method::POST, "namespaces", new)
    }

    pub fn set_public(&self, namespace: &str, public: bool) -> Result<()> {
        self.change(Method::PATCH, &format!("namespaces/{namespace}"), &Visibility { public })
    }

    pub fn identities(&self, namespace: &str) -> Result<TrustedIdentityList> {
        self.0.get(&format!("namespaces/{namespace}/identities"))
    }

    pub fn set_identity(&self, namespace: &str, name: &str, jobs: &TrustedIdentity) -> Result<()> {
        self.change(Method::PUT, &format!("namespaces/{namespace}/identities/{name}"), jobs)
    }

    pub fn remove_identity(&self, namespace: &str, name: &str) -> Result<()> {
        self.delete(&format!("namespaces/{namespace}/identities/{name}"))
    }

    /// What this CI job's identity token is traded for.
    pub fn job_token(&self) -> Result<String> {
        self.0.job_token()
    }

    pub fn members(&self, namespace: &str) -> Result<MemberList> {
        self.0.get(&format!("namespaces/{namespace}/members"))
    }

    pub fn set_member(&self, namespace: &str, account: &str, role: Role) -> Result<()> {
        let path = format!("namespaces/{namespace}/members/{account}");
        self.change(Method::PUT, &path, &Membership { role })
    }

    pub fn remove_member(&self, namespace: &str, account: &str) -> Result<()> {
        self.delete(&format!("namespaces/{namespace}/members/{account}"))
    }

    pub fn search(&self, text: &str, after: &str) -> Result<PackagePage> {
        let [text, after] = [text, after].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
        self.0.get(&format!("packages?limit=1000&q={text}&after={after}"))
    }

    pub fn audit(&self, namespace: Option<&str>, after: i64) -> Result<AuditPage> {
        let within = namespace.map(|name| format!("namespaces/{name}/")).unwrap_or_default();
        self.0.get(&format!("{within}audit?limit=1000&after={after}"))
    }

    fn change(&self, method: Method, path: &str, body: &impl Serialize) -> Result<()> {
        self.0.send(self.0.request(method, path).json(body)).map(drop)
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.0.send(self.0.request(Method::DELETE, path)).map(drop)
    }
}
