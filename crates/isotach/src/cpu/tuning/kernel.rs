//! Runs the races for one class of a kernel's launches, rests, and runs them again.
//!
//! They run on pieces, then on whole launches, and then late. Each starts from the winner of the last.

use super::menu::Menu;
use super::probe::{Piece, Probe};
use crate::tune::{Parameter, Race, Rules, Shape};

/// Nanoseconds for which a late candidate runs before its turns, so that the processor's clock
/// has adapted to its instructions.
const SETTLING: f32 = 2e6;
/// Before a late race, a kernel has run this many times as long as that race may lose.
const PAYBACK: f32 = 50.0;
/// A launch of fewer nanoseconds cannot be timed well enough for a late race.
const SHORTEST: f32 = 2000.0;
/// Atomics are not most of an item that takes so many nanoseconds.
const HEAVY: f32 = 200.0;
/// The logarithm of a ratio of times on pieces that whole launches may still reverse.
const CLOSE: f32 = 0.4;

/// The choices for a [`Class`](super::Class).
#[derive(Default)]
pub struct KernelTuning {
    /// The nanoseconds that one thread spends on an item.
    pub cost: Option<f32>,
    pub menu: Menu,
    /// The present race, or the last. No launch is timed while it rests.
    pub race: Race<Shape>,
    /// The nanoseconds of work until a late race has been paid for, if it has any.
    until_late: Option<f32>,
    /// The timed launches since the last that had a probe.
    unprobed: usize,
}

impl KernelTuning {
    pub(super) fn new(menu: Menu) -> Self {
        let late = menu.offers.iter().filter(|offer| offer.0 == Rules::Late);
        let rivals = late.filter(|offer| menu.first[offer.1] != Some(offer.2));
        let loss = rivals.count() as f32 * (menu.compiling + SETTLING);
        let mut tuning = Self::fixed(menu.first);
        tuning.until_late = (loss > 0.0).then_some(PAYBACK * loss);
        (tuning.menu, tuning.race.rest) = (menu, 0.0);
        tuning.begin(Rules::Pieces);
        tuning
    }

    /// One that keeps a shape, and times nothing.
    pub fn fixed(shape: Shape) -> Self {
        let mut tuning = Self::default();
        (tuning.race, tuning.menu.first) = (Race::won_by(Rules::Launches, shape), shape);
        tuning.race.rest = f32::INFINITY;
        tuning
    }

    /// How the next launch is to run, except in the pieces of its probe.
    pub fn choice(&self) -> Shape {
        match self.race.rules {
            Rules::Pieces => self.race.best(),
            _ => self.race.next,
        }
    }

    /// Whether the next launch is to be timed.
    pub fn is_on_trial(&self) -> bool {
        self.race.rest <= 0.0
    }

    /// The pieces for a timed launch of so many items, if it is to have any.
    pub fn probe(&self, items: usize) -> Option<Probe> {
        (self.race.rules == Rules::Pieces)
            .then(|| Probe::new(&self.race, items, self.cost, self.unprobed))?
    }

    /// Takes the timings of a launch: its pieces in order of position, and the nanoseconds of all
    /// its other items.
    pub fn report(&mut self, items: usize, pieces: &[Piece], others: f32) {
        let cost = match items - pieces.iter().map(|piece| piece.items).sum::<usize>() {
            0 => pieces.iter().map(|it| it.cost).fold(f32::MAX, f32::min),
            rest => others / rest as f32,
        };
        // A first launch is slowed by cold code and data, so the estimate only falls for now.
        self.cost = Some(self.cost.map_or(cost, |known| known.min(cost)));
        self.unprobed = usize::from(pieces.is_empty()) * (self.unprobed + 1);
        let (before, race) = (self.race.next, &mut self.race);
        match race.rules {
            Rules::Pieces => {
                race.spent += others;
                (pieces.iter()).for_each(|it| race.report(Some(it.candidate), it.cost))
            }
            _ => race.report_launch(others, items as f32, true),
        }
        // The next late candidate first runs untimed, unless one launch is far longer than that.
        if race.rules == Rules::Late && race.next != before && others < 8.0 * SETTLING {
            (race.rest, race.spent) = (SETTLING, race.spent + SETTLING);
        }
        if !race.is_running && race.rules != Rules::Pieces {
            self.cost = race.winner().and_then(|it| race.times(it).reduce(f32::min));
        }
        let is_paid = self.until_late.is_some_and(|left| left <= 0.0);
        let is_long = self.cost >= Some(SHORTEST / items as f32);
        match race.rules {
            _ if race.is_running => {}
            Rules::Pieces => self.begin(Rules::Launches),
            Rules::Launches if is_paid && is_long => self.begin(Rules::Late),
            rules => {
                race.begin_rest();
                self.until_late = (rules == Rules::Late)
                    .then_some(PAYBACK * race.spent)
                    .or(self.until_late);
            }
        }
    }

