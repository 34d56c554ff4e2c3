//! One random program: a time step that repeats on some grids, with a look at everything now and then.

use std::ops::Range;

use isotach::Result;
use isotach::prelude::*;

use crate::checks::Random;
use crate::kernels::*;

const GRIDS: usize = 4;

type Grid = Buffer<u32, 3>;

/// What each wait and each read has given.
pub type Record = Vec<Result<Vec<u32>>>;

impl Random {
    fn pick<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.below(N)].clone()
    }

    /// Some of `0..n`: nearly always all but `margin` at each end.
    fn span(&mut self, n: usize, margin: usize) -> Range<usize> {
        let (start, end) = (margin + self.below(n - 2 * margin), n - margin);
        match self.below(24) {
            0 => start..end,
            1 => margin..start + 1,
            2 => start..start + 1,
            _ => margin..end,
        }
    }

    /// A line near an edge to copy from, and the one at an edge to copy to.
    fn edges(&mut self, n: usize) -> [usize; 2] {
        self.pick([[1, 0], [n - 2, 0], [n - 2, n - 1], [1, n - 1]])
    }
}

struct World {
    /// It decides what a plan does not depend on.
    random: Random,
    shape: [usize; 3],
    layout: Layout,
    /// How most kernels see a grid.
    rank: usize,
    /// One launch in so many is made to fail, or none for 0.
    luck: usize,
    streams: [Stream; 2],
    grids: Vec<Grid>,
    values: Vec<Value<u32>>,
    /// Half the elements of a grid: the even ones, and the odd ones backwards.
    lists: Vec<Indices>,
    record: Record,
}

/// Runs the program of a seed.
pub fn run(device: &Device, seed: u64) -> Result<Record> {
    let mut random = Random(seed);
    let (rank, is_large) = (1 + random.below(3), random.below(8) == 0);
    let mut extent =
        |least: usize, more: usize| least + random.below(more * if is_large { 2 } else { 1 });
    let shape = match rank {
        3 => [extent(3, 14), extent(3, 12), extent(3, 6)],
        _ => [extent(3, 2), extent(3, 10), extent(3, 24)],
    };
    let mut world = World {
        shape,
        layout: random.pick([Layout::RowMajor, Layout::RowMajor, Layout::ColumnMajor]),
        rank,
        luck: random.pick([0, 0, 8, 30]),
        streams: [device.stream(), device.stream()],
        grids: Vec::new(),
        values: Vec::new(),
        lists: Vec::new(),
        record: Vec::new(),
        random: Random(random.next()),
    };
    world.start_afresh()?;
    let (structure, launches) = (Random(random.next()), 1 + random.below(6));
    let (steps, rotated) = (1 + random.below(6), random.pick([1, 2, 2, 3]));
    for _ in 0..1 + random.below(3) {
        for _ in 0..steps {
            let mut structure = structure.clone();
            let mut last = 0;
            for _ in 0..launches {
                last = world.launch(&mut structure, last)?;
            }
            world.grids[..rotated].rotate_left(1);
        }
        world.look()?;
    }
    Ok(world.record)
}

impl World {
    fn start_afresh(&mut self) -> Result<()> {
        let (stream, len) = (&self.streams[0], self.shape.iter().product());
        let mut noise = || {
            let elements = Vec::from_iter((0..len).map(|_| self.random.next() as u32));
            stream.upload_nd(&elements, self.shape, self.layout)
        };
        self.grids = (0..GRIDS).map(|_| noise()).collect::<Result<_>>()?;
        self.values = vec![stream.value(1)?];
        let even = Vec::from_iter((0..len / 2).map(|k| 2 * k));
        let odd = Vec::from_iter(even.iter().rev().map(|k| k + 1));
        self.lists = vec![
            stream.indices::<usize>(&even)?,
            stream.indices::<usize>(&odd)?,
        ];
        Ok(())
    }

