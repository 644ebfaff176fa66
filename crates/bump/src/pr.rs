//! Keeps one branch and one pull request for each topic.

mod git;
mod marker;
mod rehearsal;

use std::collections::BTreeSet;
use std::env;
use std::path::Path;

use wardian_forge::{Forge, Location, Overrides, PullRequest, Text};
use wardian_roots::repository_of;
use wardian_syntax::{Diagnostic, Diagnostics};
use wardian_text::one_line;

use self::git::{Checkout, Heads, Remote, short_digest};
use self::marker::Marker;
pub use self::rehearsal::Rehearsal;
use crate::inventory::locate;
use crate::rules::Rules;
use crate::{Bump, Inventory, Packages, Request, Result, Usage};

const BRANCH_PREFIX: &str = "wardian/";
const SUPERSEDED: &str = "`wardian bump` closed this. The base branch has these versions already, \
                          another request has taken its place, or the rules no longer allow it.";

pub struct Options {
    pub remote: String,
    pub base: Option<String>,
    pub forge: Overrides,
    /// Change nothing. The forge is then asked only if there is a token for it.
    pub dry_run: bool,
    pub rehearsal: Option<Rehearsal>,
}

pub enum Event<'a> {
    /// What was done about a request or, in a dry run, would be, and to which.
    Done(Outcome, &'a str),
    /// The request that a dry run would write.
    Draft(&'a Text),
    Held(&'a str),
    Problems(Diagnostics),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Opened,
    Updated,
    Unchanged,
    Closed,
    Declined,
    /// Its branch has a person's commits.
    TakenOver,
    OverLimit,
}

struct Session<'a> {
    options: &'a Options,
    report: &'a dyn Fn(Event),
    inventory: Inventory<'a>,
    /// The top of the user's own tree.
    working: &'a Path,
    remote: Remote,
    heads: Heads,
    base: String,
    checkout: Checkout,
    forge: Option<Forge>,
    open: Vec<PullRequest>,
    /// Runs for other directories, other bases and hotfixes leave each other's requests alone.
    owner: String,
    is_hotfix: bool,
}

/// Proposes bumps for the roots at or under `dir`, as the remote's base branch has them.
pub fn run(
    packages: &Packages,
    dir: &Path,
    (request, options): (&Request, &Options),
    report: &dyn Fn(Event),
) -> Result<()> {
    let no_repository = || Diagnostic::error("Not a git repository", "--pr needs a clone.");
    let (working, scope) = (repository_of(dir).ok_or_else(no_repository)?, locate(dir).1);
    let mut remote = Remote::new(working, &options.remote);
    let forge = connect(&mut remote, options)?;
    let heads = remote.heads()?;
    let base = options.base.clone().or(heads.default.clone()).unwrap_or_default();
    let base_commit = heads.tips.get(&base).ok_or_else(|| {
        let lack = match base.as_str() {
            _ if heads.tips.is_empty() => "branch yet. Push one first".to_owned(),
            "" => "default branch. Name one with --base".to_owned(),
            base => format!("branch {base:?}. Name one with --base"),
        };
        let detail = format!("{} has no {lack}.", options.remote);
        Diagnostic::error("No base branch", detail)
    })?;
    remote.fetch(heads.tips.keys().filter(|it| **it == base || it.starts_with(BRANCH_PREFIX)))?;
    let checkout = remote.check_out(base_commit)?;
    let open = forge.as_ref().map(|forge| forge.open(&base)).transpose().map_err(refused)?;
    let (open, is_hotfix) = (open.unwrap_or_default(), request.to.is_some());
    let owner = short_digest(format!("{base} {} {is_hotfix}", scope.display()));
    let inventory = Inventory::within(packages, &checkout.dir(), scope);
    Session {
        options,
        report,
        inventory,
        working,
        remote,
        heads,
        base,
        checkout,
        forge,
        open,
        owner,
        is_hotfix,
    }
    .run(request)
}

fn connect(remote: &mut Remote, options: &Options) -> Result<Option<Forge>> {
    let (url, variable) = (remote.url()?, |name: &str| env::var(name).ok());
    let location = Location::of(&url, &options.forge, &variable);
    match location.and_then(|location| Ok((location.token(&variable)?, location))) {
        Ok((token, location)) => {
            if let Some(origin) = location.git_origin(&url) {
                remote.log_in(origin, token.clone());
            }
            Ok(Some(Forge::new(location, token)))
        }
        Err(_) if options.dry_run => Ok(None),
        Err(error) => Err(refused(error)),
    }
}

impl Session<'_> {
    fn run(&self, request: &Request) -> Result<()> {
        let inventory = &self.inventory;
        let limit = match self.is_hotfix {
            true => usize::MAX,
            false => Rules::find(&inventory.top, &inventory.scope)?.max_open,
        };
        let choice = inventory.choose(request)?;
        choice.held.iter().for_each(|reason| (self.report)(Event::Held(reason)));
        let mut may_close = request.address.is_none() && choice.errors.is_empty();
        may_close &= inventory.unreadable.is_empty();
        let (mut bumps, mut errors, mut in_doubt) = (Vec::new(), choice.errors, self.in_doubt());
        for proposal in choice.proposals {
            let prepared = inventory.prepare(proposal)?;
            errors.extend(prepared.errors);
            in_doubt.extend(prepared.failed);
            bumps.extend(prepared.ready.into_iter().chain(prepared.for_review));
        }
        errors.extend(inventory.faults(bumps.iter()));
        (self.report)(Event::Problems(errors));

        let branches: Vec<String> = bumps.iter().map(|bump| self.branch(bump)).collect();
        let mut count = 0;
        for request in &self.open {
            let Some(marker) = Marker::of(&request.body) else { continue };
            if marker.owner != self.owner || !request.branch.starts_with(BRANCH_PREFIX) {
                continue;
            }
            let is_wanted = branches.contains(&request.branch)
                || in_doubt.iter().any(|address| marker.offers(address));
            let closed = may_close && !is_wanted && self.settle(self.close(request))? == Some(true);
            count += usize::from(!closed);
        }
        for (bump, branch) in bumps.iter().zip(&branches) {
            let outcome = self.settle(self.propose(bump, branch, count < limit))?;
            count += usize::from(outcome == Some(Outcome::Opened));
        }
        Ok(())
    }

    /// The packages of broken roots. That nothing is proposed for them proves nothing.
    fn in_doubt(&self) -> BTreeSet<String> {
        let broken = self.inventory.roots.iter().filter(|root| !root.faults.is_empty());
        let mut addresses = BTreeSet::new();
        for root in broken {
            addresses.extend(root.usages.iter().map(Usage::package));
            addresses.extend(root.lock.modules.values().map(|pinned| pinned.address()));
            addresses.extend(root.lock.providers.keys().map(ToString::to_string));
        }
        addresses
    }

    /// One request's failure does not stop the others, unless they would all meet it too.
    fn settle<T>(&self, outcome: Result<T>) -> Result<Option<T>> {
        match outcome {
            Err(error) if error.summary != RATE_LIMITED => {
                (self.report)(Event::Problems(error.into()));
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }

    fn branch(&self, bump: &Bump) -> String {
        let topic = &bump.topic;
        let name = self.inventory.name(bump);
        let flags =
            [(topic.is_major, "major"), (topic.needs_review, "review"), (self.is_hotfix, "hotfix")];
        let flags = flags.into_iter().filter_map(|(is_set, word)| is_set.then_some(word));
        let words = Vec::from_iter([&*name].into_iter().chain(topic.wave.as_deref()).chain(flags));
        let words = words.join(" ");
        let id = short_digest(format!(
            "{} {words} {}",
            self.owner,
            topic.address.as_deref().unwrap_or("")
        ));
        let slug = words.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        format!("{BRANCH_PREFIX}{slug:.80}-{id:.6}")
    }

    fn propose(&self, bump: &Bump, branch: &str, has_room: bool) -> Result<Outcome> {
        let title = self.inventory.title(bump);
        let done = |outcome, request: Option<&PullRequest>| {
            let place = request.map_or(branch.to_owned(), |request| one_line(&request.url));
            (self.report)(Event::Done(outcome, &format!("{title} ({place})")));
            Ok(outcome)
        };
        let offers = bump.chosen.iter().map(|(id, to)| (self.inventory.usage(*id), to));
        let marker = Marker::new(&self.owner, offers);
        let open = self.open.iter().find(|request| request.branch == branch);
        let past = self.forge.as_ref().filter(|_| open.is_none()).map(|it| it.history(branch));
        let past = past.transpose().map_err(refused)?.unwrap_or_default();
        let declines = |request: &&PullRequest| {
            !request.is_merged && Marker::of(&request.body).is_some_and(|it| it.covers(&marker))
        };
        if let Some(declined) = past.iter().find(declines).filter(|_| !self.is_hotfix) {
            return done(Outcome::Declined, Some(declined));
        }
        let tip = self.heads.tips.get(branch).map(String::as_str);
        let pushed = tip.map(|tip| self.remote.own_change(tip)).transpose()?.flatten();
        let was_merged = past.iter().any(|it| it.is_merged && Some(&*it.head) == tip);
        if tip.is_some() && pushed.is_none() && !was_merged {
            return done(Outcome::TakenOver, open);
        } else if open.is_none() && !has_room {
            return done(Outcome::OverLimit, None);
        }

        // Described before anything is written, while the files are those of the base.
        self.checkout.reset()?;
        let mut body = self.inventory.describe(bump);
        self.inventory.write(bump)?;
        let commit = self.checkout.commit(&bump.files(), &title)?;
        let roots = Vec::from_iter(self.inventory.relocked(bump));
        if let Some(rehearsal) = self.options.rehearsal.as_ref().filter(|_| !roots.is_empty()) {
            let (places, mut problems) = ((&*self.inventory.top, self.working), Vec::new());
            body.checks = rehearsal.sections(places, &roots, &mut problems);
            (self.report)(Event::Problems(problems.into_iter().collect()));
        }
        let text = Text { title: title.clone(), body: format!("{marker}\n\n{}", body.render()) };

        let must_push = pushed.as_ref() != Some(&commit.change) || was_merged;
        let outcome = match open {
            Some(open) if open.reads(&text) && !must_push => Outcome::Unchanged,
            Some(_) => Outcome::Updated,
            None => Outcome::Opened,
        };
        let Some(forge) = self.writable_forge() else {
            return done(outcome, open).inspect(|_| (self.report)(Event::Draft(&text)));
        };
        if must_push {
            self.remote.push(branch, tip, Some(&commit.id))?;
        }
        match open {
            Some(open) if open.reads(&text) => done(outcome, Some(open)),
            Some(open) => {
                forge.update(open, &text).map_err(refused).and_then(|()| done(outcome, Some(open)))
            }
            None => done(outcome, Some(&forge.create(branch, &self.base, &text).map_err(refused)?)),
        }
    }

    /// The new body has no marker, so the request does not count as declined.
    fn close(&self, request: &PullRequest) -> Result<bool> {
        let tip = self.heads.tips.get(&request.branch).map(String::as_str);
        let is_ours =
            tip.map_or(Ok(true), |tip| self.remote.own_change(tip).map(|it| it.is_some()))?;
        if let Some(forge) = self.writable_forge().filter(|_| is_ours) {
            forge.close(request, SUPERSEDED).map_err(refused)?;
            if tip.is_some() {
                self.remote.push(&request.branch, tip, None)?;
            }
        }
        let what = one_line(&format!("{} ({})", request.title, request.url));
        (self.report)(Event::Done(
            if is_ours { Outcome::Closed } else { Outcome::TakenOver },
            &what,
        ));
        Ok(is_ours)
    }

    fn writable_forge(&self) -> Option<&Forge> {
        self.forge.as_ref().filter(|_| !self.options.dry_run)
    }
}

const RATE_LIMITED: &str = "Rate limit reached";

fn refused(error: wardian_forge::Error) -> Diagnostic {
    let is_limit = matches!(error, wardian_forge::Error::RateLimited { .. });
    let summary = if is_limit { RATE_LIMITED } else { "Cannot use the forge" };
    let mut detail = format!("{error}.");
    if let Some(first) = detail.get_mut(..1) {
        first.make_ascii_uppercase();
    }
    Diagnostic::error(summary, detail)
}
