//! A verdict as SARIF 2.1.0, which code scanning shows beside the source lines.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::{Exception, Finding, Level, Place, Standing, Verdict};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub fn sarif(verdict: &Verdict) -> Value {
    let rules: BTreeSet<_> = verdict.findings.iter().map(|finding| &finding.rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": {
                "name": "Wardian",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": Value::from_iter(rules.iter().map(|id| json!({ "id": id }))),
            }},
            "results": Value::from_iter(verdict.findings.iter().map(result)),
        }],
    })
}

fn result(finding: &Finding) -> Value {
    let named = |address| json!({ "fullyQualifiedName": address, "kind": "resource" });
    let suppression = |Exception { owner, ticket, expires, .. }: &Exception| json!({ "kind": "external", "justification": format!("{ticket}, by {owner}, until {expires}") });
    let excusing = finding.exceptions.iter().filter(|_| finding.standing == Standing::Excused);
    json!({
        "ruleId": finding.rule,
        "level": if finding.level == Level::Advisory { "warning" } else { "error" },
        // Brackets would make a link, and braces a placeholder.
        "message": { "text": finding.message.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}") },
        "locations": [{
            "physicalLocation": physical(finding.at.as_ref().unwrap_or(&finding.rule_at)),
            "logicalLocations": Value::from_iter(finding.addresses.iter().map(named)),
        }],
        "relatedLocations": [{
            "physicalLocation": physical(&finding.rule_at),
            "message": { "text": "The rule" },
        }],
        "suppressions": Value::from_iter(excusing.map(suppression)),
        "properties": { "level": finding.level, "set": finding.set },
    })
}

fn physical(Place { file, line }: &Place) -> Value {
    let uri = utf8_percent_encode(file.trim_start_matches("./"), ESCAPED).to_string();
    json!({ "artifactLocation": { "uri": uri }, "region": { "startLine": line } })
}
