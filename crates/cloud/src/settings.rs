//! Settings as users write them, checked against a table and completed from the environment.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use serde_json::Value as Json;
use url::Url;

use crate::Error;

/// Settings as they were written, before any check.
pub type Given = serde_json::Map<String, Json>;

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Flag,
    Count,
    List,
    Map,
    Object(&'static [Setting]),
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub name: &'static str,
    pub kind: Kind,
    /// Where the value comes from if it is not given. The first that is set wins.
    pub variables: &'static [&'static str],
}

impl Setting {
    pub const fn new(name: &'static str, kind: Kind) -> Self {
        Self { name, kind, variables: &[] }
    }

    pub const fn text(name: &'static str) -> Self {
        Self::new(name, Kind::Text)
    }

    pub const fn flag(name: &'static str) -> Self {
        Self::new(name, Kind::Flag)
    }

    pub const fn env(self, variables: &'static [&'static str]) -> Self {
        Self { variables, ..self }
    }
}

/// Each value has its setting's kind. A nested one is called `outer.inner`.
#[derive(Clone, Default)]
pub struct Settings(BTreeMap<String, Json>);

impl Settings {
    pub fn new(tables: &[&[Setting]], given: &Given) -> Result<Self, Error> {
        Self::with_environment(tables, given, &variable)
    }

    pub(crate) fn with_environment(
        tables: &[&[Setting]],
        given: &Given,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<Self, Error> {
        let mut settings = Self::default();
        settings.add("", &tables.concat(), given, environment).map(|()| settings)
    }

    fn add(
        &mut self,
        prefix: &str,
        table: &[Setting],
        given: &Given,
        environment: &dyn Fn(&str) -> Option<String>,
    ) -> Result<(), Error> {
        // Stock clients store every setting that they know, most of them as null.
        let is_known = |name: &str| table.iter().any(|setting| setting.name == name);
        if let Some((name, _)) = given.iter().find(|(name, it)| !it.is_null() && !is_known(name)) {
            let near = wardian_text::nearest(name, table.iter().map(|setting| setting.name));
            let advice = near.map_or("remove it".into(), |it| format!("the nearest is {it:?}"));
            return Err(Error::setting(
                &format!("{prefix}{name}"),
                format!("is not supported; {advice}"),
            ));
        }
        for setting in table {
            let name = format!("{prefix}{}", setting.name);
            let from_environment = || {
                let text = setting.variables.iter().find_map(|name| environment(name))?;
                Some(if matches!(setting.kind, Kind::List) {
                    vec![text].into()
                } else {
                    text.into()
                })
            };
            let written = given.get(setting.name).filter(|value| !value.is_null());
            let Some(value) = written.cloned().or_else(from_environment) else { continue };
            let value = convert(value, setting.kind).ok_or_else(|| {
                let variables = setting.variables.join(" or ");
                let source =
                    if written.is_some() { String::new() } else { format!("(from {variables}) ") };
                Error::setting(&name, format!("{source}must be {}", setting.kind.in_words()))
            })?;
            if let (Kind::Object(inner), Json::Object(fields)) = (setting.kind, &value) {
                self.add(&format!("{name}."), inner, fields, environment)?;
            }
            self.0.insert(name, value);
        }
        Ok(())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.get(name).is_some_and(|value| value != "")
    }

    /// `None` if it is empty, too.
    pub fn text(&self, name: &str) -> Option<&str> {
        self.text_even_if_empty(name).filter(|text| !text.is_empty())
    }

    pub fn text_even_if_empty(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.as_str()
    }

    pub fn required(&self, name: &str) -> Result<&str, Error> {
        self.text(name).ok_or_else(|| Error::setting(name, "is required"))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    pub(crate) fn flag_or(&self, name: &str, default: bool) -> bool {
        self.0.get(name).and_then(Json::as_bool).unwrap_or(default)
    }

    pub fn count(&self, name: &str) -> Option<u32> {
        self.0.get(name)?.as_u64()?.try_into().ok()
    }

    pub fn list(&self, name: &str) -> Vec<&str> {
        let items = self.0.get(name).and_then(Json::as_array);
        items.into_iter().flatten().filter_map(Json::as_str).collect()
    }

    pub fn map(&self, name: &str) -> Vec<(&str, &str)> {
        let entries = self.0.get(name).and_then(Json::as_object).into_iter().flatten();
        entries.filter_map(|(key, value)| Some((key.as_str(), value.as_str()?))).collect()
    }

    pub fn url(&self, name: &str) -> Result<Option<Url>, Error> {
        self.text(name).map(|text| parse_url(name, text)).transpose()
    }

    /// The file that a setting names.
    pub fn file(&self, name: &str) -> Result<Option<String>, Error> {
        self.text(name).map(|path| read(name, path)).transpose()
    }

    /// A value that may be given itself, or as a file through another setting.
    pub(crate) fn text_or_file(&self, name: &str, file: &str) -> Result<Option<String>, Error> {
        match self.text(name) {
            Some(text) => Ok(Some(text.into())),
            None => Ok(self.file(file)?.map(|text| text.trim().into())),
        }
    }

    /// A setting that is either a file's path or what the file would hold.
    pub fn path_or_contents(&self, name: &str) -> Result<Option<String>, Error> {
        match self.text(name) {
            Some(path) if expand_home(path).is_file() => read(name, path).map(Some),
            contents => Ok(contents.map(String::from)),
        }
    }

    pub fn exclusive(&self, one: &str, other: &str) -> Result<(), Error> {
        match self.has(one) && self.has(other) {
            true => Err(Error::setting(one, format!("cannot be used together with {other:?}"))),
            false => Ok(()),
        }
    }

    /// Moves a setting from its older name to its present one, which may be nested.
    pub fn rename(&mut self, old: &str, new: &str) -> Result<(), Error> {
        self.exclusive(old, new)?;
        if let Some(value) = self.0.remove(old).filter(|value| value != "") {
            if let Some((outer, _)) = new.split_once('.') {
                self.0.entry(outer.into()).or_insert_with(|| Given::new().into());
            }
            self.0.insert(new.into(), value);
        }
        Ok(())
    }
}

impl Kind {
    fn in_words(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Flag => "true or false",
            Self::Count => "a whole number, and not negative",
            Self::List => "a list of strings",
            Self::Map => "a map of strings",
            Self::Object(_) => "an object",
        }
    }
}

/// The conversions of the language, and the spellings of a flag that variables may use.
fn convert(value: Json, kind: Kind) -> Option<Json> {
    let text = |value| convert(value, Kind::Text);
    Some(match (kind, value) {
        (Kind::Text, value @ Json::String(_)) | (Kind::Flag, value @ Json::Bool(_)) => value,
        (Kind::Text, value @ (Json::Number(_) | Json::Bool(_))) => value.to_string().into(),
        (Kind::Flag, Json::String(word)) => match word.to_ascii_lowercase().as_str() {
            "true" | "t" | "1" => true.into(),
            "false" | "f" | "0" => false.into(),
            _ => return None,
        },
        (Kind::Count, value) => text(value)?.as_str()?.parse::<u32>().ok()?.into(),
        (Kind::List, Json::Array(items)) => items.into_iter().map(text).collect::<Option<_>>()?,
        (Kind::Map, Json::Object(entries)) => Json::Object(
            entries.into_iter().map(|(key, it)| Some((key, text(it)?))).collect::<Option<_>>()?,
        ),
        (Kind::Object(_), value @ Json::Object(_)) => value,
        _ => return None,
    })
}

pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|text| !text.is_empty())
}

