//! `count`, `for_each` and `enabled`: from a block to its instances, and back to one value.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wardian_addr::InstanceKey;
use wardian_lang::{Memo, Repetition};
use wardian_state::ObjectAddr;
use wardian_syntax::{Diagnostic, Expr};
use wardian_value::{Kind, Marks, Type, Value, convert};

use super::{Attempt, Failed, Phase, Place, Walk};
use crate::graph::NodeId;

/// The most instances, of resources and modules together, that a configuration may have.
const MAX_INSTANCES: usize = 1_000_000;

/// What `count` and `each` mean for one instance. While validating, the key is not known.
#[derive(Clone, Default)]
pub struct Member {
    pub key: InstanceKey,
    pub repeat: Repeat,
}

#[derive(Clone, Default)]
pub enum Repeat {
    #[default]
    Once,
    Counted,
    /// With `each.value`.
    Each(Value),
}

impl Member {
    /// For an object whose configuration may be gone.
    pub fn of_key(key: &InstanceKey) -> Self {
        let repeat = match key {
            InstanceKey::None => Repeat::Once,
            InstanceKey::Index(_) => Repeat::Counted,
            InstanceKey::Key(_) => Repeat::Each(Value::dynamic()),
        };
        Self { key: key.clone(), repeat }
    }
}

/// One instance of a resource block.
pub struct Instance {
    pub frame: usize,
    pub member: Member,
    pub memo: Option<Arc<Memo>>,
}

/// A resource block's keys in each instance of its module. `None` where they are not known.
pub struct Expanded(pub Vec<Attempt<Option<Vec<InstanceKey>>>>);

impl Walk<'_> {
    /// The instances of a resource block, in address order. It is not held back by the failure of
    /// `excused`, nor by that of a resource in another instance of its own module.
    pub fn expand(
        &self,
        node: NodeId,
        repetition: &Repetition,
        excused: Option<NodeId>,
    ) -> Attempt<(Expanded, Vec<Instance>)> {
        let module = self.program.nodes[node].module;
        let is_sibling = |other: NodeId| {
            self.program.resource(other).is_some()
                && self.program.nodes[other].module == module
                && self.outcomes[other].values.get().is_some()
        };
        if self.is_blocked(node, |other| Some(other) == excused || is_sibling(other)) {
            self.fail(node);
            return Err(Failed);
        }
        let mut failed = self.graph.dependencies(node).to_vec();
        failed.retain(|&other| self.has_failed(other) && is_sibling(other));

        let mut instances = Vec::new();
        let frames = (0..self.frames(module).len()).map(|frame| {
            if failed.iter().any(|&other| self.value(other, frame).is_none()) {
                return Err(Failed);
            }
            let Some(members) = self.place(node, frame).members(repetition)? else {
                return Ok(None);
            };
            let keys = members.iter().map(|member| member.key.clone()).collect();
            let memo = (members.len() > 1).then(Arc::default);
            instances.extend(members.into_iter().map(|member| Instance {
                frame,
                member,
                memo: memo.clone(),
            }));
            Ok(Some(keys))
        });
        let frames: Vec<_> = frames.collect();
        if self.halted.load(Ordering::Relaxed) && frames.iter().any(Result::is_err) {
            self.fail(node);
            return Err(Failed);
        }
        Ok((Expanded(frames), instances))
    }

    /// Replaces what `expand` found with the instances that the state has, wherever it has any.
    pub fn follow_state<'s>(
        &self,
        node: NodeId,
        repetition: &Repetition,
        objects: impl Iterator<Item = &'s ObjectAddr>,
        expanded: &mut Expanded,
        instances: &mut Vec<Instance>,
    ) {
        let mut stored: BTreeMap<usize, Vec<InstanceKey>> = BTreeMap::new();
        for ObjectAddr { instance, .. } in objects.filter(|addr| addr.deposed.is_none()) {
            let frame = self.frame_of(self.program.nodes[node].module, &instance.module);
            let Some(frame) = frame.filter(|&frame| expanded.0[frame].is_ok()) else { continue };
            match (repetition, &instance.key) {
                (Repetition::ForEach(_), key @ InstanceKey::Key(_)) => {
                    stored.entry(frame).or_default().push(key.clone())
                }
                (Repetition::Count(_), &InstanceKey::Index(index))
                    if index < MAX_INSTANCES as u64 =>
                {
                    let keys = stored.entry(frame).or_default();
                    keys.extend((keys.len() as u64..=index).map(InstanceKey::Index));
                }
                _ => {}
            }
        }
        instances.retain(|instance| !stored.contains_key(&instance.frame));
        for (frame, keys) in stored {
            instances.extend(keys.iter().map(|key| Instance {
                frame,
                member: Member::of_key(key),
                memo: None,
            }));
            expanded.0[frame] = Ok(Some(keys));
        }
        instances.sort_by_key(|instance| instance.frame);
    }

    /// Publishes a resource block, given the value of each of its instances.
    pub fn publish_block(
        &self,
        node: NodeId,
        repetition: &Repetition,
        expanded: Expanded,
        mut values: impl Iterator<Item = Attempt<Value>>,
    ) {
        let block = |keys: Attempt<Option<Vec<InstanceKey>>>| {
            let Some(keys) = keys.ok()? else { return Some(Value::dynamic()) };
            let own: Vec<_> = values.by_ref().take(keys.len()).flatten().collect();
            (own.len() == keys.len()).then(|| assemble(repetition, keys.iter().zip(own)))
        };
        self.publish(node, expanded.0.into_iter().map(block).collect());
    }
}

