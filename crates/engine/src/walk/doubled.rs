//! Module instances that a test has replaced with their outputs.

use wardian_value::{Marks, Type, Value};

use super::{Phase, Place};
use crate::program::Kind;

impl Place<'_> {
    pub(super) fn doubled_outputs(&self) -> Option<&Value> {
        let doubles = self.walk.context.plugins.doubles()?;
        let frame = self.walk.frames(self.module).get(self.frame)?;
        doubles.module(&frame.addr).filter(|_| self.walk.phase != Phase::Validate)
    }

    /// The node's value in such an instance. Its inputs are still evaluated and checked.
    pub(super) fn doubled_value(&self) -> Option<Value> {
        let outputs = self.doubled_outputs()?;
        match self.walk.program.nodes[self.node].kind {
            Kind::Variable(..) | Kind::Validation(_) => None,
            Kind::Output(output) => {
                let value = outputs.get(&output.name).cloned();
                let marks = if output.sensitive { Marks::SENSITIVE } else { Marks::NONE };
                Some(value.unwrap_or_else(|| Value::null(Type::Dynamic)).marked(marks))
            }
            _ => Some(Value::dynamic()),
        }
    }
}
