//! Version constraints, such as `~> 1.2, != 1.4.0`.
//!
//! Terraform reads a module's constraint and a provider's by slightly different rules. Both are
//! kept, so that a configuration selects the same versions here as there.

use std::cmp::Ordering;
use std::fmt;

pub use semver::Version;
use semver::{BuildMetadata, Prerelease};

/// Comma-separated comparisons, all of which a version must meet. The default allows any release.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Constraint {
    terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?} is not a version constraint: {reason}")]
pub struct ConstraintError {
    text: String,
    reason: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Module,
    Provider,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Operator {
    Equal,
    NotEqual,
    AtLeast,
    AtMost,
    Above,
    Below,
    Compatible,
}

/// Longer symbols come before their prefixes.
const OPERATORS: [(&str, Operator); 7] = [
    ("~>", Operator::Compatible),
    (">=", Operator::AtLeast),
    ("<=", Operator::AtMost),
    ("!=", Operator::NotEqual),
    (">", Operator::Above),
    ("<", Operator::Below),
    ("=", Operator::Equal),
];

#[derive(Clone, Debug, PartialEq, Eq)]
struct Term {
    text: String,
    dialect: Dialect,
    operator: Operator,
    /// As many as were written, since that sets the ceiling of `~>`.
    numbers: Vec<u64>,
    pre: Prerelease,
    build: BuildMetadata,
    /// Whether this term asks for its pre-release by name, the only way to get one.
    opts_in: bool,
}

impl Constraint {
    /// Parses the `version` of a module call, or a `required_version`.
    pub fn module(text: &str) -> Result<Self, ConstraintError> {
        Self::parse(text, Dialect::Module)
    }

    /// Parses the `version` of a provider requirement.
    pub fn provider(text: &str) -> Result<Self, ConstraintError> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        Self::parse(text, Dialect::Provider)
    }

    fn parse(text: &str, dialect: Dialect) -> Result<Self, ConstraintError> {
        let alone = !text.contains(',');
        let terms = text.split(',').map(|term| Term::parse(term.trim(), dialect, alone));
        match terms.collect() {
            Ok(terms) => Ok(Self { terms }),
            Err(reason) => Err(ConstraintError { text: text.to_owned(), reason }),
        }
    }

    /// The constraint that asks for everything that either one asks for.
    #[must_use]
    pub fn and(mut self, other: &Self) -> Self {
        self.terms.extend_from_slice(&other.terms);
        self
    }

    pub fn is_any(&self) -> bool {
        self.terms.is_empty()
    }

    /// The highest of the lower bounds, without any pre-release. Nothing below it is allowed.
    pub fn floor(&self) -> Version {
        let bound = |term: &Term| {
            let number = |index: usize| term.numbers.get(index).copied().unwrap_or(0);
            let step = match term.operator {
                Operator::Equal | Operator::AtLeast | Operator::Compatible => 0,
                // A release is above its own pre-releases.
                Operator::Above => u64::from(term.pre.is_empty()),
                Operator::NotEqual | Operator::AtMost | Operator::Below => return None,
            };
            Some(Version::new(number(0), number(1), number(2).saturating_add(step)))
        };
        self.terms.iter().filter_map(bound).max().unwrap_or(Version::new(0, 0, 0))
    }

    pub fn allows(&self, version: &Version) -> bool {
        (version.pre.is_empty() || self.terms.iter().any(|term| term.opts_in))
            && self.terms.iter().all(|term| term.holds_for(version))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some((first, rest)) = self.terms.split_first() else {
            return f.write_str(">= 0.0.0");
        };
        f.write_str(&first.text)?;
        rest.iter().try_for_each(|term| write!(f, ", {}", term.text))
    }
}

impl Term {
    fn parse(text: &str, dialect: Dialect, alone: bool) -> Result<Self, &'static str> {
        const SHAPE: &str = "write an operator (=, !=, >, >=, <, <= or ~>) and a version, \
                             such as \"~> 1.2\", with commas between comparisons";
        let (operator, after_operator) = OPERATORS
            .iter()
            .find_map(|(symbol, operator)| Some((*operator, text.strip_prefix(symbol)?)))
            .unwrap_or((Operator::Equal, text));
        let spaced = after_operator.starts_with(char::is_whitespace);
        let version = after_operator.trim_start();
        let version = match (version.strip_prefix('v'), dialect) {
            (Some(_), Dialect::Provider) => return Err("a provider's version has no \"v\" prefix"),
            (stripped, _) => stripped.unwrap_or(version),
        };
        let (version, build) = split_suffix(version, '+').ok_or(SHAPE)?;
        let (version, pre) = split_suffix(version, '-').ok_or(SHAPE)?;
        let numbers = version.split('.').map(str::parse).collect::<Result<Vec<u64>, _>>();
        let numbers = numbers.map_err(|_| SHAPE)?;
        if dialect == Dialect::Provider && numbers.len() > 3 {
            return Err("a provider's version has at most three numbers");
        }
        Ok(Self {
            text: text.to_owned(),
            dialect,
            operator,
            numbers,
            pre: Prerelease::new(pre).map_err(|_| SHAPE)?,
            build: BuildMetadata::new(build).map_err(|_| SHAPE)?,
            opts_in: operator == Operator::Equal
                && !pre.is_empty()
                && (dialect == Dialect::Provider || (alone && !spaced)),
        })
    }

    fn holds_for(&self, version: &Version) -> bool {
        let numbers = [version.major, version.minor, version.patch];
        let padded = |numbers: &[u64], index: usize| numbers.get(index).copied().unwrap_or(0);
        let compare_first = |count: usize| {
            let theirs = (0..count).map(|index| padded(&numbers, index));
            theirs.cmp((0..count).map(|index| padded(&self.numbers, index)))
        };
        let order = compare_first(self.numbers.len().max(3)).then(version.pre.cmp(&self.pre));
        let same =
            order.is_eq() && (self.dialect == Dialect::Module || version.build == self.build);
        match self.operator {
            Operator::Equal => same,
            Operator::NotEqual => !same,
            Operator::AtLeast => order.is_ge(),
            Operator::AtMost => order.is_le(),
            Operator::Above => order.is_gt(),
            Operator::Below => order.is_lt(),
            Operator::Compatible => {
                order.is_ge() && compare_first(self.fixed_numbers()) == Ordering::Equal
            }
        }
    }

    /// How many leading numbers `~>` holds still. `~> 1` has no ceiling for a module.
    fn fixed_numbers(&self) -> usize {
        match (self.dialect, self.numbers.len()) {
            (Dialect::Provider, 1) => 1,
            (_, written) => written - 1,
        }
    }
}

