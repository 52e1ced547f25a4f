use std::collections::BTreeMap;

use rand::prelude::*;

use super::*;

/// Keys with their payloads and ranks.
type Model = BTreeMap<Vec<u8>, (Vec<u8>, u32)>;
type Listed<'a> = (&'a Vec<u8>, &'a (Vec<u8>, u32));

/// A tree as nested text, which is equal for equal shapes and contents.
fn draw<N: Nodes>(forest: &Forest<N>, id: Id, version: u32) -> String {
    if id == NIL {
        return ".".into();
    }
    let node @ Node { entry, children: [left, right] } = forest.nodes.at(id, version);
    let label = (forest.key(entry), forest.holds_value(node).then(|| forest.payload(entry)));
    format!("({} {label:?} {})", draw(forest, left, version), draw(forest, right, version))
}

/// The treap of these entries, by its definition.
fn reference_treap(entries: &[Listed<'_>]) -> String {
    let Some(at) = (0..entries.len()).min_by_key(|&at| entries[at].1.1) else { return ".".into() };
    let label = (Some(entries[at].0), Some(&entries[at].1.0));
    format!("({} {label:?} {})", reference_treap(&entries[..at]), reference_treap(&entries[at + 1..]))
}

/// The skip list from the node of `first` at `level`, by its definition; `rest` are the keys that it covers.
fn reference_list(first: Option<(&Vec<u8>, &Vec<u8>)>, level: usize, rest: &[Listed<'_>]) -> String {
    let next = rest.iter().position(|entry| skiplist::top_level(entry.1.1) == level);
    let down =
        if level == 0 { ".".into() } else { reference_list(first, level - 1, &rest[..next.unwrap_or(rest.len())]) };
    let right = next.map_or(".".into(), |at| reference_list(Some((rest[at].0, &rest[at].1.0)), level, &rest[at + 1..]));
    let label = (first.map(|first| first.0), first.filter(|_| level == 0).map(|first| first.1));
    format!("({down} {label:?} {right})")
}

/// Checks the red-black rules, lists the entries in order, and returns the black height.
fn check_colours<N: Nodes>(forest: &Forest<N>, id: Id, listed: &mut Vec<(Vec<u8>, Vec<u8>)>) -> usize {
    if id == NIL {
        return 0;
    }
    let Node { entry, children } = forest.nodes.newest(id);
    let red = redblack::is_red(forest, id);
    assert!(!red || !children.iter().any(|&child| redblack::is_red(forest, child)), "two reds in a row");
    let height = check_colours(forest, children[LEFT], listed);
    listed.push((forest.key(entry).unwrap().to_vec(), forest.payload(entry).to_vec()));
    assert_eq!(height, check_colours(forest, children[RIGHT], listed), "unequal black heights");
    height + usize::from(!red)
}

fn check_newest<N: Nodes>(forest: &Forest<N>, model: &Model, drawing: &str) {
    let entries: Vec<_> = model.iter().collect();
    match forest.balancer {
        Balancer::RedBlack => {
            let mut listed = Vec::new();
            check_colours(forest, forest.root(), &mut listed);
            assert!(
                listed.iter().map(|(key, value)| (key, value)).eq(model.iter().map(|(key, value)| (key, &value.0)))
            );
        }
        Balancer::Treap => assert_eq!(drawing, reference_treap(&entries)),
        Balancer::SkipList => {
            let top = model.values().map(|value| skiplist::top_level(value.1)).max();
            assert_eq!(drawing, top.map_or(".".into(), |top| reference_list(None, top, &entries)));
        }
    }
}

/// Runs a seeded history in which a third of the versions are first tried and rolled back. Returns every version.
fn history<N: Nodes>(balancer: Balancer, seed: u64) -> Vec<String> {
    let mut rng = StdRng::seed_from_u64(seed);
    let (mut forest, mut model, mut drawings) = (Forest::<N>::new(balancer), Model::new(), Vec::new());
    for round in 0..300 {
        let mut next = model.clone();
        for _ in 0..rng.random_range(0..6) {
            let (key, value) = (vec![rng.random_range(0..60)], vec![rng.random()]);
            assert_eq!(forest.find(&key).is_some(), next.contains_key(&key));
            // The tree fills and empties by turns. Ranks are few, so that they tie.
            let shrink = rng.random_bool(if round / 75 % 2 == 0 { 0.2 } else { 0.97 });
            match (next.get_mut(&key), shrink) {
                (Some(_), true) => {
                    forest.remove(&key);
                    next.remove(&key);
                }
                (Some(held), false) => {
                    forest.replace(&key, &[&value]);
                    held.0 = value;
                }
                (None, false) => {
                    let rank = rng.random_range(0..40);
                    forest.insert(&key, &[&value], rank);
                    next.insert(key, (value, rank));
                }
                (None, true) => {}
            }
        }
        if rng.random_ratio(1, 3) {
            forest.roll_back();
            continue;
        }
        forest.commit();
        model = next;
        let drawing = draw(&forest, forest.root(), forest.versions() - 1);
        check_newest(&forest, &model, &drawing);
        drawings.push(drawing);
    }
    for (version, drawing) in (0..).zip(&drawings) {
        assert_eq!(&draw(&forest, forest.root_at(version), version), drawing, "version {version} changed");
    }
    drawings
}

#[test]
fn every_balancer_keeps_its_shape_and_its_past_on_both_kinds_of_node() {
    for balancer in [Balancer::RedBlack, Balancer::Treap, Balancer::SkipList] {
        for seed in 0..8 {
            assert_eq!(history::<Copied>(balancer, seed), history::<Versioned>(balancer, seed));
        }
    }
}

#[test]
fn versioned_nodes_take_constant_room_for_each_change() {
    let per_change = |keys: u32| {
        let mut forest = Forest::<Versioned>::new(Balancer::RedBlack);
        for key in 0..keys {
            forest.insert(&key.wrapping_mul(0x9e37_79b9).to_be_bytes(), &[], 0);
            forest.commit();
        }
        forest.nodes.memory() as f64 / f64::from(keys)
    };
    assert!(per_change(20_000) < 1.15 * per_change(200));
}
