//! A directed acyclic graph of numbered nodes.

pub type NodeId = usize;

/// Collects edges. Each edge says that its first node waits for its second.
#[derive(Default)]
pub struct GraphBuilder {
    required: Vec<Vec<NodeId>>,
    preferred: Vec<(NodeId, NodeId)>,
}

impl GraphBuilder {
    pub fn add_node(&mut self) -> NodeId {
        self.required.push(Vec::new());
        self.required.len() - 1
    }

    pub fn require(&mut self, node: NodeId, dependency: NodeId) {
        self.required[node].push(dependency);
    }

    /// An edge that is left out if it would close a cycle. Earlier ones win over later ones.
    pub fn prefer(&mut self, node: NodeId, dependency: NodeId) {
        self.preferred.push((node, dependency));
    }

    /// Fails with the nodes of one cycle of required edges, each waiting for the next.
    pub fn build(self) -> Result<Graph, Vec<NodeId>> {
        let Self { mut required, preferred } = self;
        let mut all = required.clone();
        for &(node, dependency) in &preferred {
            all[node].push(dependency);
        }
        let stuck = match Graph::sort(all) {
            Ok(graph) => return Ok(graph),
            Err(stuck) => stuck,
        };
        for (node, dependency) in preferred {
            if !(stuck[node] && stuck[dependency] && reaches(&required, dependency, node)) {
                required[node].push(dependency);
            }
        }
        Graph::sort(required.clone()).map_err(|stuck| find_cycle(&required, &stuck))
    }
}

pub struct Graph {
    dependencies: Vec<Vec<NodeId>>,
    dependants: Vec<Vec<NodeId>>,
    order: Vec<NodeId>,
}

impl Graph {
    /// Fails with the nodes that are on a cycle or wait for one.
    fn sort(mut dependencies: Vec<Vec<NodeId>>) -> Result<Self, Vec<bool>> {
        let mut dependants = vec![Vec::new(); dependencies.len()];
        for (node, own) in dependencies.iter_mut().enumerate() {
            own.sort_unstable();
            own.dedup();
            own.iter().for_each(|&dependency| dependants[dependency].push(node));
        }
        let mut waiting: Vec<_> = dependencies.iter().map(Vec::len).collect();
        let mut order: Vec<_> = (0..waiting.len()).filter(|&node| waiting[node] == 0).collect();
        let mut next = 0;
        while let Some(&node) = order.get(next) {
            next += 1;
            for &dependant in &dependants[node] {
                waiting[dependant] -= 1;
                if waiting[dependant] == 0 {
                    order.push(dependant);
                }
            }
        }
        if order.len() < waiting.len() {
            return Err(waiting.iter().map(|&count| count > 0).collect());
        }
        Ok(Self { dependencies, dependants, order })
    }

    /// A builder that starts with this graph's nodes and edges.
    pub fn extend(&self) -> GraphBuilder {
        GraphBuilder { required: self.dependencies.clone(), preferred: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.order.len()
    }

    pub fn dependencies(&self, node: NodeId) -> &[NodeId] {
        &self.dependencies[node]
    }

    pub fn dependants(&self, node: NodeId) -> &[NodeId] {
        &self.dependants[node]
    }

    /// Every node, after all that it waits for.
    pub fn order(&self) -> &[NodeId] {
        &self.order
    }

    /// Adds to the chosen nodes all that they wait for.
    pub fn with_dependencies(&self, mut chosen: Vec<bool>) -> Vec<bool> {
        for &node in self.order.iter().rev() {
            chosen[node] |= self.dependants[node].iter().any(|&other| chosen[other]);
        }
        chosen
    }

    /// Adds to the chosen nodes all that wait for them.
    pub fn with_dependants(&self, mut chosen: Vec<bool>) -> Vec<bool> {
        for &node in &self.order {
            chosen[node] |= self.dependencies[node].iter().any(|&other| chosen[other]);
        }
        chosen
    }
}

fn reaches(edges: &[Vec<NodeId>], from: NodeId, to: NodeId) -> bool {
    let mut seen = vec![false; edges.len()];
    let mut pending = vec![from];
    while let Some(node) = pending.pop() {
        if node == to {
            return true;
        }
        if !std::mem::replace(&mut seen[node], true) {
            pending.extend(&edges[node]);
        }
    }
    false
}

/// Every stuck node waits for another, so following them must come round.
fn find_cycle(edges: &[Vec<NodeId>], stuck: &[bool]) -> Vec<NodeId> {
    let mut visited_at = vec![None; edges.len()];
    let mut path = Vec::new();
    let mut next = stuck.iter().position(|&is_stuck| is_stuck);
    while let Some(node) = next {
        if let Some(start) = visited_at[node].replace(path.len()) {
            return path.split_off(start);
        }
        path.push(node);
        next = edges[node].iter().copied().find(|&other| stuck[other]);
    }
    path
}

#[cfg(test)]
pub mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    pub const NODES: usize = 12;

    pub fn seeded() -> ProptestConfig {
        let rng_seed = RngSeed::Fixed(7);
        ProptestConfig { cases: 64, rng_seed, failure_persistence: None, ..Default::default() }
    }

    pub fn edges() -> impl Strategy<Value = Vec<(NodeId, NodeId)>> {
        prop::collection::vec((0..NODES, 0..NODES), 0..24)
    }

    pub fn builder(required: &[(NodeId, NodeId)], preferred: &[(NodeId, NodeId)]) -> GraphBuilder {
        let mut builder = GraphBuilder { required: vec![Vec::new(); NODES], ..Default::default() };
        required.iter().for_each(|&(node, dependency)| builder.require(node, dependency));
        preferred.iter().for_each(|&(node, dependency)| builder.prefer(node, dependency));
        builder
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn required_edges_give_an_order_or_a_true_cycle(edges in edges()) {
            match builder(&edges, &[]).build() {
                Ok(graph) => {
                    let place = |node| graph.order().iter().position(|&other| other == node);
                    prop_assert!(edges.iter().all(|&(node, first)| place(first) < place(node)));
                }
                Err(cycle) => {
                    let mut steps = cycle.iter().zip(cycle.iter().cycle().skip(1));
                    prop_assert!(!cycle.is_empty());
                    prop_assert!(steps.all(|(&node, &next)| edges.contains(&(node, next))));
                }
            }
        }

        #[test]
        fn a_preferred_edge_is_dropped_only_to_avoid_a_cycle(edges in edges()) {
            let graph = builder(&[], &edges).build().unwrap();
            for (node, dependency) in edges {
                let kept = graph.dependencies(node).contains(&dependency);
                prop_assert!(kept || reaches(&graph.dependencies, dependency, node));
            }
        }
    }
}
