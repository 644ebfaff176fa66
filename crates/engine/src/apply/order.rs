//! The one place that orders creates, updates and deletions.
//!
//! The program's graph already orders creates and updates. Each block with deletions gains up to
//! two nodes: an *early* one that runs before the creates around it, and a *late* one, for
//! `create_before_destroy` and deposed objects, that runs after them. Their edges come from the
//! dependencies stored with each object, since its configuration may be gone.

use wardian_addr::Mode;
use wardian_plan::Action;
use wardian_state::Object;

use super::Operation;
use crate::graph::{Graph, GraphBuilder, NodeId};
use crate::program::{Inherited, Program};
use crate::resource::stored_dependencies;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Timing {
    Early,
    Late,
}

impl Operation<'_> {
    /// When the object that this change takes away goes, if there is one.
    pub fn removal(&self) -> Option<Timing> {
        let outlives =
            |object: &Object| object.create_before_destroy || self.change.addr.deposed.is_some();
        match self.change.action {
            Action::CreateThenDelete => Some(Timing::Late),
            Action::Delete if self.object.is_some_and(|it| outlives(it)) => Some(Timing::Late),
            Action::Delete | Action::DeleteThenCreate | Action::Forget => Some(Timing::Early),
            Action::NoOp | Action::Create | Action::Read | Action::Update => None,
        }
    }

    fn writes(&self) -> bool {
        self.change.action.creates() || self.change.action == Action::Update
    }
}

pub struct Order {
    pub graph: Graph,
    /// For each node after the program's own, whose objects it removes. `None` for a barrier.
    pub removals: Vec<Option<(NodeId, Timing)>>,
    /// The early node of each of the program's nodes.
    pub early: Vec<Option<NodeId>>,
}

struct Orderer<'o> {
    program: &'o Program<'o>,
    operations: &'o [Vec<Operation<'o>>],
    inherited: &'o Inherited,
    graph: GraphBuilder,
    removals: Vec<Option<(NodeId, Timing)>>,
    early: Vec<Option<NodeId>>,
    late: Vec<Option<NodeId>>,
    writes: Vec<bool>,
}

