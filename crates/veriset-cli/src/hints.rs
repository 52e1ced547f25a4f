//! Words the library's advice with the command line's options.

use veriset::{Advice, Piece, Setting, Value};

/// The settings whose option is not their name with dashes.
const OPTIONS: [(&str, &str); 3] = [("types", "type"), ("nulls", "null"), ("sketch_capacity", "sketch")];

pub(crate) fn worded(advice: &Advice) -> String {
    let word = |piece: &Piece| match piece {
        Piece::Text(text) => text.clone(),
        Piece::Operation(name) => format!("`veriset {name}`"),
        Piece::Setting(setting) => option(setting),
    };
    advice.pieces().iter().map(word).collect()
}

/// A setting as it would be typed.
pub(crate) fn option(Setting { name, value }: &Setting) -> String {
    let name = OPTIONS.iter().find(|(setting, _)| setting == name).map_or(*name, |(_, option)| option);
    let flag = format!("--{}", name.replace('_', "-"));
    let with = |word: &str| format!("{flag}{}{}", if word.starts_with('-') { '=' } else { ' ' }, shell_word(word));
    match value {
        Value::Any | Value::On => flag,
        Value::Number(number) => format!("{flag} {number}"),
        Value::Text(word) => with(word),
        Value::List(words) if name == "columns" || name == "exclude" => with(&words.join(",")),
        Value::List(words) => words.iter().map(|word| with(word)).collect::<Vec<_>>().join(" "),
        Value::Pairs(pairs) => pairs.iter().map(|(a, b)| with(&format!("{a}={b}"))).collect::<Vec<_>>().join(" "),
    }
}

/// A word as it would be typed in a shell.
pub(crate) fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "_-=:.,/%".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace(char::is_control, "?").replace('\'', r"'\''"))
}
