//! Types, values, conversion and JSON for the Terraform language.
