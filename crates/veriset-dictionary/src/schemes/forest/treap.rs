//! Treaps: a search tree by key and a heap by rank, least first. The keys and their ranks fix the shape.

use super::nodes::{Id, LEFT, NIL, Node, Nodes, RIGHT};
use super::tree::Forest;

pub(super) fn insert<N: Nodes>(forest: &mut Forest<N>, key: &[u8], entry: u32) -> Id {
    let (path, _) = forest.search(key);
    let (above, below) = path.split_at(path.partition_point(|&(id, _)| outranks(forest, forest.entry(id), entry)));
    // What hung here is split around the key: a node that the search left to the right is less than the key.
    let mut children = [NIL; 2];
    for &(id, side) in below.iter().rev() {
        children[1 - side] = forest.with_child(id, side, children[1 - side]);
    }
    let id = forest.nodes.make(Node { entry, children });
    forest.rebuild(above, id)
}

pub(super) fn remove<N: Nodes>(forest: &mut Forest<N>, key: &[u8]) -> Id {
    let (mut path, id) = forest.search(key);
    // The two subtrees are zipped together along their facing edges.
    let mut rest = forest.nodes.newest(id).children;
    while !rest.contains(&NIL) {
        let first = if outranks(forest, forest.entry(rest[LEFT]), forest.entry(rest[RIGHT])) { LEFT } else { RIGHT };
        path.push((rest[first], 1 - first));
        rest[first] = forest.child(rest[first], 1 - first);
    }
    forest.rebuild(&path, if rest[LEFT] == NIL { rest[RIGHT] } else { rest[LEFT] })
}

/// Whether `a` belongs above `b`. Keys break ties.
pub(super) fn outranks<N: Nodes>(forest: &Forest<N>, a: u32, b: u32) -> bool {
    (forest.rank(a), forest.key(a)) < (forest.rank(b), forest.key(b))
}
