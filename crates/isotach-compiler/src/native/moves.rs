//! The moves that take values from where they are to where a label has them.

use super::Location;
use super::allocate::{Allocator, State, location};
use super::code::{Class, Reg};

/// Copies of values: each value, where it goes, and where it is.
pub type Moves = Vec<(Reg, Location, Location)>;

impl Allocator<'_> {
    /// The moves to a label's state, in an order that overwrites nothing before it is read. The
    /// values that count are defined before the first position, and needed at the second or later.
    pub fn moves_to(&mut self, state: &State, (defined, needed): (u32, u32)) -> Moves {
        let is_live = |allocator: &Self, register: Reg| {
            allocator.end(register) >= needed
                && allocator.lives.starts.as_slice()[register.at()] < defined
        };
        let (mut moves, mut between, mut loads) = (Moves::new(), Moves::new(), Moves::new());
        // The registers whose values the label does not expect in the frame.
        let (mut rest, mut excused) = (state.taken, 0u128);
        while rest != 0 {
            let to = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            let register = state.holders[to];
            match self.physical(register) {
                _ if !is_live(self, register) => {}
                Some(from) => {
                    excused |= (state.dirty >> to & 1) << from;
                    if from != to {
                        between.push((register, location(to), location(from)));
                    }
                }
                None => loads.push((register, location(to), self.backing(register))),
            }
        }
        rest = self.state.dirty & !excused;
        while rest != 0 {
            let from = rest.trailing_zeros() as usize;
            rest &= rest - 1;
            let register = self.state.holders[from];
            if is_live(self, register) {
                moves.push((register, self.backing(register), location(from)));
            }
        }
        while !between.is_empty() {
            match between
                .iter()
                .position(|one| between.iter().all(|other| other.2 != one.1))
            {
                Some(free) => moves.push(between.swap_remove(free)),
                None => {
                    // Only cycles are left, and the assembler's own register opens one.
                    let (register, _, from) = &mut between[0];
                    let class: Class = self.register(*register).class;
                    let spare = Location::Register(class, self.target.registers(class) as u8);
                    moves.push((*register, spare, std::mem::replace(from, spare)));
                }
            }
        }
        moves.append(&mut loads);
        moves
    }

    /// Assembles them.
    pub fn make(&mut self, moves: Moves) {
        for (register, to, from) in moves {
            self.copy(register, to, from);
        }
    }
}
