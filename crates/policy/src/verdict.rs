//! Asks each set for its findings, by conftest's conventions, and settles what they mean.

use std::fmt;

use jiff::civil::Date;
use regorus::Value;
use serde::Serialize;

use crate::builtins::{elements, text};
use crate::program::{Declared, Program};
use crate::set::is_within;
use crate::{Error, Exception, Level, PolicySet, Subject};

/// The rule with which a conftest policy lists those of its own rules that do not apply.
const WAIVERS: &str = "exception";

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verdict {
    /// How many were evaluated.
    pub rules: usize,
    /// The gravest first.
    pub findings: Vec<Finding>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub set: String,
    pub rule: String,
    pub level: Level,
    pub standing: Standing,
    /// With sensitive values masked.
    pub message: String,
    pub addresses: Vec<String>,
    pub rule_at: Place,
    /// Where the first address is declared, if the caller knows.
    pub at: Option<Place>,
    /// Those that excuse it, or that would if they had not expired.
    pub exceptions: Vec<Exception>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Standing {
    Denied,
    Warned,
    Excused,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

impl Verdict {
    /// The strictest level among the findings that stop an apply.
    pub fn blocks(&self) -> Option<Level> {
        self.with(Standing::Denied).map(|finding| finding.level).max()
    }

    pub fn with(&self, standing: Standing) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.standing == standing)
    }
}

pub fn check(
    sets: &[PolicySet],
    exceptions: &[Exception],
    subject: &Subject,
    today: Date,
) -> Result<Verdict, Error> {
    let (mut verdict, mut raised) = (Verdict::default(), Vec::new());
    for set in sets {
        let (rules, found) =
            evaluate(set, subject).map_err(|error| without_secrets(error, subject))?;
        verdict.rules += rules;
        raised.extend(found.into_iter().map(|(rule, result)| (set, rule, result)));
    }
    if raised.is_empty() {
        return Ok(verdict);
    }
    let (addresses, secrets) = (subject.addresses(), subject.secrets()?);
    for (set, Gate { id, level, place }, result) in raised {
        let message = match (text(&result), text(&result["msg"])) {
            (Some(message), _) | (_, Some(message)) => message.to_owned(),
            _ if result == Value::Bool(true) => "The rule holds, and gives no message.".to_owned(),
            _ => serde_json::to_string(&result).unwrap_or_default(),
        };
        let mut finding = Finding {
            set: set.name.clone(),
            rule: id,
            level,
            standing: if level == Level::Advisory { Standing::Warned } else { Standing::Denied },
            addresses: addresses.named_in(text(&result["address"]).unwrap_or(&message)),
            message: secrets.mask(&message),
            rule_at: place,
            at: None,
            exceptions: Vec::new(),
        };
        excuse(&mut finding, set, exceptions, today);
        verdict.findings.push(finding);
    }
    verdict.findings.sort_by_key(|finding| (finding.standing, std::cmp::Reverse(finding.level)));
    Ok(verdict)
}

/// Every address of a finding needs an exception, so naming an excused one in a tag gains nothing.
fn excuse(finding: &mut Finding, set: &PolicySet, exceptions: &[Exception], today: Date) {
    let addresses = finding.addresses.iter().map(|address| Some(address.as_str()));
    let addresses = addresses.chain(finding.addresses.is_empty().then_some(None));
    let longest = |address| {
        let covering = exceptions.iter().filter(|it| it.covers(finding, address, set.terms.author));
        covering.max_by_key(|exception| exception.expires).cloned()
    };
    let Some(mut used) = addresses.map(longest).collect::<Option<Vec<_>>>() else { return };
    used.dedup();
    if used.iter().all(|exception| today <= exception.expires) {
        finding.standing = Standing::Excused;
    }
    finding.exceptions = used;
}

#[derive(Clone)]
struct Gate {
    id: String,
    level: Level,
    place: Place,
}

/// For `deny_public`, that it denies and that it is about `public`.
fn kind(rule: &Declared) -> Option<(bool, &str)> {
    let (verb, topic) = rule.name.split_once('_').unwrap_or((&rule.name, ""));
    matches!(verb, "deny" | "violation" | "warn").then_some((verb != "warn", topic))
}

/// The number of gates, and each result with the gate that gave it.
fn evaluate(set: &PolicySet, subject: &Subject) -> Result<(usize, Vec<(Gate, Value)>), Error> {
    let program = Program::compile(set, Some(&subject.facts))?;
    let gates: Vec<_> = program.rules.iter().filter(|rule| kind(rule).is_some()).collect();
    if gates.is_empty() {
        return Err(Error::NoRules(set.name.clone()));
    }
    let is_known = |name: &&String| gates.iter().any(|gate| is_within(&gate.id(), name));
    if let Some(name) = set.terms.levels.keys().find(|name| !is_known(name)) {
        return Err(Error::UnknownRule { set: set.name.clone(), name: name.clone() });
    }
    let waivers: Vec<_> = program.rules.iter().filter(|rule| rule.name == WAIVERS).collect();
    let values = program.values(&[&*gates, &*waivers].concat(), Some(&subject.plan))?;
    let (values, waived) = values.split_at(gates.len());
    let is_waived = |gate: &Declared, topic: &str| {
        let own = waivers.iter().zip(waived).filter(|(waiver, _)| waiver.package == gate.package);
        let lists = own.filter_map(|(_, lists)| elements(lists.as_ref()?)).flatten();
        lists.filter_map(elements).flatten().any(|listed| text(listed) == Some(topic))
    };
    let mut raised = Vec::new();
    for (rule, value) in gates.iter().zip(values) {
        let (Some((denies, topic)), Some(value)) = (kind(rule), value) else { continue };
        if !is_waived(rule, topic) {
            let level = if denies { set.level_of(&rule.id()) } else { Level::Advisory };
            let gate = Gate { id: rule.id(), level, place: rule.places[0].clone() };
            raised.extend(results(value).into_iter().map(|result| (gate.clone(), result.clone())));
        }
    }
    Ok((gates.len(), raised))
}

/// A gate is usually a set of messages. Whatever else it is, only `false` or nothing passes.
fn results(value: &Value) -> Vec<&Value> {
    match value {
        Value::Bool(false) => Vec::new(),
        // `deny[msg] if { ... }` makes an object with the messages as its keys.
        Value::Object(object) if value["msg"] == Value::Undefined => {
            let raised = object.iter().filter(|(_, inner)| **inner != Value::Bool(false));
            raised
                .map(|(key, inner)| if *inner == Value::Bool(true) { key } else { inner })
                .collect()
        }
        _ => elements(value).unwrap_or_else(|| vec![value]),
    }
}

/// The interpreter's errors quote the values that it met.
fn without_secrets(error: Error, subject: &Subject) -> Error {
    let Error::Failed { set, reason } = error else { return error };
    subject
        .secrets()
        .map_or_else(|error| error, |secrets| Error::Failed { set, reason: secrets.mask(&reason) })
}
