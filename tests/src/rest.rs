//! Projects that use the `rest` provider.

use crate::{Project, Registry, repository};

impl Project {
    /// A project that has installed `rest` for the API at an origin and a base path. The end of its
    /// `wardian.toml` is the provider's table.
    pub fn with_rest(origin: &str, base: &str) -> Self {
        let registry = Registry::start();
        registry.publish(&repository().join("plugins/rest/rest.wasm"), "acme/rest", "1.0.0");
        let (project, address) = (registry.project(""), registry.address("acme/rest"));
        let provider = format!(
            r#"terraform {{
                 required_providers {{
                   rest = {{ source = "{address}" }}
                 }}
               }}
               provider "rest" {{ url = "{origin}{base}" }}"#
        );
        project.write("provider.tf", provider);
        project
            .write("wardian.toml", format!("[providers.\"{address}\"]\nhosts = [\"{origin}\"]\n"));
        project.ok(["init"]);
        project
    }
}
