//! Globs and templates, as regular expressions.

use regorus::Value;
use wardian_functions::go_regex;

use super::{Function, elements, text};

pub(super) const FUNCTIONS: [(&str, u8, Function); 4] = [
    ("glob.match", 3, glob_match),
    ("glob.quote_meta", 1, |args| {
        let quoted = |c| "*?\\[]{}".contains(c).then_some('\\').into_iter().chain([c]);
        Some(String::from_iter(text(&args[0])?.chars().flat_map(quoted)).into())
    }),
    ("regex.is_valid", 1, |args| {
        Some(text(&args[0]).is_some_and(|pattern| go_regex(pattern, "").is_some()).into())
    }),
    ("regex.template_match", 4, template_match),
];

fn matches_whole(pattern: &str, subject: &Value) -> Option<Value> {
    let subject = text(subject)?;
    Some(go_regex(&format!("^(?:{pattern})$"), subject)?.is_match(subject).into())
}

fn literal(c: char) -> String {
    regex::escape(c.encode_utf8(&mut [0; 4]))
}

fn glob_match(args: &[Value]) -> Option<Value> {
    let delimiters = match &args[1] {
        Value::Null => String::new(),
        given => {
            let given = elements(given)?.into_iter().map(text).collect::<Option<String>>()?;
            regex::escape(if given.is_empty() { "." } else { &given })
        }
    };
    let one = if delimiters.is_empty() { ".".into() } else { format!("[^{delimiters}]") };
    let (mut chars, mut pattern) = (text(&args[0])?.chars().peekable(), "(?s)".to_owned());
    let mut open = 0;
    while let Some(c) = chars.next() {
        pattern += &match c {
            '*' if chars.next_if_eq(&'*').is_some() => ".*".into(),
            '*' => format!("{one}*"),
            '?' => one.clone(),
            '\\' => literal(chars.next()?),
            '[' => {
                let negation = chars.next_if_eq(&'!').map_or("", |_| "^");
                let members = chars.by_ref().take_while(|c| *c != ']');
                let members = members.map(|c| if c == '-' { c.into() } else { literal(c) });
                format!("[{negation}{}]", String::from_iter(members))
            }
            '{' => {
                open += 1;
                "(?:".into()
            }
            '}' if open > 0 => {
                open -= 1;
                ")".into()
            }
            ',' if open > 0 => "|".into(),
            _ => literal(c),
        };
    }
    matches_whole(&pattern, &args[2])
}

/// Only what is between the two delimiters is a pattern.
fn template_match(args: &[Value]) -> Option<Value> {
    let delimiter = |at: usize| text(&args[at])?.parse::<char>().ok();
    let (start, end) = (delimiter(2)?, delimiter(3)?);
    let (mut pattern, mut open) = (String::new(), 0_usize);
    for c in text(&args[0])?.chars() {
        let was_open = open;
        open = (open + usize::from(c == start)).checked_sub(usize::from(c == end))?;
        pattern += &match (was_open, open) {
            (0, 0) => literal(c),
            (0, _) => "(?:".into(),
            (_, 0) => ")".into(),
            _ => c.into(),
        };
    }
    matches_whole(&pattern, &args[1])
}
