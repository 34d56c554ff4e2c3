//! Arrays, tuples, structs, enums and constant tables.

use crate::rig::{Check, Rig};

twice! {
    static PRIMES: [i32; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

    #[derive(Clone, Copy, PartialEq)]
    pub enum Turn {
        Left = -1,
        Ahead,
        Right = 4,
    }

    #[derive(Clone, Copy, PartialEq)]
    pub struct Walker {
        place: [i32; 2],
        turn: Turn,
        tired: bool,
    }

    const START: Walker = Walker { place: [1, 2], turn: Turn::Ahead, tired: false };

    pub fn structures(_: usize, a: i32, b: i32, _: &[i32]) -> [i32; 6] {
        let k = b as usize;
        let (mut short, mut long) = ([a, b, 3], [1; 10]);
        short[k % 3] += PRIMES[k];
        if a > 0 {
            long[k + 2] = a;
            (short[0], short[2]) = (short[2], short[0]);
        }

        let turn = if a < -5 { Turn::Left } else if a > 5 { Turn::Right } else { Turn::Ahead };
        let mut walkers = [START, Walker { turn, ..START }];
        let chosen = &mut walkers[k % 2];
        match chosen.turn {
            Turn::Left => chosen.place[k / 4] -= a,
            Turn::Right => chosen.tired = b > 2,
            Turn::Ahead => {}
        }
        let [_, Walker { place: [x, y], tired, .. }] = walkers;
        let flags = tired as i32 + 2 * (walkers[0] == walkers[1]) as i32;
        [short[0] - short[1], short[(k + 1) % 3], long[a.unsigned_abs() as usize % 10], x * y, flags, turn as i32]
    }
}

probes!(structures: i32 => i32;);

pub fn arrays_structs_and_enums(rig: &Rig) -> Check {
    structures(rig, &super::operands())
}
