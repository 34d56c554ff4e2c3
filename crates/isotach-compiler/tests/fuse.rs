//! The fusion of kernels, on text.

use isotach_compiler::fuse::{Fused, Member, can_follow, fuse};
use isotach_compiler::ir::Program;

/// `y[i] = EXPRESSION`, where `v4` is `x[i]`, after some further statements.
fn map(statements: &str, expression: &str) -> Program {
    let text = format!(
        r#"kernel map: rank 1, 4 words
m0: read, 8 bytes each, buffer at word 0
m1: write, 8 bytes each, buffer at word 2
item(v0: u64)
  v1: u64 = word 1
  v2: u64 = word 3
  v3: bool = lt v0, v1
  check v3 or index "x", v0, v1
  v4: u64 = m0[v0 * 8 + 0]
{statements}  v5: u64 = {expression}
  v6: bool = lt v0, v2
  check v6 or index "y", v0, v2
  m1[v0 * 8 + 0]: u64 = v5
"#
    );
    text.parse().unwrap()
}

fn sum() -> Program {
    let text = r#"kernel sum: rank 1, 2 words
m0: read, 8 bytes each, buffer at word 0
reduce (u64 at 0) of 8 bytes from f0 by f1
f0 identity()
  give 0
f1 join(v0: u64, v1: u64)
  v2: u64 = add v0, v1
  give v2
item(v0: u64)
  v1: u64 = word 1
  v2: bool = lt v0, v1
  check v2 or index "x", v0, v1
  v3: u64 = m0[v0 * 8 + 0]
  give v3
"#;
    text.parse().unwrap()
}

/// Fuses kernels whose arguments have their addresses at these words, and their one length at word 0.
fn fused(kernels: &[(&Program, &[usize])], temporaries: &[usize]) -> Fused {
    let members = kernels.iter().map(|&(program, addresses)| Member {
        program,
        words: addresses.iter().flat_map(|&word| [word, 0]).collect(),
    });
    let fused = fuse(&Vec::from_iter(members), temporaries);
    fused.program.verify().unwrap();
    fused
}

fn item(fused: &Fused) -> String {
    let text = fused.program.to_string();
    text[text.find("item(").unwrap()..].to_owned()
}

#[test]
fn a_chain_stays_in_registers_and_stores_only_what_is_kept() {
    let (double, next) = (map("", "mul v4, 2"), map("", "add v4, 1"));
    let chain = [(&double, &[1, 2][..]), (&next, &[2, 3]), (&sum(), &[3])];
    let expected = r#"item(v0: u64)
  v1: u64 = word 0
  v2: bool = lt v0, v1
  check v2 or index "x", v0, v1
  v3: u64 = m0[v0 * 8 + 0]
  v4: u64 = mul v3, 2
  m1[v0 * 8 + 0]: u64 = v4
  v5: u64 = add v4, 1
  m2[v0 * 8 + 0]: u64 = v5
  give v5
"#;
    assert_eq!(item(&fused(&chain, &[])), expected);
    let without = expected.replace("  m1[v0 * 8 + 0]: u64 = v4\n", "");
    assert_eq!(item(&fused(&chain, &[2])), without);
    assert_eq!(fused(&chain, &[]).program.reducer, sum().reducer);
}

#[test]
fn a_store_that_a_later_member_overwrites_goes() {
    let next = map("", "add v4, 1");
    let chain = [(&next, &[1, 2][..]), (&next, &[2, 1]), (&next, &[1, 2])];
    assert_eq!(item(&fused(&chain, &[])).matches("]: u64 = ").count(), 2);
}

#[test]
fn a_temporary_is_stored_while_a_load_may_see_it() {
    let sometimes = "  v7: bool = lt v4, 9\n  if v7\n    m1[v0 * 8 + 0]: u64 = 1\n";
    let mut first = map(sometimes, "add v4, 1");
    first.item.region.body.pop();
    let chain = [(&first, &[1, 2][..]), (&map("", "add v4, 1"), &[2, 3])];
    assert_eq!(item(&fused(&chain, &[2])), item(&fused(&chain, &[])));
}

#[test]
fn each_check_stays_its_own_members_even_if_a_kernel_comes_twice() {
    let small = "  v7: bool = lt v4, 9\n  check v7 or assertion \"small\", 0, 0\n";
    let next = map(small, "add v4, 1");
    let fused = fused(&[(&next, &[1, 2]), (&next, &[2, 3])], &[]);
    assert_eq!(fused.owners, [0, 0, 0, 1, 1, 1]);
    assert_eq!(fused.program.checks, next.checks.repeat(2));
    let text = item(&fused);
    let store = text.find("m1[v0 * 8 + 0]: u64 =").unwrap();
    assert!(text.find("small").unwrap() < store && store < text.rfind("small").unwrap());
}

#[test]
fn nothing_follows_a_reduction_or_a_kernel_of_another_rank() {
    let next = map("", "add v4, 1");
    let flat = Program {
        rank: 2,
        ..next.clone()
    };
    assert!(can_follow(&next, &sum()));
    assert!(!can_follow(&sum(), &next) && !can_follow(&flat, &next));
}
