//! `audit`, `mirror` and `serve`, under every scheme.

use std::fs;

use crate::stores::{TRUST, expect, publish, schemes, store};

#[test]
fn the_accumulators_are_audited_and_mirrored_in_steps() {
    for scheme in schemes().into_iter().filter(|scheme| scheme.starts_with("acc")) {
        let sandbox = store(&scheme);
        sandbox.run(&format!("mirror store copy {TRUST}")).exits(0);
        publish(&sandbox, "old.key", "smtp,25\nssh,2222");
        sandbox.run("refresh store --secret old.key --valid-for 7d").exits(0);
        sandbox.run(&format!("mirror store copy {TRUST}")).exits(0);
        sandbox.run(&format!("audit copy {TRUST}")).exits(0);
        expect(&sandbox, "copy", "ssh", Some("2222"));
        expect(&sandbox, "copy", "ftp --at 1", Some("21"));
    }
}

#[test]
fn a_damaged_or_missing_signature_fails_the_audit_and_is_not_copied() {
    for scheme in ["tuple", "tuple-spec-lw", "acc:bits=2048,witnesses=author"] {
        let (sandbox, name) = (store(scheme), "store/segments/1.signatures");
        let mut signatures = sandbox.read(name);
        fs::remove_file(sandbox.path(name)).unwrap();
        sandbox.run(&format!("audit store {TRUST}")).exits(5).says("1.signatures");
        *signatures.last_mut().unwrap() ^= 1;
        sandbox.write(name, signatures);
        sandbox.run(&format!("audit store {TRUST}")).exits(3);
        sandbox.run(&format!("mirror store copy {TRUST}")).exits(3);
        assert!(!sandbox.path("copy/heads/1").exists());
    }
}

#[cfg(all(feature = "http", feature = "serve"))]
mod served {
    use std::io::{BufRead, BufReader};
    use std::process::{Child, Stdio};

    use super::*;
    use crate::common::Sandbox;

    struct Server {
        child: Child,
        url: String,
    }

    impl Server {
        fn start(sandbox: &Sandbox) -> Self {
            let mut command = sandbox.command(&["serve", "store", "--listen", "127.0.0.1:0"]);
            let mut server = Self { child: command.stdout(Stdio::piped()).spawn().unwrap(), url: String::new() };
            let line = BufReader::new(server.child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            server.url = line.strip_prefix("listening on ").unwrap().into();
            server
        }
    }

    impl Drop for Server {
        fn drop(&mut self) {
            let _ = (self.child.kill(), self.child.wait());
        }
    }

    #[test]
    fn every_scheme_is_served_through_new_versions_a_rotation_and_a_restart() {
        for scheme in schemes() {
            let sandbox = store(&scheme);
            let server = Server::start(&sandbox);
            expect(&sandbox, &server.url, "ssh", Some("22"));
            let rotated = sandbox.run("rotate store --secret old.key --new-secret new.key").exits(0);
            sandbox.write("new-trust.txt", rotated.stdout);
            publish(&sandbox, "new.key", "smtp,25\nssh,2222");
            // A server that is slow to check a version goes on offering the one before.
            let caught_up = |_| sandbox.run(&format!("get {} ssh {TRUST}", server.url)).exits(0).stdout == "2222\n";
            assert!((0..100).any(caught_up), "{scheme}");
            drop(server);

            let server = Server::start(&sandbox);
            expect(&sandbox, &server.url, "ftp", None);
            expect(&sandbox, &server.url, "ftp --at 1", Some("21"));
            let under_new_line = sandbox.run(&format!("get {} ftp --at 1 --trust new-trust.txt", server.url));
            assert_eq!(under_new_line.exits(0).stdout, "21\n");
            sandbox.run(&format!("mirror {} copy {TRUST}", server.url)).exits(0);
            expect(&sandbox, "copy", "ssh --at 2", Some("22"));
            sandbox.run(&format!("list {} {TRUST}", server.url)).exits(if scheme == "paged" { 0 } else { 2 });
        }
    }

    #[test]
    fn a_server_does_not_offer_a_version_whose_update_is_bad() {
        let (sandbox, name) = (store("tuple-ss"), "store/segments/2.signatures");
        let server = Server::start(&sandbox);
        // The version is made in a copy, so that the server never sees it undamaged.
        sandbox.shell("cp -r store held").exits(0);
        sandbox.write("more.csv", "name,port\nssh,2222\n");
        sandbox.run("publish held more.csv --key name --value port --secret old.key").exits(0);
        let mut signatures = sandbox.read("held/segments/2.signatures");
        signatures[4] ^= 1;
        sandbox.write(name, signatures);
        sandbox.shell("for f in held/segments/*; do [ -e store/${f#held/} ] || cp $f store/segments; done; cp held/heads/2 store/heads").exits(0);
        let ran = sandbox.shell(&format!("VERISET_STATE_DIR=client veriset get {} ssh {TRUST}", server.url)).exits(0);
        assert_eq!(ran.stdout, "22\n");
    }
}
