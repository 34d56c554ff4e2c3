use std::fs::{self, File};
use std::io::Write;

use flate2::{Compression, write::GzEncoder};
use isotach_kernels::market::{self, ReadError};
use isotach_kernels::sparse::Csr;

use crate::Random;

const CLEAN: &str = "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 12\n2 1 0.45\n2 2 1000\n3 2 -2\n3 3 1\n";

fn read(text: impl AsRef<[u8]>) -> Csr {
    let text = text.as_ref();
    market::read_matrix(text)
        .unwrap_or_else(|error| panic!("{error} in {:?}", String::from_utf8_lossy(text)))
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_malformed<T: std::fmt::Debug>(result: Result<T, ReadError>, at: u64, words: &str) {
    match result {
        Err(ReadError::Malformed { line, reason, .. }) => assert!(
            line == at && reason.contains(words),
            "line {line}: {reason}"
        ),
        other => panic!("expected {words:?}, got {other:?}"),
    }
}

#[test]
fn the_clean_file_is_mirrored() {
    let entries = [
        (0, 0, 12.0),
        (0, 1, 0.45),
        (1, 0, 0.45),
        (1, 1, 1e3),
        (1, 2, -2.0),
        (2, 1, -2.0),
        (2, 2, 1.0),
    ];
    assert_eq!(read(CLEAN).entries().collect::<Vec<_>>(), entries);
}

#[test]
fn other_spellings_give_the_clean_matrix() {
    let edits = [
        ("0.45", ".45"),
        ("12", "12."),
        ("3 3 1", "+3 +3 +1"),
        ("1000", "1.0D+03"),
        ("1000", "0.1q4"),
        ("1000", "0.1+004"),
        ("1000", "1d3"),
        ("-2", "−2"),
        ("2 1 ", "2.0e+00 1.0 "),
        (" ", "\t"),
        (" ", "\u{a0}"),
        ("\n", "\r\n"),
        ("\n", "\r"),
        ("\n", " \n\n  "),
        ("\n", "\n% a comment\n"),
        ("12\n", "12 % a comment\n"),
        ("%%", "\u{feff}%%"),
        ("%%", "\n% a title\n%"),
        (
            "matrix coordinate real symmetric",
            "MATRIX Coordinate REAL Hermitian",
        ),
        ("3 3 1\n", "3 3 1"),
        ("3 3 1\n", "3 3 1\r"),
        ("3 3 1\n", "3 3 1\n\x1a"),
        ("5\n1 1 12", "6\n1 1 5\n1 1 7"),
        ("2 1 0.45\n2 2 1000\n3 2", "1 2 0.45\n2 2 1000\n2 3"),
        ("5\n1 1 12\n2 1", "6\n1 1 5\n1 1 7\n1 2"),
    ];
    for (from, to) in edits {
        assert!(CLEAN.contains(from));
        assert_eq!(read(CLEAN.replace(from, to)), read(CLEAN), "{to:?}");
    }
    let utf16: Vec<u8> = format!("\u{feff}{CLEAN}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let latin1 = [CLEAN.as_bytes(), b"% caf\xe9\n"].concat();
    let (front, back) = CLEAN.as_bytes().split_at(60);
    for bytes in [
        gzip(CLEAN.as_bytes()),
        [gzip(front), gzip(back)].concat(),
        gzip(&utf16),
        utf16,
        latin1,
    ] {
        assert_eq!(read(bytes), read(CLEAN));
    }
}

#[test]
fn faults_name_their_line_and_cause() {
    let edits = [
        ("3 3 5", "3 3 6", 7, "ends after 5 of the 6 entries"),
        ("3 3 5", "3 3 4", 7, "more entries than the 4"),
        ("3 3 5", "3 3 1000000000000", 7, "ends after 5"),
        ("3 3 5", "1000000000000 1000000000000 5", 2, "too large"),
        (
            "3 3 5",
            "2000000000 2000000000 5",
            2,
            "too many for 5 entries",
        ),
        ("3 3 5", "3 3", 2, "size line"),
        ("3 3 5", "3 4 5", 2, "symmetry"),
        ("3 3 5", "-3 -3 5", 2, "whole number"),
        ("2 1 ", "2 0 ", 4, "counts from 1"),
        ("2 1 ", "4 1 ", 4, "out of range"),
        ("2 1 ", "18446744073709551618 1 ", 4, "out of range"),
        ("2 1 ", "1.5 1 ", 4, "whole number"),
        ("2 1 0.45", "2 1.45", 4, "a row, a column and a value"),
        ("2 1 0.45", "2,1,0.45", 4, "not commas"),
        ("0.45", "0.45 0", 4, "a row, a column and a value"),
        ("0.45", "NaN", 4, "not a finite"),
        ("0.45", "-inf", 4, "not a finite"),
        ("0.45", "1e400", 4, "not a finite"),
        ("0.45", "0,45", 4, "decimal point"),
        ("0.45", "45%", 4, "not a number"),
        ("0.45", "1.#INF", 4, "not a number"),
        ("0.45", "4.5e", 4, "not a number"),
        (
            "3 2 -2",
            "% a gap\n1 2 0.45",
            7,
            "mirrors the one on line 4",
        ),
        (
            "1 1 12\n2 1 0.45",
            "1 1 1e308\n\n1 1 1e308",
            5,
            "sum too large",
        ),
        ("real", "integer", 4, "not an integer"),
        ("real", "pattern", 3, "pattern"),
        ("real", "reel", 1, "choices"),
        ("real symmetric", "real", 1, "banner needs"),
        ("symmetric", "skew-symmetric", 3, "diagonal"),
        ("%%MatrixMarket", "% no banner:", 2, "expected a banner"),
        ("%%MatrixMarket", "PK\x03\x04", 1, "unpack"),
        (CLEAN, "", 1, "no data"),
    ];
    for ending in ["\n", "\r\n", "\r"] {
        for (from, to, line, words) in edits {
            assert_malformed(
                market::read_matrix(CLEAN.replace(from, to).replace('\n', ending).as_bytes()),
                line,
                words,
            );
        }
    }
    let packed = gzip(CLEAN.as_bytes());
    assert_malformed(market::read_matrix(&packed[..packed.len() - 3]), 8, "gzip");
    assert_malformed(
        market::read_matrix(&vec![b' '; 17 << 20][..]),
        1,
        "longer than the limit",
    );
}

#[test]
fn arrays_go_column_by_column() {
    let entries = |rest: &str| {
        read(format!("%%MatrixMarket matrix array {rest}"))
            .entries()
            .collect::<Vec<_>>()
    };
    assert_eq!(
        entries("real general\n2 2\n1\n2\n0\n4"),
        [(0, 0, 1.0), (1, 0, 2.0), (1, 1, 4.0)]
    );
    assert_eq!(
        entries("integer symmetric\n2 2\n1\n2\n0"),
        [(0, 0, 1.0), (0, 1, 2.0), (1, 0, 2.0)]
    );
    assert_eq!(
        entries("real skew-symmetric\n2 2\n3"),
        [(0, 1, -3.0), (1, 0, 3.0)]
    );
    assert_eq!(entries("real general\n0 2000000000"), []);
    let by_rows = "%%MatrixMarket matrix array real general\n2 2\n1 2\n3 4\n";
    assert_malformed(market::read_matrix(by_rows.as_bytes()), 3, "one to a line");
}

#[test]
fn a_complex_file_is_checked_and_counted() {
    let text = "%%MatrixMarket matrix coordinate complex hermitian\n2 2 2\n1 1 1 0\n2 1 0 1\n";
    let result = market::read_matrix(text.as_bytes());
    assert!(matches!(
        result,
        Err(ReadError::Complex {
            rows: 2,
            cols: 2,
            nonzeros: 3,
            ..
        })
    ));
    assert_malformed(
        market::read_matrix(text.replace("0 1\n", "0 i\n").as_bytes()),
        4,
        "not a number",
    );
}

#[test]
fn vectors_come_in_several_forms() {
    let read =
        |text: &str| market::read_vector(text.replace('@', "%%MatrixMarket matrix ").as_bytes(), 3);
    for text in [
        "@array real general\n3 1\n1\n0\n2.5\n",
        "@array real general\n1 3\n1\n0\n2.5\n",
        "@coordinate real general\n3 1 2\n3 1 2.5\n1 1 1\n",
        "# b\n1\n0\n2.5\n",
        "1 0 2.5",
    ] {
        assert_eq!(read(text).unwrap(), [1.0, 0.0, 2.5]);
    }
    assert_malformed(read("@array real general\n2 1\n1\n2\n"), 2, "a vector of 3");
    assert_malformed(read("1\n2\n"), 2, "ends after 2 of the 3");
    assert_malformed(read("1\n2\n3\n4\n"), 4, "more than the 3");
    assert_malformed(read("1 2\n3\n"), 2, "one number to a line");
    assert_malformed(read("1\n2,5\n3\n"), 2, "decimal point");
}

#[test]
fn an_exponent_needs_no_letter_after_a_point() {
    let read = |text: &str| market::read_vector(text.as_bytes(), 1);
    for (text, value) in [
        ("0.25-101", 0.25e-101),
        ("-0.2500000-101", -0.25e-101),
        ("+.1+101", 0.1e101),
        ("3.-300", 3e-300),
        ("−1.5−100", -1.5e-100),
    ] {
        assert_eq!(read(text).unwrap(), [value]);
        let matrix = format!("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {text}\n");
        let matrix = market::read_matrix(matrix.as_bytes()).unwrap();
        assert_eq!(matrix.get(0, 0), value);
    }
    for text in ["3-4", "1.0-2.0", "1.0-", "1.0e5-3", "1.0--3", ".-3"] {
        assert_malformed(read(text), 1, "not a number");
    }
    assert_malformed(read("0.1+400"), 1, "not a finite number");
}

#[test]
fn written_files_read_back_exactly() {
    let mut random = Random(1);
    // Long enough that lines straddle the reader's chunks.
    let entries = (0..9000).map(|_| {
        (
            random.below(300),
            random.below(200),
            random.value() * 10f64.powi(random.below(600) as i32 - 300),
        )
    });
    let a = Csr::from_triplets(300, 200, entries).unwrap();
    let x = [0.1, -1e-320, f64::MAX, 0.0, -0.0];
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.mtx.gz", "a.mtx"] {
        let path = folder.path().join(name);
        market::write_vector(&path, &x).unwrap();
        let back = market::read_vector(File::open(&path).unwrap(), 5).unwrap();
        let bits = |x: &[f64]| Vec::from_iter(x.iter().map(|x| x.to_bits()));
        assert_eq!(bits(&back), bits(&x));
        market::write_matrix(&path, &a).unwrap();
        assert_eq!(read(fs::read(&path).unwrap()), a);
    }
    let text = fs::read_to_string(folder.path().join("a.mtx"))
        .unwrap()
        .replace('\n', "\r\n");
    for shift in 0..40 {
        let text = format!("{}{}1 1 1", " ".repeat(shift), text);
        assert_malformed(
            market::read_matrix(text.as_bytes()),
            a.nonzeros() as u64 + 3,
            "more entries",
        );
    }
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("x.mtx");
    fs::write(&path, "old").unwrap();
    assert!(
        market::write_vector(&path, &[1.0, f64::NAN])
            .unwrap_err()
            .to_string()
            .contains("NaN")
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn damage_never_panics() {
    let mut random = Random(2);
    let alphabet = b"0123456789 \n\r%-+.eD,\0\xff";
    let mut refused = 0;
    for _ in 0..3000 {
        let mut bytes = CLEAN.as_bytes().to_vec();
        for _ in 0..=random.below(3) {
            let (at, byte) = (
                40 + random.below(bytes.len() - 40),
                alphabet[random.below(alphabet.len())],
            );
            bytes.splice(
                at..at + random.below(2),
                std::iter::repeat_n(byte, random.below(3)),
            );
        }
        match market::read_matrix(&bytes[..]) {
            Ok(a) => assert!(
                a.entries()
                    .all(|(_, col, value)| col < a.cols() && value.is_finite())
            ),
            Err(ReadError::Malformed { line: 1.., .. }) => refused += 1,
            Err(error) => panic!("{error}"),
        }
    }
    assert!((1000..2900).contains(&refused), "{refused}");
}
