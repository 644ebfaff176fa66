//! Values for the root module's variables, from the environment, files and flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fs, io};

use wardian_syntax::{
    Diagnostic, Diagnostics, Expr, Sources, Span, parse_expression, parse_file, suggest,
};
use wardian_value::{Str, Value};

use crate::{Module, Variable, eval_constant, read_file};

/// Undeclared variables in files get this many warnings, and one more for all the rest.
const MAX_UNDECLARED_WARNINGS: usize = 2;

/// A value as it was given, not yet converted to the variable's type.
#[derive(Clone, Debug)]
pub struct InputValue {
    pub value: Value,
    /// Absent where an excerpt could show a secret.
    pub span: Option<Span>,
}

pub type Inputs = BTreeMap<Str, InputValue>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum VarFlag {
    /// `-var NAME=VALUE`
    Var(String),
    /// `-var-file PATH`
    File(PathBuf),
}

/// Where a variable was last set. Only that value is evaluated.
enum Setting {
    Environment(String),
    Flag(String),
    File { path: String, expr: Expr, shares_line_with_secret: bool },
}

/// Gathers the values that are given for `module`, the root module in `dir`.
///
/// Later sources win: `TF_VAR_` variables, `terraform.tfvars`, `terraform.tfvars.json`, the
/// `*.auto.tfvars` and `*.auto.tfvars.json` files by name, then `flags` in order. A value for an
/// undeclared variable is an error in a flag, a warning in a file, and ignored in the environment.
pub fn collect(
    module: &Module,
    sources: &Sources,
    dir: &Path,
    env: impl Iterator<Item = (String, String)>,
    flags: &[VarFlag],
) -> (Inputs, Diagnostics) {
    let (settings, diagnostics) = Default::default();
    let mut collector = Collector { module, sources, settings, diagnostics };
    for (name, text) in env {
        if let Some(name) = name.strip_prefix("TF_VAR_") {
            collector.settings.insert(name.into(), Setting::Environment(text));
        }
    }
    match automatic_files(dir) {
        Ok(paths) => paths.iter().for_each(|path| collector.read_file(path)),
        Err(error) => collector.unreadable(dir, &error),
    }
    collector.finish(flags)
}

/// Like [`collect`], for the values in `flags` alone.
pub fn from_flags(module: &Module, sources: &Sources, flags: &[VarFlag]) -> (Inputs, Diagnostics) {
    let (settings, diagnostics) = Default::default();
    Collector { module, sources, settings, diagnostics }.finish(flags)
}

/// Reads text from a flag, the environment or a prompt, which `origin` names in messages.
///
/// It is the string itself if the variable has a primitive type or none, and otherwise an
/// expression.
pub fn parse_raw(
    variable: &Variable,
    sources: &Sources,
    origin: &str,
    text: &str,
) -> Result<InputValue, Diagnostics> {
    if !variable.typed || variable.constraint.ty().is_primitive() {
        return Ok(InputValue { value: Value::string(text), span: None });
    }
    let expr = parse_expression(sources, origin, text);
    evaluate(variable, origin, expr, variable.is_secret())
}

fn evaluate(
    variable: &Variable,
    origin: &str,
    expr: Result<Expr, Diagnostics>,
    is_secret: bool,
) -> Result<InputValue, Diagnostics> {
    let input = expr.and_then(|expr| {
        Ok(InputValue { value: eval_constant(&expr)?, span: (!is_secret).then(|| expr.span()) })
    });
    input.map_err(|errors| {
        if !is_secret {
            return errors;
        }
        let detail = format!(
            "The value for var.{} in {origin} is not a constant expression, such as [\"a\"] or \
             {{ a = 1 }}. It is not shown, because it may hold a secret.",
            variable.name
        );
        Diagnostic::error("Invalid value for variable", detail).at(variable.span).into()
    })
}

fn automatic_files(dir: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(dir)? {
        let name = entry?.file_name();
        let text = name.to_string_lossy();
        let text = text.strip_suffix(".json").unwrap_or(&text);
        let is_auto = text.ends_with(".auto.tfvars");
        if is_auto || text == "terraform.tfvars" {
            files.push((is_auto, name));
        }
    }
    files.sort_unstable();
    Ok(files.into_iter().map(|(_, name)| dir.join(name)).collect())
}

struct Collector<'a> {
    module: &'a Module,
    sources: &'a Sources,
    settings: BTreeMap<Str, Setting>,
    diagnostics: Diagnostics,
}

