//! The `rest_object` resource: its arguments, plans and imports.

mod remote;

use wardian_sdk::validators::at_least;
use wardian_sdk::{
    Context, Draft, Dynamic, Plan, Presence, Problem, Resource, Result, Schema, Value,
};

use crate::api::{Api, Headers, no_credentials};
use crate::waiting::{Operation, Status};
use crate::{document, path};

/// The private bytes of an object that has been imported, and has not yet met its configuration.
/// Those of an object whose id is not known yet are the URL of the operation that makes it.
const IMPORTED: &[u8] = b"imported";

/// An object in a JSON API.
#[derive(Schema)]
pub struct Object {
    /// Where the object is created, such as `/users`. A change replaces it.
    #[wardian(validate = path::validate)]
    path: String,
    /// The fields to set, sent as JSON.
    body: Option<Dynamic>,
    /// The object's id, if you choose it. Otherwise it comes from the server.
    #[wardian(optional, computed, stable, replace, validate = path::validate_id)]
    id: String,
    /// The field of the new object that holds its id.
    #[wardian(default = "id")]
    id_field: String,
    /// Where the object is. The default is `path`, then `/{id}` unless it has that already.
    #[wardian(validate = path::validate)]
    object_path: Option<String>,
    /// Where updates go, if not to `object_path`.
    #[wardian(validate = path::validate)]
    update_path: Option<String>,
    /// Where the deletion goes, if not to `object_path`.
    #[wardian(validate = path::validate)]
    delete_path: Option<String>,
    /// The method that creates.
    #[wardian(default = "POST")]
    create_method: String,
    /// The method that reads. Any but GET must be listed under `plan_requests` in `wardian.toml`.
    #[wardian(default = "GET")]
    read_method: String,
    /// The method that updates.
    #[wardian(default = "PUT")]
    update_method: String,
    /// The method that deletes.
    #[wardian(default = "DELETE")]
    delete_method: String,
    /// Whether an update sends only what changed. The default is true for PATCH.
    merge_patch: Option<bool>,
    /// Headers besides the provider's.
    #[wardian(validate = no_credentials)]
    headers: Headers,
    /// The field of each answer that holds the object.
    envelope: Option<String>,
    /// The field of each request that holds the body.
    request_envelope: Option<String>,
    /// Fields of the body whose change replaces the object.
    replace_fields: Option<Vec<String>>,
    /// Fields to drop from every answer, so that they are neither drift nor in `output`.
    ignore_fields: Option<Vec<String>>,
    /// Reads the object after every write, even if the answer seems to hold it.
    #[wardian(default = false)]
    read_after_write: bool,
    /// Waits until a field of the object says that it is ready.
    #[wardian(block)]
    status: Option<Status>,
    /// Waits until a field at the `Location` of a 202 says that the work is done.
    #[wardian(block)]
    operation: Option<Operation>,
    /// How long each wait may take.
    #[wardian(default = 1200_u64, validate = at_least(1))]
    wait_seconds: u64,
    /// The object as the server has it.
    #[wardian(computed, echoes)]
    output: Option<Dynamic>,
}

impl Resource for Object {
    type Provider = Api;
    const TYPE_NAME: &str = "rest_object";

    fn validate(config: &Draft<Self>) -> Result {
        let needs_id = config.get(Self::PATH).is_some_and(|it| it.contains(path::ID));
        if needs_id && config.value(Self::ID).is_null() {
            let detail = "The path has {id}, so set \"id\". If the server chooses the id, put \
                          {id} in \"object_path\" instead.";
            return Err(Problem::error("Missing required argument", detail).at(Self::PATH));
        }
        Ok(())
    }

    fn plan(plan: &mut Plan<Self>) -> Result {
        let Some(prior) = &plan.prior else { return Ok(()) };
        let prior = prior.to_struct()?;
        if plan.private == IMPORTED {
            prior.check_adoption(plan)?;
        } else if plan.changes(Self::PATH) {
            plan.replace(Self::PATH);
        }
        let body = match plan.value(Self::BODY) {
            Value::Typed(_, body) => body,
            other => other,
        };
        let known = prior.known_fields(body, plan.get(Self::ENVELOPE).as_deref());
        let replaces = plan.get(Self::REPLACE_FIELDS).iter().flatten().any(|field| {
            let [old, new] = [&known, body].map(|it| document::get(it, field));
            // Nothing is known of a field that was never sent and that the server does not show.
            (old.is_some() || prior.body.is_some())
                && old.unwrap_or(&Value::Null) != new.unwrap_or(&Value::Null)
        });
        if replaces {
            plan.replace(Self::BODY);
        }
        Ok(())
    }

    fn create(&mut self, context: &mut Context<Api>) -> Result {
        self.create_remote(context)
    }

    fn read(&mut self, context: &mut Context<Api>) -> Result<Presence> {
        self.refresh(context)
    }

    fn update(&mut self, prior: Self, context: &mut Context<Api>) -> Result {
        self.update_remote(&prior, context)
    }

    fn delete(self, context: &mut Context<Api>) -> Result {
        self.delete_remote(context)
    }

    fn import(text: &str, context: &mut Context<Api>) -> Result<Self> {
        let (template, id) = path::parse_import(text)?;
        context.private = IMPORTED.into();
        let blank = Self { id, ..Self::with_defaults()? };
        Ok(match template.strip_suffix("/{id}").filter(|collection| !collection.is_empty()) {
            Some(collection) => Self { path: collection.into(), ..blank },
            None => Self { path: template, ..blank },
        })
    }
}

impl Object {
    fn template(&self) -> String {
        self.object_path.clone().unwrap_or_else(|| path::member_of(&self.path))
    }

    /// An import does not tell where the object was created, so a different `path` must not
    /// replace it. But the configuration has to lead to the same object.
    fn check_adoption(&self, plan: &Draft<Self>) -> Result {
        if !plan.value(Self::PATH).is_known() || !plan.value(Self::OBJECT_PATH).is_known() {
            return Ok(());
        }
        let configured = plan
            .get(Self::OBJECT_PATH)
            .or_else(|| plan.get(Self::PATH).map(|collection| path::member_of(&collection)));
        let id = plan.get(Self::ID).unwrap_or_else(|| self.id.clone());
        let configured = path::fill(&configured.unwrap_or_default(), &id)?;
        let imported = path::fill(&self.template(), &self.id)?;
        if configured == imported {
            return Ok(());
        }
        let detail = format!(
            "The object was imported from {imported}, but this configuration would manage \
             {configured}. Correct the import id, \"path\" or \"object_path\"."
        );
        Err(Problem::error("The import does not match the configuration", detail).at(Self::PATH))
    }

    /// What the server is known to have: the last body, or after an import, as many of the
    /// wanted fields as it has shown.
    fn known_fields(&self, wanted: &Value, envelope: Option<&str>) -> Value {
        if let Some(body) = &self.body {
            return body.value.clone();
        }
        let output = self.output();
        let unopened = envelope.filter(|_| self.envelope.is_none());
        let shown = unopened.and_then(|field| document::get(output, field)).unwrap_or(output);
        document::observe(wanted, shown, Some(wanted))
    }

    fn body(&self) -> &Value {
        self.body.as_ref().map_or(&Value::Null, |body| &body.value)
    }

    fn output(&self) -> &Value {
        self.output.as_ref().map_or(&Value::Null, |output| &output.value)
    }
}