/// `operations` is indexed by node. Fails with a cycle.
pub fn order(
    program: &Program<'_>,
    operations: &[Vec<Operation<'_>>],
    inherited: &Inherited,
) -> Result<Order, Vec<NodeId>> {
    let mut orderer = Orderer {
        program,
        operations,
        inherited,
        graph: program.graph.extend(),
        removals: Vec::new(),
        early: vec![None; operations.len()],
        late: vec![None; operations.len()],
        writes: operations.iter().map(|own| own.iter().any(Operation::writes)).collect(),
    };
    // Stored dependencies can contradict the configuration, or each other. Each rule gives way to
    // the ones before it.
    (0..operations.len()).for_each(|node| orderer.add_removals(node));
    if !orderer.removals.is_empty() {
        (0..operations.len()).for_each(|node| orderer.remove_users_first(node));
        (0..operations.len()).for_each(|node| orderer.remove_around_writes(node));
        (0..operations.len()).for_each(|node| orderer.remove_around_reads(node));
    }
    orderer.check_last();
    let Orderer { graph, removals, early, .. } = orderer;
    Ok(Order { graph: graph.build()?, removals, early })
}

impl<'o> Orderer<'o> {
    fn add_removals(&mut self, node: NodeId) {
        let Some(resource) = self.program.resource(node) else { return };
        for timing in [Timing::Early, Timing::Late] {
            let mut own =
                self.operations[node].iter().filter(|it| it.removal() == Some(timing)).peekable();
            if own.peek().is_none() {
                continue;
            }
            let replaces = own.any(|it| it.change.action.is_replace());
            let removal = self.graph.add_node();
            self.removals.push(Some((node, timing)));
            self.graph.require(removal, resource.provider);
            let (slot, second, first) = match timing {
                Timing::Early => (&mut self.early[node], node, removal),
                Timing::Late => (&mut self.late[node], removal, node),
            };
            *slot = Some(removal);
            if replaces {
                self.graph.require(second, first);
            } else if self.writes[node] {
                self.graph.prefer(second, first);
            }
        }
    }

    /// An object is deleted before anything that it depended on.
    fn remove_users_first(&mut self, node: NodeId) {
        for (timing, removal) in self.removal_nodes(node) {
            for used in self.stored_dependencies(node, |it| it.removal() == Some(timing)) {
                self.removal_nodes(used).for_each(|(_, other)| self.graph.prefer(other, removal));
            }
        }
    }

    /// Between an object and what it depended on, an early removal comes before the other's create
    /// or update, and a late one after it.
    fn remove_around_writes(&mut self, node: NodeId) {
        let mut around = Vec::new();
        for removal in self.removal_nodes(node) {
            let used = self.stored_dependencies(node, |it| it.removal() == Some(removal.0));
            around.extend(
                used.into_iter().filter(|&used| self.writes[used]).map(|used| (removal, used)),
            );
        }
        // A new object has no stored dependencies yet, but is about to have these.
        let configured = self.configured_dependencies(node).take_while(|_| self.writes[node]);
        for used in self.stored_dependencies(node, Operation::writes).into_iter().chain(configured)
        {
            around.extend(self.removal_nodes(used).map(|removal| (removal, node)));
        }
        around.into_iter().for_each(|(removal, writer)| self.place(removal, writer));
    }

    /// A read that waited for apply sees what an early removal leaves, and a late removal waits
    /// for it to succeed.
    fn remove_around_reads(&mut self, node: NodeId) {
        let reads = self.operations[node].iter().any(|it| it.change.action == Action::Read);
        let block = self.program.resource(node).and_then(|it| it.block());
        if reads && block.is_some_and(|it| it.check.is_none()) {
            let used = self.configured_dependencies(node).chain(self.program.orphans_before(node));
            let removals: Vec<_> = used.flat_map(|used| self.removal_nodes(used)).collect();
            removals.into_iter().for_each(|removal| self.place(removal, node));
        }
    }

    fn place(&mut self, (timing, removal): (Timing, NodeId), other: NodeId) {
        match timing {
            Timing::Early => self.graph.prefer(other, removal),
            Timing::Late => self.graph.prefer(removal, other),
        }
    }

    /// The data source of a `check` looks at the result of the whole apply.
    fn check_last(&mut self) {
        let scoped = self
            .program
            .resources()
            .filter(|(_, it)| it.block().is_some_and(|block| block.check.is_some()));
        let scoped: Vec<_> = scoped.map(|(node, _)| node).collect();
        if scoped.is_empty() {
            return;
        }
        let barrier = self.graph.add_node();
        self.removals.push(None);
        let managed = self
            .program
            .resources()
            .filter(|(_, it)| it.mode() == Mode::Managed)
            .map(|(node, _)| node);
        managed
            .chain(self.operations.len()..barrier)
            .for_each(|node| self.graph.require(barrier, node));
        scoped.into_iter().for_each(|node| self.graph.prefer(node, barrier));
    }

    fn removal_nodes(&self, node: NodeId) -> impl Iterator<Item = (Timing, NodeId)> + use<> {
        let both = [(Timing::Early, self.early[node]), (Timing::Late, self.late[node])];
        both.into_iter().filter_map(|(timing, removal)| Some((timing, removal?)))
    }

    fn configured_dependencies(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.inherited.dependencies[node].iter().flat_map(|block| self.program.nodes_of(block))
    }

    /// The other nodes that the objects of the chosen operations depended on.
    fn stored_dependencies(
        &self,
        node: NodeId,
        is_chosen: impl Fn(&Operation<'o>) -> bool,
    ) -> Vec<NodeId> {
        let chosen = self.operations[node].iter().filter(|it| is_chosen(it));
        stored_dependencies(self.program, node, chosen.filter_map(|it| it.object))
    }
}
