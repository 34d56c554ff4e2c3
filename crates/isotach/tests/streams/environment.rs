//! Environment variables, and what a process prints. Each test runs itself again as a child.

use isotach::ErrorKind::{Assertion, InvalidSetting, OutOfRange};
use isotach::prelude::*;
use isotach::{DeviceOptions, Result};

use crate::child::{in_child, is_child};
use crate::kernels::{bump, fail_from, mix, mix_grid, mix_transposed, sum};
use crate::{assert_error, on_each_device};

#[test]
fn a_bad_setting_lists_the_choices() {
    let cases: [(&str, &str, &[&str]); 8] = [
        (
            "ISOTACH_DEVICE",
            "abacus",
            &["`abacus`", "cpu", "reference"],
        ),
        ("ISOTACH_THREADS", "0", &["1"]),
        ("ISOTACH_THREADS", "many", &["many"]),
        ("ISOTACH_ISA", "mmx", &["mmx", "baseline"]),
        ("ISOTACH_PIN", "yes", &["0", "1"]),
        ("ISOTACH_BATCH", "2", &["0 and 1"]),
        ("ISOTACH_PROFILE", "on", &["0 and 1"]),
        (
            "ISOTACH_TRACE",
            "no such folder/trace.json",
            &["no such folder"],
        ),
    ];
    for (name, value, words) in cases {
        in_child(&[(name, value)], || {
            assert_error(Device::best(), InvalidSetting, &[words, &[name]].concat());
            Ok(())
        });
    }
}

#[test]
fn a_device_that_a_bad_setting_keeps_out_of_the_list_is_named() {
    let printed = in_child(&[("ISOTACH_THREADS", "0")], || {
        assert!(Device::all().iter().all(|device| device.name() != "cpu"));
        Ok(())
    });
    let expected = "cpu is left out: ISOTACH_THREADS is `0`";
    assert!(printed.contains(expected), "{printed}");
}

#[test]
fn options_are_checked_and_come_before_the_environment() {
    in_child(
        &[("ISOTACH_THREADS", "2"), ("ISOTACH_DEVICE", " reference ")],
        || {
            assert_eq!(Device::best()?, Device::open("reference")?);
            assert_eq!(Device::open("cpu")?.info().compute_units, 2);
            let open = |options| Device::open_with("cpu", &options);
            let device = open(
                DeviceOptions::new()
                    .threads(5)
                    .instruction_set("baseline")
                    .pin(false),
            )?;
            assert_eq!(
                (
                    device.name(),
                    device.info().compute_units,
                    device.is_exact()
                ),
                ("cpu", 5, true)
            );
            assert_ne!(device, Device::open("cpu")?);
            assert_error(
                open(DeviceOptions::new().threads(0)),
                InvalidSetting,
                &["thread"],
            );
            assert_error(
                open(DeviceOptions::new().instruction_set("mmx")),
                InvalidSetting,
                &["baseline"],
            );
            assert_error(
                Device::open("abacus"),
                InvalidSetting,
                &["`abacus`", "cpu", "reference"],
            );
            Ok(())
        },
    );
}

#[test]
fn without_batching_the_launch_itself_fails() {
    in_child(&[("ISOTACH_BATCH", "0")], || {
        let stream = Device::best()?.stream();
        let mut y = stream.zeros::<u64>(4)?;
        assert_error(fail_from(&stream, 4, 2, &mut y), Assertion, &["item 2"]);
        assert_error(sum(&stream, 4, &y), Assertion, &["item 2"]);
        stream.fill(&mut y, 0)?;
        assert_error(sum(&stream, 5, &y), OutOfRange, &["item 4"]);
        stream.wait()
    });
}

#[test]
fn a_dropped_stream_prints_only_an_error_that_nobody_saw() {
    let printed = in_child(&[], || {
        let (seen, unseen) = (Device::best()?.stream(), Device::best()?.stream());
        fail_from(&seen, 4, 1, &mut seen.zeros::<u64>(4)?)?;
        assert_error(seen.wait(), Assertion, &[]);
        fail_from(&unseen, 4, 2, &mut unseen.zeros::<u64>(4)?)
    });
    assert_eq!(printed.lines().count(), 1, "{printed}");
    assert!(
        printed.contains("nobody saw") && printed.contains("item 2"),
        "{printed}"
    );
}

#[test]
fn an_error_that_nobody_saw_is_printed_at_exit_from_a_stream_that_is_never_dropped() {
    for is_flushed in ["0", "1"] {
        let printed = in_child(&[("IS_FLUSHED", is_flushed)], || {
            for device in Device::all() {
                let [seen, unseen] = [(); 2].map(|()| &*Box::leak(Box::new(device.stream())));
                fail_from(seen, 4, 1, &mut seen.zeros::<u64>(4)?)?;
                assert_error(seen.wait(), Assertion, &[]);
                fail_from(unseen, 4, 2, &mut unseen.zeros::<u64>(4)?)?;
                if is_flushed == "1" {
                    unseen.flush()?;
                }
            }
            Ok(())
        });
        let lines: Vec<_> = printed
            .lines()
            .filter(|it| it.contains("nobody saw"))
            .collect();
        assert!(
            is_child() || lines.len() == Device::all().len(),
            "{printed}"
        );
        assert!(
            lines.iter().all(|line| line.contains("item 2")),
            "{printed}"
        );
    }
}

