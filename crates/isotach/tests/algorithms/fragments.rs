use isotach::prelude::*;

macro_rules! doubled {
    ($sum:expr, $wide:expr) => {
        #[portable]
        const fn doubled() -> u32 {
            $sum * 2
        }

        #[kernel(reduce = Sum)]
        fn widened(_i: usize) -> u64 {
            $wide as u64
        }
    };
}

doubled!(1 + 2, 1u32 + 2u32);

#[test]
fn a_macro_fragment_keeps_its_precedence() -> isotach::Result<()> {
    assert_eq!(doubled(), 6);
    assert_eq!(widened(&Device::open("reference")?.stream(), 1)?.get()?, 3);
    Ok(())
}
