//! JSON arrays and JSON Lines.

use std::collections::BTreeSet;

use crate::*;

#[test]
fn json_keeps_its_own_types() {
    let values = [
        "null",
        "\"NULL\"",
        "\"\"",
        "\"1\"",
        "1",
        "1.0",
        "true",
        "\"true\"",
        "[1]",
        "\"[1]\"",
        "9007199254740992",
        "9007199254740993",
    ];
    let all = values.iter().map(|value| format!("{{\"a\":{value}}}")).chain(["{}".to_owned()]);
    assert_eq!(all.map(|text| elements("f.jsonl", text, "")).collect::<BTreeSet<_>>().len(), values.len() + 1);
}

#[test]
fn layout_order_and_escapes_do_not_count() {
    let clean = r#"{"a":1,"b":{"x":[null,"é😀/\n\u0001"],"y":{}}} {"a":2}"#;
    for text in [
        clean,
        r#"{ "b": {"y": { }, "\u0078": [ null, "\u00e9\ud83d\ude00\/\u000a\u0001" ]}, " A": 1 }{"a":2}"#,
        "\n[ {\"a\":1,\n\"b\":{\"x\":[null,\"é😀/\\n\\u0001\"],\"y\":{}}} ,\n\n{\"a\":2} ]\n\n",
        "{\n\"a\":1,\"b\":{\"x\":[null,\"é😀/\\n\\u0001\"],\"y\":{}}\n}\n{\n\"a\":2\n}\n",
    ] {
        assert_eq!(rows("f.json", text, ""), clean);
        assert_eq!(rows("f.jsonl", text, ""), clean);
    }
    assert_eq!(rows("f.json", " [ ] ", "") + &rows("f.jsonl", "", ""), "");
}

#[test]
fn nested_json_has_the_shortest_escapes_and_the_order_of_escaped_names() {
    let text = r#"{"v":{"\u000A":"\u001F\u0010\u000F\u0008\u000C\u000D\u0009\u0022\u005C\u007E","a b":1,"a":2,"A":3}}"#;
    assert_eq!(rows("f.json", text, ""), r#"{"v":{"A":3,"\n":"\u001f\u0010\u000f\b\f\r\t\"\\~","a":2,"a b":1}}"#);
}

#[test]
fn a_missing_field_is_null_only_if_it_is_chosen() {
    let text = "{\"a\":1,\"c\":0}\n{\"b\":2}\n";
    assert_eq!(rows("f.jsonl", text, "type=a=integer"), r#"{"a":1,"c":0} {"b":2}"#);
    assert_eq!(rows("f.jsonl", text, "columns=a,b"), r#"{"a":1,"b":null} {"a":null,"b":2}"#);
    refused("f.jsonl", text, "columns=a,z", &["no column \"z\""]);
    refused("f.jsonl", text, "type=z=date", &["no column \"z\""]);
}

#[test]
fn declared_types_join_json_and_csv() {
    let words = "null= type=n=integer type=d=decimal type=f=float type=b=boolean type=t=timestamp type=s=text";
    let json = r#"{"n":"007","d":1.50,"f":NaN,"b":true,"t":"2024-03-01 07:00:00+01","s":12,"z":null}"#;
    let csv = "n,d,f,b,t,s,z\n7,1.5,nan,t,2024-03-01T06:00:00Z,12,\n";
    assert_eq!(elements("f.jsonl", json, words), elements("f.csv", csv, words));
    assert!(notes("f.jsonl", json, "skip-rows=1").contains("does not apply"));
}

#[test]
fn broken_json_is_refused_with_its_line() {
    for row in [
        r#"{"a":1,"a":1}"#,
        r#"{"a":1,"A":2}"#,
        r#"{"a":{"x":1,"\u0078":2}}"#,
        r#"{"a":01}"#,
        r#"{"a":1.}"#,
        r#"{"a":+1}"#,
        r#"{"a":1e}"#,
        r#"{"a":1,}"#,
        r#"{"a" 1}"#,
        r#"{a:1}"#,
        r#"{"a":nul}"#,
        r#"{"a":"\ud800"}"#,
        r#"{"a":"\x"}"#,
        "{\"a\":\"\t\"}",
        r#"{"a":[1,]}"#,
        r#"{"a":[NaN]}"#,
        r#"{"a":"x"#,
        r#"{"a":1"#,
        "7",
        "[]",
        r#"{"a":1} x"#,
    ] {
        refused("f.jsonl", format!("{{}}\n{row}\n{{}}\n"), "", &["f.jsonl: line 2"]);
        refused("f.json", format!("[{{}},\n{row}]"), "", &["f.json: line 2"]);
    }
    for text in ["[", "[{}", "[{},", "[{},]", "[{}{}]", "[{}]]", "[{}][{}]", "[,{}]"] {
        refused("f.json", text, "", &["JSON"]);
    }
}
