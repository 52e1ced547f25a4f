//! Tests that choose field elements or points, which the public interface cannot.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

use super::context::Context;
use super::curve::{Hash, Sum};
use super::engine::{batch, engine};
use super::point::Point;
use super::*;

pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(254), failure_persistence: None, ..Config::default() }
}

fn contexts() -> impl Iterator<Item = Context> {
    Backend::available().flat_map(|backend| [Blinding::Off, Blinding::On].map(|blinding| Context { backend, blinding }))
}

fn bytes(hex: &Value) -> Vec<u8> {
    hex::decode(hex.as_str().unwrap_or_default()).unwrap()
}

fn list<'a>(object: &'a Value, name: &str) -> &'a [Value] {
    object[name].as_array().unwrap()
}

fn compress<C: Curve>(sum: &Sum<C>) -> Vec<u8> {
    let mut bytes = vec![0; C::Field::<Portable>::BYTES];
    engine::<C>(Backend::current()).compress(sum, Blinding::Off, &mut bytes);
    bytes
}

fn padded<C: Curve<Hash: ElementHash<Output: AsMut<[u8]>>>>(w: &[u8]) -> Hash<C> {
    let mut hash = C::Hash::ZEROS;
    hash.as_mut()[..w.len()].copy_from_slice(w);
    hash
}

fn check_vectors<C: Curve<Hash: ElementHash<Output: AsMut<[u8]>>>>(file: &Value, context: Context) {
    let place = format!("{} on {}, {:?}", C::NAME, context.backend, context.blinding);
    let engine = engine::<C>(context.backend);
    for vector in list(file, "vectors") {
        let key = bytes(&vector["key"]).try_into().ok().map(|key| Key::from_bytes(&key));
        let items: Vec<_> = list(vector, "items").iter().map(|i| (bytes(&i[0]), i[1].as_i64().unwrap())).collect();
        let mut single = State::<C>::new(key.as_ref());
        single.context = context;
        let (mut batched, mut widest) = (single.clone(), single.clone());
        items.iter().for_each(|(element, count)| single.update(element, *count));
        for run in items.chunk_by(|a, b| a.1 == b.1) {
            let elements: Vec<_> = run.iter().map(|item| &item.0[..]).collect();
            batched.update_chunks(&mut |sink| sink(&elements), run[0].1);
            // A large first chunk, taken out again, brings even one element to the wide batch.
            let filler = vec![&b"filler"[..]; 8];
            widest.update_chunks(&mut |sink| [&filler, &elements].into_iter().for_each(|chunk| sink(chunk)), run[0].1);
            widest.update_chunks(&mut |sink| sink(&filler), run[0].1.saturating_neg());
            widest.update(b"filler", if run[0].1 == i64::MIN { 8 } else { 0 });
        }
        let expected = bytes(&vector["digest"]);
        for state in [single, batched, widest] {
            let mut digest = vec![0; expected.len()];
            state.encode(&mut digest);
            assert_eq!(digest, expected, "{place}: {}", vector["name"]);
        }
        assert_eq!(compress::<C>(&engine.decompress(&expected).unwrap()), expected);
    }

    // The inputs 0 and 1 put a zero among a batch's denominators on most curves.
    let (mut hashes, mut total) = (Vec::new(), Point::<C, Portable>::IDENTITY.words());
    for vector in list(file, "sw") {
        let hash = padded::<C>(&bytes(&vector["w"]));
        assert_eq!(compress::<C>(&engine.encode(&hash, context.blinding)), bytes(&vector["point"]), "{place}");
        let copies = hashes.len() + 1;
        engine.add(&mut total, &engine.decompress(&bytes(&vector["point"])).unwrap(), copies as i64);
        hashes.extend(vec![hash; copies]);
    }
    let mut batch = batch::<C>(context, hashes.len());
    batch.add(&hashes);
    assert_eq!(compress::<C>(&batch.finish()), compress::<C>(&total), "{place}");

    for vector in list(file, "invalid_digests") {
        let result = engine.decompress(&bytes(&vector["digest"]));
        assert!(matches!(result, Err(Error::Invalid { .. })), "{place}: {}", vector["why"]);
    }
}

fn check_curve(file: &Value) {
    let check = match file["curve"].as_str().unwrap() {
        "GLS254" => check_vectors::<curves::Gls254>,
        #[cfg(not(feature = "sec2"))]
        _ => return,
        #[cfg(feature = "sec2")]
        name => match name {
            "sect163k1" => check_vectors::<curves::Sect163k1>,
            "sect193r1" => check_vectors::<curves::Sect193r1>,
            "sect233k1" => check_vectors::<curves::Sect233k1>,
            "sect239k1" => check_vectors::<curves::Sect239k1>,
            "sect283k1" => check_vectors::<curves::Sect283k1>,
            "sect409k1" => check_vectors::<curves::Sect409k1>,
            "sect571k1" => check_vectors::<curves::Sect571k1>,
            _ => panic!("no curve {name}"),
        },
    };
    contexts().for_each(|context| check(file, context));
}

