//! `templatefile` and `templatestring`.

use wardian_functions::{CallError, read_file};
use wardian_syntax::{Call, Sources, Span, is_identifier, parse_template};
use wardian_value::{Type, Value, convert};

use super::limits::TEMPLATE_STEPS;
use super::{Binding, Evaluator, Reads, Scope};

/// What the first argument is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    File,
    String,
}

struct Template {
    name: String,
    text: String,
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
        let marks = source.marks()
            | if origin == Origin::File { variables.deep_marks() } else { variables.marks() };
        // A template that calls itself stops where the call is not taken.
        if self.context.discarded
            && self.bindings.iter().any(|binding| matches!(binding, Binding::Template(_)))
        {
            self.reads.add(Reads::UNREPEATABLE);
            return Value::dynamic().marked(marks);
        }
        if !self.may_start_template(span) || !self.may_step(TEMPLATE_STEPS, span) {
            return Value::dynamic();
        }
        let rendered =
            self.load(scope, origin, source, variables).and_then(|template| match template {
                None => Ok(Value::dynamic()),
                Some(template) if self.is_secret(source) => {
                    self.run_secret_template(&template, variables, span)
                }
                Some(template) => Ok(self
                    .run_template(scope.sources(), &template, variables)
                    .unwrap_or_else(Value::dynamic)),
            });
        rendered
            .map_or_else(|error| self.call_failed(call, span, &error), |value| value.marked(marks))
    }

    /// Checks the arguments and finds the template, unless they are not known yet.
    fn load(
        &self,
        scope: &dyn Scope,
        origin: Origin,
        source: &Value,
        variables: &Value,
    ) -> Result<Option<Template>, CallError> {
        if let Some(null) = [source, variables].iter().position(|value| value.is_null()) {
            return Err(argument(null, "it must not be null"));
        }
        let string = convert(source, &Type::String).map_err(|error| argument(0, error.message))?;
        let Some(string) = string.as_str().filter(|_| variables.is_known()) else {
            return Ok(None);
        };
        let fields = variables
            .fields()
            .ok_or_else(|| argument(1, "the variables must be a map or an object"))?;
        if let Some(name) = fields.keys().iter().find(|name| !is_identifier(name)) {
            let name = if self.is_secret(variables) { "a key".into() } else { format!("{name:?}") };
            return Err(argument(
                1,
                format!("{name} cannot name a variable: use a letter, then letters, digits or _"),
            ));
        }
        if origin == Origin::String {
            return Ok(Some(Template { name: "<template string>".into(), text: string.into() }));
        }
        let bytes = read_file(scope.host(), string).map_err(|message| {
            argument(
                0,
                if self.is_secret(source) { "the file cannot be read".into() } else { message },
            )
        })?;
        let text =
            String::from_utf8(bytes).map_err(|_| argument(0, "the file is not valid UTF-8"))?;
        Ok(Some(Template { name: string.into(), text }))
    }

    /// Keeps back the template's own errors, since they would quote it and name its file.
    fn run_secret_template(
        &mut self,
        template: &Template,
        variables: &Value,
        span: Span,
    ) -> Result<Value, CallError> {
        let fatal_before = self.fatal.len();
        let result = self
            .quietly(|evaluator| evaluator.run_template(&Sources::default(), template, variables));
        self.fatal[fatal_before..].iter_mut().for_each(|error| error.span = Some(span));
        result.ok_or_else(|| {
            argument(0, "the template has an error, which is not shown because it is sensitive")
        })
    }

    fn run_template(
        &mut self,
        sources: &Sources,
        template: &Template,
        variables: &Value,
    ) -> Option<Value> {
        let expr = parse_template(sources, &template.name, &template.text)
            .map_err(|errors| self.fail_with(errors))
            .ok()?;
        // A variable must be passed even if only a branch that is not taken uses it.
        self.checked(|evaluator| {
            crate::traversals(&expr, &mut |traversal| {
                if variables.get(&traversal.root).is_none() {
                    evaluator.not_passed(&traversal.root, variables, traversal.span);
                }
            });
        })?;
        self.binding(Binding::Template(variables.unmarked()), |evaluator| {
            evaluator.inside(variables.marks(), |it| it.checked(|it| it.value(&expr)))
        })
    }
}

fn argument(position: usize, message: impl Into<String>) -> CallError {
    CallError { argument: Some(position), message: message.into() }
}
