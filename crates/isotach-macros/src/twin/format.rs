//! Format strings, taken apart.

/// How a format string names an argument.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument<'a> {
    Position(usize),
    Name(&'a str),
}

/// A part of a format string.
#[derive(Debug, PartialEq)]
pub enum Piece<'a> {
    /// Text, with its braces still doubled.
    Text(&'a str),
    Field(Field<'a>),
}

/// What stands between two braces.
#[derive(Debug, PartialEq)]
pub struct Field<'a> {
    pub value: Argument<'a>,
    /// The options up to the type. Each text is followed by a width or a precision, or by nothing.
    pub options: Vec<(&'a str, Option<Argument<'a>>)>,
    /// Its type, such as `e` or `x?`.
    pub ty: &'a str,
}

fn argument(word: &str) -> Argument<'_> {
    word.parse()
        .map_or(Argument::Name(word), Argument::Position)
}

/// The pieces of a format string. rustc reports one that is not valid.
pub fn pieces(format: &str) -> Vec<Piece<'_>> {
    let (mut pieces, mut next, mut rest) = (Vec::new(), 0, format);
    let mut take_next = || {
        next += 1;
        Argument::Position(next - 1)
    };
    while let Some(open) = rest.find('{') {
        if rest[open..].starts_with("{{") {
            pieces.push(Piece::Text(&rest[..open + 2]));
            rest = &rest[open + 2..];
            continue;
        }
        pieces.push(Piece::Text(&rest[..open]));
        let field = &rest[open + 1..];
        let (value, after) = field.split_at(field.find([':', '}']).unwrap_or(field.len()));
        let after = after.strip_prefix(':').map_or(("", after), |after| {
            // Any character can be the fill, a brace or a `$` too.
            match after.char_indices().nth(1) {
                Some((at, '<' | '^' | '>')) => after.split_at(at + 1),
                _ => ("", after),
            }
        });
        let (mut options, mut spec) = (vec![(after.0, None)], after.1);
        (spec, rest) = spec.split_once('}').unwrap_or((spec, ""));
        while let Some(end) = spec.find(['$', '*']) {
            let is_word = |c: char| c.is_alphanumeric() || c == '_';
            let mut start = spec[..end].trim_end_matches(is_word).len();
            // A leading zero asks for padding.
            start += usize::from(spec[start..end].starts_with('0') && end - start > 1);
            let count = match &spec[end..=end] {
                "*" => take_next(),
                _ => argument(&spec[start..end]),
            };
            options.push((&spec[..start], Some(count)));
            spec = &spec[end + 1..];
        }
        let spec = spec.trim_end();
        let flags = spec.trim_end_matches(|c: char| c.is_alphabetic() || c == '?');
        options.push((flags, None));
        pieces.push(Piece::Field(Field {
            value: match value.trim() {
                "" => take_next(),
                word => argument(word),
            },
            options,
            ty: &spec[flags.len()..],
        }));
    }
    pieces.push(Piece::Text(rest));
    pieces
}

/// Each `name$`, `1$` and `.*` in a format string. They make their arguments `usize`.
pub fn counts(format: &str) -> Vec<Argument<'_>> {
    let fields = pieces(format).into_iter().filter_map(|piece| match piece {
        Piece::Field(field) => Some(field.options),
        Piece::Text(_) => None,
    });
    fields.flatten().filter_map(|(_, count)| count).collect()
}

#[test]
fn counts_are_found_wherever_a_format_string_has_them() {
    use Argument::{Name, Position};

    assert_eq!(counts("{{:a$}} {}> {b} {:$>3} {:}<2} {:*^4}"), []);
    assert_eq!(
        counts("{:w$.p$} {x:>+0wide$e}"),
        [Name("w"), Name("p"), Name("wide")]
    );
    assert_eq!(counts("{0:1$} {:02$}"), [Position(1), Position(2)]);
    assert_eq!(
        counts("{} {x:.*} {:.*} {:.*}"),
        [Position(1), Position(2), Position(4)]
    );
}
