//! The many spellings of what an item may write, and the ways round the rules that only a launch can see.

use isotach::prelude::*;
use isotach::{Error, ErrorKind};

/// Checks what some launches leave in a buffer that starts as `0, 1, 2, …`, on each device.
fn expect(wanted: &[u32], launch: impl Fn(&Stream, &mut Buffer<u32>) -> Result<()>) -> Result<()> {
    for device in crate::devices()? {
        let stream = device.stream();
        let mut y = stream.upload(&Vec::from_iter(0..wanted.len() as u32))?;
        launch(&stream, &mut y)?;
        assert_eq!(y.to_vec()?, wanted, "{device}");
    }
    Ok(())
}

/// Checks the error of some launches on a buffer of 60 elements, on each device.
fn expect_error(
    kind: ErrorKind,
    phrase: &str,
    launch: impl Fn(&Stream, &mut Buffer<u32>) -> Result<()>,
) -> Result<()> {
    for device in crate::devices()? {
        let stream = device.stream();
        let error: Error = launch(&stream, &mut stream.zeros(60)?)
            .and_then(|()| stream.wait())
            .unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(phrase),
            "{device}: {error:?}"
        );
    }
    Ok(())
}

fn list(len: u32, element: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..len).map(element).collect()
}

#[portable]
#[derive(Clone, Copy)]
struct Sizes {
    nx: usize,
    halo: u32,
}

#[test]
fn offsets_can_be_any_sum_that_all_items_share() -> Result<()> {
    #[kernel]
    fn backwards(i: usize, sizes: Sizes, first: &[u32], y: &mut [u32]) {
        let (last, halo) = (y.len() - 1, sizes.halo.min(9) as usize);
        let k = last - i - halo - first[0] as usize;
        y[k] += 100 * i as u32;
        y[1 + last - first[0] as usize - i - halo - 1] += 1000;
    }

    #[kernel]
    fn unsplit(at: [usize; 2], a: &mut View<u32, 2>, b: &mut View<u32, 2>) {
        let ([i, _], [_, columns]) = (at, b.shape());
        let mirrored = [i, columns - 1 - at[1]];
        std::mem::swap(&mut a[at], &mut b[mirrored]);
    }

    let wanted = list(30, |k| {
        if (7..27).contains(&k) {
            k + 100 * (26 - k) + 1000
        } else {
            k
        }
    });
    expect(&wanted, |s, y| {
        backwards(s, 20, Sizes { nx: 0, halo: 2 }, &[1], y)
    })?;
    expect(&[8, 7, 6, 11, 10, 9, 2, 1, 0, 5, 4, 3], |s, y| {
        let mut y = y.reshape_mut([4, 3])?;
        let (mut a, mut b) = y.split_at_mut(2)?;
        unsplit(s, [2, 3], &mut a, &mut b)
    })
}

#[test]
fn strides_can_be_written_in_any_order() -> Result<()> {
    macro_rules! flattens {
        ($($name:ident: |$i:ident, $j:ident, $k:ident, $s:ident, $ny:ident| $at:expr;)*) => {$(
            #[kernel]
            fn $name([$i, $j, $k]: [usize; 3], $s: Sizes, $ny: usize, y: &mut [u32]) {
                y[$at] = (100 * $i + 10 * $j + $k) as u32;
            }

            let (sizes, wanted) = (Sizes { nx: 5, halo: 0 }, list(30, |n| n / 15 * 100 + n / 5 % 3 * 10 + n % 5));
            expect(&wanted, |s, y| $name(s, [2, 3, 5], sizes, 3, y))?;
            expect_error(ErrorKind::OutOfRange, "item [0, 3, 0]", |s, y| $name(s, [2, 4, 5], sizes, 3, y))?;
        )*};
    }

    flattens! {
        nested: |i, j, k, s, ny| (i * ny + j) * s.nx + k;
        expanded: |i, j, k, s, ny| i * ny * s.nx + s.nx * j + k;
        ascending: |i, j, k, s, ny| k + j * s.nx + i * (s.nx * ny);
        shuffled: |i, j, k, s, ny| j * s.nx + ny * i * s.nx + k;
    }
    Ok(())
}

