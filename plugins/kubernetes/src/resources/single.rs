//! `kubernetes_manifest`, which is managed as a set of one.

use wardian_sdk::{Draft, Dynamic, Presence, Value};

use super::*;
use crate::manifest::{self, SECRET};

resource! {
    /// One object of any kind.
    Single {
        /// The object, as a value or as YAML.
        manifest: Option<Dynamic>,
        /// The same, kept out of plans. A Secret's data must come this way.
        #[wardian(sensitive)]
        sensitive_manifest: Option<Dynamic>,
        /// The object's key, such as `Deployment.apps/shop/web`.
        #[wardian(computed, stable)]
        id: String,
        #[wardian(computed, stable)]
        name: String,
        /// Empty for a kind without namespaces.
        #[wardian(computed, stable)]
        namespace: String,
        #[wardian(computed, stable)]
        uid: String,
        /// The declared fields that have other values in the cluster, by JSON pointer.
        #[wardian(computed, echoes)]
        drift: BTreeMap<String, String>,
        /// The object's status, as JSON.
        #[wardian(computed)]
        status: String,
    }
}

impl Single {
    /// Hides all of any manifest but a plain one, in drift and in what the server quotes.
    fn guarded_options(&self) -> Options {
        match self.manifest {
            Some(_) => self.options(),
            None => Options { hidden_fields: vec!["/*".into()], ..self.options() },
        }
    }

    fn describe(&mut self, inventory: &Inventory) -> Presence {
        let Some((key, record)) = inventory.0.first_key_value() else { return Presence::Gone };
        self.id = key.clone();
        self.name = record.object.manifest.name().into();
        self.namespace = record.object.manifest.namespace().into();
        self.uid = record.uid.clone();
        self.drift = record.drift(&self.guarded_options().hidden_fields);
        self.status = record.status.to_string();
        Presence::Present
    }

    fn apply(&mut self, mut inventory: Inventory, context: &mut Context<Kubernetes>) -> Result {
        let given = self.manifest.as_ref().or(self.sensitive_manifest.as_ref());
        let manifests = [manifest::from_value(given.map_or(&Value::Null, |it| &it.value))?];
        let outcome = converge(context, &mut inventory, &self.guarded_options(), &manifests, &[]);
        self.describe(&inventory);
        self.complete = outcome.is_ok();
        outcome
    }
}

/// A field of a manifest that is given as a value.
fn field<'a>(manifest: &'a Value, name: &str) -> &'a Value {
    match manifest {
        Value::Typed(_, value) => field(value, name),
        Value::Entries(entries) => entries.get(name).unwrap_or(&Value::Null),
        _ => &Value::Null,
    }
}

/// Plans show `manifest`. Data that is unknown counts too, or the refusal would come at apply.
fn check_no_secret(value: &Value) -> Result {
    let is_set = |name| !field(value, name).is_null();
    let in_value = matches!(field(value, "kind"), Value::String(kind) if kind == SECRET.1)
        && (is_set("data") || is_set("stringData"));
    let in_text = manifest::from_value(value)
        .is_ok_and(|given| given.group_kind() == SECRET && !given.json()["data"].is_null());
    if in_value || in_text {
        let detail = "Plans show \"manifest\". Rename the argument to \"sensitive_manifest\".";
        return Err(Problem::error("A Secret's data would be shown", detail).at(Single::MANIFEST));
    }
    Ok(())
}

impl Resource for Single {
    type Provider = Kubernetes;
    const TYPE_NAME: &str = "kubernetes_manifest";

    fn validate(config: &Draft<Self>) -> Result {
        config.exactly_one_of(&[&Self::MANIFEST, &Self::SENSITIVE_MANIFEST])?;
        for argument in [Self::MANIFEST, Self::SENSITIVE_MANIFEST] {
            if let Some(given) = config.get(argument) {
                manifest::from_value(&given.value).map_err(|it| it.at(argument))?;
            }
        }
        check_no_secret(config.value(Self::MANIFEST))?;
        check_waits(config.get(Self::WAIT_FOR))
    }

    fn plan(plan: &mut Plan<'_, Self>) -> Result {
        plan.set(Self::COMPLETE, true);
        plan.set(Self::DRIFT, BTreeMap::new());
        let is_plain = plan.config.value(Self::SENSITIVE_MANIFEST).is_null();
        let argument = if is_plain { Self::MANIFEST } else { Self::SENSITIVE_MANIFEST };
        let value = plan.config.value(argument);
        // A manifest that is unknown as a whole is taken to keep its name. The apply checks that.
        let is_unknown = |name| !field(field(value, "metadata"), name).is_known();
        let renamed = is_unknown("name") || is_unknown("namespace");
        let given = manifest::from_value(value).ok().filter(|_| !renamed);
        let options = plan.to_struct()?.guarded_options();
        let preview = match &given {
            Some(given) if plan.value(Self::DEFAULT_NAMESPACE).is_known() => {
                Preview::of(plan, std::slice::from_ref(given), &options)?
            }
            _ => None,
        };
        if let Some(preview) = &preview {
            let object = &preview.objects[0];
            plan.set(Self::ID, object.key());
            plan.set(Self::NAME, object.manifest.name());
            plan.set(Self::NAMESPACE, object.manifest.namespace());
        } else if renamed || given.is_some_and(|given| !names_prior(plan, given, &options)) {
            plan.set_unknown(Self::ID);
        }

        let is_replaced = plan.changes(Self::ID);
        plan.replace(Self::ID);
        if let Some(preview) = preview.filter(|_| plan.config.is_wholly_known() && !is_replaced)
            && !preview.rehearse(&options)?.is_empty()
        {
            plan.replace(argument);
            plan.replace(Self::DRIFT);
        }
        if plan.changes(Self::DRIFT) || plan.changes(Self::COMPLETE) {
            plan.set_unknown(Self::STATUS);
        }
        Ok(())
    }

    fn create(&mut self, context: &mut Context<Kubernetes>) -> Result {
        self.apply(Inventory::default(), context)
    }

    fn read(&mut self, context: &mut Context<Kubernetes>) -> Result<Presence> {
        Ok(self.describe(&refresh(context)?))
    }

    fn update(&mut self, _: Self, context: &mut Context<Kubernetes>) -> Result {
        self.apply(Inventory::load(&context.private)?, context)
    }

    fn delete(self, context: &mut Context<Kubernetes>) -> Result {
        delete_all(context, &self.options())
    }

    fn import(id: &str, context: &mut Context<Kubernetes>) -> Result<Self> {
        let inventory = Inventory::import(&mut Cluster::of(context.provider)?, [id].into_iter())?;
        Self::imported(&inventory, context)
    }
}

/// Whether a manifest that cannot be looked up yet still names the object in the state.
fn names_prior(plan: &Plan<'_, Single>, mut given: Manifest, options: &Options) -> bool {
    let Some(prior) = &plan.prior else { return false };
    let namespaced = prior.get(Single::NAMESPACE).is_some_and(|it| !it.is_empty());
    given.place(namespaced, &options.default_namespace);
    prior.get(Single::ID) == Some(given.to_string())
}
