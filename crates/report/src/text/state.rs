//! A state, as `show` and `state show` print it.

use std::io::{self, Write};

use wardian_state::{Object, ObjectAddr, State};

use super::diff::{Diff, Edit, Pair, Shape, Spot};
use super::heading;
use super::page::Page;
use crate::{Schemas, Style, objects};

/// Every object, then the outputs.
pub fn state(
    out: &mut dyn Write,
    state: &State,
    schemas: &Schemas,
    style: Style,
) -> io::Result<()> {
    let mut page = Page::new(style);
    if state.objects.is_empty() && state.outputs.is_empty() {
        page.push("The state file is empty. No resources are represented.\n");
    }
    for (index, (addr, object)) in state.objects.iter().enumerate() {
        if index > 0 {
            page.push("\n");
        }
        write_object(&mut page, addr, object, schemas)?;
        page.spill(out)?;
    }
    if !state.outputs.is_empty() {
        page.push(if state.objects.is_empty() { "Outputs:\n" } else { "\n\nOutputs:\n" });
        for (name, value) in &state.outputs {
            let (pair, ty) = (Pair::both(value, value), value.ty());
            let spot = Spot { whole: true, ..Spot::top(Shape::of(&ty)) };
            let mut diff = Diff { page: &mut page, margin: false };
            diff.entry(pair, Edit::Keep, &spot, |page| {
                page.foreign(name);
                0
            });
            diff.value(pair, Edit::Keep, &spot);
            page.spill(out)?;
        }
        page.push("\n");
    }
    page.finish(out)
}

pub fn instance(
    out: &mut dyn Write,
    addr: &ObjectAddr,
    object: &Object,
    schemas: &Schemas,
    style: Style,
) -> io::Result<()> {
    let mut page = Page::new(style);
    write_object(&mut page, addr, object, schemas)?;
    page.finish(out)
}

fn write_object(
    page: &mut Page,
    addr: &ObjectAddr,
    object: &Object,
    schemas: &Schemas,
) -> io::Result<()> {
    let instance = &addr.instance;
    let schema = objects::schema(schemas, &object.provider.provider, instance)?;
    let value = objects::decode(instance, object, schema)?;
    let value = objects::conceal_copy(instance, value.clone(), &value);
    page.show(format_args!("# {instance}:"));
    match &addr.deposed {
        Some(key) => page.show(format_args!(" (deposed object {key})")),
        None if object.tainted => page.push(" (tainted)"),
        None => {}
    }
    page.push("\n");
    heading::declaration(page, &instance.resource);
    let spot = Spot { whole: true, ..Spot::top(Shape::Dynamic) };
    Diff { page, margin: false }.block(Pair::both(&value, &value), &schema.block, &spot, None);
    page.push("\n");
    Ok(())
}
