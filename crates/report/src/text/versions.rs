//! How two versions of a state differ.

use std::collections::BTreeSet;
use std::io::{self, Write};

use wardian_plan::Action;
use wardian_state::{Object, ObjectAddr, State};
use wardian_value::{Type, Value};

use super::diff::{Diff, Pair, Shape, Spot};
use super::heading;
use super::page::{Ink, Page};
use crate::{Schemas, Style, objects};

/// Objects, then outputs, then a count. Returns whether there is any difference to show.
pub fn state_diff(
    out: &mut dyn Write,
    (old, new): (&State, &State),
    schemas: &Schemas,
    style: Style,
) -> io::Result<bool> {
    let mut page = Page::new(style);
    let (mut added, mut changed, mut removed) = (0, 0, 0);
    for addr in old.objects.keys().chain(new.objects.keys()).collect::<BTreeSet<_>>() {
        let (before, after) = (old.objects.get(addr), new.objects.get(addr));
        let (count, action, what) = match (before, after) {
            (Some(before), Some(after)) if before.same_values(after) => continue,
            (Some(_), Some(_)) => (&mut changed, Action::Update, "is changed"),
            (Some(_), None) => (&mut removed, Action::Delete, "is removed"),
            (None, _) => (&mut added, Action::Create, "is added"),
        };
        *count += 1;
        page.inked(Ink::Bold, |page| page.show(format_args!("\n  # {addr}")));
        page.show(format_args!(" {what}\n"));
        object(&mut page, addr, action, [before, after].map(|it| it.map(|it| &**it)), schemas);
        page.spill(out)?;
    }
    let has_outputs = outputs(&mut page, old, new);
    let differs = has_outputs || added + changed + removed > 0;
    match differs {
        true => page.show(format_args!(
            "\nObjects: {added} added, {changed} changed, {removed} removed.\n"
        )),
        false => page.push("\nNo object or output differs.\n"),
    }
    page.finish(out).map(|()| differs)
}

fn object(
    page: &mut Page,
    addr: &ObjectAddr,
    action: Action,
    sides: [Option<&Object>; 2],
    schemas: &Schemas,
) {
    if let [Some(before), Some(after)] = sides {
        if before.tainted != after.tainted {
            page.push(if after.tainted { "  # (tainted)\n" } else { "  # (no longer tainted)\n" });
        }
        if before.provider != after.provider {
            page.show(format_args!("  # (now managed by {})\n", after.provider));
        }
    }
    let instance = &addr.instance;
    let decode = || {
        let provider = &sides.into_iter().flatten().last()?.provider.provider;
        let schema = objects::find_schema(schemas, provider, &instance.resource)?;
        let side = |object: Option<&Object>| match object {
            Some(object) if object.schema_version != schema.version => None,
            Some(object) => objects::decode(instance, object, schema).ok(),
            None => Some(Value::null(schema.block.ty().clone())),
        };
        Some((schema, side(sides[0])?, side(sides[1])?))
    };
    // Without the schema that they were written under, there is no telling which are secret.
    let Some((schema, before, after)) = decode() else {
        return page
            .push("  # (attributes are not shown: no installed provider has their schema)\n");
    };
    heading::symbol(page, action);
    page.push(" ");
    heading::declaration(page, &instance.resource);
    let pair = Pair::both(&before, &after).without_nulls();
    Diff { page, margin: true }.block(pair, &schema.block, &Spot::top(Shape::Dynamic), None);
    page.push("\n");
}

fn outputs(page: &mut Page, old: &State, new: &State) -> bool {
    let mut names: BTreeSet<_> = old.outputs.keys().chain(new.outputs.keys()).collect();
    names.retain(|name| old.outputs.get(*name) != new.outputs.get(*name));
    if names.is_empty() {
        return false;
    }
    let null = Value::null(Type::Dynamic);
    let rows = names.into_iter().map(|name| {
        (name, old.outputs.get(name).unwrap_or(&null), new.outputs.get(name).unwrap_or(&null))
    });
    super::plan::output_changes(page, &rows.collect::<Vec<_>>());
    true
}
