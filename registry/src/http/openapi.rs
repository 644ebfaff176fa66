//! The OpenAPI document, made from the routes themselves.

use std::sync::{Arc, OnceLock};

use axum::Json;
use serde_json::{Map, Value, json};

use super::route::{Body, Operation};
use super::{Need, Route};

/// The API's tests hold these against its real answers, and against the routes' examples.
const SCHEMAS: &str = include_str!("schemas.json");

/// Adds the route that describes all the routes, itself included.
pub(super) fn describe(mut routes: Vec<Route>) -> Vec<Route> {
    let cell = Arc::new(OnceLock::<Arc<Value>>::new());
    let served = cell.clone();
    let serve = async move || Json(served.get().cloned());
    routes.push(Route::get("/api/v1/openapi.json", Need::Nothing, serve).summary("This document"));
    cell.get_or_init(|| Arc::new(document(&routes)));
    routes
}

fn document(routes: &[Route]) -> Value {
    let mut paths = json!({});
    for Route { operation, .. } in routes {
        paths[&operation.path][operation.method.as_str().to_lowercase()] = described(operation);
    }
    let schemas: Value = serde_json::from_str(SCHEMAS).expect("schemas.json is JSON");
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Wardian registry", "version": env!("CARGO_PKG_VERSION") },
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": schemas,
        },
    })
}

fn described(operation: &Operation) -> Value {
    let text = json!({ "type": "string" });
    let in_path = operation.path.split('{').filter_map(|rest| Some(rest.split_once('}')?.0));
    let in_path =
        in_path.map(|name| json!({ "name": name, "in": "path", "required": true, "schema": text }));
    let in_query = operation.query.iter().map(
        |(name, what)| json!({ "name": name, "in": "query", "description": what, "schema": text }),
    );
    let (who, security) = audience(operation.need);
    let mut described = json!({
        "summary": operation.summary,
        "description": who,
        "security": security,
        "parameters": Vec::from_iter(in_path.chain(in_query)),
        "responses": responses(operation),
    });
    if let Some(Body { schema, what, example }) = &operation.body {
        let mut content = json_content(schema);
        content["application/json"]["example"] = example.clone();
        described["requestBody"] =
            json!({ "description": what, "required": true, "content": content });
    }
    described
}

fn responses(operation: &Operation) -> Map<String, Value> {
    let answers = match &operation.answers[..] {
        [] => &[(200, "Success")],
        answers => answers,
    };
    let answer = |what: &str, schema: Option<&str>| match schema {
        Some(schema) => json!({ "description": what, "content": json_content(schema) }),
        None => json!({ "description": what }),
    };
    let answers = answers.iter().map(|&(status, what)| match status {
        ..300 => (status.to_string(), answer(what, operation.returns)),
        300..400 => (status.to_string(), answer(what, None)),
        400.. => (status.to_string(), answer(what, Some("Problem"))),
    });
    answers
        .chain([("default".into(), answer("A refusal, with its reasons", Some("Problem")))])
        .collect()
}

fn json_content(schema: &str) -> Value {
    let reference = json!({ "$ref": format!("#/components/schemas/{schema}") });
    json!({ "application/json": { "schema": reference } })
}

fn audience(need: Need) -> (&'static str, Value) {
    let (none, token, optional) =
        (json!([]), json!([{ "token": [] }]), json!([{ "token": [] }, {}]));
    match need {
        Need::Nothing => ("Needs no token.", none),
        Need::SignedUrl => ("Needs the signature that the registry put in the URL.", none),
        Need::Anyone => ("Shows what the caller may read.", optional),
        Need::Token => ("Needs a token.", token),
        Need::Reader => ("Needs a reader of the namespace, unless it is public.", optional),
        Need::Publisher => ("Needs a publisher in the namespace.", token),
        Need::Owner => ("Needs an owner of the namespace.", token),
        Need::Admin => ("Needs an admin.", token),
    }
}
