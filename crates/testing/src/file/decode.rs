//! From the text of a test file to a [`TestFile`].

use std::collections::BTreeMap;

use wardian_addr::Target;
use wardian_lang::decoder::{Decoder, Parts, Shape};
use wardian_lang::{ModuleCall, eval_constant};
use wardian_plan::PlanMode;
use wardian_syntax::{Access, Block, Body, Expr, parse_file};
use wardian_value::Str;

use super::mocks::{mock_provider, overrides};
use super::{Options, Run, TestFile, TestProvider};

const FILE: Shape = Shape {
    attributes: &[],
    blocks: &[
        ("run", 1),
        ("test", 0),
        ("variable", 1),
        ("variables", 0),
        ("provider", 1),
        ("mock_provider", 1),
        ("override_resource", 0),
        ("override_data", 0),
        ("override_module", 0),
    ],
};

const RUN: Shape = Shape {
    attributes: &["command", "providers", "expect_failures", "state_key", "parallel"],
    blocks: &[
        ("plan_options", 0),
        ("variables", 0),
        ("module", 0),
        ("assert", 0),
        ("override_resource", 0),
        ("override_data", 0),
        ("override_module", 0),
    ],
};

const SETTINGS: Shape = Shape { attributes: &["parallel"], blocks: &[] };
const MODULE: Shape = Shape { attributes: &["source", "version"], blocks: &[] };
const OPTIONS: Shape = Shape { attributes: &["mode", "refresh", "replace", "target"], blocks: &[] };

impl TestFile {
    pub fn parse(decoder: &mut Decoder, path: &str, bytes: &[u8]) -> Option<Self> {
        let body = body(decoder, path, bytes)?;
        let parts = decoder.closed_body(&body, body.span(), &FILE);
        if let Some(settings) = decoder.single_block(&parts, "test") {
            // Running in file order meets every guarantee that `parallel` gives.
            let settings = decoder.closed(&settings, &SETTINGS);
            decoder.flag(&settings, "parallel");
        }
        let mut file = Self {
            path: path.to_owned(),
            span: body.span(),
            declared: BTreeMap::new(),
            variables: variables(decoder, &parts),
            providers: providers(decoder, &parts),
            overrides: overrides(decoder, &parts),
            runs: Vec::new(),
        };
        for block in parts.blocks("variable") {
            let name = label(block);
            let variable = decoder.variable(&name, &block.clone().into());
            if let Some(rule) = variable.validations.first() {
                let advice = "Check the value in the module, or in an assert block.";
                decoder.unsupported(rule.span, "validation blocks in test files", advice);
            }
            if let Some(first) = file.declared.insert(name.clone(), variable) {
                decoder.duplicate("variable block", &name, block.span, first.span);
            }
        }
        let mut seen = BTreeMap::new();
        for block in parts.blocks("run") {
            let run = run(decoder, block);
            if let Some(first) = seen.insert(run.name.clone(), run.span) {
                decoder.duplicate("run block", &format!("run {:?}", run.name), run.span, first);
            }
            for (_, outer) in run.providers.iter().flatten() {
                if file.provider(outer).is_none() {
                    let detail = format!("Add a provider or mock_provider block for {outer}.");
                    decoder.error(outer.span, "Missing provider in the test file", detail);
                }
            }
            file.runs.push(run);
        }
        Some(file)
    }
}

pub(super) fn body(decoder: &mut Decoder, path: &str, bytes: &[u8]) -> Option<Body> {
    let (body, diagnostics) = parse_file(decoder.sources, path, bytes);
    let is_sound = !diagnostics.has_errors();
    decoder.diagnostics.extend(diagnostics);
    is_sound.then_some(body)
}

pub(super) fn label(block: &Block) -> Str {
    block.labels.first().cloned().unwrap_or_default()
}

/// An argument that is one of two words.
pub(super) fn choice<T: Copy>(
    decoder: &mut Decoder,
    parts: &Parts,
    name: &str,
    choices: [(&str, T); 2],
) -> Option<T> {
    let expr = parts.expr(name)?;
    let word = expr.as_keyword();
    let chosen = choices.iter().find(|(own, _)| word.as_deref() == Some(*own));
    if chosen.is_none() {
        let detail = format!("Write {} or {}, without quotes.", choices[0].0, choices[1].0);
        decoder.error(expr.span(), format!("Invalid {name} keyword"), detail);
    }
    chosen.map(|(_, value)| *value)
}

