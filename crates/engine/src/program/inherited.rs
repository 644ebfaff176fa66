//! What a block takes from its place in the graph, and stores with each of its objects.

use std::sync::Arc;

use wardian_addr::{ConfigResource, Mode};

use super::Program;
use crate::graph::NodeId;

/// Indexed by node.
pub struct Inherited {
    /// Every block that it comes after, directly or not, sorted as text.
    pub dependencies: Vec<Arc<[ConfigResource]>>,
    /// Set on the block, or on one that depends on it: that one's old object outlives the create
    /// of its new one, so this one's must too.
    pub create_before_destroy: Vec<bool>,
}

impl Inherited {
    /// A block that a walk does not include asks nothing of those that it depends on.
    pub fn of(program: &Program<'_>, includes: impl Fn(NodeId) -> bool) -> Self {
        let mut asked = vec![false; program.nodes.len()];
        for (node, resource) in program.resources() {
            let setting = resource.block().and_then(|block| block.lifecycle.create_before_destroy);
            asked[node] = setting == Some(true) && includes(node);
        }
        Self {
            dependencies: dependencies(program),
            create_before_destroy: program.graph.with_dependencies(asked),
        }
    }
}

fn dependencies(program: &Program<'_>) -> Vec<Arc<[ConfigResource]>> {
    let stored = |(_, it): &(_, &super::ResourceNode<'_>)| it.mode() != Mode::Ephemeral;
    let mut blocks: Vec<_> = program.resources().filter(stored).collect();
    blocks.sort_by_cached_key(|(_, resource)| resource.addr.to_string());
    let mut ranks = vec![None; program.nodes.len()];
    for (rank, (node, _)) in blocks.iter().enumerate() {
        ranks[*node] = Some(rank);
    }

    let mut is_resource = vec![false; program.nodes.len()];
    blocks.iter().for_each(|(node, _)| is_resource[*node] = true);
    let matters = program.graph.with_dependencies(is_resource);
    let mut before = vec![Vec::new(); program.nodes.len()];
    for &node in program.graph.order().iter().filter(|&&node| matters[node]) {
        let direct = program.graph.dependencies(node).iter();
        let mut all: Vec<usize> =
            direct.flat_map(|&other| before[other].iter().copied().chain(ranks[other])).collect();
        // The runs are already sorted, which this sort turns to account.
        all.sort();
        all.dedup();
        all.shrink_to_fit();
        before[node] = all;
    }
    let addresses = |(node, all): (usize, Vec<usize>)| match ranks[node] {
        Some(_) if !all.is_empty() => all.iter().map(|&rank| blocks[rank].1.addr.clone()).collect(),
        _ => Arc::default(),
    };
    before.into_iter().enumerate().map(addresses).collect()
}
