//! Checks a configuration for every possible input, without a state or a configured provider.

use std::collections::BTreeSet;

use wardian_addr::Mode;
use wardian_functions::Clock;
use wardian_lang::IgnoreChanges;
use wardian_state::State;
use wardian_syntax::{Diagnostic, Diagnostics, suggest};
use wardian_value::{Marks, Value};

use crate::graph::NodeId;
use crate::program::{Kind, Program};
use crate::resource::Site;
use crate::walk::{Phase, Walk};
use crate::{Context, Inputs};

pub fn validate(context: &Context<'_>) -> Diagnostics {
    let mut found = Diagnostics::default();
    if let Some(program) = compile_and_validate(context, &State::default(), &mut found) {
        found.extend(crate::plan::undeclared_import_targets(&program));
    }
    found
}

/// The program, if nothing is wrong with it.
pub fn compile_and_validate<'a>(
    context: &Context<'a>,
    state: &State,
    found: &mut Diagnostics,
) -> Option<Program<'a>> {
    let program = Program::compile(context, state, found)?;
    let walk = Walk::new(
        context,
        &program,
        &program.graph,
        Phase::Validate,
        Clock::Validating,
        Inputs::new(),
    );
    walk.run(|node| {
        match &program.nodes[node].kind {
            Kind::Import(import) => _ = crate::plan::import_requests(walk.place(node, 0), import),
            _ => validate_resource(&walk, node),
        }
        None
    });
    // A bad reference has been reported once already, when it was linked.
    let linked: BTreeSet<_> =
        found.iter().filter(|it| it.is_error()).filter_map(|it| it.span).collect();
    let is_new = |it: &Diagnostic| it.span.is_none_or(|span| !linked.contains(&span));
    found.extend(walk.take_diagnostics().into_iter().filter(is_new));
    drop(walk);
    (!found.has_errors()).then_some(program)
}

fn validate_resource(walk: &Walk<'_>, node: NodeId) {
    let Some(resource) = walk.program.resource(node) else { return };
    let Some(block) = resource.block() else { return };
    let is_ephemeral = resource.mode() == Mode::Ephemeral;
    let value = Value::dynamic().marked(if is_ephemeral { Marks::EPHEMERAL } else { Marks::NONE });
    let instances = walk.expand(node, &block.repetition, None).map(|(_, instances)| instances);
    for instance in instances.unwrap_or_default() {
        let site = Site::declared(walk, node, resource, instance);
        // Each of these reports its own errors, and none should hide another's.
        if let Ok(config) = site.config() {
            _ = site.validate(&config);
        }
        let this = site.unknown();
        _ = site.check_postconditions(&this);
        for (_, template) in &resource.provisioners {
            _ = site.place(Some(&this)).eval_body(template, false);
        }
        check_ignored(&site, &block.lifecycle.ignore_changes);
    }
    walk.publish(node, vec![Some(value)]);
}

fn check_ignored(site: &Site<'_>, ignored: &IgnoreChanges) {
    let IgnoreChanges::Paths(paths) = ignored else { return };
    let fields = site.schema().fields();
    for (path, span) in paths {
        let Some(name) = path.0.first().and_then(|step| step.name()) else { continue };
        let found = match fields.get(name).map(|field| field.as_attribute()) {
            None => {
                let hint = suggest(name, fields.keys().iter().map(|key| key.as_str()));
                Diagnostic::error(
                    "Unsupported attribute",
                    format!("There is no {name:?} to ignore.{hint}"),
                )
            }
            Some(Some(attribute)) if !attribute.required && !attribute.optional => {
                let detail =
                    format!("Only the provider sets {name:?}, so ignoring it has no effect.");
                Diagnostic::warning("Redundant ignore_changes element", detail)
            }
            Some(_) => continue,
        };
        site.report(found.at(*span));
    }
}
