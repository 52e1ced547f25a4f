use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use veriset::ErrorKind;
use veriset::multiset::{Cause, Digest, Digester, Secret, Source};
use veriset::records::{Elements, Input, Options};

use crate::{numbered, token, with_files};

#[test]
fn a_list_has_the_digest_of_its_lines() {
    let text = numbered(0..10_000);
    let sandbox = with_files(&[("a", &text), ("key", "0123456789abcdef\n")]);
    let digester = Digester::new().secret(Secret::from_bytes(b"0123456789abcdef").unwrap());
    let digest = digester.digest(Source::items(&text.lines().collect::<Vec<_>>())).unwrap();
    assert_eq!(digest.to_string(), token(&sandbox, "a --secret key"));
}

#[test]
fn a_token_tells_how_it_was_made() {
    let sandbox = with_files(&[("a", "a\nb\nb\n"), ("t.csv", "n\n1\n2\n"), ("key", "0123456789abcdef")]);
    for (arguments, made) in
        [("a", ("lines", 3, false)), ("t.csv --type n=integer --secret key", ("rows,n=integer", 2, true))]
    {
        let text = token(&sandbox, arguments);
        let digest: Digest = text.parse().unwrap();
        assert_eq!((digest.recipe(), digest.count(), digest.is_keyed()), made);
        assert!(Digest::resembles(&text) && !Digest::resembles(&digest.hex()));
    }
}

#[test]
fn a_recipe_is_cut_past_1800_characters() {
    for length in [1800, 1801] {
        let name = "x".repeat(length - "rows,".len());
        let (whole, sandbox) = (format!("rows,{name}"), with_files(&[("t.csv", &format!("{name}\n1\n"))]));
        let hash = hex::encode(blake3::derive_key("veriset digest recipe v1", whole.as_bytes()));
        let expected = if length == 1800 { whole } else { format!("{}@{hash}", &whole[..1735]) };
        assert_eq!(token(&sandbox, &format!("t.csv --columns {name}")).parse::<Digest>().unwrap().recipe(), expected);
    }
}

#[test]
fn a_watcher_cancels_even_an_endless_stream() {
    let endless =
        || Source::from(Elements::open(Input::stream("endless", std::io::repeat(b'\n')), &Options::default()).unwrap());
    let events = Arc::new(AtomicUsize::new(0));
    let seen = events.clone();
    let digester = Digester::new().watch(move |_| {
        if seen.fetch_add(1, Ordering::Relaxed) < 3 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    let many = vec!["a"; 100_000];
    let calls: [&dyn Fn() -> Option<veriset::Error>; 4] = [
        &|| digester.digest(endless()).err(),
        &|| digester.digest(Source::items(&many)).err(),
        &|| digester.sketch(endless(), 10, None).err(),
        &|| digester.diff(Source::items(&["a"]), endless()).err(),
    ];
    for call in calls {
        events.store(0, Ordering::Relaxed);
        assert_eq!(call().unwrap().kind(), ErrorKind::Unavailable);
    }
}

#[test]
fn the_rows_of_two_sketches_are_found_where_the_data_is() {
    let digester = Digester::new();
    let (here, there) = (["same", "mine", "mine"], ["same", "theirs", "same"]);
    let [a, b] = [&here, &there].map(|items| digester.sketch(Source::items(items), 5, Some(1)).unwrap());
    let mut hashes = Vec::new();
    let visited = digester.diff(a, b).unwrap().for_each(|difference| {
        hashes.push(difference.hash);
        Ok(())
    });
    assert_eq!((visited.is_ok(), hashes.len()), (true, 3));
    let found = digester.find(Source::items(&here), &hashes).unwrap();
    assert_eq!(found.iter().map(|(_, element)| &element[..]).collect::<Vec<_>>(), [b"same", b"mine"]);
}

#[test]
fn a_failure_has_a_cause_with_fields_and_names_no_flag() {
    let (digester, many) = (Digester::new(), numbered(0..2000));
    let many: Vec<_> = many.lines().collect();
    let sketch = |capacity, seed| digester.sketch(Source::items(&many), capacity, Some(seed)).unwrap();
    let overfull = digester.diff(sketch(5, 1), Source::items(&["a"])).unwrap_err();
    let Some(&Cause::Overfull { capacity_to_try: Some(larger), .. }) = overfull.cause() else { panic!("{overfull}") };
    let mut diff = digester.diff(sketch(larger, 1), Source::items(&["a"])).unwrap();
    assert_eq!((diff.verdict().counts, diff.tallies()[0].extra), ([2000, 1], 2000));
    let mut visited = 0;
    let visit = |_: veriset::multiset::Difference<'_>| {
        visited += 1;
        Ok(())
    };
    diff.for_first(3, visit).unwrap();
    assert_eq!(visited, 3);

    let unlike = sketch(5, 1).add(&sketch(5, 2)).unwrap_err();
    assert_eq!(unlike.cause(), Some(&Cause::UnlikeSketch { capacity: 5, seed: 1 }));
    for error in [overfull, unlike] {
        assert!(!format!("{error} {}", error.hint().unwrap()).contains("--"), "{error:?}");
    }
}
