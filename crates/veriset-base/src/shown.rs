//! Users' bytes inside a message.

/// Quotes `bytes` for a message: cut short, and with nothing that a terminal would act on.
pub fn shown(bytes: impl AsRef<[u8]>) -> String {
    const LIMIT: usize = 80;
    let bytes = bytes.as_ref();
    if crate::secrets::is_in(bytes) {
        return "(a secret)".to_owned();
    }
    let (text, is_cut) = match str::from_utf8(bytes) {
        Ok(text) => (format!("{:?}", text.chars().take(LIMIT).collect::<String>()), text.chars().nth(LIMIT).is_some()),
        Err(_) => (format!("\"{}\"", bytes[..bytes.len().min(LIMIT)].escape_ascii()), bytes.len() > LIMIT),
    };
    if is_cut { text + "..." } else { text }
}

/// The bytes that a line of the program's output stands for, if it has any of the escapes `\\`, `\t`, `\n`, `\r` and
/// `\xNN` and no other backslash.
pub fn unescaped(mut text: &[u8]) -> Option<Vec<u8>> {
    let (length, mut bytes) = (text.len(), Vec::new());
    while !text.is_empty() {
        let (byte, rest) = match text {
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', b't', rest @ ..] => (b'\t', rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [b'\\', b'x', _, _, rest @ ..] => (u8::from_str_radix(str::from_utf8(&text[2..4]).ok()?, 16).ok()?, rest),
            [b'\\', ..] | [] => return None,
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
    (bytes.len() < length).then_some(bytes)
}
