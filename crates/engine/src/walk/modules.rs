//! The instances of each module, and the values of module calls.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_addr::{InstanceKey, ModuleInstance};
use wardian_syntax::Diagnostic;
use wardian_value::{Fields, Keys, Value};

use super::expand::assemble;
use super::{Member, Walk};
use crate::graph::NodeId;
use crate::program::ModuleId;

/// The most variables, locals and outputs that the instances of called modules may have together.
const MAX_MODULE_VALUES: usize = 20_000_000;

/// One instance of a module. Frames are numbered in address order.
pub struct Frame {
    pub addr: ModuleInstance,
    /// The caller's frame.
    pub parent: usize,
    pub member: Member,
}

pub struct Expansion {
    frames: Vec<Frame>,
    /// For each of the caller's frames, the frames that its call makes, if they are known.
    calls: Vec<Option<Range<usize>>>,
}

impl Walk<'_> {
    pub fn frames(&self, module: ModuleId) -> &[Frame] {
        self.expansions[module].get().map_or(&[], |expansion| &expansion.frames)
    }

    pub fn frame_of(&self, module: ModuleId, addr: &ModuleInstance) -> Option<usize> {
        self.frames(module).binary_search_by(|frame| frame.addr.cmp(addr)).ok()
    }

    /// The frames that the call of `module` makes in one frame of its caller.
    pub(super) fn call_frames(&self, module: ModuleId, parent: usize) -> Option<Range<usize>> {
        self.expansions[module].get()?.calls.get(parent)?.clone()
    }

    pub(super) fn called_frame(
        &self,
        module: ModuleId,
        parent: usize,
        key: &InstanceKey,
    ) -> Option<usize> {
        let range = self.call_frames(module, parent)?;
        let siblings = &self.frames(module)[range.clone()];
        Some(range.start + siblings.binary_search_by(|frame| frame.member.key.cmp(key)).ok()?)
    }

    pub(super) fn expand_module(&self, node: NodeId, module: ModuleId) {
        let mut frames = Vec::new();
        let mut calls = Vec::new();
        let Some((caller, call)) = self.program.modules[module].caller else {
            frames.push(Frame {
                addr: ModuleInstance::root(),
                parent: 0,
                member: Member::default(),
            });
            self.expansions[module].get_or_init(|| Expansion { frames, calls });
            return;
        };
        for (parent, outer) in self.frames(caller).iter().enumerate() {
            let Ok(members) =
                self.place(node, parent).in_module(caller, parent).members(&call.repetition)
            else {
                return self.fail(node);
            };
            calls.push(members.map(|members| {
                let start = frames.len();
                frames.extend(members.into_iter().map(|member| {
                    let addr = outer.addr.child(call.name.clone(), member.key.clone());
                    Frame { addr, parent, member }
                }));
                start..frames.len()
            }));
        }
        let values = frames.len() * self.program.modules[module].config.module.value_count();
        if self.module_values.fetch_add(values, Ordering::Relaxed) + values > MAX_MODULE_VALUES {
            let detail = format!(
                "The instances of this call take the configuration past {MAX_MODULE_VALUES} \
                 variables, locals and outputs. Split it into several roots."
            );
            self.report(Diagnostic::error("Too many values", detail).at(call.span));
            self.halt();
            return self.fail(node);
        }
        self.expansions[module].get_or_init(|| Expansion { frames, calls });
    }

    pub(super) fn close_module(&self, node: NodeId, module: ModuleId) {
        let own = &self.program.modules[module];
        let Some(expansion) = self.expansions[module].get() else { return };
        let names: Keys = own.outputs.keys().map(|&name| name.clone()).collect();
        let outputs = |frame| {
            let value = |&output| self.value(output, frame).cloned().unwrap_or_else(Value::dynamic);
            Value::object(Fields::with_keys(
                Arc::clone(&names),
                own.outputs.values().map(value).collect(),
            ))
        };
        let call = |frames: &Option<Range<usize>>| {
            let instance = |frame: usize| (&expansion.frames[frame].member.key, outputs(frame));
            let known =
                frames.clone().map(|frames| assemble(own.repetition(), frames.map(instance)));
            Some(known.unwrap_or_else(Value::dynamic))
        };
        self.publish(node, expansion.calls.iter().map(call).collect());
    }
}
