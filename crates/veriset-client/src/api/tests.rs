use veriset_dictionary::codec::put_number;

use super::*;

#[track_caller]
fn assert_invalid(outcome: Result<()>, reason: &str) {
    assert!(outcome.unwrap_err().to_string().contains(reason));
}

#[test]
fn every_query_survives_the_query_string() {
    let every_byte: Vec<u8> = (0..=255).collect();
    let keys: [&[u8]; 4] = [b"", &every_byte, b"%41", b"a b+c&key=d"];
    for query in [
        Query::Keys(&keys),
        Query::Keys(&keys[..1]),
        Query::Range { from: b"", to: None, limit: 7 },
        Query::Range { from: keys[3], to: Some(b""), limit: usize::MAX },
        Query::Changes { base: 9, from: &every_byte },
    ] {
        let line = write_plan(&Plan { known: Some(0), query: Some(query), ..Plan::default() });
        let parsed = Parameters::parse(&line).unwrap();
        assert_eq!((parsed.number("known"), parsed.number("at")), (Ok(Some(0)), Ok(None)));
        assert_eq!(parsed.query(parsed.bytes("ask").unwrap(), &parsed.keys()), Ok(Some(query)));
    }
}

#[test]
fn keys_that_do_not_fit_a_line_go_in_a_body() {
    let keys: [&[u8]; 2] = [b"a", &[0xff; MAX_KEY]];
    let query = Query::Keys(&keys);
    assert_eq!(write_plan(&Plan { query: Some(query), ..Plan::default() }), "v=1");
    let (target, body) = Question::Prove { version: 3, query }.request();
    let body = body.unwrap();
    assert_eq!((&*target, split(&body, 2, MAX_KEY)), ("v1/versions/3/batch", Ok(keys.to_vec())));
    assert!(split(&body, 1, MAX_KEY).is_err() && split(&body, 2, MAX_KEY - 1).is_err());
}

#[test]
fn numbers_have_one_form() {
    assert_eq!(["0", "10"].map(decimal), [Some(0), Some(10)]);
    assert_eq!(["", "00", "01", "+1", "-1", "1 ", "18446744073709551616"].map(decimal), [None; 7]);
}

#[test]
fn a_line_of_keys_may_take_3_kib() {
    for (length, in_line) in [(1, true), (3072 - "key=".len(), true), (3073 - "key=".len(), false)] {
        let key = "k".repeat(length);
        let keys = [key.as_bytes()];
        let query = Query::Keys(&keys);
        let (target, body) = Question::Prove { version: 3, query }.request();
        assert_eq!((target == format!("v1/versions/3/key?key={key}"), body.is_none()), (in_line, in_line));
        assert_eq!(write_plan(&Plan { query: Some(query), ..Plan::default() }).contains(&key), in_line);
    }
}

#[test]
fn a_bundle_has_at_most_four_answers_of_bounded_length() {
    let signed = veriset_dictionary::memory::Dictionary::paged().unwrap().heads()[0].anchor().encode();
    let encode = |count, request| Bundle::encode(&signed, &vec![("r".repeat(request), vec![7]); count]).split_off(4);
    assert_eq!(Bundle::decode(&encode(4, 6144)).unwrap().answers, vec![(vec![b'r'; 6144], vec![7]); 4]);
    let decode = |bytes: &[u8]| Bundle::decode(bytes).map(drop);
    assert_invalid(decode(&encode(5, 1)), "left over");
    assert_invalid(decode(&encode(1, 6145)), "over its limit");
    for (claimed, because) in [(64 << 20, "ends too soon"), ((64 << 20) + 1, "over its limit")] {
        let mut bytes = [encode(0, 0), vec![0]].concat();
        put_number(&mut bytes, claimed);
        assert_invalid(decode(&bytes), because);
    }
}

#[test]
fn a_reply_for_a_record_may_exceed_the_length_that_it_states_by_a_web_page() {
    let cases: [(&[u8], _); 5] = [
        (b"VSR\x01\x80\x01", 128 + 262_144),
        (b"VSR\x01\xff\xff\xff\xff\x7f", 262_144),
        (b"VSR\x01", 262_144),
        (b"<html>", 262_144),
        (b"VSB\x01", usize::MAX),
    ];
    for (start, limit) in cases {
        assert_eq!(record_limit(start), limit, "{start:?}");
    }
}
