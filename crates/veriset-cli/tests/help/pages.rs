//! `veriset man`.

use crate::common::Sandbox;
use crate::{commands, example, help};

/// A page with the escapes of roff undone.
fn page(sandbox: &Sandbox, command: &str) -> String {
    let source = String::from_utf8(sandbox.read(&format!("man/man1/{}.1", command.replace(' ', "-")))).unwrap();
    let escapes = [(r"\fB", ""), (r"\fI", ""), (r"\fR", ""), (r"\-", "-"), (r"\*(Aq", "'"), (r"\\", r"\")];
    escapes.into_iter().fold(source, |text, (escape, plain)| text.replace(escape, plain))
}

#[test]
fn every_command_has_a_page_with_its_options_and_its_example() {
    let (sandbox, commands) = (Sandbox::new(), commands());
    let written = sandbox.run("man man/man1 --json").exits(0).json();
    assert_eq!(written[0]["file"], "man/man1/veriset.1");
    assert_eq!((written.len(), sandbox.path("man/man1").read_dir().unwrap().count()), (commands.len(), commands.len()));
    for command in commands {
        let (page, help) = (page(&sandbox, &command), help(&sandbox, &command, "--help", 110));
        let flags = help.lines().filter_map(|line| line.strip_prefix("      --")?.split(' ').next());
        for part in flags.map(|flag| format!("--{flag}")).chain([example(&help)]) {
            assert!(page.contains(&part), "{part} is not in: {page}");
        }
        assert!(page.contains("\n5\nNo answer") && page.contains("\n.SH ENVIRONMENT\n"), "{page}");
        assert_eq!(
            page.contains("\nVERISET_TRUST\n"),
            help.contains("VERISET_TRUST") || command == "veriset",
            "{page}"
        );
    }
    for (command, remembers) in [("get", true), ("publish", true), ("meet", true), ("digest", false)] {
        assert_eq!(page(&sandbox, &format!("veriset {command}")).contains("VERISET_STATE_DIR"), remembers, "{command}");
    }
}

#[test]
fn the_first_page_has_the_exit_codes_and_variables_of_the_docs() {
    let sandbox = Sandbox::new();
    sandbox.run("man man/man1").exits(0);
    let (page, docs) = (page(&sandbox, "veriset"), include_str!("../../../../docs/cli.md"));
    let table = |header: &'static str| {
        let rows = docs.split_once(header).unwrap().1.lines().skip(2).take_while(|line| !line.is_empty());
        rows.map(|row| row.trim_matches(['|', ' ']).split_once(" | ").unwrap()).collect::<Vec<_>>()
    };
    let (codes, variables) = (table("| Exit | Meaning |"), table("| Variable | Use |"));
    assert!(codes.len() == 6 && variables.len() > 5);
    for (code, meaning) in codes {
        assert!(page.contains(&format!("\n{code}\n{meaning}\n")), "{code}");
    }
    for (names, _) in variables {
        assert!(page.contains(&format!("\n{}\n", names.replace('`', ""))), "{names}");
    }
}

#[test]
fn pages_are_replaced_but_a_file_is_no_folder() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir pages; echo old > pages/veriset.1; veriset man pages").exits(0);
    assert!(sandbox.read("pages/veriset.1").starts_with(b".TH VERISET 1 "));
    sandbox.run("man pages/veriset.1").exits(2).says("pages/veriset.1");
}
