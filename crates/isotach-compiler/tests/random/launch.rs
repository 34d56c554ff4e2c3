//! Runs a case in the interpreter and as machine code, and compares all that they leave.

use fastrand::Rng;
use isotach_compiler::ir::fault::Fault;
use isotach_compiler::ir::interpret::Interpreter;
use isotach_compiler::ir::prim::Type;
use isotach_compiler::ir::{ACCUMULATORS, BLOCK};
use isotach_compiler::{
    Assumption, Compiled, Form, Isa, Jam, Kernel, Options, Outcome, parameters, soft,
};

use crate::case::Case;
use crate::guarded::Arena;
use crate::numbers::compare;
use crate::sheet::Sheet;

/// The arenas of the sheet, the scratch and the argument block, and the first of the buffers'.
const SHEET: usize = 0;
const SCRATCH: usize = 1;
const WORDS: usize = 2;
const BUFFERS: usize = 3;

/// What has been seen so far.
#[derive(Clone, Debug, Default)]
pub struct Tally {
    pub routines: u64,
    pub joins: u64,
    /// The launches in which an item fails, and those of them that the routine itself reports.
    pub failures: u64,
    pub reported: u64,
    /// The launches that gave up though no item fails and the layout is as assumed.
    pub needless: u64,
}

/// The memory that launches use, one after another.
#[derive(Default)]
pub struct Machine {
    pub arenas: Vec<Arena>,
    frame: Arena,
    pub tally: Tally,
    /// Whether to print each routine before it runs.
    pub shows_routines: bool,
    /// Whether each case runs in all its forms, on all instruction sets.
    pub tests_every_form: bool,
    /// The floats that the machine code computes in software.
    pub soft: &'static [Type],
}

/// Random options, and whether their assumptions hold.
fn options(case: &Case, rng: &mut Rng, isa: Isa, form: Form) -> (Options, bool) {
    let (mut layout, mut holds, specialises) = (Vec::new(), true, rng.u32(..3) > 0);
    for (k, &word) in case.numbers.iter().enumerate().filter(|_| specialises) {
        let earlier = case.numbers[k.saturating_sub(1)];
        if case.words[word] == 1 && rng.u32(..8) > 0 || rng.u32(..4) == 0 {
            layout.push(Assumption::Is(word, case.words[word]));
        } else if k > 0 && case.words[word] == case.words[earlier] && rng.bool() {
            layout.push(Assumption::Equals(word, earlier));
        } else if rng.u32(..500) == 0 {
            layout.push(Assumption::Is(word, case.words[word] ^ 1));
            holds = false;
        }
    }
    let options = Options {
        layout,
        jam: [Jam::Never, Jam::WhereLikely, Jam::WhereLikely][rng.usize(..3)],
        is_alone: rng.bool(),
        cuts: rng.u32(..3) > 0,
        streams: rng.u32(..4) == 0,
        prefetches: rng.u32(..4) == 0,
        ..Options::new(isa, form)
    };
    (options, holds)
}

/// A case, and the choices that all its routines share.
struct Launch<'a> {
    case: &'a Case,
    /// The sheet's layout and what it holds at first.
    sheet: Option<(Sheet<'a>, Vec<u8>)>,
    /// The first item's position in the sheet, and the accumulators in a block.
    position: usize,
    width: usize,
}

