//! Judges whether a table's first line is a row of values that was taken for the header.

/// A kind of text that is usual in a cell and rare as a column's name.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Number,
    /// Apart from other numbers, because years often head columns of them.
    Year,
    /// A date, a time, an IP address or a telephone number.
    Digits,
    /// A mail address or a URL.
    Address,
    /// A hash or a UUID.
    Hex,
}

const SHAPES: [Shape; 5] = [Shape::Number, Shape::Year, Shape::Digits, Shape::Address, Shape::Hex];

/// Whether `name` is an ordinary word, and so no value by its looks.
pub(super) fn is_word(name: &str) -> bool {
    shape(name).is_none()
}

/// A cell of the first line that is like the values below it, unless another cell shows that the line is a header.
pub(super) fn value_in<'a>(first: &'a [String], below: &[Vec<String>]) -> Option<&'a str> {
    let mut found = None;
    for (index, name) in first.iter().enumerate().filter(|(index, name)| *index == 0 || !name.is_empty()) {
        let cells = below.iter().filter_map(|row| row.get(index)).filter(|cell| !cell.is_empty());
        let shapes: Vec<_> = cells.clone().map(|cell| shape(cell)).collect();
        let is_in_series = |own| 2 * cells.filter(|cell| stem(cell) == Some(own)).count() > shapes.len();
        let is_usual = |of: &Shape| 2 * shapes.iter().filter(|&&found| found == Some(*of)).count() > shapes.len();
        match (shape(name), SHAPES.into_iter().find(is_usual)) {
            (own, Some(usual)) if own != Some(usual) => return None,
            (Some(own), usual) if usual.is_some() || below.is_empty() && own != Shape::Year => {
                found.get_or_insert(name.as_str());
            }
            (None, None) if stem(name).is_some_and(is_in_series) => {
                found.get_or_insert(name.as_str());
            }
            _ => {}
        }
    }
    found.filter(|_| !is_series(first))
}

/// Whether the numbers among the names label columns, as in `id,1,2`, `name,10,50,90` or pandas' `0,1,2`.
fn is_series(names: &[String]) -> bool {
    let numbers: Vec<_> = names.iter().filter_map(|name| number(name)).collect();
    let counts = numbers.len() >= 2 && numbers.windows(2).all(|pair| pair[0] + 1.0 == pair[1]);
    let rises = numbers.len() >= 3 && numbers.is_sorted_by(|a, b| a < b);
    if is_word(&names[0]) { counts || rises } else { counts && names[0] == "0" && numbers.len() == names.len() }
}

fn shape(text: &str) -> Option<Shape> {
    let has_digit = text.bytes().any(|byte| byte.is_ascii_digit());
    let is_mail = text.split_once('@').is_some_and(|(user, host)| !user.is_empty() && host.contains('.'));
    if text.len() == 4 && text.parse().is_ok_and(|year: u16| (1900..=2100).contains(&year)) {
        Some(Shape::Year)
    } else if number(text).is_some() {
        Some(Shape::Number)
    } else if has_digit && text.len() >= 7 && text.bytes().all(|byte| b"0123456789-+/.:() TZ".contains(&byte)) {
        Some(Shape::Digits)
    } else if !text.contains(' ') && (is_mail || text.contains("://")) {
        Some(Shape::Address)
    } else {
        (has_digit && text.len() >= 16 && text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-'))
            .then_some(Shape::Hex)
    }
}

/// What comes before the number in a code such as `u1` or `SKU-0042`.
fn stem(text: &str) -> Option<&str> {
    Some(text.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|stem| stem.len() < text.len())
}

fn number(text: &str) -> Option<f64> {
    text.replace(',', ".").parse().ok().filter(|number: &f64| number.is_finite())
}
