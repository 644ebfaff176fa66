//! The CLI configuration of `tofu` and `terraform`: tokens, service addresses and mirrors.

pub(crate) mod syntax;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fmt, fs};

use wardian_net::Url;
use wardian_package::Host;
use wardian_syntax::Diagnostic;

use self::syntax::Node;
use crate::Result;
use crate::files;
use crate::native::Listing;

#[derive(Default)]
pub(crate) struct CliConfig {
    tokens: BTreeMap<Host, String>,
    services: BTreeMap<Host, BTreeMap<String, String>>,
    /// `None` without a `provider_installation` block.
    methods: Option<Vec<Method>>,
    /// Used when there is no such block.
    implied_mirrors: Vec<PathBuf>,
    /// The name of a `credentials_helper`, which is never run.
    pub(crate) helper: Option<String>,
    /// The providers in `dev_overrides`, which are installed as usual.
    pub(crate) dev_overrides: Vec<String>,
}

impl fmt::Debug for CliConfig {
    /// Keeps the tokens out of logs.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CliConfig").finish_non_exhaustive()
    }
}

/// A place that providers are installed from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    /// The registry in the provider's address.
    Direct,
    Directory(PathBuf),
    Network(Url),
    /// An `oci_mirror`, which Wardian does not read.
    Oci,
}

struct Method {
    place: Place,
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

/// `[HOST/]NAMESPACE/TYPE`, where any part may be `*`.
struct Pattern {
    host: Option<String>,
    namespace: String,
    type_name: String,
}

impl CliConfig {
    /// `chosen` is the file that `TF_CLI_CONFIG_FILE` names, which takes the place of all others.
    pub(crate) fn load(chosen: Option<&Path>) -> Result<Self> {
        let dir = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let (home, xdg) = (dir("HOME"), dir("XDG_CONFIG_HOME").map(|dir| dir.join("opentofu")));
        let in_home = |name: &str| home.as_ref().map(|home| home.join(name));
        let mut paths = Vec::from_iter(chosen.map(Path::to_owned));
        if chosen.is_none() {
            let in_xdg = xdg.as_ref().map(|dir| dir.join("tofurc"));
            let main = [in_home(".tofurc"), in_home(".terraformrc"), in_xdg];
            paths.extend(main.into_iter().flatten().find(|path| path.exists()));
            let more = [in_home(".terraform.d"), xdg];
            paths
                .extend(more.iter().flatten().find(|d| d.exists()).map_or(vec![], |d| rc_files(d)));
        }
        let mut config = Self::default();
        for path in paths {
            // Stock clients also go on without a chosen file that does not exist.
            config.add(&path, &files::read_text(&path)?.unwrap_or_default())?;
        }
        config.add_variables(env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        }));

