//! What the two resources share.

use std::collections::{BTreeMap, BTreeSet};

use wardian_sdk::validators::{at_least, not_empty};
use wardian_sdk::{Context, Data, Plan, Problem, Resource, Result, Schema};

use crate::Kubernetes;
use crate::api::{Cluster, Object};
use crate::apply::Rollout;
use crate::inventory::Inventory;
use crate::manifest::Manifest;
use crate::preview::{Options, locate, rehearse, unknown_kind};
use crate::readiness::{WaitFor, pointer};

const NAMESPACE: &str = "default";
const MANAGER: &str = "wardian";
const TIMEOUT_SECONDS: u32 = 600;

/// Declares a resource with the arguments that make up [`Options`].
macro_rules! resource {
    ($(#[$($doc:tt)*])* $name:ident { $($own:tt)* }) => {
        $(#[$($doc)*])*
        #[derive(Schema)]
        pub struct $name {
            $($own)*
            /// The namespace of objects that need one and name none.
            #[wardian(default = NAMESPACE, validate = not_empty)]
            default_namespace: String,
            /// The name under which the fields are owned.
            #[wardian(default = MANAGER, validate = not_empty)]
            field_manager: String,
            /// Takes fields from other managers.
            #[wardian(default = false)]
            force_conflicts: bool,
            /// Takes over objects that already exist, and so deletes them in the end.
            #[wardian(default = false)]
            adopt_existing: bool,
            /// Has the server try each change while planning.
            #[wardian(default = true)]
            dry_run: bool,
            /// JSON pointers to values that plans must not show. A `*` is any one key or index.
            #[wardian(validate = pointers)]
            hidden_fields: Option<Vec<String>>,
            /// Waits for Deployments, StatefulSets, DaemonSets and Jobs.
            #[wardian(default = true)]
            wait: bool,
            #[wardian(block)]
            wait_for: Vec<WaitFor>,
            /// How long a create, update or delete may wait.
            #[wardian(default = TIMEOUT_SECONDS, validate = at_least(1))]
            timeout_seconds: u32,
            /// Whether the last apply finished. If not, the next one carries on.
            #[wardian(computed)]
            complete: bool,
        }

        impl $name {
            fn options(&self) -> Options {
                Options {
                    default_namespace: self.default_namespace.clone(),
                    field_manager: self.field_manager.clone(),
                    force_conflicts: self.force_conflicts,
                    adopt_existing: self.adopt_existing,
                    dry_run: self.dry_run,
                    hidden_fields: self.hidden_fields.clone().unwrap_or_default(),
                    wait: self.wait,
                    wait_for: self.wait_for.clone(),
                    timeout_seconds: self.timeout_seconds,
                }
            }

            fn imported(inventory: &Inventory, context: &mut Context<Kubernetes>) -> Result<Self> {
                context.private = inventory.store();
                Ok(Self {
                    default_namespace: NAMESPACE.into(),
                    field_manager: MANAGER.into(),
                    dry_run: true,
                    wait: true,
                    timeout_seconds: TIMEOUT_SECONDS,
                    ..Self::empty()?
                })
            }
        }
    };
}

mod set;
mod single;

pub use self::set::Set;
pub use self::single::Single;

fn pointers(patterns: &impl AsRef<[String]>) -> Result {
    patterns.as_ref().iter().try_for_each(pointer)
}

fn check_waits(waits: Option<Vec<WaitFor>>) -> Result {
    if waits.iter().flatten().any(|it| it.condition.is_some() == it.field.is_some()) {
        let detail = "Each wait_for block needs either \"condition\" or \"field\".";
        return Err(Problem::error("Invalid wait_for block", detail));
    }
    Ok(())
}

/// What a plan has to go on.
struct Preview {
    cluster: Cluster,
    inventory: Inventory,
    objects: Vec<Object>,
}

impl Preview {
    /// Absent until the provider's configuration and every kind are known.
    fn of<R: Resource<Provider = Kubernetes>>(
        plan: &Plan<'_, R>,
        manifests: &[Manifest],
        options: &Options,
    ) -> Result<Option<Self>> {
        let Some(provider) = plan.provider else { return Ok(None) };
        let inventory = match plan.prior {
            Some(_) => Inventory::load(&plan.private)?,
            None => Inventory::default(),
        };
        let mut cluster = Cluster::of(provider)?;
        match locate(&mut cluster, manifests, options)? {
            Ok(objects) => Ok(Some(Self { cluster, inventory, objects })),
            Err(manifest) => {
                let detail = format!(
                    "{manifest} cannot be checked or shown, because {}. The apply fails unless an \
                     earlier resource defines it.",
                    unknown_kind(manifest)
                );
                Problem::warning("The kind is not known yet", detail).report();
                Ok(None)
            }
        }
    }

    fn rehearse(&self, options: &Options) -> Result<BTreeMap<String, String>> {
        rehearse(&self.cluster, &self.inventory, &self.objects, options)
    }
}

/// Applies the manifests, and leaves in the inventory and the private state whatever exists then.
fn converge(
    context: &mut Context<Kubernetes>,
    inventory: &mut Inventory,
    options: &Options,
    manifests: &[Manifest],
    recreated: &[String],
) -> Result {
    let cluster = Cluster::of(context.provider)?;
    let existed = !inventory.0.is_empty();
    let outcome = Rollout::new(cluster, inventory, options).converge(manifests, recreated);
    context.private = inventory.store();
    if existed || !inventory.0.is_empty() {
        context.keep_on_failure();
    }
    outcome
}

fn refresh(context: &mut Context<Kubernetes>) -> Result<Inventory> {
    let mut inventory = Inventory::load(&context.private)?;
    inventory.refresh(&Cluster::of(context.provider)?)?;
    context.private = inventory.store();
    Ok(inventory)
}

fn delete_all(context: &Context<Kubernetes>, options: &Options) -> Result {
    let mut inventory = Inventory::load(&context.private)?;
    Rollout::new(Cluster::of(context.provider)?, &mut inventory, options).prune(&BTreeSet::new())
}