#[test]
fn every_back_end_matches_the_reference() {
    let file: Value = serde_json::from_str(include_str!("../../tests/ecmh/vectors.json")).unwrap();
    assert_eq!(list(&file, "curves").len(), 8);
    list(&file, "curves").iter().for_each(check_curve);
}

#[test]
fn every_back_end_matches_the_authors_library() {
    let read = |name| {
        let text = std::fs::read(format!("{}/../../../shared/vectors/{name}", env!("CARGO_MANIFEST_DIR"))).ok()?;
        Some(serde_json::from_slice::<Value>(&text).unwrap())
    };
    let (Some(gls254), Some(others)) = (read("ecmh-gls254.json"), read("ecmh-sect.json")) else {
        return eprintln!("skipped: there is no ../shared/vectors beside the checkout");
    };
    list(&others, "curves").iter().chain([&gls254]).for_each(check_curve);
}

type GlsPoint = Point<curves::Gls254, Portable>;

fn gls_point(hash: &[u8; 32]) -> GlsPoint {
    Point::from_words(engine::<curves::Gls254>(Backend::current()).encode(hash, Blinding::Off))
}

fn gls_bytes(point: GlsPoint) -> Vec<u8> {
    compress::<curves::Gls254>(&point.words())
}

#[test]
fn the_group_has_the_published_order_and_one_point_of_order_two() {
    let r = hex::decode("1fffffffffffffffffffffffffffffffdac40d1195270779877daba2a44750a5").unwrap();
    let mut order_two = [0; 32];
    order_two[31] = 0x80;
    let t = GlsPoint::decompress(&order_two).unwrap();
    let times_r = |point: GlsPoint| {
        gls_bytes(r.iter().fold(Point::IDENTITY, |sum, &byte| sum.times(256).add(point.times(byte.into()))))
    };
    let p = gls_point(&[7; 32]);
    let mut results = [times_r(p), times_r(p.add(t))];
    results.sort();
    assert_eq!(results, [[0; 32], order_two]);
    assert_eq!(gls_bytes(t.add(p).add(p.negate())), order_two);
    assert_eq!(gls_bytes(p.add(t).add(t)), gls_bytes(p));
    assert_eq!([t.add(t), t.times(2)].map(gls_bytes), [[0; 32]; 2]);
    assert_eq!(gls_bytes(GlsPoint::from_xy(Field::ZERO, Field::ONE)), order_two);
}

#[cfg(feature = "sec2")]
#[test]
fn a_point_of_order_four_doubles_to_the_point_of_order_two() {
    let digest = |first, last| [&[first][..], &[0; 28], &[last]].concat();
    let point = Point::<curves::Sect233k1, Portable>::decompress(&digest(1, 0)).unwrap();
    let multiples = [2, 3, 4].map(|factor| compress::<curves::Sect233k1>(&point.times(factor).words()));
    assert_eq!(multiples, [digest(0, 0x80), digest(1, 0x80), digest(0, 0)]);
}

proptest! {
    #![proptest_config(seeded(24))]

    /// Few distinct hashes make equal points meet, and flipping the low bit makes opposite ones.
    #[test]
    fn batches_add_equal_and_opposite_points(
        pool in prop::collection::vec(any::<[u8; 32]>(), 1..12),
        picks in prop::collection::vec((any::<prop::sample::Index>(), 0..=1_u8), 0..1400),
        opposites in 0..=1_u8,
    ) {
        let (mut counts, mut hashes) = (vec![0; pool.len()], Vec::new());
        for (pick, flip) in picks {
            let mut hash = *pick.get(&pool);
            hash[0] ^= flip & opposites;
            hashes.push(hash);
            counts[pick.index(pool.len())] += 1 - 2 * i64::from(flip & opposites);
        }
        let add = |sum: GlsPoint, (hash, count)| sum.add(gls_point(hash).times(count));
        let expected = gls_bytes(pool.iter().zip(counts).fold(Point::IDENTITY, add));
        for backend in Backend::available() {
            let mut hash = Gls254::new().with_backend(backend);
            hash.update_hashes(&hashes, 1);
            prop_assert_eq!(&hash.encode(), &expected, "{}", backend);
        }
    }
}
