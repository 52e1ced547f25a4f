//! Keeps a tree balanced by weight, with the `join` of Blelloch, Ferizovic and Sun.

use super::load::Loader;
use super::past::Past;
use super::tree::{Body, Branch, Node, Separator, State};
use crate::Result;

pub(super) struct Balancer<'a, 'p> {
    pub(super) loader: Loader<'a>,
    pub(super) past: &'p mut Past,
}

/// A branch taken apart, seen from one side: the child on that side, the separator, and the other child.
type Parts = (Node, Separator, Node);

/// Whether a subtree of weight `a` is too heavy to be the sibling of one of weight `b`.
#[inline]
fn outweighs(a: u32, b: u32) -> bool {
    2 * u64::from(a) > 5 * u64::from(b)
}

fn are_alike(a: u32, b: u32) -> bool {
    !outweighs(a, b) && !outweighs(b, a)
}

impl Balancer<'_, '_> {
    /// Mends a changed branch whose children have gained or lost leaves.
    pub(super) fn rebalance(&mut self, node: &mut Node) -> Result<()> {
        let [left, right] = node.children_mut() else { return Ok(()) };
        if are_alike(left.weight, right.weight) {
            node.weight = left.weight.saturating_add(right.weight);
        } else if let Some(Body::Branch(branch)) = node.body.take() {
            let Branch { separator, children: [left, right] } = *branch;
            *node = self.join(left, separator, right)?;
        }
        Ok(())
    }

    pub(super) fn join(&mut self, left: Node, separator: Separator, right: Node) -> Result<Node> {
        if left.weight >= right.weight {
            self.attach(0, left, separator, right)
        } else {
            self.attach(1, right, separator, left)
        }
    }

    /// Joins `light` to `heavy`, which is on `side`: 0 for the left.
    fn attach(&mut self, side: usize, heavy: Node, separator: Separator, light: Node) -> Result<Node> {
        if !outweighs(heavy.weight, light.weight) {
            return Ok(branch(side, (heavy, separator, light)));
        }
        let (outer, top, inner) = match self.take_apart(side, heavy)? {
            Ok(parts) => parts,
            Err(whole) => return Ok(branch(side, (whole, separator, light))),
        };
        let joined = self.attach(side, inner, separator, light)?;
        if !outweighs(joined.weight, outer.weight) {
            return Ok(branch(side, (outer, top, joined)));
        }
        let (near, middle, far) = match self.take_apart(side, joined)? {
            Ok(parts) => parts,
            Err(whole) => return Ok(branch(side, (outer, top, whole))),
        };
        let once =
            are_alike(outer.weight, near.weight) && are_alike(outer.weight.saturating_add(near.weight), far.weight);
        Ok(match if once { Err(near) } else { self.take_apart(side, near)? } {
            Err(near) => branch(side, (branch(side, (outer, top, near)), middle, far)),
            Ok((first, low, second)) => {
                branch(side, (branch(side, (outer, top, first)), low, branch(side, (second, middle, far))))
            }
        })
    }

    /// Gives the node back if it is a leaf or cannot be read yet. The tree is then a little less even.
    fn take_apart(&mut self, side: usize, mut node: Node) -> Result<Result<Parts, Node>> {
        if node.state == State::Written || matches!(self.loader.open_mut(&mut node)?, Body::Leaf(_)) {
            return Ok(Err(node));
        }
        let Some(Body::Branch(branch)) = node.body.take() else { unreachable!("it has just been seen to be a branch") };
        if node.state != State::Changed {
            self.past.rotated(&node.hash, &branch);
        }
        let Branch { separator, children: [left, right] } = *branch;
        Ok(Ok(if side == 0 { (left, separator, right) } else { (right, separator, left) }))
    }
}

fn branch(side: usize, (on_side, separator, other): Parts) -> Node {
    if side == 0 { Node::branch(on_side, separator, other) } else { Node::branch(other, separator, on_side) }
}
