//! Enums with fields in buffers, in a table and as arguments.

use isotach::prelude::*;

use crate::Shortfall;
use crate::rig::{Check, Rig};

/// Its variants put a byte, a float and a word at one address.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event {
    Quiet,
    Hit {
        side: i8,
        energy: f32,
        is_last: bool,
    },
    Count(u16, i32),
}

/// It is two bytes, which is less than any GPU's word.
#[portable]
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    Unknown,
    Known(i8),
}

static EVENTS: [Event; 3] = [
    Event::Count(9, -1),
    Event::Quiet,
    Event::Hit {
        side: -2,
        energy: 0.5,
        is_last: true,
    },
];

twice! {
    pub fn advance(event: &mut super::Event, next: super::Event, limit: Option<i32>) -> super::Level {
        use super::{EVENTS, Event, Level};
        match event {
            Event::Hit { side, energy, is_last: false } => (*side, *energy) = (-*side, *energy + 1.0),
            Event::Count(_, total) if limit.is_some_and(|limit| *total > limit) => *event = next,
            Event::Count(count, _) => *event = EVENTS[*count as usize % 3],
            _ => return Level::Unknown,
        }
        match *event {
            Event::Hit { side, .. } => Level::Known(side),
            other => Level::Known((other == next) as i8),
        }
    }
}

#[kernel]
fn advance(i: usize, next: Event, limit: Option<i32>, events: &mut [Event], levels: &mut [Level]) {
    levels[i] = portable::advance(&mut events[i], next, limit);
}

pub fn enums_with_fields(rig: &Rig) -> Check {
    let event = |&(a, b): &(i32, i32)| match b % 3 {
        0 => Event::Quiet,
        1 => Event::Hit {
            side: a as i8,
            energy: b as f32,
            is_last: a % 4 == 0,
        },
        _ => Event::Count((a + 60_000) as u16, a),
    };
    let mut wanted: Vec<Event> = super::operands().iter().map(event).collect();
    let (mut events, mut levels) = (rig.stream.upload(&wanted)?, rig.stream.zeros(wanted.len())?);
    for (next, limit) in [(Event::Count(4, 7), Some(3)), (Event::Quiet, None)] {
        advance(
            &rig.stream,
            wanted.len(),
            next,
            limit,
            &mut events,
            &mut levels,
        )?;
        let got = events.to_vec()?.into_iter().zip(levels.to_vec()?);
        for (i, (got, event)) in got.zip(&mut wanted).enumerate() {
            let level = plain::advance(event, next, limit);
            if got != (*event, level) {
                let message = format!("item {i} gave {got:?}, not {:?}", (*event, level));
                return Err(Shortfall::Failed(message));
            }
        }
    }
    Ok(())
}
