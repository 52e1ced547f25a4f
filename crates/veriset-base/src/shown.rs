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
