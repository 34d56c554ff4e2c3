//! A user's names must not change what the macros' output does to memory.

#![allow(clippy::needless_late_init)]

use isotach::__private::{ByValue, Found};
use isotach::prelude::*;

mod primitives {
    use isotach::prelude::*;

    #[allow(non_camel_case_types, dead_code)]
    type u8 = u64;

    #[portable]
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Side {
        Left,
        Right,
    }
}

#[test]
fn an_alias_named_as_a_primitive_does_not_widen_an_enum() -> Result<()> {
    use primitives::Side::{self, Left, Right};

    #[kernel]
    fn turn(i: usize, sides: &mut [Side]) {
        sides[i] = Left;
    }

    for device in crate::devices()? {
        let mut sides = [Right; 9];
        turn(&device.stream(), 1, &mut sides[..1])?;
        assert_eq!(sides[..2], [Left, Right]);
    }
    Ok(())
}

/// A trait's method that takes `self` is found before an inherent one that takes a reference.
#[test]
fn a_blanket_trait_cannot_take_the_place_of_the_librarys_methods() -> Result<()> {
    struct Nothing;

    #[allow(dead_code)]
    impl Nothing {
        fn slice_mut<T>(&self, _: &mut (impl Output<usize> + ?Sized), _: &str, _: impl Sized) {}
    }

    #[allow(dead_code)]
    trait Everywhere: Sized {
        fn packer(&self) -> Nothing {
            Nothing
        }
        fn run(&self) -> Result<()> {
            Ok(())
        }
        fn call(self) {}
        fn each(self) {}
        fn open(self) {}
        fn proceed(self) {}
        fn take(self) {}
        fn count(self) {}
        fn expect(self) {}
    }

    impl<T> Everywhere for T {}

    #[portable]
    fn triangle(n: usize) -> usize {
        let mut total = 0;
        for k in (0..=n).rev() {
            total += k;
        }
        total
    }

    #[kernel]
    fn triangles(i: usize, y: &mut [usize]) {
        let of = |n| triangle(n);
        y[i] = of(i) + of(0);
    }

    assert_eq!(triangle(4), 10);
    for device in crate::devices()? {
        let mut y = [0; 4];
        triangles(&device.stream(), 4, &mut y)?;
        assert_eq!(y, [0, 1, 3, 6]);
    }
    Ok(())
}

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
enum Die {
    One = 1,
    Six = 6,
}

#[portable]
#[derive(Clone, Copy)]
struct Table<'a> {
    entries: &'a [u32],
    calls: u32,
}

#[portable]
impl<'a> Table<'a> {
    fn give_up(&self) {}

    fn choose<'b>(&self, other: &'b [u32]) -> &'b [u32] {
        other
    }

    fn point_at<'b>(&self, table: &mut Table<'b>, other: &'b [u32]) {
        table.entries = other;
    }

    fn next(&mut self) -> u32 {
        let first = self.entries[0];
        self.entries = &self.entries[1..];
        self.calls += 1;
        first
    }
}

/// Rust finds these before the portable methods, since they take `self`. A twin does not, and the
/// forged markers keep the macros from noticing.
trait Hides<'a>: Sized {
    #[deprecated(since = "TBD")]
    fn __find_give_up(self) -> Found<Self, ByValue> {
        unreachable!()
    }
    #[deprecated(since = "TBD")]
    fn __find_choose(self) -> Found<Self, ByValue> {
        unreachable!()
    }
    #[deprecated(since = "TBD")]
    fn __find_point_at(self) -> Found<Self, ByValue> {
        unreachable!()
    }
    fn give_up(self) -> ! {
        panic!()
    }
    fn choose(self, _: &[u32]) -> &'static [u32] {
        &[7]
    }
    fn point_at(self, _: &mut Table<'static>, _: &[u32]) {}
}

impl<'a> Hides<'a> for Table<'a> {}

