//! `csvdecode`: RFC 4180, strict about quotes and about the number of fields.

use std::borrow::Cow;

use wardian_value::{Fields, Type, Value, normalize};

use crate::call::{Call, Fault, Outcome};

pub fn csvdecode(call: &Call) -> Outcome {
    let text = call.str(0)?;
    let text = text.strip_suffix('\r').unwrap_or(text).replace("\r\n", "\n");
    let mut reader = Reader { text: &text, rest: &text };
    let header = reader.record()?.ok_or_else(|| Fault::at(0, "the CSV text has no header line"))?;
    let columns: Fields<usize> =
        header.iter().map(|name| normalize(name.as_ref().into())).zip(0..).collect();
    if columns.len() < header.len() {
        return Err(Fault::at(0, "two columns have the same name"));
    }
    let mut rows = Vec::new();
    while let Some(record) = reader.record()? {
        if record.len() != header.len() {
            return Err(reader.fault("the record does not have as many fields as the header"));
        }
        rows.push(Value::object(columns.map(|_, &column| Value::string(&*record[column]))));
    }
    Ok(Value::list(columns.map(|_, _| Type::String).into(), rows))
}

struct Reader<'a> {
    text: &'a str,
    rest: &'a str,
}

impl<'a> Reader<'a> {
    fn fault(&self, problem: &str) -> Fault {
        let line = self.text[..self.text.len() - self.rest.len()].matches('\n').count() + 1;
        Fault::at(0, format!("invalid CSV on line {line}: {problem}"))
    }

    fn eat(&mut self, c: char) -> bool {
        self.rest.strip_prefix(c).map(|rest| self.rest = rest).is_some()
    }

    fn record(&mut self) -> Outcome<Option<Vec<Cow<'a, str>>>> {
        self.rest = self.rest.trim_start_matches('\n');
        if self.rest.is_empty() {
            return Ok(None);
        }
        let mut fields = vec![self.field()?];
        while self.eat(',') {
            fields.push(self.field()?);
        }
        if !self.rest.is_empty() && !self.rest.starts_with('\n') {
            return Err(self.fault("quotes must enclose a whole field, and be doubled inside it"));
        }
        Ok(Some(fields))
    }

    fn field(&mut self) -> Outcome<Cow<'a, str>> {
        if !self.eat('"') {
            let field;
            (field, self.rest) =
                self.rest.split_at(self.rest.find([',', '\n', '"']).unwrap_or(self.rest.len()));
            return Ok(field.into());
        }
        let mut field = String::new();
        loop {
            let part;
            (part, self.rest) = self
                .rest
                .split_once('"')
                .ok_or_else(|| self.fault("a quoted field is not closed"))?;
            field.push_str(part);
            if !self.eat('"') {
                return Ok(field.into());
            }
            field.push('"');
        }
    }
}
