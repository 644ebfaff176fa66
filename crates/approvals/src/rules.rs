//! The `[approvers]` and `[approvals]` of `wardian.toml` and of the ceiling.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroUsize};

use serde::{Deserialize, Serialize};
use wardian_grants::Settings;
use wardian_package::PublicKey;
use wardian_syntax::Diagnostic;
use wardian_text::one_line;

use crate::Error;
use crate::people::{Entry, People, Person};

/// Whose file a gate comes from. The operator's word covers the project's gates too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Authority {
    Project,
    Ceiling,
}

/// Each book must be satisfied by its own approvers, so none can weaken another. A saved plan
/// keeps its books, which is why applying it from elsewhere sheds nothing.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Rules {
    pub(crate) books: Vec<Book>,
}

/// What one file says.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Book {
    pub authority: Authority,
    pub people: People,
    pub terms: Terms,
    /// It was read from its file by this run, and not from a plan, which anyone can write.
    #[serde(skip)]
    pub is_current: bool,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Terms {
    pub required: Vec<Rule>,
    pub emergency: Option<String>,
    pub plan_hours: Option<NonZeroU32>,
    /// Whoever made a plan may be one of its approvers.
    pub self_approval: bool,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rule {
    pub count: NonZeroUsize,
    pub group: Option<String>,
    #[serde(default)]
    pub when: When,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum When {
    #[default]
    Always,
    Deletions,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    approvers: BTreeMap<String, Entry>,
    approvals: Terms,
}

impl Rules {
    /// Adds what the files say now. The ceiling's approvers are the project's too, and not the
    /// other way round.
    pub fn and(mut self, settings: &Settings) -> Result<Self, Error> {
        let ceiling = settings.ceiling().map(|ceiling| (ceiling.settings(), Authority::Ceiling));
        let mut people = People::default();
        for (settings, authority) in ceiling.into_iter().chain([(settings, Authority::Project)]) {
            let File { approvers, approvals: terms } = settings.sections()?;
            if approvers.is_empty() && terms == Terms::default() {
                continue;
            }
            approvers.into_iter().for_each(|(name, entry)| people.add(&name, entry));
            let book = Book { authority, people: people.clone(), terms, is_current: true };
            if let Some(reason) = book.fault() {
                return Err(Error::Unsatisfiable { path: settings.path().into(), reason });
            }
            self.books.retain(|it| {
                (it.authority, &it.people, &it.terms) != (authority, &book.people, &book.terms)
            });
            self.books.push(book);
        }
        Ok(self)
    }

    /// Whether a plan needs approvals, if it deletes or replaces something or if it does not.
    pub fn apply_to(&self, deletes: bool) -> bool {
        self.books.iter().any(|book| book.rules(deletes).next().is_some())
    }

    /// Whether the ceiling requires approvals of any plan.
    pub fn are_imposed(&self) -> bool {
        self.books
            .iter()
            .any(|it| it.authority == Authority::Ceiling && !it.terms.required.is_empty())
    }

    /// Whose key this is. The ceiling's name for it comes first.
    pub fn approver(&self, key: &PublicKey) -> Option<&str> {
        let named = self.in_force().filter_map(|book| Some((book, book.person(None, key)?)));
        named.max_by_key(|(book, _)| (book.is_current, book.authority)).map(|(_, it)| it.name())
    }

    /// Whose key this is, if its approval of a plan that `author` made could count.
    pub fn signer(
        &self,
        key: &PublicKey,
        author: Option<PublicKey>,
        is_emergency: bool,
    ) -> Result<&str, Diagnostic> {
        let Some(name) = self.approver(key) else {
            let detail = format!(
                "Your key, {key}, is not under [approvers] in wardian.toml or in the ceiling, and its \
                 approval would stop the apply."
            );
            return Err(Diagnostic::error("You are not an approver", detail));
        };
        let shown = one_line(name);
        if is_emergency && !self.is_for_emergencies(key) {
            let detail =
                format!("{shown} is not in the group that [approvals] names as `emergency`.");
            return Err(Diagnostic::error("You cannot declare an emergency", detail));
        }
        if !is_emergency && self.is_self_approval(key, author) {
            let detail = format!(
                "{shown} made this plan, so this approval would not count. Ask another approver, or set \
                 `self_approval = true` under [approvals]."
            );
            return Err(Diagnostic::error("You cannot approve your own plan", detail));
        }
        Ok(name)
    }

    pub(crate) fn is_for_emergencies(&self, key: &PublicKey) -> bool {
        self.in_force().any(|book| book.is_for_emergencies(key))
    }

    /// Whether no rule would count this key's approval of a plan that `author` made.
    fn is_self_approval(&self, key: &PublicKey, author: Option<PublicKey>) -> bool {
        let counting = self.in_force().filter(|book| !book.terms.required.is_empty());
        let mut people =
            counting.filter_map(|book| Some((book, book.person(None, key)?))).peekable();
        people.peek().is_some() && people.all(|(book, person)| book.bars(person, author))
    }

    /// A key that has since been taken out of a file is no longer known through the plan's copy.
    fn in_force(&self) -> impl Iterator<Item = &Book> {
        let is_reread = |authority| {
            self.books.iter().any(|book| book.is_current && book.authority == authority)
        };
        self.books.iter().filter(move |book| book.is_current || !is_reread(book.authority))
    }
}

impl Book {
    pub fn rules(&self, deletes: bool) -> impl Iterator<Item = &Rule> {
        self.terms.required.iter().filter(move |rule| deletes || rule.when == When::Always)
    }

    fn person<'a>(&'a self, group: Option<&'a str>, key: &PublicKey) -> Option<&'a Person> {
        self.people.within(group).find(|person| person.holds(key))
    }

    pub fn is_for_emergencies(&self, key: &PublicKey) -> bool {
        self.terms.emergency.as_ref().is_some_and(|group| self.person(Some(group), key).is_some())
    }

    /// Whether this person made the plan, and so may not approve it.
    pub fn bars(&self, person: &Person, author: Option<PublicKey>) -> bool {
        !self.terms.self_approval && author.is_some_and(|key| person.holds(&key))
    }

    /// A rule that nobody could meet is better found now than during an outage.
    fn fault(&self) -> Option<String> {
        if self.people.is_empty() {
            return Some("[approvals] needs an [approvers] table".into());
        }
        let rules =
            self.terms.required.iter().map(|rule| (rule.count.get(), rule.group.as_deref()));
        let emergency = self.terms.emergency.as_deref().map(|group| (1, Some(group)));
        rules.chain(emergency).find_map(|(count, group)| {
            let listed = self.people.within(group).count();
            let group = group.map(|group| format!(" in the group {group:?}")).unwrap_or_default();
            (listed < count).then(|| {
                format!(
                    "[approvals] needs {count} of the approvers{group}, and there are {listed}. \
                     Names that share a key count once"
                )
            })
        })
    }
}