fn variables(decoder: &mut Decoder, parts: &Parts) -> BTreeMap<Str, Expr> {
    let Some(declaration) = decoder.single_block(parts, "variables") else {
        return BTreeMap::new();
    };
    let attributes = declaration.block.body.attributes(&mut decoder.diagnostics);
    attributes.into_iter().map(|attribute| (attribute.name, attribute.expr)).collect()
}

fn providers(decoder: &mut Decoder, parts: &Parts) -> Vec<TestProvider> {
    let mut all: Vec<TestProvider> = Vec::new();
    for block in parts.blocks("provider").chain(parts.blocks("mock_provider")) {
        let (name, alias) = (label(block), decoder.provider_alias(block));
        if let Some(first) = all.iter().find(|it| it.block.name == name && it.block.alias == alias)
        {
            let name = format!("This configuration of {name:?}");
            decoder.duplicate("provider block", &name, block.span, first.block.span);
        }
        let mock = (block.kind == "mock_provider").then(|| mock_provider(decoder, block));
        let body = if mock.is_some() { Body::empty(block.span) } else { block.body.clone() };
        let block = decoder.provider(name, alias, &Block { body, ..block.clone() }.into());
        all.push(TestProvider { block, mock });
    }
    all
}

fn run(decoder: &mut Decoder, block: &Block) -> Run {
    let name = label(block);
    decoder.check_name(&name, "run block", block.span);
    let parts = decoder.closed_body(&block.body, block.span, &RUN);
    decoder.flag(&parts, "parallel");
    let expected = decoder.list(&parts, "expect_failures");
    Run {
        applies: choice(decoder, &parts, "command", [("apply", true), ("plan", false)])
            .unwrap_or(true),
        options: options(decoder, &parts).unwrap_or_default(),
        variables: variables(decoder, &parts),
        call: call(decoder, &parts, &name),
        config: None,
        state_key: decoder.text(&parts, "state_key"),
        providers: parts.expr("providers").map(|expr| decoder.passed_providers(expr)),
        overrides: overrides(decoder, &parts),
        asserts: decoder.conditions(&parts, "assert"),
        expected_failures: (expected.iter())
            .filter_map(|expr| Some((checkable(decoder, expr)?, expr.span())))
            .collect(),
        span: block.span,
        name,
    }
}

fn call(decoder: &mut Decoder, run: &Parts, name: &Str) -> Option<ModuleCall> {
    let declaration = decoder.single_block(run, "module")?;
    let parts = decoder.closed(&declaration, &MODULE);
    for expr in MODULE.attributes.iter().filter_map(|name| parts.expr(name)) {
        decoder.report(eval_constant(expr))?;
    }
    decoder.call(name, &declaration)
}

fn options(decoder: &mut Decoder, run: &Parts) -> Option<Options> {
    let declaration = decoder.single_block(run, "plan_options")?;
    let parts = decoder.closed(&declaration, &OPTIONS);
    let modes = [("normal", PlanMode::Normal), ("refresh-only", PlanMode::RefreshOnly)];
    let mut replace = Vec::new();
    for expr in decoder.list(&parts, "replace") {
        match decoder.target(&expr) {
            Some(Target::Resource(instance)) => replace.push(instance),
            Some(Target::Module(_)) => {
                decoder.error(expr.span(), "Invalid address", "Only a resource can be replaced.");
            }
            None => {}
        }
    }
    let targets = decoder.list(&parts, "target");
    Some(Options {
        mode: choice(decoder, &parts, "mode", modes).unwrap_or_default(),
        skip_refresh: decoder.flag(&parts, "refresh") == Some(false),
        replace,
        targets: targets.iter().filter_map(|expr| decoder.target(expr)).collect(),
    })
}

/// The address of something that can have conditions.
fn checkable(decoder: &mut Decoder, expr: &Expr) -> Option<String> {
    if let Some(traversal) = expr.as_traversal() {
        match (traversal.root.as_str(), traversal.steps.first().map(|step| &step.access)) {
            (root @ ("var" | "output" | "check"), Some(Access::Attr(name))) => {
                return Some(format!("{root}.{name}"));
            }
            ("local" | "module" | "run" | "path" | "terraform", _) => {}
            _ => return decoder.target(expr).map(|target| target.to_string()),
        }
    }
    let detail = "Name a variable, an output, a resource, a data source or a check block of the \
                  module under test, as in var.size.";
    decoder.error(expr.span(), "Invalid expect_failures reference", detail);
    None
}
