//! The tuner and its table, on the CPU.

use std::fs;
use std::path::{Path, PathBuf};

use isotach::__private::tuning::{self, Row, conclude, shapes};
use isotach::prelude::*;
use isotach::{DeviceOptions, Result};

use crate::child::{in_child, is_child};
use crate::kernels::{bump, bump_and_sum, mix, mix_transposed};

const HEADER: &str = "kernel,hash,device,size_log2,threads,form,tile,streaming\n";

/// A table's path in an empty folder. A child sees the folder as its parent has left it.
fn table() -> PathBuf {
    let test = std::thread::current().name().unwrap().replace(':', "-");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(test);
    if !is_child() {
        _ = fs::remove_dir_all(&folder);
        fs::create_dir_all(&folder).unwrap();
    }
    folder.join("table.csv")
}

fn open(table: &Path, tune: bool) -> Result<Device> {
    let options = DeviceOptions::new().threads(3).batch(true);
    Device::open_with("cpu", &options.table(table).tune(tune))
}

fn files_beside(table: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(table.parent().unwrap()).unwrap();
    (files
        .map(|file| file.unwrap().path())
        .filter(|path| path != table))
    .collect()
}

fn rows(table: &Path, state: &str) -> Vec<Row> {
    let rows = tuning::rows(table).unwrap().into_iter();
    rows.filter(|row| row.state() == state).collect()
}

#[kernel(reduce = Sum)]
fn inverses(i: usize, x: &[u64]) -> f32 {
    1.0 / (1 + x[i] % 1000) as f32
}

#[kernel]
fn ticket(i: usize, next: &[Atomic<u32>], tickets: &mut [u32]) {
    tickets[i] = next[0].fetch_add(1);
}

/// Steps of a fused group, a float sum and a transpose. Running anything twice changes the result.
fn program(device: &Device, steps: u64) -> Result<Vec<u64>> {
    let (stream, n, side) = (device.stream(), 2500, [20, 70]);
    let (mut x, mut y) = (stream.zeros::<u64>(n)?, stream.zeros::<u64>(n)?);
    let a = stream.upload_nd(&Vec::from_iter(0..1400), [70, 20], Layout::RowMajor)?;
    let mut b = stream.zeros_nd(side, Layout::RowMajor)?;
    let mut results = Vec::new();
    for step in 0..steps {
        bump(&stream, n, step, &mut x)?;
        mix(&stream, n, 5, &x, &mut y)?;
        results.push(bump_and_sum(&stream, n, 1, &mut y)?.get()?);
        mix_transposed(&stream, side, &a, &mut b)?;
        results.push(inverses(&stream, n, &y)?.get()?.to_bits().into());
    }
    Ok([results, y.to_vec()?, b.to_vec()?].concat())
}

/// The shape of one launch of `bump` over 2¹⁰ items.
fn shape_of_bump(device: &Device) -> Result<String> {
    bump(&device.stream(), 1024, 1, &mut [0; 1024])?;
    Ok(shapes(device)?.remove(0))
}

#[test]
fn results_are_the_same_untuned_while_tuning_and_tuned() -> Result<()> {
    let (table, steps) = (table(), 700);
    let expected = program(&Device::open("reference")?, steps)?;
    assert_eq!(program(&open(&table, false)?, steps)?, expected);
    assert!(!table.exists());

    let device = open(&table, true)?;
    assert_eq!(program(&device, steps)?, expected);
    let races = conclude(&device)?;
    assert!(
        races
            .iter()
            .all(|(_, race)| !race.is_running && race.candidates.len() > 2)
    );
    let tuned = rows(&table, "tuned");
    let names: Vec<_> = tuned
        .iter()
        .map(|row| (&*row.kernel, row.size_log2.unwrap()))
        .collect();
    assert_eq!(
        names,
        [
            ("bump+mix+bump_and_sum", 11),
            ("inverses", 11),
            ("mix_transposed", 10)
        ]
    );
    assert!(
        tuned
            .iter()
            .all(|row| row.best_ns <= row.default_ns && row.best_ns.is_some())
    );
    assert!(
        rows(&table, "machine")
            .iter()
            .any(|row| row.kernel == "(byte)")
    );
    assert_eq!(files_beside(&table), [] as [PathBuf; 0]);

    let device = open(&table, true)?;
    assert_eq!(program(&device, steps)?, expected);
    assert!(conclude(&device)?.is_empty(), "a row is measured once");
    Ok(())
}

