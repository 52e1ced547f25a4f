//! No version undoes a revocation. OpenSSL makes the lists.

use crate::common::{Ran, Sandbox};

/// `list NAME SCOPE AGE SERIAL[:YYMMDD]...` writes NAME.crl, which is AGE hours old. A scope is `all`, `users`, `cas`, or
/// one of the parts `a` and `b`. `lost.pem` has the serial 77, and is in part `a`.
const AUTHORITY: &str = r#"
printf '[req]\ndistinguished_name=all\n[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=default\n[all]\n' > cnf
printf '[users]\nissuingDistributionPoint=critical,onlyuser:true\n[cas]\nissuingDistributionPoint=critical,onlyCA:true\n' >> cnf
for part in a b; do printf "[$part]\nissuingDistributionPoint=critical,fullname:URI:urn:$part\n" >> cnf; done
printf '[leaf]\ncrlDistributionPoints=URI:urn:a\n' >> cnf
export OPENSSL_CONF=cnf
for ca in ca other; do openssl req -x509 -newkey ed25519 -nodes -keyout $ca.key -subj /CN=CA -out $ca.pem; done
openssl req -x509 -key ca.key -subj /CN=lost -CA ca.pem -CAkey ca.key -set_serial 0x77 -extensions leaf -out lost.pem
now=$(date +%s) ca=ca
list() {
  for entry in "${@:4}"; do
    [[ $entry == *:* ]] || entry+=:240301
    printf 'R\t491231000000Z\t%s000000Z\t%s\tunknown\t/CN=%s\n' "${entry#*:}" "${entry%:*}" "$entry"
  done > index
  made=$(date -u -d "@$((now - $3 * 3600))" +%Y%m%d%H%M%SZ)
  openssl ca -gencrl -cert $ca.pem -keyfile $ca.key -crldays 7 -crlexts "$2" -crl_lastupdate "$made" -out "$1.crl"
}
veriset init store --secret key > trust
"#;

struct Authority(Sandbox);

impl Authority {
    fn with(lists: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.shell(&format!("{AUTHORITY}{lists}")).exits(0);
        Self(sandbox)
    }

    fn publish(&self, arguments: &str) -> Ran {
        let issuer = if arguments.contains("foreign") { "other" } else { "ca" };
        self.0.run(&format!("publish store {arguments} --format crl --issuer {issuer}.pem --secret key"))
    }

    fn ask(&self) -> Ran {
        self.0.run("revoked store lost.pem --trust trust")
    }
}

#[test]
fn another_issuer_a_dropped_scope_and_an_older_list_are_refused() {
    let ca = Authority::with(
        "list a a 5 77; list before a 9; list b b 1; list old all 9; list tied all 5; list users users 1; \
         ca=other; list foreign a 1",
    );
    ca.publish("a.crl").exits(0);
    for (lists, cause) in [
        ("foreign.crl", "another issuer"),
        ("b.crl", "urn:a"),
        ("users.crl", "dropped"),
        ("old.crl", "older"),
        ("tied.crl", "no newer"),
        ("a.crl old.crl", "older"),
        ("before.crl b.crl", "older"),
        ("before.crl --reshape", "older"),
        ("old.crl --reshape", "older"),
    ] {
        ca.publish(lists).exits(2).says(cause);
        ca.ask().exits(1);
    }
}

#[test]
fn an_issuer_may_add_parts_join_them_and_release_a_serial() {
    let ca = Authority::with(
        "list a a 5 77; list b b 9; list whole all 4 77; list users users 3 77; list cas cas 3; list last all 2",
    );
    for lists in ["a.crl", "a.crl", "a.crl b.crl", "whole.crl", "users.crl cas.crl"] {
        ca.publish(lists).exits(0);
        ca.ask().exits(1);
    }
    ca.publish("last.crl").exits(0);
    ca.ask().exits(0);
}

#[test]
fn a_list_of_the_same_second_may_only_add_serials() {
    let ca = Authority::with("list before all 1; list after all 1 77");
    ca.publish("before.crl").exits(0);
    ca.publish("after.crl").exits(0);
    ca.publish("before.crl").exits(2).says("1 fewer");
    ca.0.run("revert store 1 --secret key").exits(2);
    ca.publish("after.crl before.crl").exits(0);
    ca.ask().exits(1);
}