#[test]
fn anything_can_stand_beside_a_stride() -> Result<()> {
    #[kernel]
    fn planar(i: usize, n: usize, y: &mut [u32]) {
        for d in 0..3 {
            y[d * n + i] += 100 * d as u32;
        }
    }

    #[kernel]
    fn picked(i: usize, slots: &[u8], y: &mut [u32]) {
        y[4 * i + usize::from(slots[i])] = 0;
    }

    /// The subscript is 5, whatever `d` is by the time of its check.
    #[kernel]
    #[allow(unused_assignments)]
    fn restless(i: usize, y: &mut View<u32, 2>) {
        let mut d = 5;
        y[[2 * i + d, {
            d = 0;
            d
        }]] = 1;
    }

    expect(&list(60, |k| k + k / 20 * 100), |s, y| planar(s, 20, 20, y))?;
    expect_error(ErrorKind::OutOfRange, "item 10", |s, y| {
        planar(s, 20, 10, y)
    })?;
    expect(&[0, 1, 2, 0, 4, 0, 6, 7], |s, y| picked(s, 2, &[3, 1], y))?;
    expect_error(ErrorKind::OutOfRange, "beside that is 4", |s, y| {
        picked(s, 2, &[4, 1], y)
    })?;
    expect_error(ErrorKind::OutOfRange, "beside that is 5", |s, y| {
        restless(s, 2, &mut y.reshape_mut([30, 2])?)
    })
}

/// Its `len` looks like an offset that all items share, and changes at each call.
#[portable]
struct Tickets<'a>(&'a [Atomic<usize>]);

#[portable]
impl Tickets<'_> {
    fn len(&self) -> usize {
        self.0[0].fetch_sub(1)
    }
}

#[test]
fn an_offset_that_only_looks_the_same_is_refused_at_launch() -> Result<()> {
    #[kernel]
    fn two_constants(i: usize, y: &mut [u32]) {
        const BY: usize = 0;
        y[i + BY] = 1;
        {
            const BY: usize = 1;
            y[i + BY] = 2;
        }
    }

    #[kernel]
    fn counted_down(i: usize, tickets: Tickets, y: &mut [u32]) {
        y[i + tickets.len()] = 1;
    }

    expect_error(ErrorKind::Unsupported, "but is another number", |s, y| {
        two_constants(s, 9, y)
    })?;
    expect_error(
        ErrorKind::Unsupported,
        "may differ from item to item",
        |s, y| counted_down(s, 9, Tickets::bind(&mut [20]), y),
    )
}

#[test]
fn an_offset_may_be_picked_from_an_array_that_all_items_share() -> Result<()> {
    #[kernel]
    fn along<const N: usize>(i: usize, axis: usize, firsts: [usize; N], y: &mut [u32]) {
        y[i + firsts[axis]] += 10;
        y[i + firsts[axis]] *= 2;
    }

    #[kernel]
    fn signed(i: usize, by: isize, y: &mut [u32]) {
        y[i + by as usize] = 9;
    }

    expect(&[0, 1, 24, 26, 4], |s, y| along(s, 2, 1, [0, 2, 1], y))?;
    expect(&[0, 1, 24, 26, 4], |s, y| {
        along(s, 2, 2, std::array::from_fn::<_, 12, _>(|k| k), y)
    })?;
    expect(&[9, 9, 2, 3], |s, y| signed(s, 2..4, -2, y))?;
    expect_error(ErrorKind::OutOfRange, "item 1", |s, y| {
        signed(s, 1..4, -2, y)
    })
}

#[test]
fn an_offset_in_a_team_is_the_same_in_every_turn() -> Result<()> {
    #[kernel]
    fn counted_down(t: usize, team: Team, tickets: Tickets, y: &mut View<u32, 2>) {
        team.for_each(9, |j| y[[t, j + tickets.len()]] = 1);
    }

    #[kernel]
    fn own_constant(t: usize, team: Team, y: &mut [u32]) {
        team.for_each(2, |j| {
            const WIDTH: usize = 2;
            let width = WIDTH;
            {
                const WIDTH: usize = 1;
                y[4 * t + width * j + 1] = WIDTH as u32;
            }
            y[4 * t + WIDTH * j] = 7;
        });
    }

    expect(&[7, 1, 7, 1], |s, y| own_constant(s, 1, y))?;
    expect_error(ErrorKind::Unsupported, "from turn to turn", |s, y| {
        counted_down(s, 1, Tickets::bind(&mut [20]), &mut y.reshape_mut([1, 60])?)
    })
}

