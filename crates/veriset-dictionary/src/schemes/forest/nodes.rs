//! Two ways to keep the nodes of many versions: path copying, and Sarnak and Tarjan's versioned nodes.

/// The index of a node.
pub(in crate::schemes) type Id = u32;

/// The empty subtree.
pub(in crate::schemes) const NIL: Id = Id::MAX;
/// The entry below every key, with which each level of a skip list begins.
pub(in crate::schemes) const SENTINEL: u32 = u32::MAX;
/// In a skip list, left is down.
pub(in crate::schemes) const LEFT: usize = 0;
pub(in crate::schemes) const RIGHT: usize = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::schemes) struct Node {
    pub entry: u32,
    pub children: [Id; 2],
}

/// Where the nodes of a forest live.
pub(in crate::schemes) trait Nodes: Default + Send + Sync + 'static {
    /// A node as a committed version saw it.
    fn at(&self, id: Id, version: u32) -> Node;

    fn newest(&self, id: Id) -> Node;

    fn make(&mut self, node: Node) -> Id;

    /// The node with these children: itself or a clone. Called on every node above a change, even when its children
    /// stay the same.
    fn relink(&mut self, id: Id, children: [Id; 2]) -> Id;

    /// Whether anything in a node's subtree changed since the last commit.
    fn is_changed(&self, id: Id) -> bool;

    fn commit(&mut self);

    fn roll_back(&mut self);

    /// The bytes in use.
    fn memory(&self) -> usize;
}

/// Committed nodes never change; a change clones the path above it.
#[derive(Default)]
pub(in crate::schemes) struct Copied {
    nodes: Vec<Node>,
    committed: usize,
}

impl Nodes for Copied {
    fn at(&self, id: Id, _: u32) -> Node {
        self.newest(id)
    }

    fn newest(&self, id: Id) -> Node {
        self.nodes[id as usize]
    }

    fn make(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        index(self.nodes.len() - 1)
    }

    fn relink(&mut self, id: Id, children: [Id; 2]) -> Id {
        if !self.is_changed(id) {
            return self.make(Node { children, ..self.newest(id) });
        }
        self.nodes[id as usize].children = children;
        id
    }

    fn is_changed(&self, id: Id) -> bool {
        id as usize >= self.committed
    }

    fn commit(&mut self) {
        self.committed = self.nodes.len();
    }

    fn roll_back(&mut self) {
        self.nodes.truncate(self.committed);
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.nodes)
    }
}

/// A node has room for one earlier pair of children, and is cloned only when its children change a second time. That
/// is a constant number of nodes for each change, amortized.
#[derive(Default)]
pub(in crate::schemes) struct Versioned {
    nodes: Vec<Stamped>,
    committed: usize,
    /// The version being made.
    version: u32,
    /// For each committed node, whether it is in `before`.
    changed: Vec<bool>,
    before: Vec<(Id, Stamped)>,
}

#[derive(Clone, Copy)]
struct Stamped {
    node: Node,
    /// The children in versions before `since`, which is 0 while they have never changed.
    archived: [Id; 2],
    since: u32,
}

impl Nodes for Versioned {
    fn at(&self, id: Id, version: u32) -> Node {
        let Stamped { node, archived, since } = self.nodes[id as usize];
        if version < since { Node { children: archived, ..node } } else { node }
    }

    fn newest(&self, id: Id) -> Node {
        self.nodes[id as usize].node
    }

    fn make(&mut self, node: Node) -> Id {
        self.nodes.push(Stamped { node, archived: node.children, since: 0 });
        index(self.nodes.len() - 1)
    }

    fn relink(&mut self, id: Id, children: [Id; 2]) -> Id {
        let stamped = self.nodes[id as usize];
        if (id as usize) < self.committed {
            let must_archive = children != stamped.node.children && stamped.since != self.version;
            if must_archive && stamped.since != 0 {
                return self.make(Node { children, ..stamped.node });
            }
            if !std::mem::replace(&mut self.changed[id as usize], true) {
                self.before.push((id, stamped));
            }
            if must_archive {
                self.nodes[id as usize] = Stamped { archived: stamped.node.children, since: self.version, ..stamped };
            }
        }
        self.nodes[id as usize].node.children = children;
        id
    }

    fn is_changed(&self, id: Id) -> bool {
        self.changed.get(id as usize).is_none_or(|&changed| changed)
    }

    fn commit(&mut self) {
        for (id, _) in std::mem::take(&mut self.before) {
            self.changed[id as usize] = false;
        }
        self.committed = self.nodes.len();
        self.changed.resize(self.committed, false);
        self.version += 1;
    }

    fn roll_back(&mut self) {
        for (id, stamped) in std::mem::take(&mut self.before) {
            self.changed[id as usize] = false;
            self.nodes[id as usize] = stamped;
        }
        self.nodes.truncate(self.committed);
    }

    fn memory(&self) -> usize {
        size_of_val(&*self.nodes) + self.changed.len()
    }
}

/// Indices take 32 bits, since they are most of a node. Running out takes a repository of over 100 GiB.
pub(in crate::schemes) fn index(length: usize) -> u32 {
    u32::try_from(length).ok().filter(|&index| index < u32::MAX - 1).expect("a repository outgrew its 32-bit indices")
}
