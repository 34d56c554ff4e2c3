//! `isotach transport`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use serde_json::json;
use tempfile::TempDir;

use crate::Run;

/// A machine with shared memory and InfiniBand, in the words that the reader needs.
pub const CAPTURE: &str = "
# Transport: posix
#    Device: memory
# bandwidth: 0.00/ppn + 14000.00 MB/sec
#   latency: 80 nsec
# Transport: rc_mlx5
#    Device: mlx5_0:1
# bandwidth: 11000.00/ppn + 0.00 MB/sec
#   latency: 600 + 1.000 * N nsec
# Transport: dc_mlx5
#    Device: mlx5_0:1
# bandwidth: 11000.00/ppn + 0.00 MB/sec
#   latency: 660 nsec
";

/// Runs the command at home in `folder`, with none of this account's settings for UCX and Open MPI.
pub fn isotach_in(folder: &Path, line: &str) -> Run {
    let mut command = Command::new(env!("CARGO_BIN_EXE_isotach"));
    for (name, _) in env::vars_os() {
        let prefixes = ["UCX_", "OMPI_MCA_", "PRTE_MCA_", "SLURM_"];
        if prefixes
            .iter()
            .any(|p| name.to_string_lossy().starts_with(p))
        {
            command.env_remove(name);
        }
    }
    command
        .env("HOME", folder)
        .env("ISOTACH_TABLE", "tuning.csv");
    crate::run(command, folder, line)
}

fn folder() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("capture"), CAPTURE).unwrap();
    folder
}

fn transport(folder: &TempDir, settings: &str, line: &str) -> Run {
    let line = format!("{settings} transport {line}");
    isotach_in(folder.path(), &line)
}

#[test]
fn explain_gives_the_choice_and_the_crossovers() {
    let folder = folder();
    let explain = |settings: &str, options: &str| {
        let line = format!("explain --endpoints 100 --ucx-info capture --json {options}");
        let report = transport(&folder, settings, &line).json();
        let (crossover, best) = (&report["crossovers"][0], &report["estimates"][0]);
        assert!(crossover["from"] == "rc_mlx5" && crossover["to"] == "dc_mlx5");
        assert_eq!(best["transport"], report["choice"]);
        json!([report["choice"], crossover["endpoints"]])
    };
    assert_eq!(explain("", ""), json!(["dc_mlx5", 60.0]));
    assert_eq!(
        explain("", "--set rc.per_endpoint=0.32ns"),
        json!(["rc_mlx5", 187.5])
    );
    let cured = json!(["rc_mlx5", 170.0]);
    assert_eq!(explain("", "--full-handshake --bytes 1MiB"), cured);
    assert_eq!(explain("UCX_IB_AR_ENABLE=yes", "--full-handshake"), cured);
    assert_eq!(explain("UCX_DC_MLX5_DCT_FULL_HANDSHAKE=y", ""), cured);
    fs::write(folder.path().join("ucx.conf"), "UCX_IB_AR_ENABLE = y\n").unwrap();
    assert_eq!(explain("", ""), cured);
    assert_eq!(explain("UCX_IB_AR_ENABLE=n", "")[1], 60.0);

    let text = transport(&folder, "", "explain --endpoints 8 --ucx-info capture").stdout;
    assert!(
        text.contains("rc_mlx5 to dc_mlx5 at 170 endpoints"),
        "{text}"
    );
    assert!(text.ends_with("\nUCX_TLS=self,sm,rc_x\n"), "{text}");
}

#[test]
fn explain_says_what_is_wrong() {
    let folder = folder();
    let explain =
        |options: &str| transport(&folder, "PATH=", &format!("explain --endpoints {options}"));
    explain("0").assert_ends(2, "--endpoints");
    explain("2 --bytes -1").assert_ends(2, "not a size");
    explain("2 --ucx-info absent").assert_ends(2, "absent: ");
    explain("2 --ucx-info capture --set ud.bw=1").assert_ends(2, "posix, rc_mlx5, dc_mlx5");
    explain("2").assert_ends(1, "--ucx-info FILE");
    fs::write(folder.path().join("transports.json"), "{\"version\": 9}").unwrap();
    explain("2").assert_ends(2, "transports.json: it has version 9");
}

#[test]
#[cfg(not(feature = "mpi"))]
fn measure_says_how_to_get_mpi() {
    transport(&folder(), "", "measure -n 2").assert_ends(2, "--features mpi");
}

#[cfg(feature = "mpi")]
mod real {
    use super::*;

    const AS_ROOT: &str = "OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1";

    #[isotach_testing::test_needing(mpi)]
    fn what_is_measured_is_explained_and_launched() {
        let folder = folder();
        fs::write(folder.path().join("transports.json"), "{\"vers").unwrap();
        let settings = format!("{AS_ROOT} UCX_TLS=self,posix,tcp");
        transport(&folder, &settings, "measure -n 3").assert_ends(0, "transports.json.1.old");
        let report = transport(&folder, "", "explain --endpoints 3 --json").json();
        assert_eq!(report["source"], "measurements of 3 ranks on one host");
        assert_eq!(report["estimates"].as_array().unwrap().len(), 2);

        let line = format!("{AS_ROOT} launch -n 3 -- printenv UCX_TLS");
        let expected = format!("{}\n", report["ucx_tls"].as_str().unwrap());
        assert_eq!(isotach_in(folder.path(), &line).stdout, expected.repeat(3));
    }

    #[isotach_testing::test_needing(mpi)]
    fn measure_passes_on_why_no_job_starts() {
        let folder = folder();
        transport(&folder, AS_ROOT, "measure -n 2 -- --abacus").assert_ends(1, "abacus");
        transport(&folder, "OMPI_MCA_pml=ob1", "measure -n 2").assert_ends(2, "pml");
        transport(&folder, "PATH=", "measure -n 2").assert_ends(1, "ucx_info is not on the PATH");
        assert!(!folder.path().join("transports.json").exists());
    }
}