#[test]
fn a_message_shows_only_the_elements_that_its_item_owns() -> Result<()> {
    #[kernel]
    fn complain(i: usize, is_own: bool, y: &mut [u32]) {
        y[i + 1] = 7;
        assert!(is_own, "another's is {}", y[i]);
        assert!(!is_own, "its own is {}", y[i + 1]);
    }

    expect_error(ErrorKind::Assertion, "its own is 7", |s, y| {
        complain(s, 9, true, y)
    })?;
    expect_error(ErrorKind::Assertion, "another's is {}", |s, y| {
        complain(s, 9, false, y)
    })
}

#[portable]
#[derive(Clone, Copy)]
struct Tally(u32);

#[portable]
impl Tally {
    fn take_in(&mut self, other: u32) {
        self.0 += other;
    }

    fn doubled(self) -> u32 {
        2 * self.0
    }
}

#[test]
fn in_place_a_kernel_reads_what_no_other_item_owns() -> Result<()> {
    /// The offset of its writes is declared after its first read.
    #[kernel(in_place)]
    fn eliminate([i, j]: [usize; 2], k: usize, a: &mut View<u32, 2>) {
        let product = a[[i + k + 1, k]] * a[[k, j + k + 1]];
        let next = k + 1;
        a[[i + next, j + next]] += product;
    }

    #[kernel(in_place)]
    fn borrow_a_row(i: usize, from: usize, a: &mut View<u32, 2>) {
        a[[i, 0]] = a.row(from).iter().sum();
    }

    #[kernel(in_place)]
    fn overstep(i: usize, y: &mut [u32]) {
        y[3 * i] = y[3 * i + 2] + y[3 * i + 3];
    }

    #[kernel(in_place)]
    fn gather(i: usize, tallies: &mut [Tally]) {
        let other = tallies[i + 1].doubled();
        tallies[i].take_in(other);
    }

    expect(&[0, 1, 2, 3, 7, 11, 6, 13, 20], |s, y| {
        eliminate(s, [2, 2], 0, &mut y.reshape_mut([3, 3])?)
    })?;
    expect(&[9, 1, 9, 3, 4, 5], |s, y| {
        borrow_a_row(s, 2, 2, &mut y.reshape_mut([3, 2])?)
    })?;
    expect_error(ErrorKind::Race, "item 0", |s, y| {
        borrow_a_row(s, 2, 1, &mut y.reshape_mut([30, 2])?)
    })?;
    expect(&[5, 1, 2, 3, 4, 5, 17, 7, 8, 9], |s, y| {
        overstep(s, &s.indices(&[2u32, 0])?, y)
    })?;
    expect_error(ErrorKind::Race, "item 0", |s, y| overstep(s, 2, y))?;
    for device in crate::devices()? {
        let (stream, mut tallies) = (device.stream(), [1, 2, 3, 4].map(Tally));
        gather(&stream, Checkerboard::new(3, 0), &mut tallies)?;
        assert_eq!(tallies.map(|tally| tally.0), [5, 2, 11, 4]);
        assert_eq!(
            gather(&stream, 3, &mut tallies).unwrap_err().kind(),
            ErrorKind::Race
        );
    }
    Ok(())
}

#[portable]
fn double(row: &mut [u32]) {
    for x in row.iter_mut() {
        *x *= 2;
    }
}

#[portable]
fn longer<'a>(a: &'a [u32], b: &'a [u32]) -> &'a [u32] {
    if a.len() > b.len() { a } else { b }
}

#[test]
fn a_row_is_a_slice_in_every_way() -> Result<()> {
    #[kernel]
    fn of_a_view(i: usize, a: &mut View<u32, 2>) {
        let row: &mut View<u32, 1> = a.row_mut(i);
        row.reverse();
        row[0] += row.iter().sum::<u32>() + row.len() as u32;
        a.row_mut(i).swap(1, 2);
    }

    #[kernel]
    fn of_segments(i: usize, other: &[u32], runs: &mut Segments<u32>) {
        if !runs[i].is_empty() {
            double(&mut runs[i][1..]);
            let last = longer(&runs[i], other).last().copied();
            runs[i][..1].fill(last.unwrap_or(0));
        }
    }

    #[kernel]
    fn of_scratch(t: usize, team: Team, y: &mut [u32]) {
        let mut s = team.scratch([2, 3], y[t]);
        team.for_each(2, |j| double(s.row_mut(j)));
        y[t] = s.row(1).iter().sum();
    }

    #[kernel]
    fn of_tiles(i: usize, tiles: &mut View<u32, 4>) {
        tiles.row_mut(i)[[0, 0, 0]] = 99;
    }

    expect(&[8, 0, 1, 20, 3, 4], |s, y| {
        of_a_view(s, 2, &mut y.reshape_mut([2, 3])?)
    })?;
    expect(&[4, 2, 4, 9, 4], |s, y| {
        of_segments(s, 3, &[8, 9], &mut y.segments_mut(&[0u32, 3, 3, 4])?)
    })?;
    expect(&[0, 6, 12], |s, y| of_scratch(s, 3, y))?;
    expect(&[99, 1, 2, 3, 99, 5], |s, y| {
        of_tiles(s, 2, &mut y.reshape_mut([3, 2])?.tiles_mut([2, 2])?)
    })?;
    expect_error(ErrorKind::OutOfRange, "clipped to 1", |s, y| {
        of_tiles(s, 2, &mut y.reshape_mut([20, 3])?.tiles_mut([2, 2])?)
    })
}

