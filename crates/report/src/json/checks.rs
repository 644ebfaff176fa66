//! The results of conditions.

use wardian_addr::ResourceInstance;
use wardian_state::{CheckInstance, CheckKind, CheckResult, CheckStatus};

use super::writer::Json;

pub(super) fn write(json: &mut Json, checks: &[CheckResult]) {
    let mut checks: Vec<_> = checks.iter().collect();
    checks.sort_by_key(|check| &check.config_address);
    json.some_list("checks", checks, |json, check| {
        json.object(|json| {
            json.key("address").object(|json| declaration(json, check));
            json.key("status").string(status(check.status));
            let mut instances: Vec<_> = check.instances.iter().collect();
            instances.sort_by_key(|instance| &instance.address);
            json.some_list("instances", instances, instance);
        });
    });
}

fn status(status: CheckStatus) -> &'static str {
    match status {
        CheckStatus::Pass => "pass",
        CheckStatus::Unknown => "unknown",
        CheckStatus::Fail => "fail",
        CheckStatus::Error => "error",
    }
}

/// `var.x`, `output.x` and `check.x` are spelled like resources. Adds the module if there is one.
fn parse(json: &mut Json, address: &str) -> Option<ResourceInstance> {
    json.key("to_display").string(address);
    let parsed: ResourceInstance = address.parse().ok()?;
    if !parsed.module.is_root() {
        json.key("module").display(&parsed.module);
    }
    Some(parsed)
}

fn declaration(json: &mut Json, check: &CheckResult) {
    json.key("kind").string(match check.kind {
        CheckKind::Resource => "resource",
        CheckKind::Output => "output_value",
        CheckKind::Variable => "var",
        CheckKind::Check => "check",
    });
    let Some(ResourceInstance { resource, .. }) = parse(json, &check.config_address) else {
        return;
    };
    json.key("name").string(resource.name());
    if check.kind == CheckKind::Resource {
        json.key("mode").string(resource.mode().as_str());
        json.key("type").string(resource.type_name());
    }
}

fn instance(json: &mut Json, instance: &CheckInstance) {
    json.object(|json| {
        json.key("address").object(|json| {
            if let Some(parsed) = parse(json, &instance.address) {
                json.instance_key("instance_key", &parsed.key);
            }
        });
        json.key("status").string(status(instance.status));
        json.some_list("problems", &instance.failures, |json, message| {
            json.object(|json| json.key("message").string(message));
        });
    });
}