#[test]
fn no_detour_leads_back_to_an_older_list() {
    let ca = Authority::with(
        "list before all 9; list after all 5 77; echo x > lines; : > empty; ca=other; list foreign all 1",
    );
    ca.publish("before.crl").exits(0);
    ca.publish("after.crl").exits(0);
    for command in
        ["revert store 1", "revert store 0", "publish store empty --allow-empty", "publish store lines --merge"]
    {
        ca.0.run(&format!("{command} --secret key")).exits(2);
    }
    ca.publish("foreign.crl").exits(2).says("--reshape");
    ca.publish("foreign.crl --reshape").exits(0);
    ca.ask().exits(5);
    ca.publish("before.crl --reshape").exits(2).says("older");
    ca.0.run("publish store lines --secret key --reshape").exits(0);
    ca.publish("before.crl --reshape").exits(2).says("older");
    ca.0.run("revert store 1 --secret key").exits(2).says("older");
    ca.0.run("revert store 2 --secret key").exits(0);
    ca.ask().exits(1);
}

#[test]
fn of_two_revocations_the_earlier_counts_under_any_option() {
    let ca = Authority::with("list whole all 1 77:240305; list a a 1 77:240302");
    for option in ["", "--duplicates all", "--duplicates last"] {
        ca.publish(&format!("whole.crl a.crl {option}")).exits(0);
        assert!(ca.ask().exits(1).stdout.contains("revoked on 2024-03-02"));
    }
}

#[test]
fn a_lookup_takes_any_spelling_of_a_serial() {
    let ca = Authority::with("list whole all 1 0A1B");
    ca.publish("whole.crl").exits(0);
    for serial in ["0A1B", "0a:1b", "a1b", "0x0a1b", "00:0A:1B"] {
        ca.0.run(&format!("get store {serial} --proof proof --trust trust")).exits(0);
        ca.0.run(&format!("verify proof {serial} --trust trust")).exits(0);
        assert_eq!(ca.0.run(&format!("history store {serial} --trust trust --json")).exits(0).json().len(), 1);
    }
    assert!(ca.0.run("list store --prefix 0a --trust trust").exits(0).stdout.starts_with("0A1B"));
    ca.0.run("get store 0a:1c --trust trust").exits(1);
    ca.0.run("get store lost.pem --trust trust").exits(2).says("serial");
}

#[test]
fn an_overdue_list_proves_no_absence() {
    let ca = Authority::with(
        "list a a 1; list b b 1; openssl ca -gencrl -cert ca.pem -keyfile ca.key -crlexts b \
         -crl_lastupdate 20240301000000Z -crl_nextupdate 20240308000000Z -out overdue.crl",
    );
    ca.publish("a.crl overdue.crl").exits(0);
    ca.0.run("get store 77 --allow-stale --proof proof --trust trust").exits(1);
    for command in ["get store 77", "verify proof 77", "list store"] {
        ca.0.run(&format!("{command} --trust trust")).exits(4);
    }
    // The certificate's own list is current.
    ca.ask().exits(0);
    ca.publish("a.crl b.crl").exits(0);
    ca.0.run("get store 77 --trust trust").exits(1);
}

#[test]
fn an_overdue_list_answers_only_a_reader_who_allows_it() {
    let ca = Authority::with(
        "list unused a 1 77; openssl ca -gencrl -cert ca.pem -keyfile ca.key \
         -crl_lastupdate 20240301000000Z -crl_nextupdate 20240308000000Z -out overdue.crl",
    );
    ca.publish("overdue.crl").exits(0);
    ca.ask().exits(4);
    ca.0.run("revoked store lost.pem --allow-stale --trust trust").exits(1);
}

#[test]
fn the_guide_runs() {
    let guide = include_str!("../../../../docs/guides/revocation.md");
    let printed = Sandbox::new().shell(&crate::blocks(guide, "```sh")).exits(0).stdout;
    assert!(
        ["kept.pem: not revoked", "lost.pem: revoked on", "exit 1"].iter().all(|line| printed.contains(line)),
        "{printed}"
    );
}
