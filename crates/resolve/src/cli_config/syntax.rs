//! The syntax of the stock clients' own files: the first version of HCL, or JSON.
//!
//! The language's parser cannot read it, since keys may be quoted and need no line of their own.
//! No error quotes the text, which holds tokens.

const MAX_NESTING: usize = 32;

#[derive(Debug, PartialEq)]
pub(crate) enum Node {
    /// A string, or the spelling of a number or keyword.
    Text(String),
    List(Vec<Node>),
    /// In the order written, repeats included. `a "b" {}` is read as `a = { b = {} }`.
    Table(Vec<(String, Node)>),
}

impl Node {
    /// A list of tables counts as one table, which is how JSON repeats a block.
    pub(crate) fn entries(&self) -> Vec<(&str, &Node)> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::List(items) => items.iter().flat_map(Self::entries).collect(),
            Self::Table(entries) => entries.iter().map(|(key, node)| (&**key, node)).collect(),
        }
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Node> {
        self.entries().into_iter().rfind(|(key, _)| *key == name).map(|(_, node)| node)
    }

    pub(crate) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// The error is a line, and what was expected there.
pub(crate) fn parse(text: &str) -> Result<Node, (usize, &'static str)> {
    let mut parser = Parser { rest: text.trim_start_matches('\u{feff}') };
    let parsed = if parser.eat('{') { parser.table(Some('}'), 0) } else { parser.table(None, 0) };
    let whole = |node| parser.peek().map_or(Ok(node), |_| Err("the end of the file"));
    parsed.and_then(whole).map_err(|expected| {
        (1 + text[..text.len() - parser.rest.len()].matches('\n').count(), expected)
    })
}

struct Parser<'a> {
    rest: &'a str,
}

type Parsed<T> = Result<T, &'static str>;

impl Parser<'_> {
    /// The next character that is neither space nor comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest = self.rest.split_once(['\n', '\r']).map_or("", |(_, rest)| rest);
            } else if let Some((_, rest)) =
                self.rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/"))
            {
                self.rest = rest;
            } else {
                return self.rest.chars().next();
            }
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        let found = self.peek() == Some(wanted);
        if found {
            self.rest = &self.rest[wanted.len_utf8()..];
        }
        found
    }

    fn table(&mut self, end: Option<char>, depth: usize) -> Parsed<Node> {
        let mut entries = Vec::new();
        while !end.is_some_and(|end| self.eat(end)) {
            if self.peek().is_none() {
                return if end.is_none() { Ok(Node::Table(entries)) } else { Err("\"}\"") };
            }
            entries.push((self.text("a name")?, self.after_key(depth + 1)?));
            self.eat(',');
        }
        Ok(Node::Table(entries))
    }

    fn after_key(&mut self, depth: usize) -> Parsed<Node> {
        if self.eat('=') || self.eat(':') || self.peek() == Some('{') || depth > MAX_NESTING {
            return self.value(depth);
        }
        Ok(Node::Table(vec![(self.text("\"=\" or \"{\"")?, self.after_key(depth + 1)?)]))
    }

    fn value(&mut self, depth: usize) -> Parsed<Node> {
        if depth > MAX_NESTING {
            return Err("less nesting");
        } else if self.eat('{') {
            return self.table(Some('}'), depth);
        } else if !self.eat('[') {
            return self.text("a value").map(Node::Text);
        }
        let mut items = Vec::new();
        while !self.eat(']') {
            items.push(self.value(depth + 1)?);
            if !self.eat(',') && self.peek() != Some(']') {
                return Err("\",\" or \"]\"");
            }
        }
        Ok(Node::List(items))
    }

    fn text(&mut self, expected: &'static str) -> Parsed<String> {
        if self.peek() == Some('"') {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter();
            let text = strings.next().and_then(Result::ok).ok_or("a whole string")?;
            self.rest = &self.rest[strings.byte_offset()..];
            return Ok(text);
        }
        let after =
            self.rest.trim_start_matches(|c: char| c.is_alphanumeric() || "_-.".contains(c));
        let word = &self.rest[..self.rest.len() - after.len()];
        self.rest = after;
        if word.is_empty() { Err(expected) } else { Ok(word.to_owned()) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn both_syntaxes_give_the_same_tree() {
        let json = parse(r#"{"a": {"b.c": {"d": ["é\n"], "e": true}}}"#);
        let native = "\u{feff}# x\r\na \"b.c\" { d = [\"é\\n\",] /* y */ \"e\" = true }\r\n// z";
        assert_eq!(parse(native), json);
        assert_eq!(parse(&native.replace("\r\n", "\r")), json);
        assert!(json.is_ok());
    }

    #[test]
    fn an_error_has_its_line() {
        assert_eq!(parse("a = 1\nb = \"x\n"), Err((2, "a whole string")));
        assert_eq!(parse("a {\n"), Err((2, "\"}\"")));
        assert_eq!(parse(&"a ".repeat(100_000)), Err((1, "less nesting")));
        assert_eq!(parse(&format!("a = {}", "[".repeat(100_000))), Err((1, "less nesting")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_text_ends_in_a_tree_or_at_one_of_its_lines(text in "[aé\"{}\\[\\]=:,#/*\\\\ \n]{0,24}") {
            prop_assert!(parse(&text).err().is_none_or(|(line, _)| line <= text.split('\n').count()));
        }
    }
}
