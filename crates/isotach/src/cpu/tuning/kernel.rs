//! Runs the [`Heat`]s for one class of a kernel's launches, rests, and runs them again.

use super::menu::{Heat, Menu};
use super::probe::{Piece, Probe, WINDOWS};
use super::{Rest, Way};
use crate::tune::{Parameter, Race, Rules, Score, Shape};

/// Another part of the range may favour another candidate, so a rout must be worse here.
const PIECES: Rules = Rules {
    score: Score::Total,
    rounds: 2 * WINDOWS,
    rout: 2.0,
    ..Rules::QUICK
};
const LATE: Rules = Rules {
    timed: 20e3,
    ..Rules::QUICK
};
/// Nanoseconds for which a late candidate runs before each turn, so that the processor's clock
/// has adapted to its instructions.
const SETTLING: f32 = 2e6;
/// Before its first late heat, a kernel has run this many times as long as that heat may lose.
const PAYBACK: f32 = 50.0;
/// A launch of fewer nanoseconds cannot be timed well enough for a late heat.
const SHORTEST: f32 = 2000.0;

/// Atomics are not most of an item that takes so many nanoseconds.
const HEAVY: f32 = 200.0;

/// The choices for a [`Class`](super::Class).
pub struct KernelTuning {
    /// The nanoseconds that one thread spends on an item.
    pub cost: Option<f32>,
    menu: Menu,
    heat: Heat,
    /// The present heat's race, or the last one's.
    race: Race,
    /// No launch is timed until this rest is over. The other holds back the late heat alone.
    rest: Rest,
    late: Rest,
    /// The timed launches since the last that had a probe.
    unprobed: usize,
}

impl KernelTuning {
    pub(super) fn new(menu: Menu, is_fixed: bool) -> Self {
        let late = menu.offers.iter().filter(|offer| offer.0 == Heat::Late);
        let rivals = late
            .filter(|offer| menu.first[offer.1] != Some(offer.2))
            .count();
        let left = match rivals {
            0 => f32::INFINITY,
            _ => PAYBACK * rivals as f32 * (menu.compiling + SETTLING),
        };
        let mut tuning = Self {
            cost: None,
            heat: Heat::Pieces,
            race: Race::new(PIECES, menu.first, []),
            rest: Rest::default(),
            late: Rest {
                left,
                ..Rest::default()
            },
            unprobed: 0,
            menu,
        };
        tuning.begin(Heat::Pieces);
        if is_fixed {
            tuning.fix(tuning.menu.first);
        }
        tuning
    }

    /// Keeps one shape, and times nothing.
    pub fn fix(&mut self, shape: Shape) {
        self.race.restart(Rules::QUICK, shape, []);
        self.race.stop();
        self.rest.left = f32::INFINITY;
    }

    /// The best shape so far.
    pub fn best(&self) -> Shape {
        self.race.best()
    }

    /// Its shape in a tiled pass, whose data is in the cache and should stay there.
    pub fn cached(&self, way: Way) -> Shape {
        let shape = if way == Way::Guessed {
            self.menu.first
        } else {
            self.best()
        };
        (shape.with(Parameter::Streaming, 0)).with(Parameter::Prefetching, 0)
    }

    /// How the next launch is to run, except in the pieces of its probe.
    pub fn choice(&self) -> Shape {
        self.menu.runnable(match self.heat {
            Heat::Pieces => self.race.best(),
            _ => self.race.shape(),
        })
    }

    /// Whether the next launch is to be timed.
    pub fn is_on_trial(&self) -> bool {
        self.rest.left <= 0.0
    }

    /// The pieces for a timed launch of so many items, if it is to have any.
    pub fn probe(&self, items: usize) -> Option<Probe> {
        (self.heat == Heat::Pieces)
            .then(|| Probe::new(&self.race, items, self.cost, self.unprobed))?
    }

    /// The shape of a piece's candidate.
    pub fn candidate(&self, candidate: usize) -> Shape {
        self.race.shapes()[candidate]
    }

