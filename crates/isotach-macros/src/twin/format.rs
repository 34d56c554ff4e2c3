//! The arguments that a format string uses as a width or a precision, and so makes `usize`.

/// How a format string names one.
#[derive(Debug, PartialEq)]
pub enum Count<'a> {
    Position(usize),
    Name(&'a str),
}

/// Each `name$`, `1$` and `.*` in a format string.
pub fn counts(format: &str) -> Vec<Count<'_>> {
    let (mut counts, mut next, mut rest) = (Vec::new(), 0, format);
    while let Some((_, after)) = rest.split_once('{') {
        if let Some(after) = after.strip_prefix('{') {
            rest = after;
            continue;
        }
        let (argument, after) = after.split_at(after.find([':', '}']).unwrap_or(after.len()));
        // Any character can be the fill, a brace or a `$` too.
        let after = match after.char_indices().nth(2) {
            Some((at, '<' | '^' | '>')) if after.starts_with(':') => &after[at..],
            _ => after,
        };
        let options;
        (options, rest) = after.split_once('}').unwrap_or((after, ""));
        for (end, _) in options.match_indices('$') {
            let mut words = options[..end].rsplit(|c: char| !c.is_alphanumeric() && c != '_');
            let word = words.next().unwrap_or_default();
            // A leading zero asks for padding.
            let name = || Count::Name(word.trim_start_matches('0'));
            counts.push(word.parse().map_or_else(|_| name(), Count::Position));
        }
        if options.contains(".*") {
            counts.push(Count::Position(next));
            next += 1;
        }
        next += usize::from(argument.trim().is_empty());
    }
    counts
}

#[test]
fn counts_are_found_wherever_a_format_string_has_them() {
    use Count::{Name, Position};

    assert_eq!(counts("{{:a$}} {}> {b} {:$>3} {:}<2}"), []);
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
