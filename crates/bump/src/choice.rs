//! Applies the rules: which version each usage moves to, and which moves go together.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use wardian_interface::guard::same_line;
use wardian_package::Version;
use wardian_syntax::{Diagnostic, Diagnostics};

use crate::rules::{Age, Rules};
use crate::{Inventory, Result, Root, Usage};

/// A root's position in the inventory, and a usage's in that root.
pub(crate) type UsageId = (usize, usize);
pub(crate) type Moves = BTreeMap<UsageId, Version>;

#[derive(Default)]
pub struct Request {
    /// Only this package.
    pub address: Option<String>,
    /// The hotfix, which skips the rules.
    pub to: Option<Version>,
}

/// What one pull request is about, whatever the versions.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Topic {
    pub(crate) is_major: bool,
    pub(crate) group: Option<String>,
    /// For a package that is in no group.
    pub(crate) address: Option<String>,
    pub(crate) wave: Option<String>,
    pub(crate) needs_review: bool,
}

#[derive(Default)]
pub struct Proposal {
    pub(crate) topic: Topic,
    pub(crate) moves: Moves,
    /// The moves of the requested package, which are all of them if none was named.
    pub(crate) requested: BTreeSet<UsageId>,
    /// Roots to refresh even though nothing in them is moved.
    pub(crate) also: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Choice {
    pub proposals: Vec<Proposal>,
    /// Why newer versions were passed over.
    pub held: BTreeSet<String>,
    pub errors: Diagnostics,
}

impl Proposal {
    pub fn is_major(&self) -> bool {
        self.topic.is_major
    }

    /// The requested moves as one change to a working tree. A later version replaces an earlier.
    pub fn merged(proposals: impl IntoIterator<Item = Self>) -> Self {
        let mut merged = Self::default();
        for Self { moves, requested, .. } in proposals {
            merged.moves.extend(moves.into_iter().filter(|(id, _)| requested.contains(id)));
        }
        merged
    }
}

impl Inventory<'_> {
    pub(crate) fn usage(&self, (root, usage): UsageId) -> &Usage {
        &self.roots[root].usages[usage]
    }

    pub(crate) fn usages(&self) -> impl Iterator<Item = (UsageId, &Usage)> {
        self.roots.iter().enumerate().flat_map(|(at, root)| {
            root.usages.iter().enumerate().map(move |(index, usage)| ((at, index), usage))
        })
    }

    /// Moves nothing, but makes each lock fit its configuration.
    pub fn locks_only(&self) -> Proposal {
        let roots = self.roots.iter().enumerate().filter(|(_, it)| it.is_in_scope && it.has_lock);
        Proposal { also: roots.map(|(at, _)| at).collect(), ..Proposal::default() }
    }

    /// Majors come after the rest.
    pub fn choose(&self, request: &Request) -> Result<Choice> {
        let is_requested = |usage: &Usage| request.address.iter().all(|name| usage.is_named(name));
        let in_scope = || self.usages().filter(|((root, _), _)| self.roots[*root].is_in_scope);
        if let Some(name) = &request.address
            && !in_scope().any(|(_, usage)| is_requested(usage))
        {
            let mut addresses = in_scope().map(|(_, usage)| &usage.address);
            let advice = match addresses.find(|address| address.contains(name)) {
                Some(address) => format!("Give the whole address, such as {address}."),
                None => "`wardian outdated --all` lists the addresses.".to_owned(),
            };
            let detail = format!("No root here uses a package of that name. {advice}");
            return Err(Diagnostic::error("No such package", detail));
        }
        let rules = Vec::from_iter(self.roots.iter().map(|root| Rules::find(&self.top, &root.dir)));
        let mut choice = Choice::default();
        let mut proposals = BTreeMap::<Topic, Proposal>::new();
        for (id, usage) in in_scope() {
            let root = &self.roots[id.0];
            let targets = match (&request.to, &rules[id.0]) {
                (Some(to), _) if is_requested(usage) => hotfix(root, usage, to),
                (Some(_), _) => continue,
                (None, Ok(rules)) => Ok(self.routine(root, usage, rules, &mut choice.held)),
                (None, Err(error)) => Err(error.clone()),
            };
            let targets = targets.unwrap_or_else(|error| {
                choice
                    .errors
                    .extend((!choice.errors.iter().any(|it| *it == error)).then_some(error));
                Vec::new()
            });
            for (topic, version) in targets {
                let new = || Proposal { topic: topic.clone(), ..Proposal::default() };
                let proposal = proposals.entry(topic.clone()).or_insert_with(new);
                proposal.moves.insert(id, version);
                proposal.requested.extend(is_requested(usage).then_some(id));
            }
        }
        choice.proposals = proposals.into_values().filter(|it| !it.requested.is_empty()).collect();
        Ok(choice)
    }