/// Splits off what follows `mark`, which must not be empty if the mark is there.
fn split_suffix(text: &str, mark: char) -> Option<(&str, &str)> {
    match text.split_once(mark) {
        Some((_, "")) => None,
        split => Some(split.unwrap_or((text, ""))),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const LISTED: [&str; 7] = ["1.0.0", "1.2.0", "1.2.9", "1.3.0", "1.4.0-rc.1", "2.0.0", "2.1.0"];

    fn pick(constraint: Result<Constraint, ConstraintError>) -> &'static str {
        let Ok(constraint) = constraint else { return "error" };
        let allowed = |text: &&str| constraint.allows(&text.parse().unwrap());
        LISTED.into_iter().rfind(allowed).unwrap_or("none")
    }

    #[test]
    fn modules_and_providers_pick_what_the_stock_clients_pick() {
        for (text, module, provider) in [
            ("~> 1.2.0", "1.2.9", "1.2.9"),
            ("~> 1.2", "1.3.0", "1.3.0"),
            ("~> 1", "2.1.0", "1.3.0"),
            ("1.2", "1.2.0", "1.2.0"),
            ("<= 1.2", "1.2.0", "1.2.0"),
            ("!= 2, < 2.1", "1.3.0", "1.3.0"),
            ("> 2.1.0", "none", "none"),
            ("v1.2.0", "1.2.0", "error"),
            ("1.2.0.0", "1.2.0", "error"),
            ("1.4.0-rc.1", "1.4.0-rc.1", "1.4.0-rc.1"),
            ("=1.4.0-rc.1", "1.4.0-rc.1", "1.4.0-rc.1"),
            ("= 1.4.0-rc.1", "none", "1.4.0-rc.1"),
            ("1.4.0-rc.1, >= 1.0.0", "none", "1.4.0-rc.1"),
            ("v1.4.0-rc.1", "1.4.0-rc.1", "error"),
            (">= 1.4.0-rc.1, < 2", "none", "none"),
            ("~> 1.4.0-rc.1", "none", "none"),
            ("1.0.0+b", "1.0.0", "none"),
            ("", "error", "2.1.0"),
            ("^1.2", "error", "error"),
            ("1.x", "error", "error"),
            ("1.0.0-", "error", "error"),
            (">= 1 < 2", "error", "error"),
            (">= 1,", "error", "error"),
        ] {
            assert_eq!(pick(Constraint::module(text)), module, "module {text:?}");
            assert_eq!(pick(Constraint::provider(text)), provider, "provider {text:?}");
        }
    }

    #[test]
    fn the_floor_above_a_pre_release_is_its_release() {
        let floor = |text| Constraint::module(text).unwrap().floor().to_string();
        assert_eq!([floor("> 1.2.0-rc.1"), floor("> 1.2.0")], ["1.2.0", "1.2.1"]);
    }

    fn release() -> impl Strategy<Value = Version> {
        (0..4u64, 0..4u64, 0..4u64).prop_map(|(a, b, c)| Version::new(a, b, c))
    }

    const TERM: &str = "(~>|>=|<=|!=|>|<|=|) ?[0-3](\\.[0-3]){0,2}";

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn comparisons_agree_with_semver(bound in release(), version in release()) {
            for (symbol, expected) in [
                ("=", version == bound), ("!=", version != bound), (">", version > bound),
                (">=", version >= bound), ("<", version < bound), ("<=", version <= bound),
                ("~>", version >= bound && version < Version::new(bound.major, bound.minor + 1, 0)),
            ] {
                let text = format!("{symbol} {bound}");
                prop_assert_eq!(Constraint::module(&text)?.allows(&version), expected);
                prop_assert_eq!(Constraint::provider(&text)?.allows(&version), expected);
            }
        }

        #[test]
        fn commas_mean_and(left in TERM, right in TERM, version in release()) {
            let (left, right) = (Constraint::provider(&left)?, Constraint::provider(&right)?);
            let both = left.clone().and(&right);
            prop_assert_eq!(both.allows(&version), left.allows(&version) && right.allows(&version));
            prop_assert_eq!(Constraint::provider(&both.to_string())?, both);
        }

        #[test]
        fn whatever_parses_prints_as_itself(text in "[-+.,~><=! v0-9aé]{0,10}") {
            if let Ok(constraint) = Constraint::module(&text) {
                prop_assert_eq!(Constraint::module(&constraint.to_string())?, constraint);
            }
        }
    }
}
