//! Accounts, tokens, namespaces and the audit trail. Times are seconds since the Unix epoch.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::ParseError;

/// What somebody may do. Each role includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Reader,
    Publisher,
    /// Decides a namespace's members, keys and visibility.
    Owner,
    /// Owns every namespace, starts new ones, and manages accounts.
    Admin,
}

impl Role {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Publisher => "publisher",
            Self::Owner => "owner",
            Self::Admin => "admin",
        }
    }
}

impl FromStr for Role {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let advice = "write reader, publisher, owner or admin";
        [Self::Reader, Self::Publisher, Self::Owner, Self::Admin]
            .into_iter()
            .find(|role| role.as_str() == text)
            .ok_or_else(|| ParseError::new(text, "a role", advice))
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.as_str())
    }
}

/// Whom a token stands for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    /// The account.
    pub name: String,
    /// The most that the token can do in any namespace.
    pub role: Role,
}

/// A person or a service.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Account {
    pub name: String,
    pub admin: bool,
    pub disabled: bool,
}

impl Account {
    pub fn standing(&self) -> &'static str {
        match self {
            Self { disabled: true, .. } => "disabled",
            Self { admin: true, .. } => "admin",
            Self { .. } => "ordinary",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AccountList {
    pub accounts: Vec<Account>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewAccount {
    pub name: String,
    #[serde(default)]
    pub admin: bool,
}

/// What is left out stays as it is.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AccountChange {
    pub admin: Option<bool>,
    /// Disabling also revokes the account's tokens and ends its memberships.
    pub disabled: Option<bool>,
}

/// All about a token but its secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Token {
    pub account: String,
    pub name: String,
    /// The most that it may do, whatever its account may.
    pub role: Role,
    /// The namespaces that it is confined to. Empty for all.
    pub namespaces: BTreeSet<String>,
    pub created_at: i64,
    pub expires_at: Option<i64>,
}

impl Token {
    /// Its namespaces, in words.
    pub fn reach(&self) -> String {
        let names = Vec::from_iter(self.namespaces.iter().map(String::as_str));
        if names.is_empty() { "any namespace".to_owned() } else { names.join(", ") }
    }

    pub fn reaches(&self, namespace: &str) -> bool {
        self.namespaces.is_empty() || self.namespaces.contains(namespace)
    }

    /// Whether this token's role and namespaces include all of the other's.
    pub fn covers(&self, other: &Self) -> bool {
        let is_within =
            !other.namespaces.is_empty() && other.namespaces.is_subset(&self.namespaces);
        self.role >= other.role && (self.namespaces.is_empty() || is_within)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TokenList {
    pub tokens: Vec<Token>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    /// The caller's own, unless an admin names another.
    pub account: Option<String>,
    pub role: Role,
    #[serde(default)]
    pub namespaces: BTreeSet<String>,
    /// In seconds. Without it, 90 days, or as long as the caller's token if that is less.
    pub lifetime: Option<u32>,
}

/// The only time that a token's secret is shown. It has no `Debug`, so it cannot be logged.
#[derive(Clone, Serialize, Deserialize)]
pub struct IssuedToken {
    pub secret: String,
    pub token: Token,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Namespace {
    pub name: String,
    pub public: bool,
    /// The caller's role in it.
    pub role: Option<Role>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct NamespaceList {
    pub namespaces: Vec<Namespace>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewNamespace {
    pub name: String,
    /// The account that owns it at first. Without it, the caller's.
    pub owner: Option<String>,
    #[serde(default)]
    pub public: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Visibility {
    pub public: bool,
}

/// The role of each account in a namespace.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MemberList {
    pub members: BTreeMap<String, Role>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Membership {
    pub role: Role,
}

/// Events, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditPage {
    pub events: Vec<AuditEvent>,
    /// The `after` of the next page, if there is one.
    pub next: Option<i64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AuditEvent {
    /// Rises in the order in which the changes took effect.
    pub id: i64,
    pub at: i64,
    /// `ACCOUNT/TOKEN`, or `operator` for a command that worked on the database directly.
    pub actor: String,
    pub action: String,
    pub namespace: Option<String>,
    pub subject: String,
    pub detail: String,
}

/// Checks the name of an account or a token, and puts it in lower case.
pub fn handle(text: &str, what: &'static str) -> Result<String, ParseError> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.@+".contains(c);
    let starts_well = text.starts_with(|c: char| c.is_ascii_alphanumeric());
    if starts_well && text.len() <= 64 && text.chars().all(is_allowed) {
        return Ok(text.to_ascii_lowercase());
    }
    let advice = "use up to 64 ASCII letters, digits and -_.@+, starting with a letter or digit";
    Err(ParseError::new(text, what, advice))
}