    /// Reads everything. After a failure that includes what is not spoiled.
    fn look(&mut self) -> Result<()> {
        let waits = self.streams.iter().map(Stream::wait);
        let mut seen = Vec::from_iter(waits.map(|wait| wait.map(|()| Vec::new())));
        for grid in &self.grids {
            seen.push(grid.slice(..1)?.to_vec());
            seen.push(grid.slice(1..)?.to_vec());
        }
        seen.extend(
            self.values
                .iter()
                .map(|value| value.get().map(|it| vec![it])),
        );
        if seen.iter().any(Result::is_err) {
            self.start_afresh()?;
        }
        self.record.append(&mut seen);
        Ok(())
    }

    /// Queues some work that mostly reads the grid that was written last, and gives the one that it writes.
    fn launch(&mut self, structure: &mut Random, last: usize) -> Result<usize> {
        let any = structure.below(GRIDS);
        let from = structure.pick([last, last, last, any]);
        let to = (from + structure.pick([1, 1, 1, 2, 3, 3])) % GRIDS;
        let [x, y] = self.grids.get_disjoint_mut([from, to]).unwrap();
        let is_unlucky = self.luck > 0 && self.random.below(self.luck) == 0;
        let mut launch = Launch {
            stream: &self.streams[usize::from(structure.below(40) == 0)],
            scalar: self.random.next() as u32,
            rarity: u32::from(is_unlucky) * (1 + self.random.below(x.len()) as u32),
            values: &mut self.values,
            lists: &self.lists,
            structure,
        };
        let any = launch.structure.below(4);
        if launch.structure.below(5) == 0 {
            return launch.irregular(x, y).map(|()| to);
        }
        match launch
            .structure
            .pick([0, self.rank, self.rank, self.rank, any])
        {
            0 => launch.elementwise(x, y)?,
            1 => launch.line(x, y)?,
            2 => launch.plane(x, y)?,
            _ => launch.volume(x, y)?,
        }
        Ok(to)
    }
}

struct Launch<'a> {
    stream: &'a Stream,
    /// It is the same in each step.
    structure: &'a mut Random,
    scalar: u32,
    /// Not 0 if it should fail.
    rarity: u32,
    values: &'a mut Vec<Value<u32>>,
    lists: &'a [Indices],
}

