//! Published policy sets, and what policies are told about the lock.
//!
//! A set is a module package that no configuration calls. It is locked and installed as one, under
//! a key that no call can have.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use wardian_addr::ModulePath;
use wardian_addr::version::Constraint;
use wardian_policy::{Declared, Source as Declaration};
use wardian_syntax::Diagnostic;

use crate::calls::Wanted;
use crate::{Catalogue, Dependency, Project, Result, Source};

const KEY_PREFIX: &str = "policy@";

/// One for each address. Where the project and the ceiling both name it, both constraints hold.
pub(crate) fn wanted(project: &Project) -> Result<BTreeMap<String, Wanted>> {
    let invalid = |detail: String| Diagnostic::error("Invalid policy set", detail);
    let declared = Declared::read(&project.settings).map_err(|error| invalid(error.to_string()))?;
    let mut wanted = BTreeMap::<_, Wanted>::new();
    for set in declared.sets {
        let Declaration::Package { address, version } = set.source else { continue };
        let source = Source::parse(&address)?;
        if source.package().is_none() || !source.subdir.is_empty() {
            return Err(invalid(format!("{address} is not a package in a registry.")));
        }
        let own = Constraint::module(version.as_deref().unwrap_or(">= 0"))
            .map_err(|error| invalid(format!("{address}: {error}.")))?;
        let key = KEY_PREFIX.to_owned() + &source.address().replace(['/', ':', '.'], "+");
        let path = ModulePath::root().child(&*key);
        let all = wanted.entry(source.address()).or_insert(Wanted {
            path,
            key,
            source,
            constraint: None,
        });
        all.constraint = Some(all.constraint.take().unwrap_or_default().and(&own));
    }
    Ok(wanted)
}

/// Each locked package. `with_marks` asks the registries what is deprecated, yanked or revoked.
pub(crate) fn describe_lock(project: &Project, with_marks: bool) -> Result<Value> {
    let (lock, catalogue) = (&project.lock, Catalogue::new(&project.home, false));
    let describe = |dependency: Dependency, pin: Option<&crate::Pin>| -> Result<Value> {
        let Dependency { address, release, commit, digest, signer, standing, .. } = dependency;
        let mut facts = json!({
            "source": address,
            "version": release,
            "commit": commit,
            "digest": digest,
            "signer": signer,
            "signed": standing != "unsigned",
            "builtin": standing == "built in",
        });
        if let Some(pin) = pin.filter(|_| with_marks) {
            let versions = catalogue.signed_versions(&pin.source)?;
            for (mark, notice) in
                versions.get(&pin.version).iter().flat_map(|it| it.lifecycle.marks())
            {
                facts[mark.to_string()] = notice.to_string().into();
            }
        }
        Ok(facts)
    };
    let mut facts = json!({ "modules": {}, "providers": {}, "policies": {} });
    for (key, pinned) in &lock.modules {
        let (table, name) = match key.starts_with(KEY_PREFIX) {
            true => ("policies", pinned.address()),
            false => ("modules", key.clone()),
        };
        facts[table][name] = describe(Dependency::pinned(pinned), pinned.signed())?;
    }
    for (provider, locked) in &lock.providers {
        let release = locked.native().and_then(crate::NativePin::release);
        facts["providers"][provider.to_string()] =
            describe(Dependency::provider(provider, lock), locked.pin().or(release))?;
    }
    facts["overridden"] = (!project.checkouts.is_empty()).into();
    Ok(facts)
}
