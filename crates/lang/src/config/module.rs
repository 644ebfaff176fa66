//! From files to a [`Module`]: finds each declaration and its overrides, then decodes it once.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use wardian_addr::{Mode, Resource};
use wardian_syntax::{Attribute, Block, Diagnostics, Sources, Span, parse_file};
use wardian_value::Str;

use super::decoder::{Declaration, Decoder, Shape};
use super::settings::{OTHER_RELEASE, Settings};
use super::{Module, ModuleFiles, ResourceBlock};

const FILE: Shape = Shape {
    attributes: &[],
    blocks: &[
        ("resource", 2),
        ("data", 2),
        ("ephemeral", 2),
        ("variable", 1),
        ("output", 1),
        ("locals", 0),
        ("module", 1),
        ("provider", 1),
        ("terraform", 0),
        ("check", 1),
        ("moved", 0),
        ("removed", 0),
        ("import", 0),
        ("action", 2),
    ],
};

type Declarations<K> = BTreeMap<K, Declaration>;

/// The top-level blocks of the files read so far.
#[derive(Default)]
struct Found {
    variables: Declarations<Str>,
    outputs: Declarations<Str>,
    calls: Declarations<Str>,
    checks: Declarations<Str>,
    resources: Declarations<Resource>,
    providers: Declarations<(Str, Option<Str>)>,
    settings: Settings,
    /// Holds the kinds of declaration that need no merging.
    module: Module,
}

impl Module {
    /// The module holds whatever could be decoded, even when there are errors.
    pub fn parse(sources: &Sources, files: &ModuleFiles) -> (Module, Diagnostics) {
        let (module, diagnostics, unmet) = Self::parse_apart(sources, files);
        // Code for another release may use syntax that we lack, which only hides the real fault.
        (module, if unmet.is_empty() { diagnostics } else { unmet })
    }

    /// As [`parse`](Self::parse), for a module that is published: its `required_version` may name
    /// a release that only another client stands for.
    pub fn parse_for_any_client(sources: &Sources, files: &ModuleFiles) -> (Module, Diagnostics) {
        let (module, mut diagnostics, unmet) = Self::parse_apart(sources, files);
        diagnostics.extend(unmet.into_iter().filter(|error| error.summary != OTHER_RELEASE));
        (module, diagnostics)
    }

    /// The faults of `required_version` come last, on their own.
    fn parse_apart(sources: &Sources, files: &ModuleFiles) -> (Module, Diagnostics, Diagnostics) {
        let mut decoder = Decoder::new(sources);
        let mut found = Found::default();
        for file in files.in_order() {
            let (body, diagnostics) = parse_file(sources, &file.path, file.bytes);
            let broken = diagnostics.has_errors();
            decoder.diagnostics.extend(diagnostics);
            if broken {
                continue;
            }
            if file.is_override {
                found.settings.start_override();
            }
            for block in decoder.closed_body(&body, body.span(), &FILE).into_blocks() {
                found.add(&mut decoder, block, file.is_override);
            }
        }
        let unmet = found.settings.unmet_versions(sources);
        let mut module = found.decode(&mut decoder);
        module.unsupported = decoder.unsupported;
        (module, decoder.diagnostics, unmet)
    }
}

impl Found {
    fn add(&mut self, decoder: &mut Decoder, block: Block, is_override: bool) {
        let kind = block.kind.clone();
        if is_override && matches!(kind.as_str(), "check" | "moved" | "removed" | "import") {
            let detail = format!("Move this {kind} block to a file that is not an override file.");
            return decoder.error(block.span, format!("Cannot override {kind} blocks"), detail);
        }
        match (kind.as_str(), &block.labels[..]) {
            ("resource" | "data" | "ephemeral", [type_name, name]) => {
                let mode = match kind.as_str() {
                    "resource" => Mode::Managed,
                    "data" => Mode::Data,
                    _ => Mode::Ephemeral,
                };
                let resource = Resource::new(mode, type_name.clone(), name.clone());
                declare(decoder, &mut self.resources, resource, block, is_override);
            }
            ("variable" | "output" | "module" | "check", [name]) => {
                decoder.check_name(name, &kind, block.span);
                let declarations = match kind.as_str() {
                    "variable" => &mut self.variables,
                    "output" => &mut self.outputs,
                    "module" => &mut self.calls,
                    _ => &mut self.checks,
                };
                declare(decoder, declarations, name.clone(), block, is_override);
            }
            ("provider", [name]) => {
                let key = (name.clone(), decoder.provider_alias(&block));
                // A default configuration exists even if no block declares it.
                let is_override =
                    is_override && (key.1.is_some() || self.providers.contains_key(&key));
                declare(decoder, &mut self.providers, key, block, is_override);
            }
            ("locals", _) => {
                for local in block.body.attributes(&mut decoder.diagnostics) {
                    self.add_local(decoder, local, is_override);
                }
            }
            ("terraform", _) => self.settings.add(decoder, &block),
            ("moved", _) => self.module.moved.extend(decoder.moved(&block)),
            ("removed", _) => self.module.removed.extend(decoder.removed(&block)),
            ("import", _) => self.module.imports.extend(decoder.import(&block)),
            _ => decoder.unsupported(block.span, "actions", "Use a local-exec provisioner."),
        }
    }

