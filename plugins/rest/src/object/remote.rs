//! The requests that create, read, update and delete an object.

use std::time::Duration;

use wardian_sdk::{Context, Presence, Problem, Result, Value, clock};

use super::Object;
use crate::api::{Answer, Api, Body, Client};
use crate::waiting::{self, Outcome};
use crate::{document, path};

impl Object {
    pub(super) fn create_remote(&mut self, context: &mut Context<Api>) -> Result {
        let client = context.provider.client(&self.headers);
        let url = client.url(&path::fill(&self.path, &self.id)?);
        let body = self.body.as_ref().map(|body| Body::json(self.wrapped(body.value.clone())));
        let answer = client.send(&self.create_method, url, body)?.succeeded()?;
        context.keep_on_failure();
        context.private.clear();
        if self.id.is_empty() && !self.template().contains(path::ID) {
            self.id = self.template();
        }
        let Some(monitor) = waiting::monitor(&answer) else {
            self.learn_id(&answer)?;
            return self.settle(&client, &answer);
        };
        // Otherwise an `id` in a 202 may well be that of the operation.
        if self.id.is_empty() && self.operation.as_ref().is_some_and(|it| it.id_field.is_none()) {
            self.id = self.id_in(&answer).unwrap_or_default();
        }
        if self.id.is_empty() {
            context.private = monitor.clone().into();
        }
        self.learn_id_from_operation(&self.follow(&client, &monitor)?.succeeded()?)?;
        context.private.clear();
        self.settle(&client, &answer)
    }

    pub(super) fn refresh(&mut self, context: &mut Context<Api>) -> Result<Presence> {
        let client = context.provider.client(&self.headers);
        if self.id.is_empty() {
            if self.recover_id(&client, &context.private)? == Presence::Gone {
                return Ok(Presence::Gone);
            }
            if self.id.is_empty() {
                return Ok(Presence::Present);
            }
            context.private.clear();
        }
        let Some((_, object)) = self.fetch(&client)? else { return Ok(Presence::Gone) };
        let observed = document::observe(self.body(), &object, Some(self.output()));
        if self.body.is_some() && observed != *self.body() {
            self.body = Some(plugin_json::dynamic(observed));
        }
        self.output = Some(plugin_json::dynamic(object));
        Ok(Presence::Present)
    }

    pub(super) fn update_remote(&mut self, prior: &Self, context: &mut Context<Api>) -> Result {
        let client = context.provider.client(&self.headers);
        let known = prior.known_fields(self.body(), self.envelope.as_deref());
        context.private.clear();
        if self.body.is_none() || known == *self.body() {
            return self.await_ready(&client, false);
        }
        let body = if self.merge_patch.unwrap_or(self.update_method == "PATCH") {
            let value = self.wrapped(document::merge_patch(&known, self.body()));
            Body { content_type: "application/merge-patch+json", value }
        } else {
            Body::json(self.wrapped(self.body().clone()))
        };
        let url = self.url(&client, self.update_path.as_deref())?;
        let answer = client.send(&self.update_method, url, Some(body))?.succeeded()?;
        if let Some(monitor) = waiting::monitor(&answer) {
            self.follow(&client, &monitor)?.succeeded()?;
        }
        self.settle(&client, &answer)
    }

    pub(super) fn delete_remote(mut self, context: &mut Context<Api>) -> Result {
        let client = context.provider.client(&self.headers);
        if self.id.is_empty() && self.recover_id(&client, &context.private)? == Presence::Gone {
            return Ok(());
        }
        let url = self.url(&client, self.delete_path.as_deref())?;
        let answer = client.send(&self.delete_method, url, None)?;
        if answer.is_gone() {
            return Ok(());
        }
        let answer = answer.succeeded()?;
        if let Some(monitor) = waiting::monitor(&answer)
            && let failure @ Outcome::Failed(_) = self.follow(&client, &monitor)?
        {
            failure.succeeded()?;
        }
        if !answer.is_accepted() && self.status.is_none() {
            return Ok(());
        }
        // An object that had failed already may go on saying so until it is gone.
        let status = self.status.as_ref().filter(|status| !status.has_failed(self.output()));
        clock::poll("the object to be gone", self.patience(), || match self.fetch(&client)? {
            Some((answer, object)) if status.is_some_and(|status| status.has_failed(&object)) => {
                Err(self.failure(&answer, &object))
            }
            found => Ok(found.is_none().then_some(())),
        })
    }

    fn url(&self, client: &Client, special: Option<&str>) -> Result<String> {
        if self.id.is_empty() {
            let detail = "The server accepted this object, and has not told its id. Try again \
                          later, or find it on the server, run `wardian state rm`, and import it.";
            return Err(Problem::error("The object's id is not known", detail));
        }
        Ok(client.url(&path::fill(special.unwrap_or(&self.template()), &self.id)?))
    }

    fn wrapped(&self, body: Value) -> Value {
        self.request_envelope.iter().fold(body, |body, field| document::wrap(body, field))
    }

