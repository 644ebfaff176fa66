//! How a function is declared, and the handling that all calls share.

use std::borrow::Cow;
use std::sync::LazyLock;

use wardian_value::{MAX_DEPTH, MAX_WEIGHT, Marks, Type, Value, convert};

use crate::call::{Call, Fault, Outcome};
use crate::{CallError, Clock, Host};

/// The types that signatures use, in a form that a constant can hold.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Shape {
    Any,
    Bool,
    Number,
    String,
    List,
    Set,
    Map,
    Bools,
    Numbers,
    Strings,
    StringSet,
    StringLists,
}

impl Shape {
    pub fn ty(self) -> &'static Type {
        macro_rules! shared {
            ($ty:expr) => {{
                static TYPE: LazyLock<Type> = LazyLock::new(|| $ty);
                &TYPE
            }};
        }
        match self {
            Shape::Any => &Type::Dynamic,
            Shape::Bool => &Type::Bool,
            Shape::Number => &Type::Number,
            Shape::String => &Type::String,
            Shape::List => shared!(Type::list(Type::Dynamic)),
            Shape::Set => shared!(Type::set(Type::Dynamic)),
            Shape::Map => shared!(Type::map(Type::Dynamic)),
            Shape::Bools => shared!(Type::list(Type::Bool)),
            Shape::Numbers => shared!(Type::list(Type::Number)),
            Shape::Strings => shared!(Type::list(Type::String)),
            Shape::StringSet => shared!(Type::set(Type::String)),
            Shape::StringLists => shared!(Type::map(Type::list(Type::String))),
        }
    }
}

/// How much of an argument must be known for the body to run. Otherwise the result is unknown.
#[derive(Clone, Copy)]
enum Needs {
    Nothing,
    Outside,
    Everything,
}

/// A parameter. Unless it says otherwise, null is an error, and the argument's marks move to the result.
#[derive(Clone, Copy)]
pub(crate) struct Param {
    shape: Shape,
    needs: Needs,
    nullable: bool,
    keeps_marks: bool,
}

impl Param {
    pub const fn new(shape: Shape) -> Param {
        Param { shape, needs: Needs::Outside, nullable: false, keeps_marks: false }
    }

    pub const fn or_null(self) -> Param {
        Param { nullable: true, ..self }
    }

    pub const fn or_unknown(self) -> Param {
        Param { needs: Needs::Nothing, ..self }
    }

    pub const fn wholly_known(self) -> Param {
        Param { needs: Needs::Everything, ..self }
    }

    /// The body sees the marks, and must put them on what it derives from the argument.
    pub const fn marked(self) -> Param {
        Param { keeps_marks: true, ..self }
    }

    fn is_ready(&self, argument: &Value) -> bool {
        match self.needs {
            Needs::Nothing => true,
            Needs::Outside => argument.is_known(),
            Needs::Everything => argument.is_wholly_known(),
        }
    }
}

/// The type of the result when the body cannot run.
#[derive(Clone, Copy)]
pub(crate) enum Returns {
    Fixed(Shape),
    /// Also refuses arguments whose types could never do.
    Computed(fn(&[Value]) -> Outcome<Type>),
}

pub struct Function {
    name: &'static str,
    params: &'static [Param],
    /// The parameter for further arguments, and how many there may be.
    rest: Option<(Param, usize)>,
    returns: Returns,
    body: fn(&Call) -> Outcome,
    may_return_null: bool,
    pure: bool,
}

impl Function {
    pub(crate) const fn new(
        name: &'static str,
        params: &'static [Param],
        returns: Returns,
        body: fn(&Call) -> Outcome,
    ) -> Function {
        Function { name, params, rest: None, returns, body, may_return_null: false, pure: true }
    }

    pub(crate) const fn variadic(self, param: Param) -> Function {
        self.optional(param, usize::MAX)
    }

    pub(crate) const fn optional(self, param: Param, count: usize) -> Function {
        Function { rest: Some((param, count)), ..self }
    }

