//! The curve GLS254, and its batches, with one element in each 64-bit lane.
//!
//! Points are kept as `(x, y)`, in blocks of one vector's width. The encodings of a chunk share one inversion, and so
//! do the additions that halve the number of blocks. Only norms are inverted, which lie in the base field. In all, an
//! element takes 23 products there, and that one inversion is the only step that needs blinding.

mod field;

use std::sync::OnceLock;

use field::{Bases, Quadratics, WIDEST};

use super::blinding::Blinding;
use super::context::{Context, reserve, wipe};
use super::curve::{Batch, Constants, Curve, Sum};
use super::element::Blake2s256;
use super::point::Point;
use crate::backend::{Multiplier, Vector};
use crate::field::{Base, Field, Quadratic, invert_all};

/// How many points share an inversion.
const POINTS: usize = 512;

/// The curve of Oliveira, López, Aranha and Rodríguez-Henríquez (2013), with `a = u`.
#[derive(Clone, Copy)]
pub(crate) enum Gls254 {}

impl Curve for Gls254 {
    const NAME: &str = "ecmh-gls254";
    const A: [u64; 4] = [0, 0, 1, 0];
    const B: [u64; 4] = [0x2E6D_944F_A54D_E7E5, 0x59C8_202C_B9E6_E0AE, 0, 0];

    type Words = [u64; 4];
    type Field<M: Multiplier> = Quadratic<M>;
    type Hash = Blake2s256;

    #[inline]
    fn constants() -> &'static OnceLock<[[u64; 4]; 3]> {
        static CONSTANTS: OnceLock<[[u64; 4]; 3]> = OnceLock::new();
        &CONSTANTS
    }

    fn wide_batch<V: Vector>(context: Context) -> Option<Box<dyn Batch<Self>>> {
        Some(Box::new(WideBatch::<V>::new(context)))
    }
}

#[derive(Clone, Copy)]
struct Points<V> {
    x: Quadratics<V>,
    y: Quadratics<V>,
}

/// The sum so far is that of `blocks` and `rest`.
struct WideBatch<V: Vector> {
    blocks: Vec<Points<V>>,
    rest: Point<Gls254, V::Multiplier>,
    /// Scratch space: two elements of the base field for each point in work.
    values: Vec<[V; 2]>,
    products: Vec<[V; 2]>,
    blinding: Blinding,
}

impl<V: Vector> Batch<Gls254> for WideBatch<V> {
    fn add(&mut self, hashes: &[[u8; 32]]) {
        let width = Bases::<V>::WIDTH;
        for hashes in hashes.chunks(POINTS) {
            V::enable(
                #[inline(always)]
                || self.encode(hashes),
            );
            if hashes.len() % width != 0 {
                self.retire(hashes.len() % width);
            }
            if self.blocks.len() > POINTS / width {
                self.halve();
            }
        }
    }

    fn finish(&mut self) -> Sum<Gls254> {
        // Under a dozen points do not repay an inversion.
        while self.blocks.len() * Bases::<V>::WIDTH >= 12 {
            self.halve();
        }
        self.retire_all();
        self.rest.words()
    }
}

impl<V: Vector> WideBatch<V> {
    fn new(Context { blinding, .. }: Context) -> Self {
        Self { blocks: Vec::new(), rest: Point::IDENTITY, values: Vec::new(), products: Vec::new(), blinding }
    }

    /// Appends the points of `hashes`, by the steps of [`Encoding`](super::encoding::Encoding). The last block's spare
    /// lanes repeat its last point.
    #[inline(always)]
    fn encode(&mut self, hashes: &[[u8; 32]]) {
        let constants = Constants::<Quadratic<V::Multiplier>>::of::<Gls254>();
        let (start, count) = (self.blocks.len(), hashes.len().div_ceil(Bases::<V>::WIDTH));
        reserve(&mut self.blocks, count, self.blinding);
        self.clear_scratch(count);

        // A block holds g and w until its point is known. On this curve g is never zero.
        let inverse_d = Bases::splat(constants.inverse_d.0);
        for hashes in hashes.chunks(Bases::<V>::WIDTH) {
            let halves = |i: usize| hashes[i.min(hashes.len() - 1)].as_chunks().0;
            let w =
                Quadratics(Bases::gather(|i| &halves(i)[0]).truncate(), Bases::gather(|i| &halves(i)[1]).truncate());
            self.blocks.push(Points { x: (w.square() + w).plus_a().scale(inverse_d), y: w });
        }
        for block in &self.blocks[start..] {
            self.values.push(block.x.norm().0);
        }
        self.invert_values(constants.scale.0);

        // The root of r^2 + r = h is H(H(h1) + h0 + h1) + (H(h1) + Tr(h0)) u, where H is the half-trace. All but the
        // half-traces is added to v here. They have trace 0, so they leave the low bit as the sign sets it.
        let blocks = &mut self.blocks[start..];
        for ((block, high), low) in blocks.iter_mut().zip(&mut self.values).zip(&mut self.products) {
            let (g, w) = (block.x, block.y);
            let e = g.conjugate().scale(Bases(*high));
            let (zg, ze) = (g.times_z(), e.times_z());
            // As a has trace 1, a candidate fits if x + v has too.
            let (first, second) = ((zg + ze + e).1.has_trace(), (zg + g + ze).1.has_trace());
            let x = Quadratics::select(first, zg, Quadratics::select(second, zg + g, (zg + g).times_z()));
            let v = Quadratics::select(first, ze + e, Quadratics::select(second, ze, e));
            let h = (v + x).plus_a();
            (*high, *low) = (h.1.0, (h.0 + h.1).0);
            *block = Points { x, y: v + Quadratics((v.0 + w.0).trace(), h.0.trace()) };
        }
        let half_trace = Bases::<V>::half_trace();
        V::transform(half_trace, &mut self.values);
        for (low, &high) in self.products.iter_mut().zip(&self.values) {
            *low = (Bases(*low) + Bases(high)).0;
        }
        V::transform(half_trace, &mut self.products);
        for ((block, &high), &low) in blocks.iter_mut().zip(&self.values).zip(&self.products) {
            block.y = block.x * (block.y + Quadratics(Bases(low), Bases(high)));
        }
    }

