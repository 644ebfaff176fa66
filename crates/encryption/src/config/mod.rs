//! The `encryption` block as it is written, merged with override files and `TF_ENCRYPTION`.

mod evaluate;
mod providers;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use wardian_lang::Module;
use wardian_lang::decoder::{Decoder, Parts, Shape};
use wardian_syntax::{Block, Body, Diagnostics, Expr, Sources, Span, parse_file, suggest};

pub const ENVIRONMENT_VARIABLE: &str = "TF_ENCRYPTION";

const ENCRYPTION: Shape = Shape {
    attributes: &[],
    blocks: &[
        ("key_provider", 2),
        ("method", 2),
        ("state", 0),
        ("plan", 0),
        ("remote_state_data_sources", 0),
    ],
};
const REMOTES: Shape =
    Shape { attributes: &[], blocks: &[("default", 0), ("remote_state_data_source", 1)] };
const OWN_TARGET: Shape = Shape { attributes: &["method", "enforced"], blocks: &[("fallback", 0)] };
const TARGET: Shape = Shape { attributes: &["method"], ..OWN_TARGET };

const KEY_PROVIDERS: [&str; 2] = ["pbkdf2", "aws_kms"];
const METHODS: [&str; 2] = ["aes_gcm", "unencrypted"];

/// Every layer of the block, merged but not yet evaluated.
#[derive(Default)]
pub struct Declared {
    /// Key providers and methods, by addresses such as `method.aes_gcm.main`.
    blocks: BTreeMap<String, Block>,
    state: Option<Target>,
    plan: Option<Target>,
    remote_default: Option<Target>,
    remotes: BTreeMap<String, Option<Target>>,
}

/// A `state` or `plan` block, or one for other states.
struct Target {
    span: Span,
    method: Option<Expr>,
    fallbacks: Vec<Expr>,
    /// No later layer can undo it.
    enforced: bool,
}

impl Declared {
    /// `environment` is the text of [`ENVIRONMENT_VARIABLE`], which has the last word.
    pub fn of(root: &Module, environment: &str, sources: &Sources) -> Result<Self, Diagnostics> {
        let (mut declared, mut decoder) = (Self::default(), Decoder::new(sources));
        for block in &root.encryption {
            declared.add_layer(&mut decoder, &block.body, block.span);
        }
        if !environment.trim().is_empty() {
            let suffix = if environment.trim_start().starts_with('{') { ".json" } else { "" };
            let name = format!("{ENVIRONMENT_VARIABLE}{suffix}");
            let (body, problems) = parse_file(sources, &name, environment.as_bytes());
            // The parser's own words may quote a piece of the passphrase.
            match problems.iter().find(|problem| problem.is_error()) {
                Some(problem) => decoder.error(
                    problem.span.unwrap_or(body.span()),
                    format!("Invalid {ENVIRONMENT_VARIABLE}"),
                    "It must hold the contents of an encryption block, in HCL or JSON. It is not \
                     shown, because it may hold a passphrase.",
                ),
                None => declared.add_layer(&mut decoder, &body, body.span()),
            }
        }
        if decoder.diagnostics.has_errors() { Err(decoder.diagnostics) } else { Ok(declared) }
    }

    fn add_layer(&mut self, decoder: &mut Decoder, body: &Body, span: Span) {
        let parts = decoder.closed_body(body, span, &ENCRYPTION);
        let mut seen = BTreeMap::new();
        let mut is_first = |decoder: &mut Decoder, block: &Block| {
            let first = seen.insert(address(block), block.span);
            first.inspect(|&at| decoder.duplicate(&block.kind, &address(block), block.span, at));
            first.is_none()
        };
        for block in parts.blocks("key_provider").chain(parts.blocks("method")) {
            if is_first(decoder, block) {
                self.add_block(decoder, block);
            }
        }
        for (kind, target) in [("state", &mut self.state), ("plan", &mut self.plan)] {
            if let Some(declaration) = decoder.single_block(&parts, kind) {
                merge(target, decoder, &declaration.block, &OWN_TARGET);
            }
        }
        let Some(remotes) = decoder.single_block(&parts, "remote_state_data_sources") else {
            return;
        };
        let remotes = decoder.closed(&remotes, &REMOTES);
        if let Some(default) = decoder.single_block(&remotes, "default") {
            merge(&mut self.remote_default, decoder, &default.block, &TARGET);
        }
        for block in remotes.blocks("remote_state_data_source") {
            if is_first(decoder, block) {
                let target = self.remotes.entry(block.labels[0].to_string()).or_default();
                merge(target, decoder, block, &TARGET);
            }
        }
    }

    fn add_block(&mut self, decoder: &mut Decoder, block: &Block) {
        let (kind, known) = match block.kind.as_str() {
            "method" => ("encryption method", METHODS),
            _ => ("key provider", KEY_PROVIDERS),
        };
        let name = block.labels[0].as_str();
        if !known.contains(&name) {
            let detail = format!(
                "Wardian has {}, but no {name:?}.{} To move, have OpenTofu apply once with one of \
                 those, and this one as the fallback.",
                known.join(" and "),
                suggest(name, known)
            );
            decoder.error(block.span, format!("Unsupported {kind}"), detail);
        }
        match self.blocks.entry(address(block)) {
            Entry::Vacant(slot) => _ = slot.insert(block.clone()),
            Entry::Occupied(slot) => {
                let merged = slot.into_mut();
                merged.body = merged.body.overridden_by(block.body.clone());
            }
        }
    }
}

fn address(block: &Block) -> String {
    block.labels.iter().fold(block.kind.to_string(), |address, label| format!("{address}.{label}"))
}

fn merge(target: &mut Option<Target>, decoder: &mut Decoder, block: &Block, shape: &Shape) {
    let parts = decoder.closed_body(&block.body, block.span, shape);
    let empty = Target { span: block.span, method: None, fallbacks: Vec::new(), enforced: false };
    let target = target.get_or_insert(empty);
    target.enforced |= decoder.flag(&parts, "enforced").unwrap_or(false);
    target.method = parts.expr("method").cloned().or(target.method.take());
    let fallbacks = fallbacks(decoder, parts);
    if !fallbacks.is_empty() {
        target.fallbacks = fallbacks;
    }
}

fn fallbacks(decoder: &mut Decoder, mut parts: Parts) -> Vec<Expr> {
    let mut methods = Vec::new();
    while let Some(fallback) = decoder.single_block(&parts, "fallback") {
        parts = decoder.closed(&fallback, &TARGET);
        methods.extend(decoder.required(&parts, "method").cloned());
    }
    methods
}
