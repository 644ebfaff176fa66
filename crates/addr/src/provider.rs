use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{AddressError, ModulePath, Str};

const PUBLIC_HOST: &str = "registry.terraform.io";
const OPENTOFU_HOST: &str = "registry.opentofu.org";

/// A provider's source address, `HOST/NAMESPACE/TYPE`, in lower case.
///
/// The two public registries name the same providers. Both become `registry.terraform.io`, which
/// either stock client reads from a state.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddr(Arc<[Str; 3]>);

impl ProviderAddr {
    /// `hashicorp/NAME`, which a local name means when nothing says otherwise.
    pub fn stock(type_name: &str) -> Self {
        Self(Arc::new([PUBLIC_HOST.into(), "hashicorp".into(), type_name.into()]))
    }

    /// The provider of `terraform_data` and `terraform_remote_state`, which is part of the engine.
    pub fn terraform() -> Self {
        Self(Arc::new(["terraform.io".into(), "builtin".into(), "terraform".into()]))
    }

    pub fn host(&self) -> &str {
        &self.0[0]
    }

    pub fn namespace(&self) -> &str {
        &self.0[1]
    }

    pub fn type_name(&self) -> &str {
        &self.0[2]
    }

    pub fn is_public(&self) -> bool {
        self.host() == PUBLIC_HOST
    }

    pub fn is_stock(&self) -> bool {
        self.is_public() && self.namespace() == "hashicorp"
    }

    pub fn is_terraform(&self) -> bool {
        *self.0 == ["terraform.io", "builtin", "terraform"]
    }
}

impl FromStr for ProviderAddr {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        let invalid = |reason| Err(AddressError::new(text, reason));
        let lower = text.to_lowercase();
        let (host, namespace, type_name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [type_name] => (PUBLIC_HOST, "hashicorp", type_name),
            [namespace, type_name] => (PUBLIC_HOST, namespace, type_name),
            [host, namespace, type_name] => (host, namespace, type_name),
            _ => return invalid("a provider is written [HOST/]NAMESPACE/TYPE"),
        };
        let is_name = |name: &str| {
            name.split('-').all(|word| !word.is_empty() && word.chars().all(char::is_alphanumeric))
        };
        // States from before Terraform 0.13 have "-" for a namespace.
        if !(is_name(namespace) || namespace == "-") || !is_name(type_name) {
            return invalid("a namespace or type is letters and digits, with single inner dashes");
        }
        let in_host = |c: char| c.is_alphanumeric() || ".-:[]".contains(c);
        let host = host.strip_suffix(":443").unwrap_or(host);
        let has_two_ports = host.ends_with(":443");
        if host.is_empty() || host.starts_with('.') || has_two_ports || !host.chars().all(in_host) {
            return invalid("the host must be a host name, with an optional port");
        }
        let host = if host == OPENTOFU_HOST { PUBLIC_HOST } else { host };
        Ok(Self(Arc::new([host.into(), namespace.into(), type_name.into()])))
    }
}

impl fmt::Display for ProviderAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.host(), self.namespace(), self.type_name())
    }
}

/// One configuration of a provider: a `provider` block, or the empty one that the root implies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderConfigAddr {
    pub module: ModulePath,
    pub provider: ProviderAddr,
    pub alias: Option<Str>,
}

impl fmt::Display for ProviderConfigAddr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.module.is_root() {
            write!(f, "{}.", self.module)?;
        }
        write!(f, "provider[\"{}\"]", self.provider)?;
        self.alias.iter().try_for_each(|alias| write!(f, ".{alias}"))
    }
}