    pub(crate) const fn nullable(self) -> Function {
        Function { may_return_null: true, ..self }
    }

    pub(crate) const fn impure(self) -> Function {
        Function { pure: false, ..self }
    }

    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether two calls with the same arguments, in one run, give the same result.
    pub fn is_pure(&self) -> bool {
        self.pure
    }

    pub fn call(&self, args: &[Value], host: &dyn Host) -> Result<Value, CallError> {
        self.run(args, host)
            .map_err(|fault| fault.reveal(args.iter().map(Value::deep_marks).collect()))
    }

    fn run(&self, given: &[Value], host: &dyn Host) -> Outcome {
        self.check_arity(given.len())?;
        let mut args = Cow::Borrowed(given);
        let mut marks = Marks::NONE;
        let mut ready = self.pure || matches!(host.clock(), Clock::Applying(_));
        let params = self.params.iter().chain(self.rest.iter().map(|(param, _)| param).cycle());
        for (position, (param, argument)) in params.zip(given).enumerate() {
            if argument.is_null() && !param.nullable {
                return Err(Fault::at(position, "the argument must not be null"));
            }
            if param.shape != Shape::Any && argument.type_ref() != param.shape.ty() {
                args.to_mut()[position] = convert_argument(position, argument, param.shape.ty())?;
            }
            if !param.keeps_marks && !argument.deep_marks().is_empty() {
                marks |= argument.deep_marks();
                args.to_mut()[position] = args[position].plain();
            }
            ready &= param.is_ready(&args[position]);
        }
        let call = Call { args: &args, host };
        let result = if ready {
            (self.body)(&call)?
        } else {
            self.unknown_result(&args)?.marked(call.marks())
        };
        self.finish(result.marked(marks))
    }

    fn check_arity(&self, given: usize) -> Outcome<()> {
        let least = self.params.len();
        let most = least.saturating_add(self.rest.map_or(0, |(_, count)| count));
        let wanted = match most {
            _ if (least..=most).contains(&given) => return Ok(()),
            usize::MAX => format!("at least {least}"),
            _ if most == least => least.to_string(),
            _ => format!("{least} to {most}"),
        };
        let noun = if wanted == "1" || wanted == "at least 1" { "argument" } else { "arguments" };
        let message = format!("{} takes {wanted} {noun}, but was given {given}", self.name);
        Err(if given > most { Fault::at(most, message) } else { Fault::new(message) })
    }

    fn unknown_result(&self, args: &[Value]) -> Outcome {
        let untyped = |value: &Value| !value.is_known() && *value.type_ref() == Type::Dynamic;
        Ok(Value::unknown(match self.returns {
            Returns::Fixed(shape) => shape.ty().clone(),
            Returns::Computed(_) if args.iter().any(untyped) => Type::Dynamic,
            Returns::Computed(result_type) => result_type(args)?,
        }))
    }

    fn finish(&self, result: Value) -> Outcome {
        if result.depth() > MAX_DEPTH {
            return Err(Fault::new(format!(
                "the result is nested more than {MAX_DEPTH} levels deep"
            )));
        }
        if result.weight() > MAX_WEIGHT {
            return Err(Fault::new(format!(
                "the result would take more than {} GiB to write out",
                MAX_WEIGHT >> 30
            )));
        }
        Ok(match result.refinements() {
            Some(refinements) if !self.may_return_null && !refinements.not_null => {
                let refinements =
                    wardian_value::Refinements { not_null: true, ..refinements.clone() };
                Value::refined(result.ty(), refinements).marked(result.marks())
            }
            _ => result,
        })
    }
}

pub(crate) fn convert_argument(position: usize, argument: &Value, ty: &Type) -> Outcome {
    convert(argument, ty).map_err(|error| {
        if ty.is_primitive() {
            return Fault::at(position, error.message);
        }
        // The error may name keys, of this argument or of the one that the type came from.
        let (given, wanted) = (argument.type_ref(), ty.keyword());
        Fault::at(position, format!("cannot convert {given} to {wanted}")).because(error)
    })
}
