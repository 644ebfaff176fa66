//! Who is asking, and what they may do.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use wardian_package::api::{Identity, Role, Token};

/// Begins the account of each repository whose CI jobs have had a token. No other can have a colon.
pub const JOB_ACCOUNTS: &str = "ci:";

/// The holder of a token that has not been revoked. Cheap to clone.
#[derive(Clone)]
pub struct Caller(Arc<Rights>);

pub struct Rights {
    pub token_id: i64,
    pub account_id: i64,
    pub account: String,
    pub is_admin_account: bool,
    pub memberships: BTreeMap<String, Role>,
    pub token: Token,
}

impl From<Rights> for Caller {
    fn from(rights: Rights) -> Self {
        Self(Arc::new(rights))
    }
}

impl Deref for Caller {
    type Target = Rights;

    fn deref(&self) -> &Rights {
        &self.0
    }
}

impl Rights {
    /// The lesser of what the account and the token may do in a namespace, named in lower case.
    pub fn role_in(&self, namespace: &str) -> Option<Role> {
        let role = self.admin_role().or_else(|| self.memberships.get(namespace).copied())?;
        self.token.reaches(namespace).then_some(role.min(self.token.role))
    }

    pub fn is_admin(&self) -> bool {
        self.is_admin_account && self.token.role == Role::Admin
    }

    pub fn is_job(&self) -> bool {
        self.account.starts_with(JOB_ACCOUNTS)
    }

    pub fn identity(&self) -> Identity {
        let roles = self.memberships.keys().filter_map(|namespace| self.role_in(namespace));
        let role = self.admin_role().or(roles.max()).unwrap_or(Role::Reader).min(self.token.role);
        Identity { name: self.account.clone(), role }
    }

    fn admin_role(&self) -> Option<Role> {
        self.is_admin_account.then_some(Role::Admin)
    }
}
