//! The read options of one side of a diff: `--a-OPTION` and `--b-OPTION` for each `--OPTION`.

use std::ffi::OsString;
use std::sync::LazyLock;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, Error, FromArgMatches, value_parser};

use crate::read_options::ReadOptions;

/// For each side, every read option's own name, its name for that side, and whether it takes a value.
static NAMES: LazyLock<[Vec<(String, String, bool)>; 2]> = LazyLock::new(|| {
    ["a", "b"].map(|side| {
        let name = |arg: &Arg| {
            Some((arg.get_long()?.into(), format!("{side}-{}", arg.get_long()?), arg.get_action().takes_values()))
        };
        ReadOptions::augment_args(Command::new("diff")).get_arguments().filter_map(name).collect()
    })
});

/// The options of side A and of side B. They are collected as they are, and then parsed as the shared ones are.
pub(super) struct Sided(pub(super) Box<[ReadOptions; 2]>);

impl Args for Sided {
    fn augment_args(command: Command) -> Command {
        command.args(NAMES.iter().flatten().map(|(_, name, takes_value)| {
            let arg = Arg::new(name.as_str()).long(name.as_str()).hide(true);
            match takes_value {
                true => {
                    arg.action(ArgAction::Append).value_parser(value_parser!(OsString)).allow_negative_numbers(true)
                }
                false => arg.action(ArgAction::SetTrue),
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for Sided {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, Error> {
        Ok(Self([parse(&NAMES[0], matches)?, parse(&NAMES[1], matches)?].into()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), Error> {
        Self::from_arg_matches(matches).map(|sided| *self = sided)
    }
}

fn parse(names: &'static [(String, String, bool)], matches: &ArgMatches) -> Result<ReadOptions, Error> {
    let mut words = vec![OsString::from("veriset diff")];
    for (_, name, takes_value) in names {
        if *takes_value {
            let values = matches.get_many::<OsString>(name).into_iter().flatten();
            words.extend(values.map(|value| [format!("--{name}=").as_ref(), value.as_os_str()].into_iter().collect()));
        } else if matches.get_flag(name) {
            words.push(format!("--{name}").into());
        }
    }
    let renamed = |arg: Arg| match names.iter().find(|(own, ..)| Some(own.as_str()) == arg.get_long()) {
        Some((_, name, _)) => arg.long(name.as_str()),
        None => arg,
    };
    let command = ReadOptions::augment_args(Command::new("diff")).mut_args(renamed);
    ReadOptions::from_arg_matches(&command.try_get_matches_from(words)?)
}
