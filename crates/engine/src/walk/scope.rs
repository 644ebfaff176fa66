//! What names mean where an expression is evaluated.

use wardian_addr::{InstanceKey, Origin};
use wardian_functions::{CallError, Clock, Host};
use wardian_lang::{Memo, Reference, Repetition, Scope, eval};
use wardian_syntax::{Diagnostic, Diagnostics, Expr, Sources, Traversal};
use wardian_value::{Marks, Step, Type, Value, convert};

use super::expand::{Repeat, assemble};
use super::values::declared_marks;
use super::{Attempt, Failed, Member, Phase, Walk};
use crate::graph::NodeId;
use crate::program::{Kind, Located, ModuleId, Template, qualified};

/// A node at work in one instance of a module.
#[derive(Clone, Copy)]
pub struct Place<'p> {
    pub walk: &'p Walk<'p>,
    pub node: NodeId,
    pub module: ModuleId,
    pub frame: usize,
    pub member: Option<&'p Member>,
    /// `self`
    pub this: Option<&'p Value>,
    pub memo: Option<&'p Memo>,
}

impl Walk<'_> {
    pub fn place(&self, node: NodeId, frame: usize) -> Place<'_> {
        let module = self.program.nodes[node].module;
        Place { walk: self, node, module, frame, member: None, this: None, memo: None }
    }
}

impl<'p> Place<'p> {
    pub fn in_module(self, module: ModuleId, frame: usize) -> Self {
        Self { module, frame, ..self }
    }

    /// Whose rights apply here.
    pub fn origin(&self) -> &'p Origin {
        self.walk.program.modules[self.module].origin()
    }

    /// The address of what is being evaluated, with its keys.
    pub fn address(&self) -> String {
        let (mut name, _) = self.walk.program.local_name(self.node);
        let own = self.walk.program.nodes[self.node].module;
        let (frame, key) = match self.member {
            // A call's arguments are evaluated in the caller.
            Some(member) if own != self.module => {
                (self.walk.called_frame(own, self.frame, &member.key), None)
            }
            None if own != self.module => (None, None),
            member => (Some(self.frame), member),
        };
        name.extend(key.map(|member| member.key.to_string()));
        match frame.and_then(|frame| self.walk.frames(own).get(frame)) {
            Some(frame) => qualified(&frame.addr, &name),
            None => self.walk.program.name(self.node),
        }
    }

    /// Reports what was found here.
    pub fn report(&self, found: impl Into<Diagnostics>) -> Failed {
        let (mut found, address) = (found.into(), self.address());
        for diagnostic in found.iter_mut().filter(|_| !address.is_empty()) {
            diagnostic.address.get_or_insert_with(|| address.clone());
        }
        self.walk.report(found)
    }

    pub fn eval(&self, expr: &Expr) -> Attempt<Value> {
        eval(expr, self).map_err(|found| self.report(found))
    }

    pub fn eval_body(&self, template: &Template, is_stored: bool) -> Attempt<Value> {
        template.evaluate(self, is_stored).map_err(|found| self.report(found))
    }

    fn node_value(&self, node: NodeId) -> Value {
        let found = self.walk.value(node, self.frame);
        match (&self.walk.program.nodes[node].kind, self.this) {
            (_, Some(this)) if node == self.node => this.clone(),
            // Validation holds for every input, so only a variable's own rules see its value.
            (Kind::Variable(variable, _), _) if self.walk.phase == Phase::Validate => {
                let is_own_rule =
                    matches!(self.walk.program.nodes[self.node].kind, Kind::Validation(_));
                let any =
                    || Value::unknown(variable.constraint.ty()).marked(declared_marks(variable));
                found.filter(|_| is_own_rule).cloned().unwrap_or_else(any)
            }
            (Kind::Close, _) if self.walk.phase == Phase::Validate => {
                let call = &self.walk.program.modules[self.walk.program.nodes[node].module];
                let is_single = matches!(call.repetition(), Repetition::Single);
                found.filter(|_| is_single).cloned().unwrap_or_else(Value::dynamic)
            }
            _ => found.cloned().unwrap_or_else(Value::dynamic),
        }
    }

    /// With the steps that it took to get there.
    fn output_value(&self, node: NodeId, key: &InstanceKey, steps: usize) -> (Value, usize) {
        let (walk, child) = (self.walk, self.walk.program.nodes[node].module);
        if let Some(frame) = walk.called_frame(child, self.frame, key) {
            return (walk.value(node, frame).cloned().unwrap_or_else(Value::dynamic), steps);
        }
        match walk.call_frames(child, self.frame).filter(|_| walk.phase != Phase::Validate) {
            // Indexing the call then fails in the ordinary way, which try() can catch.
            Some(range) => {
                let keys =
                    walk.frames(child)[range].iter().map(|it| (&it.member.key, Value::dynamic()));
                (assemble(walk.program.modules[child].repetition(), keys), 1)
            }
            None => (Value::dynamic(), steps),
        }
    }

    fn contextual(&self, reference: &Reference) -> Result<Value, &'static str> {
        let context = self.walk.context;
        let path = |path: &std::path::Path| Value::string(&*path.to_string_lossy());
        let member = self.member.map(|member| (&member.repeat, &member.key));
        Ok(match (reference, member) {
            (Reference::CountIndex, Some((Repeat::Counted, InstanceKey::Index(i)))) => {
                Value::number(*i)
            }
            (Reference::CountIndex, Some((Repeat::Counted, _))) => Value::unknown(Type::Number),
            (Reference::CountIndex, _) => {
                return Err("count.index is only for blocks that set count.");
            }
            (Reference::EachKey, Some((Repeat::Each(_), InstanceKey::Key(key)))) => {
                Value::string(key.clone())
            }
            (Reference::EachKey, Some((Repeat::Each(_), InstanceKey::Index(i)))) => {
                Value::number(*i)
            }
            (Reference::EachKey, Some((Repeat::Each(_), _))) => Value::unknown(Type::String),
            (Reference::EachValue, Some((Repeat::Each(value), _))) => value.clone(),
            (Reference::EachKey | Reference::EachValue, _) => {
                return Err("each is only for blocks that set for_each.");
            }
            (Reference::PathModule, _) => {
                path(&self.walk.program.modules[self.module].config.files.dir)
            }
            (Reference::PathRoot, _) => path(&context.config.files.dir),
            (Reference::PathCwd, _) if context.cwd.to_str().is_none() => {
                return Err("path.cwd is not UTF-8. Rename the directory, or use path.root.");
            }
            (Reference::PathCwd, _) => path(&context.cwd),
            (Reference::Workspace, _) => Value::string(context.workspace.clone()),
            (Reference::Applying, _) => match self.walk.clock {
                Clock::Validating => Value::unknown(Type::Bool),
                Clock::Planning(_) => Value::bool(false),
                Clock::Applying(_) => Value::bool(true),
            }
            .marked(Marks::EPHEMERAL),
            _ => {
                return self
                    .this
                    .cloned()
                    .ok_or("self is only for provisioners and postconditions.");
            }
        })
    }
}

