//! Environment variables.

use super::error::{Error, ErrorKind, Result};

/// A variable's text, without the space around it. An empty variable counts as unset.
pub fn text(name: &str) -> Option<String> {
    let text = std::env::var_os(name)?.to_string_lossy().trim().to_owned();
    (!text.is_empty()).then_some(text)
}

/// A variable that names a file or a folder. An empty one counts as unset.
pub fn path(name: &str) -> Option<std::path::PathBuf> {
    Some(
        std::env::var_os(name)
            .filter(|path| !path.is_empty())?
            .into(),
    )
}

/// A variable that is 0 or 1.
pub fn switch(name: &str) -> Result<Option<bool>> {
    match text(name).as_deref() {
        None => Ok(None),
        Some("0") => Ok(Some(false)),
        Some("1") => Ok(Some(true)),
        Some(other) => Err(Error::new(
            ErrorKind::InvalidSetting,
            format!("{name} is `{other}`, and the choices are 0 and 1"),
        )),
    }
}