impl Launch<'_> {
    /// Launches that can be fused, temporaries, fills and copies.
    fn elementwise(&mut self, from: &mut Grid, to: &mut Grid) -> Result<()> {
        let Self {
            stream,
            scalar,
            rarity,
            ..
        } = *self;
        let (n, shape, layout) = (from.len(), from.shape(), from.layout());
        let range = self.structure.span(n, 0);
        let mut temporary = None;
        for _ in 0..1 + self.structure.below(5) {
            let (range, choice) = (range.clone(), self.structure.below(18));
            if choice == 0 {
                *to = stream.zeros_nd(shape, layout)?;
            }
            let (mut x, mut y) = (from.reshape_mut([n])?, to.reshape_mut([n])?);
            if self.structure.below(3) == 0 {
                std::mem::swap(&mut x, &mut y);
            }
            match choice {
                0..=2 => scale(stream, range, scalar, &x, &mut y)?,
                3 => mix(stream, range, scalar, &x, &mut y)?,
                4 => mix(stream, range, self.values.last().unwrap(), &x, &mut y)?,
                5 => trade(stream, range, &mut x, &mut y)?,
                6 => sometimes(stream, range, &x, &mut y)?,
                7 | 8 => fragile(stream, range, rarity, &x, &mut y)?,
                9 => self.values.push(weigh(stream, range, &x)?),
                10 => self.values.push(mix_and_sum(stream, range, &x, &mut y)?),
                11 => {
                    let short = x.slice(..n - rarity as usize % n)?;
                    scale(stream, range, scalar, &short, &mut y)?
                }
                12 => stream.copy(&x, &mut y)?,
                13 => rewrite(stream, range, Pair::bind(&mut x, &mut y))?,
                14 => look_back(stream, range, Pair::bind(&mut x, &mut y))?,
                _ => {
                    if temporary.is_none() || self.structure.below(2) == 0 {
                        temporary = Some(stream.zeros::<u32>(n)?);
                    }
                    let t = temporary.as_mut().unwrap();
                    match self.structure.below(6) {
                        0 => sometimes(stream, range.clone(), &x, t)?,
                        1 => scale(stream, 0..n / 2, scalar, &x, t)?,
                        _ => scale(stream, range.clone(), scalar, &x, t)?,
                    }
                    match self.structure.below(6) {
                        0 => stream.copy(t, &mut y)?,
                        1 => clamped(stream, range, t, &mut y)?,
                        _ => fragile(stream, range, rarity, t, &mut y)?,
                    }
                }
            }
        }
        Ok(())
    }

    /// Lists, counts, colours, and parts with other axes. Each comes beside a plain launch with as many positions.
    fn irregular(&mut self, from: &mut Grid, to: &mut Grid) -> Result<()> {
        let Self {
            stream,
            scalar,
            rarity,
            ..
        } = *self;
        let (len, [a, b, m], choice) = (from.len(), from.shape(), self.structure.below(10));
        // The colour differs from one replay to the next.
        let (n, colour) = (a * b, scalar as usize);
        if choice == 0 {
            let inner = from.shape().map(|it| self.structure.span(it, 1));
            relax_volume(stream, Checkerboard::new(inner.clone(), colour), from, to)?;
            return relax_volume(stream, Checkerboard::new(inner, 1), from, to);
        } else if choice <= 3 {
            let (mut x, mut y) = (from.reshape_mut([n, m])?, to.reshape_mut([n, m])?);
            let (side, [i, j]) = (n.min(m), [n, m].map(|it| self.structure.below(it)));
            add_grid(stream, [side; 2], 0, &x, &mut y)?;
            return match choice {
                1 => add_grid(stream, [side; 2], rarity, &y.permuted([1, 0])?, &mut x),
                2 => refine(stream, [n / 2, m / 2], &y, &mut x),
                _ => {
                    let mut columns = x.permuted_mut([1, 0])?;
                    mix_line(stream, side, &y.row(i)?, &mut columns.row_mut(j)?)?;
                    mix_line(stream, side, &columns.row(m - 1 - j)?, &mut y.row_mut(i)?)
                }
            };
        }
        let (mut x, mut y) = (from.reshape_mut([len])?, to.reshape_mut([len])?);
        let (half, by) = (len / 2, 1 + usize::from(rarity > 0));
        let list = &self.lists[scalar as usize % 2];
        scale(stream, half, scalar, &x, &mut y)?;
        match choice {
            4 => fragile(stream, list, rarity, &y, &mut x)?,
            5 => smooth(stream, list, by, &mut y)?,
            6 => smooth(stream, Checkerboard::new(2 * half, colour), by, &mut y)?,
            7 => scale(stream, &count_odd(stream, len, &y)?, scalar, &y, &mut x)?,
            8 => backwards(stream, half, &x, &mut y)?,
            _ => {
                let cells = Checkerboard::new([1..n - 1, 0..m - 1], colour);
                self.values.push(relax_flat(stream, cells, m, &mut y)?)
            }
        }
        mix(stream, half, scalar, &y, &mut x)
    }

    fn line(&mut self, from: &mut Grid, to: &mut Grid) -> Result<()> {
        let Self {
            stream,
            scalar,
            rarity,
            ..
        } = *self;
        let (n, width) = (from.len(), from.shape()[2]);
        let (x, mut y) = (from.reshape([n])?, to.reshape_mut([n])?);
        let (range, by) = (self.structure.span(n, 0), 1 + self.structure.below(3));
        match self.structure.below(20) {
            0 | 1 => shifted(stream, n - by, by + usize::from(rarity > 0), &x, &mut y),
            // The reach differs from one replay to the next.
            2 => shifted(
                stream,
                n - 9,
                scalar as usize % 10,
                &x,
                &mut y.slice_mut(by..)?,
            ),
            3..=5 => clamped(stream, range, &x, &mut y),
            6 | 7 => ring(stream, range, &x, &mut y),
            8 => flat_rows(stream, range, width, &x, &mut y),
            9 => fragile(stream, n - by, rarity, &x.slice(by..)?, &mut y),
            10 => fragile(stream, n - by, rarity, &x, &mut y.slice_mut(by..)?),
            11 => {
                let (mut left, mut right) = y.split_at_mut(n / 2)?;
                clamped(stream, n / 2, &left, &mut right)?;
                mix(stream, n / 2, scalar, &right, &mut left)
            }
            12 => stream.copy(&x.slice(..n - by)?, &mut y.slice_mut(by..)?),
            13 => stream.fill(&mut y.slice_mut(range)?, scalar),
            14 => gather(stream, range, &x, &mut y),
            15 => moved(stream, n - 9, scalar as usize % 10, &x, &mut y),
            16 => spaced(
                stream,
                n / 4,
                by + 1,
                1 + usize::from(rarity > 0),
                &x,
                &mut y,
            ),
            17 => halve(stream, n / 2 + usize::from(rarity > 0), &mut y),
            18 => {
                let starts = Vec::from_iter((0..=n / 4).map(|row| 4 * row - row % 3));
                runs(stream, n / 4, &x, &mut y.segments_mut(&starts)?)
            }
            _ => count(stream, range, &x, &mut y),
        }
    }

    fn plane(&mut self, from: &mut Grid, to: &mut Grid) -> Result<()> {
        let Self {
            stream,
            scalar,
            rarity,
            ..
        } = *self;
        let ([a, b, m], structure) = (from.shape(), &mut *self.structure);
        let (n, margin) = (a * b, usize::from(rarity % 4 != 1));
        let (mut x, mut y) = (from.reshape_mut([n, m])?, to.reshape_mut([n, m])?);
        let [all, inner] = [0, 1].map(|margin| [n, m].map(|it| structure.span(it, margin)));
        match structure.below(22) {
            0 => star(stream, [1..n - margin, 1..m - 1], &x, &mut y),
            1 => star(stream, inner, &x, &mut y),
            2 | 3 => {
                star(stream, inner.clone(), &x, &mut y)?;
                add_grid(stream, inner, rarity, &x, &mut y)
            }
            4 => {
                let x = x.slice([1..n, 0..m - 1])?;
                add_grid(stream, [n - 1, m - 1], rarity, &x, &mut y)
            }
            5 => {
                let radius = structure.below(3) as i32;
                blur(stream, all, [n as i32, m as i32], radius, &x, &mut y)
            }
            6 | 7 => upwind(stream, all, n, &x, &mut y),
            8 | 9 => torus(stream, all, [n, m], &x, &mut y),
            10 => transposed(stream, [n.min(m); 2], &x, &mut y),
            11 | 12 => columns(stream, all[0].clone(), structure.edges(m), &mut x),
            13 | 14 => rows(stream, all[1].clone(), structure.edges(n), n, &mut x),
            15 => residual(stream, inner, &x).map(|value| self.values.push(value)),
            16 => stream.copy(&x.slice(inner.clone())?, &mut y.slice_mut(inner)?),
            17 => inset(stream, [n - 2, m - 2], &x, &mut y),
            18 => along_rows(stream, 1..n, &x, &mut y),
            19 | 20 => (0..2).try_for_each(|colour| {
                relax(stream, Checkerboard::new(inner.clone(), colour), &mut x)
            }),
            _ => stream.fill(&mut x.slice_mut([0..n, m - 1..m])?, scalar),
        }
    }

    fn volume(&mut self, x: &mut Grid, y: &mut Grid) -> Result<()> {
        let (stream, shape, structure) = (self.stream, x.shape(), &mut *self.structure);
        let [all, mut inner] = [0, 1].map(|margin| shape.map(|it| structure.span(it, margin)));
        inner[self.rarity as usize % 3].end += usize::from(self.rarity > 0);
        let [_, j, k] = inner.clone();
        match structure.below(10) {
            0..=3 => cross(stream, inner, x, y),
            4 | 5 => {
                let by = [(); 3].map(|()| structure.below(3) as i32 - 1);
                drift(stream, all, shape.map(|it| it as i32), by, x, y)
            }
            6 => face(stream, [shape[0], shape[2]], structure.edges(shape[1]), x),
            7 => fields(stream, [j, k], shape[0].min(4), x, y),
            8 => stream.copy(x, y),
            _ => stream.copy(&x.slice(inner.clone())?, &mut y.slice_mut(inner)?),
        }
    }
}
