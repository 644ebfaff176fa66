//! `moved`, `removed` and `import` blocks. The engine checks them against instances and the state.

use wardian_addr::{InstanceKey, Mode, Target};
use wardian_syntax::{Block, Expr};

use super::decoder::{Decoder, Parts, Shape};
use super::{Import, ImportTarget, Moved, Removed};

const MOVED: Shape = Shape { attributes: &["from", "to"], blocks: &[] };

const REMOVED: Shape = Shape {
    attributes: &["from"],
    blocks: &[("lifecycle", 0), ("provisioner", 1), ("connection", 0)],
};

const REMOVED_LIFECYCLE: Shape = Shape { attributes: &["destroy"], blocks: &[] };

const IMPORT: Shape =
    Shape { attributes: &["to", "id", "identity", "for_each", "provider"], blocks: &[] };

impl Decoder<'_> {
    pub(super) fn moved(&mut self, block: &Block) -> Option<Moved> {
        let parts = self.closed_body(&block.body, block.span, &MOVED);
        let (from, to) = self.endpoint(&parts, "from").zip(self.endpoint(&parts, "to"))?;
        let modes = [&from, &to].map(|target| target.resource().map(|resource| resource.mode()));
        let detail = match modes {
            [Some(Mode::Ephemeral), _] => "An ephemeral resource has no state to move.",
            [from_mode, to_mode] if from_mode == to_mode => {
                return Some(Moved { from, to, span: block.span });
            }
            _ => "from and to must both be modules, both resources or both data sources.",
        };
        self.error(block.span, "Invalid moved addresses", detail);
        None
    }

    fn endpoint(&mut self, parts: &Parts, name: &str) -> Option<Target> {
        let expr = self.required(parts, name)?;
        self.target(expr)
    }

    pub(super) fn removed(&mut self, block: &Block) -> Option<Removed> {
        let parts = self.closed_body(&block.body, block.span, &REMOVED);
        let lifecycle = self.single_block(&parts, "lifecycle");
        let lifecycle = lifecycle.map(|block| self.closed(&block, &REMOVED_LIFECYCLE));
        let destroy = lifecycle.and_then(|lifecycle| self.flag(&lifecycle, "destroy"));
        if destroy.is_none() {
            self.warn(
                block.span,
                "Missing lifecycle in removed block",
                "Wardian will forget these objects and not destroy them, as OpenTofu does. \
                 Terraform would destroy them. Add lifecycle { destroy = false }, or true.",
            );
        }
        let provisioners = self.provisioners(&parts);
        let from = self.endpoint(&parts, "from")?;
        for provisioner in &provisioners {
            let detail = match from {
                Target::Module(_) => "Only a removed resource can have provisioners, not a module.",
                _ if !provisioner.on_destroy => "Nothing is created here. Add when = destroy.",
                _ => continue,
            };
            self.error(provisioner.span, "Invalid provisioner in removed block", detail);
        }
        let has_key = from.module().steps().iter().any(|step| step.key != InstanceKey::None)
            || matches!(&from, Target::Resource(instance) if instance.key != InstanceKey::None);
        let detail = if has_key {
            "A removed block covers every instance of a resource or module. Leave out the keys."
        } else if from.resource().is_some_and(|resource| resource.mode() != Mode::Managed) {
            "Only managed resources and modules need a removed block. Delete this one."
        } else {
            return Some(Removed {
                from,
                destroy: destroy == Some(true),
                provisioners,
                span: block.span,
            });
        };
        self.error(parts.expr("from")?.span(), "Invalid removed address", detail);
        None
    }

    pub(super) fn import(&mut self, block: &Block) -> Option<Import> {
        let parts = self.closed_body(&block.body, block.span, &IMPORT);
        let [id, identity, for_each] =
            ["id", "identity", "for_each"].map(|name| parts.expr(name).cloned());
        let provider = parts.expr("provider").and_then(|expr| self.provider_ref(expr));
        let to = self.required(&parts, "to").and_then(|expr| self.import_target(expr));
        if id.is_some() == identity.is_some() {
            self.error(block.span, "Invalid import block", "Set exactly one of id and identity.");
            return None;
        }
        let to = to?;
        if let Some(provider) = provider.as_ref().filter(|_| !to.module.is_empty()) {
            let detail = "A resource in a module is imported with its own provider. Remove this \
                          argument, and use providers in the module block.";
            self.error(provider.span, "Invalid import provider argument", detail);
        }
        Some(Import { to, id, identity, for_each, provider, span: block.span })
    }

    fn import_target(&mut self, expr: &Expr) -> Option<ImportTarget> {
        let address = self.object_address(expr)?;
        match address.resource {
            Some((resource, key)) if resource.mode() == Mode::Managed => {
                Some(ImportTarget { module: address.module, resource, key, span: expr.span() })
            }
            _ => {
                let detail = "Only a managed resource can be imported, as in random_id.a.";
                self.error(expr.span(), "Invalid import address", detail);
                None
            }
        }
    }
}
