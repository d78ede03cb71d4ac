//! The order in which a circuit's nodes are started, and the memory that it takes.

use super::{Node, NodeId, builder::Entry};

/// The nodes from `first` on that `roots` need. Depth first, a tree holds a few values a level and
/// not a whole level.
pub(super) fn depth_first(entries: &[Entry], first: NodeId, roots: impl Iterator<Item = NodeId>) -> Vec<NodeId> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; entries.len() - first]);
    let mut is_new = move |node: NodeId| node >= first && !std::mem::replace(&mut is_seen[node - first], true);
    for root in roots {
        let mut path = Vec::from_iter(is_new(root).then(|| (root, entries[root].sources.iter())));
        while let Some((node, sources)) = path.last_mut() {
            match sources.find(|&&source| is_new(source)) {
                Some(&source) => path.push((source, entries[source].sources.iter())),
                None => {
                    order.push(*node);
                    path.pop();
                }
            }
        }
    }
    order
}

/// The most that waits for a reader at one time when nodes run one by one, in digits of 16 KiB.
pub(super) fn held(entries: &[Entry], first: NodeId, order: &[NodeId]) -> usize {
    let sources = |node: NodeId| entries[node].sources.iter().copied().filter(|&source| source >= first);
    let size = |node: NodeId| match entries[node].node {
        Node::Table(_) | Node::Switch(_) | Node::CoarseSwitch(_) => 0,
        Node::Pack(_) | Node::Rotate { .. } | Node::Sorted { .. } => 2,
        Node::Bit { .. } => 16,
        Node::Input(_) | Node::Combine(_) | Node::Halve(_) | Node::Mux { .. } => entries[node].variances.len(),
    };
    let mut unread = vec![0; entries.len() - first];
    order.iter().flat_map(|&node| sources(node)).for_each(|source| unread[source - first] += 1);
    let (mut waiting, mut held) = (0, 0);
    for &node in order {
        waiting += size(node);
        held = held.max(waiting);
        for source in sources(node) {
            unread[source - first] -= 1;
            waiting -= if unread[source - first] == 0 { size(source) } else { 0 };
        }
    }
    held
}
