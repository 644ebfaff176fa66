//! The built-in functions of the Terraform language. This crate knows values, and nothing of syntax.

mod host;

pub use host::{Clock, FileKind, Host};
use wardian_value::Value;

pub struct Function {
    name: &'static str,
    body: fn(&[Value], &dyn Host) -> Result<Value, CallError>,
    pure: bool,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct CallError {
    /// The position of the argument at fault.
    pub argument: Option<usize>,
    pub message: String,
}

impl Function {
    pub fn call(&self, args: &[Value], host: &dyn Host) -> Result<Value, CallError> {
        (self.body)(args, host)
    }

    pub fn is_pure(&self) -> bool {
        self.pure
    }
}

static FUNCTIONS: &[Function] = &[];

pub fn lookup(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    FUNCTIONS.iter().map(|function| function.name)
}