    fn routine(
        &self,
        root: &Root,
        usage: &Usage,
        rules: &Rules,
        held: &mut BTreeSet<String>,
    ) -> Vec<(Topic, Version)> {
        let Some(current) = &usage.current else { return Vec::new() };
        let newer = usage.offered().take_while(|version| *version > current);
        let wanted = |version: &&Version| {
            version.pre.is_empty() && !rules.ignores(&root.dir, &usage.address, version)
        };
        let (major, rest): (Vec<_>, Vec<_>) = newer
            .filter(wanted)
            .partition(|version| rules.separate_majors && !same_line(current, version));
        let group = rules.group(&usage.address).map(str::to_owned);
        let address = group.is_none().then(|| usage.address.clone());
        let wave = rules.wave(&root.dir).map(|(_, name)| name.to_owned());
        let topic = Topic { group, address, wave, ..Topic::default() };
        let mut targets = Vec::new();
        for (is_major, versions) in [(false, rest), (true, major)] {
            for (position, version) in versions.into_iter().enumerate() {
                match self.objection(root, usage, rules, version) {
                    Some(_) if position > 0 => {}
                    Some(reason) => {
                        held.insert(format!("{} {version} {reason}", usage.address));
                    }
                    None => {
                        targets.push((Topic { is_major, ..topic.clone() }, version.clone()));
                        break;
                    }
                }
            }
        }
        targets
    }

    fn objection(&self, root: &Root, usage: &Usage, rules: &Rules, to: &Version) -> Option<String> {
        let listing = &usage.versions[to];
        let veto = usage.demands.iter().find_map(|demand| demand.veto(to));
        if let Some(demand) = veto.map(|term| format!("{term:?}")).or_else(|| usage.obstacle(to)) {
            return Some(format!("is ruled out by {demand}"));
        } else if listing.lifecycle.deprecated.is_some() {
            return Some("is deprecated".to_owned());
        }
        if let Some(Age(minimum)) = rules.minimum_age {
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
            match listing.published_at.map(|at| now.saturating_sub(at.try_into().unwrap_or(0))) {
                Some(age) if age < minimum.as_secs() => {
                    return Some("is younger than minimum_age".to_owned());
                }
                None if !rules.allow_undated => {
                    return Some("has no date for minimum_age; see allow_undated".to_owned());
                }
                _ => {}
            }
        }
        let (own, name) = rules.wave(&root.dir)?;
        let lags = |other: &Root| {
            let mut same = other.usages.iter().filter(|it| it.address == usage.address);
            !other.faults.is_empty() || same.any(|it| it.current.as_ref().is_some_and(|it| it < to))
        };
        let is_earlier = |other: &Root| rules.wave(&other.dir).is_some_and(|(at, _)| at < own);
        let awaited = self.roots.iter().find(|other| lags(other) && is_earlier(other))?;
        Some(format!("waits for {} before it reaches {name}", awaited.dir.display()))
    }
}

fn hotfix(root: &Root, usage: &Usage, to: &Version) -> Result<Vec<(Topic, Version)>> {
    let refuse = |reason: String| {
        let (address, user, dir) = (&usage.address, usage.user(), root.dir.display());
        let detail = format!("{address} {to}, for {user} in {dir}, {reason}.");
        Err(Diagnostic::error("Cannot move to that version", detail))
    };
    let withdrawal = usage.versions.get(to).map(|listing| listing.lifecycle.withdrawal());
    match (withdrawal, usage.obstacle(to)) {
        _ if usage.current.as_ref() == Some(to) => Ok(Vec::new()),
        _ if usage.demands.is_empty() => {
            refuse("cannot be set: the source names no version".into())
        }
        (None, _) => refuse("does not exist. `wardian outdated` shows the newest".into()),
        (Some(Some((mark, _))), _) => refuse(format!("is {mark}. Choose another")),
        (_, Some(demand)) => refuse(format!("is ruled out by {demand}. Change that first")),
        _ => Ok(vec![(
            Topic { address: Some(usage.address.clone()), ..Topic::default() },
            to.clone(),
        )]),
    }
}
