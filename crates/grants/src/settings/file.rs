//! `wardian.toml` as it is written.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use toml::Spanned;

use super::Grant;
use crate::Capabilities;
use crate::http::{HttpSettings, PlanRequest, Rate, Secret, SecretKey, Tls, WebOrigin};
use crate::limits::LimitsTable;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct File {
    pub(super) signers: Option<BTreeMap<Spanned<String>, Vec<String>>>,
    pub(super) providers: BTreeMap<Spanned<String>, Table>,
    pub(super) modules: BTreeMap<Spanned<String>, Table>,
    pub(super) project: Option<Spanned<Capabilities>>,
    pub(super) allow_unconfined: Option<Spanned<bool>>,
    policies: Option<toml::Value>,
    exceptions: Option<toml::Value>,
    approvers: Option<toml::Value>,
    approvals: Option<toml::Value>,
    history: Option<toml::Value>,
    usage: Option<toml::Value>,
    /// `wardian bump` looks for the nearest file that has this.
    #[serde(rename = "bump")]
    _bump: IgnoredAny,
}

impl File {
    pub(super) fn take_sections(&mut self) -> toml::Table {
        let sections = [
            ("policies", &mut self.policies),
            ("exceptions", &mut self.exceptions),
            ("approvers", &mut self.approvers),
            ("approvals", &mut self.approvals),
            ("history", &mut self.history),
            ("usage", &mut self.usage),
        ];
        sections.into_iter().filter_map(|(name, it)| Some((name.into(), it.take()?))).collect()
    }
}

/// A [`Grant`] as it is written. Serde cannot both flatten a struct and refuse unknown keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Table {
    hosts: Vec<String>,
    read: Vec<String>,
    write: Vec<String>,
    env: Vec<String>,
    exec: Option<bool>,
    pub(super) builtin: Option<bool>,
    remote_state: bool,
    provider_blocks: bool,
    secrets: BTreeMap<SecretKey, Secret>,
    tls: BTreeMap<WebOrigin, Tls>,
    rates: BTreeMap<WebOrigin, Rate>,
    plan_requests: Vec<PlanRequest>,
    pub(super) limits: Option<LimitsTable>,
}

impl From<Table> for Grant {
    fn from(table: Table) -> Self {
        let Table { hosts, read, write, env, remote_state, provider_blocks, .. } = table;
        let Table { secrets, tls, rates, plan_requests, limits, .. } = table;
        let (exec, declines_exec) = (table.exec == Some(true), table.exec == Some(false));
        let capabilities =
            Capabilities { hosts, read, write, env, exec, remote_state, provider_blocks };
        let http = HttpSettings { secrets, tls, rates, plan_requests };
        let declines_builtin = table.builtin == Some(false);
        Self { capabilities, http, limits, declines_exec, declines_builtin }
    }
}
