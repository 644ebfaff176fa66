//! Diagnostics, for `validate -json` and the event stream.

use std::io::{self, Write};

use wardian_syntax::{Diagnostic, Diagnostics, Severity, Sources};

use super::writer::{Json, indented};
use crate::excerpt::Excerpts;

/// `validate -json`.
pub fn validation(
    out: &mut dyn Write,
    diagnostics: &Diagnostics,
    sources: &Sources,
) -> io::Result<()> {
    let errors = diagnostics.iter().filter(|d| d.is_error()).count();
    let mut excerpts = Excerpts::new(sources);
    indented(out, |json| {
        json.object(|json| {
            json.key("format_version").string("1.0");
            json.key("valid").bool(errors == 0);
            json.key("error_count").number(errors);
            json.key("warning_count").number(diagnostics.len() - errors);
            json.key("diagnostics").list(diagnostics.iter(), |json, diagnostic| {
                write(json, diagnostic, &mut excerpts);
            });
        });
    })
}

pub(crate) fn write(json: &mut Json, diagnostic: &Diagnostic, excerpts: &mut Excerpts<'_>) {
    json.object(|json| {
        json.key("severity").string(match diagnostic.severity {
            Severity::Error => "error",
            Severity::Warning => "warning",
        });
        json.key("summary").string(&diagnostic.summary);
        json.key("detail").string(&diagnostic.detail);
        json.some_string("address", diagnostic.address.as_deref().unwrap_or_default());
        let Some(span) = diagnostic.span else { return };
        let sources = excerpts.sources;
        let [start, end] = [span.start, span.end].map(|at| (sources.position(span.file, at), at));
        json.key("range").object(|json| {
            json.key("filename").string(&sources.name(span.file));
            for (key, (position, byte)) in [("start", &start), ("end", &end)] {
                json.key(key).object(|json| {
                    json.key("line").number(position.line);
                    json.key("column").number(position.column);
                    json.key("byte").number(*byte);
                });
            }
        });
        let Some(excerpt) = excerpts.at(span) else { return };
        json.key("snippet").object(|json| {
            match &excerpt.context {
                Some(context) => json.key("context").string(context),
                None => json.key("context").null(),
            }
            json.key("code").string(&excerpt.code);
            json.key("start_line").number(start.0.line);
            json.key("highlight_start_offset").number(excerpt.highlight.start);
            json.key("highlight_end_offset").number(excerpt.highlight.end);
            json.key("values").array(|_| {});
        });
    });
}
