//! The CPU's machine code: which kernels get it, where it lies, and how tools see it.

use std::fs;
use std::path::{Path, PathBuf};

use isotach::DeviceOptions;
use isotach::prelude::*;
use isotach_testing::test_needing;

use crate::child::{in_child, is_child};
use crate::kernels::{bump, sum};

#[kernel]
fn locked(_: usize, lock: &[Atomic<u32>], total: &[Atomic<u32>]) {
    while lock[0].swap(1) == 1 {}
    total[0].store(total[0].load() + 1);
    lock[0].store(0);
}

#[test]
fn a_lock_is_taken_in_turn_whatever_form_is_asked_for() -> Result<()> {
    for (name, options) in DeviceOptions::new().threads(1).in_each_cpu_form() {
        let mut total = [0];
        locked(
            &Device::open_with("cpu", &options)?.stream(),
            100,
            &mut [0],
            &mut total,
        )?;
        assert_eq!(total, [100], "{name}");
    }
    Ok(())
}

#[kernel]
fn in_turn(i: usize, turn: &[Atomic<u64>]) {
    while turn[0].load() != i as u64 {}
    assert!(i < 150_000, "it fails in its turn");
    turn[0].fetch_add(1);
}

#[test]
fn an_item_that_waits_for_an_earlier_one_ends_even_if_that_one_fails() -> Result<()> {
    let stream = Device::open_with("cpu", &DeviceOptions::new().threads(3))?.stream();
    for _ in 0..6 {
        let mut turn = [0];
        in_turn(&stream, 100_000, &mut turn)?;
        assert_eq!(turn, [100_000]);
    }
    let error = in_turn(&stream, 400_000, &mut [0]).unwrap_err();
    assert!(error.to_string().contains("item 150000"), "{error}");
    Ok(())
}

#[kernel]
fn row_sums(row: usize, team: Team, a: &View<f32, 2>, x: &[f32], y: &mut [f32]) {
    y[row] = team.reduce(Sum, x.len(), |j| a[[row, j]] * x[j]);
}

#[test]
fn code_for_one_size_gives_the_same_bits_and_leaves_other_sizes_alone() -> Result<()> {
    let sums = |device: &Device, columns: usize| {
        let (stream, rows) = (device.stream(), 4100);
        let numbers = |len| Vec::from_iter((0..len).map(|k| 1.0 / (1 + k % 97) as f32));
        let a = stream.upload_nd(&numbers(rows * columns), [rows, columns], Layout::RowMajor)?;
        let mut y = vec![0.0; rows];
        row_sums(&stream, rows, &a, &numbers(columns), &mut y).map(|()| y)
    };
    let (reference, forms) = (
        Device::open("reference")?,
        DeviceOptions::new().in_each_cpu_form(),
    );
    let devices = forms
        .iter()
        .map(|(_, options)| Device::open_with("cpu", options));
    let devices = devices.collect::<Result<Vec<_>>>()?;
    for columns in [3, 64, 7, 33, 2, 32, 5, 3] {
        let expected = sums(&reference, columns)?;
        for (device, (name, _)) in devices.iter().zip(&forms) {
            assert!(
                sums(device, columns)? == expected,
                "{columns} columns, {name}"
            );
        }
    }
    Ok(())
}

#[kernel]
fn chatty(i: usize, y: &mut [u32]) {
    y[i] = 7;
    if i == 70 {
        eprintln!("item {i} wrote {}", y[i]);
    }
}

#[test]
fn a_kernel_prints_once_and_nothing_else_is_said() {
    let printed = in_child(&[], || {
        chatty(&Device::open("cpu")?.stream(), 100, &mut [0; 100])
    });
    assert!(is_child() || printed == "item 70 wrote 7\n", "{printed}");
}

/// Launches a kernel and a reduction, and checks them.
fn count_to_2000(stream: &Stream) -> Result<()> {
    let mut y = stream.zeros(1000)?;
    bump(stream, 1000, 2, &mut y)?;
    assert_eq!(sum(stream, 1000, &y)?.get()?, 2000);
    Ok(())
}

/// An empty folder. A child sees it as its parent has left it.
fn folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !is_child() {
        _ = fs::remove_dir_all(&folder);
    }
    folder
}

#[test_needing(avx2)]
fn a_dump_has_each_routines_text_and_instructions() {
    let folder = folder("dump");
    let variables = [
        ("ISOTACH_DUMP", folder.to_str().unwrap()),
        ("ISOTACH_CPU_FORM", "lanes"),
    ];
    in_child(&variables, || count_to_2000(&Device::open("cpu")?.stream()));
    let files = fs::read_dir(folder)
        .unwrap()
        .map(|file| file.unwrap().path());
    let texts: Vec<_> = files
        .filter(|path| path.extension().unwrap() == "ir")
        .collect();
    for start in ["bump-lanes-", "sum-lanes-"] {
        let is_it = |path: &&PathBuf| {
            path.file_name()
                .unwrap()
                .to_str()
                .unwrap()
                .starts_with(start)
        };
        let text = texts.iter().find(is_it).expect(start);
        assert!(fs::read_to_string(text).unwrap().contains("lanes"));
        assert!(!fs::read(text.with_extension("bin")).unwrap().is_empty());
    }
}

