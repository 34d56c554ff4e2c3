//! The choices for one class of a kernel's launches, and how they are found.
//!
//! The forms compete first, on pieces of a launch. Then the variants do, such as streaming and tiles,
//! on whole launches, because their effects reach past a piece. Those launches also give the cost of an item.

use isotach_compiler::Form;

use super::contest::{Contest, Rest, Scoring};
use super::probe::{Piece, Probe, ROUNDS};
use super::{Class, Limits};

/// The widths of the tiles that are tried: one vector of lanes, and a few.
const TILE_WIDTHS: [usize; 2] = [32, 256];
/// Less data than this stays in a core's own cache, in any order.
const TILED_FROM: usize = 32 << 10;
const WHOLE_LAUNCHES: u8 = 3;

/// How to run a launch. Any choice is right for any launch that has the form.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Choice {
    /// Its code.
    pub form: Form,
    /// Whether its outputs bypass the cache.
    pub streaming: bool,
    /// Whether its inputs are asked for ahead of their loads.
    pub prefetching: bool,
    /// The length of its tiles along the last axis. Ranges of rank 1 and reductions have none.
    pub tile: Option<usize>,
    /// Whether its rows are cut where a test of the index changes, or an index wraps round.
    pub cuts: bool,
    /// Its threads. With `None`, [`ForkTuning`](super::ForkTuning) picks one or all.
    pub threads: Option<usize>,
}

/// How the next launch is to be run and timed.
#[derive(Clone, Copy)]
pub struct Trial {
    /// How its items run, except in the probe's pieces.
    pub choice: Choice,
    /// Its pieces in other forms.
    pub probe: Option<Probe>,
}

/// The parts of a [`Choice`] that are timed on whole launches.
#[derive(Clone, Copy, Default)]
struct Variant {
    streaming: bool,
    prefetching: bool,
    tile: Option<usize>,
    is_uncut: bool,
}

enum Study {
    Forms(Contest),
    Variants(Contest),
    Resting,
}

/// The choices for a [`Class`].
pub struct KernelTuning {
    /// The best so far.
    pub choice: Choice,
    /// The nanoseconds that one thread spends on an item.
    pub cost: Option<f32>,
    /// The candidates, with the holder first.
    forms: Vec<Form>,
    variants: Vec<Variant>,
    study: Study,
    /// The nanoseconds that launches took during this study.
    spent: f32,
    /// The timed launches since the last that had a probe.
    unprobed: usize,
    rest: Rest,
}

impl KernelTuning {
    /// `has_segments` says whether the code for a choice cuts its rows.
    pub(super) fn new(
        class: &Class,
        limits: &Limits,
        has_segments: impl FnOnce(Choice) -> bool,
    ) -> Self {
        let exists = |form: &Form| class.instance.forms.has(*form);
        // A few teams have a better use for the lanes, and trying this one could take very long.
        let fewest = if exists(&Form::TeamLanes) { 16 } else { 4 };
        let fills_lanes = |form: &Form| *form != Form::Lanes || class.items >= fewest;
        let forms = match limits.form.or(class.pins.form).filter(exists) {
            Some(form) => vec![form],
            None => Form::ALL
                .into_iter()
                .filter(exists)
                .filter(fills_lanes)
                .collect(),
        };
        let mut variants = match limits.in_order {
            true => vec![Variant::default()],
            false => variants(class, limits.cache),
        };
        let choice = Choice {
            form: forms[0],
            streaming: variants[0].streaming,
            prefetching: variants[0].prefetching,
            tile: variants[0].tile,
            cuts: true,
            threads: class.pins.threads.map(usize::from),
        };
        // Segments that turn out short cost more than the masks and gathers that they spare.
        if has_segments(choice) {
            variants.push(Variant {
                is_uncut: true,
                ..variants[0]
            });
        }
        let mut tuning = Self {
            choice,
            cost: None,
            forms,
            variants,
            study: Study::Resting,
            spent: 0.0,
            unprobed: 0,
            rest: Rest::default(),
        };
        if !limits.in_order {
            tuning.revisit();
        }
        tuning
    }

    /// What to try in the next launch, of so many items, unless the choices are settled.
    pub fn trial(&self, items: usize) -> Option<Trial> {
        let (mut choice, mut probe) = (self.choice, None);
        match &self.study {
            Study::Resting => return None,
            _ if items == 0 => return None,
            Study::Forms(contest) => {
                let turn = contest.turn();
                let from_turn = contest.field().filter(|&k| k >= turn);
                let order = from_turn.chain(contest.field().filter(|&k| k < turn));
                probe = Probe::new(
                    order.map(|k| self.forms[k]),
                    items,
                    self.cost,
                    self.unprobed,
                );
            }
            Study::Variants(contest) => {
                choice = self.with_variant(contest.turn());
            }
        }
        Some(Trial { choice, probe })
    }

