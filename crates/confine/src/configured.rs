//! The addresses and files that a provider's block and variables name.

use std::ffi::OsString;

use url::Url;
use wardian_grants::stock::Sources;
use wardian_value::Value;

/// Longer text is a file's contents, which some arguments take in place of its path.
const MAX_PATH_LENGTH: usize = 4096;

/// Each string that `sources` points at. Unknown ones are left out.
pub fn strings(sources: &Sources, block: &Value, variables: &[(String, OsString)]) -> Vec<String> {
    let mut found = sources.defaults.clone();
    for argument in &sources.arguments {
        collect(block, &Vec::from_iter(argument.split('.')), &mut found);
    }
    let set = variables.iter().filter(|(name, _)| sources.has_variable(name));
    found.extend(set.filter_map(|(_, value)| value.to_str().map(String::from)));
    found.retain(|text| (1..MAX_PATH_LENGTH).contains(&text.len()) && !text.contains('\n'));
    found
}

/// A step that starts with `*` matches each name that ends in the rest. Lists take no step.
fn collect(value: &Value, path: &[&str], found: &mut Vec<String>) {
    let matches = |step: &str, name: &str| {
        step.strip_prefix('*').map_or(step == name, |end| name.ends_with(end))
    };
    match (value.fields(), path) {
        (Some(fields), [step, rest @ ..]) => (fields.iter())
            .filter(|(name, _)| matches(step, name))
            .for_each(|(_, field)| collect(field, rest, found)),
        _ => {
            found.extend(value.as_str().filter(|_| path.is_empty()).map(String::from));
            value.children().iter().for_each(|child| collect(child, path, found));
        }
    }
}

/// An address as a grant would spell it. Without a scheme, or with `oci://`, it means HTTPS.
pub fn origin(address: &str) -> Option<String> {
    let url = match address.trim().split_once("://") {
        None => format!("https://{address}"),
        Some(("oci", rest)) => format!("https://{rest}"),
        Some(_) => address.into(),
    };
    let url = Url::parse(&url).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    // A URL may have a `*` in its host, which a grant would read as a wildcard.
    Some(url.origin().ascii_serialization()).filter(|origin| !origin.contains('*'))
}

#[cfg(test)]
mod tests {
    use wardian_value::Type;

    use super::*;

    fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
        Value::object(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }

    #[test]
    fn only_the_listed_arguments_and_variables_count() {
        let cluster = object([("host", Value::string("a")), ("token", Value::string("x"))]);
        let block = object([
            ("endpoints", Value::tuple(vec![object([("s3", Value::string("b"))])])),
            ("kubernetes", Value::tuple(vec![cluster])),
            ("proxy", Value::null(Type::String)),
            ("sql_endpoint", Value::string("c")),
        ]);
        let sources = Sources {
            arguments: ["kubernetes.host", "endpoints", "*_endpoint", "proxy"]
                .map(String::from)
                .into(),
            variables: vec!["URL*".into()],
            defaults: Vec::new(),
        };
        let variables = [("URL_S3".into(), "d".into()), ("KEY".into(), "y".into())];
        assert_eq!(strings(&sources, &block, &variables), ["a", "b", "c", "d"]);
    }

    #[test]
    fn an_address_becomes_one_origin_and_never_a_wildcard() {
        for (address, expected) in [
            ("https://A.test:443/api?x", Some("https://a.test")),
            ("10.0.0.1:6443", Some("https://10.0.0.1:6443")),
            ("oci://ghcr.test/charts", Some("https://ghcr.test")),
            ("http://me:pw@[::1]:81", Some("http://[::1]:81")),
            ("https://*.test", None),
            ("https://%2A.test", None),
            ("unix:///run/a.sock", None),
        ] {
            assert_eq!(origin(address).as_deref(), expected, "{address}");
        }
    }
}
