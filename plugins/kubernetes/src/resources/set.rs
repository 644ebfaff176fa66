//! `kubernetes_manifests`.

use wardian_sdk::{Draft, Presence};

use super::*;
use crate::manifest;
use crate::preview::check_pruning;

resource! {
    /// Any number of objects, as `helm template` and `kustomize build` print them.
    Set {
        /// YAML documents. An object that is taken out of them is deleted.
        #[wardian(sensitive)]
        yaml: String,
        /// The declared fields of each object as YAML, without hidden values.
        #[wardian(computed, echoes)]
        objects: BTreeMap<String, String>,
        /// The objects that the latest change deletes and makes again.
        #[wardian(computed)]
        recreated: Vec<String>,
    }
}

impl Set {
    fn manifests(&self) -> Result<Vec<Manifest>> {
        let mut manifests = manifest::parse(&self.yaml)?;
        manifests.retain(|manifest| !manifest.is_dormant_hook());
        Ok(manifests)
    }

    fn describe(&mut self, inventory: &Inventory) {
        let hidden = self.options().hidden_fields;
        self.objects =
            inventory.0.iter().map(|(key, it)| (key.clone(), it.text(&hidden))).collect();
    }

    fn apply(&mut self, mut inventory: Inventory, context: &mut Context<Kubernetes>) -> Result {
        let manifests = self.manifests()?;
        let outcome =
            converge(context, &mut inventory, &self.options(), &manifests, &self.recreated);
        self.describe(&inventory);
        self.complete = outcome.is_ok();
        outcome
    }
}

impl Resource for Set {
    type Provider = Kubernetes;
    const TYPE_NAME: &str = "kubernetes_manifests";

    fn validate(config: &Draft<Self>) -> Result {
        let source = config.get(Self::YAML).unwrap_or_default();
        let manifests = manifest::parse(&source).map_err(|it| it.at(Self::YAML))?;
        for hook in manifests.iter().filter(|manifest| manifest.is_dormant_hook()) {
            let detail = format!(
                "{hook} is a Helm hook for tests, rollbacks or uninstalls, so it is not applied. \
                 `helm template --skip-tests` leaves out tests, and --no-hooks all hooks."
            );
            Problem::warning("A hook is left out", detail).at(Self::YAML).report();
        }
        check_waits(config.get(Self::WAIT_FOR))
    }

    fn plan(plan: &mut Plan<'_, Self>) -> Result {
        plan.set(Self::COMPLETE, true);
        if !plan.config.is_wholly_known() {
            return Ok(());
        }
        let planned = plan.to_struct()?;
        let options = planned.options();
        let Some(preview) = Preview::of(plan, &planned.manifests()?, &options)? else {
            if plan.provider.is_some() || plan.changes(Self::COMPLETE) {
                plan.set_unknown(Self::OBJECTS);
                plan.set_unknown(Self::RECREATED);
            }
            return Ok(());
        };
        check_pruning(&preview.inventory, &preview.objects)?;
        let immutable = preview.rehearse(&options)?;
        let mut texts = BTreeMap::new();
        for object in &preview.objects {
            if let Some(fields) = immutable.get(&object.key()) {
                announce_recreation(&object.manifest, fields)?;
            }
            texts.insert(object.key(), preview.inventory.foresee(object, &options.hidden_fields).0);
        }
        plan.set(Self::OBJECTS, texts);
        if plan.changes(Self::OBJECTS) || plan.changes(Self::COMPLETE) || !plan.is_wholly_known() {
            plan.set(Self::RECREATED, Vec::from_iter(immutable.into_keys()));
        }
        Ok(())
    }

    fn create(&mut self, context: &mut Context<Kubernetes>) -> Result {
        self.apply(Inventory::default(), context)
    }

    fn read(&mut self, context: &mut Context<Kubernetes>) -> Result<Presence> {
        self.describe(&refresh(context)?);
        Ok(Presence::Present)
    }

    fn update(&mut self, _: Self, context: &mut Context<Kubernetes>) -> Result {
        self.apply(Inventory::load(&context.private)?, context)
    }

    fn delete(self, context: &mut Context<Kubernetes>) -> Result {
        delete_all(context, &self.options())
    }

    fn import(ids: &str, context: &mut Context<Kubernetes>) -> Result<Self> {
        let inventory = Inventory::import(&mut Cluster::of(context.provider)?, ids.split(','))?;
        Self::imported(&inventory, context)
    }
}

/// The plan calls this an update, and `prevent_destroy` does not see it, so data is off limits.
fn announce_recreation(manifest: &Manifest, fields: &str) -> Result {
    let reason = format!("{manifest} cannot change {fields} in place.");
    let obstacle = if manifest.holds_data() {
        "Making it again would lose its data."
    } else if manifest.is_kept() {
        "It is annotated to be kept, so it is not made again."
    } else {
        Problem::warning("An object will be deleted and made again", reason).report();
        return Ok(());
    };
    let detail = format!("{reason} {obstacle} Undo the change, or delete it yourself.");
    Err(Problem::error("The object cannot be changed", detail))
}
