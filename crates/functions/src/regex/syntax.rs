//! Translates the language's regular expressions (RE2) into those of the `regex` crate.
//!
//! RE2's `\d`, `\s`, `\w` and `\b` are ASCII only. It has `\Q…\E` and octal escapes, and takes a stray
//! `{`, or `[` and `&&` in a class, literally. It lacks `(?x)`, `\u` and stacked repetition.

use wardian_value::Str;

const MAX_REPEAT: u32 = 1000;
const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct",
    "space", "upper", "word", "xdigit",
];

/// The characters of the text that will be searched.
#[derive(Clone, Copy, PartialEq)]
pub enum Alphabet {
    /// Unicode classes shrink to their ASCII members, and compile hundreds of times faster.
    Ascii,
    Unicode,
}

type Parsed<T = ()> = Result<T, &'static str>;

/// The pattern with all its groups unnamed, and their names. RE2 allows names that the crate does not.
pub fn translate(source: &str, alphabet: Alphabet) -> Parsed<(String, Vec<Str>)> {
    let mut translator = Translator {
        rest: source,
        alphabet,
        out: String::with_capacity(source.len() * 2),
        names: Vec::new(),
    };
    translator.pattern()?;
    Ok((translator.out, translator.names))
}

struct Translator<'a> {
    rest: &'a str,
    alphabet: Alphabet,
    out: String,
    names: Vec<Str>,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let taken;
        (taken, self.rest) = self.rest.split_once(end)?;
        Some(taken)
    }

    fn literal(&mut self, c: char) {
        self.out.push_str(&regex::escape(c.encode_utf8(&mut [0; 4])));
    }

    fn pattern(&mut self) -> Parsed {
        let mut after_repetition = false;
        while !self.rest.is_empty() {
            let is_repetition = self.repetition()?;
            if is_repetition && after_repetition {
                return Err("a repetition cannot be repeated");
            }
            after_repetition = is_repetition;
            if !is_repetition {
                self.atom()?;
            }
        }
        Ok(())
    }

    fn repetition(&mut self) -> Parsed<bool> {
        let length = match self.rest.as_bytes()[0] {
            b'*' | b'+' | b'?' => 1,
            b'{' => match counted_repetition(self.rest) {
                Some((_, most)) if most > MAX_REPEAT => {
                    return Err("a repeat count may be at most 1000");
                }
                Some((length, _)) => length,
                None => return Ok(false),
            },
            _ => return Ok(false),
        };
        let length = length + usize::from(self.rest[length..].starts_with('?'));
        self.out.push_str(&self.rest[..length]);
        self.rest = &self.rest[length..];
        Ok(true)
    }

    fn atom(&mut self) -> Parsed {
        const ANCHORS: [(&str, &str); 4] =
            [(r"\A", r"\A"), (r"\z", r"\z"), (r"\b", r"(?-u:\b)"), (r"\B", r"(?-u:\B)")];
        if let Some((_, anchor)) = ANCHORS.iter().find(|(escape, _)| self.eat(escape)) {
            self.out.push_str(anchor);
        } else if self.eat(r"\Q") {
            let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            self.out.push_str(&regex::escape(quoted));
        } else if self.eat("(") {
            self.group()?;
        } else if self.eat("[") {
            self.class()?;
        } else if self.rest.starts_with([')', '|', '^', '$', '.']) {
            let operator = self.next();
            self.out.extend(operator);
        } else if !self.named_class()? {
            let c = self.character()?;
            self.literal(c);
        }
        Ok(())
    }

    fn group(&mut self) -> Parsed {
        let name = if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &&str| {
                !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            };
            self.until(">")
                .filter(is_name)
                .ok_or("invalid group name; look-behind is not supported")?
        } else if self.eat("?") {
            return self.flags();
        } else {
            ""
        };
        self.names.push(name.into());
        self.out.push('(');
        Ok(())
    }

    fn flags(&mut self) -> Parsed {
        let (mut on, mut off, mut negated) = (String::new(), String::new(), false);
        loop {
            match self.next() {
                Some(flag @ ('i' | 'm' | 's' | 'U')) => {
                    on.retain(|c| c != flag);
                    off.retain(|c| c != flag);
                    if negated { &mut off } else { &mut on }.push(flag);
                }
                Some('-') if !negated => negated = true,
                Some(')') if on.is_empty() && !negated => return Ok(()),
                Some(end @ (':' | ')')) if negated != off.is_empty() => {
                    self.out
                        .push_str(&format!("(?{on}{}{off}{end}", if negated { "-" } else { "" }));
                    return Ok(());
                }
                _ => return Err("unsupported group syntax, such as look-ahead or an unknown flag"),
            }
        }
    }

    fn class(&mut self) -> Parsed {
        let opening = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(opening);
        loop {
            if !self.posix_class()? && !self.named_class()? {
                let low = self.character()?;
                self.literal(low);
                if !self.rest.starts_with("-]") && self.eat("-") {
                    let high = self.character()?;
                    self.out.push('-');
                    self.literal(high);
                }
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn posix_class(&mut self) -> Parsed<bool> {
        let Some((name, rest)) =
            self.rest.strip_prefix("[:").and_then(|rest| rest.split_once(":]"))
        else {
            return Ok(false);
        };
        if !POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name)) {
            return Err("unknown character class");
        }
        self.out.extend(["[:", name, ":]"]);
        self.rest = rest;
        Ok(true)
    }

    /// `\d` and its like, and Unicode classes.
    fn named_class(&mut self) -> Parsed<bool> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(false) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => "0-9",
            b's' => r"\t\n\f\r ",
            b'w' => "0-9A-Za-z_",
            b'p' => "",
            _ => return Ok(false),
        };
        self.rest = &self.rest[2..];
        let negated = letter.is_ascii_uppercase();
        if !members.is_empty() {
            self.out.extend([if negated { "[^" } else { "[" }, members, "]"]);
            return Ok(true);
        }
        let name = if self.eat("{") {
            self.until("}").map(str::to_owned)
        } else {
            self.next().map(String::from)
        };
        let name = name.filter(|name| !name.contains(['=', ':'])).ok_or("invalid Unicode class")?;
        let escape = if negated == name.starts_with('^') { r"\p{" } else { r"\P{" };
        let only = if self.alphabet == Alphabet::Ascii { "&&[:ascii:]" } else { "" };
        self.out.extend(["[", escape, name.strip_prefix('^').unwrap_or(&name), "}", only, "]"]);
        Ok(true)
    }

    /// One literal character, escaped or not.
    fn character(&mut self) -> Parsed<char> {
        const INVALID: &str = "invalid escape sequence; back-references are not supported";
        let c = self.next().ok_or("missing closing ]")?;
        if c != '\\' {
            return Ok(c);
        }
        let octal =
            self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let (digits, radix) = if octal > 1 || self.rest.starts_with('0') {
            (self.rest.split_at_checked(octal), 8)
        } else if self.eat("x{") {
            (self.rest.split_once('}'), 16)
        } else if self.eat("x") {
            (self.rest.split_at_checked(2), 16)
        } else {
            return match self.next().ok_or("a backslash ends the pattern")? {
                c if c.is_ascii() && !c.is_ascii_alphanumeric() => Ok(c),
                c => "aftnrv"
                    .find(c)
                    .map(|position| char::from(b"\x07\x0c\t\n\r\x0b"[position]))
                    .ok_or(INVALID),
            };
        };
        let (digits, rest) =
            digits.filter(|(digits, _)| !digits.starts_with('+')).ok_or(INVALID)?;
        self.rest = rest;
        u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).ok_or(INVALID)
    }
}

/// The length of the `{n}`, `{n,}` or `{n,m}` that `text` starts with, and its larger count.
fn counted_repetition(text: &str) -> Option<(usize, u32)> {
    let length = text[1..].find(|c: char| !c.is_ascii_digit() && c != ',')?;
    let counts = Some(&text[1..=length]).filter(|_| text[length + 1..].starts_with('}'))?;
    let count = |digits: &str| {
        let is_numeral = digits == "0"
            || (digits.starts_with(|c| matches!(c, '1'..='9')) && !digits.contains(','));
        is_numeral.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let most = match counts.split_once(',') {
        Some((least, "")) => count(least)?,
        Some((least, most)) => count(least)?.max(count(most)?),
        None => count(counts)?,
    };
    Some((length + 2, most))
}
