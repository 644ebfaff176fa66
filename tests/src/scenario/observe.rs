//! The stable part of what commands print and store, as lines of a scenario.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

static UUID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}").unwrap());
static RANDOM_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    let names = [
        r"(null_resource|time_sleep)\.id|null_data_source\.random",
        r"random_\w+\.(id|result|hex|dec|b64_\w+|base64|bcrypt_hash)",
        r"tls_\w+\.(id|\w+_pem\w*|\w+_openssh|\w+_fingerprint_\w+|validity_\w+_time)",
    ];
    Regex::new(&format!("^({})$", names.join("|"))).unwrap()
});

fn dump(value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(", ");
    match value {
        Value::Array(items) => format!("[{}]", join(items.iter().map(dump).collect())),
        Value::Object(fields) => {
            let field = |(key, value): (&String, _)| {
                format!("{}: {}", dump(&key.as_str().into()), dump(value))
            };
            format!("{{{}}}", join(fields.iter().map(field).collect()))
        }
        scalar => UUID.replace_all(&scalar.to_string(), "<uuid>").into_owned(),
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn sorted(lines: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = lines.collect();
    lines.sort();
    lines
}

fn is_set(value: &Value) -> bool {
    let empty = [Value::Null, false.into(), 0.into(), "".into(), Value::Array(Vec::new())];
    !empty.contains(value)
}

fn flag(holds: bool, word: &str) -> &str {
    if holds { word } else { "" }
}

/// Text as `| ` lines that show line endings exactly.
pub fn quoted(text: &str) -> Vec<String> {
    let line = |line: &str| match line.strip_suffix('\n') {
        Some("") => "|".into(),
        Some(whole) => format!("| {whole}"),
        None => format!("| {line}<no newline>"),
    };
    text.replace('\r', "\\r").split_inclusive('\n').map(line).collect()
}

pub fn events(stream: &str) -> Vec<Value> {
    stream.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

pub fn summary(args: &[&str], status: i32, stdout: &str) -> Vec<String> {
    let json = || serde_json::from_str::<Value>(stdout).unwrap();
    match (args, status) {
        (["validate", "-json"], _) => {
            let report = json();
            let counts = ["valid", "error_count", "warning_count"]
                .map(|key| format!("{key}={}", report[key]));
            let place = |it: &Value| {
                let range = it.get("range")?;
                Some(format!(
                    "{} {}:{}",
                    text(&it["severity"]),
                    text(&range["filename"]),
                    range["start"]["line"]
                ))
            };
            [vec![counts.join(" ")], sorted(items(&report["diagnostics"]).filter_map(place))]
                .concat()
        }
        (["test", "-json", ..], _) => {
            let result = |event: Value| {
                let run = event
                    .get("test_run")
                    .filter(|run| run.get("progress").is_none_or(|it| it == "complete"))?;
                Some(format!(
                    "{} {}: {}",
                    text(&run["path"]),
                    text(&run["run"]),
                    text(&run["status"])
                ))
            };
            events(stdout).into_iter().filter_map(result).collect()
        }
        (["output", "-json"], 0) => {
            let output = |(name, it): (_, &Value)| {
                let sensitive = flag(it["sensitive"] == true, " sensitive");
                format!("{name} = {} type={}{sensitive}", dump(&it["value"]), dump(&it["type"]))
            };
            fields(&json()).map(output).collect()
        }
        (["output", "-json", _], 0) => vec![dump(&json())],
        (["state", "list", ..] | ["workspace", "list" | "show"], 0)
            if !stdout.trim().is_empty() =>
        {
            quoted(&format!("{}\n", stdout.trim_end_matches('\n')))
        }
        (["output", "-raw", _] | ["console", ..], 0) | (["fmt", ..], _) => quoted(stdout),
        _ => Vec::new(),
    }
}

fn actions(change: &Value) -> String {
    items(&change["actions"]).map(text).collect::<Vec<_>>().join(",")
}

fn true_paths(mask: &Value, path: &str) -> Vec<String> {
    if *mask == true {
        return vec![if path.is_empty() { "." } else { path }.into()];
    }
    let indexed = items(mask).enumerate().map(|(i, child)| (i.to_string(), child));
    let children = indexed.chain(fields(mask).map(|(key, child)| (key.clone(), child)));
    children.flat_map(|(key, child)| true_paths(child, &format!("{path}.{key}"))).collect()
}

fn details(change: &Value, resource_type: &str) -> Vec<String> {
    if actions(change) == "no-op" && change.get("importing").is_none() {
        return Vec::new();
    }
    let mut after = change["after"].clone();
    for (name, value) in after.as_object_mut().into_iter().flatten() {
        if is_set(value) && RANDOM_ATTRIBUTE.is_match(&format!("{resource_type}.{name}")) {
            *value = "<random>".into();
        }
    }
    let mut lines = Vec::from_iter((!after.is_null()).then(|| format!("  after {}", dump(&after))));
    if is_set(&change["replace_paths"]) {
        lines.push(format!(
            "  replace_paths [{}]",
            sorted(items(&change["replace_paths"]).map(dump)).join(", ")
        ));
    }
    for label in ["unknown", "sensitive"] {
        let paths = true_paths(&change[format!("after_{label}")], "");
        lines.extend((!paths.is_empty()).then(|| format!("  {label} {}", paths.join(" "))));
    }
    lines
}

pub fn plan_lines(plan: &Value) -> Vec<String> {
    let by_address = |list: &str| {
        let mut resources: Vec<_> = items(&plan[list]).collect();
        resources.sort_by_key(|it| (text(&it["address"]), it.get("deposed").is_some()));
        resources
    };
    let drift = |it: &Value| format!("drift {}: {}", text(&it["address"]), actions(&it["change"]));
    let mut lines: Vec<_> = by_address("resource_drift").into_iter().map(drift).collect();
    for resource in by_address("resource_changes") {
        let change = &resource["change"];
        let note = |key| {
            resource.get(key).map(|value| format!(" {key}={}", text(value))).unwrap_or_default()
        };
        lines.push(format!(
            "{}: {}{}{}{}{}",
            text(&resource["address"]),
            actions(change),
            note("action_reason"),
            note("previous_address"),
            flag(resource.get("deposed").is_some(), " deposed"),
            flag(change.get("importing").is_some(), " importing"),
        ));
        lines.extend(details(change, text(&resource["type"])));
    }
    for (name, change) in fields(&plan["output_changes"]) {
        lines.push(format!("output.{name}: {}", actions(change)));
        lines.extend(details(change, ""));
    }
    let checks = items(&plan["checks"]).filter(|check| check["address"]["kind"] == "check");
    lines.extend(sorted(
        checks.map(|it| format!("{}: {}", text(&it["address"]["to_display"]), text(&it["status"]))),
    ));
    lines
}

pub fn state_lines(state: &Value) -> Vec<String> {
    let line = |resource: &Value, instance: &Value| {
        let mode = flag(resource["mode"] == "data", "data");
        let parts =
            [text(&resource["module"]), mode, text(&resource["type"]), text(&resource["name"])];
        let address =
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".");
        let index =
            instance.get("index_key").map(|key| format!("[{}]", dump(key))).unwrap_or_default();
        let provider = text(&resource["provider"])
            .replace("registry.terraform.io/", "")
            .replace("registry.opentofu.org/", "");
        let keys = ["status", "dependencies", "create_before_destroy"]
            .into_iter()
            .filter(|&key| is_set(&instance[key]));
        let notes: String = keys.map(|key| format!(" {key}={}", dump(&instance[key]))).collect();
        let deposed = flag(instance.get("deposed").is_some(), " deposed");
        format!(
            "{address}{index}: {provider} schema_version={}{notes}{deposed}",
            instance["schema_version"]
        )
    };
    let lines = items(&state["resources"])
        .flat_map(|resource| items(&resource["instances"]).map(move |it| line(resource, it)));
    [vec![format!("version {}", state["version"])], sorted(lines)].concat()
}
