//! `isotach evidence`, on the CPU and on the simulator of NVIDIA's driver.

use isotach_testing::test_needing;

use crate::isotach;

/// The lines of a part of the report, without its title.
fn part<'a>(report: &'a str, name: &str) -> Vec<&'a str> {
    let (_, rest) = report.split_once(&format!("== {name} ==\n")).expect(report);
    rest.lines().take_while(|line| !line.is_empty()).collect()
}

fn assert_same_digests(report: &str) {
    let rows = &part(report, "digests")[1..];
    assert_eq!(rows.len(), 12, "{report}");
    for row in rows {
        let cells = Vec::from_iter(row.split_whitespace());
        assert!(
            cells[2].len() == 16 && cells[2..] == [cells[2], cells[2], "same"],
            "{row}"
        );
    }
}

#[test]
fn a_device_with_no_twins_still_gives_its_digests() {
    let run = isotach("ISOTACH_PIN=0 evidence --device cpu --only digests --only twins");
    assert_eq!(run.status, 0, "{}", run.stderr);
    assert!(run.stdout.contains("ISOTACH_PIN") && !run.stdout.contains("== suite"));
    assert_same_digests(&run.stdout);
    assert!(part(&run.stdout, "twins")[0].starts_with("cpu has no twins"));
}

#[test]
fn the_suite_is_a_part() {
    let run = isotach("evidence --device cpu --only suite");
    let lines = part(&run.stdout, "suite");
    assert!(lines[0].starts_with("arithmetic") && lines[lines.len() - 1].contains(" 0 failed"));
    assert!(run.status == 0 && run.stdout.ends_with("Nothing failed.\n"));
}

#[test]
fn a_size_that_the_twins_cannot_take_is_refused() {
    for size in ["0", "1020", "4098", "2147483648", "many"] {
        isotach(&format!("evidence --size {size}")).assert_ends(2, "a multiple of 4 from 1024");
    }
}

#[test_needing(nvrtc)]
fn nvrtc_compiles_the_twins_for_sm_90() {
    let source = include_str!("../../src/evidence/twins.cu");
    let cubin = isotach::__private::foreign::nvrtc(source, 90, true).unwrap();
    assert!(cubin.starts_with(b"\x7fELF"));
}

#[cfg(target_os = "linux")]
mod simulated {
    use super::*;
    use crate::simulator;

    fn evidence(settings: &[(&str, &str)], arguments: &str) -> crate::Run {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_isotach"));
        command
            .envs(simulator::variables("cuda"))
            .envs(settings.iter().copied());
        crate::run(
            command,
            ".".as_ref(),
            &format!("evidence --device cuda {arguments}"),
        )
    }

    /// A race prints its times only if the twin's answer is Isotach's. The size leaves every grid
    /// ragged, and makes those that stride do so.
    #[test_needing(cxx)]
    fn each_twin_gives_isotachs_answer() {
        let run = evidence(
            &[("SIMULATED_CUDA_UNITS", "1")],
            "--only twins --only digests --size 20004",
        );
        assert_eq!(run.status, 0, "{}{}", run.stdout, run.stderr);
        assert_same_digests(&run.stdout);
        let rows = part(&run.stdout, "twins");
        let jobs = [
            "copy",
            "triad",
            "dot",
            "stencil",
            "spmv",
            "cg",
            "scan",
            "short scan",
            "launch",
        ];
        for (job, row) in jobs.into_iter().zip(&rows[1..=jobs.len()]) {
            let is_judged = row.ends_with("met") || row.contains("missed: ");
            assert!(row.starts_with(job) && is_judged, "{row}");
        }
    }

    #[test_needing(cxx)]
    fn a_device_that_is_lost_still_leaves_a_report() {
        let run = evidence(
            &[("SIMULATED_CUDA_KERNELS", "0")],
            "--only twins --size 1024",
        );
        run.assert_ends(1, "these parts of the report failed: twins");
        let rows = part(&run.stdout, "twins");
        assert!(
            rows[9].starts_with("launch") && rows[9].contains("is lost"),
            "{rows:?}"
        );
    }
}
