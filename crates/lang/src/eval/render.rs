//! `templatefile` and `templatestring`.

use wardian_functions::CallError;
use wardian_syntax::{Call, Sources, Span, is_identifier, parse_template};
use wardian_value::{Type, Value, convert};

use super::limits::TEMPLATE_STEPS;
use super::{Binding, Evaluator, Reach, Scope};

/// What the first argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    File,
    String,
}

impl Evaluator<'_> {
    pub(super) fn render(
        &mut self,
        scope: &dyn Scope,
        origin: Origin,
        arguments: &[Value],
        call: &Call,
        span: Span,
    ) -> Value {
        let [source, variables] = arguments else {
            return self.wrong_arity(call, span, "a template and a map of variables");
        };
        // A template that calls itself stops where the call is not taken.
        if self.context.discarded
            && self.bindings.iter().any(|binding| matches!(binding, Binding::Template(_)))
        {
            self.reach.extend(Reach::INSTANCE);
            return Value::dynamic().marked(source.marks() | variables.marks());
        }
        if !self.may_start_template(span) || !self.may_step(TEMPLATE_STEPS, span) {
            return Value::dynamic();
        }
        let marks = source.marks() | variables.marks();
        let rendered = self.inside(marks, |evaluator| {
            let Some((name, text)) =
                load(scope, origin, source, variables, evaluator.context.secret)?
            else {
                return Ok(Value::dynamic());
            };
            // The diagnostics of a template quote it and name its file.
            let withheld = evaluator.is_secret_source(origin, source);
            let unlisted = Sources::default();
            let sources = if withheld { &unlisted } else { scope.sources() };
            let run = |evaluator: &mut Self| {
                evaluator.checked(|it| it.run_template(sources, &name, &text, variables))
            };
            if !withheld {
                return Ok(run(evaluator).unwrap_or_else(Value::dynamic));
            }
            let fatal_before = evaluator.fatal.len();
            let result = evaluator.quietly(run);
            evaluator.fatal[fatal_before..].iter_mut().for_each(|error| error.span = Some(span));
            result.ok_or_else(|| {
                argument(0, "the template has an error, which is not shown because it is sensitive")
            })
        });
        rendered
            .map_or_else(|error| self.call_failed(call, span, &error), |value| value.marked(marks))
    }

    fn is_secret_source(&self, origin: Origin, source: &Value) -> bool {
        source.marks().is_hidden() || (origin == Origin::String && self.context.secret)
    }

    fn run_template(
        &mut self,
        sources: &Sources,
        name: &str,
        text: &str,
        variables: &Value,
    ) -> Value {
        let template = match parse_template(sources, name, text) {
            Ok(template) => template,
            Err(errors) => return self.fail_with(errors),
        };
        self.bindings.push(Binding::Template(variables.unmarked()));
        // A variable must be passed even if only a branch that is not taken uses it.
        let complete = self.checked(|evaluator| {
            crate::traversals(&template, &mut |traversal| {
                if variables.get(&traversal.root).is_none() {
                    evaluator.not_passed(&traversal.root, variables, traversal.span);
                }
            });
        });
        let value = complete.map_or_else(Value::dynamic, |()| self.value(&template));
        self.bindings.pop();
        value
    }
}

fn argument(position: usize, message: impl Into<String>) -> CallError {
    CallError { argument: Some(position), message: message.into() }
}

/// Checks the arguments and finds the template's name and text, unless they are not known yet.
fn load(
    scope: &dyn Scope,
    origin: Origin,
    source: &Value,
    variables: &Value,
    secret: bool,
) -> Result<Option<(String, String)>, CallError> {
    if let Some(null) = [source, variables].iter().position(|value| value.is_null()) {
        return Err(argument(null, "it must not be null"));
    }
    let source = convert(source, &Type::String).map_err(|error| argument(0, error.message))?;
    let Some(source) = source.as_str().filter(|_| variables.is_known()) else { return Ok(None) };
    let fields = variables
        .fields()
        .ok_or_else(|| argument(1, "the variables must be a map or an object"))?;
    if let Some(name) = fields.keys().iter().find(|name| !is_identifier(name)) {
        let name = if secret { "a key".into() } else { format!("{name:?}") };
        return Err(argument(
            1,
            format!(
                "{name} cannot name a variable: use a letter, then letters, digits or underscores"
            ),
        ));
    }
    if origin == Origin::String {
        return Ok(Some(("<template string>".into(), source.into())));
    }
    let bytes = scope.host().read_file(source);
    let bytes = bytes.map_err(|message| {
        argument(0, if secret { "the file cannot be read".into() } else { message })
    })?;
    let text = String::from_utf8(bytes).map_err(|_| argument(0, "the file is not valid UTF-8"))?;
    Ok(Some((source.into(), text)))
}