impl Scope for Place<'_> {
    fn resolve(&self, traversal: &Traversal) -> Result<(Value, usize), Diagnostic> {
        Ok(match self.walk.program.locate(self.module, traversal)? {
            Located::Node(node, steps) => (self.node_value(node), steps),
            Located::Output { node, key, steps } => self.output_value(node, &key, steps),
            Located::Contextual(reference, steps) => {
                let invalid =
                    |detail| Diagnostic::error("Invalid reference", detail).at(traversal.span);
                (self.contextual(&reference).map_err(invalid)?, steps)
            }
        })
    }

    fn host(&self) -> &dyn Host {
        self
    }

    fn sources(&self) -> &Sources {
        self.walk.context.sources
    }

    fn memo(&self) -> Option<&Memo> {
        self.memo
    }

    fn call_provider(
        &self,
        provider: &str,
        function: &str,
        args: &[Value],
    ) -> Result<Value, CallError> {
        let error = |argument, message| CallError { argument, message };
        let (plugin, schema) = self
            .walk
            .program
            .function(self.module, provider, function)
            .map_err(|it| error(None, it))?;
        let fixed = schema.parameters.len();
        if args.len() < fixed || args.len() > fixed && schema.variadic.is_none() {
            return Err(error(None, format!("it takes {fixed} arguments, not {}", args.len())));
        }
        let parameters = schema.parameters.iter().chain(schema.variadic.iter().cycle());
        let converted = args.iter().zip(parameters).enumerate().map(|(i, (arg, parameter))| {
            if arg.is_null() && !parameter.nullable {
                return Err(error(Some(i), "it must not be null".into()));
            }
            convert(&arg.plain(), &parameter.ty).map_err(|it| error(Some(i), it.to_string()))
        });
        let converted = converted.collect::<Result<Vec<_>, _>>()?;
        let marks = args.iter().fold(Marks::NONE, |marks, arg| marks | arg.deep_marks());
        if !converted.iter().all(Value::is_wholly_known) {
            return Ok(Value::unknown(schema.returns.clone()).marked(marks));
        }
        let answer = plugin.call(self.origin(), function, &converted);
        let Some(problem) = answer.problems.into_iter().find(|it| it.is_error()) else {
            let value =
                answer.value.ok_or_else(|| error(None, "the provider gave no result".into()))?;
            return Ok(value.marked(marks));
        };
        let argument = match problem.path.0[..] {
            [Step::Index(i)] => usize::try_from(i).ok().filter(|&i| i < args.len()),
            _ => None,
        };
        let message = [problem.summary, problem.detail].join(": ");
        Err(error(argument, crate::resource::redact(message.trim_matches([':', ' ']), args)))
    }
}
