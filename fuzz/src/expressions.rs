//! The evaluator, and the functions that read text.

use wardian_functions::{CallError, Clock, FileKind, Host};
use wardian_lang::{Scope, eval};
use wardian_syntax::{Diagnostic, Diagnostics, Sources, Traversal, parse_expression};
use wardian_value::{Marks, Type, Value, convert};

use crate::syntax::assert_quotable;
use crate::values::assert_sound;
use crate::{Seeds, samples};

const SECRET: &str = "qz5ec7e7";

/// A scope with one name, `var`, and made-up files.
struct World {
    var: Value,
    sources: Sources,
}

fn evaluate(text: &str, var: Value) -> Result<Value, Diagnostics> {
    let world = World { var, sources: Sources::default() };
    let result = parse_expression(&world.sources, "e", text).and_then(|expr| eval(&expr, &world));
    result.inspect(assert_sound).inspect_err(|errors| assert_quotable(errors, &world.sources))
}

fn object<const N: usize>(fields: [(&str, Value); N]) -> Value {
    Value::object(fields.into_iter().map(|(name, value)| (name.into(), value)).collect())
}

fn variables() -> Value {
    let strings = || vec![Value::string("a"), Value::string("b")];
    let pairs = strings().into_iter().map(|value| ("k".into(), value));
    object([
        ("bool", Value::bool(true)),
        ("list", Value::list(Type::String, strings())),
        ("map", Value::map(Type::String, pairs.collect())),
        ("number", Value::number(2)),
        ("object", object([("a", Value::number(1)), ("b", Value::null(Type::String))])),
        ("secret", Value::string(SECRET).marked(Marks::SENSITIVE)),
        ("set", Value::set(Type::String, strings())),
        ("string", Value::string("1")),
    ])
}

/// The value while the variables are still unknown.
pub fn planned(text: &str) -> Option<Value> {
    let unknown = |value: &Value| Value::unknown(value.ty()).marked(value.marks());
    evaluate(text, variables().map_children(unknown)).ok()
}

/// A secret shows in no result or error, and a result that the plan knows stays the same.
pub fn expression(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    let applied = evaluate(text, variables());
    if text.contains("var") && !text.contains("nonsensitive") && !text.contains(SECRET) {
        // `Debug` hides what is marked.
        assert!(!format!("{applied:?}").contains(SECRET), "{text} leaks: {applied:?}");
    }
    // With these, and with partly known results, the stock clients' plans promise too much too.
    let is_exempt = ["can", "try", "*"].iter().any(|word| text.contains(word));
    if let Ok(applied) = applied
        && text.contains("var")
        && !is_exempt
        && let Some(planned) = planned(text).filter(Value::is_wholly_known)
    {
        let kept = convert(&planned, applied.type_ref()).is_ok_and(|planned| planned == applied);
        assert!(kept, "{text}: {planned:?} became {applied:?}");
    }
}

pub fn expressions() -> Seeds {
    samples::seeds(samples::expressions())
}

/// Each is true or an error, whatever the two strings. Beside it are strings to start from.
const LAWS: &[(&str, &str, &str)] = &[
    ("yamldecode(yamlencode(var.a)) == var.a", "a: b\n 'c'", ""),
    (
        "jsonencode(yamldecode(yamlencode(yamldecode(var.a)))) == jsonencode(yamldecode(var.a))",
        "a: &x [1, 0x1f, 1.5, ~, yes]\nb: *x\n<<: {c: !!str 2}\nd: |\n  2001-01-01\n",
        "",
    ),
    (
        "jsondecode(jsonencode(jsondecode(var.a))) == jsondecode(var.a)",
        r#"{"a": [1.5e3, null, true, "\ud83e\udd80"]}"#,
        "",
    ),
    ("length(distinct([for row in csvdecode(var.a) : keys(row)])) < 2", "a,b\r\n1,\"x\"\"\"\n", ""),
    (
        "can(regex(var.a, var.b)) == (length(regexall(var.a, var.b)) > 0)",
        r"(?i)(?P<n>[[:alpha:]\d]{1,2})\Q.\E|\pL+?$",
        "ab.",
    ),
    ("replace(var.a, var.b, \"$0\") != null", "abc", "/(b)*/"),
    ("format(var.a, var.b, 1.5, -7, [true]) != null", "%-5.2q %+08.3e %#x %[4]v %%", "é"),
    ("formatdate(var.a, var.b) != null", "EEE, DD MMM YYYY hh:mm 'at' ZZZ", "2026-01-02T03:04:05Z"),
    ("timecmp(timeadd(var.a, var.b), timeadd(var.a, var.b)) == 0", "2026-01-02T03:04:05Z", "1h.5m"),
    ("cidrcontains(var.a, cidrhost(var.a, var.b))", "10.0.0.0/8", "-2"),
    ("cidrcontains(var.a, cidrsubnets(var.a, 1, var.b)[1])", "fd00::/56", "8"),
    ("base64gunzip(base64gzip(var.a)) == var.a", "abcabcabc", ""),
    ("urldecode(urlencode(var.a)) == var.a && can(urldecode(var.b)) != null", "a é", "%41+"),
    ("textdecodebase64(textencodebase64(var.a, var.b), var.b) != null", "aé", "UTF-16"),
    ("tonumber(tostring(var.a * var.b)) != null", "1.25e3", "-0.1"),
    ("templatestring(var.a, { b = var.b }) != null", "%{ if b != 1 ~} ${b} %{ endif }", "c"),
    ("length(fileset(\".\", var.a)) < 2", "**/{a,[b-c]}?.*", ""),
];

/// The input is the number of a law, and two strings with a zero between them.
pub fn function(input: &[u8]) {
    let Some((&choice, strings)) = input.split_first() else { return };
    let Ok(strings) = str::from_utf8(strings) else { return };
    let (a, b) = strings.split_once('\0').unwrap_or((strings, ""));
    let (law, ..) = LAWS[usize::from(choice) % LAWS.len()];
    if let Ok(holds) = evaluate(law, object([("a", Value::string(a)), ("b", Value::string(b))])) {
        assert_eq!(holds, Value::bool(true), "{law}");
    }
}

pub fn arguments() -> Seeds {
    let numbered = ('\0'..).zip(LAWS);
    samples::seeds(numbered.map(|(choice, (_, a, b))| format!("{choice}{a}\0{b}")))
}

impl Scope for World {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        match traversal.root.as_str() {
            "var" => Ok((self.var.clone(), 0)),
            _ => Err(Diagnostic::error("Undeclared", "")),
        }
    }

    fn host(&self) -> &dyn Host {
        self
    }

    fn sources(&self) -> &Sources {
        &self.sources
    }

    fn call_provider(&self, _: &str, _: &str, _: &[Value]) -> Result<Value, CallError> {
        Ok(Value::dynamic())
    }
}

impl Host for World {
    fn read_file(&self, _: &str) -> Result<Vec<u8>, String> {
        Ok(b"${a}".into())
    }

    fn file_kind(&self, _: &str) -> Result<Option<FileKind>, String> {
        Ok(Some(FileKind::File))
    }

    fn list_files(&self, _: &str) -> Result<Vec<String>, String> {
        Ok(vec!["a/bc.d".into()])
    }

    fn clock(&self) -> Clock {
        Clock::Planning("2026-01-02T03:04:05Z".into())
    }
}
