//! What a provider prints: its log, and the last words that explain a crash.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use parking_lot::Mutex;
use tracing::Level;
use wardian_addr::ProviderAddr;
use wardian_provider::text::clean;

const KEPT_LINES: usize = 40;
/// Longer lines are split.
const MAX_LINE_BYTES: u64 = 16 << 10;
/// How Go begins the report of a crash. Its start says more than its end.
const CRASH_REPORTS: [&str; 2] = ["panic: ", "fatal error: "];

/// The variables that set the levels of the loggers in providers' SDKs. Unset, each logs everything.
const LOG_VARIABLES: [&str; 6] = [
    "TF_LOG_SDK",
    "TF_LOG_SDK_FRAMEWORK",
    "TF_LOG_SDK_HELPER_SCHEMA",
    "TF_LOG_SDK_MUX",
    "TF_LOG_SDK_PROTO",
    "TF_LOG_AWS_BASE",
];

/// Has the provider log no more than will be shown. Writing its log is most of a short call's cost.
pub fn log_settings(provider: &ProviderAddr) -> impl Iterator<Item = (String, String)> {
    let level = tracing::level_filters::LevelFilter::current().to_string().to_uppercase();
    let own = format!("TF_LOG_PROVIDER_{}", provider.type_name().to_uppercase().replace('-', "_"));
    LOG_VARIABLES.map(String::from).into_iter().chain([own]).map(move |name| (name, level.clone()))
}

pub struct Output {
    provider: ProviderAddr,
    kept: Mutex<Kept>,
}

#[derive(Default)]
struct Kept {
    lines: VecDeque<String>,
    is_crash_report: bool,
}

impl Output {
    pub fn new(provider: ProviderAddr) -> Self {
        Self { provider, kept: Mutex::default() }
    }

    /// Takes each line, until the stream ends.
    pub fn follow(&self, stream: impl Read) {
        let mut stream = BufReader::new(stream);
        while let Some(line) = next_line(&mut stream) {
            self.add(&line);
        }
    }

    pub fn add(&self, line: &str) {
        let (provider, level) = (&self.provider, log_level(line));
        let shown = || clean(&log_message(line).unwrap_or_else(|| line.to_owned()));
        match level.unwrap_or(Level::DEBUG) {
            Level::ERROR => tracing::error!(%provider, "{}", shown()),
            Level::WARN => tracing::warn!(%provider, "{}", shown()),
            Level::INFO => tracing::info!(%provider, "{}", shown()),
            Level::DEBUG => tracing::debug!(%provider, "{}", shown()),
            _ => tracing::trace!(%provider, "{}", shown()),
        }
        // Routine logging is no explanation, and may hold the bodies of requests.
        if level.is_some_and(|level| level > Level::ERROR) || line.trim().is_empty() {
            return;
        }
        let mut kept = self.kept.lock();
        if !kept.is_crash_report && CRASH_REPORTS.iter().any(|start| line.starts_with(start)) {
            *kept = Kept { lines: VecDeque::new(), is_crash_report: true };
        }
        if kept.lines.len() == KEPT_LINES {
            if kept.is_crash_report {
                return;
            }
            kept.lines.pop_front();
        }
        kept.lines.push_back(shown());
    }

    /// A paragraph to end an error with, or nothing.
    pub fn last_words(&self) -> String {
        let lines = &self.kept.lock().lines;
        let heading = if lines.is_empty() { "" } else { "\n\nIts last output:" };
        lines.iter().fold(heading.to_owned(), |text, line| text + "\n  " + line)
    }
}

pub fn next_line(stream: &mut impl BufRead) -> Option<String> {
    let mut line = Vec::new();
    stream.take(MAX_LINE_BYTES).read_until(b'\n', &mut line).ok().filter(|&length| length > 0)?;
    Some(String::from_utf8_lossy(&line).trim_end().to_owned())
}

/// Of a line that is `{"@level":"debug",…` or `2030/01/02 03:04:05 [DEBUG] …`, in any order of keys.
fn log_level(line: &str) -> Option<Level> {
    let (start, end) = if line.starts_with('{') { ("\"@level\":\"", '"') } else { ("[", ']') };
    let (name, _) = line.split_once(start)?.1.split_once(end)?;
    name.parse().ok().filter(|_| name.len() > 1)
}

/// The message of a line in JSON, followed by its other fields.
fn log_message(line: &str) -> Option<String> {
    let fields: serde_json::Map<_, _> = serde_json::from_str(line).ok()?;
    let others = fields.iter().filter(|(name, _)| !name.starts_with('@'));
    let message = fields.get("@message")?.as_str()?.to_owned();
    Some(others.fold(message, |text, (name, value)| format!("{text} {name}={value}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_words(printed: &str) -> String {
        let output = Output::new(ProviderAddr::stock("a"));
        output.follow(printed.as_bytes());
        output.last_words()
    }

    #[test]
    fn routine_logging_and_terminal_escapes_are_left_out() {
        let printed = "{\"@level\":\"debug\",\"@message\":\"token\"}\n2030/01/02 [INFO] token\n\
                       {\"@level\":\"error\",\"@message\":\"lost\",\"n\":1}\n\x1b[2Jbye\r\n";
        assert_eq!(last_words(printed), "\n\nIts last output:\n  lost n=1\n  bye");
    }

    #[test]
    fn the_start_of_a_crash_report_is_kept_and_the_end_of_anything_else() {
        let numbers: String = (0..100).map(|n| format!("line {n}\n")).collect();
        assert!(last_words(&numbers).ends_with("line 99"));
        let crash = last_words(&format!("before\npanic: nil map\n{numbers}"));
        assert!(
            crash.contains("output:\n  panic: nil map") && crash.ends_with("line 38"),
            "{crash}"
        );
    }
}
