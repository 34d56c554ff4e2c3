//! Each kind of destination. Every test holds for the superuser too.

#![cfg(unix)]

use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use isotach_files::{Writer, check, prepare_update, write};
use tempfile::{TempDir, tempdir};

fn names(folder: &TempDir) -> Vec<String> {
    let name = |entry: fs::DirEntry| entry.file_name().into_string().unwrap();
    let mut names = Vec::from_iter(fs::read_dir(folder).unwrap().flatten().map(name));
    names.sort();
    names
}

fn text(path: &Path) -> String {
    fs::read_to_string(path).unwrap()
}

fn old_file(mode: u32) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x");
    fs::write(&path, "old").unwrap();
    fs::set_permissions(&path, Permissions::from_mode(mode)).unwrap();
    (folder, path)
}

#[track_caller]
fn assert_refused(path: &Path, words: &str) {
    for result in [check(path), write(path, b"new")] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn until_it_is_finished_a_kill_would_leave_only_the_old_file() {
    let (folder, path) = old_file(0o640);
    check(&path).unwrap();
    for is_finished in [false, true] {
        let mut writer = Writer::create(&path).unwrap();
        writer.write_all(b"new").unwrap();
        assert!(names(&folder) == ["x"] && text(&path) == "old");
        if is_finished {
            writer.finish().unwrap();
        }
    }
    assert!(names(&folder) == ["x"] && text(&path) == "new");
    assert_eq!(path.metadata().unwrap().permissions().mode(), 0o100640);
}

#[test]
fn a_new_file_has_the_usual_permissions_and_may_have_the_longest_name() {
    let folder = tempdir().unwrap();
    let [ours, usual] = ["x".repeat(255), "y".into()].map(|name| folder.path().join(name));
    write(&ours, b"new").unwrap();
    fs::write(&usual, "").unwrap();
    let [ours, usual] = [ours, usual].map(|path| path.metadata().unwrap().permissions());
    assert_eq!(ours, usual);
}

#[test]
fn a_read_only_file_is_left_alone() {
    let (folder, path) = old_file(0o644);
    let begun = Writer::create(&path).unwrap();
    fs::set_permissions(&path, Permissions::from_mode(0o444)).unwrap();
    symlink("x", folder.path().join("link")).unwrap();
    assert_refused(&path, "read-only");
    assert_refused(&folder.path().join("link"), "read-only");
    assert!(begun.finish().is_err() && prepare_update(&path).is_err());
    assert!(names(&folder) == ["link", "x"] && text(&path) == "old");
}

#[test]
fn what_cannot_become_a_file_is_refused_at_once() {
    let (folder, _) = old_file(0o644);
    symlink("loop", folder.path().join("loop")).unwrap();
    for (name, words) in [
        ("", "is a folder"),
        ("new/", "is a folder"),
        ("absent/x", "does not exist"),
        ("x/y", "Not a directory"),
        ("loop", "links"),
        (&"x".repeat(256), "too long"),
    ] {
        assert_refused(&folder.path().join(name), words);
    }
    assert_eq!(names(&folder), ["loop", "x"]);
    #[cfg(target_os = "linux")]
    assert_refused("/proc/x".as_ref(), "no file can be made in /proc");
}

#[test]
fn links_stay_links_whether_or_not_their_file_exists() {
    let folder = tempdir().unwrap();
    let [first, second, file] = ["first", "sub/second", "file"].map(|n| folder.path().join(n));
    fs::create_dir(folder.path().join("sub")).unwrap();
    symlink("sub/second", &first).unwrap();
    symlink("../file", &second).unwrap();
    for page in ["one", "two"] {
        write(&first, page.as_bytes()).unwrap();
        assert!(first.is_symlink() && second.is_symlink() && text(&file) == page);
    }
}

#[test]
fn a_descriptor_is_written_where_it_stands() {
    for appends in [true, false] {
        let (folder, path) = old_file(0o644);
        let mut options = File::options();
        let mut log = options.write(true).append(appends).open(&path).unwrap();
        let link = folder.path().join("link");
        symlink(format!("/dev/fd/{}", log.as_raw_fd()), &link).unwrap();
        log.write_all(b"one ").unwrap();
        check(&link).unwrap();
        write(&link, b"two ").unwrap();
        log.write_all(b"three").unwrap();
        let kept = if appends { "old" } else { "" };
        assert_eq!(text(&path), format!("{kept}one two three"));
        assert!(prepare_update(&link).is_err());
    }
    let (_folder, path) = old_file(0o644);
    let input = File::open(&path).unwrap();
    for number in [input.as_raw_fd(), 999_999] {
        assert_refused(format!("/dev/fd/{number}").as_ref(), "not open for writing");
    }
    assert_eq!(text(&path), "old");
}

#[test]
fn pipes_and_devices_are_written_through() {
    let folder = tempdir().unwrap();
    let pipe = folder.path().join("pipe");
    let made = std::process::Command::new("mkfifo").arg(&pipe).status();
    assert!(made.unwrap().success());
    // It has no reader yet, and the check must not wait for one.
    check(&pipe).unwrap();
    std::thread::scope(|scope| {
        let reader = scope.spawn(|| text(&pipe));
        write(&pipe, b"page").unwrap();
        assert!(!pipe.is_file() && reader.join().unwrap() == "page");
    });
    let null = Path::new("/dev/null");
    assert_eq!(prepare_update(null).unwrap(), None);
    write(null, b"page").unwrap();
    assert_eq!(text(null), "");
}

#[test]
fn only_abandoned_temporary_files_are_removed() {
    let (folder, path) = old_file(0o644);
    let (live, users) = (".isotach-00000000000000aa.partial", "x.partial");
    for (name, hours) in [
        (".isotach-00000000000000ff.partial", 2),
        (live, 0),
        (users, 2),
    ] {
        let file = File::create(folder.path().join(name)).unwrap();
        let then = SystemTime::now() - Duration::from_secs(3600 * hours);
        file.set_modified(then).unwrap();
    }
    write(&path, b"new").unwrap();
    assert_eq!(names(&folder), [live, "x", users]);
}