#[test]
fn every_shape_gives_the_same_results() -> Result<()> {
    let (table, expected) = (table(), program(&Device::open("reference")?, 3)?);
    for threads in 1..=3 {
        for rest in [
            "scalar,0,yes",
            "lanes,1,no",
            "lanes,33,yes",
            ",600,",
            ",4294967295,",
        ] {
            fs::write(&table, format!("{HEADER}*,,cpu,,{threads},{rest}\n")).unwrap();
            assert_eq!(
                program(&open(&table, false)?, 3)?,
                expected,
                "{threads},{rest}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_row_by_hand_steers_the_launch_even_while_tuning() -> Result<()> {
    let (table, n) = (table(), 1 << 17);
    fs::write(&table, format!("{HEADER}ticket,,cpu,17,1,scalar,,\n")).unwrap();
    let stream = open(&table, true)?.stream();
    for _ in 0..8 {
        let mut tickets = vec![0; n];
        ticket(&stream, n, &mut [0], &mut tickets)?;
        assert!(tickets.into_iter().eq(0..n as u32));
    }
    Ok(())
}

#[test]
fn the_most_precise_row_for_this_device_wins() -> Result<()> {
    let table = table();
    for (text, expected) in [
        (
            "bump,,cuda,10,1,,,\nbump,,cpu/Other/avx2/3 threads,10,1,,,",
            "default",
        ),
        ("bump,,cpu,11,1,,,\nmix,,cpu,10,1,,,", "default"),
        (
            "bump,,CPU,10,1,,,\nbump,,cpu,,2,,,\n*,,cpu,10,3,,,\nbump,,,10,2,,,",
            "threads=1",
        ),
        (
            "bump,,cpu,10,1,,,\nbump,,cpu,10,2,,,on",
            "threads=2 streaming=yes",
        ),
    ] {
        fs::write(&table, format!("{HEADER}{text}\n")).unwrap();
        assert_eq!(shape_of_bump(&open(&table, false)?)?, expected, "{text}");
    }
    Ok(())
}

/// A table as version 0.1.0 saved it, with a row added by hand.
const RELEASED: &str = "\
version,kernel,hash,device,size_log2,threads,form,tile,streaming,group_size,groups_per_unit,team_size,reduction,default_ns,best_ns
1,(byte),,cpu/AMD EPYC/avx512/2 threads,20,,,,,,,,,,8352
1,(fork),,cpu/AMD EPYC/avx512/2 threads,,,,,,,,,,,821
1,bump,,cpu,10,2,scalar,,yes,,,,,,
1,dot,hc38c2e89e2333579,cpu/AMD EPYC/avx512/2 threads,14,1,,,,,,,,2265,2093
1,stencil,h5d0afaf87a7048d2,cpu/AMD EPYC/avx512/2 threads,17,,lanes,512,,,,,,68762,61762
";

#[test]
fn a_table_of_the_first_release_applies_and_survives_a_save() -> Result<()> {
    let table = table();
    fs::write(&table, RELEASED).unwrap();
    let device = open(&table, true)?;
    assert_eq!(
        shape_of_bump(&device)?,
        "threads=2 form=scalar streaming=yes"
    );
    program(&device, 1)?;
    conclude(&device)?;
    let saved = fs::read_to_string(&table).unwrap();
    assert!(saved.len() > RELEASED.len());
    assert!(
        RELEASED
            .lines()
            .all(|old| saved.lines().any(|line| line == old)),
        "{saved}"
    );
    Ok(())
}

#[test]
fn an_embedded_table_applies_where_the_file_is_silent() {
    let table = table();
    in_child(&[], || {
        isotach::tune::embed(format!("{HEADER}bump,,cpu,10,2,,,\n"));
        assert_eq!(shape_of_bump(&open(&table, false)?)?, "threads=2");
        // The file's row wins although it is less precise, if it is for this device.
        for (row, shape) in [("*,,cpu,,1", "threads=1"), ("*,,cuda,,1", "threads=2")] {
            fs::write(&table, format!("{HEADER}{row},,,\n")).unwrap();
            assert_eq!(shape_of_bump(&open(&table, false)?)?, shape);
        }
        Ok(())
    });
}

#[test]
fn what_cannot_be_used_gets_a_warning_with_its_line() {
    let table = table();
    let cases = [
        (
            "bump,,cpu,10,4,,,yes",
            "streaming=yes",
            "threads is `4`, and the choices are 1 to 3",
        ),
        (
            "bump,,cpu,10,2,wide,,",
            "threads=2",
            "form is `wide`, and the choices are scalar,",
        ),
        ("bump,,cpu,10,two,,,", "default", "threads is `two`"),
        ("bump,,cpu,10,2", "default", "it has 5 cells"),
        (
            "bump,h0123456789abcdef,cpu,10,2,,,",
            "default",
            "`bump` was measured on other code",
        ),
    ];
    for (row, shape, words) in cases {
        let printed = in_child(&[("ROW", row)], || {
            fs::write(&table, format!("{HEADER}\n{row}\n")).unwrap();
            assert_eq!(shape_of_bump(&open(&table, false)?)?, shape);
            Ok(())
        });
        let expected = format!("table.csv, line 3: {words}");
        assert!(is_child() || printed.contains(&expected), "{printed}");
    }
}

/// Defines a kernel `step` whose helper multiplies by a constant.
macro_rules! version {
    ($name:ident, $factor:literal) => {
        mod $name {
            use isotach::prelude::*;

            #[portable]
            fn helper(x: u32) -> u32 {
                x * $factor
            }

            #[kernel]
            pub fn step(i: usize, x: &mut [u32]) {
                x[i] = helper(x[i]);
            }
        }
    };
}
version!(before, 2);
version!(unedited, 2);
version!(edited, 3);

#[test]
fn editing_a_helper_puts_a_kernels_tuning_out_of_use() -> Result<()> {
    let table = table();
    let device = open(&table, true)?;
    (0..500).try_for_each(|_| before::step(&device.stream(), 8, &mut [1; 8]))?;
    conclude(&device)?;
    let device = open(&table, true)?;
    unedited::step(&device.stream(), 8, &mut [1; 8])?;
    assert_eq!(conclude(&device)?.len(), 0);
    edited::step(&device.stream(), 8, &mut [1; 8])?;
    assert_eq!(conclude(&device)?.len(), 1);
    Ok(())
}

#[test]
fn a_program_with_one_launch_runs_it_once_and_is_tuned_over_its_runs() {
    let table = table();
    let variables = [
        ("ISOTACH_TUNE", "1"),
        ("ISOTACH_THREADS", "1"),
        ("ISOTACH_TABLE", table.to_str().unwrap()),
    ];
    let run = || {
        in_child(&variables, || {
            let mut x = [21; 3];
            before::step(&Device::open("cpu")?.stream(), 3, &mut x)?;
            assert_eq!(x, [42; 3]);
            Ok(())
        })
    };
    assert_eq!(run(), "");
    assert_eq!(
        (rows(&table, "unfinished").len(), files_beside(&table).len()),
        (1, 1)
    );
    // What is spoiled among the timings must not hold the race up.
    let progress = table.with_added_extension("progress");
    let spoiled = fs::read_to_string(&progress).unwrap() + &"x ".repeat(10_000);
    fs::write(&progress, spoiled).unwrap();
    let runs = (1..=2500).find(|_| run().is_empty() && rows(&table, "tuned").len() == 1);
    assert!(runs >= Some(4), "{runs:?}");
    assert_eq!(files_beside(&table), [] as [PathBuf; 0]);
}

#[test]
fn a_save_keeps_the_progress_of_a_process_that_has_come_further() -> Result<()> {
    let table = table();
    let progress = || fs::read_to_string(table.with_added_extension("progress")).unwrap();
    let [behind, ahead] = [open(&table, true)?, open(&table, true)?];
    before::step(&behind.stream(), 8, &mut [1; 8])?;
    (0..120).try_for_each(|_| before::step(&ahead.stream(), 8, &mut [1; 8]))?;
    drop(ahead);
    let saved = progress();
    drop(behind);
    assert!(
        saved.split(' ').count() > 3 && progress() == saved,
        "{saved}"
    );
    Ok(())
}

#[test]
fn tuning_afresh_passes_over_measured_rows_and_keeps_those_by_hand() -> Result<()> {
    let table = table();
    let device = open(&table, true)?;
    (0..3000).try_for_each(|_| before::step(&device.stream(), 8, &mut [1; 8]))?;
    conclude(&device)?;
    let name = rows(&table, "tuned").remove(0).device;
    let by_hand = format!("kernel,device,threads\nbump,{name},2\n");
    fs::write(&table, fs::read_to_string(&table).unwrap() + &by_hand).unwrap();

    let options = DeviceOptions::new().threads(3).table(&table).tune_afresh();
    let device = Device::open_with("cpu", &options)?;
    assert_eq!(shape_of_bump(&device)?, "threads=2");
    before::step(&device.stream(), 8, &mut [1; 8])?;
    assert_eq!(conclude(&device)?.len(), 1);
    assert_eq!(rows(&table, "tuned").len(), 1, "the finished row stays");
    Ok(())
}

#[test]
fn a_damaged_table_is_copied_before_it_is_rewritten() -> Result<()> {
    let table = table();
    let kept = "kernel;device;threads;owner\nmine;cpu;1;us\n";
    for text in [format!("{kept}mine;cp"), "\u{0}\u{1}not a table".to_owned()] {
        fs::write(&table, &text).unwrap();
        shape_of_bump(&open(&table, true)?)?;
        let is_copy = |path: &PathBuf| fs::read_to_string(path).unwrap() == text;
        assert!(files_beside(&table).iter().any(is_copy));
        let now = fs::read_to_string(&table).unwrap();
        assert!(
            now.contains(",bump,") && now.contains(",us\n") == text.starts_with(kept),
            "{now}"
        );
    }
    Ok(())
}

#[test]
fn a_table_that_cannot_be_read_or_written_stops_nothing() -> Result<()> {
    let table = table();
    fs::write(&table, "").unwrap();
    for path in [table.parent().unwrap(), &table.join("below")] {
        let device = open(path, true)?;
        assert_eq!(
            program(&device, 2)?,
            program(&Device::open("reference")?, 2)?
        );
        assert!(
            conclude(&device)
                .unwrap_err()
                .to_string()
                .contains("cannot save")
        );
    }
    Ok(())
}

#[test]
fn a_finished_race_outlasts_a_save_that_fails() -> Result<()> {
    let obstacle = table();
    let table = obstacle.join("below.csv");
    fs::write(&obstacle, "").unwrap();
    let device = open(&table, true)?;
    (0..500).try_for_each(|_| before::step(&device.stream(), 8, &mut [1; 8]))?;
    assert!(conclude(&device).is_err() && conclude(&device).is_err());
    fs::remove_file(&obstacle).unwrap();
    conclude(&device)?;
    assert_eq!(rows(&table, "tuned").len(), 1);
    Ok(())
}

#[test]
fn a_locked_table_is_saved_later_and_holds_up_no_launch() {
    let table = table();
    let printed = in_child(&[], || {
        let lock = fs::File::create(table.with_added_extension("lock")).unwrap();
        lock.lock().unwrap();
        let device = open(&table, true)?;
        (0..15_000).try_for_each(|_| before::step(&device.stream(), 8, &mut [1; 8]))?;
        assert!(!table.exists());
        drop(lock);
        Ok(())
    });
    assert_eq!((&*printed, rows(&table, "tuned").len()), ("", 1));
}

#[test]
fn a_row_of_gpu_parameters_for_any_device_leaves_the_cpu_alone() -> Result<()> {
    let table = table();
    let text = "kernel,device,threads,group_size\nbump,,,64\n";
    fs::write(&table, format!("{text}*,cpu,2,\n")).unwrap();
    assert_eq!(shape_of_bump(&open(&table, false)?)?, "threads=2");
    fs::write(&table, text).unwrap();
    let device = open(&table, true)?;
    shape_of_bump(&device)?;
    assert_eq!(conclude(&device)?.len(), 1);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_link_to_a_table_stays_a_link() -> Result<()> {
    let table = table();
    std::os::unix::fs::symlink("shared.csv", &table).unwrap();
    for _ in 0..2 {
        shape_of_bump(&open(&table, true)?)?;
        assert!(
            table.is_symlink()
                && rows(&table.with_file_name("shared.csv"), "unfinished").len() == 1
        );
    }
    Ok(())
}

#[test]
fn eight_processes_merge_their_rows_into_one_table() {
    let table = table();
    let run = |size: u32| {
        let path = table.to_str().unwrap();
        let variables = [
            ("ISOTACH_TUNE", "1"),
            ("ISOTACH_TABLE", path),
            ("SIZE", &size.to_string()),
        ];
        in_child(&variables, || {
            let (stream, mut x) = (Device::open("cpu")?.stream(), vec![0; 1 << size]);
            (0..30).try_for_each(|_| bump(&stream, x.len(), 1, &mut x))?;
            assert!(x.iter().all(|&x| x == (3u64.pow(30) - 1) / 2));
            Ok(())
        })
    };
    let test = std::thread::current().name().unwrap().to_owned();
    std::thread::scope(|scope| {
        for size in 0..8 {
            let thread = std::thread::Builder::new().name(test.clone());
            thread
                .spawn_scoped(scope, move || assert_eq!(run(size), ""))
                .unwrap();
        }
    });
    let rows = tuning::rows(&table).unwrap().into_iter();
    let sizes = rows
        .filter(|row| row.kernel == "bump")
        .map(|row| row.size_log2.unwrap());
    assert!(sizes.eq(0..8));
}