    /// Takes the timings of the last [`trial`](Self::trial): its pieces in order of position, and
    /// the nanoseconds of all its other items.
    pub fn report(&mut self, items: usize, pieces: &[Piece], others: f32) {
        self.spent += others + pieces.iter().map(|piece| piece.time).sum::<f32>();
        self.unprobed = if pieces.is_empty() {
            self.unprobed + 1
        } else {
            0
        };
        let cost = match items - pieces.iter().map(|piece| piece.items).sum::<usize>() {
            0 => pieces.iter().map(Piece::cost).fold(f32::MAX, f32::min),
            rest => others / rest as f32,
        };
        // A first launch is slowed by cold code and data, so the estimate only falls for now.
        self.cost = Some(self.cost.map_or(cost, |known| known.min(cost)));
        match &mut self.study {
            Study::Resting => {}
            Study::Forms(contest) => {
                for piece in pieces {
                    let form = self.forms.iter().position(|&form| form == piece.form);
                    contest.report(form.unwrap_or(0), piece.cost());
                }
                let leader = contest.leader();
                if !self.choice.streaming || self.forms[leader] != Form::Scalar {
                    self.choice.form = self.forms[leader];
                }
                if contest.is_over() {
                    self.forms.swap(0, leader);
                    self.study_variants(self.variants.len());
                }
            }
            Study::Variants(contest) => {
                contest.report(contest.turn(), cost);
                if contest.is_over() {
                    let winner = contest.leader();
                    self.cost = Some(contest.least(winner));
                    self.variants.swap(0, winner);
                    self.choice = self.with_variant(0);
                    self.settle();
                }
            }
        }
    }

    /// Scalar code has no streaming stores. It may still have won on pieces, whose plain stores
    /// are paid for after the piece has ended.
    fn with_variant(&self, variant: usize) -> Choice {
        let Variant {
            streaming,
            prefetching,
            tile,
            is_uncut,
        } = self.variants[variant];
        let in_lanes = self
            .forms
            .iter()
            .find(|&&form| streaming && form != Form::Scalar);
        Choice {
            form: *in_lanes.unwrap_or(&self.forms[0]),
            streaming,
            prefetching,
            tile,
            cuts: !is_uncut,
            threads: self.choice.threads,
        }
    }

    /// Ends the study, and keeps the present choice until the next.
    pub fn settle(&mut self) {
        self.rest.begin(std::mem::take(&mut self.spent));
        self.study = Study::Resting;
    }

    pub(super) fn doubt(&mut self) {
        self.cost = None;
        if matches!(self.study, Study::Resting) {
            self.study_variants(1);
        }
    }

    pub(super) fn count(&mut self, items: f32) -> bool {
        matches!(self.study, Study::Resting) && self.rest.count(items * self.cost.unwrap_or(0.0))
    }

    pub(super) fn revisit(&mut self) {
        match self.forms.len() {
            1 => self.study_variants(self.variants.len()),
            forms => self.study = Study::Forms(Contest::new(forms, ROUNDS, Scoring::Total)),
        }
    }

    fn study_variants(&mut self, candidates: usize) {
        let contest = Contest::new(candidates, WHOLE_LAUNCHES, Scoring::Least);
        self.study = Study::Variants(contest);
    }
}

