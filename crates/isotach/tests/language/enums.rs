//! Enums with fields: as locals, as arguments and in buffers.

use isotach::prelude::*;

twice! {
    #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
    pub enum Gas {
        Vacuum,
        Ideal { gamma: f64 },
        Stiff { gamma: f64, floor: f32, is_wet: bool },
        Table(i8, [u16; 2], Mixed<i16>),
    }

    #[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
    #[repr(C, i16)]
    pub enum Mixed<T> {
        Both(u8, T) = -2,
        Neither = 5,
    }

    impl Gas {
        pub fn new(a: i32, b: i32) -> Self {
            use Gas::*;
            match b {
                0 => Vacuum,
                1 | 2 => Ideal { gamma: a as f64 },
                3 => Self::Stiff { floor: -0.5, gamma: 2.0, is_wet: a > 0 },
                4 => Table(a as i8, [1, 65535], Mixed::Neither),
                _ => Gas::Table(-1, [b as u16, 2], Mixed::Both(200, a as i16)),
            }
        }

        pub fn heat(&mut self, by: i32) {
            match self {
                Self::Ideal { gamma } | Self::Stiff { gamma, is_wet: false, .. } if *gamma < 9.0 => *gamma += by as f64,
                Self::Table(_, [low, high], Mixed::Both(_, x)) => {
                    std::mem::swap(low, high);
                    *x -= by as i16;
                }
                Self::Vacuum => *self = Self::Ideal { gamma: 1.5 },
                _ => {}
            }
        }
    }

    static GASES: [Gas; 3] = [Gas::Vacuum, Gas::Ideal { gamma: 3.0 }, Gas::Table(4, [1, 65535], Mixed::Neither)];

    pub fn matching(a: i32, b: i32, _: &[i32]) -> [i32; 6] {
        const SECOND: Gas = Gas::Table(4, [1, 65535], Mixed::Neither);
        let mut gases = [Gas::new(a, b), GASES[b as usize % 3]];
        gases[a.unsigned_abs() as usize % 2].heat(b);
        let [gas, other] = gases;
        let number = match gas {
            Gas::Vacuum => 0,
            SECOND => 1,
            Gas::Ideal { gamma } | Gas::Stiff { gamma, .. } => gamma as i32,
            Gas::Table(k @ ..=0, [_, high], Mixed::Both(x, y)) => k as i32 + high as i32 + x as i32 * y as i32,
            Gas::Table(..) => -1,
        };
        let (Gas::Table(_, _, mixed), true) = (gas, a < 9) else { return [number; 6] };
        [number, (gas == other) as i32, (gas < other) as i32, (gas >= Gas::new(0, 5)) as i32, matches!(mixed, Mixed::Neither) as i32, 1]
    }

    pub fn lending(a: i32, b: i32, _: &[i32]) -> [i32; 5] {
        let (mut o, mut pair) = ((a > 0).then_some(a), (b, Some([a, b])));
        if let Some(x) = &mut o {
            *x += b;
        }
        if b > 2 && let (k, Some([_, y])) = &mut pair && *k != a {
            *y *= *k;
            *k = 0;
        }
        if let Some(ref mut both) = pair.1 {
            both[0] += 1;
        }
        while let Some(x) = o.as_mut() && *x > 5 {
            *x /= 2;
        }
        let old = o.replace(3).zip(o.filter(|x| *x > b)).map_or_else(|| -1, |(x, y)| x * y);
        let [x, y] = pair.1.unwrap();
        [o.xor(None).unwrap_or(0), old, pair.0, x, y]
    }

    pub fn stored(a: i32, b: i32, _: &[i32]) -> super::Cell {
        use super::{Cell, Gas, Mixed};
        Cell(a > 0, Gas::new(a, b), if a % 2 == 0 { Mixed::Neither } else { Mixed::Both(1, b as u8) })
    }
}

use portable::{Gas, Mixed};

#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cell(bool, Gas, Mixed<u8>);

same_as_rust! {
    matching -> [i32; 6];
    lending -> [i32; 5];
    stored -> Cell;
}

#[portable]
#[derive(Clone, Copy)]
struct Settings {
    limit: Option<(u8, bool)>,
    spare: Option<Gas>,
}

#[kernel]
fn heat(
    i: usize,
    by: Option<i32>,
    settings: Settings,
    fallback: Gas,
    from: &[Cell],
    gases: &mut [Gas],
) {
    gases[i].heat(by.unwrap_or(1));
    if let Gas::Stiff { floor, is_wet, .. } = &mut gases[i] {
        (*floor, *is_wet) = settings.limit.map_or((0.0, false), |(x, y)| (x as f32, y));
    }
    if from[i].2 == Mixed::Neither && !from[i].0 {
        gases[i] = settings.spare.unwrap_or(fallback);
    }
}

#[test]
fn enums_are_passed_and_changed_in_place() -> Result<()> {
    let (a, b) = crate::operands();
    let cells: Vec<Cell> = a
        .iter()
        .zip(&b)
        .map(|(&a, &b)| plain::stored(a, b, &[]))
        .collect();
    let fallback = Gas::new(-7, 6);
    let cases = [
        (None, None, None),
        (Some(-3), Some((250, true)), Some(Gas::new(1, 3))),
    ];
    for device in crate::devices()? {
        for (by, limit, spare) in cases {
            let mut gases: Vec<Gas> = cells.iter().map(|cell| cell.1).collect();
            heat(
                &device.stream(),
                a.len(),
                by,
                Settings { limit, spare },
                fallback,
                &cells,
                &mut gases,
            )?;
            for (got, Cell(is_positive, mut gas, mixed)) in gases.into_iter().zip(cells.clone()) {
                gas.heat(by.unwrap_or(1));
                if let Gas::Stiff { floor, is_wet, .. } = &mut gas {
                    (*floor, *is_wet) = limit.map_or((0.0, false), |(x, y)| (f32::from(x), y));
                }
                let is_replaced = mixed == Mixed::Neither && !is_positive;
                let wanted = if is_replaced {
                    spare.unwrap_or(fallback)
                } else {
                    gas
                };
                assert_eq!(got, wanted, "{}", device.name());
            }
        }
    }
    Ok(())
}

#[test]
fn a_new_buffer_holds_valid_enums() -> Result<()> {
    let stream = Device::open("cpu")?.stream();
    let blank = Cell(false, Gas::Vacuum, Mixed::Both(0, 0));
    assert_eq!(stream.zeros::<Cell>(2)?.to_vec()?, [blank; 2]);
    Ok(())
}

#[portable]
enum Side {
    Left(i32),
    Right(i32),
}

#[kernel]
fn swapped_names(i: usize, out: &mut [i32]) {
    use Side::Left as Right;
    out[i] = match Right(1) {
        Side::Left(x) => x,
        Side::Right(x) => -x,
    };
}

#[test]
fn a_variant_under_the_name_of_another_fails_the_item() -> Result<()> {
    for device in crate::devices()? {
        let error = swapped_names(&device.stream(), 1, &mut [0]).unwrap_err();
        assert!(
            error.to_string().contains("under the name of another"),
            "{error}"
        );
    }
    Ok(())
}