impl Collector<'_> {
    fn read_flag(&mut self, assignment: &str) {
        match assignment.split_once('=') {
            Some((name, text)) => {
                drop(self.settings.insert(name.into(), Setting::Flag(text.into())))
            }
            None => self.diagnostics.push(Diagnostic::error(
                "Invalid -var option",
                "One -var option has no \"=\". Write it as -var NAME=VALUE.",
            )),
        }
    }

    fn read_file(&mut self, path: &Path) {
        let bytes = match read_file(path) {
            Ok(bytes) => bytes,
            Err(error) => return self.unreadable(path, &error),
        };
        let path = path.strip_prefix(".").unwrap_or(path).display().to_string();
        let (body, mut diagnostics) = parse_file(self.sources, &path, &bytes);
        let attributes =
            if diagnostics.has_errors() { Vec::new() } else { body.attributes(&mut diagnostics) };
        let variables = &self.module.variables;
        let may_hold_secrets = variables.values().any(Variable::is_secret);
        for diagnostic in diagnostics {
            let diagnostic =
                if may_hold_secrets { self.without_excerpt(diagnostic) } else { diagnostic };
            self.diagnostics.push(diagnostic);
        }
        // Generated JSON is often one line, so an excerpt of any value would show them all.
        let shares_line_with_secret = path.ends_with(".json")
            && attributes.iter().any(|it| variables.get(&it.name).is_some_and(Variable::is_secret));
        for attribute in attributes {
            let (path, expr) = (path.clone(), attribute.expr);
            self.settings
                .insert(attribute.name, Setting::File { path, expr, shares_line_with_secret });
        }
    }

    fn without_excerpt(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if let Some(span) = diagnostic.span.take() {
            let file = self.sources.name(span.file);
            let line = self.sources.position(span.file, span.start).line;
            diagnostic.detail = format!("At {file}:{line}: {}", diagnostic.detail);
        }
        diagnostic
    }

    fn unreadable(&mut self, path: &Path, error: &io::Error) {
        let detail = format!("{} could not be read: {error}.", path.display());
        self.diagnostics.push(Diagnostic::error("Failed to read variables file", detail));
    }

    fn finish(mut self, flags: &[VarFlag]) -> (Inputs, Diagnostics) {
        for flag in flags {
            match flag {
                VarFlag::Var(assignment) => self.read_flag(assignment),
                VarFlag::File(path) => self.read_file(path),
            }
        }
        let Self { module, sources, settings, mut diagnostics } = self;
        let mut inputs = Inputs::new();
        let mut undeclared = Vec::new();
        for (name, setting) in settings {
            let input = match (module.variables.get(&name), setting) {
                (Some(variable), Setting::Environment(text)) => {
                    parse_raw(variable, sources, &format!("TF_VAR_{name}"), &text)
                }
                (Some(variable), Setting::Flag(text)) => {
                    parse_raw(variable, sources, &format!("-var {name}"), &text)
                }
                (Some(variable), Setting::File { path, expr, shares_line_with_secret }) => {
                    let is_secret = variable.is_secret() || shares_line_with_secret;
                    evaluate(variable, &path, Ok(expr), is_secret)
                }
                (None, Setting::Environment(_)) => continue,
                (None, Setting::Flag(_)) => {
                    let detail = undeclared_detail(module, "A -var option", &name);
                    Err(Diagnostic::error("Value for undeclared variable", detail).into())
                }
                (None, Setting::File { path, .. }) => {
                    undeclared.push((path, name));
                    continue;
                }
            };
            match input {
                Ok(input) => drop(inputs.insert(name, input)),
                Err(errors) => diagnostics.extend(errors),
            }
        }
        for (path, name) in undeclared.iter().take(MAX_UNDECLARED_WARNINGS) {
            let detail = undeclared_detail(module, path, name);
            diagnostics.push(Diagnostic::warning("Value for undeclared variable", detail));
        }
        if let more @ 1.. = undeclared.len().saturating_sub(MAX_UNDECLARED_WARNINGS) {
            let detail =
                format!("Variables files set {more} more that the module does not declare.");
            diagnostics.push(Diagnostic::warning("Values for undeclared variables", detail));
        }
        (inputs, diagnostics)
    }
}

