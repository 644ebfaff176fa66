//! Progress and results, as text or as the event lines of `-json`.

mod junit;

use std::io::{self, Write};

use wardian_addr::ProviderAddr;
use wardian_engine::{Plugins, terraform_schema};
use wardian_report::text::printable;
use wardian_report::{Schemas, Style, stream, text};
use wardian_syntax::{Diagnostics, Sources};
use wardian_text::counted;
use wardian_value::Value;

pub use self::junit::junit;
use crate::run::{Leftovers, Subject};
use crate::{FileResult, RunResult, Status, Suite, Summary};

pub enum Format<'a> {
    Text { style: Style, report: &'a dyn Fn(&Diagnostics) },
    Json,
}

/// Ignores the writer's errors, since lost output must not stop a cleanup.
pub struct Printer<'a> {
    pub out: &'a mut dyn Write,
    pub format: Format<'a>,
    pub sources: &'a Sources,
    /// Shows the plan or the state after each run.
    pub verbose: bool,
}

/// The file, and perhaps the run, that an event is about.
#[derive(Clone, Copy)]
struct About<'a>(&'a str, Option<&'a str>);

impl About<'_> {
    fn members(self) -> Vec<(&'static str, Value)> {
        let named = [("@testfile", Some(self.0)), ("@testrun", self.1)].into_iter();
        named.filter_map(|(key, name)| Some((key, Value::string(name?)))).collect()
    }
}

fn object<'k>(members: impl IntoIterator<Item = (&'k str, Value)>) -> Value {
    Value::object(members.into_iter().map(|(key, value)| (key.into(), value)).collect())
}

fn strings<const N: usize>(members: [(&str, &str); N]) -> Value {
    object(members.map(|(key, text)| (key, Value::string(text))))
}

/// Stock clients tell an error from a failure only in JSON's own fields.
fn word(status: Status) -> &'static str {
    status.min(Status::Fail).as_str()
}