impl Launch<'_> {
    /// Puts all in its arena, and gives the address of the argument block.
    fn prepare(&self, machine: &mut Machine, rng: &mut Rng) -> usize {
        let mut words = self.case.words.clone();
        for (k, buffer) in self.case.buffers.iter().enumerate() {
            let address = machine.fill(BUFFERS + k, &buffer.bytes, rng.u32(..3) > 0);
            words[buffer.word] = (address + buffer.origin) as u64;
        }
        machine.fill(
            SHEET,
            self.sheet.as_ref().map_or(&[], |sheet| &sheet.1),
            rng.bool(),
        );
        machine.fill(SCRATCH, &vec![0x5a; self.case.scratch], rng.bool());
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        machine.fill(WORDS, &bytes, rng.bool())
    }

    /// Interprets the items from a position on, and gives the first that fails.
    fn interpret(&self, machine: &mut Machine, from: usize) -> Option<(usize, Fault)> {
        let (words, scratch) = (
            machine.arenas[WORDS].address(),
            &raw mut *machine.arenas[SCRATCH].bytes(),
        );
        let words = std::ptr::with_exposed_provenance(words);
        // SAFETY: the generator puts each access behind its check, and `prepare` has filled the arenas.
        let mut interpreter = unsafe { Interpreter::new(&self.case.program, words, scratch) };
        let bytes = machine.arenas[SHEET].bytes();
        (from..self.case.span.items()).find_map(|item| {
            let values = interpreter.item(&self.case.span.indices(item));
            let place = (self.position + item, self.width);
            let result = values.and_then(|values| match &self.sheet {
                Some((sheet, _)) => sheet.accumulate(&mut interpreter, bytes, place, values),
                None => Ok(()),
            });
            result.err().map(|fault| (item, fault))
        })
    }

    /// Runs a routine, and then the interpreter on the items that it leaves.
    fn run(
        &self,
        machine: &mut Machine,
        routine: &Compiled,
        rng: &mut Rng,
    ) -> Result<(Outcome, Option<(usize, Fault)>), String> {
        let (words, span) = (self.prepare(machine, rng), &self.case.span);
        let mut given = [0; parameters::TOTAL];
        for (axis, &first) in span.first.iter().enumerate() {
            given[parameters::FIRST + axis] = first as usize;
        }
        given[parameters::COUNT] = span.count;
        given[parameters::ROWS] = span.rows;
        given[parameters::SHEET] = machine.arenas[SHEET].address();
        given[parameters::POSITION] = self.position;
        given[parameters::ACCUMULATORS] = self.width;
        given[parameters::SCRATCH] = machine.arenas[SCRATCH].address();
        given[parameters::SCRATCH_BYTES] = self.case.scratch;
        let outcome = machine.call(routine, words, &given, rng.bool())?;
        let failure = match outcome {
            Outcome::Done => None,
            Outcome::GaveUp(position) => self.interpret(machine, position),
            Outcome::Failed(position, fault) => Some((position, fault)),
        };
        Ok((outcome, failure))
    }

    /// Compares the arenas with what the interpreter left. Where an item fails, only what the items
    /// before it have written is specified.
    fn compare(
        &self,
        machine: &mut Machine,
        expected: &[Vec<u8>],
        failing: Option<usize>,
    ) -> Result<(), String> {
        for (k, buffer) in self.case.buffers.iter().enumerate() {
            let writer =
                |element: usize| buffer.writers.get(element).map_or(0, |&one| one as usize);
            let matters = |element| failing.is_none_or(|failing| writer(element) <= failing);
            let found = machine.arenas[BUFFERS + k].bytes();
            compare(&expected[BUFFERS + k], found, &buffer.columns, &matters)
                .map_err(|flaw| format!("in m{}, {flaw}", buffer.memory))?;
        }
        let columns = self
            .sheet
            .as_ref()
            .map_or(&[][..], |sheet| &sheet.0.columns);
        compare(
            &expected[SHEET],
            machine.arenas[SHEET].bytes(),
            columns,
            &|_| failing.is_none(),
        )
        .map_err(|flaw| {
            format!(
                "in the sheet from {} by {}, {flaw}",
                self.position, self.width
            )
        })
    }
}

impl Machine {
    /// Copies bytes into an arena, and gives their address.
    pub fn fill(&mut self, arena: usize, bytes: &[u8], is_at_end: bool) -> usize {
        if self.arenas.len() <= arena {
            self.arenas.resize_with(arena + 1, Arena::default);
        }
        (self.arenas[arena].place(bytes.len(), is_at_end)).copy_from_slice(bytes);
        self.arenas[arena].address()
    }

