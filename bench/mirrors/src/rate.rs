//! Proofs from `serve` against a 1 KB file from nginx, under wrk.

use std::fs;

use harness::{row, table, verdict};

use crate::programs::{self, pinned};
use crate::{KEYS, Site, key};

const SECONDS: &str = "3s";
const ROUNDS: usize = 3;
const CONNECTIONS: &str = "1000";

#[derive(Clone, Copy, Default)]
struct Load {
    /// The best round's.
    rate: f64,
    requests: u64,
    bytes: u64,
    errors: u64,
}

pub fn run(site: &Site) {
    fs::write(site.path("file"), [b'x'; 1000]).unwrap();
    fs::write(site.path("keys"), (0..KEYS).step_by(5).map(|i| key(i) + "\n").collect::<String>()).unwrap();
    let (nginx, server) = (programs::nginx(site), programs::veriset(site));
    let sides = [
        ("nginx, a 1 KB file", &nginx.url, None),
        ("`/v1/versions/1/key`", &server.url, Some("wrk.format(nil, '/v1/versions/1/key?key=' .. key)")),
        ("`/v1/proof`, with the signed head", &server.url, Some("wrk.format(nil, '/v1/proof?key=' .. key)")),
        (
            "`/latest` with a plan, as `get` asks",
            &server.url,
            Some("wrk.format(nil, '/latest', { ['Veriset-Plan'] = 'v=1&known=1&ask=key&key=' .. key })"),
        ),
    ];
    let (mut loads, mut memory) = ([Load::default(); 4], Vec::new());
    for _ in 0..ROUNDS {
        sides.iter().zip(&mut loads).for_each(|((_, url, request), load)| load.add_round(site, url, *request));
        memory.push(server.memory());
    }

    table(
        "Requests a second at 1,000 connections",
        &["Request", "A second", "Reply, bytes", "Errors", "Of nginx", "Target: 0.4, no errors"],
    );
    for (i, ((name, ..), load)) in sides.iter().zip(&loads).enumerate() {
        let ratio = load.rate / loads[0].rate;
        let met = if i == 0 { "" } else { verdict(ratio >= 0.4 && load.errors == 0) };
        row(&[
            name,
            &format!("{:.0}", load.rate),
            &(load.bytes / load.requests),
            &load.errors,
            &format!("{ratio:.2}"),
            &met,
        ]);
    }
    table(
        "The server's memory",
        &["After each round, MiB", "Proofs served", "Last over first", "Target: flat, within 1.1"],
    );
    let (growth, served) = (memory[ROUNDS - 1] / memory[0], loads[1..].iter().map(|load| load.requests).sum::<u64>());
    let figures: Vec<_> = memory.iter().map(|size| format!("{size:.1}")).collect();
    row(&[&figures.join(", "), &served, &format!("{growth:.2}"), &verdict(growth <= 1.1)]);
}

impl Load {
    /// `request` makes one for each key. Without it wrk repeats one request, which spares it a call into Lua.
    fn add_round(&mut self, site: &Site, url: &str, request: Option<&str>) {
        let mut script = String::from(
            "function done(s) local e = s.errors
                print(s.duration, s.requests, s.bytes, e.connect + e.read + e.write + e.status + e.timeout) end\n",
        );
        if let Some(request) = request {
            script += &format!(
                "local requests, at = {{}}, 0
                function init() for key in io.lines('keys') do requests[#requests + 1] = {request} end end
                function request() at = at % #requests + 1; return requests[at] end"
            );
        }
        fs::write(site.path("load.lua"), script).unwrap();
        let mut wrk = pinned(1, "wrk");
        wrk.current_dir(site.path("")).args(["-t1", "-c", CONNECTIONS, "-d", SECONDS, "-s", "load.lua"]);
        let printed = String::from_utf8(wrk.arg(format!("{url}/file")).output().unwrap().stdout).unwrap();
        let figures = printed.lines().last().expect("this benchmark needs wrk").split('\t').map(|n| n.parse().unwrap());
        let [microseconds, requests, bytes, errors]: [u64; 4] = figures.collect::<Vec<_>>().try_into().unwrap();
        self.rate = self.rate.max(requests as f64 / microseconds as f64 * 1e6);
        self.requests += requests;
        self.bytes += bytes;
        self.errors += errors;
    }
}