    /// Leaves at most half of the blocks, rounded up.
    fn halve(&mut self) {
        // Repeated elements make equal points, which cost more. Opposite points have a sum with no (x, y), but they
        // take a collision or chosen hashes.
        for doubling in [false, true] {
            if V::enable(
                #[inline(always)]
                || self.add_halves(doubling),
            ) {
                return;
            }
        }
        self.retire_all();
    }

    /// Adds the last half of the blocks to the first. Changes nothing and returns false if a slope's denominator is
    /// zero: for opposite points, and for equal ones without `doubling`.
    #[inline(always)]
    fn add_halves(&mut self, doubling: bool) -> bool {
        let count = self.blocks.len() / 2;
        let kept = self.blocks.len() - count;
        self.clear_scratch(count);
        for (p, q) in self.blocks.iter().zip(&self.blocks[kept..]) {
            self.values.push(slope(p, q, doubling).1.norm().0);
        }
        if !self.invert_values(Base::ONE) {
            return false;
        }
        let (first, last) = self.blocks.split_at_mut(kept);
        for ((p, q), &inverse) in first.iter().zip(&mut *last).zip(&self.values) {
            let (rise, run) = slope(p, q, doubling);
            q.y = rise * run.conjugate().scale(Bases(inverse));
        }
        for (p, &Points { x: q_x, y: slope }) in first.iter_mut().zip(&*last) {
            let offset = (slope.square() + slope + q_x).plus_a();
            let x = offset + p.x;
            *p = Points { x, y: slope * offset + x + p.y };
        }
        self.blocks.truncate(kept);
        true
    }

    /// Replaces each of `values` by `numerator` over it, and fills `products` to the same length. Returns false, with
    /// nothing of use in either, if one is zero.
    #[inline(always)]
    fn invert_values(&mut self, numerator: Base<V::Multiplier>) -> bool {
        let mut product = Bases::splat(Base::ONE);
        for &value in &self.values {
            self.products.push(product.0);
            product = product * Bases(value);
        }
        let Some(inverses) = invert_lanes(product.scalars(), Bases::<V>::WIDTH, numerator, self.blinding) else {
            return false;
        };
        let mut inverse = Bases::gather(|i| &inverses[i]);
        for (value, &before) in self.values.iter_mut().zip(&self.products).rev() {
            (*value, inverse) = ((inverse * Bases(before)).0, inverse * Bases(*value));
        }
        true
    }

    fn clear_scratch(&mut self, capacity: usize) {
        for scratch in [&mut self.values, &mut self.products] {
            scratch.clear();
            reserve(scratch, capacity, self.blinding);
        }
    }

    /// Removes the last block, and adds its first `count` points to `rest`.
    fn retire(&mut self, count: usize) {
        let Some(block) = self.blocks.pop() else { return };
        let (x, y) = V::enable(
            #[inline(always)]
            || (block.x.scalars(), block.y.scalars()),
        );
        self.rest = (0..count).fold(self.rest, |sum, i| sum.add(Point::from_xy(x[i], y[i])));
    }

    fn retire_all(&mut self) {
        while !self.blocks.is_empty() {
            self.retire(Bases::<V>::WIDTH);
        }
    }
}

impl<V: Vector> Drop for WideBatch<V> {
    fn drop(&mut self) {
        if self.blinding == Blinding::On {
            wipe(&mut self.blocks);
            wipe(&mut self.values);
            wipe(&mut self.products);
        }
    }
}

/// The numerator and denominator of the chord's slope; with `doubling`, of the tangent's where the points are equal.
#[inline(always)]
fn slope<V: Vector>(p: &Points<V>, q: &Points<V>, doubling: bool) -> (Quadratics<V>, Quadratics<V>) {
    let (rise, run) = (p.y + q.y, p.x + q.x);
    if !doubling {
        return (rise, run);
    }
    let equal = rise.0.is_zero() & rise.1.is_zero() & run.0.is_zero() & run.1.is_zero();
    (Quadratics::select(equal, p.x.square() + p.y, rise), Quadratics::select(equal, p.x, run))
}

/// The bytes of `numerator` over each of the first `width` values, unless one is zero.
#[inline(always)]
fn invert_lanes<F: Field>(
    mut values: [F; WIDEST],
    width: usize,
    numerator: F,
    blinding: Blinding,
) -> Option<[[u8; 16]; WIDEST]> {
    invert_all(&mut values[..width], &mut [F::ZERO; WIDEST][..width], |product| numerator * blinding.invert(product));
    let mut bytes = [[0; 16]; WIDEST];
    values.iter().zip(&mut bytes).for_each(|(value, bytes)| value.write(bytes));
    (!values[0].is_zero()).then_some(bytes)
}
