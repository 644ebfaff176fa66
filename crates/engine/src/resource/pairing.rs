//! Matches the instances that a block declares with what the state or the plan holds for it.

use std::cmp::Ordering;
use std::sync::Arc;

use foldhash::HashSet;
use wardian_state::{Object, ObjectAddr, State};

use super::Site;
use crate::graph::NodeId;
use crate::program::{Program, ResourceNode};
use crate::walk::{Instance, Walk};

/// The objects of each node, in address order.
pub fn group_objects<'s>(
    program: &Program<'_>,
    state: &'s State,
) -> Vec<Vec<(&'s ObjectAddr, &'s Arc<Object>)>> {
    let mut groups = vec![Vec::new(); program.nodes.len()];
    for (addr, object) in &state.objects {
        if let Some(node) = program.owner(&addr.instance, &object.provider) {
            groups[node].push((addr, object));
        }
    }
    groups
}

/// The other nodes that these objects of `node` depended on when they were stored.
pub fn stored_dependencies<'o>(
    program: &Program<'_>,
    node: NodeId,
    objects: impl Iterator<Item = &'o Arc<Object>>,
) -> Vec<NodeId> {
    // Most objects of a block share one list.
    let mut seen = HashSet::default();
    let lists = objects.map(|it| &it.dependencies).filter(|list| seen.insert(Arc::as_ptr(list)));
    let blocks = lists.flat_map(|list| list.iter());
    let mut used: Vec<_> = blocks.flat_map(|block| program.nodes_of(block)).collect();
    used.sort_unstable();
    used.dedup();
    used.retain(|&other| other != node);
    used
}

pub enum Pair<'s, T> {
    Declared(Site<'s>, Option<T>),
    /// Deposed, or not declared any more.
    Leftover(Site<'s>, T),
}

/// Both inputs are in address order, and so is the result.
pub fn pair_up<'s, T>(
    walk: &'s Walk<'s>,
    node: NodeId,
    resource: &'s ResourceNode<'s>,
    instances: Vec<Instance>,
    held: impl Iterator<Item = (&'s ObjectAddr, T)>,
) -> Vec<Pair<'s, T>> {
    let leftover = |(addr, item): (&ObjectAddr, T)| {
        Pair::Leftover(Site::stored(walk, node, resource, addr.clone()), item)
    };
    let mut held = held.peekable();
    let mut pairs = Vec::with_capacity(instances.len());
    for instance in instances {
        let site = Site::declared(walk, node, resource, instance);
        let mut next_if = |order| held.next_if(|(addr, _)| (*addr).cmp(&site.addr) == order);
        pairs.extend(std::iter::from_fn(|| next_if(Ordering::Less)).map(leftover));
        let own = next_if(Ordering::Equal).map(|(_, item)| item);
        pairs.push(Pair::Declared(site, own));
    }
    pairs.extend(held.map(leftover));
    pairs
}
