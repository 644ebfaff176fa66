//! The releases that a repository's tags call for.
//!
//! A tagged version is always made from the tag's own commit, whatever is checked out.

use std::path::Path;

use wardian_package::{Kind, Version};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};
use wardian_text::indented;

use super::git::{Checkout, Repository, Tag};
use super::monorepo::{Member, in_dependency_order};
use super::publisher::Suggestion;
use super::release::uncommitted;
use super::{Draft, Publisher, ReleaseEvent, Releaser};
use crate::Result;

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    EveryTag,
    Changed { may_tag: bool },
}

struct History<'a> {
    releaser: &'a Releaser<'a>,
    repository: &'a Repository,
    checkout: Checkout<'a>,
    tags: Vec<Tag>,
}

impl Releaser<'_> {
    /// Releases every tag of each module. `address` may stand for many, with `{name}`.
    pub fn release_tags(&self, path: &Path, address: &str) -> Result<()> {
        self.release_members(path, address, Goal::EveryTag)
    }

    /// Releases each module's new tags, and names the tag that its later changes need, or makes it.
    pub fn release_changed(&self, path: &Path, address: &str, may_tag: bool) -> Result<()> {
        self.release_members(path, address, Goal::Changed { may_tag })
    }

    fn release_members(&self, path: &Path, address: &str, goal: Goal) -> Result<()> {
        let repository = &Repository::around(path)?.ok_or_else(|| {
            let detail = format!("{} is in no git repository, so it has no tags.", path.display());
            Diagnostic::error("Not a git repository", detail)
        })?;
        let members = Member::all(repository, path, address)?;
        if members.iter().any(|member| member.address.kind() != Kind::Module) {
            let detail = "A provider has to be built first. Publish each build from its own tag.";
            return Err(Diagnostic::error("Only modules are published from history", detail));
        }
        let tags = match goal {
            Goal::EveryTag => repository.tags()?,
            Goal::Changed { .. } => repository.reachable_tags()?,
        };
        if goal == Goal::EveryTag && members.iter().all(|member| member.tags(&tags).is_empty()) {
            let example = members[0].tag_name(&Version::new(1, 2, 0));
            let detail =
                format!("No tag is named like {example}. In a shallow clone, fetch the tags.");
            return Err(Diagnostic::error("No tags to publish", detail));
        }
        let checkout = Checkout::new(repository)?;
        History { releaser: self, repository, checkout, tags }.release(&members, goal)
    }
}

impl History<'_> {
    /// Each module comes after those that it uses, and one that fails holds back only its users.
    fn release(&self, members: &[Member], goal: Goal) -> Result<()> {
        let Releaser { home, sources, report, .. } = self.releaser;
        let drafts =
            Vec::from_iter(members.iter().map(|it| Draft::module(&it.path, home, sources)));
        let uses = |user: usize, used: usize| {
            user != used && drafts[user].as_ref().is_ok_and(|draft| members[used].is_used_by(draft))
        };
        let mut failed: Vec<usize> = Vec::new();
        for index in in_dependency_order(members.len(), uses) {
            let (member, lacking) = (&members[index], failed.iter().find(|it| uses(index, **it)));
            let outcome = match (goal, lacking, &drafts[index]) {
                (Goal::EveryTag, ..) => self.release_all(member).map_err(Into::into),
                (_, Some(used), _) => {
                    let detail = format!("It uses {}, which failed.", members[*used].address);
                    Err(Diagnostic::error(format!("Skipped {}", member.address), detail).into())
                }
                (_, None, Err(errors)) => Err(errors.clone()),
                (Goal::Changed { may_tag }, None, Ok(draft)) => {
                    self.release_changed(member, draft, may_tag)
                }
            };
            if let Err(errors) = outcome {
                report(ReleaseEvent::Problems(&errors));
                failed.push(index);
            }
        }
        if failed.is_empty() {
            return Ok(());
        }
        let list = indented(failed.iter().map(|it| &members[*it].address));
        let detail =
            format!("{list}\n\nMend what is reported above and run this again. The rest is done.");
        Err(Diagnostic::error("Not everything could be published", detail))
    }

    /// One bad tag does not hold back the later ones.
    fn release_all(&self, member: &Member) -> Result<()> {
        let mut publisher = Publisher::open(self.releaser.home, &member.address)?;
        let mut failed = Vec::new();
        for tag in member.tags(&self.tags) {
            if let Err(errors) = self.release_tag(member, &mut publisher, tag) {
                (self.releaser.report)(ReleaseEvent::TagFailed(&tag.name, &errors));
                failed.push(tag.name.as_str());
            }
        }
        match failed.is_empty() {
            true => Ok(()),
            false => Err(Diagnostic::error("Some tags were left out", failed.join(", ") + ".")),
        }
    }

    fn release_changed(
        &self,
        member: &Member,
        draft: &Draft,
        may_tag: bool,
    ) -> Result<(), Diagnostics> {
        let Releaser { home, options, report, .. } = self.releaser;
        let mut publisher = Publisher::open(home, &member.address)?;
        let tags = member.tags(&self.tags);
        // What is older than the first release is history, which --from-tags brings over.
        let published = tags.iter().rposition(|tag| publisher.has(&tag.version));
        let new = &tags[published.map_or(tags.len().saturating_sub(1), |last| last + 1)..];
        new.iter().try_for_each(|tag| self.release_tag(member, &mut publisher, tag))?;

        let last = tags.last().map(|tag| &tag.version);
        if let Some(last) = last
            && publisher.holds(last, draft)?
        {
            if new.is_empty() {
                report(ReleaseEvent::Unchanged(&member.address, last));
            }
            return Ok(());
        }
        let (Suggestion::Unchanged(version) | Suggestion::Next(version)) =
            publisher.suggest(draft, last)?;
        let name = member.tag_name(&version);
        if !may_tag {
            draft.check_keys(&options.allow_private_key)?;
            report(ReleaseEvent::Untagged(&member.address, &name));
            self.releaser.show_changes(&publisher.review(&version, draft)?);
            return Ok(());
        }
        let provenance = self.repository.provenance(&member.path, draft)?;
        if let Some(file) = provenance.uncommitted.as_ref().filter(|_| !options.dry_run) {
            return Err(uncommitted(file, &version).into());
        }
        self.releaser.release(&mut publisher, &version, draft, provenance.notes)?;
        if !options.dry_run && self.repository.tags()?.iter().all(|tag| tag.name != name) {
            self.repository.tag_head(&name)?;
            report(ReleaseEvent::Tagged(&name));
        }
        Ok(())
    }

    fn release_tag(
        &self,
        member: &Member,
        publisher: &mut Publisher,
        tag: &Tag,
    ) -> Result<(), Diagnostics> {
        let draft = |sources| self.checkout.draft(tag, &member.path, self.releaser.home, sources);
        // A long history's text is kept only where an error has to quote it.
        let scratch = Sources::default();
        let (draft, notes) = draft(&scratch).or_else(|_| draft(self.releaser.sources))?;
        Ok(self.releaser.release(publisher, &tag.version, &draft, notes)?)
    }
}
