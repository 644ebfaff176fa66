//! Hides again what a stock client's write has exposed.
//!
//! A secret that passes through `terraform_data` comes out unmarked. Wardian notes where it goes
//! under a key of its own, which stock clients drop. What they keep is enough to err on the safe
//! side: the secret itself, and which objects depend on it. A plan that evaluates an object's
//! configuration makes its marks exact again.

use std::collections::HashSet;
use std::sync::Arc;

use wardian_addr::{ConfigResource, Mode};
use wardian_value::{Marks, Path, Step, Value, json};

use crate::{Object, State};

/// A shorter secret would be found in too much that has nothing to do with it.
const SHORTEST_SOUGHT: usize = 4;

impl State {
    pub(crate) fn with_concealed_restored(mut self) -> Self {
        let (mut carriers, mut secrets) = (HashSet::new(), Vec::new());
        for (addr, object) in &mut self.objects {
            if addr.instance.resource.type_name() != "terraform_data"
                || object.sensitive.is_empty()
                || !object.concealed.is_empty()
            {
                continue;
            }
            let copies = copied_secrets(object, &mut secrets);
            if !copies.is_empty() {
                carriers.insert(addr.instance.config());
                Arc::make_mut(object).concealed = copies;
            }
        }
        if carriers.is_empty() {
            return self;
        }
        secrets.sort_unstable();
        secrets.dedup();
        let repeats_secret = |value: &Value| {
            let mut texts = Vec::new();
            strings(value, &mut texts);
            texts.iter().any(|text| secrets.iter().any(|secret| text.contains(secret)))
        };
        for (addr, object) in &mut self.objects {
            // Data sources and outputs have no record of what they depend on.
            if addr.instance.resource.mode() == Mode::Data {
                conceal(object, |_, value| repeats_secret(value));
            } else if object.depends_on_any(&carriers) {
                let is_id_secret = id_repeats_attribute(object);
                conceal(object, |name, value| {
                    name != "id" || is_id_secret || repeats_secret(value)
                });
            }
        }
        for output in self.outputs.values_mut() {
            if !output.deep_marks().is_hidden() && repeats_secret(output) {
                *output = output.clone().marked(Marks::CONCEALED);
            }
        }
        self
    }
}

impl Object {
    pub fn depends_on_any(&self, blocks: &HashSet<ConfigResource>) -> bool {
        self.dependencies.iter().any(|block| blocks.contains(block))
    }
}

/// Where a `terraform_data` repeats its sensitive input. Adds the text of that input to `secrets`.
fn copied_secrets(object: &Object, secrets: &mut Vec<String>) -> Vec<Path> {
    let attributes = json::read_plain(&object.attributes.json()).ok();
    let input = attributes.as_ref().and_then(|it| it.get("input")?.get("value"));
    let mut copies = Vec::new();
    for path in &object.sensitive {
        let Some((first, within)) = path.0.split_first() else { continue };
        let Some(secret) = input.filter(|_| first.name().is_some_and(|name| name == "input"))
        else {
            continue;
        };
        strings(secret.at(within).unwrap_or(secret), secrets);
        copies.push(Path([&[Step::Attr("output".into())], within].concat()));
    }
    copies
}

/// An ID that is made from an argument may hold the secret in whatever form that has.
fn id_repeats_attribute(object: &Object) -> bool {
    let Ok(attributes) = json::read_plain(&object.attributes.json()) else { return false };
    let mut texts = Vec::new();
    let fields = attributes.fields().into_iter().flat_map(|fields| fields.iter());
    fields.filter(|(name, _)| *name != "id").for_each(|(_, value)| strings(value, &mut texts));
    let id = attributes.get("id").and_then(Value::as_str).unwrap_or_default();
    texts.iter().any(|text| id.contains(text))
}

fn strings(value: &Value, found: &mut Vec<String>) {
    found.extend(value.as_str().filter(|text| text.len() >= SHORTEST_SOUGHT).map(str::to_owned));
    value.children().iter().for_each(|child| strings(child, found));
}

fn conceal(object: &mut Arc<Object>, may_be_secret: impl Fn(&str, &Value) -> bool) {
    let Ok(attributes) = json::read_plain(&object.attributes.json()) else { return };
    for (name, value) in attributes.fields().into_iter().flat_map(|fields| fields.iter()) {
        let path = Path(vec![Step::Attr(name.clone())]);
        if !value.is_null() && may_be_secret(name, value) && !object.concealed.contains(&path) {
            Arc::make_mut(object).concealed.push(path);
        }
    }
}
