//! Text that would be hidden from rustc's checks, or would mean one thing there and another in the twin.

use isotach::prelude::*;

#[kernel]
fn hides_an_index(#[cfg(false)] [i]: [usize; 2], y: &mut [u32]) {
//~ `#[cfg(false)]`: a kernel cannot have `#[cfg]` inside it; write `if cfg!(…)`
    y[i] = 1;
}

#[allow(non_upper_case_globals)]
const i: usize = 0;

mod attributes {
    use isotach::prelude::*;

    #[kernel]
    fn hides_a_loop(i: usize, team: Team, y: &mut [u32]) {
        #[cfg_attr(true, cfg(false))]
        //~ `#[cfg_attr(true, cfg(false))]`: a kernel cannot have `#[cfg]` inside it; write `if cfg!(…)`
        { let first = &mut y[i]; y[i] = 1; *first = 2; }
    }

    #[kernel]
    fn hides_it_in_a_macro(i: usize, y: &mut [u32]) {
        assert!({ #[r#cfg(false)] { let unset: u32; y[i] = unset; } true });
        //~ `#[r#cfg(false)]`: a kernel cannot have `#[cfg]` inside it; write `if cfg!(…)`
    }
}

mod macros {
    use isotach::prelude::*;

    macro_rules! assert { ($($anything:tt)*) => { () }; }
    macro_rules! matches { ($($anything:tt)*) => { true }; }

    #[kernel]
    fn borrows_twice_in_an_assertion(i: usize, y: &mut [u32]) {
        assert!({ let first = &mut y[i]; let second = &mut y[i]; *first == *second });
        //~ E0499
    }

    #[portable]
    fn loads_from_nowhere() -> u32 {
        assert_eq!(matches!({ let nowhere: &Atomic<u32>; nowhere.load() }, 0), true);
        //~ E0381
        0
    }
}

mod variants {
    use isotach::prelude::*;
    use std::result::Result::{self, Err as Some};

    #[portable]
    fn takes_the_absent_payload(result: Result<u32, u32>) -> u32 {
        match result {
            Ok(value) => value,
            Some(absent) => absent,
            //~ E0308
        }
    }
}

mod teams {
    use isotach::kernel;

    struct Team;

    impl Team {
        fn for_each(self, _: [usize; 2], _: impl FnMut([usize; 1])) {}
    }

    #[kernel]
    fn owns_half_an_index(i: usize, team: Team, y: &mut isotach::View<u32, 2>) {
    //~ E0308
        team.for_each([4, 4], |[row]| y[[i, row]] += 1);
        //~ `for_each`: a kernel cannot call this method: it is not supported in kernels, or is not marked `#[portable]`
        //~ E0308
    }
}

mod names {
    use isotach::prelude::*;

    #[kernel]
    fn imports_over_its_index(i: usize, y: &mut [u32]) {
        if y.len() > 1 {
            use super::i;
            //~ `i`: in a kernel, a `use` cannot shadow a local; import it under another name
            y[i] = 1;
        }
    }
}
