//! `.terraform.lock.hcl`, read and written as stock clients do, so that a team can go back to them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use wardian_addr::ProviderAddr;
use wardian_addr::version::Constraint;
use wardian_package::Version;
use wardian_syntax::Diagnostic;

use super::{Hash, Hashes, Listing, OPENTOFU_HOST};
use crate::cli_config::syntax::{self, Node};
use crate::files::{self, Readers};
use crate::{Project, Result};

/// In the order that stock clients give those with the same version. The first `~>` has three
/// numbers, and the second two.
const OPERATORS: [&str; 8] = ["> ", ">= ", "", "~> ", "~> ", "<= ", "< ", "!= "];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StockLock {
    path: PathBuf,
    /// The comment at the top, which names the client that wrote the file.
    header: String,
    has_crlf: bool,
    pub(crate) entries: BTreeMap<Listing, Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Entry {
    pub(crate) version: Version,
    pub(crate) constraints: Option<String>,
    pub(crate) hashes: Hashes,
}

impl StockLock {
    pub(crate) const FILE_NAME: &str = ".terraform.lock.hcl";

    pub(crate) fn read(project: &Project) -> Result<Option<Self>> {
        let path = project.path(Self::FILE_NAME);
        files::read_text(&path)?.map(|text| Self::parse(path, &text)).transpose()
    }

    fn parse(path: PathBuf, text: &str) -> Result<Self> {
        let invalid = |flaw: String| {
            let detail = format!("{}{flaw}. Restore it from version control.", path.display());
            Diagnostic::error("Invalid lock file", detail)
        };
        let file = syntax::parse(text);
        let file =
            file.map_err(|(line, expected)| invalid(format!(":{line}: expected {expected}")))?;
        let blocks = file.entries().into_iter().filter(|(kind, _)| *kind == "provider");
        let entries = blocks.flat_map(|(_, block)| block.entries()).map(|(address, body)| {
            let flaw = || invalid(format!(": the entry for {address:?} is malformed"));
            Entry::read(address, body).ok_or_else(flaw)
        });
        let entries = entries.collect::<Result<_>>()?;
        let lines = text.trim_start_matches('\u{feff}').lines();
        let header = lines.take_while(|line| line.starts_with('#')).flat_map(|line| [line, "\n"]);
        Ok(Self { header: header.collect(), has_crlf: text.contains("\r\n"), entries, path })
    }

    /// How the file names a provider, or would. If it has both public registries' builds, the one
    /// at `preferred` is taken.
    pub(crate) fn place(
        &self,
        provider: &ProviderAddr,
        preferred: Option<&str>,
    ) -> Option<Listing> {
        let own = self.entries.keys().filter(|listing| listing.provider == *provider);
        let own = own.min_by_key(|listing| Some(&*listing.host) != preferred);
        let neighbour = || self.entries.keys().find(|listing| listing.provider.is_public());
        let by_header = || self.header.contains("\"terraform init\"").then(|| provider.host());
        let host = own.map(|listing| &*listing.host).or(preferred);
        let host = host.or_else(|| Some(&*neighbour()?.host)).or_else(by_header);
        let host = host.or(self.header.contains("\"tofu init\"").then_some(OPENTOFU_HOST));
        host.map(|host| Listing::new(provider, host))
    }

    /// Keeps the hashes of an entry that has this version already.
    pub(crate) fn record(&mut self, listing: Listing, version: &Version, hashes: &Hashes) {
        let new = || Entry { version: version.clone(), constraints: None, hashes: Hashes::new() };
        let entry = self.entries.entry(listing).or_insert_with(new);
        if entry.version != *version {
            *entry = new();
        }
        entry.hashes.extend(hashes.iter().cloned());
    }

    pub(crate) fn render(&self) -> String {
        let blocks = self.entries.iter().map(|(listing, entry)| entry.render(listing));
        let text: String = [self.header.clone()].into_iter().chain(blocks).collect();
        if self.has_crlf { text.replace('\n', "\r\n") } else { text }
    }

    pub(crate) fn write(&self) -> Result<()> {
        files::replace(&self.path, self.render().as_bytes(), Readers::Anyone)
    }
}

impl Entry {
    fn read(address: &str, body: &Node) -> Option<(Listing, Self)> {
        let provider: ProviderAddr = address.parse().ok()?;
        let is_opentofu = address.split('/').next() == Some(OPENTOFU_HOST);
        let listing =
            Listing::new(&provider, if is_opentofu { OPENTOFU_HOST } else { provider.host() });
        let hash = |node: &Node| Hash::try_from(node.text()?.to_owned()).ok();
        let hashes = match body.get("hashes") {
            None => Hashes::new(),
            Some(Node::List(items)) => items.iter().map(hash).collect::<Option<_>>()?,
            Some(_) => return None,
        };
        let constraints = body.get("constraints").and_then(Node::text).map(str::to_owned);
        let version = body.get("version")?.text()?.parse().ok()?;
        Some((listing, Self { version, constraints, hashes }))
    }

    fn render(&self, listing: &Listing) -> String {
        let version = &self.version;
        let head = match &self.constraints {
            Some(all) => format!("  version     = \"{version}\"\n  constraints = {all:?}\n"),
            None => format!("  version = \"{version}\"\n"),
        };
        let hashes: String = self.hashes.iter().map(|hash| format!("    \"{hash}\",\n")).collect();
        let hashes =
            if hashes.is_empty() { hashes } else { format!("  hashes = [\n{hashes}  ]\n") };
        format!("\nprovider \"{listing}\" {{\n{head}{hashes}}}\n")
    }
}

/// Stock clients refuse a lock whose constraints are not in their own order and spelling.
pub(crate) fn normal_form(constraint: &Constraint) -> Option<String> {
    let term = |text: &str| {
        let (operator, version) = text.split_at(text.find(|c: char| c.is_ascii_digit())?);
        let (numbers, suffix) = version.split_at(version.find(['-', '+']).unwrap_or(version.len()));
        let numbers = numbers.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>().ok()?;
        let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).copied().unwrap_or(0));
        let whole = format!("{major}.{minor}.{patch}{suffix}");
        let (rank, shown) = match operator.trim() {
            "~>" if numbers.len() < 3 => (4, format!("{major}.{minor}{suffix}")),
            "=" => (2, whole.clone()),
            other => (OPERATORS.iter().position(|it| it.trim() == other)?, whole.clone()),
        };
        Some((whole.parse::<Version>().ok()?, rank, shown))
    };
    let terms = constraint.to_string().split(',').map(term).collect::<Option<BTreeSet<_>>>()?;
    let terms = terms.iter().map(|(_, rank, shown)| format!("{}{shown}", OPERATORS[*rank]));
    (!constraint.is_any()).then(|| terms.collect::<Vec<_>>().join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# This file is maintained automatically by \"terraform init\".\n\n\
        provider \"a.test/acme/dns\" {\n  version = \"1.0.0\"\n}\n\n\
        provider \"registry.terraform.io/hashicorp/aws\" {\n  version     = \"6.1.0\"\n  \
        constraints = \"~> 6.0\"\n  hashes = [\n    \"h1:a+/=\",\n    \"zh:00\",\n  ]\n}\n";

    #[test]
    fn a_file_is_written_as_it_was_read() {
        for text in [FILE.to_owned(), FILE.replace('\n', "\r\n")] {
            assert_eq!(StockLock::parse("lock".into(), &text).unwrap().render(), text);
        }
    }

    #[test]
    fn a_new_provider_comes_from_the_registry_of_the_others() {
        let lock = StockLock::parse("lock".into(), FILE).unwrap();
        let listing = lock.place(&ProviderAddr::stock("google"), None).unwrap();
        assert_eq!(listing.to_string(), "registry.terraform.io/hashicorp/google");
    }

    #[test]
    fn a_damaged_file_is_refused() {
        for (from, to) in
            [("6.1.0", "six"), ("zh:00", "0\\\"0"), ("  ]\n", ""), ("# T", "<<<<<<< T")]
        {
            assert!(StockLock::parse("lock".into(), &FILE.replace(from, to)).is_err(), "{to}");
        }
    }

    #[test]
    fn constraints_are_padded_sorted_and_listed_once() {
        let normal = |text| normal_form(&Constraint::provider(text).unwrap());
        assert_eq!(normal(""), None);
        assert_eq!(
            normal("<4, ~>3, >= 3.0.0, >=3, ~> 3.0.0, =3.1.0-rc.1, != 2.1").unwrap(),
            "!= 2.1.0, >= 3.0.0, ~> 3.0.0, ~> 3.0, 3.1.0-rc.1, < 4.0.0"
        );
    }
}