/// Those that are worth a try, the likeliest first.
fn variants(class: &Class, cache: usize) -> Vec<Variant> {
    let may_gain = match class.strided {
        true => class.touched == 0 || class.touched >= TILED_FROM,
        // Rows this long leave the cache before a stencil comes back to them.
        false => (class.irregular || class.row >= TILED_FROM) && class.touched >= 32 * TILED_FROM,
    };
    let may_tile = class.may_tile && may_gain;
    let widths = TILE_WIDTHS
        .into_iter()
        .filter(|&w| may_tile && 2 * w <= class.row);
    let mut tiles: Vec<_> = widths.map(Some).collect();
    tiles.insert(if class.strided { tiles.len() } else { 0 }, None);

    if let (Some(width), true) = (class.pins.tile, class.may_tile) {
        tiles = vec![(width > 0).then_some(width as usize)];
    }

    let streaming = (class.pins.streaming).unwrap_or(class.written > cache / 2);
    let may_prefetch = class.touched > cache / 4;
    let first = Variant {
        is_uncut: false,
        streaming,
        prefetching: may_prefetch && class.has_one_input,
        tile: tiles[0],
    };
    let mut variants: Vec<_> = tiles
        .iter()
        .map(|&tile| Variant { tile, ..first })
        .collect();
    if class.written > 0 && class.touched > cache / 2 && class.pins.streaming.is_none() {
        variants.push(Variant {
            streaming: !streaming,
            ..first
        });
    }
    if may_prefetch {
        variants.push(Variant {
            prefetching: !first.prefetching,
            ..first
        });
    }
    variants
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::code::Instance;
    use crate::cpu::tuning::Forms;

    const ITEMS: usize = 1 << 24;
    /// The made-up kernels with rows of this length have segments.
    const CUT_ROW: usize = 8192;

    fn tuning(class: Class, form: Option<Form>) -> KernelTuning {
        let mut instance = Instance::default();
        instance.forms = Forms::new(|form| form == Form::Lanes);
        let limits = Limits {
            form,
            in_order: false,
            cache: 1 << 20,
        };
        let items = ITEMS;
        KernelTuning::new(
            &Class {
                items,
                instance,
                ..class
            },
            &limits,
            |_| class.row == CUT_ROW,
        )
    }

    /// Runs made-up launches, whose items cost what `cost` says, until the choices are settled.
    fn settle(tuning: &mut KernelTuning, cost: impl Fn(Choice) -> f32) -> usize {
        let mut launches = 0;
        while let Some(Trial { choice, probe }) = tuning.trial(ITEMS) {
            let (mut pieces, mut others, mut position) = (Vec::new(), 0.0, 0);
            while position < ITEMS {
                let (probed, end) = probe.map_or((None, ITEMS), |probe| probe.at(position));
                let (items, form) = (end.min(ITEMS) - position, probed.unwrap_or(choice.form));
                let time = items as f32 * cost(Choice { form, ..choice });
                match probed {
                    None => others += time,
                    Some(form) => pieces.push(Piece {
                        record: 0,
                        position,
                        form,
                        items,
                        time,
                    }),
                }
                position += items;
            }
            tuning.report(ITEMS, &pieces, others);
            launches += 1;
        }
        launches
    }

    #[test]
    fn the_faster_form_wins_and_can_lose_again() {
        let mut tuning = tuning(Class::default(), None);
        for best in [Form::Scalar, Form::Lanes] {
            let launches = settle(&mut tuning, |c| if c.form == best { 2.0 } else { 3.0 });
            assert_eq!((tuning.choice.form, tuning.cost), (best, Some(2.0)));
            assert_eq!(launches, 4);
            assert!(!tuning.count(ITEMS as f32) && tuning.count(1e3 * ITEMS as f32));
            tuning.revisit();
        }
    }

    #[test]
    fn streaming_is_tried_in_lanes_even_if_scalar_code_wins_on_pieces() {
        let large = Class {
            touched: 1 << 27,
            written: 1 << 26,
            ..Class::default()
        };
        for (streamed, best) in [(1.0, Form::Lanes), (9.0, Form::Scalar)] {
            let mut tuning = tuning(large, None);
            tuning.forms.reverse();
            tuning.study_variants(2);
            settle(&mut tuning, |c| {
                if c.streaming && c.form == Form::Lanes {
                    streamed
                } else {
                    2.0
                }
            });
            assert_eq!(tuning.choice.form, best);
        }
    }

    #[test]
    fn timing_overrules_the_guess_at_prefetching() {
        for (has_one_input, best) in [(true, true), (true, false), (false, true), (false, false)] {
            let mut tuning = tuning(
                Class {
                    touched: 1 << 27,
                    has_one_input,
                    ..Class::default()
                },
                None,
            );
            assert_eq!(tuning.choice.prefetching, has_one_input);
            settle(
                &mut tuning,
                |c| if c.prefetching == best { 1.0 } else { 1.2 },
            );
            assert_eq!(tuning.choice.prefetching, best);
        }
    }

    #[test]
    fn timing_finds_whether_to_cut_rows_among_all_the_variants() {
        let class = Class {
            row: CUT_ROW,
            may_tile: true,
            strided: true,
            touched: 1 << 27,
            written: 1 << 26,
            ..Class::default()
        };
        for best in [true, false] {
            let mut tuning = tuning(class, None);
            assert_eq!(tuning.variants.len(), super::super::contest::CANDIDATES);
            settle(&mut tuning, |c| if c.cuts == best { 1.0 } else { 2.0 });
            assert_eq!(tuning.choice.cuts, best);
        }
    }

    #[test]
    fn a_forced_form_holds_where_it_exists() {
        for (forced, used) in [(Form::Scalar, Form::Scalar), (Form::TeamLanes, Form::Lanes)] {
            let mut tuning = tuning(Class::default(), Some(forced));
            settle(
                &mut tuning,
                |c| if c.form == Form::Lanes { 1.0 } else { 9.0 },
            );
            assert_eq!(tuning.choice.form, used);
        }
    }

    #[test]
    fn timing_overrules_the_guess_at_tiles_and_streaming() {
        let transpose = Class {
            row: 4096,
            may_tile: true,
            touched: 1 << 27,
            written: 1 << 26,
            strided: true,
            ..Class::default()
        };
        for best in [(true, None), (true, Some(256)), (false, Some(32))] {
            let mut tuning = tuning(transpose, None);
            assert_eq!(
                (tuning.choice.streaming, tuning.choice.tile),
                (true, Some(32))
            );
            settle(&mut tuning, |c| {
                if (c.streaming, c.tile) == best {
                    1.0
                } else {
                    1.5
                }
            });
            assert_eq!((tuning.choice.streaming, tuning.choice.tile), best);
        }
    }
}
