//! What the `source` of a module call means.

use wardian_interface::descend;
use wardian_package::{FilePath, PackageAddr};
use wardian_syntax::Diagnostic;

use crate::Result;

const PUBLIC_HOSTS: [&str; 2] = ["registry.terraform.io", "registry.opentofu.org"];
const GIT_PREFIXES: [&str; 4] = ["git::", "git@", "github.com/", "bitbucket.org/"];

/// A module in a registry, which is the one kind of source that is installed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Source {
    pub(crate) package: PackageAddr,
    /// Empty for the package's top directory.
    pub(crate) subdir: String,
}

impl Source {
    /// Reads a source that is not a local path.
    pub(crate) fn parse(text: &str) -> Result<Self> {
        let (package, subdir) = text.split_once("//").unwrap_or((text, ""));
        let lower = package.to_ascii_lowercase();
        let parts: Vec<&str> = lower.split('/').collect();
        // The source is not quoted, since a URL can hold a password.
        let unsupported = |kind: &str| {
            let detail = format!(
                "This source is {kind}. Wardian installs modules from a Wardian registry \
                 (HOST/NAMESPACE/NAME/SYSTEM) and reads local paths that begin with ./ or ../. \
                 Copy the module into the project, or publish it with `wardian publish`."
            );
            Err(Diagnostic::error("Unsupported module source", detail))
        };
        match parts[..] {
            _ if GIT_PREFIXES.iter().any(|prefix| lower.starts_with(prefix)) => {
                return unsupported("a git repository");
            }
            _ if text.contains("::") && !text.starts_with('[') || text.contains("://") => {
                return unsupported("a URL");
            }
            ["", ..] if !text.is_empty() => return unsupported("an absolute path"),
            [namespace, _, _] if !namespace.contains(['.', ':']) => {
                return unsupported("in the public registry");
            }
            [host, _, _, _] if PUBLIC_HOSTS.contains(&host.trim_end_matches(":443")) => {
                return unsupported("in the public registry");
            }
            [_, _, _, _] if !text.contains(['?', '@']) => {}
            _ => return unsupported("neither a registry address nor a local path"),
        }
        let invalid = |detail| Diagnostic::error("Invalid module source", detail);
        Ok(Self {
            package: package.parse().map_err(|error| invalid(format!("{error}.")))?,
            subdir: descend("", subdir)
                .ok_or_else(|| invalid(format!("The path {subdir:?} leaves the package.")))?,
        })
    }
}

/// Whether a call path's key can name one directory.
pub(crate) fn is_call_key(key: &str) -> bool {
    !key.contains('/') && FilePath::new(key.as_bytes()).is_ok()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_registry_source_may_name_a_subdirectory() {
        for (text, subdir) in [("", ""), ("//a/b/", "a/b"), ("//a/../b", "b"), ("//.", "")] {
            let package = "[::1]:80/acme/vpc/aws".parse().unwrap();
            let parsed = Source::parse(&format!("[::1]:80/Acme/vpc/aws{text}")).unwrap();
            assert_eq!(parsed, Source { package, subdir: subdir.into() });
        }
    }

    #[test]
    fn other_sources_are_refused_by_kind() {
        for (text, reason) in [
            ("git::https://user:secret@example.com/a.git", "a git repository"),
            ("git@example.com:a/b.git", "a git repository"),
            ("github.com/a/b/c", "a git repository"),
            ("https://user:secret@example.com/a.zip", "a URL"),
            ("s3::example.com/a/b/c", "a URL"),
            ("/srv/a/b", "an absolute path"),
            ("acme/vpc/aws//sub", "the public registry"),
            ("Registry.OpenTofu.org:443/acme/vpc/aws", "the public registry"),
            ("modules/vpc", "neither"),
            ("", "neither"),
            ("example.com/acme/vpc", "neither"),
            ("example.com/acme/vpc/aws?token=secret", "neither"),
            ("example.com/acme/vpc/a-b", "system"),
            ("example.com/acme/vpc/aws//../other", "leaves the package"),
        ] {
            let detail = Source::parse(text).unwrap_err().detail;
            assert!(detail.contains(reason) && !detail.contains("secret"), "{text}: {detail}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn descending_never_yields_a_path_outside(path in r"((a|\.|\.\.|)[/\\]){0,8}") {
            if let Some(dir) = descend("x/y", &path) {
                prop_assert!(dir.is_empty() || FilePath::new(dir.as_bytes()).is_ok());
            }
        }
    }
}