/// The ranges of this process that can run and come from no file, and whether each can be written.
fn code_pages() -> Vec<(std::ops::Range<usize>, bool)> {
    let maps = fs::read_to_string("/proc/self/maps").unwrap();
    let page = |line: &str| {
        let [range, access, _, _, _] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let (from, to) = range.split_once('-')?;
        (access.contains('x')).then(|| (hex(from)..hex(to), access.contains('w')))
    };
    maps.lines().filter_map(page).collect()
}

fn hex(digits: &str) -> usize {
    usize::from_str_radix(digits, 16).unwrap()
}

#[test_needing(avx2)]
fn perf_is_told_where_each_kernel_lies() {
    in_child(
        &[("ISOTACH_PERF_MAP", "1"), ("ISOTACH_CPU_FORM", "lanes")],
        || {
            let (stream, path) = (
                Device::open("cpu")?.stream(),
                format!("/tmp/perf-{}.map", std::process::id()),
            );
            count_to_2000(&stream)?;
            let map = fs::read_to_string(&path).unwrap();
            fs::remove_file(path).unwrap();
            let line = map
                .lines()
                .find(|line| line.ends_with(" bump [lanes]"))
                .expect(&map);
            let start = hex(line.split(' ').next().unwrap());
            assert!(code_pages().iter().any(|(range, _)| range.contains(&start)));
            Ok(())
        },
    );
}

#[kernel]
fn add_three(
    [i, j]: [usize; 2],
    a: &View<u64, 2>,
    b: &View<u64, 2>,
    c: &View<u64, 2>,
    y: &mut View<u64, 2>,
) {
    y[[i, j]] = a[[i, j]] + b[[i, j]] + c[[i, j]];
}

#[test_needing(avx2)]
fn code_is_never_writable_and_stops_growing_and_goes_with_its_device() {
    in_child(&[], || {
        let bytes = || {
            code_pages()
                .iter()
                .map(|(range, _)| range.len())
                .sum::<usize>()
        };
        let options = DeviceOptions::new().cpu_form("lanes");
        let (before, stream) = (bytes(), Device::open_with("cpu", &options)?.stream());
        let mut after_each_round = Vec::new();
        for round in 0..3 {
            for layouts in 0..16 {
                let shape = [3 + round, 20 * round + layouts + 2];
                let ones = vec![1; shape[0] * shape[1]];
                let [a, b, c, mut y] = [0, 1, 2, 3].map(|bit| {
                    let layout = [Layout::RowMajor, Layout::ColumnMajor][layouts >> bit & 1];
                    stream.upload_nd(&ones, shape, layout).unwrap()
                });
                add_three(&stream, shape, &a, &b, &c, &mut y)?;
                assert_eq!(y.to_vec()?, vec![3; ones.len()]);
            }
            after_each_round.push(bytes());
        }
        assert!(after_each_round[0] > before);
        assert_eq!(after_each_round[2], after_each_round[1]);
        assert!(code_pages().iter().all(|(_, is_writable)| !is_writable));
        drop(stream);
        assert_eq!(bytes(), before);
        Ok(())
    });
}

#[kernel]
fn copy_bytes(i: usize, x: &[u8], y: &mut [u8]) {
    y[i] = x[i];
}

#[test]
fn with_a_forced_form_each_buffer_ends_at_a_fence() {
    in_child(&[("ISOTACH_CPU_FORM", "scalar")], || {
        let fences = || {
            let maps = fs::read_to_string("/proc/self/maps").unwrap();
            let ranges = maps
                .lines()
                .filter_map(|line| line.split_once(" ---p ")?.0.split_once('-'));
            ranges
                .filter(|(from, to)| hex(to) - hex(from) == 64 << 10)
                .count()
        };
        let stream = Device::open("cpu")?.stream();
        let before = fences();
        let (x, mut y) = (stream.upload(&[7; 95])?, stream.zeros(95)?);
        assert_eq!(fences(), before + 2);
        copy_bytes(&stream, 95, &x, &mut y)?;
        assert_eq!(y.to_vec()?, [7; 95]);
        Ok(())
    });
}

/// Has the system refuse to make memory executable for this thread and those that it starts.
fn refuse_executable_memory() {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_JSET, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, skipped, k| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf: skipped,
        k,
    };
    let (call, third_argument) = (0, 32);
    let mut steps = [
        step(BPF_LD | BPF_W | BPF_ABS, 0, call),
        step(BPF_JMP | BPF_JEQ, 3, libc::SYS_mprotect as u32),
        step(BPF_LD | BPF_W | BPF_ABS, 0, third_argument),
        step(BPF_JMP | BPF_JSET, 1, libc::PROT_EXEC as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::EACCES as u32),
        step(BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ];
    let filter = libc::sock_fprog {
        len: steps.len() as u16,
        filter: steps.as_mut_ptr(),
    };
    // SAFETY: the system only reads the filter, during the call.
    unsafe {
        assert_eq!(libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
        assert_eq!(
            libc::prctl(
                libc::PR_SET_SECCOMP,
                libc::SECCOMP_MODE_FILTER,
                &raw const filter
            ),
            0
        );
    }
}

#[test_needing(avx2)]
fn a_system_that_refuses_executable_memory_gets_right_answers_and_one_warning() {
    let printed = in_child(&[], || {
        refuse_executable_memory();
        count_to_2000(&Device::open("cpu")?.stream())?;
        count_to_2000(&Device::open_with("cpu", &DeviceOptions::new().threads(2))?.stream())
    });
    let lines: Vec<_> = printed.lines().collect();
    assert!(
        is_child() || matches!(lines[..], [line] if line.contains("refuses executable memory")),
        "{printed}"
    );
}
