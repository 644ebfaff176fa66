//! The stock builds of the built-in providers, confined, in place of the components.

use wardian_tests::scenario::{Engine, check_recorded};

#[test]
fn the_lifecycle_scenarios_pass() {
    check_recorded("lifecycle", &[Engine::WardianOnStock]);
}

#[test]
fn the_provider_scenarios_pass() {
    check_recorded("provider", &[Engine::WardianOnStock]);
}

#[test]
fn the_refactoring_scenarios_pass() {
    check_recorded("refactor", &[Engine::WardianOnStock]);
}