    /// Takes the timings of a launch: its pieces in order of position, and the nanoseconds of all
    /// its other items.
    pub fn report(&mut self, items: usize, pieces: &[Piece], others: f32) {
        let cost = match items - pieces.iter().map(|piece| piece.items).sum::<usize>() {
            0 => pieces.iter().map(Piece::cost).fold(f32::MAX, f32::min),
            rest => others / rest as f32,
        };
        // A first launch is slowed by cold code and data, so the estimate only falls for now.
        self.cost = Some(self.cost.map_or(cost, |known| known.min(cost)));
        let time = others + pieces.iter().map(|piece| piece.time).sum::<f32>();
        let is_late = self.heat == Heat::Late;
        (if is_late {
            &mut self.late
        } else {
            &mut self.rest
        })
        .spent += time;
        if self.heat == Heat::Pieces {
            self.unprobed = if pieces.is_empty() {
                self.unprobed + 1
            } else {
                0
            };
            (pieces.iter()).for_each(|piece| self.race.report(piece.candidate, piece.cost()));
        } else if self.race.report_launch(others.into(), items as f64, true) && is_late {
            self.let_settle(time);
        }

        let Some(winner) = self.race.winner() else {
            return;
        };
        if self.heat == Heat::Pieces {
            return self.begin(Heat::Launches);
        }
        self.cost = self.race.least(winner);
        let is_long = self.cost >= Some(SHORTEST / items as f32);
        if self.heat == Heat::Launches && self.late.left <= 0.0 && is_long {
            return self.begin(Heat::Late);
        }
        if is_late {
            self.late.begin();
        }
        self.rest.begin();
    }

    /// Has the next candidate run untimed for a while, unless one launch of `time` is far longer.
    fn let_settle(&mut self, time: f32) {
        if time < 8.0 * SETTLING {
            self.rest.left = SETTLING;
            self.late.spent += SETTLING;
        }
    }

    /// Races the best shape against each change that the menu offers in this heat.
    fn begin(&mut self, heat: Heat) {
        let rules = match heat {
            Heat::Pieces => PIECES,
            Heat::Launches | Heat::Cost => Rules::QUICK,
            Heat::Late => LATE,
        };
        let holder = self.race.best();
        let is_light = self.cost.is_some_and(|cost| cost < HEAVY);
        let is_hopeless = |offer: &(Heat, Parameter, u32)| {
            (offer.1, offer.2) == (Parameter::Alone, 1) && !is_light
        };
        let offers =
            (self.menu.offers.iter()).filter(|offer| offer.0 == heat && !is_hopeless(offer));
        let rivals = offers.map(|&(_, parameter, value)| holder.with(parameter, value));
        self.race.restart(rules, holder, rivals);
        self.heat = heat;
        if heat == Heat::Pieces && self.race.shapes().len() == 1 {
            self.begin(Heat::Launches);
        }
    }

    pub(super) fn doubt(&mut self) {
        (self.cost, self.rest.left) = (None, 0.0);
        if self.race.winner().is_some() {
            self.begin(Heat::Cost);
        }
    }

    /// Counts items that have run untimed, and says whether they have ended a rest.
    pub(super) fn count(&mut self, items: f32) -> bool {
        if self.is_on_trial() {
            return false;
        }
        let work = items * self.cost.unwrap_or(0.0);
        self.rest.left -= work;
        self.late.left -= work;
        if self.is_on_trial() && self.race.winner().is_some() {
            self.begin(Heat::Pieces);
        }
        self.is_on_trial()
    }
}

#[cfg(test)]
mod tests {
    use isotach_compiler::{Form, Isa};

    use super::*;
    use crate::cpu::code::Compiler;
    use crate::cpu::tuning::{Class, Forms, Limits};
    use crate::tune::Parameter::{self, Avx2, Prefetching, Streaming, Tile};

    const ITEMS: usize = 1 << 20;

    /// That of a kernel with lanes, on a processor with both instruction sets.
    fn tuning(mut class: Class, form: Option<Form>) -> KernelTuning {
        (class.items, class.instance.forms) = (ITEMS, Forms::new(|form| form == Form::Lanes));
        let limits = Limits {
            form,
            in_order: false,
            cache: 1 << 20,
            threads: 1,
        };
        let mut compiler = Compiler::new(None::<Isa>);
        compiler.may_use_avx2 = true;
        KernelTuning::new(Menu::new(&class, &limits, &mut compiler), false)
    }

