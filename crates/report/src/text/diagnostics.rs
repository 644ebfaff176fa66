//! Errors and warnings, with the source that they point at.

use std::io::{self, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use wardian_syntax::{Diagnostic, Diagnostics, Position, Severity, Sources};

use super::page::{Ink, Page, printable};
use crate::excerpt::{Excerpt, Excerpts};
use crate::{Style, repeats};

/// Each diagnostic follows a blank line. Those that many instances share are shown a few times
/// and counted.
pub fn diagnostics(
    out: &mut dyn Write,
    diagnostics: &Diagnostics,
    sources: &Sources,
    style: Style,
) -> io::Result<()> {
    if diagnostics.is_empty() {
        return Ok(());
    }
    let mut page = Page::new(style);
    let mut excerpts = Excerpts::new(sources);
    for (diagnostic, omitted) in repeats::thin(diagnostics.iter()) {
        page.push("\n");
        page.push(&heading(diagnostic, &mut excerpts, style));
        page.push("\n");
        if !diagnostic.detail.is_empty() {
            page.push("\n");
            page.prose(&diagnostic.detail);
        }
        if omitted > 0 {
            page.inked(Ink::Faint, |page| {
                page.show(format_args!("\n(and {omitted} more like this, for other instances)"));
            });
            page.push("\n");
        }
        page.spill(out)?;
    }
    page.finish(out)
}

/// The summary, the place and the address.
fn heading(diagnostic: &Diagnostic, excerpts: &mut Excerpts<'_>, style: Style) -> String {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR.with_name("Error"),
        Severity::Warning => Level::WARNING.with_name("Warning"),
    };
    let mut group = Group::with_title(level.primary_title(printable(&diagnostic.summary)));
    let mut about = diagnostic.address.as_ref().map(|address| format!("with {address}"));
    if let Some(span) = diagnostic.span {
        let sources = excerpts.sources;
        let path = printable(&sources.name(span.file)).into_owned();
        let Position { line, column } = sources.position(span.file, span.start);
        group = match excerpts.at(span) {
            None => group.element(Origin::path(path).line(line).char_column(column)),
            Some(Excerpt { code, highlight, context }) => {
                about = about.or(context.map(|context| format!("in {context}")));
                let [before, inside, whole] = [highlight.start, highlight.end, code.len()]
                    .map(|end| printable(&code[..end].replace("\r\n", "\n")).into_owned());
                let marker = AnnotationKind::Primary.span(before.len()..inside.len());
                group.element(Snippet::source(whole).path(path).line_start(line).annotation(marker))
            }
        };
    }
    if let Some(about) = about {
        group = group.element(Level::NOTE.no_name().message(printable(&about).into_owned()));
    }
    let renderer = if style.color { Renderer::styled() } else { Renderer::plain() };
    renderer.term_width(style.width.unwrap_or(140)).render(&[group])
}
