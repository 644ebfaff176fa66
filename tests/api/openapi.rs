//! The OpenAPI document describes what the registry really takes and gives.

use serde_json::Value;
use wardian_tests::Registry;

pub struct Document(Value);

impl Document {
    pub fn of(registry: &Registry) -> Self {
        Self(registry.replica(0).call("", "GET /api/v1/openapi.json", Value::Null).1)
    }

    /// Each `METHOD /path`, with its description.
    pub fn operations(&self) -> impl Iterator<Item = (String, &Value)> {
        self.0["paths"].as_object().unwrap().iter().flat_map(|(path, methods)| {
            let methods = methods.as_object().unwrap().iter();
            methods.map(move |(method, about)| (format!("{} {path}", method.to_uppercase()), about))
        })
    }

    #[track_caller]
    pub fn check_answer(&self, route: &str, status: u16, body: &Value) {
        let (method, path) = route.split_once(' ').unwrap();
        let responses = &self.0["paths"][path][method.to_lowercase()]["responses"];
        let described = responses.get(status.to_string());
        assert!(described.is_some() || status >= 400, "{route} does not describe {status}");
        let schema = &described.unwrap_or(&responses["default"])["content"]["application/json"];
        match schema.get("schema") {
            Some(schema) => assert!(self.fits(body, schema), "{route}: {body} is not {schema}"),
            // The stock protocols have a specification of their own.
            None if path.starts_with("/api/") && !path.ends_with("openapi.json") => {
                assert!(body.is_string(), "{route} has no schema for {body}");
            }
            None => {}
        }
    }

    fn target(&self, reference: &str) -> &Value {
        self.0.pointer(&reference[1..]).unwrap_or_else(|| panic!("{reference} is not defined"))
    }

    /// Stricter than JSON Schema: an object may hold no field that is not described.
    fn fits(&self, value: &Value, schema: &Value) -> bool {
        let list = |name: &str| schema[name].as_array().into_iter().flatten();
        if let Some(reference) = schema["$ref"].as_str() {
            return self.fits(value, self.target(reference));
        }
        if schema["anyOf"].is_array() {
            return list("anyOf").any(|choice| self.fits(value, choice));
        }
        let field_fits = |(name, field): (&String, &Value)| match schema["properties"]
            .get(name)
            .or(schema.get("additionalProperties"))
        {
            Some(schema) => self.fits(field, schema),
            None => schema["properties"].is_null(),
        };
        let (kind, is_sound) = match value {
            Value::Null => ("null", true),
            Value::Bool(_) => ("boolean", true),
            Value::Number(number) => ("integer", number.is_i64()),
            Value::String(_) => {
                ("string", schema["enum"].is_null() || list("enum").any(|v| v == value))
            }
            Value::Array(items) => ("array", items.iter().all(|v| self.fits(v, &schema["items"]))),
            Value::Object(fields) => {
                let is_whole =
                    list("required").all(|name| fields.contains_key(name.as_str().unwrap()));
                ("object", is_whole && fields.iter().all(field_fits))
            }
        };
        is_sound && (schema["type"] == kind || list("type").any(|allowed| allowed == kind))
    }
}

#[test]
fn every_route_is_described_and_its_example_fits_its_schema() {
    let document = Document::of(&crate::deployment());
    for (route, operation) in document.operations() {
        assert_ne!(operation["summary"], "", "{route}");
        if let Some(body) = operation.pointer("/requestBody/content/application~1json") {
            assert!(document.fits(&body["example"], &body["schema"]), "{route}");
        }
    }
    let text = document.0.to_string();
    for reference in text.split('"').filter(|word| word.starts_with("#/")) {
        assert!(document.target(reference).is_object());
    }
}
