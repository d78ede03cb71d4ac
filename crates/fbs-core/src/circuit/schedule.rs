//! The order in which a circuit's nodes are started.

use super::NodeId;

/// Depth first, so that a tree holds a few values a level and not a whole level.
#[derive(Debug)]
pub(crate) struct Schedule {
    pub order: Vec<NodeId>,
    /// The most values that wait for a reader at one time, when nodes run one by one.
    pub held: usize,
}

impl Schedule {
    pub(super) fn new(sources: &[Vec<NodeId>], readers: &[Vec<NodeId>]) -> Self {
        let (mut order, mut is_seen) = (Vec::with_capacity(sources.len()), vec![false; sources.len()]);
        for last in (0..sources.len()).filter(|&node| readers[node].is_empty()) {
            visit(last, sources, &mut is_seen, &mut order);
        }
        let mut unread: Vec<usize> = readers.iter().map(Vec::len).collect();
        let (mut waiting, mut held) = (0, 0);
        for &node in &order {
            waiting += 1;
            held = held.max(waiting);
            for &source in &sources[node] {
                unread[source] -= 1;
                waiting -= usize::from(unread[source] == 0);
            }
        }
        Self { order, held }
    }
}

fn visit(node: NodeId, sources: &[Vec<NodeId>], is_seen: &mut [bool], order: &mut Vec<NodeId>) {
    if !std::mem::replace(&mut is_seen[node], true) {
        sources[node].iter().for_each(|&source| visit(source, sources, is_seen, order));
        order.push(node);
    }
}
