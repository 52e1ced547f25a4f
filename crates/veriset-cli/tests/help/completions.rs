//! `veriset completions`.

use crate::commands;
use crate::common::Sandbox;

/// What bash offers for the last word of `line`.
fn offers(sandbox: &Sandbox, line: &str) -> Vec<String> {
    let script = format!(
        r#"source ./veriset.bash
        read -r -a registered <<< "$(complete -p veriset | sed 's/.* -F //')"
        COMP_WORDS=({line}) COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
        "${{registered[0]}}" veriset "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"
        printf '%s\n' "${{COMPREPLY[@]}}""#
    );
    sandbox.shell(&script).exits(0).stdout.lines().map(str::to_owned).collect()
}

#[test]
fn bash_completes_commands_flags_and_values() {
    let sandbox = Sandbox::new();
    sandbox.shell("veriset completions bash > veriset.bash").exits(0);
    assert_eq!(offers(&sandbox, "veriset pub"), ["publish"]);
    assert_eq!(offers(&sandbox, "veriset get --max"), ["--max-age"]);
    assert_eq!(offers(&sandbox, "veriset acc prove --comp"), ["--compact"]);
    assert_eq!(offers(&sandbox, "veriset digest --format par"), ["parquet"]);
    for command in &commands()[1..] {
        assert!(offers(&sandbox, command).iter().any(|offer| command.ends_with(&format!(" {offer}"))), "{command}");
    }
}

#[test]
fn each_shell_has_a_script_and_no_other() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        let script = sandbox.run(&format!("completions {shell}")).exits(0).stdout;
        assert!(script.contains("idle-timeout") && script.contains("subset-limit"), "{shell}");
        let object = sandbox.run(&format!("completions {shell} --json")).exits(0).json().remove(0);
        assert_eq!(object["script"].as_str().unwrap().trim_end(), script.trim_end());
    }
    sandbox.run("completions csh").exits(2).says("bash");
    sandbox.shell("veriset completions bash > /dev/full").exits(5).says("standard output");
}
