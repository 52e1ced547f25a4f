//! Credentials and keys stay out of messages, of other people's reach, and of what a killed process leaves.

use super::*;

#[test]
fn a_secret_in_place_of_a_name_is_not_repeated() {
    let sandbox = clubs();
    let credential = String::from_utf8(sandbox.read("alice.chess")).unwrap();
    let secret = credential.trim().rsplit(' ').next().unwrap();
    for text in [&credential[..], secret] {
        for line in [
            "meet @ --stdio",
            "meet alice.chess --stdio --revoked @",
            "group new @",
            "group invite @ dave -o dave",
            "group invite chess dave -o @",
            "group renew chess -o @",
        ] {
            let arguments: Vec<_> = line.split(' ').map(|word| if word == "@" { text } else { word }).collect();
            let ran = Ran::of(&mut sandbox.command(&arguments), b"").exits(2).says("in place of a name");
            assert!(!ran.stderr.contains(&secret[100..120]), "{line}");
        }
    }
}

#[test]
fn a_credential_can_come_from_a_variable() {
    let sandbox = clubs();
    let script = "mkfifo there back; veriset meet bob.chess --stdio < there > back &
        CHESS=$(cat alice.chess) veriset meet env:CHESS --stdio > there < back";
    sandbox.shell(script).exits(0).says("peer: bob");
    sandbox.run("meet env:VERISET_UNSET --stdio").exits(2).says("not set");
}

#[test]
fn what_a_killed_run_left_is_gone_after_the_next() {
    let sandbox = clubs();
    std::fs::create_dir(sandbox.path("new")).unwrap();
    for (folder, next, code) in [
        ("chess", "group renew chess -o list", 0),
        ("new", "group new new --suite 112", 0),
        (".", "group invite chess dave -o dave", 0),
        (".", "meet alice.chess --stdio", 5),
    ] {
        let left = format!("{folder}/.veriset-partial-abc123");
        sandbox.write(&left, sandbox.read("chess/key"));
        sandbox.run(next).exits(code);
        assert!(!sandbox.path(&left).exists(), "{next}");
    }
}

#[test]
#[cfg(unix)]
fn only_the_owner_reads_a_groups_files_and_the_kept_lists() {
    let script = "umask 022; mkdir chess; veriset group new chess --suite 112 > /dev/null
        veriset group invite chess alice -o alice > /dev/null; veriset group revoke chess bob -o list > /dev/null
        veriset meet alice --stdio --revoked list > /dev/null || test $? = 5
        find chess state -type f ! -name lock -perm /077";
    assert_eq!(Sandbox::new().shell(script).exits(0).stdout, "");
}
