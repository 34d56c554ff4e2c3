//! Runs the races for one class of a kernel's launches, rests, and runs them again.
//!
//! They run on pieces, then on whole launches, and then late. Each starts from the winner of the last.

use super::menu::Menu;
use super::probe::{Piece, Probe};
use super::{Rest, Way};
use crate::tune::{Parameter, Race, Rules, Shape};

/// Nanoseconds for which a late candidate runs before each turn, so that the processor's clock
/// has adapted to its instructions.
const SETTLING: f32 = 2e6;
/// Before a late race, a kernel has run this many times as long as that race may lose.
const PAYBACK: f32 = 50.0;
/// A launch of fewer nanoseconds cannot be timed well enough for a late race.
const SHORTEST: f32 = 2000.0;
/// Atomics are not most of an item that takes so many nanoseconds.
const HEAVY: f32 = 200.0;

/// The choices for a [`Class`](super::Class).
#[derive(Default)]
pub struct KernelTuning {
    /// The nanoseconds that one thread spends on an item.
    pub cost: Option<f32>,
    menu: Menu,
    /// The present race, or the last.
    pub race: Race<Shape>,
    /// No launch is timed until this is over.
    rest: Rest,
    /// The nanoseconds of work until a late race has been paid for.
    until_late: f32,
    /// The timed launches since the last that had a probe.
    unprobed: usize,
}

impl KernelTuning {
    pub(super) fn new(menu: Menu) -> Self {
        let late = menu.offers.iter().filter(|offer| offer.0 == Rules::Late);
        let rivals = late.filter(|it| menu.first[it.1] != Some(it.2)).count();
        let mut tuning = Self {
            until_late: PAYBACK * rivals as f32 * (menu.compiling + SETTLING),
            race: Race::won_by(menu.first),
            menu,
            ..Self::default()
        };
        tuning.begin(Rules::Pieces);
        tuning
    }

    /// One that keeps a shape, and times nothing.
    pub fn fixed(shape: Shape) -> Self {
        let mut tuning = Self::default();
        (tuning.race, tuning.rest.left) = (Race::won_by(shape), f32::INFINITY);
        tuning
    }

    /// Its shape in a tiled pass, whose data is in the cache and should stay there.
    pub fn cached(&self, way: Way) -> Shape {
        let shape = match way {
            Way::Guessed => self.menu.first,
            _ => self.race.best(),
        };
        (shape.with(Parameter::Streaming, 0)).with(Parameter::Prefetching, 0)
    }

    /// How the next launch is to run, except in the pieces of its probe.
    pub fn choice(&self) -> Shape {
        self.menu.runnable(match self.race.rules {
            Rules::Pieces => self.race.best(),
            _ => self.race.next(),
        })
    }

    /// Whether the next launch is to be timed.
    pub fn is_on_trial(&self) -> bool {
        self.rest.left <= 0.0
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
            0 => pieces.iter().map(Piece::cost).fold(f32::MAX, f32::min),
            rest => others / rest as f32,
        };
        // A first launch is slowed by cold code and data, so the estimate only falls for now.
        self.cost = Some(self.cost.map_or(cost, |known| known.min(cost)));
        let time = others + pieces.iter().map(|piece| piece.time).sum::<f32>();
        self.rest.spent += time;
        self.unprobed = usize::from(pieces.is_empty()) * (self.unprobed + 1);
        let rules = self.race.rules;
        if rules == Rules::Pieces {
            (pieces.iter()).for_each(|it| _ = self.race.report(Some(it.candidate), it.cost()));
        } else if self.race.report_launch(others, items as f32, true) && rules == Rules::Late {
            // The next candidate first runs untimed, unless one launch is far longer than that.
            self.rest.left = if time < 8.0 * SETTLING { SETTLING } else { 0.0 };
            self.rest.spent += self.rest.left;
        }

