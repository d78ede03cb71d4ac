//! From a builder's nodes to a circuit: only those that the outputs need, in the order to run them.

use super::{Atom, Builder, Circuit, Cost, Linear, Node, Output, schedule::depth_first};

impl Builder {
    /// The circuit, and the step that each of its nodes is charged to. `None` if a selector is too noisy.
    pub fn finish(mut self, outputs: Vec<Vec<Linear>>) -> Option<(Circuit, Vec<usize>)> {
        let output = |digits: Vec<Linear>| {
            let variances: Vec<f64> = digits.iter().map(|digit| self.variance(digit)).collect();
            let variance = variances.iter().copied().fold(0.0, f64::max);
            // Outputs that happen to be equal still each need a node.
            Output { node: self.push(Node::Combine(digits), 0, variances), variance }
        };
        let mut outputs: Vec<Output> = outputs.into_iter().map(output).collect();
        let needed = |builder: &Self| depth_first(&builder.entries, 0, outputs.iter().map(|output| output.node));
        self.merge_selects(&needed(&self));
        let order = needed(&self);
        let cost = Cost::new(&self.noise, &self.entries, 0, &order)?;

        let mut new_ids = vec![0; self.entries.len()];
        order.iter().enumerate().for_each(|(new, &old)| new_ids[old] = new);
        outputs.iter_mut().for_each(|output| output.node = new_ids[output.node]);
        let steps = order.iter().map(|&old| self.entries[old].step).collect();
        let renumbered = |&old: &usize| {
            let mut node = std::mem::replace(&mut self.entries[old].node, Node::Input(0));
            let (values, ids) = node.operands();
            values.iter_mut().for_each(|value| value.rename(|atom| Atom { node: new_ids[atom.node], ..atom }));
            ids.into_iter().for_each(|id| *id = new_ids[*id]);
            node
        };
        let nodes: Vec<Node> = order.iter().map(renumbered).collect();
        drop(self);

        let sources: Vec<_> = nodes.iter().map(Node::sources).collect();
        let mut readers = vec![vec![]; nodes.len()];
        for (node, sources) in sources.iter().enumerate() {
            sources.iter().for_each(|&source| readers[source].push(node));
        }
        Some((Circuit { nodes, sources, readers, outputs, cost }, steps))
    }
}
