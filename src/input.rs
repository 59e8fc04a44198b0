//! Reading the text files that users bring.

use std::io::Read;
use std::path::Path;

use crate::error::AtPath;
use crate::{Error, Result};

/// The most that a case or mechanism file may hold.
pub const MOST_BYTES: u64 = 64 << 20;

/// A UTF-8 file's text, without a byte-order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes)).reading(path)?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Error::Input(format!(
            "{}: the file is over the limit of {} MiB",
            path.display(),
            MOST_BYTES >> 20
        )));
    }
    let text = String::from_utf8(bytes).map_err(|error| format!("{error}; save the file as UTF-8")).reading(path)?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}