        let Some(winner) = self.race.winner() else {
            return;
        };
        if rules == Rules::Pieces {
            return self.begin(Rules::Launches);
        }
        self.cost = self.race.times(winner).reduce(f32::min);
        let is_long = self.cost >= Some(SHORTEST / items as f32);
        let has_late = self.menu.offers.iter().any(|offer| offer.0 == Rules::Late);
        if rules == Rules::Launches && has_late && self.until_late <= 0.0 && is_long {
            return self.begin(Rules::Late);
        } else if rules == Rules::Late {
            self.until_late = PAYBACK * self.rest.spent;
        }
        self.rest.begin();
    }

    /// Races the best shape against each change that the menu offers under these rules.
    fn begin(&mut self, rules: Rules) {
        let (holder, is_light) = (self.race.best(), self.cost.is_some_and(|it| it < HEAVY));
        let offers = self.menu.offers.iter().filter(|offer| offer.0 == rules);
        let hopeful = offers.filter(|it| is_light || (it.1, it.2) != (Parameter::Alone, 1));
        (self.race).start(rules, holder, hopeful.map(|it| holder.with(it.1, it.2)));
        if rules == Rules::Pieces && self.race.candidates.len() == 1 {
            self.begin(Rules::Launches);
        }
    }

    /// Has its cost measured again, because a run took far longer than that predicts.
    pub fn doubt(&mut self) {
        (self.cost, self.rest.left) = (None, 0.0);
        if !self.race.is_running {
            self.begin(Rules::Cost);
        }
    }

    /// Counts items that have run untimed, and says whether they have ended a rest.
    pub(super) fn count(&mut self, items: f32) -> bool {
        if self.is_on_trial() {
            return false;
        }
        let work = items * self.cost.unwrap_or(0.0);
        self.rest.left -= work;
        self.until_late -= work;
        if self.is_on_trial() && !self.race.is_running {
            self.begin(Rules::Pieces);
        }
        self.is_on_trial()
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
        (class.items, class.instance.has_lanes) = (ITEMS, true);
        let limits = Limits {
            form,
            in_order: false,
            cache: 1 << 20,
            threads: 1,
        };
        let mut compiler = Compiler::new(None);
        compiler.may_use_avx2 = true;
        KernelTuning::new(Menu::new(&class, &limits, &mut compiler))
    }

    /// Runs one made-up launch, whose items cost 1 in a shape that `is_fast`, and gives its shape.
    fn launch(tuning: &mut KernelTuning, is_fast: impl Fn(Shape) -> bool) -> Shape {
        let time = |shape, items: usize| items as f32 * if is_fast(shape) { 1.0 } else { 1.2 };
        let (choice, probe) = (tuning.choice(), tuning.probe(ITEMS));
        if !tuning.is_on_trial() {
            tuning.count(ITEMS as f32);
            return choice;
        }
        let (mut pieces, mut others, mut position) = (Vec::new(), 0, 0);
        while position < ITEMS {
            let (slot, end) = probe.map_or((None, ITEMS), |probe| probe.at(position));
            let items = end.min(ITEMS) - position;
            match slot.map(|slot| probe.unwrap().entrants()[slot]) {
                Some(candidate) => pieces.push(Piece {
                    record: 0,
                    position,
                    candidate,
                    items,
                    time: time(tuning.race.candidates[candidate], items),
                }),
                None => others += items,
            }
            position += items;
        }
        tuning.report(ITEMS, &pieces, time(choice, others));
        choice
    }

    /// Runs until the next rest, and gives the count of timed launches.
    fn settle(tuning: &mut KernelTuning, is_fast: impl Fn(Shape) -> bool) -> usize {
        while !tuning.is_on_trial() {
            launch(tuning, &is_fast);
        }
        std::iter::from_fn(|| tuning.is_on_trial().then(|| launch(tuning, &is_fast))).count()
    }

    #[test]
    fn the_faster_form_wins_and_can_lose_again() {
        let mut tuning = tuning(false, None);
        for best in [Scalar, Lanes] {
            assert_eq!(settle(&mut tuning, |shape| shape.form() == best), 4);
            assert_eq!((tuning.choice().form(), tuning.cost), (best, Some(1.0)));
        }
    }

    #[test]
    fn a_forced_form_holds_where_it_exists() {
        for (forced, used) in [(Scalar, Scalar), (Form::TeamLanes, Lanes)] {
            let mut tuning = tuning(false, Some(forced));
            settle(&mut tuning, |shape| shape.form() == Lanes);
            assert_eq!(tuning.choice().form(), used);
        }
    }

    #[test]
    fn timing_overrules_each_first_guess() {
        let tiles = [(Tile, 32, 0), (Tile, 32, 256)];
        for (parameter, guess, best) in [tiles, [(Streaming, 1, 0), (Prefetching, 0, 1)]].concat() {
            let mut tuning = tuning(true, None);
            assert_eq!(tuning.choice()[parameter], Some(guess));
            settle(&mut tuning, |shape| shape[parameter] == Some(best));
            assert_eq!(tuning.choice()[parameter], Some(best));
        }
    }

    #[test]
    fn streaming_is_tried_in_lanes_even_if_scalar_code_wins_on_pieces() {
        for (streams, best) in [(true, Lanes), (false, Scalar)] {
            let mut tuning = tuning(true, None);
            launch(&mut tuning, |shape| shape.form() == Scalar);
            assert_eq!(tuning.race.best().form(), Scalar);
            settle(&mut tuning, |shape| shape.has(Streaming) == streams);
            assert_eq!(tuning.choice().form(), best);
        }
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