        let shared = env::var_os("XDG_DATA_DIRS").filter(|value| !value.is_empty());
        let shared = shared.unwrap_or_else(|| "/usr/local/share:/usr/share".into());
        let data = dir("XDG_DATA_HOME").or_else(|| in_home(".local/share"));
        let data = data.into_iter().chain(env::split_paths(&shared));
        config.implied_mirrors = data
            .flat_map(|dir| [dir.join("opentofu/plugins"), dir.join("terraform/plugins")])
            .chain(in_home("Library/Application Support/io.terraform/plugins"))
            .collect();
        let first = [Some("terraform.d/plugins".into()), in_home(".terraform.d/plugins")];
        config.implied_mirrors.splice(..0, first.into_iter().flatten());
        Ok(config)
    }

    /// In place of any `provider_installation` block.
    pub(crate) fn with_mirrors(self, dirs: &[PathBuf]) -> Self {
        let method = |place| Method { place, include: Vec::new(), exclude: Vec::new() };
        let methods = dirs.iter().cloned().map(Place::Directory).map(method).collect();
        Self { methods: Some(methods), ..self }
    }

    fn add(&mut self, path: &Path, text: &str) -> Result<()> {
        let invalid = |detail| Diagnostic::error("Invalid CLI configuration", detail);
        let file = syntax::parse(text).map_err(|(line, expected)| {
            invalid(format!("{}:{line}: expected {expected}.", path.display()))
        })?;
        let added = file.entries().into_iter().try_for_each(|(key, node)| self.add_item(key, node));
        added.map_err(|flaw| invalid(format!("{}: {flaw}.", path.display())))
    }

    fn add_item(&mut self, key: &str, node: &Node) -> Result<(), String> {
        // A host that Wardian cannot spell is one that it never asks.
        let by_host = node.entries().into_iter();
        let by_host = by_host.filter_map(|(host, body)| Some((host.parse::<Host>().ok()?, body)));
        match key {
            "credentials" => self.tokens.extend(
                by_host.filter_map(|(host, body)| Some((host, body.get("token")?.text()?.into()))),
            ),
            "host" => self.services.extend(by_host.map(|(host, body)| {
                let services = body.get("services").map(Node::entries).unwrap_or_default();
                let service = |(id, url): (&str, &Node)| Some((id.into(), url.text()?.into()));
                (host, services.into_iter().filter_map(service).collect())
            })),
            "credentials_helper" => self.helper = node.entries().first().map(|it| it.0.to_owned()),
            "provider_installation" if self.methods.is_some() => {
                return Err("there may be only one provider_installation block".into());
            }
            "provider_installation" => {
                let (overrides, methods): (Vec<_>, _) =
                    node.entries().into_iter().partition(|(kind, _)| *kind == "dev_overrides");
                let overridden = overrides.into_iter().flat_map(|(_, body)| body.entries());
                self.dev_overrides = overridden.map(|(provider, _)| provider.into()).collect();
                self.methods =
                    Some(methods.into_iter().map(Method::read).collect::<Result<_, _>>()?);
            }
            // The rest tunes what only stock clients have, such as their plugin cache.
            _ => {}
        }
        Ok(())
    }

    fn add_variables(&mut self, variables: impl Iterator<Item = (String, String)>) {
        self.tokens.extend(variables.filter_map(|(name, token)| {
            let host = name.strip_prefix("TF_TOKEN_")?.replace("__", "-").replace('_', ".");
            Some((host.parse().ok()?, token)).filter(|(_, token)| !token.is_empty())
        }));
    }

    pub(crate) fn token(&self, host: &Host) -> Option<&str> {
        self.tokens.get(host).map(String::as_str)
    }

    /// What a `host` block says in place of discovery.
    pub(crate) fn services(&self, host: &Host) -> Option<&BTreeMap<String, String>> {
        self.services.get(host)
    }

    /// Where a provider may come from, in order of preference. `root` is the root module.
    pub(crate) fn places(&self, provider: &Listing, root: &Path) -> Vec<Place> {
        if let Some(methods) = &self.methods {
            let methods = methods.iter().filter(|method| method.covers(provider));
            return methods.map(|method| method.place.clone()).collect();
        }
        // A provider in an implied mirror is never looked for in its registry.
        let dirs = self.implied_mirrors.iter().map(|dir| root.join(dir));
        let dirs: Vec<_> = dirs.filter(|dir| dir.join(provider.to_string()).is_dir()).collect();
        match dirs.is_empty() {
            true => vec![Place::Direct],
            false => dirs.into_iter().map(Place::Directory).collect(),
        }
    }
}

fn rc_files(dir: &Path) -> Vec<PathBuf> {
    let is_rc = |path: &PathBuf| {
        [".tfrc", ".tfrc.json"].iter().any(|end| path.to_string_lossy().ends_with(end))
    };
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(is_rc).collect();
    paths.sort();
    paths
}

impl Method {
    fn read((kind, body): (&str, &Node)) -> Result<Self, String> {
        let text = |name| {
            body.get(name).and_then(Node::text).ok_or_else(|| format!("{kind} needs a `{name}`"))
        };
        let place = match kind {
            "direct" => Place::Direct,
            "filesystem_mirror" => Place::Directory(text("path")?.into()),
            "network_mirror" => {
                let url = format!("{}/", text("url")?.trim_end_matches('/')).parse();
                Place::Network(url.map_err(|error| format!("{kind}'s `url` is invalid: {error}"))?)
            }
            "oci_mirror" => Place::Oci,
            _ => return Err(format!("{kind:?} is not a way to install providers")),
        };
        let patterns = |name| match body.get(name) {
            None => Ok(Vec::new()),
            Some(Node::List(items)) => items.iter().map(Pattern::read).collect(),
            Some(_) => Err(format!("{kind}'s `{name}` must be a list")),
        };
        Ok(Self { place, include: patterns("include")?, exclude: patterns("exclude")? })
    }

