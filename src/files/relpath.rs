//! A relative path that cannot leave the folder it is joined to.

use std::borrow::Borrow;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::platform;

/// Names joined by `/`, none of them empty, `.` or `..`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct RelPath(Arc<str>);

#[derive(Debug, thiserror::Error)]
pub enum InvalidPath {
    #[error("`{0}` is not a relative path that stays inside its folder")]
    Leaves(String),
    #[error("Windows cannot hold `{0}`: {1}")]
    NotOnWindows(String, &'static str),
}

impl TryFrom<String> for RelPath {
    type Error = InvalidPath;

    fn try_from(path: String) -> Result<Self, InvalidPath> {
        let is_name = |part: &str| !matches!(part, "" | "." | "..");
        if !path.split('/').all(is_name) || path.contains('\0') {
            return Err(InvalidPath::Leaves(path));
        }
        // There a name such as `..\x` or `C:x` would leave the folder too.
        if platform::IS_WINDOWS
            && let Some(reason) = path.split('/').find_map(platform::why_windows_refuses)
        {
            return Err(InvalidPath::NotOnWindows(path, reason));
        }
        Ok(Self(path.into()))
    }
}

impl Deref for RelPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for RelPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
