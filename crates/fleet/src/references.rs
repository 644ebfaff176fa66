//! Works out which states a configuration reads, without planning it.

use wardian_addr::Mode;
use wardian_functions::Host;
use wardian_lang::{
    Config, EarlyScope, Module, ModuleCall, Reference, Repetition, ResourceBlock, RootValues,
    Variable,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources, Span};
use wardian_value::Value;

/// Instances of blocks and of the calls that lead to them, in one root.
const MAX_INSTANCES: usize = 100_000;

/// One instance of a `terraform_remote_state`.
pub struct Read {
    pub backend: String,
    pub config: Value,
    pub workspace: Option<String>,
    pub span: Span,
}

/// Every read that can be worked out from variables and locals, and errors for the others.
pub fn reads(
    config: &Config,
    sources: &Sources,
    values: &dyn RootValues,
) -> (Vec<Read>, Diagnostics) {
    let (reads, errors) = Default::default();
    let mut search = Search { sources, reads, errors, allowance: MAX_INSTANCES };
    search.module(config, values);
    (search.reads, search.errors)
}

struct Search<'a> {
    sources: &'a Sources,
    reads: Vec<Read>,
    errors: Diagnostics,
    allowance: usize,
}

/// What `count` and `each` mean in one instance.
type Keys = Vec<(Reference, Value)>;

impl Search<'_> {
    fn module(&mut self, config: &Config, values: &dyn RootValues) {
        let Config { module, files, children, .. } = config;
        let sources = self.sources;
        let shared = EarlyScope::root(sources, module, files, values);
        for block in remote_states(module) {
            for keys in self.instances(&shared, &block.repetition, block.span) {
                let values = Frame { outer: values, call: None, keys };
                match read(&EarlyScope::root(sources, module, files, &values), block) {
                    Ok(read) => self.reads.push(read),
                    Err(errors) => {
                        self.errors.extend(errors);
                        break;
                    }
                }
            }
        }
        for (call, child) in
            module.calls.values().filter_map(|it| Some((it, children.get(&it.name)?)))
        {
            if child.walk().all(|below| remote_states(&below.module).next().is_none()) {
                continue;
            }
            for keys in self.instances(&shared, &call.repetition, call.span) {
                let (here, errors) = (Frame { outer: values, call: None, keys }, self.errors.len());
                let scope = EarlyScope::root(sources, module, files, &here);
                let inside = Frame { outer: values, call: Some((&scope, call)), keys: Keys::new() };
                self.module(child, &inside);
                if self.errors.len() > errors {
                    break;
                }
            }
        }
    }

    /// If their number is not known yet, one without keys stands for them all.
    fn instances(&mut self, scope: &EarlyScope, repetition: &Repetition, span: Span) -> Vec<Keys> {
        let value = repetition.expr().and_then(|expr| scope.eval(expr).ok());
        let each = |key, value: &Value| {
            vec![(Reference::EachKey, key), (Reference::EachValue, value.clone())]
        };
        let known = value.and_then(|value| match (repetition, value.fields()) {
            (Repetition::Count(_), _) => {
                let count: usize = value.as_number()?.to_string().parse().ok()?;
                let index = |index| vec![(Reference::CountIndex, Value::number(index))];
                Some((0i64..).take(count.min(MAX_INSTANCES + 1)).map(index).collect())
            }
            (Repetition::ForEach(_), Some(fields)) => {
                Some(fields.iter().map(|(key, it)| each(Value::string(key.clone()), it)).collect())
            }
            (Repetition::ForEach(_), None) => {
                Some(value.elements()?.iter().map(|it| each(it.clone(), it)).collect())
            }
            _ => (!value.as_bool()?).then(Vec::new),
        });
        let instances = known.unwrap_or_else(|| vec![Keys::new()]);
        let Some(left) = self.allowance.checked_sub(instances.len()) else {
            let detail = format!("A root's order is worked out from up to {MAX_INSTANCES}.");
            self.errors.push(Diagnostic::error("Too many remote states", detail).at(span));
            return Vec::new();
        };
        self.allowance = left;
        instances
    }
}

fn remote_states(module: &Module) -> impl Iterator<Item = &ResourceBlock> {
    module.resources.values().filter(|ResourceBlock { resource, .. }| {
        resource.mode() == Mode::Data && resource.type_name() == "terraform_remote_state"
    })
}

fn read(scope: &EarlyScope, block: &ResourceBlock) -> Result<Read, Diagnostics> {
    // The plan reports what else is wrong with the block.
    let attributes = block.body.attributes(&mut Diagnostics::default());
    let get = |name: &str| {
        let attribute = attributes.iter().find(|attribute| attribute.name == name);
        attribute.map(|attribute| scope.eval(&attribute.expr)).transpose()
    };
    let text = |name| get(name).map(|value| Some(value?.as_str()?.to_owned()));
    let backend = text("backend")?.ok_or_else(|| {
        Diagnostic::error("Invalid remote state", "Its backend must be a string.").at(block.span)
    })?;
    let config = get("config")?.unwrap_or_else(|| Value::tuple(Vec::new()));
    Ok(Read { backend, config, workspace: text("workspace")?, span: block.span })
}

/// Adds an instance's keys to a module's values, or gives a called module its arguments.
struct Frame<'a> {
    outer: &'a dyn RootValues,
    call: Option<(&'a EarlyScope<'a>, &'a ModuleCall)>,
    keys: Keys,
}

impl RootValues for Frame<'_> {
    fn purpose(&self) -> &str {
        self.outer.purpose()
    }

    fn given(&self, module: &Module, variable: &Variable) -> Result<Option<Value>, Diagnostic> {
        let Some((caller, call)) = self.call else { return self.outer.given(module, variable) };
        let argument = call.arguments.iter().find(|argument| argument.name == variable.name);
        argument.map(|argument| caller.eval(&argument.expr)).transpose().map_err(|errors| {
            let first = errors.into_iter().next();
            first.unwrap_or_else(|| Diagnostic::error("Invalid argument", "").at(call.span))
        })
    }

    fn host(&self) -> &dyn Host {
        self.outer.host()
    }

    fn other(&self, reference: &Reference) -> Option<Value> {
        let key = self.keys.iter().find(|(name, _)| name == reference);
        key.map(|(_, value)| value.clone()).or_else(|| self.outer.other(reference))
    }
}
