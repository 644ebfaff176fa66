//! Tests against `tofu` and `terraform`, which must be on the `PATH`.

mod state;
