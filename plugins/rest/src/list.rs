//! The `rest_list` data source, and paging.

use std::collections::BTreeMap;

use wardian_sdk::validators::{at_least, one_of, require};
use wardian_sdk::{Context, DataSource, Draft, Dynamic, Problem, Result, Schema, Value, http};

use crate::api::{Answer, Api, Headers, no_credentials};
use crate::{document, path};

/// Reads every page of a collection.
#[derive(Schema)]
pub struct List {
    /// The collection's path.
    #[wardian(validate = path::validate)]
    path: String,
    /// Query parameters, such as filters and the size of a page.
    query: Option<BTreeMap<String, String>>,
    /// Headers besides the provider's.
    #[wardian(validate = no_credentials)]
    headers: Headers,
    /// The field of each page that holds its items.
    envelope: Option<String>,
    /// How to get the next page. The default is to follow the `Link` header.
    #[wardian(block)]
    paging: Option<Paging>,
    /// A longer collection is an error.
    #[wardian(default = 1000_u64, validate = at_least(1))]
    max_pages: u64,
    /// The items of all the pages.
    #[wardian(computed)]
    items: Option<Dynamic>,
}

#[derive(Schema, Default)]
struct Paging {
    /// `link`, `cursor`, `page` or `offset`.
    #[wardian(validate = one_of(&["link", "cursor", "page", "offset"]))]
    style: String,
    /// The query parameter for the cursor, page or offset. The default is the style's name.
    parameter: Option<String>,
    /// The field with the next cursor, or with the next URL in place of a `Link` header.
    next_field: Option<String>,
    /// The number of the first page (1 by default), or the first offset (0).
    first: Option<u32>,
}

impl DataSource for List {
    type Provider = Api;
    const TYPE_NAME: &str = "rest_list";

    fn validate(config: &Draft<Self>) -> Result {
        let Some(paging) = config.get(Self::PAGING) else { return Ok(()) };
        let is_complete = paging.style != "cursor" || paging.next_field.is_some();
        require(is_complete, || "must have a \"next_field\" to take the cursor from")
            .map_err(|problem| problem.at(Self::PAGING))
    }

    fn read(&mut self, context: &mut Context<Api>) -> Result {
        let (client, by_link) = (context.provider.client(&self.headers), Paging::default());
        let paging = self.paging.as_ref().unwrap_or(&by_link);
        let base = (self.query.iter().flatten())
            .fold(client.url(&self.path), |url, (name, it)| path::with_parameter(&url, name, it));
        let mut url = paging.numbered(&base, 0, 0).unwrap_or_else(|| base.clone());
        let (mut items, mut previous) = (Vec::new(), None);
        for pages in 1..=self.max_pages {
            let answer = client.read("GET", url, None)?;
            // Some servers have no empty page after the last.
            let is_past_the_end =
                pages > 1 && answer.is_gone() && paging.numbered(&base, 0, 0).is_some();
            if is_past_the_end {
                return self.finish(items);
            }
            let answer = answer.succeeded()?;
            if previous.as_ref() == Some(&answer.response.body) {
                return Err(answer.unexpected("It is the same page again. Check \"paging\"."));
            }
            let page = self.items_of(&answer)?;
            let is_empty = page.is_empty();
            items.extend(page);
            // A short page proves nothing, since a server may lower the size that was asked for.
            let next = match paging.numbered(&base, pages, items.len() as u64) {
                Some(next) => (!is_empty).then_some(next),
                None => paging.named(&base, &answer)?,
            };
            let Some(next) = next else { return self.finish(items) };
            (url, previous) = (next, Some(answer.response.body));
        }
        let detail = format!("There are more than {} pages. Raise \"max_pages\".", self.max_pages);
        Err(Problem::error("The collection is too long", detail).at(Self::MAX_PAGES))
    }
}

impl List {
    fn items_of(&self, answer: &Answer) -> Result<Vec<Value>> {
        if answer.response.status == 204 {
            return Ok(Vec::new());
        }
        match answer.json(self.envelope.as_deref())? {
            Value::Items(items) => Ok(items),
            Value::Null => Ok(Vec::new()),
            _ => Err(answer.unexpected("That is no array. Set \"envelope\" to the items' field.")),
        }
    }

    fn finish(&mut self, items: Vec<Value>) -> Result {
        self.items = Some(plugin_json::dynamic(Value::Items(items)));
        Ok(())
    }
}

impl Paging {
    /// The URL after so many pages and items, in the styles that count.
    fn numbered(&self, base: &str, pages: u64, items: u64) -> Option<String> {
        let position = match self.style.as_str() {
            "page" => u64::from(self.first.unwrap_or(1)) + pages,
            "offset" => u64::from(self.first.unwrap_or(0)) + items,
            _ => return None,
        };
        Some(self.url(base, &position.to_string()))
    }

    /// The next URL, in the styles in which the server names it.
    fn named(&self, base: &str, answer: &Answer) -> Result<Option<String>> {
        let next = match &self.next_field {
            Some(_) if answer.response.status == 204 => None,
            Some(field) => next_in(answer, field)?,
            None => (answer.response.headers.iter().filter(|(name, _)| name == "link"))
                .find_map(|(_, header)| next_link(header).map(String::from)),
        };
        Ok(next.map(|next| match self.style.as_str() {
            "cursor" => self.url(base, &next),
            _ => http::join(&answer.url, &next),
        }))
    }

    fn url(&self, base: &str, position: &str) -> String {
        path::with_parameter(base, self.parameter.as_ref().unwrap_or(&self.style), position)
    }
}

/// The cursor or URL at a field. To take any other value for the end would cut the list short.
fn next_in(answer: &Answer, field: &str) -> Result<Option<String>> {
    let page = answer.json(None)?;
    match document::get(&page, field) {
        Some(Value::Bool(false)) => Ok(None),
        Some(Value::Entries(fields)) if fields.is_empty() => Ok(None),
        Some(Value::Items(items)) if items.is_empty() => Ok(None),
        Some(Value::Bool(true) | Value::Entries(_) | Value::Items(_)) => {
            Err(answer
                .unexpected(&format!("Its {field:?} is no cursor or URL. Check \"next_field\".")))
        }
        _ => Ok(document::text_at(&page, field)),
    }
}

/// The target with the relation `next` in a `Link` header (RFC 8288).
fn next_link(header: &str) -> Option<&str> {
    header.split('<').find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let mut parameters = parameters.split([';', ',']).filter_map(|it| it.split_once('='));
        let (_, relations) =
            parameters.find(|(name, _)| name.trim().eq_ignore_ascii_case("rel"))?;
        relations.split([' ', '"']).any(|it| it.eq_ignore_ascii_case("next")).then_some(target)
    })
}
