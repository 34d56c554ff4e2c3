//! Kernels that compile, and that no device may run.

use isotach::__private::Target;
use isotach::prelude::*;

use crate::{agreed, failure};

#[portable]
fn fibonacci(n: u32) -> u32 {
    if n < 2 {
        n
    } else {
        fibonacci(n - 1) + fibonacci(n - 2)
    }
}

#[portable]
fn is_even(n: u32) -> bool {
    n == 0 || is_odd(n - 1)
}

#[portable]
fn is_odd(n: u32) -> bool {
    n != 0 && is_even(n - 1)
}

#[test]
fn recursion_is_an_error_that_names_the_function() {
    #[kernel(reduce = Sum)]
    fn direct(i: usize) -> u32 {
        fibonacci(i as u32)
    }

    #[kernel(reduce = Sum)]
    fn of_a_constant(_i: usize) -> u32 {
        fibonacci(90)
    }

    #[kernel(reduce = All)]
    fn mutual(i: usize) -> bool {
        is_even(i as u32)
    }

    let small = std::thread::Builder::new().stack_size(256 << 10);
    let run = || {
        assert!(failure(|stream| direct(stream, 5)?.get()).contains("`fibonacci`"));
        assert!(failure(|stream| of_a_constant(stream, 5)?.get()).contains("recursion"));
        let message = failure(|stream| mutual(stream, 5)?.get());
        assert!(
            message.contains("`is_even`") && message.contains("through `is_odd`"),
            "{message}"
        );
    };
    small.spawn(run).unwrap().join().unwrap();
}

#[portable]
trait Step: Element {
    fn once(self, x: u32) -> u32;

    fn twice(self, x: u32) -> u32 {
        self.once(self.once(x))
    }
}

#[portable]
impl Step for u32 {
    fn once(self, x: u32) -> u32 {
        x + self
    }
}

#[portable]
impl<S: Step, const N: usize> Step for [S; N] {
    fn once(self, x: u32) -> u32 {
        apply(self[0], x)
    }
}

#[portable]
fn apply<S: Step>(step: S, x: u32) -> u32 {
    step.twice(x)
}

#[test]
fn one_function_may_nest_at_different_types() {
    #[kernel(reduce = Sum)]
    fn nested(i: usize) -> u32 {
        apply([[[i as u32; 1]; 2]; 1], 0)
    }

    assert_eq!(agreed(|stream| nested(stream, 4)?.get()), 16 * 6);
}

#[test]
fn an_enum_with_its_own_equality_is_refused() {
    #[portable]
    #[derive(Clone, Copy)]
    enum Side {
        Left,
        Right,
    }

    impl PartialEq for Side {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    #[kernel(reduce = All)]
    fn same(_i: usize, side: Side) -> bool {
        side == Side::Left
    }

    assert!(failure(|stream| same(stream, 1, Side::Right)?.get()).contains("an `==` of its own"));
}

#[test]
fn wgsl_refuses_loops_that_nest_too_deeply() -> isotach::Result<()> {
    macro_rules! nested {
        ($n:ident $sum:ident [] $($body:tt)*) => {
            #[kernel(reduce = Sum)]
            fn deep(_: usize, $n: u32) -> u32 {
                let mut $sum = 0;
                $($body)*
                $sum
            }
        };
        ($n:ident $sum:ident [$first:tt $($rest:tt)*] $($body:tt)*) => {
            nested!($n $sum [$($rest)*] while $sum < $n { $($body)* });
        };
    }
    nested!(n sum [1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25] sum += 1;);

    let device = Device::open_with("cpu", &isotach::DeviceOptions::new())?;
    device.keep_batches()?;
    assert_eq!(deep(&device.stream(), 2, 7)?.get()?, 14);
    assert!(device.emit(Target::Cuda).is_ok());
    let refusal = device.emit(Target::Wgsl).unwrap_err().to_string();
    assert!(
        refusal.contains("`deep`") && refusal.contains("nest 25 deep"),
        "{refusal}"
    );
    Ok(())
}
