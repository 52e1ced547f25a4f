//! The times at which a list's word holds. `revocation/make.sh` wrote the files.

use std::time::{Duration, UNIX_EPOCH};

use veriset::dictionary::{Client, Trust};
use veriset::records::{Certificate, Revocation, revocation};

use crate::published;

const FILES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lists/revocation");
const DAY: Duration = Duration::from_secs(86_400);
const SECOND: Duration = Duration::from_secs(1);

#[test]
fn a_list_speaks_from_five_minutes_before_it_is_made_until_the_next_is_due() {
    let sandbox = published(&format!("cp '{FILES}'/*.* .; mv list.crl list"), "--issuer ca.pem");
    let trust: Trust = String::from_utf8(sandbox.read("trust")).unwrap().trim().parse().unwrap();
    let client = Client::new(sandbox.path("store"), &trust).unwrap().state_folder(sandbox.path("seen"));
    let version = client.newest().unwrap();
    let ask = |name: &str, now| revocation(&version, &Certificate::all(&sandbox.read(name)).unwrap()[0], now).unwrap();
    let made = UNIX_EPOCH + 19_784 * DAY;
    let (earliest, due) = (made - 300 * SECOND, made + 7 * DAY);

    for now in [earliest, made, due] {
        assert!(matches!(ask("revoked.pem", now),
            Revocation::Revoked { date, reason, as_of, .. } if (date, &*reason, as_of) == (made - DAY, "superseded", made)));
        // One expires as the list is made, and the other a second before.
        assert!(matches!(ask("expiring.pem", now),
            Revocation::NotRevoked { as_of, until, .. } if (as_of, until) == (made, Some(due))));
        assert!(matches!(ask("expired.pem", now), Revocation::NotCovered { cause, .. } if cause.contains("expired")));
    }
    for (name, is_listed) in [("revoked.pem", true), ("expiring.pem", false)] {
        assert!(
            matches!(ask(name, earliest - SECOND), Revocation::NotCovered { cause, .. } if cause.contains("future"))
        );
        assert!(matches!(ask(name, due + SECOND),
            Revocation::Stale { since, listed, .. } if (since, listed) == (due, is_listed)));
    }
}

/// `repeated/list.crl` names the serial 77 twice. The first release published it to `store` with `--duplicates all`.
#[test]
fn of_a_repeated_serial_the_earlier_revocation_counts_in_a_new_store_and_an_old_one() {
    let sandbox = published(&format!("cp -r '{FILES}/repeated' old; cp old/list.crl list"), "--issuer old/ca.pem");
    for folder in [".", "old"] {
        let ran = sandbox.run(&format!("revoked {folder}/store old/lost.pem --trust {folder}/trust")).exits(1);
        assert_eq!(ran.stdout, "old/lost.pem: revoked on 2024-03-02T00:00:00Z (keyCompromise)\n");
    }
}

#[test]
fn a_listed_serial_is_revoked_whatever_its_scope_and_however_long_ago() {
    let script = r"new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 9'
        $new -subj /CN=ca -keyout ca.key -out ca.pem
        $new -subj /CN=ca -keyout twin.key -out twin.pem -set_serial 77
        for serial in 77 78; do $new -subj /CN=leaf -keyout leaf.key -out $serial.pem -CA ca.pem -CAkey ca.key -set_serial $serial; done
        printf 'R\t491231000000Z\t500102000000Z,superseded\t4D\tunknown\t/CN=leaf\n' > index
        printf '[ca]\ndefault_ca=own\n[own]\ndatabase=index\ndefault_md=sha256\n[shard]\n' > ca.cnf
        printf 'issuingDistributionPoint=critical,@point\n[point]\nfullname=URI:http://example.org/1.crl\n' >> ca.cnf
        openssl ca -config ca.cnf -cert ca.pem -keyfile ca.key -gencrl -crldays 1 -crlexts shard -out list";
    let sandbox = published(script, "--format crl --issuer ca.pem");
    let ask = |name: &str| sandbox.run(&format!("revoked store {name} --trust trust"));
    assert_eq!(ask("77.pem").exits(1).stdout, "77.pem: revoked on 1950-01-02T00:00:00Z (superseded)\n");
    assert_eq!(ask("77.pem --json").exits(1).json()[0]["date"], "1950-01-02T00:00:00Z");
    ["78.pem", "twin.pem"].into_iter().for_each(|name| _ = ask(name).exits(5));
}
