//! The `veriset` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(veriset_cli::main(std::env::args_os()))
}
