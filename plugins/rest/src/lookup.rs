//! The `rest_object` data source.

use wardian_sdk::validators::require;
use wardian_sdk::{Context, DataSource, Draft, Dynamic, Result, Schema};

use crate::api::{Api, Body, Headers, no_credentials};
use crate::path;

/// Reads one JSON document.
#[derive(Schema)]
pub struct Lookup {
    /// Its path, with any query.
    #[wardian(validate = path::validate)]
    path: String,
    /// Fills `{id}` in the path.
    #[wardian(validate = path::validate_id)]
    id: Option<String>,
    /// Any other method must be listed under `plan_requests` in `wardian.toml`.
    #[wardian(default = "GET")]
    method: String,
    /// Sent as JSON.
    body: Option<Dynamic>,
    /// Headers besides the provider's.
    #[wardian(validate = no_credentials)]
    headers: Headers,
    /// The field of the answer that holds the document.
    envelope: Option<String>,
    /// The document.
    #[wardian(computed)]
    output: Option<Dynamic>,
}

impl DataSource for Lookup {
    type Provider = Api;
    const TYPE_NAME: &str = "rest_object";

    fn validate(config: &Draft<Self>) -> Result {
        let Some(path) = config.get(Self::PATH) else { return Ok(()) };
        let is_unused = config.get(Self::ID).is_some() && !path.contains(path::ID);
        require(!is_unused, || "must have {id} where the \"id\" goes")
            .map_err(|problem| problem.at(Self::PATH))
    }

    fn read(&mut self, context: &mut Context<Api>) -> Result {
        let client = context.provider.client(&self.headers);
        let path = path::fill(&self.path, self.id.as_deref().unwrap_or_default());
        let url = client.url(&path.map_err(|problem| problem.at(Self::ID))?);
        let body = self.body.as_ref().map(|body| Body::json(body.value.clone()));
        let answer = client.read(&self.method, url, body)?.succeeded()?;
        self.output = Some(plugin_json::dynamic(answer.json(self.envelope.as_deref())?));
        Ok(())
    }
}
