//! The end of each command's help: remarks, if it has any, and then an example.

use clap::Command;
use clap::builder::Resettable;

/// A command's `after_help`, taken apart.
pub(crate) struct Ending {
    /// One line for each paragraph, and for each line that was indented.
    pub(crate) remarks: String,
    /// Indented lines for a shell.
    pub(crate) example: String,
}

impl Ending {
    pub(crate) fn of(command: &Command) -> Self {
        let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
        let (before, example) = text.split_once("Example:\n").unwrap_or((&text, ""));
        let mut remarks = String::new();
        for paragraph in before.trim_end().split("\n\n") {
            for (number, line) in paragraph.lines().enumerate() {
                remarks += match number {
                    0 => "\n\n",
                    _ if line.starts_with(' ') => "\n",
                    _ => " ",
                };
                remarks += line;
            }
        }
        Self { remarks: remarks.trim_start().to_owned(), example: example.to_owned() }
    }
}

/// Makes the remarks follow the terminal's width, but not the examples, which would no longer run if they were wrapped.
pub(crate) fn lay_out(command: Command) -> Command {
    // This is clap's own template. It wraps what it fills in, and leaves the rest as it is.
    const USUAL: &str = "{about-with-newline}\n{usage-heading} {usage}\n\n{all-args}{after-help}";
    let Ending { remarks, example } = Ending::of(&command);
    let command = if remarks.is_empty() { command.after_help(Resettable::Reset) } else { command.after_help(remarks) };
    command.help_template(format!("{USUAL}\n\nExample:\n{example}")).mut_subcommands(lay_out)
}