fn undeclared_detail(module: &Module, origin: &str, name: &str) -> String {
    let hint = suggest(name, module.variables.keys().map(Str::as_str));
    format!(
        "{origin} sets {name:?}, but the root module has no such variable. Declare it or remove \
         the value.{hint}"
    )
}

#[cfg(test)]
mod tests {
    use wardian_addr::Origin;

    use super::*;
    use crate::ModuleFiles;

    const MODULE: &str = r#"
        variable "a" {}
        variable "list" { type = list(number) }
        variable "secret" {
          type      = map(string)
          sensitive = true
        }"#;

    /// Sources are `TF_VAR_x=…`, `-var x=…`, `-var-file NAME` or `NAME: CONTENT`. What is expected
    /// is each value as JSON, then the summary of each diagnostic.
    #[track_caller]
    fn check(given: &[&str], expected: &[&str]) -> (Inputs, Diagnostics) {
        let dir = tempfile::tempdir().unwrap();
        let (dir, sources) = (dir.path(), Sources::default());
        let (mut env, mut flags) = (Vec::new(), Vec::new());
        fs::write(dir.join("main.tf"), MODULE).unwrap();
        for source in given {
            match source.split_once([' ', '=']).unwrap() {
                ("-var", text) => flags.push(VarFlag::Var(text.into())),
                ("-var-file", name) => flags.push(VarFlag::File(dir.join(name))),
                (name, text) => match name.strip_suffix(':') {
                    Some(file) => fs::write(dir.join(file), text).unwrap(),
                    None => env.push((name.into(), text.into())),
                },
            }
        }
        let files = ModuleFiles::read_dir(dir, Origin::Project).unwrap();
        let (module, _) = Module::parse(&sources, &files);
        let (inputs, diagnostics) = collect(&module, &sources, dir, env.into_iter(), &flags);
        let values = inputs.iter().map(|(name, input)| {
            let mut json = format!("{name}=").into_bytes();
            wardian_value::json::write_plain(&input.value, &mut json);
            String::from_utf8(json).unwrap()
        });
        let found: Vec<_> = values.chain(diagnostics.iter().map(|it| it.summary.clone())).collect();
        assert_eq!(found, expected, "{given:?}");
        (inputs, diagnostics)
    }

    #[test]
    fn each_source_beats_those_before_it() {
        let ladder = [
            ("TF_VAR_a=0", r#"a="0""#),
            ("terraform.tfvars: a = 1", "a=1"),
            (r#"terraform.tfvars.json: {"a": "${2}"}"#, r#"a="${2}""#),
            (r#"a.auto.tfvars.json: {"a": 3}"#, "a=3"),
            ("b.auto.tfvars: a = 4", "a=4"),
            ("-var a=5=5", r#"a="5=5""#),
            ("-var-file other.tfvars", "a=6"),
            ("-var a=", r#"a="""#),
        ];
        let mut given = vec!["other.tfvars: a = 6"];
        for (source, winner) in ladder {
            given.push(source);
            check(&given, &[winner]);
        }
    }

    #[test]
    fn text_is_an_expression_only_for_a_complex_type() {
        check(&["-var a=[1]", "-var list=[1]"], &[r#"a="[1]""#, "list=[1]"]);
        check(&["TF_VAR_list=[", "-var list=[]"], &["list=[]"]);
    }

    #[test]
    fn an_undeclared_variable_is_an_error_only_in_a_flag() {
        const ONE: &str = "Value for undeclared variable";
        check(&["TF_VAR_b=1"], &[]);
        assert!(check(&["-var b=1"], &[ONE]).1.has_errors());
        let file = ["terraform.tfvars: b = 1\nc = 1\nd = 1\ne = 1"];
        assert!(!check(&file, &[ONE, ONE, "Values for undeclared variables"]).1.has_errors());
    }

    #[test]
    fn all_bad_sources_are_reported() {
        check(
            &["-var a", "-var-file absent"],
            &["Invalid -var option", "Failed to read variables file"],
        );
    }

    #[test]
    fn nothing_points_at_a_secret() {
        let json = r#"terraform.tfvars.json: {"a": 1, "secret": {}}"#;
        let (inputs, _) = check(&[json], &["a=1", "secret={}"]);
        assert!(inputs.values().all(|input| input.span.is_none()));
        let (_, errors) = check(&["-var secret={a=hunter2}"], &["Invalid value for variable"]);
        assert!(!format!("{errors:?}").contains("hunter2"));
    }
}