impl Printer<'_> {
    /// An event that text has no line for.
    fn event(&mut self, about: Option<About<'_>>, kind: &str, message: &str, body: Value) {
        if let Format::Json = self.format {
            let mut members = about.map(About::members).unwrap_or_default();
            members.push((kind, body));
            _ = stream::custom(self.out, kind, message, &members);
        }
        _ = self.out.flush();
    }

    fn line(&mut self, about: Option<About<'_>>, kind: &str, message: &str, body: Value) {
        if let Format::Text { .. } = self.format {
            _ = writeln!(self.out, "{}", printable(message));
        }
        self.event(about, kind, message, body);
    }

    fn diagnostics(&mut self, about: About<'_>, found: &Diagnostics) {
        match self.format {
            Format::Text { .. } if found.is_empty() => {}
            Format::Text { report, .. } => {
                report(found);
                _ = writeln!(self.out);
            }
            Format::Json => {
                _ = stream::diagnostics_with(self.out, found, self.sources, &about.members());
            }
        }
    }

    pub(crate) fn begin(&mut self, suite: &Suite) {
        let files = suite.files.iter().map(|file| {
            let names = file.runs.iter().map(|run| Value::string(run.name.clone()));
            (file.path.as_str(), Value::tuple(names.collect()))
        });
        let runs = suite.files.iter().map(|file| file.runs.len()).sum();
        let message = format!(
            "Found {} and {}",
            counted(suite.files.len(), "file"),
            counted(runs, "run block")
        );
        self.event(None, "test_abstract", &message, object(files));
    }

    pub(crate) fn file_progress(&mut self, path: &str, progress: &str, words: &str) {
        let body = strings([("path", path), ("progress", progress)]);
        self.line(Some(About(path, None)), "test_file", &format!("{path}... {words}"), body);
    }

    pub(crate) fn file_ended(&mut self, file: &FileResult) {
        let (path, status) = (file.path.as_str(), file.status());
        let body = strings([("path", path), ("progress", "complete"), ("status", status.as_str())]);
        self.line(
            Some(About(path, None)),
            "test_file",
            &format!("{path}... {}", word(status)),
            body,
        );
    }

    pub(crate) fn run_started(&mut self, path: &str, run: &str) {
        let body = strings([("path", path), ("run", run), ("progress", "starting")]);
        self.event(
            Some(About(path, Some(run))),
            "test_run",
            &format!("  {run:?}... in progress"),
            body,
        );
    }

    pub(crate) fn run_ended(
        &mut self,
        path: &str,
        result: &RunResult,
        subject: Option<(&Subject, &dyn Plugins)>,
    ) {
        let (run, status) = (result.name.as_str(), result.status);
        let about = About(path, Some(run));
        let body =
            [("path", path), ("run", run), ("progress", "complete"), ("status", status.as_str())];
        let message = format!("  run {run:?}... {}", word(status));
        self.line(Some(about), "test_run", &message, strings(body));
        if let Some((subject, plugins)) = subject.filter(|_| self.verbose) {
            _ = self.show(about, subject, plugins);
        }
        self.diagnostics(about, &result.diagnostics);
    }

    /// The JSON documents of plans and states hold secrets, so events carry the text too.
    fn show(
        &mut self,
        about: About<'_>,
        subject: &Subject,
        plugins: &dyn Plugins,
    ) -> io::Result<()> {
        let Subject { config, plan, state, .. } = subject;
        let stored = state.objects.values().map(|object| object.provider.provider.clone());
        let providers: std::collections::BTreeSet<_> =
            config.required_providers().into_keys().chain(stored).collect();
        let mut schemas: Schemas = (providers.into_iter().filter(|it| !it.is_terraform()))
            .filter_map(|it| Some((it.clone(), plugins.plugin(&it).ok()?.schema().ok()?)))
            .collect();
        schemas.insert(ProviderAddr::terraform(), terraform_schema());
        let render = |out: &mut dyn Write, style| match plan {
            Some(plan) => text::plan(out, plan, config, &schemas, style),
            None => text::state(out, state, &schemas, style),
        };
        if let Format::Text { style, .. } = self.format {
            writeln!(self.out)?;
            return render(self.out, style).and_then(|()| writeln!(self.out));
        }
        let mut shown = Vec::new();
        render(&mut shown, Style::default())?;
        let kind = if plan.is_some() { "test_plan" } else { "test_state" };
        let body = strings([("text", &String::from_utf8_lossy(&shown))]);
        self.event(Some(about), kind, "-verbose flag enabled", body);
        Ok(())
    }

    pub(crate) fn cleanup_failed(&mut self, path: &str, leftovers: &Leftovers) {
        let about = About(path, Some(&leftovers.run));
        let left = leftovers.objects.iter().map(|addr| {
            let instance = ("instance", Value::string(addr.instance.to_string()));
            let key = addr.deposed.clone().map(|key| ("deposed_key", Value::string(key)));
            object([instance].into_iter().chain(key))
        });
        let body = object([("failed_resources", Value::tuple(left.collect()))]);
        self.event(Some(about), "test_cleanup", "Some objects could not be destroyed", body);
        self.diagnostics(about, &leftovers.diagnostics);
    }

    pub(crate) fn end(&mut self, summary: &Summary) {
        let Summary { status, passed, failed, errored, skipped } = *summary;
        let verdict = if summary.is_success() { "Success" } else { "Failure" };
        let rest = if skipped > 0 { format!(", {skipped} skipped") } else { String::new() };
        let message = format!("{verdict}! {passed} passed, {} failed{rest}.", failed + errored);
        let counts =
            [("passed", passed), ("failed", failed), ("errored", errored), ("skipped", skipped)];
        let counts = counts.map(|(key, number)| (key, Value::number(number)));
        let body = object(counts.into_iter().chain([("status", Value::string(status.as_str()))]));
        if let Format::Text { .. } = self.format {
            _ = writeln!(self.out);
        }
        self.line(None, "test_summary", &message, body);
    }
}
