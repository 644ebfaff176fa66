//! Files that are special because of their name. Case is ignored, as some file systems do.

use std::ffi::OsStr;

/// Why no grant covers a file or directory of this name, if that is so.
pub fn off_limits(name: &OsStr) -> Option<&'static str> {
    match lower(name).as_str() {
        ".git" => Some("no grant covers .git"),
        ".terraform" => Some("no grant covers the data directory"),
        name if name.contains(".tfstate") => Some("no grant covers state"),
        _ => None,
    }
}

/// Files that decide what a later run does.
pub fn is_configuration(name: &OsStr) -> bool {
    let name = lower(name);
    let kinds =
        [".tf", ".tofu", ".tfvars", ".tftest", ".tofutest", ".tfmock", ".tfbackend", ".tfrc"];
    let stem = name.strip_suffix(".json").or(name.strip_suffix(".hcl")).unwrap_or(&name);
    kinds.iter().any(|kind| stem.ends_with(kind))
        || is_plan(&name)
        || name == "wardian.override.toml"
        || ["wardian.toml", "wardian.lock", ".terraform.lock.hcl", ".terraformrc", ".tofurc"]
            .contains(&name.as_str())
}

/// Files that usually hold secrets. A grant covers one only by naming it.
pub fn holds_secrets(name: &OsStr) -> bool {
    let name = lower(name);
    let kinds = [".tfvars", ".tfvars.json", ".tfbackend", ".env"];
    kinds.iter().any(|kind| name.ends_with(kind))
        || name.starts_with(".env.")
        || is_plan(&name)
        || [".envrc", ".netrc", ".terraformrc", ".tofurc", ".ssh", ".aws"].contains(&name.as_str())
}

/// The usual names for a saved plan, which holds the state and the variables.
fn is_plan(name: &str) -> bool {
    name.contains("tfplan") || name.ends_with(".plan") || name == "plan.out"
}

fn lower(name: &OsStr) -> String {
    name.to_string_lossy().to_lowercase()
}
