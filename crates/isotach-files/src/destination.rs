//! What a path leads to.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::os;

/// Linux follows as many.
const MOST_LINKS: usize = 40;

/// A place to write. Its path is absolute, since the process may change its directory meanwhile.
pub enum Destination {
    /// A regular file, or a free name. No part of the path is a link.
    File(PathBuf),
    /// One of this process's descriptors.
    Descriptor(i32),
    Pipe(PathBuf),
    /// A device, or another process's descriptor.
    Other(PathBuf),
}

impl Destination {
    /// Follows links one at a time, since `/dev/stdout` passes through a descriptor on its way to a file.
    pub fn of(path: &Path) -> io::Result<Self> {
        let kind = match fs::metadata(path) {
            Ok(metadata) if metadata.is_dir() => return Err(is_a_folder()),
            Ok(metadata) => Some(metadata.file_type()),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(error),
        };
        let mut path = std::path::absolute(path)?;
        for _ in 0..=MOST_LINKS {
            let (folder, name) = split(&path)?;
            path = folder.join(name);
            if lists_descriptors(&folder) {
                let number = path
                    .file_name()
                    .and_then(|name| name.to_str()?.parse().ok());
                return Ok(match number {
                    Some(number) if is_our_own(&folder) => Self::Descriptor(number),
                    _ => Self::Other(path),
                });
            }
            match (fs::read_link(&path), kind) {
                (Ok(target), _) => path = folder.join(target),
                (_, Some(kind)) if os::is_pipe(kind) => return Ok(Self::Pipe(path)),
                (_, Some(kind)) if !kind.is_file() => return Ok(Self::Other(path)),
                _ => return Ok(Self::File(path)),
            }
        }
        Err(io::Error::other("it leads through too many links"))
    }
}

/// The real place of a path's folder, and the name in it.
fn split(path: &Path) -> io::Result<(PathBuf, PathBuf)> {
    // `Path` would drop the end of `name/` and of `name/.`, which can only be folders.
    let is_the_end = |name: &&std::ffi::OsStr| {
        (path.as_os_str().as_encoded_bytes()).ends_with(name.as_encoded_bytes())
    };
    let (folder, name) = (path.parent())
        .zip(path.file_name().filter(is_the_end))
        .ok_or_else(is_a_folder)?;
    match fs::canonicalize(folder) {
        Ok(folder) => Ok((folder, name.into())),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            Err(io::Error::new(error.kind(), "its folder does not exist"))
        }
        Err(error) => Err(error),
    }
}

/// Linux has `/proc/PID/fd` and `/proc/PID/task/TID/fd`. Elsewhere `/dev/fd` is no link.
fn lists_descriptors(folder: &Path) -> bool {
    folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd")
}

fn is_our_own(descriptors: &Path) -> bool {
    descriptors.starts_with("/dev")
        || fs::canonicalize("/proc/self").is_ok_and(|own| descriptors.starts_with(own))
}

fn is_a_folder() -> io::Error {
    io::Error::new(ErrorKind::IsADirectory, "it is a folder, and not a file")
}
