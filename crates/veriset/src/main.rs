//! The `veriset` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(veriset::cli::main(std::env::args_os()))
}
