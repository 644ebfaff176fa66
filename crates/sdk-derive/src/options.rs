//! Reading `#[wardian(...)]` and doc comments.

use syn::{Attribute, Expr, ExprLit, Ident, Lit, LitStr, Result};

const SWITCHES: [&str; 14] = [
    "block",
    "computed",
    "deprecated",
    "echoes",
    "identity",
    "nested",
    "optional",
    "replace",
    "required",
    "sensitive",
    "skip",
    "stable",
    "variadic",
    "write_only",
];
const VALUES: [&str; 5] = ["default", "max_items", "min_items", "replace_if", "validate"];
const CONFLICTS: [(&str, &str); 8] = [
    ("block", "computed"),
    ("block", "default"),
    ("block", "nested"),
    ("required", "computed"),
    ("required", "default"),
    ("required", "optional"),
    ("write_only", "computed"),
    ("write_only", "default"),
];

#[derive(Default)]
pub struct Options {
    pub switches: Vec<Ident>,
    pub values: Vec<(Ident, Expr)>,
    pub rename: Option<String>,
}

impl Options {
    pub fn parse(attributes: &[Attribute]) -> Result<Self> {
        let mut options = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("wardian"))
        {
            attribute.parse_nested_meta(|meta| {
                let key = meta.path.require_ident()?.clone();
                if SWITCHES.iter().any(|name| key == name) {
                    options.switches.push(key);
                } else if VALUES.iter().any(|name| key == name) {
                    options.values.push((key, meta.value()?.parse()?));
                } else if key == "rename" {
                    options.rename = Some(meta.value()?.parse::<LitStr>()?.value());
                } else {
                    let known = [&SWITCHES[..], &VALUES, &["rename"]].concat().join(", ");
                    return Err(meta.error(format!("expected one of: {known}")));
                }
                match CONFLICTS.iter().find(|(a, b)| options.has(a) && options.has(b)) {
                    Some((a, b)) => Err(meta.error(format!("`{a}` cannot go with `{b}`"))),
                    None => Ok(()),
                }
            })?;
        }
        Ok(options)
    }

    pub fn has(&self, name: &str) -> bool {
        self.switches.iter().chain(self.values.iter().map(|(key, _)| key)).any(|key| key == name)
    }
}

/// The doc comment, with each paragraph on one line.
pub fn description(attributes: &[Attribute]) -> String {
    let lines: Vec<String> = (attributes.iter())
        .filter(|attribute| attribute.path().is_ident("doc"))
        .filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
            Expr::Lit(ExprLit { lit: Lit::Str(line), .. }) => Some(line.value().trim().to_owned()),
            _ => None,
        })
        .collect();
    let paragraphs: Vec<_> = lines.split(String::is_empty).map(|lines| lines.join(" ")).collect();
    paragraphs.join("\n\n")
}
