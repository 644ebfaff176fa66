//! `show -json` of a plan.

use std::io::{self, Write};

use wardian_addr::{InstanceKey, ResourceInstance};
use wardian_lang::Config;
use wardian_plan::{Action, Change, OutputChange, Plan, PlanMode};
use wardian_value::Value;

use super::state::{self, Modules};
use super::writer::{Json, document};
use super::{checks, configuration, masks, names};
use crate::relevance::Relevance;
use crate::{Schemas, TERRAFORM_VERSION, objects};

pub fn plan(
    out: &mut dyn Write,
    plan: &Plan,
    config: &Config,
    schemas: &Schemas,
) -> io::Result<()> {
    document(out, |json, out| {
        json.key("format_version").string("1.2");
        json.key("terraform_version").string(TERRAFORM_VERSION);
        json.some_map("variables", &plan.variables, |json, value| {
            json.object(|json| json.key("value").value(value));
        });
        json.key("planned_values").object(|json| planned_values(json, out, plan, schemas))?;
        for (key, changes) in [("resource_drift", &plan.drift), ("resource_changes", &plan.changes)]
        {
            json.some_objects(out, key, changes, |json, change| {
                resource_change(json, change);
                Ok(())
            })?;
        }
        json.some_map("output_changes", &plan.outputs, output_change);
        prior_state(json, out, plan, config, schemas)?;
        configuration::write(json.key("configuration"), config, schemas);
        relevant_attributes(json, out, plan, &Relevance::of(plan, config, schemas))?;
        checks::write(json, &plan.checks);
        json.key("timestamp").string(&plan.timestamp);
        json.key("applyable").bool(plan.has_changes() && !plan.errored);
        json.key("complete")
            .bool(plan.targets.is_empty() && plan.excludes.is_empty() && !plan.errored);
        json.key("errored").bool(plan.errored);
        Ok(())
    })
}

/// In this format, the prior state already has each new output value that is known.
fn prior_state(
    json: &mut Json,
    out: &mut dyn Write,
    plan: &Plan,
    config: &Config,
    schemas: &Schemas,
) -> io::Result<()> {
    let mut outputs = plan.prior_state.outputs.clone();
    let is_evaluated =
        |name| plan.mode != PlanMode::Destroy && config.module.outputs.contains_key(name);
    for (name, OutputChange { after, .. }) in plan.outputs.iter().filter(|o| is_evaluated(o.0)) {
        if after.is_null() {
            outputs.remove(name);
        } else if after.is_wholly_known() {
            outputs.insert(name.clone(), after.clone());
        }
    }
    if plan.prior_state.objects.is_empty() && outputs.is_empty() {
        return Ok(());
    }
    json.key("prior_state")
        .object(|json| state::members(json, out, &plan.prior_state, &outputs, schemas))
}

fn planned_values(
    json: &mut Json,
    out: &mut dyn Write,
    plan: &Plan,
    schemas: &Schemas,
) -> io::Result<()> {
    let outputs = plan.outputs.iter().filter(|(_, output)| output.action != Action::Delete);
    json.some_map("outputs", outputs, |json, output| state::output(json, &output.after));
    let remaining =
        plan.changes.iter().filter(|c| c.addr.deposed.is_none() && c.action != Action::Delete);
    let mut remaining: Vec<_> = remaining.collect();
    remaining.sort_by_cached_key(|change| change.addr.instance.to_string());
    let tree = Modules::of(remaining.into_iter().map(|change| (&change.addr.instance, change)));
    tree.write(json, out, &|json, change: &Change| {
        let (addr, provider) = (&change.addr.instance, &change.provider.provider);
        json.key("address").display(addr);
        state::names(json, addr, provider);
        json.key("schema_version").number(objects::schema(schemas, provider, addr)?.version);
        if change.after.fields().is_some_and(|fields| fields.values().iter().any(Value::is_known)) {
            masks::known(json.key("values"), &change.after);
        }
        masks::sensitive(json.key("sensitive_values"), &change.after);
        Ok(())
    })
}

fn resource_change(json: &mut Json, change: &Change) {
    let addr = &change.addr.instance;
    json.key("address").display(addr);
    if let Some(previous) = &change.previous {
        json.key("previous_address").display(previous);
    }
    if !addr.module.is_root() {
        json.key("module_address").display(&addr.module);
    }
    state::names(json, addr, &change.provider.provider);
    json.some_string("deposed", change.addr.deposed.as_deref().unwrap_or_default());
    json.key("change").object(|json| {
        sides(json, change.action, &change.before, &change.after, |json| json.object(|_| {}));
        masks::sensitive(json.key("before_sensitive"), &change.before);
        masks::sensitive(json.key("after_sensitive"), &change.after);
        json.some_list("replace_paths", &change.replace_paths, |json, path| json.path(&path.0));
        let Some(import) = &change.import else { return };
        json.key("importing").object(|json| json.key(names::import_key(import)).value(&import.id));
        json.some_string(
            "generated_config",
            import.generated_config.as_deref().unwrap_or_default(),
        );
    });
    if let Some(reason) = change.reason {
        json.key("action_reason").string(names::reason(reason));
    }
}

fn output_change(json: &mut Json, output: &OutputChange) {
    json.object(|json| {
        sides(json, output.action, &output.before, &output.after, |json| json.bool(false));
        json.key("before_sensitive").bool(names::is_sensitive_output(output));
        json.key("after_sensitive").bool(names::is_sensitive_output(output));
    });
}

/// `nothing_unknown` writes the mask of a value that is wholly known.
fn sides(
    json: &mut Json,
    action: Action,
    before: &Value,
    after: &Value,
    nothing_unknown: fn(&mut Json),
) {
    json.key("actions").list(names::actions(action), |json, name| json.string(name));
    json.key("before").value(before);
    if after.is_known() {
        masks::known(json.key("after"), after);
    }
    json.key("after_unknown");
    if after.is_wholly_known() { nothing_unknown(json) } else { masks::unknown(json, after) }
}

fn relevant_attributes(
    json: &mut Json,
    out: &mut dyn Write,
    plan: &Plan,
    relevance: &Relevance,
) -> io::Result<()> {
    let stored = plan.prior_state.objects.keys();
    let mut instances: Vec<&ResourceInstance> =
        plan.changes.iter().map(|change| &change.addr).chain(stored).map(|a| &a.instance).collect();
    instances.sort();
    instances.dedup();
    let blocks = instances.chunk_by(|a, b| a.resource == b.resource && a.module == b.module);
    let used = blocks.flat_map(|instances| {
        let block = instances[0];
        relevance.in_block(&block.config()).map(move |(key, path)| (block, key, path))
    });
    json.some_objects(out, "relevant_attributes", used, |json, (block, key, path)| {
        let key = key.cloned().unwrap_or(InstanceKey::None);
        json.key("resource").display(block.block().instance(key));
        json.key("attribute").path(&path.0);
        Ok(())
    })
}
