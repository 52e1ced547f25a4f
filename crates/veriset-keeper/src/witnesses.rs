//! Files of witnesses: one in binary, or many as JSON Lines, one element a line.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::Witness;
use veriset_base::{Error, Result};

const VERSION: u64 = 1;

/// What a witness file holds.
#[derive(Debug)]
pub enum Witnesses {
    /// One witness, for one element or several.
    One(Witness),
    /// Elements, each with its own witness.
    Each(Vec<(Vec<u8>, Witness)>),
}

/// Reads either form. Whatever is wrong with a witness is a failure of verification.
pub fn decode(bytes: &[u8]) -> Result<Witnesses> {
    let text = (!bytes.starts_with(b"VSAW")).then(|| veriset_base::text::decode(bytes)).flatten();
    let Some(text) = text.filter(|text| text.starts_with('{')) else {
        return Witness::from_bytes(bytes).map(Witnesses::One).map_err(Error::verification);
    };
    let line = |(index, line)| decode_line(line).map_err(|error| error.about(format_args!("line {}", index + 1)));
    let lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty());
    lines.map(line).collect::<Result<_>>().map(Witnesses::Each)
}

/// The JSON Lines form.
pub fn encode(witnesses: &[(impl AsRef<[u8]>, Witness)]) -> Vec<u8> {
    let mut out = Vec::new();
    for (element, witness) in witnesses {
        let mut line = json!({ "format": VERSION });
        match str::from_utf8(element.as_ref()) {
            Ok(text) => line["element"] = text.into(),
            Err(_) => line["element_base64"] = BASE64_STANDARD.encode(element).into(),
        }
        line["witness"] = BASE64_STANDARD.encode(witness.to_bytes()).into();
        serde_json::to_writer(&mut out, &line).expect("a vector takes any bytes");
        out.push(b'\n');
    }
    out
}

fn decode_line(line: &str) -> Result<(Vec<u8>, Witness)> {
    let line: Value = serde_json::from_str(line).map_err(|_| Error::verification("not JSON"))?;
    if let Some(newer) = line["format"].as_u64().filter(|&version| version > VERSION) {
        return Err(Error::verification(format!(
            "a bundle of witnesses in format version {newer}; a newer Veriset is needed"
        )));
    }
    let base64 = |name: &str| BASE64_STANDARD.decode(line[name].as_str()?).ok();
    let element = line["element"].as_str().map(Vec::from).or_else(|| base64("element_base64"));
    match (element, base64("witness")) {
        (Some(element), Some(witness))
            if line["format"] == VERSION && line.as_object().is_some_and(|o| o.len() == 3) =>
        {
            Ok((element, Witness::from_bytes(&witness).map_err(Error::verification)?))
        }
        _ => Err(Error::verification("its fields are not format, element and witness")),
    }
}