/// A bare host name means HTTPS.
pub(crate) fn parse_url(name: &str, text: &str) -> Result<Url, Error> {
    let url = if text.contains("://") { text.parse() } else { format!("https://{text}").parse() };
    let url = url.ok().filter(|url: &Url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| Error::setting(name, "must be an https:// or http:// address"))
}

pub(crate) fn expand_home(path: &str) -> PathBuf {
    match path.strip_prefix("~/").zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => path.into(),
    }
}

fn read(name: &str, path: &str) -> Result<String, Error> {
    fs::read_to_string(expand_home(path))
        .map_err(|error| Error::setting(name, format!("names a file that cannot be read: {error}")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const TABLE: &[Setting] = &[
        Setting::text("bucket").env(&["FIRST", "SECOND"]),
        Setting::flag("encrypt"),
        Setting::new("retries", Kind::Count),
        Setting::new("role", Kind::Object(&[Setting::new("tags", Kind::Map)])),
    ];

    fn settings(given: Json) -> Result<Settings, String> {
        let environment = |name: &str| (name == "SECOND").then(|| "from-env".into());
        Settings::with_environment(&[TABLE], given.as_object().unwrap(), &environment)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn values_are_converted_and_variables_fill_the_gaps() {
        let given =
            json!({"encrypt": "true", "retries": "3", "role": {"tags": {"a": 1}}, "x": null});
        let settings = settings(given).unwrap();
        assert_eq!(settings.text("bucket"), Some("from-env"));
        assert_eq!((settings.flag("encrypt"), settings.count("retries")), (true, Some(3)));
        assert_eq!(settings.map("role.tags"), [("a", "1")]);
    }

    #[test]
    fn a_refusal_names_the_setting_and_not_its_value() {
        for (given, expected) in [
            (json!({"buckit": "hunter2"}), "the nearest is \"bucket\""),
            (json!({"encrypt": "hunter2"}), "\"encrypt\" must be true or false"),
            (json!({"retries": -1}), "not negative"),
            (json!({"role": {"other": "hunter2"}}), "\"role.other\" is not supported"),
        ] {
            let refusal = settings(given).err().unwrap();
            assert!(refusal.contains(expected) && !refusal.contains("hunter2"), "{refusal}");
        }
    }
}