    /// Calls a routine, whose parameters point into the arenas, in a frame that is full of rubbish.
    pub fn call(
        &mut self,
        routine: &Compiled,
        words: usize,
        given: &[usize],
        is_at_end: bool,
    ) -> Result<Outcome, String> {
        if self.shows_routines {
            eprintln!("with parameters {given:?}:\n{}", routine.program);
        }
        let (routine, mut all) = (
            routine.load().expect("it can run here"),
            [0; parameters::TOTAL],
        );
        all[..given.len()].copy_from_slice(given);
        let frame = (self.frame).place(routine.frame_bytes().next_multiple_of(64), is_at_end);
        let dirtied = frame.len().min(64 << 10);
        frame[..dirtied].fill(0xc3);
        let words = std::ptr::with_exposed_provenance(words);
        // SAFETY: the frame is large enough and aligned, and the arenas hold what the case's words say.
        let outcome = unsafe { routine.call(frame.as_mut_ptr(), words, &all) };
        match self
            .arenas
            .iter()
            .chain([&self.frame])
            .position(|arena| !arena.is_intact())
        {
            Some(arena) => Err(format!("it writes next to arena {arena}")),
            None => Ok(outcome),
        }
    }

    /// Tests some of a case's routines, which the seed picks. Says what is wrong with the first that is.
    pub fn test(&mut self, case: &Case, seed: u64) -> Result<(), String> {
        let (mut rng, items) = (Rng::with_seed(!seed), case.span.items());
        let width = if items <= BLOCK && rng.u32(..3) == 0 {
            BLOCK
        } else {
            ACCUMULATORS
        };
        let latest = BLOCK * BLOCK / width - items;
        let position =
            [0, latest, rng.usize(..=latest), rng.usize(..=latest) & !31][rng.usize(..4)];
        let sheet = case.program.reducer.as_ref().map(|reducer| {
            let sheet = Sheet::of(reducer);
            let bytes = sheet.random(&mut rng);
            (sheet, bytes)
        });
        let launch = Launch {
            case,
            sheet,
            position,
            width,
        };
        launch.prepare(self, &mut rng);
        let failure = launch.interpret(self, 0);
        let used = self.arenas.iter_mut().take(BUFFERS + case.buffers.len());
        let expected: Vec<Vec<u8>> = used.map(|arena| arena.bytes().to_vec()).collect();

        let kernel = Kernel::new(soft::floats(case.program.clone(), self.soft, false));
        let sets: Vec<Isa> = Isa::ALL
            .into_iter()
            .filter(|isa| isa.is_available())
            .collect();
        let forms = Form::ALL.into_iter().filter(|&form| kernel.has(form));
        let mut targets: Vec<(Isa, Form)> = forms
            .flat_map(|form| sets.iter().map(move |&isa| (isa, form)))
            .collect();
        // Most cases take one routine, and that is seldom the scalar one.
        if rng.u32(..40) > 0 && !self.tests_every_form {
            let most = if rng.u32(..3) == 0 {
                targets.len()
            } else {
                targets.len() - sets.len()
            };
            targets = vec![targets[rng.usize(..most.max(sets.len()))]];
        }
        for (isa, form) in targets {
            let (options, holds) = options(case, &mut rng, isa, form);
            if self.shows_routines {
                eprintln!("{options:?}");
            }
            let routine = kernel.span(&options);
            let result = launch
                .run(self, &routine, &mut rng)
                .and_then(|(outcome, found)| {
                    self.tally.routines += 1;
                    self.tally.failures += u64::from(failure.is_some());
                    self.tally.reported += u64::from(matches!(outcome, Outcome::Failed(..)));
                    self.tally.needless +=
                        u64::from(holds && failure.is_none() && outcome != Outcome::Done);
                    match found == failure {
                        true => launch.compare(self, &expected, failure.map(|failure| failure.0)),
                        false => Err(format!("{found:?} fails in place of {failure:?}")),
                    }
                    .map_err(|flaw| format!("{flaw}, after {outcome:?}"))
                });
            result.map_err(|flaw| format!("{isa:?}, {form:?}, {flaw}"))?;
        }
        let isa = sets[rng.usize(..sets.len())];
        if let Some((sheet, _)) = launch.sheet.as_ref().filter(|_| rng.u32(..4) == 0)
            && let Some(joins) = kernel.joins(isa)
        {
            let words = std::ptr::with_exposed_provenance(self.arenas[WORDS].address());
            // SAFETY: the argument block is still the case's, and a join reaches none of its memory.
            let mut interpreter = unsafe { Interpreter::new(&case.program, words, &mut []) };
            self.tally.joins += 1;
            (sheet.test_joins(self, &mut interpreter, &joins, &mut rng))
                .map_err(|flaw| format!("{isa:?}, {flaw}"))?;
        }
        Ok(())
    }
}
