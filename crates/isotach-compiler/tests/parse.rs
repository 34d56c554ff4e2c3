//! The parser refuses bad text, and says where it is bad.

use isotach_compiler::ir::Program;

const HEAD: &str = "kernel k: rank 1, 2 words
m0: write, 8 bytes each, buffer at word 0

# A comment and an empty line count as lines.
item(v0: u64) with l0: u64
";

fn flaw(text: &str) -> String {
    text.parse::<Program>().expect_err(text)
}

#[test]
fn a_bad_statement_is_refused_with_its_line() {
    for (statement, cause) in [
        ("v1: u64 = add v0", "expected `,`"),
        ("v1: u64 = add v0, v7", "v7 is not defined"),
        ("v1: u64 = add v0, 1 1", "`1` is left over"),
        ("v1: u128 = add v0, 1", "`u128` is not known"),
        ("v1: u64 = plus v0, 1", "`plus` is no operation"),
        ("v1: u64, v2: u64 = add v0, 1", "one value"),
        ("v99999999999999: u64 = word 1", "too high"),
        ("m0[v0 * 8 + 0]: u8 = 256_u8", "`256_u8` is no operand"),
        ("m0[v0 * 8 + 0]: i8 = -129_i8", "`-129_i8` is no operand"),
        ("m0[v0 * 8 + 0]: u64 = -1", "`-1` is no operand"),
        ("m0[v0 * 8 + 0]: f32 = NaN0x1_f32", "is no operand"),
        ("m0[v0 * 8 + 0]: u8 = v0", "another type"),
        ("check true or index \"a, v0, v0", "a text has no end"),
        ("jump b0", "`jump` starts no statement"),
        ("  l0 = 1", "no place here"),
        ("é", "starts no statement"),
    ] {
        let flaw = flaw(&format!("{HEAD}  l0 = 0\n  {statement}\n  l0 = 1\n"));
        assert!(
            flaw.starts_with("line 7: ") && flaw.contains(cause),
            "{flaw}"
        );
    }
}

#[test]
fn a_bad_heading_is_refused_with_its_line() {
    for (text, line) in [
        (String::new(), 1),
        (HEAD.replace("rank", "rink"), 1),
        (HEAD.replace("write", "wrote"), 2),
        (HEAD.replace("buffer at word 0", "table x123"), 2),
        (HEAD.replace("buffer at word 0", "common frame of 3"), 2),
        (HEAD.replace("m0", "m1"), 2),
        (HEAD.replace("l0", "l1"), 5),
        (HEAD.replace("v0: u64", "v0"), 5),
    ] {
        let flaw = flaw(&text);
        assert!(flaw.starts_with(&format!("line {line}: ")), "{flaw}");
    }
}

#[test]
fn a_program_that_breaks_a_promise_is_refused() {
    for (statement, cause) in [
        ("v1: f32 = add v0, v0", "another type"),
        ("v0: u64 = word 1", "defined twice"),
        ("v1: u64 = word 2", "wrong types"),
        ("v1: u64 = l0", "out of its scope"),
        ("m0[v0 * 8 + 1]: u64 = 0", "past its element"),
        (
            "m0[v0 * 8 + 18446744073709551615]: u64 = 0",
            "past its element",
        ),
        ("m1[v0 * 8 + 0]: u64 = 0", "a memory is missing"),
        ("break b0", "nothing to leave"),
        ("guard false", "a guard follows"),
    ] {
        let flaw = flaw(&format!("{HEAD}  {statement}\n"));
        assert!(flaw.contains(cause), "{flaw}");
    }
}