#[test]
fn a_struct_can_hold_any_kind_of_argument() -> Result<()> {
    #[portable]
    struct Lists<'a>(&'a Segments<u32>);

    #[portable]
    struct Mesh<'a, T> {
        runs: &'a mut Segments<u32>,
        grid: &'a mut View<T, 2>,
        lists: Lists<'a>,
        scale: [T; 2],
    }

    #[kernel]
    fn step<T: Float>(i: usize, mesh: &mut Mesh<T>) {
        for k in 0..mesh.runs[i].len() {
            mesh.runs[i][k] += mesh.lists.0[0].iter().sum::<u32>();
        }
        double(&mut mesh.runs[i][1..]);
        let last = mesh.grid.shape()[1] - 1;
        mesh.grid.row_mut(i)[last] = mesh.scale[i].abs();
    }

    #[portable]
    struct Tallies<'a> {
        _y: &'a mut [u32],
        shared: [Tally; 2],
    }

    #[kernel]
    fn lose_a_change(i: usize, all: &mut Tallies) {
        all.shared[i].take_in(1);
    }

    expect(&[7, 16, 9, 20, 22], |s, y| {
        let (lists, mut grid) = (s.upload(&[3, 4, 5])?, s.zeros_nd([2, 2], Layout::RowMajor)?);
        let (lists, mut runs) = (lists.segments(&[0u32, 2])?, y.segments_mut(&[0u32, 2, 5])?);
        step(
            s,
            2,
            Mesh::bind(&mut runs, &mut grid, Lists::bind(&lists), [-1.5f32, 2.5]),
        )?;
        grid.to_vec()
            .map(|grid| assert_eq!(grid, [0.0, 1.5, 0.0, 2.5]))
    })?;
    expect_error(ErrorKind::Unsupported, "which all items share", |s, y| {
        lose_a_change(s, 2, Tallies::bind(y, [Tally(0); 2]))
    })
}

#[test]
fn a_field_lends_its_rows_as_an_argument_does() -> Result<()> {
    #[portable]
    #[derive(Clone, Copy)]
    struct Table([u32; 2]);

    #[portable]
    impl Table {
        fn row(&self, is_last: bool) -> u32 {
            self.0[is_last as usize]
        }
    }

    /// A name of one letter is otherwise taken for a type parameter.
    #[portable]
    struct D<'a> {
        a: &'a mut View<u32, 2>,
        b: &'a View<u32, 2>,
        table: Table,
    }

    #[kernel]
    fn own(i: usize, d: &mut D) {
        d.a[[i, 0]] = d.a.row(i).iter().sum::<u32>() + d.b.row(1 - i)[0] + d.table.row(i == 1);
    }

    #[kernel(in_place)]
    fn below(i: usize, by: usize, d: &mut D) {
        d.a[[i, 0]] = d.a.row(i + by)[1];
    }

    let (b, table) = (
        |s: &Stream| s.upload_nd(&[10, 20], [2, 1], Layout::RowMajor),
        Table([100, 200]),
    );
    expect(&[121, 1, 215, 3], |s, y| {
        own(s, 2, D::bind(&mut y.reshape_mut([2, 2])?, &b(s)?, table))
    })?;
    expect(&[3, 1, 2, 3], |s, y| {
        below(s, 1, 1, D::bind(&mut y.reshape_mut([2, 2])?, &b(s)?, table))
    })?;
    expect_error(ErrorKind::Race, "`d.a.row(i + by)`", |s, y| {
        below(
            s,
            2,
            1,
            D::bind(&mut y.reshape_mut([30, 2])?, &b(s)?, table),
        )
    })
}