    /// Runs one made-up launch, whose items cost what `cost` says, and gives its shape.
    fn launch(tuning: &mut KernelTuning, cost: impl Fn(Shape) -> f32) -> Shape {
        let (choice, probe) = (tuning.choice(), tuning.probe(ITEMS));
        if !tuning.is_on_trial() {
            tuning.count(ITEMS as f32);
            return choice;
        }
        let (mut pieces, mut others, mut position) = (Vec::new(), 0.0, 0);
        while position < ITEMS {
            let (slot, end) = probe.map_or((None, ITEMS), |probe| probe.at(position));
            let items = end.min(ITEMS) - position;
            if let Some(candidate) = slot.map(|slot| probe.unwrap().entrants()[slot]) {
                let time = items as f32 * cost(tuning.candidate(candidate));
                pieces.push(Piece {
                    record: 0,
                    position,
                    candidate,
                    items,
                    time,
                });
            } else {
                others += items as f32 * cost(choice);
            }
            position += items;
        }
        tuning.report(ITEMS, &pieces, others);
        choice
    }

    /// Runs until the next rest, and gives the count of timed launches.
    fn settle(tuning: &mut KernelTuning, cost: impl Fn(Shape) -> f32) -> usize {
        while !tuning.is_on_trial() {
            launch(tuning, &cost);
        }
        std::iter::from_fn(|| tuning.is_on_trial().then(|| launch(tuning, &cost))).count()
    }

    #[test]
    fn the_faster_form_wins_and_can_lose_again() {
        let mut tuning = tuning(Class::default(), None);
        for best in [Form::Scalar, Form::Lanes] {
            let launches = settle(&mut tuning, |c| if c.form() == best { 1.0 } else { 1.5 });
            assert_eq!(
                (tuning.choice().form(), tuning.cost, launches),
                (best, Some(1.0), 4)
            );
        }
    }

    #[test]
    fn a_forced_form_holds_where_it_exists() {
        for (forced, used) in [(Form::Scalar, Form::Scalar), (Form::TeamLanes, Form::Lanes)] {
            let mut tuning = tuning(Class::default(), Some(forced));
            settle(
                &mut tuning,
                |c| if c.form() == Form::Lanes { 1.0 } else { 9.0 },
            );
            assert_eq!(tuning.choice().form(), used);
        }
    }

    fn transpose() -> Class {
        Class {
            row: 4096,
            may_tile: true,
            strided: true,
            touched: 1 << 27,
            written: 1 << 26,
            ..Class::default()
        }
    }

    #[test]
    fn timing_overrules_each_first_guess() {
        for (parameter, guess, best) in [
            (Tile, 32, 0),
            (Tile, 32, 256),
            (Streaming, 1, 0),
            (Prefetching, 0, 1),
        ] {
            let mut tuning = tuning(transpose(), None);
            assert_eq!(tuning.choice()[parameter], Some(guess));
            settle(&mut tuning, |c| {
                if c[parameter] == Some(best) { 1.0 } else { 1.2 }
            });
            assert_eq!(tuning.choice()[parameter], Some(best));
        }
    }

    #[test]
    fn streaming_is_tried_in_lanes_even_if_scalar_code_wins_on_pieces() {
        for (streamed, best) in [(1.0, Form::Lanes), (9.0, Form::Scalar)] {
            let mut tuning = tuning(transpose(), None);
            launch(&mut tuning, |c| {
                if c[Parameter::Form] == Some(0) {
                    1.0
                } else {
                    9.0
                }
            });
            assert_eq!(tuning.race.best().form(), Form::Scalar);
            settle(
                &mut tuning,
                |c| if c.has(Streaming) { streamed } else { 2.0 },
            );
            assert_eq!(tuning.choice().form(), best);
        }
    }

    #[test]
    fn avx2_is_tried_late_and_seldom_and_is_kept_only_if_it_is_faster() {
        for (avx2, wins) in [(0.8, true), (2.0, false)] {
            let mut tuning = tuning(Class::default(), None);
            let cost = |c: Shape| if c.has(Avx2) { avx2 } else { 1.0 };
            let uses: Vec<_> = (0..3000)
                .map(|_| launch(&mut tuning, cost).has(Avx2))
                .collect();
            assert!(!uses[..100].contains(&true) && uses[..400].contains(&true));
            let strays = uses[400..]
                .iter()
                .filter(|&&is_used| is_used != wins)
                .count();
            assert!(strays < 40, "{strays}");
        }
    }
}
