//! The small parts that pages share. `assets/style.css` has the classes for forms and the rest.

use maud::{Markup, Render, html};
use url::form_urlencoded::Serializer;

/// The colour of a badge or a notice.
#[derive(Clone, Copy)]
pub enum Tone {
    Plain,
    Good,
    Warning,
    Danger,
}

impl Tone {
    fn class(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Good => "good",
            Self::Warning => "warning",
            Self::Danger => "danger",
        }
    }
}

pub fn badge(tone: Tone, text: impl Render) -> Markup {
    html! { span.badge.(tone.class()) { (text) } }
}

pub fn notice(tone: Tone, content: impl Render) -> Markup {
    html! { div.notice.(tone.class()) role="note" { (content) } }
}

/// Text to copy. Without script, the button stays hidden and a click selects all the text.
pub fn snippet(text: &str) -> Markup {
    html! {
        div.snippet {
            pre tabindex="0" { code { (text) } }
            button.small type="button" hidden aria-live="polite" { "Copy" }
        }
    }
}

/// `rows` is a run of `tr`. On a narrow screen the table scrolls by itself.
pub fn table(headings: &[&str], rows: Markup) -> Markup {
    html! {
        div.table tabindex="0" {
            table {
                thead { tr { @for heading in headings { th scope="col" { (heading) } } } }
                tbody { (rows) }
            }
        }
    }
}

/// Links to the parts of one thing, each as its label, its target and whether it is shown now.
pub fn tabs<L: Render>(tabs: impl IntoIterator<Item = (L, String, bool)>) -> Markup {
    html! {
        nav.tabs aria-label="Sections" {
            @for (label, link, is_current) in tabs {
                a href=(link) aria-current=[is_current.then_some("page")] { (label) }
            }
        }
    }
}

/// The day, in UTC, of a time in Unix seconds.
pub fn date(seconds: i64) -> Markup {
    let time = jiff::Timestamp::from_second(seconds).unwrap_or_default();
    html! { time datetime=(time) title=(time) { (time.strftime("%Y-%m-%d")) } }
}

/// Leaves out the parameters that are empty.
pub fn with_query(path: &str, parameters: &[(&str, &str)]) -> String {
    let given = parameters.iter().filter(|(_, value)| !value.is_empty());
    let query = Serializer::new(String::new()).extend_pairs(given).finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}

/// Such as `1 package` or `12,000 packages`.
pub fn count(number: i64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

pub fn grouped(number: i64) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// Pages are numbered from 1, and 0 stands for 1.
pub fn pager(page: u16, pages: usize, link: impl Fn(&str) -> String) -> Markup {
    let page = usize::from(page.max(1));
    html! {
        @if pages > 1 {
            nav.pager aria-label="Pages" {
                @if page > 1 { a.button href=(link(&(page - 1).to_string())) { "Previous" } }
                span.muted { "Page " (page) " of " (pages) }
                @if page < pages { a.button href=(link(&(page + 1).to_string())) { "Next" } }
            }
        }
    }
}

/// A publisher's description. It stays text, but for `code` between backticks.
pub fn prose(text: &str) -> Markup {
    let is_paired = text.matches('`').count().is_multiple_of(2);
    html! {
        span.prose {
            @for (position, part) in text.trim().split(|c| c == '`' && is_paired).enumerate() {
                @if position % 2 == 1 { code { (part) } } @else { (part) }
            }
        }
    }
}