    fn covers(&self, provider: &Listing) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|it| it.matches(provider));
        (self.include.is_empty() || any(&self.include)) && !any(&self.exclude)
    }
}

impl Pattern {
    fn read(node: &Node) -> Result<Self, String> {
        let text = node.text().unwrap_or_default().to_lowercase();
        let (host, namespace, type_name) = match text.split('/').collect::<Vec<_>>()[..] {
            [namespace, type_name] => (None, namespace, type_name),
            [host, namespace, type_name] => (Some(host), namespace, type_name),
            _ => return Err(format!("{text:?} is not [HOST/]NAMESPACE/TYPE")),
        };
        let host = host.map(|host| host.strip_suffix(":443").unwrap_or(host).to_owned());
        Ok(Self { host, namespace: namespace.into(), type_name: type_name.into() })
    }

    fn matches(&self, Listing { host: actual, provider }: &Listing) -> bool {
        let fits = |pattern: &str, part: &str| pattern == "*" || pattern == part;
        self.host.as_ref().map_or(provider.is_public(), |host| fits(host, actual))
            && fits(&self.namespace, provider.namespace())
            && fits(&self.type_name, provider.type_name())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn config(text: &str) -> Result<CliConfig> {
        let mut config = CliConfig::default();
        config.add(Path::new("rc"), text).map(|()| config)
    }

    #[test]
    fn a_token_belongs_to_one_host_and_port_and_a_variable_wins() {
        let mut config = config(
            r#"credentials "A-b.test" { token = "file" }
               credentials "c.test:8443" { token = "port" }"#,
        )
        .unwrap();
        config.add_variables([("TF_TOKEN_a__b_test".into(), "variable".into())].into_iter());
        let token = |host: &str| config.token(&host.parse().unwrap());
        assert_eq!(token("a-b.test:443"), Some("variable"));
        assert_eq!(token("c.test:8443"), Some("port"));
        assert_eq!(token("c.test").or(token("x.a-b.test")), None);
    }

    #[test]
    fn methods_apply_by_their_patterns() {
        let config = config(
            r#"plugin_cache_dir = "${HOME}/cache"
               provider_installation {
                 dev_overrides { "acme/dns" = "/build" }
                 filesystem_mirror { path = "/m" include = ["Acme/*", "x.test/*/*"] exclude = ["*/*/old"] }
                 direct { exclude = ["x.test/*/*"] }
               }"#,
        )
        .unwrap();
        let places = |host: &str, type_name: &str| {
            let listing = Listing::new(&format!("{host}/acme/{type_name}").parse().unwrap(), host);
            config.places(&listing, Path::new(""))
        };
        let mirror = || Place::Directory("/m".into());
        assert_eq!(places("registry.opentofu.org", "dns"), [mirror(), Place::Direct]);
        assert_eq!(places("x.test", "dns"), [mirror()]);
        assert_eq!(places("y.test", "dns"), [Place::Direct]);
        assert_eq!(places("x.test", "old"), []);
        assert_eq!(config.dev_overrides, ["acme/dns"]);
    }

    #[test]
    fn a_flaw_is_named_without_quoting_a_token() {
        for (text, reason) in [
            ("credentials \"a.test\" {\n token = \"secret }", "rc:2: expected a whole string"),
            ("provider_installation { mirror {} }", "not a way to install"),
            ("provider_installation { network_mirror {} }", "needs a `url`"),
            ("provider_installation { direct { include = [\"*\"] } }", "NAMESPACE/TYPE"),
            ("provider_installation {} provider_installation {}", "only one"),
        ] {
            let detail = config(text).err().unwrap().detail;
            assert!(detail.contains(reason) && !detail.contains("secret"), "{detail}");
        }
    }
}