/// The value of a block or a call, from those of its instances.
pub fn assemble<'k>(
    repetition: &Repetition,
    mut instances: impl Iterator<Item = (&'k InstanceKey, Value)>,
) -> Value {
    let named = |(key, value): (&InstanceKey, Value)| match key {
        InstanceKey::Key(name) => Some((name.clone(), value)),
        _ => None,
    };
    match repetition {
        Repetition::Count(_) => Value::tuple(instances.map(|(_, value)| value).collect()),
        Repetition::ForEach(_) => Value::object(instances.filter_map(named).collect()),
        Repetition::Single | Repetition::Enabled(_) => {
            instances.next().map_or_else(|| Value::null(Type::Dynamic), |(_, value)| value)
        }
    }
}

/// Why a value cannot say which instances there are.
enum Unfit {
    Unknown,
    Invalid(String),
}

impl From<&str> for Unfit {
    fn from(reason: &str) -> Self {
        Self::Invalid(reason.to_owned())
    }
}

impl Place<'_> {
    /// The members in key order, or `None` if they are unknown and this walk can go on without.
    pub fn members(&self, repetition: &Repetition) -> Attempt<Option<Vec<Member>>> {
        if self.doubled_outputs().is_some() {
            return Ok(Some(Vec::new()));
        }
        let (name, expr, stand_in) = match repetition {
            // It counts too, since its module may be repeated.
            Repetition::Single if self.reserve(1).is_ok() => {
                return Ok(Some(vec![Member::default()]));
            }
            Repetition::Single => {
                let span = self.walk.program.local_name(self.node).1;
                let error = Diagnostic::error(
                    "Too many instances",
                    format!("This block {}.", past_limit()),
                );
                return Err(self.walk.report(error.at_opt(span)));
            }
            Repetition::Enabled(expr) => ("enabled", expr, Repeat::Once),
            Repetition::Count(expr) => ("count", expr, Repeat::Counted),
            Repetition::ForEach(expr) => ("for_each", expr, Repeat::Each(Value::dynamic())),
        };
        let found = self.eval(expr).and_then(|value| {
            let members = match repetition {
                _ if value.marks().contains(Marks::EPHEMERAL) => {
                    Err("is ephemeral, but the instances must be the same in plan and apply".into())
                }
                Repetition::Count(_) => self.counted(&value),
                Repetition::ForEach(_) => self.keyed(&value),
                _ => enabled(&value),
            };
            self.accept(members, name, expr)
        });
        match self.walk.phase {
            Phase::Validate => Ok(Some(vec![Member { key: InstanceKey::None, repeat: stand_in }])),
            _ => found,
        }
    }

    fn accept(
        &self,
        members: Result<Vec<Member>, Unfit>,
        name: &str,
        expr: &Expr,
    ) -> Attempt<Option<Vec<Member>>> {
        let detail = match members {
            Ok(members) => return Ok(Some(members)),
            Err(Unfit::Unknown) if self.walk.phase != Phase::Change => return Ok(None),
            Err(Unfit::Unknown) => format!(
                "The {name:?} value depends on something that is not known until apply, so the \
                 instances cannot be planned. Derive it from the configuration alone, or first \
                 apply what it depends on with -target."
            ),
            Err(Unfit::Invalid(reason)) => format!("The {name:?} value {reason}."),
        };
        Err(self
            .report(Diagnostic::error(format!("Invalid {name} argument"), detail).at(expr.span())))
    }

    fn counted(&self, value: &Value) -> Result<Vec<Member>, Unfit> {
        const EXPECTED: &str = "must be a whole number, zero or more";
        let value = convert(value, &Type::Number).or(Err(EXPECTED))?;
        if !value.is_known() {
            return Err(Unfit::Unknown);
        }
        let count =
            value.as_number().filter(|it| it.is_integer() && it.to_f64() >= 0.0).ok_or(EXPECTED)?;
        let count =
            self.reserve(count.to_i64().and_then(|it| it.try_into().ok()).unwrap_or(usize::MAX))?;
        let member = |index| Member { key: InstanceKey::Index(index), repeat: Repeat::Counted };
        Ok((0..count as u64).map(member).collect())
    }

    fn keyed(&self, value: &Value) -> Result<Vec<Member>, Unfit> {
        let marks = value.marks();
        let member = |key: &str, each: &Value| Member {
            key: InstanceKey::Key(key.into()),
            repeat: Repeat::Each(each.clone().marked(marks)),
        };
        if marks.contains(Marks::SENSITIVE) {
            return Err("is sensitive, and its keys would show in instance addresses".into());
        }
        match (value.kind(), value.type_ref()) {
            (Kind::Null(_), _) => Err("is null. Use an empty map or set for no instances".into()),
            (Kind::Map(fields) | Kind::Object(fields), _) => {
                self.reserve(fields.len())?;
                Ok(fields.iter().map(|(key, each)| member(key, each)).collect())
            }
            (Kind::Unknown(_), Type::Dynamic | Type::Map(_) | Type::Object(_) | Type::Set(_)) => {
                Err(Unfit::Unknown)
            }
            (Kind::Set(_), _) if !value.is_wholly_known() => Err(Unfit::Unknown),
            (Kind::Set(items), _) => {
                self.reserve(items.len())?;
                let members = items.iter().map(|item| Some(member(item.as_str()?, item)));
                members
                    .collect::<Option<_>>()
                    .ok_or("is a set, so it must hold only strings that are not null".into())
            }
            (_, ty) => Err(Unfit::Invalid(format!(
                "must be a map or a set of strings, not a {ty}. toset() turns a list into a set"
            ))),
        }
    }

    /// Counts instances against the limit. While validating, one stands for them all.
    fn reserve(&self, count: usize) -> Result<usize, Unfit> {
        let taken = if self.walk.phase == Phase::Validate { 0 } else { count };
        let add =
            |total: usize| (total.checked_add(count)? <= MAX_INSTANCES).then(|| total + taken);
        let added = self.walk.instances.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        added.map(|_| taken).map_err(|_| {
            // Or the instances up to the limit would all be planned before the error shows.
            self.walk.halt();
            Unfit::Invalid(past_limit())
        })
    }
}

fn past_limit() -> String {
    format!("takes the configuration past {MAX_INSTANCES} instances. Split it into several roots")
}

fn enabled(value: &Value) -> Result<Vec<Member>, Unfit> {
    const EXPECTED: &str = "must be true or false, and not sensitive";
    let value = convert(value, &Type::Bool).or(Err(EXPECTED))?;
    match value.as_bool() {
        _ if value.marks().contains(Marks::SENSITIVE) || value.is_null() => Err(EXPECTED.into()),
        Some(enabled) => Ok(vec![Member::default(); usize::from(enabled)]),
        None => Err(Unfit::Unknown),
    }
}
