//! The patterns of cases: regular expressions in JavaScript's syntax, and globs.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use globset::{GlobBuilder, GlobSet};

use crate::limits;

/// A pattern that backtracks can take for ever on some texts.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Pattern {
    pub written: String,
    regex: Arc<regress::Regex>,
}

impl Pattern {
    pub fn new(written: &str, flags: &str) -> Result<Self> {
        limits::require("the pattern", written.len(), limits::PATTERN_BYTES)?;
        ensure!(flags.chars().all(|flag| "dgimsuv".contains(flag)), "`flags` may hold only d, g, i, m, s, u and v");
        let regex = regress::Regex::with_flags(written, flags)
            .map_err(|error| anyhow!("`{written}` is no regular expression: {error}"))?;
        Ok(Self { written: written.into(), regex: regex.into() })
    }

    pub fn count_in(&self, text: &str) -> Result<usize> {
        let (regex, text) = (self.regex.clone(), text.to_owned());
        let (sender, count) = mpsc::channel();
        std::thread::Builder::new().spawn(move || sender.send(regex.find_iter(&text).count()))?;
        count.recv_timeout(PATIENCE).with_context(|| format!("`{}` takes too long to match", self.written))
    }
}

/// A glob of paths, in which `*` stays within one folder.
pub fn path_glob(written: &str) -> Result<GlobSet> {
    limits::require("the glob", written.len(), limits::PATTERN_BYTES)?;
    // A set reports a glob that is too complex to compile, where a single matcher would panic.
    Ok(GlobSet::new([GlobBuilder::new(written).literal_separator(true).build()?])?)
}