    fn add_local(&mut self, decoder: &mut Decoder, local: Attribute, is_override: bool) {
        decoder.check_name(&local.name, "local value", local.name_span);
        let name = || format!("local.{}", local.name);
        match (self.module.locals.get(&local.name), is_override) {
            (Some(first), false) => {
                decoder.duplicate("local value", &name(), local.name_span, first.name_span);
            }
            (None, true) => nothing_to_override(decoder, &name(), local.name_span),
            _ => drop(self.module.locals.insert(local.name.clone(), local)),
        }
    }

    fn decode(self, decoder: &mut Decoder) -> Module {
        let mut module = self.module;
        self.settings.finish(decoder, &mut module);
        module.variables = decode_all(self.variables, |name, it| Some(decoder.variable(name, it)));
        module.outputs = decode_all(self.outputs, |name, it| decoder.output(name, it));
        module.calls = decode_all(self.calls, |name, it| decoder.call(name, it));
        module.resources =
            decode_all(self.resources, |resource, it| Some(decoder.resource(resource, it)));
        for ((name, alias), declaration) in self.providers {
            module.providers.push(decoder.provider(name, alias, &declaration));
        }
        for (name, declaration) in self.checks {
            let (check, data) = decoder.check(&name, &declaration);
            module.checks.insert(name, check);
            data.into_iter().for_each(|data| add_scoped_data(decoder, &mut module, data));
        }
        module
    }
}

fn add_scoped_data(decoder: &mut Decoder, module: &mut Module, data: ResourceBlock) {
    match module.resources.entry(data.resource.clone()) {
        Entry::Vacant(slot) => drop(slot.insert(data)),
        Entry::Occupied(first) => {
            let name = data.resource.to_string();
            decoder.duplicate("data block", &name, data.span, first.get().span);
        }
    }
}

fn declare<K: Ord>(
    decoder: &mut Decoder,
    declarations: &mut Declarations<K>,
    key: K,
    block: Block,
    is_override: bool,
) {
    let header = |block: &Block| {
        let labels: String = block.labels.iter().map(|label| format!(" {label:?}")).collect();
        format!("{}{labels}", block.kind)
    };
    match (declarations.entry(key), is_override) {
        (Entry::Vacant(slot), false) => drop(slot.insert(block.into())),
        (Entry::Occupied(original), true) => original.into_mut().overrides.push(block),
        (Entry::Vacant(_), true) => nothing_to_override(decoder, &header(&block), block.span),
        (Entry::Occupied(first), false) => {
            let kind = format!("{} block", block.kind);
            decoder.duplicate(&kind, &header(&block), block.span, first.get().block.span);
        }
    }
}

fn nothing_to_override(decoder: &mut Decoder, name: &str, span: Span) {
    let detail = format!(
        "An override file can only change what another file declares, and none declares {name}."
    );
    decoder.error(span, "Nothing to override", detail);
}

fn decode_all<K: Ord, T>(
    declarations: Declarations<K>,
    mut decode: impl FnMut(&K, &Declaration) -> Option<T>,
) -> BTreeMap<K, T> {
    let decoded = |(key, declaration)| decode(&key, &declaration).map(|item| (key, item));
    declarations.into_iter().filter_map(decoded).collect()
}
