//! Skip lists as binary trees. A key is a tower of nodes, one for each of its levels. A node's left child is the node
//! below it, and its right child is the next node of its level if that is the top of its tower; a search never
//! follows any other link. The sentinel's tower is as high as the highest other, so the keys and their ranks fix the
//! shape.

use super::nodes::{Id, LEFT, NIL, Node, Nodes, RIGHT, SENTINEL};
use super::tree::Forest;

pub(super) fn insert<N: Nodes>(forest: &mut Forest<N>, key: &[u8], entry: u32) -> Id {
    let top = top_level(forest.rank(entry));
    let levels =
        std::iter::successors(Some(forest.root), |&id| (id != NIL).then(|| forest.child(id, LEFT))).count() - 1;
    for _ in levels..=top {
        forest.root = forest.nodes.make(Node { entry: SENTINEL, children: [forest.root, NIL] });
    }
    let mut tower = NIL;
    splice(forest, key, |forest, level, right| {
        if level > top {
            return right;
        }
        tower = forest.nodes.make(Node { entry, children: [tower, right] });
        if level == top { tower } else { NIL }
    })
}

pub(super) fn remove<N: Nodes>(forest: &mut Forest<N>, key: &[u8]) -> Id {
    let mut tower: Vec<_> = path(forest, key, true).into_iter().map(|(id, _)| id).collect();
    tower.retain(|&id| forest.key(forest.entry(id)) == Some(key));
    let mut root = splice(forest, key, |forest, _, right| tower.pop().map_or(right, |id| forest.child(id, RIGHT)));
    while root != NIL && forest.child(root, RIGHT) == NIL {
        root = forest.child(root, LEFT);
    }
    root
}

/// The way to the bottom node with the greatest key below `key`, or up to it if `inclusive`. The last step is down.
pub(super) fn path<N: Nodes>(forest: &Forest<N>, key: &[u8], inclusive: bool) -> Vec<(Id, usize)> {
    let (mut path, mut id) = (Vec::with_capacity(64), forest.root);
    while id != NIL {
        let right = forest.child(id, RIGHT);
        let order = (right != NIL).then(|| forest.key(forest.entry(right)).cmp(&Some(key)));
        let side = if order.is_some_and(|order| order.is_lt() || inclusive && order.is_eq()) { RIGHT } else { LEFT };
        path.push((id, side));
        id = forest.child(id, side);
    }
    path
}

/// Half of the keys end at level 0, a quarter at level 1, and so on.
pub(super) fn top_level(rank: u32) -> usize {
    rank.trailing_zeros() as usize
}

/// Level by level from the bottom, gives the last node before `key` the right child that `link` makes of its old one.
fn splice<N: Nodes>(forest: &mut Forest<N>, key: &[u8], mut link: impl FnMut(&mut Forest<N>, usize, Id) -> Id) -> Id {
    let (mut level, mut subtree) = (0, NIL);
    for (id, side) in path(forest, key, false).into_iter().rev() {
        let mut children = forest.nodes.newest(id).children;
        children[side] = subtree;
        if side == LEFT {
            children[RIGHT] = link(forest, level, children[RIGHT]);
            level += 1;
        }
        subtree = forest.nodes.relink(id, children);
    }
    subtree
}
