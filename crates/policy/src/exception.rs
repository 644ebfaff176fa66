//! Leave for one address to break one rule, until a day.

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::set::is_within;
use crate::{Author, Finding, Level};

const ANY_ADDRESS: &str = "*";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Table")]
pub struct Exception {
    pub rule: String,
    pub address: String,
    pub owner: String,
    pub ticket: String,
    /// The last day on which it works, in UTC.
    pub expires: Date,
    #[serde(skip)]
    pub(crate) author: Author,
}

impl Exception {
    /// Whether it would excuse `address` in this finding, on a day before it expires. A finding
    /// that is about no resource has `None`.
    pub(crate) fn covers(&self, finding: &Finding, address: Option<&str>, by: Author) -> bool {
        // Anyone who can open a pull request can write an exception in the project.
        let is_entitled = self.author == Author::Operator
            || by == Author::Project
            || finding.level < Level::Mandatory;
        is_entitled
            && is_within(&finding.rule, &self.rule)
            && (self.address == ANY_ADDRESS
                || address.is_some_and(|it| is_within(it, &self.address)))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    rule: String,
    address: String,
    owner: String,
    ticket: String,
    expires: toml::Value,
}

impl TryFrom<Table> for Exception {
    type Error = String;

    fn try_from(Table { rule, address, owner, ticket, expires }: Table) -> Result<Self, String> {
        let texts =
            [("rule", &rule), ("address", &address), ("owner", &owner), ("ticket", &ticket)];
        if let Some((name, _)) = texts.iter().find(|(_, text)| text.trim().is_empty()) {
            return Err(format!("an exception's `{name}` must not be empty"));
        } else if address != ANY_ADDRESS && !address.contains('.') {
            return Err(
                "an exception's `address` is that of a resource or a module, or \"*\"".into()
            );
        }
        let day = match &expires {
            toml::Value::Datetime(day) => day.to_string(),
            other => other.as_str().unwrap_or_default().to_owned(),
        };
        let expires = Date::strptime("%Y-%m-%d", day)
            .map_err(|_| "an exception's `expires` is a day, such as 2027-03-31")?;
        Ok(Self { rule, address, owner, ticket, expires, author: Author::Project })
    }
}
