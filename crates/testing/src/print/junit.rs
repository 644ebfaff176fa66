//! Results as JUnit XML: a suite for each file, and a case for each run.

use std::fmt::{self, Display, Write as _};
use std::io::{self, Write};
use std::slice;

use wardian_report::{Style, text};
use wardian_syntax::{Diagnostics, Sources};

use crate::{FileResult, RunResult, Status, Summary};

pub fn junit(out: &mut dyn Write, files: &[FileResult], sources: &Sources) -> io::Result<()> {
    writeln!(out, "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>")?;
    for file in files {
        let Summary { failed, errored, skipped, .. } = Summary::of(slice::from_ref(file));
        // As a case of its own, a failed cleanup shows wherever the results are read.
        let cleanup = file.cleanup.has_errors().then(|| RunResult {
            name: "(cleanup)".into(),
            status: Status::Error,
            diagnostics: file.cleanup.clone(),
            elapsed: Default::default(),
        });
        let extra = usize::from(cleanup.is_some());
        writeln!(
            out,
            r#"  <testsuite name="{}" tests="{}" skipped="{skipped}" failures="{failed}" errors="{}">"#,
            Xml(&file.path),
            file.runs.len() + extra,
            errored + extra,
        )?;
        file.runs.iter().chain(&cleanup).try_for_each(|run| case(out, &file.path, run, sources))?;
        writeln!(out, "  </testsuite>")?;
    }
    writeln!(out, "</testsuites>")
}

fn case(out: &mut dyn Write, path: &str, run: &RunResult, sources: &Sources) -> io::Result<()> {
    let (name, path, seconds) = (Xml(&run.name), Xml(path), run.elapsed.as_secs_f64());
    writeln!(out, r#"    <testcase name="{name}" classname="{path}" time="{seconds:.6}">"#)?;
    let details = rendered(&run.diagnostics, sources)?;
    let details = Xml(&details);
    let first = run.diagnostics.iter().find(|it| it.is_error());
    let message = first.map(|it| format!("{}: {}", it.summary, it.detail)).unwrap_or_default();
    let message = Xml(message.lines().next().unwrap_or_default());
    match run.status {
        Status::Pass if run.diagnostics.is_empty() => Ok(()),
        Status::Pass => writeln!(out, "      <system-err>{details}</system-err>"),
        Status::Skip => {
            writeln!(out, r#"      <skipped message="After an error or an interrupt"/>"#)
        }
        Status::Fail => writeln!(out, r#"      <failure message="{message}">{details}</failure>"#),
        Status::Error => writeln!(out, r#"      <error message="{message}">{details}</error>"#),
    }?;
    writeln!(out, "    </testcase>")
}

fn rendered(diagnostics: &Diagnostics, sources: &Sources) -> io::Result<String> {
    let mut bytes = Vec::new();
    text::diagnostics(&mut bytes, diagnostics, sources, Style::default())?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Text for an element or a quoted attribute.
struct Xml<'a>(&'a str);

impl Display for Xml<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| match c {
            '&' => f.write_str("&amp;"),
            '<' => f.write_str("&lt;"),
            '>' => f.write_str("&gt;"),
            '"' => f.write_str("&quot;"),
            '\n' | '\t' => f.write_char(c),
            // XML has no way to write these.
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => f.write_char(char::REPLACEMENT_CHARACTER),
            _ => f.write_char(c),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Xml;

    #[test]
    fn markup_and_control_characters_stay_text() {
        let text = Xml("]]><a b=\"&\">\u{1b}é\n").to_string();
        assert_eq!(text, "]]&gt;&lt;a b=&quot;&amp;&quot;&gt;\u{fffd}é\n");
    }
}