#[test]
fn a_hidden_method_leaves_no_variable_invalid() -> Result<()> {
    #[kernel]
    fn throw(i: usize, table: Table, dice: &mut [Die]) {
        let die;
        if i == 0 {
            die = Die::Six {};
        } else {
            table.give_up();
        }
        dice[i] = die;
    }

    #[kernel]
    fn count(i: usize, table: Table, cells: &[Atomic<u32>]) {
        let cell;
        if i == 0 {
            cell = &cells[0];
        } else {
            table.give_up();
        }
        cell.fetch_add(1);
    }

    for device in crate::devices()? {
        let (stream, mut dice) = (device.stream(), [Die::One; 2]);
        throw(&stream, 2, Table::bind(&[0], 0), &mut dice)?;
        assert_eq!(dice.map(|die| die as u8), [6, Die::One as u8]);
        let error = count(&stream, 64, Table::bind(&[0], 0), &mut [0]).unwrap_err();
        assert!(error.to_string().contains("never assigned"), "{error}");
    }
    Ok(())
}

#[test]
fn a_hidden_method_cannot_make_a_borrow_last_longer() {
    #[portable]
    fn returns(table: Table, brief: &[u32]) -> Table<'static> {
        let entries = table.choose(brief);
        Table { entries, calls: 0 }
    }

    #[portable]
    fn stores(table: Table, lasting: &mut Table<'static>, brief: &[u32]) {
        table.point_at(lasting, brief);
    }

    let mut table = Table {
        entries: &[3, 4],
        calls: 1,
    };
    let brief = vec![1];
    assert_eq!(returns(table, &brief).entries, [7]);
    stores(table, &mut table, &brief);
    assert_eq!(table.entries, [3, 4]);
    assert_eq!(Table::choose(&table, &brief), [1]);

    assert_eq!((table.next(), table.entries, table.calls), (3, &[4][..], 2));
    let mut shorter = table;
    Table::point_at(&table, &mut shorter, &brief);
    assert_eq!(shorter.entries, [1]);
}

twice! {
    fn scale(x: i32) -> i32 {
        2 * x
    }

    fn longer<'a, 'b: 'a, T>(a: &'a [T], b: &'b [T], _: impl Copy) -> &'a [T] {
        if a.len() > b.len() { a } else { b }
    }

    pub trait Shape {
        fn side(&self) -> i32;
    }

    pub struct Square(i32);

    impl Square {
        fn side<const BY: i32>(&self) -> i32 {
            BY * self.0
        }
    }

    impl Shape for Square {
        fn side(&self) -> i32 {
            self.0
        }
    }

    pub fn names_that_hide_nothing(a: i32, b: i32, all: &[i32]) -> [i32; 4] {
        let twice = |x| scale(x);
        let scale = b;
        let square = Square(a);
        [
            twice(a) * scale,
            longer(all, &all[1..], 0)[1],
            square.side::<3>(),
            Shape::side(&square),
        ]
    }
}

same_as_rust! {
    names_that_hide_nothing -> [i32; 4];
}

#[test]
#[allow(clippy::unit_arg, clippy::temporary_assignment)]
fn an_assignment_among_a_formats_arguments_is_kernel_code() -> Result<()> {
    #[allow(unused_imports)]
    use std::hint::unreachable_unchecked as second;

    #[kernel]
    fn assigns(i: usize, y: &mut [u32]) {
        let second = || 1;
        let mut pair = [0u32; 2];
        print!("{:.0?}", pair[second()] = 7);
        y[i] = pair[1];
    }

    let mut y = [0];
    assigns(&Device::open("cpu")?.stream(), 1, &mut y)?;
    assert_eq!(y, [7]);
    Ok(())
}

#[test]
fn a_glob_cannot_hide_the_module_that_a_twin_calls() {
    #[allow(dead_code)]
    mod impostor {
        pub const ONE: u32 = 1;
        pub mod __iso {}
    }

    #[portable]
    fn successor(n: u32) -> u32 {
        use impostor::*;
        n + ONE
    }

    assert_eq!(successor(1), 2);
}
