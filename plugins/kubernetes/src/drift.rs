//! What has become of the fields that a manifest declares.
//!
//! The live object is compared with the one that the server returned when the manifest was applied,
//! never with the manifest. So defaults, normalised quantities and the work of webhooks cancel out.

use serde_json::{Map, Value as Json};

/// One part of an object, in each of its forms. Null stands for absent.
#[derive(Clone, Copy)]
pub struct Part<'a> {
    pub declared: &'a Json,
    /// As the server returned it from the apply.
    pub applied: &'a Json,
    pub live: &'a Json,
    /// From `managedFields`. It tells which lists have keys, and what is replaced only as a whole.
    pub fields: &'a Json,
}

impl Part<'_> {
    /// The declared part, with the live value wherever that has changed since the apply.
    pub fn observed(self) -> Json {
        match (self.declared, self.live) {
            _ if self.applied == self.live => self.declared.clone(),
            (Json::Object(declared), _) if declared.is_empty() => self.declared.clone(),
            (Json::Object(declared), Json::Object(live)) => self.entries(declared, live),
            (Json::Array(declared), _) if declared.is_empty() && self.fields.is_null() => {
                self.declared.clone()
            }
            (Json::Array(declared), Json::Array(live)) => self.items(declared, live),
            _ => self.live.clone(),
        }
    }

    fn entries(self, declared: &Map<String, Json>, live: &Map<String, Json>) -> Json {
        let is_atomic = self.fields.as_object().is_some_and(Map::is_empty);
        let added = live.keys().filter(|_| is_atomic);
        let entries = declared.keys().chain(added).map(|key| {
            let (declared, applied, live) =
                (&self.declared[key], &self.applied[key], &self.live[key]);
            let fields = &self.fields[format!("f:{key}")];
            (key.clone(), Part { declared, applied, live, fields }.observed())
        });
        entries.filter(|(_, value)| !value.is_null()).collect()
    }

    fn items(self, declared: &[Json], live: &[Json]) -> Json {
        let members = || self.fields.as_object().into_iter().flatten();
        if members().any(|(name, _)| name.starts_with("v:")) {
            return declared.iter().filter(|item| live.contains(item)).cloned().collect();
        }
        let keys: Vec<(Map<String, Json>, &Json)> = members()
            .filter_map(|(name, it)| {
                Some((serde_json::from_str(name.strip_prefix("k:")?).ok()?, it))
            })
            .collect();
        if keys.is_empty() {
            return self.live.clone();
        }
        let applied = self.applied.as_array().map_or(&[][..], Vec::as_slice);
        let observed = declared.iter().map(|declared| {
            let Some((key, fields)) = key_of(declared, &keys) else { return declared.clone() };
            Part { declared, applied: find(applied, key), live: find(live, key), fields }.observed()
        });
        observed.filter(|item| !item.is_null()).collect()
    }
}

type Keyed<'a> = (Map<String, Json>, &'a Json);

/// A key may have a part that the item leaves to a default, such as a port's protocol.
fn key_of<'a, 'b>(item: &Json, keys: &'a [Keyed<'b>]) -> Option<&'a Keyed<'b>> {
    keys.iter().find(|(key, fields)| {
        key.iter().all(|(name, value)| match item.get(name) {
            Some(declared) => declared == value,
            None => fields[format!("f:{name}")].is_null(),
        })
    })
}

fn find<'a>(items: &'a [Json], key: &Map<String, Json>) -> &'a Json {
    let found = items.iter().find(|item| key.iter().all(|(name, value)| item[name] == *value));
    found.unwrap_or(&Json::Null)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_declared_fields_drift() {
        let declared = &json!({
            "ports": [{"port": 53, "cpu": 0.5, "to": 1}], "selector": {"a": "b"}, "labels": {}
        });
        let applied = &json!({
            "ports": [{"port": 53, "protocol": "TCP", "cpu": "500m", "to": 1}], "selector": {"a": "b"}
        });
        let fields = &json!({
            "f:ports": {r#"k:{"port":53,"protocol":"TCP"}"#: {".": {}, "f:port": {}, "f:to": {}}},
            "f:selector": {},
        });
        let observed = |live: &Json| Part { declared, applied, live, fields }.observed();

        let mut live = applied.clone();
        live["labels"] = json!({"theirs": "x"});
        live["ports"].as_array_mut().unwrap().insert(0, json!({"port": 53, "protocol": "UDP"}));
        assert_eq!(observed(&live), *declared);

        live["ports"][1]["to"] = 2.into();
        live["selector"]["c"] = "d".into();
        let expected = json!({
            "ports": [{"port": 53, "cpu": 0.5, "to": 2}], "selector": {"a": "b", "c": "d"}, "labels": {}
        });
        assert_eq!(observed(&live), expected);
    }
}
