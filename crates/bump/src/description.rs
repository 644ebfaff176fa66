//! The title and the body of a bump's pull request.

mod contents;
mod locks;

use std::collections::{BTreeMap, BTreeSet};

use wardian_forge::Text;
use wardian_package::Version;
use wardian_review::markdown::{BODY_BYTES, block, code, list};

use crate::choice::UsageId;
use crate::{Bump, Inventory};

const LINES_SHOWN: usize = 30;
const FOOTER: &str = "Made by `wardian bump`. Close this to decline these versions. Once you \
                      push to its branch, it is yours.";

pub(crate) struct Section {
    pub(crate) title: String,
    /// Markdown, in which all foreign text has been through [`wardian_review::markdown`].
    pub(crate) text: String,
}

/// Sections in the order in which a reviewer needs them. What does not fit is cut from the end.
pub(crate) struct Body {
    pub(crate) summary: Vec<Section>,
    /// What came of running the bumped roots.
    pub(crate) checks: Vec<Section>,
    pub(crate) details: Vec<Section>,
}

/// The usages that go from one version of a package to another.
struct Step<'a> {
    address: &'a str,
    from: Option<&'a Version>,
    to: &'a Version,
    usages: Vec<UsageId>,
}

impl Inventory<'_> {
    /// What a pull request for this bump would say.
    pub fn draft(&self, bump: &Bump) -> Text {
        Text { title: self.title(bump), body: self.describe(bump).render() }
    }

    /// The group's name, or else the package's.
    pub(crate) fn name(&self, bump: &Bump) -> String {
        let package = || bump.chosen.keys().next().map(|id| self.usage(*id).short_name());
        bump.topic.group.clone().or_else(package).unwrap_or_default()
    }

    pub(crate) fn title(&self, bump: &Bump) -> String {
        let (topic, name) = (&bump.topic, self.name(bump));
        let versions = BTreeSet::from_iter(bump.chosen.values());
        let what = match (&topic.group, versions.last()) {
            (None, Some(version)) => format!("{name} to {version}"),
            _ if topic.is_major => format!("the {name} group to new major versions"),
            _ => format!("the {name} group"),
        };
        let wave = topic.wave.as_ref().map(|wave| format!(" in {wave}")).unwrap_or_default();
        let verb = if topic.needs_review { "Needs review: bump" } else { "Bump" };
        format!("{verb} {what}{wave}")
    }

    pub(crate) fn describe(&self, bump: &Bump) -> Body {
        let steps = self.steps(bump);
        let section = |title: &str, text| Section { title: title.to_owned(), text };
        let (trust, others) = self.lock_changes(bump);
        let summary = vec![
            section("", self.table(&steps)),
            section("A person must accept this", self.refusals(bump, true)),
            section("Locks that could not be refreshed", self.refusals(bump, false)),
            section("Signers and capabilities", list(trust, LINES_SHOWN)),
        ];
        let (mut details, changelogs): (Vec<_>, Vec<_>) =
            steps.iter().map(|step| self.compare(step)).unzip();
        details
            .push(section("Also changed", list(self.followers(bump).chain(others), LINES_SHOWN)));
        details.extend(changelogs);
        Body { summary, checks: Vec::new(), details }
    }

    fn steps<'a>(&'a self, bump: &'a Bump) -> Vec<Step<'a>> {
        let mut steps = BTreeMap::<_, Vec<_>>::new();
        for (id, to) in &bump.moves {
            let usage = self.usage(*id);
            steps.entry((&*usage.address, usage.current.as_ref(), to)).or_default().push(*id);
        }
        let step = |((address, from, to), usages)| Step { address, from, to, usages };
        steps.into_iter().map(step).collect()
    }

    fn table(&self, steps: &[Step]) -> String {
        let mut table = "| Package | From | To | Roots |\n|---|---|---|---|\n".to_owned();
        let mut marks = Vec::new();
        for Step { address, from, to, usages } in steps {
            let roots = usages.iter().map(|(root, _)| code(self.roots[*root].dir.display()));
            let (package, old) = (code(address), from.map(code).unwrap_or_default());
            table += &format!("| {package} | {old} | {} | {} |\n", code(to), some_of(roots));
            for (mark, notice) in self.usage(usages[0]).lifecycle().iter().flat_map(|it| it.marks())
            {
                marks.push(format!("{package} {old} is **{mark}**: {}", code(notice)));
            }
        }
        format!("{table}\n{}", list(marks, LINES_SHOWN))
    }

    fn refusals(&self, bump: &Bump, for_review: bool) -> String {
        let mut roots = BTreeMap::<_, Vec<_>>::new();
        let wanted = bump.refused.iter().filter(|_| bump.topic.needs_review == for_review);
        for (at, refusal) in wanted {
            // An error about a broken root may quote its values, so only its summary is shown.
            let errors = refusal.errors.iter().map(|it| match for_review {
                true => format!("{}\n\n{}", it.summary, it.detail),
                false => it.summary.clone(),
            });
            let text = errors.collect::<Vec<_>>().join("\n\n");
            let text = text.replace(&format!("{}/", self.top.display()), "");
            roots.entry(text).or_default().push(code(self.roots[*at].dir.display()));
        }
        let each = |(text, roots)| format!("In {}:\n\n{}\n", some_of(roots), block(text));
        let mut text: String =
            roots.iter().map(|(text, roots)| each((text, roots.clone()))).collect();
        if for_review && !text.is_empty() {
            text += "No lock was changed, and this version was not run. If you accept it, do so on \
                     the base branch, and the next run replaces this request.\n";
        }
        text
    }

    fn followers(&self, bump: &Bump) -> impl Iterator<Item = String> {
        let followers = bump.moves.keys().filter(|id| !bump.chosen.contains_key(id));
        followers.map(|id| {
            let place = self.place(*id);
            format!("{place} **moves too**, whatever its wave: it shares the edited constraint")
        })
    }

    fn place(&self, id: UsageId) -> String {
        format!("{} in {}", code(self.usage(id).user()), code(self.roots[id.0].dir.display()))
    }
}

/// The first few, each once.
fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 5;
    wardian_text::first_few(&Vec::from_iter(BTreeSet::from_iter(items)), SHOWN)
}

impl Body {
    pub(crate) fn render(&self) -> String {
        let (mut body, mut omitted) = (String::new(), 0);
        let sections = self.summary.iter().chain(&self.checks).chain(&self.details);
        for Section { title, text } in sections.filter(|section| !section.text.is_empty()) {
            let heading = if title.is_empty() { String::new() } else { format!("### {title}\n\n") };
            let section = format!("{heading}{}\n\n", text.trim_end());
            if body.len() + section.len() <= BODY_BYTES {
                body += &section;
            } else {
                omitted += 1;
            }
        }
        if omitted > 0 {
            body += &format!("**{omitted} more sections did not fit.** Use a smaller group.\n\n");
        }
        body + "---\n" + FOOTER
    }
}