    /// Races the best shape against each change that the menu offers under these rules.
    fn begin(&mut self, rules: Rules) {
        let (holder, is_light) = (self.race.best(), self.cost.is_some_and(|it| it < HEAVY));
        let offers = self.menu.offers.iter().filter(|offer| offer.0 == rules);
        let hopeful = offers.filter(|it| is_light || (it.1, it.2) != (Parameter::Alone, 1));
        // A piece is too small to show all that lanes gain, as by sharing loads among rows or by
        // streaming. So the first guess at a form has another try with streaming, and also without
        // unless it was far behind.
        let (race, guess) = (&self.race, self.menu.first.form());
        let again = holder.with(Parameter::Form, guess as u32);
        let place = race.candidates.iter().position(|it| it.form() == guess);
        let is_close = |(a, b)| rules == Rules::Launches && race.ratio(a, b).0 < CLOSE;
        let is_close = place.zip(race.winner()).is_some_and(is_close);
        let rivals = hopeful.map(|&(_, parameter, value)| match (parameter, value) {
            (Parameter::Streaming, 1) => again.with(parameter, value),
            _ => holder.with(parameter, value),
        });
        (self.race).start(rules, rivals.chain(is_close.then_some(again)));
        if rules == Rules::Pieces && self.race.candidates.len() == 1 {
            self.begin(Rules::Launches);
        }
    }

    /// Has its cost measured again, because a run took far longer than that predicts.
    pub fn doubt(&mut self) {
        (self.cost, self.race.rest) = (None, 0.0);
        if !self.race.is_running {
            self.race.start(Rules::Launches, []);
        }
    }

    /// Counts items that have run untimed, and says whether they have ended a rest.
    pub fn count(&mut self, items: f32) -> bool {
        let (work, was_resting) = (items * self.cost.unwrap_or(0.0), !self.is_on_trial());
        self.race.rest -= work;
        self.until_late = self.until_late.map(|left| left - work);
        if self.is_on_trial() && !self.race.is_running {
            self.begin(Rules::Pieces);
        }
        was_resting && self.is_on_trial()
    }
}

#[cfg(test)]
mod tests {
    use isotach_compiler::Form::{self, Lanes, Scalar};

    use super::*;
    use crate::cpu::code::Compiler;
    use crate::cpu::tuning::{Class, Limits};
    use crate::tune::Parameter::{Avx2, Prefetching, Streaming, Tile};

    const ITEMS: usize = 1 << 20;

    /// That of a kernel with lanes, on a processor with both instruction sets.
    fn tuning(transposes: bool, form: Option<Form>) -> KernelTuning {
        let mut class = Class::default().moving(transposes.then_some([1 << 27, 1 << 26]));
        (class.row, class.may_tile, class.strided) = (4096, transposes, transposes);
        let (mut compiler, mut limits) = (Compiler::new(None), Limits::default());
        (class.items, class.instance.has_lanes, compiler.may_use_avx2) = (ITEMS, true, true);
        (limits.form, limits.cache) = (form, 1 << 20);
        KernelTuning::new(Menu::new(&class, &limits, &mut compiler))
    }

