//! `expect_failures`: tells failed conditions from other diagnostics.

use std::collections::HashMap;

use wardian_lang::Module;
use wardian_state::CheckResult;
use wardian_syntax::{Diagnostic, Diagnostics, Severity};

use crate::file::Run;

pub struct Judged {
    /// Without the expected failures. Any other failure is an error, a `check` block's too.
    pub diagnostics: Diagnostics,
    /// An error for each expected failure that did not happen.
    pub missing: Diagnostics,
}

/// The addresses and messages of the conditions that were false.
pub struct Failures<'a>(HashMap<&'a str, &'a [String]>);

impl<'a> Failures<'a> {
    pub fn of(checks: &'a [CheckResult]) -> Self {
        let instances = checks.iter().flat_map(|check| &check.instances);
        Self(instances.map(|it| (it.address.as_str(), it.failures.as_slice())).collect())
    }

    pub fn has(&self, diagnostic: &Diagnostic) -> bool {
        let messages = diagnostic.address.as_deref().and_then(|address| self.0.get(address));
        messages.is_some_and(|all| all.iter().any(|it| diagnostic.detail.starts_with(it)))
    }
}

pub fn judge(run: &Run, module: &Module, checks: &[CheckResult], found: Diagnostics) -> Judged {
    let failures = Failures::of(checks);
    let mut met = vec![false; run.expected_failures.len()];
    let mut diagnostics = Diagnostics::default();
    for mut diagnostic in found {
        let address = diagnostic.address.as_deref().unwrap_or_default();
        let check = check_around(module, address);
        let is_failure = failures.has(&diagnostic);
        let mut is_expected = false;
        for ((expected, _), met) in run.expected_failures.iter().zip(&mut met) {
            if is_failure && covers(expected, address) || check.as_ref() == Some(expected) {
                (*met, is_expected) = (true, true);
            }
        }
        if is_failure {
            diagnostic.severity = Severity::Error;
        }
        diagnostics.extend((!is_expected).then_some(diagnostic));
    }
    let unmet = run.expected_failures.iter().zip(met).filter(|(_, met)| !met);
    let missing = unmet.map(|((address, span), _)| {
        let detail = format!("A condition of {address} should have failed, but none did.");
        Diagnostic::error("Missing expected failure", detail).at(*span)
    });
    Judged { diagnostics, missing: missing.collect() }
}

/// A block's address covers its instances.
fn covers(expected: &str, address: &str) -> bool {
    address.strip_prefix(expected).is_some_and(|key| key.is_empty() || key.starts_with('['))
}

/// A check also fails when its own data source does.
fn check_around(module: &Module, address: &str) -> Option<String> {
    let mut scoped = module.resources.values().filter(|block| block.check.is_some());
    let block = scoped.find(|block| block.resource.to_string() == address)?;
    Some(format!("check.{}", block.check.as_ref()?))
}
