//! What a caller relies on, and so which changes of an interface affect it.

use std::collections::BTreeSet;

use wardian_addr::{Mode, ProviderAddr};
use wardian_interface::{Change, Impact, Interface, Subject};
use wardian_lang::{Config, ModuleCall, ModuleFiles, provider_calls, traversals};
use wardian_syntax::{Access, Body, Diagnostics, Expr, Item, Sources, Traversal, parse_file};

pub(crate) enum Reliance {
    Module {
        /// The called directory of the package.
        directory: String,
        inputs: BTreeSet<String>,
        /// `None` when the module's whole value is used.
        outputs: Option<BTreeSet<String>>,
    },
    /// Resource types and functions.
    Provider(BTreeSet<(Subject, String)>),
}

impl Reliance {
    pub(crate) fn of_call(caller: &ModuleFiles, call: &ModuleCall, directory: &str) -> Self {
        let mut outputs = Some(BTreeSet::new());
        expressions(caller, &mut |expr, sources| {
            traversals(expr, &mut |traversal| {
                let name = traversal.steps.first().map(|step| &step.access);
                if traversal.root == "module" && name == Some(&Access::Attr(call.name.clone())) {
                    match (output_of(traversal, sources), &mut outputs) {
                        (Some(output), Some(outputs)) => outputs.extend([output]),
                        _ => outputs = None,
                    }
                }
            });
        });
        let inputs = call.arguments.iter().map(|argument| argument.name.to_string()).collect();
        Self::Module { directory: directory.to_owned(), inputs, outputs }
    }

    pub(crate) fn on_provider(config: &Config, provider: &ProviderAddr) -> Self {
        let mut used = BTreeSet::new();
        for Config { module, files, .. } in config.walk() {
            let is_ours = |name: &str| module.provider_for(name) == *provider;
            for block in module.resources.values().filter(|block| is_ours(&block.provider.name)) {
                let subject = match block.resource.mode() {
                    Mode::Managed => Subject::Resource,
                    Mode::Data => Subject::DataSource,
                    Mode::Ephemeral => Subject::EphemeralResource,
                };
                used.insert((subject, block.resource.type_name().to_string()));
            }
            expressions(files, &mut |expr, _| {
                provider_calls(expr, &mut |name, function, _| {
                    used.extend(is_ours(name).then(|| (Subject::Function, function.to_owned())));
                });
            });
        }
        Self::Provider(used)
    }

    /// Why the change matters to this caller, if it does.
    pub(crate) fn exposure(
        &self,
        change: &Change,
        old: &Interface,
        new: &Interface,
    ) -> Option<&'static str> {
        let Change { impact, subject, name, .. } = change;
        match (self, subject) {
            _ if *impact == Impact::Added => None,
            // These are reported from the lock, whoever uses the provider.
            (_, Subject::Capabilities) => None,
            (Self::Provider(_), Subject::Provider | Subject::Package) => Some("configured by"),
            (Self::Provider(used), _) => {
                used.contains(&(*subject, name.clone())).then_some("used by")
            }
            (Self::Module { directory, .. }, _) if *directory != change.directory => None,
            (Self::Module { inputs, .. }, Subject::Variable) if inputs.contains(name) => {
                Some("set by")
            }
            (Self::Module { directory, .. }, Subject::Variable) => {
                let default = |interface: &Interface| match interface {
                    Interface::Modules(modules) => {
                        Some(modules.get(directory)?.variables.get(name)?.default.clone())
                    }
                    Interface::Provider(_) => None,
                };
                (Some(default(new)?) != default(old)).then_some("not set by")
            }
            (Self::Module { outputs, .. }, Subject::Output) => {
                outputs.as_ref().is_none_or(|read| read.contains(name)).then_some("read from")
            }
            (Self::Module { .. }, _) => Some("part of"),
        }
    }
}

/// The output that a reference to a module call goes on to name.
fn output_of(traversal: &Traversal, sources: &Sources) -> Option<String> {
    let written = traversal.steps[1..].iter().find_map(|step| match &step.access {
        Access::Attr(name) => Some(name.to_string()),
        Access::Index(_) => None,
    });
    // A traversal ends at a splat or a computed key, as in `module.a[each.key].id`.
    written.or_else(|| {
        let text = sources.text(traversal.span.file);
        let (key, rest) = text.get(traversal.span.range().end..)?.split_once("].")?;
        let name = rest.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next()?;
        (!key.strip_prefix('[')?.contains(['[', ']', '\n'])).then(|| name.to_owned())
    })
}

/// Visits every argument of a module but `depends_on`, which reads no value.
fn expressions(files: &ModuleFiles, visit: &mut dyn FnMut(&Expr, &Sources)) {
    let sources = Sources::default();
    let parse = |(name, bytes): &(String, Vec<u8>)| parse_file(&sources, name, bytes).0;
    let mut pending: Vec<Body> = files.files.iter().map(parse).collect();
    while let Some(body) = pending.pop() {
        let content = body.split(&|_| Some(Item::Attribute), &mut Diagnostics::default());
        let arguments = content.attributes.iter().filter(|it| it.name != "depends_on");
        arguments.for_each(|argument| visit(&argument.expr, &sources));
        // Without a schema, the number of labels is not known.
        for labels in 0..=2 {
            let shape = |_: &str| Some(Item::Block { labels });
            let blocks = content.rest.split(&shape, &mut Diagnostics::default()).blocks;
            pending.extend(blocks.into_iter().map(|block| block.body));
        }
    }
}
