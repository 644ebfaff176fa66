//! What is known of common stock providers, which carry no manifest of their own.

use serde::Deserialize;
use wardian_addr::ProviderAddr;

use crate::Capabilities;

/// Their stock builds, like their components, act with the rights of the module that uses them.
const BUILT_IN: [&str; 6] = ["http", "local", "null", "random", "time", "tls"];

/// The namespaces that publish each provider, its type, and its file in `requests/`.
const PROFILES: [(&[&str], &str, &str); 11] = [
    (&["hashicorp", "opentofu"], "aws", include_str!("../requests/aws.toml")),
    (&["hashicorp", "opentofu"], "azurerm", include_str!("../requests/azurerm.toml")),
    (&["cloudflare"], "cloudflare", include_str!("../requests/cloudflare.toml")),
    (&["hashicorp", "opentofu"], "external", include_str!("../requests/external.toml")),
    (&["integrations", "hashicorp"], "github", include_str!("../requests/github.toml")),
    (&["hashicorp", "opentofu"], "google", include_str!("../requests/google.toml")),
    (&["hashicorp", "opentofu"], "google-beta", include_str!("../requests/google.toml")),
    (&["hashicorp", "opentofu"], "helm", include_str!("../requests/helm.toml")),
    (&["hashicorp", "opentofu"], "kubernetes", include_str!("../requests/kubernetes.toml")),
    (&["oracle", "hashicorp"], "oci", include_str!("../requests/oci.toml")),
    (&["hashicorp", "opentofu"], "vault", include_str!("../requests/vault.toml")),
];

/// A provider's request, and what [`CONFIGURED`](crate::CONFIGURED) means for it.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub request: Capabilities,
    pub hosts: Sources,
    /// Hosts that a resource of the project's own code names. An installed module's do not count.
    pub resource_hosts: Sources,
    pub files: Sources,
    /// Files, which in turn name servers and more files.
    pub kubeconfigs: Sources,
}

/// Where a provider is told of an address or a file.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sources {
    /// Paths in the block, such as `kubernetes.host`. One covers all strings below it.
    pub arguments: Vec<String>,
    /// Names or prefixes. Only a variable that is granted counts.
    pub variables: Vec<String>,
    /// Files that it reads untold, and that are often links to another place.
    pub defaults: Vec<String>,
}

impl Sources {
    pub fn has_variable(&self, name: &str) -> bool {
        self.variables.iter().any(|entry| crate::capabilities::covers_variable(entry, name))
    }
}

pub fn is_built_in(address: &ProviderAddr) -> bool {
    address.is_stock() && BUILT_IN.contains(&address.type_name())
}

pub fn profile(address: &ProviderAddr) -> Option<Profile> {
    let (.., text) = PROFILES.iter().find(|(namespaces, name, _)| {
        address.is_public()
            && namespaces.contains(&address.namespace())
            && *name == address.type_name()
    })?;
    toml::from_str(text).ok()
}

/// What a stock provider usually needs. It is empty for one that Wardian does not know.
pub fn shipped_request(address: &ProviderAddr) -> Capabilities {
    profile(address).unwrap_or_default().request
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Grantee;

    #[test]
    fn every_shipped_request_can_be_granted_and_covers_the_variables_that_it_follows() {
        for (namespaces, name, text) in PROFILES {
            let Profile { request, hosts, files, kubeconfigs, .. } = toml::from_str(text).unwrap();
            let address: ProviderAddr = format!("{}/{name}", namespaces[0]).parse().unwrap();
            assert_eq!(shipped_request(&address), request);
            assert_eq!(Grantee::Provider(address).cannot_have(&request), None, "{name}");
            let env = [hosts.variables, files.variables, kubeconfigs.variables].concat();
            let missing = Capabilities { env, ..Default::default() }.missing_from(&request);
            assert!(missing.is_empty(), "{name}: {missing}");
        }
    }

    #[test]
    fn a_namesake_elsewhere_has_no_request() {
        for address in ["acme/aws", "registry.example.com/hashicorp/aws", "hashicorp/local"] {
            assert!(shipped_request(&address.parse().unwrap()).is_empty(), "{address}");
        }
    }
}
