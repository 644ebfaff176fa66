//! What a namespace's people do after publishing: marking versions, and looking after keys.

use reqwest::Method;
use serde::Serialize;
use wardian_package::api::{
    KeyEnd, KeyList, Mark, NamespaceList, Notice, Reason, Role, Unvouched, UnvouchedList,
};
use wardian_package::{Envelope, PackageName, PublicKey, Version};

use super::{Registry, package_path};
use crate::Result;

impl Registry {
    /// Sets a mark, or with `None` lifts it.
    pub(crate) fn mark(
        &self,
        (package, version): (&PackageName, &Version),
        mark: Mark,
        notice: Option<&Notice>,
    ) -> Result<()> {
        let path = format!("{}/{version}/{mark}", package_path(package));
        match notice {
            Some(notice) => self.tell(Method::PUT, &path, notice),
            None => self.send(self.request(Method::DELETE, &path)).map(drop),
        }
    }

    pub(crate) fn countersign(
        &self,
        (package, version): (&PackageName, &Version),
        envelope: &Envelope,
    ) -> Result<()> {
        let path = format!("{}/{version}/signatures", package_path(package));
        self.tell(Method::POST, &path, envelope)
    }

    /// `None` in a namespace that does not exist, or that the token has no role in.
    pub(crate) fn role_in(&self, namespace: &str) -> Result<Option<Role>> {
        let NamespaceList { namespaces } = self.get("namespaces")?;
        Ok(namespaces.into_iter().find(|it| it.name == namespace).and_then(|it| it.role))
    }

    pub(crate) fn keys(&self, namespace: &str) -> Result<KeyList> {
        self.get(&format!("namespaces/{namespace}/keys"))
    }

    pub(crate) fn unvouched(&self, namespace: &str) -> Result<Vec<Unvouched>> {
        let list: UnvouchedList = self.get(&format!("namespaces/{namespace}/unvouched"))?;
        Ok(list.releases)
    }

    pub(crate) fn register_key(&self, namespace: &str, key: PublicKey) -> Result<()> {
        let path = format!("namespaces/{namespace}/keys/{key}");
        self.send(self.request(Method::PUT, &path)).map(drop)
    }

    pub(crate) fn endorse(&self, namespace: &str, endorsement: &Envelope) -> Result<()> {
        self.tell(Method::POST, &format!("namespaces/{namespace}/endorsements"), endorsement)
    }

    pub(crate) fn end_key(
        &self,
        (namespace, key): (&str, PublicKey),
        end: KeyEnd,
        reason: &Reason,
    ) -> Result<()> {
        self.tell(Method::PUT, &format!("namespaces/{namespace}/keys/{key}/{end}"), reason)
    }

    fn tell(&self, method: Method, path: &str, body: &impl Serialize) -> Result<()> {
        self.send(self.request(method, path).json(body)).map(drop)
    }
}
