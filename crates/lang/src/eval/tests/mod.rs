//! A scope to evaluate in, with the files of `tests/conformance/expression-files` under `files/`.

mod behaviour;
mod conformance;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use wardian_functions::{CallError, Clock, FileKind, Host};
use wardian_syntax::{Diagnostic, Diagnostics, Sources, Traversal, parse_file};
use wardian_value::{Fields, Type, Value};

use crate::{Memo, Scope, eval};

fn conformance_dir() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/conformance")
}

#[derive(Default)]
struct TestScope {
    sources: Sources,
    planning: bool,
    index: Cell<usize>,
    provider_calls: Cell<usize>,
    memo: Option<Memo>,
}

impl TestScope {
    /// Evaluates `text` as the argument of a block.
    fn run(&self, text: &str) -> Result<Value, Diagnostics> {
        let (body, mut errors) =
            parse_file(&self.sources, "main.tf", format!("value = {text}\n").as_bytes());
        let attributes = body.attributes(&mut errors);
        if errors.is_empty() { eval(&attributes[0].expr, self) } else { Err(errors) }
    }
}

/// `terraform_data.unknown` while its creation is planned.
fn planned_resource() -> Value {
    let output = Type::object([
        ("string".into(), Type::String),
        ("number".into(), Type::Number),
        ("bool".into(), Type::Bool),
        ("list".into(), Type::list(Type::String)),
        ("set".into(), Type::set(Type::String)),
        ("map".into(), Type::map(Type::String)),
        ("tuple".into(), Type::tuple([Type::String, Type::Number])),
    ]);
    let fields = [
        ("id".into(), Value::unknown_not_null(Type::String)),
        ("output".into(), Value::unknown(output)),
    ];
    Value::object(Fields::from_iter(fields))
}

impl Scope for TestScope {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match traversal.root.as_str() {
            "terraform_data" if self.planning => Ok((planned_resource(), 1)),
            "count" => Ok((Value::number(self.index.get()), 1)),
            "path" => Ok((Value::string("."), 1)),
            "terraform" => Ok((Value::string("default"), 1)),
            _ => Err(Diagnostic::error("Undeclared", traversal.to_string()).at(traversal.span)),
        }
    }

    fn host(&self) -> &dyn Host {
        self
    }

    fn sources(&self) -> &Sources {
        &self.sources
    }

    fn call_provider(&self, _: &str, function: &str, args: &[Value]) -> Result<Value, CallError> {
        self.provider_calls.update(|calls| calls + 1);
        match function {
            "echo" => Ok(args[0].clone()),
            _ => Err(CallError { argument: Some(0), message: format!("cannot use {args:?}") }),
        }
    }

    fn memo(&self) -> Option<&Memo> {
        self.memo.as_ref()
    }
}

fn locate(path: &str) -> PathBuf {
    let path = Path::new(path);
    let path = path.strip_prefix(".").unwrap_or(path);
    let files = conformance_dir().join("expression-files");
    match path.strip_prefix("files") {
        Ok(inside) if inside.as_os_str().is_empty() => files,
        Ok(inside) => files.join(inside),
        Err(_) => files.join("absent"),
    }
}

fn files_under(dir: &Path, prefix: &str) -> Vec<String> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(dir).into_iter().flatten().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().to_str().unwrap());
        if entry.path().is_dir() {
            files.extend(files_under(&entry.path(), &format!("{name}/")));
        } else {
            files.push(name);
        }
    }
    files
}

impl Host for TestScope {
    fn read_file(&self, path: &str) -> Result<Vec<u8>, String> {
        std::fs::read(locate(path)).map_err(|error| format!("cannot read {path}: {error}"))
    }

    fn file_kind(&self, path: &str) -> Result<Option<FileKind>, String> {
        let metadata = std::fs::metadata(locate(path)).ok();
        Ok(metadata
            .map(|metadata| if metadata.is_dir() { FileKind::Directory } else { FileKind::File }))
    }

    fn list_files(&self, dir: &str) -> Result<Vec<String>, String> {
        Ok(if dir == "." {
            files_under(&locate("files"), "files/")
        } else {
            files_under(&locate(dir), "")
        })
    }

    fn clock(&self) -> Clock {
        let time = "2026-01-02T03:04:05Z".into();
        if self.planning { Clock::Planning(time) } else { Clock::Applying(time) }
    }
}
