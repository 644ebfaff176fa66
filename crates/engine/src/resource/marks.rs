//! Providers never see marks, so they are put back on whatever comes out of one.

use wardian_value::{Marks, Path, Step, Value};

use super::Site;

impl Site<'_> {
    /// Marks `value` where `model` is hidden, and where the schema asks.
    pub fn marked_like(&self, value: Value, model: &Value) -> Value {
        let model = self.schema().without_write_only(model);
        let copy = |value: Value, mark| match model.deep_marks().contains(mark) {
            true => value.mark_paths(&model.marked_paths(mark), mark),
            false => value,
        };
        self.marked([Marks::SENSITIVE, Marks::CONCEALED].into_iter().fold(value, copy))
    }

    /// Hides the attributes that may repeat a secret which the user put in `config`.
    pub fn conceal_echoes(&self, value: Value, config: &Value) -> Value {
        if !config.deep_marks().is_hidden() {
            return value;
        }
        let fields = self.schema().fields().iter();
        let echoing = fields.filter(|(_, field)| field.as_attribute().is_some_and(|it| it.echoes));
        let paths: Vec<_> = echoing.map(|(name, _)| Path(vec![Step::Attr(name.clone())])).collect();
        value.mark_paths(&paths, Marks::CONCEALED)
    }

    /// Adds the marks that an object of this type always has.
    pub fn marked(&self, value: Value) -> Value {
        let value = self.schema().mark_sensitive(&value);
        if self.provider_addr().provider.is_terraform() { conceal_output(value) } else { value }
    }
}

/// The `output` of `terraform_data` repeats its `input`. To make it sensitive as well would refuse
/// configurations that stock clients accept, so it is only hidden from display.
fn conceal_output(value: Value) -> Value {
    let Some(input) = value.get("input").filter(|input| input.deep_marks().is_hidden()) else {
        return value;
    };
    let repeats_input = value.get("output") == Some(input);
    let inner =
        if repeats_input { input.marked_paths(Marks::HIDDEN) } else { vec![Path(Vec::new())] };
    let in_output =
        |path: Path| Path([Step::Attr("output".into())].into_iter().chain(path.0).collect());
    value.mark_paths(&inner.into_iter().map(in_output).collect::<Vec<_>>(), Marks::CONCEALED)
}
