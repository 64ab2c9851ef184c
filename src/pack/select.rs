//! Narrows a collection to some of its skills.

use anyhow::{Context, Result};
use camino::Utf8Path;
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::fold_path;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Selection {
    /// Take only the skills with this name or path glob
    #[arg(long, value_name = "SKILL")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Leave out the skills with this name or path glob
    #[arg(long, value_name = "SKILL")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty()
    }

    pub fn filter(&self) -> Result<Filter> {
        Ok(Filter { only: globs(&self.only)?, skip: globs(&self.skip)? })
    }
}

pub struct Filter {
    only: GlobSet,
    skip: GlobSet,
}

impl Filter {
    pub fn keeps(&self, name: &str, folder: &str) -> bool {
        (self.only.is_empty() || !matching(&self.only, name, folder).is_empty()) && !self.skips(name, folder)
    }

    pub fn skips(&self, name: &str, folder: &str) -> bool {
        !self.skip.is_empty() && !matching(&self.skip, name, folder).is_empty()
    }
}

/// The patterns that match a skill's name, its folder or a folder above that.
pub fn matching(patterns: &GlobSet, name: &str, folder: &str) -> Vec<usize> {
    let (name, folder) = (fold_path(name), fold_path(folder));
    let paths = Utf8Path::new(&folder).ancestors().map(Utf8Path::as_str);
    std::iter::once(&*name).chain(paths).flat_map(|candidate| patterns.matches(candidate)).collect()
}

/// Globs of skills, for which a skill's entry file stands for its folder.
pub fn globs(patterns: &[String]) -> Result<GlobSet> {
    file_globs(patterns.iter().map(|pattern| pattern.trim().trim_end_matches(super::ENTRY_FILE)))
}

/// To be matched against paths that [`fold_path`] has folded.
pub fn file_globs<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<GlobSet> {
    let mut set = GlobSetBuilder::new();
    for pattern in patterns {
        let folded = fold_path(pattern.trim());
        let path = folded.trim_start_matches("./").trim_matches('/');
        let listed = format!("{{{path}}}");
        let path = if path.contains(',') && !path.contains('{') { &listed } else { path };
        let glob = GlobBuilder::new(if path == "." { "" } else { path }).literal_separator(true).build();
        set.add(glob.with_context(|| format!("`{pattern}` is not a name or a glob"))?);
    }
    Ok(set.build()?)
}
