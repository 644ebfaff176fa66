//! `state list` and `state show`

use wardian_addr::{ResourceInstance, Target};
use wardian_report::text;
use wardian_state::{ObjectAddr, edit};

use crate::failure::Failure;
use crate::options::{StateFile, UnusedVariables, Variables};
use crate::project::Project;
use crate::storage::Storage;
use crate::ui::Ui;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state list module.network")]
pub struct List {
    /// List only what is within these modules or resources
    #[arg(value_name = "ADDRESS")]
    targets: Vec<Target>,
    /// List only resources whose `id` attribute is this
    #[arg(long)]
    id: Option<String>,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    _variables: UnusedVariables,
}

impl List {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let state = Storage::find(ui)?.reading(&self.file).require()?;
        for instance in edit::select(&state, &self.targets)? {
            let id = || state.objects.get(&instance.clone().into())?.id();
            if self.id.is_none() || self.id == id() {
                ui.say(instance);
            }
        }
        Ok(())
    }
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  wardian state show 'random_pet.name[0]'")]
pub struct Show {
    address: ResourceInstance,
    #[command(flatten)]
    file: StateFile,
    #[command(flatten)]
    variables: Variables,
}

impl Show {
    pub fn run(self, ui: &Ui) -> Result<(), Failure> {
        let project = Project::load(ui, &self.variables)?;
        let state = project.storage()?.reading(&self.file).require()?;
        let addr = ObjectAddr::from(self.address);
        let object = state.objects.get(&addr).ok_or_else(|| {
            let detail = format!(
                "The state has no object at {addr}. `wardian state list` shows what it has."
            );
            Failure::new("No instance found for the given address", detail)
        })?;
        let schemas = project.providers.schemas([&object.provider.provider])?;
        Ok(text::instance(&mut ui.out(), &addr, object, &schemas, ui.style())?)
    }
}
