//! `provisioner` and `connection` blocks.

use wardian_syntax::{Block, Body, Diagnostics, suggest};

use super::Provisioner;
use super::decoder::{Decoder, ESCAPE, Parts, Shape};
use crate::{Reference, traversals};

const PROVISIONER: Shape = Shape {
    attributes: &["when", "on_failure"],
    blocks: &[("connection", 0), ("lifecycle", 0), ESCAPE],
};

impl Decoder<'_> {
    /// The provisioners of a `resource` or `removed` block. Only remote provisioners read a
    /// `connection` block, so that is checked and then left out.
    pub(super) fn provisioners(&mut self, parts: &Parts) -> Vec<Provisioner> {
        let provisioners: Vec<_> =
            parts.blocks("provisioner").filter_map(|block| self.provisioner(block)).collect();
        self.connection(parts, provisioners.iter().any(|provisioner| provisioner.on_destroy));
        provisioners
    }

    fn provisioner(&mut self, block: &Block) -> Option<Provisioner> {
        let kind = block.labels.first()?;
        match kind.as_str() {
            "local-exec" => {}
            "file" | "remote-exec" => self.unsupported(
                block.span,
                &format!("the {kind} provisioner"),
                "Run ssh or scp from a local-exec provisioner.",
            ),
            _ => {
                let hint = suggest(kind, ["local-exec"]);
                let detail = format!("There is no provisioner named {kind:?}.{hint}");
                self.error(block.span, "Unknown provisioner", detail);
            }
        }
        let parts = self.open(&block.clone().into(), &PROVISIONER);
        self.refuse_reserved(&parts, &["lifecycle"]);
        let on_destroy = self.is_second_keyword(&parts, "when", ["create", "destroy"]);
        if on_destroy {
            self.check_destroy_references(&parts.rest);
        }
        self.connection(&parts, on_destroy);
        Some(Provisioner {
            kind: kind.clone(),
            on_destroy,
            continue_on_failure: self.is_second_keyword(&parts, "on_failure", ["fail", "continue"]),
            span: block.span,
            body: parts.rest,
        })
    }

    fn connection(&mut self, parts: &Parts, on_destroy: bool) {
        if let Some(connection) = self.single_block(parts, "connection").filter(|_| on_destroy) {
            self.check_destroy_references(&connection.block.body);
        }
    }

    /// Reads an argument that is one of two keywords, of which the first is the default.
    fn is_second_keyword(&mut self, parts: &Parts, name: &str, keywords: [&str; 2]) -> bool {
        let Some(expr) = parts.expr(name) else { return false };
        let expected = format!("{name} is either {} or {}.", keywords[0], keywords[1]);
        let Some(word) = self.traversal(expr, &expected) else { return false };
        if !word.steps.is_empty() || !keywords.contains(&word.root.as_str()) {
            self.error(expr.span(), format!("Invalid {name} keyword"), expected);
        }
        word.root == keywords[1]
    }

    fn check_destroy_references(&mut self, body: &Body) {
        // The provisioner's own schema decides later whether the body may have blocks.
        for attribute in body.attributes(&mut Diagnostics::default()) {
            traversals(&attribute.expr, &mut |traversal| {
                use Reference::*;
                if !matches!(
                    Reference::parse(traversal).map(|(reference, _)| reference),
                    Ok(SelfObject | CountIndex | EachKey)
                        | Ok(PathModule | PathRoot | PathCwd | Workspace | Applying)
                ) {
                    self.error(
                        traversal.span,
                        "Invalid reference from destroy provisioner",
                        "Other objects may be gone by the time that this one is destroyed. Keep \
                         the value in an attribute of this resource and read it from self. \
                         count.index, each.key, path and terraform also work here.",
                    );
                }
            });
        }
    }
}
