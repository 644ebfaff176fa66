//! A namespace's webhooks.

use reqwest::Method;
use wardian_package::api::{DeliveryList, NewWebhook, WebhookList, WebhookSecret};

use super::access::Access;
use crate::Result;

impl Access {
    pub fn webhooks(&self, namespace: &str) -> Result<WebhookList> {
        self.0.get(&format!("namespaces/{namespace}/webhooks"))
    }

    pub fn create_webhook(&self, namespace: &str, new: &NewWebhook) -> Result<WebhookSecret> {
        let request = self.0.request(Method::POST, &format!("namespaces/{namespace}/webhooks"));
        self.0.document(self.0.send(request.json(new))?)
    }

    pub fn delete_webhook(&self, namespace: &str, name: &str) -> Result<()> {
        self.order(Method::DELETE, namespace, name)
    }

    pub fn ping_webhook(&self, namespace: &str, name: &str) -> Result<()> {
        self.order(Method::POST, namespace, &format!("{name}/ping"))
    }

    pub fn deliveries(&self, namespace: &str, name: &str) -> Result<DeliveryList> {
        self.0.get(&format!("namespaces/{namespace}/webhooks/{name}/deliveries"))
    }

    pub fn retry_delivery(&self, namespace: &str, name: &str, id: &str) -> Result<()> {
        self.order(Method::POST, namespace, &format!("{name}/deliveries/{id}/retry"))
    }

    fn order(&self, method: Method, namespace: &str, path: &str) -> Result<()> {
        let path = format!("namespaces/{namespace}/webhooks/{path}");
        self.0.send(self.0.request(method, &path)).map(drop)
    }
}