    fn unwrapped(&self, answer: &Answer) -> Result<Value> {
        let mut object = answer.json(self.envelope.as_deref())?;
        self.ignore_fields.iter().flatten().for_each(|field| document::remove(&mut object, field));
        Ok(object)
    }

    /// Nothing means that it is gone.
    fn fetch(&self, client: &Client) -> Result<Option<(Answer, Value)>> {
        let answer = client.read(&self.read_method, self.url(client, None)?, None)?;
        if answer.is_gone() {
            return Ok(None);
        }
        let answer = answer.succeeded()?;
        let object = match answer.response.status {
            204 => self.body().clone(),
            _ => self.unwrapped(&answer)?,
        };
        let is_gone = self.status.as_ref().is_some_and(|status| status.is_gone(&object));
        Ok((!is_gone).then_some((answer, object)))
    }

    fn id_in(&self, answer: &Answer) -> Option<String> {
        document::text_at(&answer.json(self.envelope.as_deref()).ok()?, &self.id_field)
    }

    fn learn_id(&mut self, answer: &Answer) -> Result {
        self.accept_id(self.id_in(answer), answer)
    }

    /// Without an `operation` block, an operation ends by showing the object or pointing to it.
    fn learn_id_from_operation(&mut self, last: &Answer) -> Result {
        let Some(operation) = &self.operation else { return self.learn_id(last) };
        let field = operation.id_field.as_ref();
        self.accept_id(field.and_then(|it| document::text_at(&last.json(None).ok()?, it)), last)
    }

    fn accept_id(&mut self, found: Option<String>, answer: &Answer) -> Result {
        if self.id.is_empty() {
            let id = found.or_else(|| path::last_segment(answer.response.header("location")?));
            self.id = id.filter(|id| path::validate_id(id).is_ok()).ok_or_else(|| {
                answer.unexpected(
                    "It gives no usable id. Check \"id_field\" and \"envelope\". The object \
                     exists: run `wardian state rm`, and then import it.",
                )
            })?;
        }
        Ok(())
    }

    /// Takes up a create that was still running when the wait for it ended.
    fn recover_id(&mut self, client: &Client, monitor: &[u8]) -> Result<Presence> {
        if monitor.is_empty() {
            return Ok(Presence::Present);
        }
        match Outcome::of(client, str::from_utf8(monitor)?, self.operation.as_ref())? {
            Some(Outcome::Done(last)) => self.learn_id_from_operation(&last)?,
            // A failed operation that names no object has left none.
            Some(Outcome::Failed(last)) if self.learn_id_from_operation(&last).is_err() => {
                return Ok(Presence::Gone);
            }
            _ => {}
        }
        Ok(Presence::Present)
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.wait_seconds)
    }

    fn follow(&self, client: &Client, monitor: &str) -> Result<Outcome> {
        let ask = || Outcome::of(client, monitor, self.operation.as_ref());
        clock::poll("the operation to finish", self.patience(), ask)
    }

    /// Sets `output` after a write, with no further request if the answer is the finished object.
    fn settle(&mut self, client: &Client, answer: &Answer) -> Result {
        let is_final = !answer.is_accepted() && !self.read_after_write;
        let object = self.unwrapped(answer).ok().filter(|object| {
            is_final
                && self.is_shown_by(object)
                && self.status.as_ref().is_none_or(|status| status.is_ready(object))
        });
        self.output = object.map(plugin_json::dynamic);
        match self.output {
            Some(_) => Ok(()),
            None => self.await_ready(client, answer.is_accepted() || self.status.is_some()),
        }
    }

    /// Tells the object from a receipt such as `{"ok": true, "id": 7}`.
    fn is_shown_by(&self, answer: &Value) -> bool {
        let (Value::Entries(sent), Value::Entries(shown)) = (self.body(), answer) else {
            return false;
        };
        sent.keys().any(|name| *name != self.id_field && shown.contains_key(name))
    }

    fn await_ready(&mut self, client: &Client, may_be_late: bool) -> Result {
        let goal = self.status.as_ref().map_or("the object to appear".into(), |it| it.goal());
        let url = self.url(client, None)?;
        clock::poll(&goal, self.patience(), || {
            let Some((answer, object)) = self.fetch(client)? else {
                let detail = format!("There is nothing at {url}. Check \"object_path\".");
                let missing = Problem::error("The object cannot be read back", detail);
                return if may_be_late { Ok(None) } else { Err(missing) };
            };
            let outcome = match &self.status {
                Some(status) if status.has_failed(&object) => Err(self.failure(&answer, &object)),
                Some(status) if !status.is_ready(&object) => Ok(None),
                _ => Ok(Some(())),
            };
            self.output = Some(plugin_json::dynamic(object));
            outcome
        })
    }

    fn failure(&self, answer: &Answer, object: &Value) -> Problem {
        let status = self.status.as_ref().and_then(|status| status.of(object)).unwrap_or_default();
        answer.unexpected(&format!("The object's status is {status:?}, which means failure."))
    }
}
