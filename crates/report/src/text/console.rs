//! Values as `console` and `output` print them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use wardian_value::{Fields, Kind, Marks, Str, Type, Value};

use super::page::Page;
use crate::{Style, is_secret};

/// One value and a line feed. Unmark a value first to reveal it.
pub fn value(out: &mut dyn Write, value: &Value) -> io::Result<()> {
    let mut page = Page::new(Style::default());
    write_value(&mut page, value, 0);
    page.push("\n");
    page.finish(out)
}

/// A `name = value` line for each output.
pub fn outputs(out: &mut dyn Write, outputs: &BTreeMap<Str, Value>) -> io::Result<()> {
    let mut page = Page::new(Style::default());
    for (name, value) in outputs {
        page.foreign(name);
        page.push(" = ");
        if is_secret(value.marks()) {
            page.push("<sensitive>");
        } else {
            write_value(&mut page, value, 0);
        }
        page.push("\n");
        page.spill(out)?;
    }
    page.finish(out)
}

fn write_value(page: &mut Page, value: &Value, indent: usize) {
    if value.marks().contains(Marks::EPHEMERAL) && value.is_known() {
        return page.push("(ephemeral value)");
    }
    match value.kind() {
        Kind::Unknown(_) => page.push("(known after apply)"),
        _ if is_secret(value.marks()) => page.push("(sensitive value)"),
        Kind::Null(ty) => write_null(page, ty),
        Kind::Bool(value) => page.show(value),
        Kind::Number(number) => page.show(number),
        Kind::String(text) if text.contains('\n') => write_heredoc(page, text, indent),
        Kind::String(text) => page.quoted(text),
        Kind::Tuple(items) => write_items(page, ("[", "]"), items, indent),
        Kind::List(items) => write_items(page, ("tolist([", "])"), items, indent),
        Kind::Set(items) => write_items(page, ("toset([", "])"), items, indent),
        Kind::Object(fields) => write_fields(page, ("{", "}"), fields, indent),
        Kind::Map(fields) => write_fields(page, ("tomap({", "})"), fields, indent),
    }
}

fn write_null(page: &mut Page, ty: &Type) {
    match ty {
        Type::Dynamic => page.push("null"),
        Type::Bool | Type::Number | Type::String => page.show(format_args!("to{ty}(null)")),
        Type::List(element) => page.show(format_args!("tolist(null) /* of {element} */")),
        Type::Set(element) => page.show(format_args!("toset(null) /* of {element} */")),
        Type::Map(element) => page.show(format_args!("tomap(null) /* of {element} */")),
        Type::Tuple(_) => page.push("null /* tuple */"),
        Type::Object(_) => page.push("null /* object */"),
    }
}

fn write_heredoc(page: &mut Page, text: &str, indent: usize) {
    let underscores = text
        .split('\n')
        .filter_map(|line| line.trim().strip_prefix("EOT"))
        .filter(|rest| rest.bytes().all(|byte| byte == b'_'))
        .map(|rest| rest.len() + 1)
        .max();
    let marker = format!("EOT{}", "_".repeat(underscores.unwrap_or(0)));
    page.push(if indent == 0 { "<<" } else { "<<-" });
    page.push(&marker);
    for line in text.split('\n').chain([marker.as_str()]) {
        page.push("\n");
        page.spaces(indent);
        page.foreign(line.strip_suffix('\r').unwrap_or(line));
    }
}

fn write_items(page: &mut Page, brackets: (&str, &str), items: &[Value], indent: usize) {
    write_lines(page, brackets, items.iter(), indent, |page, item| {
        write_value(page, item, indent + 2);
        page.push(",");
    });
}

fn write_fields(page: &mut Page, brackets: (&str, &str), fields: &Fields<Value>, indent: usize) {
    write_lines(page, brackets, fields.iter(), indent, |page, (key, value)| {
        page.quoted(key);
        page.push(" = ");
        write_value(page, value, indent + 2);
    });
}

fn write_lines<T>(
    page: &mut Page,
    (open, close): (&str, &str),
    entries: impl Iterator<Item = T>,
    indent: usize,
    write: impl Fn(&mut Page, T),
) {
    page.push(open);
    let mut empty = true;
    for entry in entries {
        page.push("\n");
        page.spaces(indent + 2);
        write(page, entry);
        empty = false;
    }
    if !empty {
        page.push("\n");
        page.spaces(indent);
    }
    page.push(close);
}