    /// Runs one made-up launch, whose items cost 1 in a shape that `is_fast`, and gives its shape.
    fn launch(tuning: &mut KernelTuning, is_fast: impl Fn(Shape) -> bool) -> Shape {
        let cost = |shape| if is_fast(shape) { 1.0 } else { 1.2 };
        let choice = tuning.choice();
        let piece = |&candidate: &usize| Piece {
            candidate,
            cost: cost(tuning.race.candidates[candidate]),
            ..Piece::default()
        };
        let entrants = tuning.probe(ITEMS).map(|it| it.entrants().repeat(8));
        let pieces = Vec::from_iter(entrants.iter().flatten().map(piece));
        match tuning.is_on_trial() {
            true => tuning.report(ITEMS, &pieces, cost(choice) * ITEMS as f32),
            false => _ = tuning.count(ITEMS as f32),
        }
        choice
    }

    /// Runs until the next rest, and gives the winner.
    fn settle(tuning: &mut KernelTuning, is_fast: impl Fn(Shape) -> bool) -> Shape {
        for is_on_trial in [false, true] {
            while tuning.is_on_trial() == is_on_trial {
                launch(tuning, &is_fast);
            }
        }
        tuning.choice()
    }

    #[test]
    fn the_faster_form_wins_unless_one_that_exists_is_forced() {
        for forced in [None, Some(Scalar), Some(Form::TeamLanes)] {
            let mut tuning = tuning(false, forced);
            for best in [Scalar, Lanes] {
                let used = settle(&mut tuning, |shape| shape.form() == best).form();
                assert_eq!(used, if forced == Some(Scalar) { Scalar } else { best });
                assert_eq!(tuning.cost, Some(if used == best { 1.0 } else { 1.2 }));
            }
        }
    }

    #[test]
    fn a_right_guess_is_settled_in_five_launches() {
        let mut tuning = tuning(false, None);
        let timed = || (tuning.is_on_trial()).then(|| launch(&mut tuning, |it| it.form() == Lanes));
        assert_eq!(std::iter::from_fn(timed).count(), 5);
    }

    #[test]
    fn timing_overrules_each_first_guess() {
        let tiles = [(Tile, 32, 0), (Tile, 32, 256)];
        for (key, guess, best) in [tiles, [(Streaming, 1, 0), (Prefetching, 0, 1)]].concat() {
            let mut tuning = tuning(true, None);
            assert_eq!(tuning.choice()[key], Some(guess));
            let is_best = |shape: Shape| shape[key] == Some(best);
            assert!(is_best(settle(&mut tuning, is_best)));
        }
    }

    #[test]
    fn lanes_are_tried_on_whole_launches_even_if_scalar_code_wins_on_pieces() {
        for (transposes, best) in [(true, Lanes), (true, Scalar), (false, Lanes)] {
            let mut tuning = tuning(transposes, None);
            launch(&mut tuning, |shape| shape.form() == Scalar);
            assert_eq!(tuning.race.best().form(), Scalar);
            let is_fast =
                |it: Shape| it.form() == best && it.has(Streaming) == (transposes && best == Lanes);
            assert_eq!(settle(&mut tuning, is_fast).form(), best);
        }
    }

    #[test]
    fn a_row_that_asks_for_streaming_gets_the_form_that_has_it() {
        let mut class = Class::default();
        (class.items, class.instance.has_lanes, class.pins[Streaming]) = (ITEMS, true, Some(1));
        let menu = Menu::new(&class, &Limits::default(), &mut Compiler::new(None));
        let won = settle(&mut KernelTuning::new(menu), |it| it.form() == Scalar);
        assert!(won.form() == Lanes && won.has(Streaming));
    }

    #[test]
    fn avx2_is_tried_late_and_seldom_and_is_kept_only_if_it_is_faster() {
        for wins in [true, false] {
            let mut tuning = tuning(false, None);
            let next = |_| launch(&mut tuning, |shape| shape.has(Avx2) == wins).has(Avx2);
            let uses = Vec::from_iter((0..3000).map(next));
            assert!(!uses[..100].contains(&true) && uses[..400].contains(&true));
            assert!(uses[400..].iter().filter(|&&it| it != wins).count() < 40);
        }
    }
}