/// Cargo builds tests to unwind whatever the profile says, so a hook does what `panic = "abort"` would.
#[test]
fn errors_need_no_panic() {
    in_child(&[], || {
        std::panic::set_hook(Box::new(|_| std::process::abort()));
        on_each_device(|stream| {
            let mut y = vec![0; 50_000];
            assert_error(
                fail_from(stream, y.len(), 30_000, &mut y),
                Assertion,
                &["item 30000"],
            );
            assert_error(sum(stream, y.len() + 1, &y), OutOfRange, &["item 50000"]);
            Ok(())
        });
        Ok(())
    });
}

/// Ten steps of a fused pair, and launches on views, of which two stride.
fn profiled_program() -> Result<()> {
    let stream = Device::open("cpu")?.stream();
    let (mut x, mut y) = (stream.zeros::<u64>(4096)?, stream.zeros::<u64>(4096)?);
    for step in 0..10 {
        let _region = stream.region("a \"step\"\n");
        bump(&stream, 4096, step, &mut x)?;
        mix(&stream, 4096, step, &x, &mut y)?;
    }
    let mut rows = stream.zeros_nd::<u64, 2>([64, 64], Layout::RowMajor)?;
    let mut columns = stream.zeros_nd::<u64, 2>([64, 64], Layout::ColumnMajor)?;
    mix_transposed(&stream, [64, 64], &columns, &mut rows)?;
    mix_grid(&stream, [64, 64], &rows, &mut columns)?;
    mix_transposed(&stream, [64, 64], &x.reshape([64, 64])?, &mut rows)
}

#[test]
fn the_profile_has_a_row_for_each_group_and_advises_on_layout() {
    let table = in_child(&[("ISOTACH_PROFILE", "1")], profiled_program);
    let row = |name: &str| -> Vec<f64> {
        let line = table.lines().find_map(|line| line.strip_suffix(name));
        let fields = line
            .unwrap_or_else(|| panic!("no `{name}` in {table}"))
            .split_whitespace();
        fields.map(|field| field.parse().unwrap()).collect()
    };
    let [calls, launches, _, speed, each] = row("bump + mix")[..] else {
        panic!("{table}")
    };
    assert_eq!(
        (calls, launches, each, speed >= 0.0),
        (10.0, 20.0, 2.0, true)
    );
    assert_eq!(row("a \"step\"")[0], 10.0);
    assert!(
        table.contains("in 12 submissions, 9 of them replayed"),
        "{table}"
    );
    let advice: Vec<_> = table
        .lines()
        .filter(|line| line.starts_with("advice"))
        .collect();
    let expected = [
        ["`mix_grid`", "`y`", "RowMajor"],
        ["`mix_transposed`", "`x`", "ColumnMajor"],
    ];
    assert_eq!(advice.len(), expected.len(), "{table}");
    for (line, words) in advice.iter().zip(expected) {
        assert!(words.iter().all(|word| line.contains(word)), "{line}");
    }
}

#[kernel(reduce = Sum)]
fn team_rows(row: usize, team: Team, a: &View<u64, 2>) -> u64 {
    a[[row, 0]] + team.reduce(Sum, a.shape()[1], |j| a[[row, j]])
}

#[kernel(reduce = Sum)]
fn shifted([i, j]: [usize; 2], a: &View<u64, 2>) -> u64 {
    a[[i, (j + 1) % 64]]
}

#[kernel(reduce = Sum)]
fn layered(j: usize, a: &View<u64, 2>) -> u64 {
    a[[0, j]] + a[[1, j]]
}

#[test]
fn teams_stencils_and_extra_axes_get_advice_only_in_the_wrong_layout() {
    for (layout, lines) in [(Layout::RowMajor, 0), (Layout::ColumnMajor, 3)] {
        let name = format!("{layout:?}");
        let table = in_child(&[("ISOTACH_PROFILE", "1"), ("LAYOUT", &name)], || {
            let stream = Device::open("cpu")?.stream();
            let a = stream.zeros_nd([64, 64], layout)?;
            team_rows(&stream, 64, &a)?;
            shifted(&stream, [64, 64], &a)?;
            layered(&stream, 64, &a).map(drop)
        });
        if !is_child() {
            let counts = ["advice: ", "`Layout::RowMajor`"].map(|s| table.matches(s).count());
            assert_eq!(counts, [lines; 2], "{table}");
        }
    }
}

#[test]
fn nothing_is_printed_without_a_profile() {
    assert_eq!(in_child(&[("ISOTACH_PROFILE", "0")], profiled_program), "");
}

#[test]
fn the_timeline_is_json_with_each_group_inside_its_region() {
    let path = concat!(env!("CARGO_TARGET_TMPDIR"), "/streams-timeline.json");
    assert_eq!(in_child(&[("ISOTACH_TRACE", path)], profiled_program), "");
    let timeline: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    std::fs::remove_file(path).unwrap();
    let spans = |name: &str| -> Vec<(f64, f64)> {
        let events = timeline["traceEvents"].as_array().unwrap().iter();
        let events = events.filter(|event| event["ph"] == "X" && event["name"] == name);
        let times = events.map(|event| {
            (
                event["ts"].as_f64().unwrap(),
                event["dur"].as_f64().unwrap(),
            )
        });
        times
            .map(|(start, length)| (start, start + length))
            .collect()
    };
    let (regions, groups) = (spans("a \"step\"\n"), spans("bump + mix"));
    assert_eq!((regions.len(), groups.len()), (10, 10));
    for (region, group) in regions.iter().zip(groups) {
        assert!(region.0 <= group.0 && group.1 <= region.1 + 0.002);
    }
}
