//! The requests and bytes of `get`, `list`, `audit` and `mirror`, as nginx counts them.

use std::fs;
use std::io::{Read, Write};
use std::net::TcpStream;

use harness::{row, table, verdict};
use veriset::dictionary::Client;

use crate::programs;
use crate::{KEYS, Site, key};

const VERSIONS: u64 = 10_000;
const LOOKUPS: u64 = 200;

pub fn run(site: &Site) {
    let nginx = programs::nginx(site);
    let client =
        |state: &str| Client::new(format!("{}/store", nginx.url), &site.trust).unwrap().state_folder(site.path(state));
    // Requests, and bytes in both directions with the headers.
    let count = |work: &dyn Fn()| {
        fs::write(site.path("traffic.log"), "").unwrap();
        work();
        // nginx logs a request after it has answered, but before it turns to the next.
        let mut next = TcpStream::connect(nginx.url.trim_start_matches("http://")).unwrap();
        next.write_all(b"GET /none HTTP/1.0\r\n\r\n").and_then(|()| next.read_to_end(&mut Vec::new())).unwrap();
        let log = fs::read_to_string(site.path("traffic.log")).unwrap();
        (log.lines().count(), log.split_whitespace().map(|bytes| bytes.parse::<usize>().unwrap()).sum::<usize>())
    };
    let get = |state: &str, i: u64| {
        // Every other key is absent.
        let keys = [key(i * 4999 + i % 2 * KEYS)];
        let answer = client(state).open_for(None, &keys).unwrap().get(&keys[0]).unwrap();
        assert_eq!(answer.value().is_none(), i % 2 == 1);
    };
    let report = |name: &str, (requests, bytes): (usize, usize), target: &str, met: bool| {
        let verdict = if target.is_empty() { "" } else { verdict(met) };
        row(&[&name, &requests, &format!("{:.1}", bytes as f64 / 1024.0), &target, &verdict]);
    };
    let cold_gets = |version: u64| {
        let costs = (0..LOOKUPS).map(|i| count(&|| get(&format!("clients/{version}-{i}"), i)));
        let worst = costs.fold((0, 0), |worst, cost| (cost.0.max(worst.0), cost.1.max(worst.1)));
        let name = format!("Cold `get` at version {version}, the worst of {LOOKUPS}");
        report(&name, worst, "8 requests, 64 KiB", worst.0 <= 8 && worst.1 <= 64 << 10);
    };
    let mirror = || drop(client("mirror").mirror(site.path("copy"), |_| Ok(())).unwrap());

    table("Traffic from nginx", &["Work", "Requests", "KiB", "Target", ""]);
    cold_gets(1);
    let list =
        || assert_eq!(client("list").newest().unwrap().range(b"", None).map(Result::unwrap).count() as u64, KEYS);
    report("`list` of every key", count(&list), "", true);
    report("`audit`", count(&|| drop(client("audit").audit(|_| Ok(())).unwrap())), "", true);
    report("First `mirror`", count(&mirror), "", true);
    let mut version = site.publish(0..10, 2);
    let cost = count(&mirror);
    report("`mirror` after a ten-key change", cost, "256 KiB", cost.1 <= 256 << 10);

    while version < VERSIONS {
        version = site.publish(version * 10..version * 10 + 1, 2);
    }
    cold_gets(VERSIONS);
    report("`get` at that version by a client that last saw version 1", count(&|| get("clients/1-0", 0)), "", true);
}
