//! Red-black trees: at most three rotations a change, and a height of at most 2 log2(n + 1) whatever the keys.
//!
//! The shape is part of the format, since a server replays the author's edits. It is the textbook's bottom-up
//! algorithm, in which a node with two children gives way to its successor.

use super::nodes::{Id, LEFT, NIL, Node, Nodes, RIGHT};
use super::tree::Forest;

pub(super) fn insert<N: Nodes>(forest: &mut Forest<N>, key: &[u8], entry: u32) -> Id {
    let (path, _) = forest.search(key);
    let mut top = forest.nodes.make(Node { entry, children: [NIL; 2] });
    for &(id, side) in path.iter().rev() {
        let id = forest.with_child(id, side, top);
        top = part_reds(forest, id, side);
    }
    paint(forest, top, false);
    top
}

pub(super) fn remove<N: Nodes>(forest: &mut Forest<N>, key: &[u8]) -> Id {
    let (mut path, mut gone) = forest.search(key);
    let children = forest.nodes.newest(gone).children;
    let (found, depth) = (gone, path.len());
    if !children.contains(&NIL) {
        path.push((found, RIGHT));
        gone = children[RIGHT];
        while forest.child(gone, LEFT) != NIL {
            path.push((gone, LEFT));
            gone = forest.child(gone, LEFT);
        }
    }

    // `gone` has one child at most. `short` says that the paths through `top` lack a black node.
    let mut top = forest.nodes.newest(gone).children.into_iter().find(|&child| child != NIL).unwrap_or(NIL);
    let mut short = !is_red(forest, gone) && !is_red(forest, top);
    if top != NIL {
        paint(forest, top, false);
    }
    for (at, &(id, side)) in path.iter().enumerate().rev() {
        top = if at == depth {
            paint(forest, gone, is_red(forest, found));
            forest.nodes.relink(gone, [children[LEFT], top])
        } else {
            forest.with_child(id, side, top)
        };
        if short {
            (top, short) = lengthen(forest, top, side);
        }
    }
    top
}

/// Mends a red child on `side` that has a red child of its own.
fn part_reds<N: Nodes>(forest: &mut Forest<N>, mut id: Id, side: usize) -> Id {
    let child = forest.child(id, side);
    if !is_red(forest, child) {
        return id;
    }
    let Some(red_side) = [LEFT, RIGHT].into_iter().find(|&side| is_red(forest, forest.child(child, side))) else {
        return id;
    };
    paint(forest, id, true);
    if is_red(forest, forest.child(id, 1 - side)) {
        paint_children_black(forest, id);
        return id;
    }
    if red_side != side {
        let child = raise(forest, child, red_side);
        id = forest.with_child(id, side, child);
    }
    let top = raise(forest, id, side);
    paint(forest, top, false);
    top
}

/// Mends a node whose `side` lacks a black node, and says whether the whole subtree now lacks one.
fn lengthen<N: Nodes>(forest: &mut Forest<N>, mut id: Id, side: usize) -> (Id, bool) {
    let (other, was_red) = (1 - side, is_red(forest, id));
    let sibling = forest.child(id, other);
    if is_red(forest, sibling) {
        paint(forest, sibling, false);
        paint(forest, id, true);
        let top = raise(forest, id, other);
        // The sibling is black now, so this call makes no further one.
        let (mended, _) = lengthen(forest, forest.child(top, side), side);
        return (forest.with_child(top, side, mended), false);
    }
    if !is_red(forest, forest.child(sibling, other)) {
        if !is_red(forest, forest.child(sibling, side)) {
            paint(forest, sibling, true);
            paint(forest, id, false);
            return (id, !was_red);
        }
        let sibling = raise(forest, sibling, side);
        id = forest.with_child(id, other, sibling);
    }
    let top = raise(forest, id, other);
    paint(forest, top, was_red);
    paint_children_black(forest, top);
    (top, false)
}

/// Rotates the child on `side` into its parent's place.
fn raise<N: Nodes>(forest: &mut Forest<N>, id: Id, side: usize) -> Id {
    let child = forest.child(id, side);
    let lowered = forest.with_child(id, side, forest.child(child, 1 - side));
    forest.with_child(child, 1 - side, lowered)
}

pub(super) fn is_red<N: Nodes>(forest: &Forest<N>, id: Id) -> bool {
    id != NIL && forest.entries[forest.entry(id) as usize].red
}

fn paint_children_black<N: Nodes>(forest: &mut Forest<N>, id: Id) {
    for child in forest.nodes.newest(id).children {
        paint(forest, child, false);
    }
}

fn paint<N: Nodes>(forest: &mut Forest<N>, id: Id, red: bool) {
    let entry = forest.entry(id);
    let was_red = std::mem::replace(&mut forest.entries[entry as usize].red, red);
    if was_red != red && (entry as usize) < forest.committed_entries {
        forest.repainted.push((entry, was_red));
    }
}
