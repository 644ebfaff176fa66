//! Functions that read or write a format, where Go's libraries have their own idea of it.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regorus::Value;

use super::{Function, regorus_own, text};

/// The units of a duration that Go lacks and OPA adds, in hours.
const LONG_UNITS: [(char, f64); 3] = [('d', 24.0), ('w', 168.0), ('y', 8760.0)];

pub(super) const FUNCTIONS: [(&str, u8, Function); 9] = [
    ("base64.decode", 1, |args| {
        let bytes = STANDARD.decode(text(&args[0])?.replace(['\r', '\n'], "")).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned().into())
    }),
    ("json.marshal", 1, |args| {
        let json = text(&regorus_own("json.marshal", args)?)?.replace('&', r"\u0026");
        Some(json.replace('<', r"\u003c").replace('>', r"\u003e").into())
    }),
    ("semver.compare", 2, |args| regorus_own("semver.compare", &without_v(args))),
    ("semver.is_valid", 1, |args| regorus_own("semver.is_valid", &without_v(args))),
    ("strings.replace_n", 2, replace_n),
    ("time.add_date", 4, add_date),
    ("time.parse_duration_ns", 1, duration),
    ("urlquery.encode", 1, |args| {
        let encoded = regorus_own("urlquery.encode", args)?;
        Some(text(&encoded)?.replace("%7E", "~").replace('*', "%2A").into())
    }),
    ("yaml.unmarshal", 1, |args| yaml(text(&args[0])?).ok()),
];

/// The first document, in YAML 1.1: `yes` is true, and `<<` merges.
pub(crate) fn yaml(text: &str) -> anyhow::Result<Value> {
    let is_content = |line: &&str| !line.trim().is_empty() && !line.starts_with(['#', '%']);
    let lines = || text.split_inclusive('\n');
    let start = lines().take_while(|line| !is_content(line)).count() + 1;
    let starts_another = |line: &str| {
        line.strip_prefix("---")
            .is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
    };
    let first = lines().enumerate().take_while(|(at, line)| *at < start || !starts_another(line));
    let document = wardian_functions::yaml_document(&String::from_iter(first.map(|it| it.1)));
    let Some(document) = document.map_err(anyhow::Error::msg)? else { return Ok(Value::Null) };
    let mut json = Vec::new();
    wardian_value::json::write_plain(&document, &mut json);
    Value::from_json_str(str::from_utf8(&json)?)
}

fn without_v(args: &[Value]) -> Vec<Value> {
    let bare = |version: &Value| text(version)?.strip_prefix('v').map(Value::from);
    args.iter().map(|version| bare(version).unwrap_or_else(|| version.clone())).collect()
}

/// In one pass, so that no replacement is replaced.
fn replace_n(args: &[Value]) -> Option<Value> {
    let pairs = args[0].as_object().ok()?.iter().map(|(old, new)| text(old).zip(text(new)));
    let (old, new): (Vec<_>, Vec<_>) = pairs.collect::<Option<_>>()?;
    let mut builder = aho_corasick::AhoCorasick::builder();
    let searcher = builder.match_kind(aho_corasick::MatchKind::LeftmostFirst).build(old).ok()?;
    Some(searcher.replace_all(text(&args[1])?, &new).into())
}

/// A day that the new month lacks runs over into the next.
fn add_date(args: &[Value]) -> Option<Value> {
    let past_first = regorus_own("time.date", &args[..1])?[2].as_i64().ok()? - 1;
    let add = |time: Value, years: &Value, months: &Value, days: i64| {
        regorus_own("time.add_date", &[time, years.clone(), months.clone(), days.into()])
    };
    let none = Value::from(0_i64);
    let mut first = add(args[0].clone(), &none, &none, -past_first)?;
    if let Value::Array(_) = args[0] {
        first = vec![first, args[0][1].clone()].into();
    }
    add(first, &args[1], &args[2], args[3].as_i64().ok()?.checked_add(past_first)?)
}

fn duration(args: &[Value]) -> Option<Value> {
    let mut in_hours = String::new();
    for piece in text(&args[0])?.split_inclusive(LONG_UNITS.map(|(unit, _)| unit)) {
        match LONG_UNITS.iter().find_map(|(unit, hours)| Some((piece.strip_suffix(*unit)?, hours)))
        {
            Some((rest, hours)) => {
                let before = rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
                let count: f64 = rest[before.len()..].parse().ok()?;
                in_hours += &format!("{before}{}h", count * hours);
            }
            None => in_hours += piece,
        }
    }
    regorus_own("time.parse_duration_ns", &[in_hours.into()])
}
