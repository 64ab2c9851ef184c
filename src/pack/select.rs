//! Narrows a collection to some of its plugins, skills and other items.

use std::collections::HashSet;

use anyhow::{Context, Result};
use camino::Utf8Path;
use globset::{Glob, GlobBuilder, GlobSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::fold_path;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::Args)]
#[serde(default)]
pub struct Selection {
    /// Take only the plugins, skills and other items with this name or path glob
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// Leave out the plugins, skills and other items with this name or path glob
    #[arg(long, value_name = "NAME")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<String>,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.only.is_empty() && self.skip.is_empty()
    }

    /// Whether a skill or item passes, by any of its names.
    pub fn keeps(&self, offer: &super::Offer) -> Result<bool> {
        Ok(Chooser::new(std::iter::once(self))?.keeps(offer.plugin, offer.own_name, offer.path))
    }

    pub fn filter(&self) -> Result<Filter> {
        Ok(Filter { only: Globs::for_skills(&self.only)?, skip: Globs::for_skills(&self.skip)? })
    }
}

pub struct Filter {
    only: Globs,
    skip: Globs,
}

impl Filter {
    pub fn skips(&self, name: &str, folder: &str) -> bool {
        !self.skip.is_empty() && !self.skip.of_skill(name, folder).is_empty()
    }
}

/// Applies several selections at once, and notices which of their patterns have matched.
pub struct Chooser<'a> {
    selections: Vec<Applied<'a>>,
}

struct Applied<'a> {
    selection: &'a Selection,
    filter: Filter,
    matched: HashSet<&'a str>,
}

impl<'a> Chooser<'a> {
    pub fn new(selections: impl Iterator<Item = &'a Selection>) -> Result<Self> {
        let apply =
            |selection: &'a Selection| Ok(Applied { selection, filter: selection.filter()?, matched: HashSet::new() });
        Ok(Self { selections: selections.map(apply).collect::<Result<_>>()? })
    }

    /// Whether the skill or item at `path` passes every selection, by any of its names.
    pub fn keeps(&mut self, plugin: Option<&str>, name: &str, path: &str) -> bool {
        let mut is_kept = true;
        for Applied { selection, filter, matched } in &mut self.selections {
            let mut matches = |globs: &Globs, patterns: &'a [String]| {
                if patterns.is_empty() {
                    return false;
                }
                let mut numbers = globs.of_skill(name, path);
                if let Some(plugin) = plugin {
                    numbers.extend(globs.of_path(plugin));
                    // A wildcard that fits only a prefixed name was not meant for it.
                    let prefixed = [format!("{plugin}:{name}"), format!("{plugin}-{name}")];
                    let is_meant = |at: &usize| patterns[*at].contains(':') || !patterns[*at].contains('*');
                    numbers.extend(prefixed.iter().flat_map(|name| globs.of_path(name)).filter(is_meant));
                }
                matched.extend(numbers.iter().map(|at| patterns[*at].as_str()));
                !numbers.is_empty()
            };
            is_kept &= matches(&filter.only, &selection.only) || selection.only.is_empty();
            is_kept &= !matches(&filter.skip, &selection.skip);
        }
        is_kept
    }

    /// Whether an `only` spells out this name or folder, with no wildcard.
    pub fn names(&self, name: &str, folder: &str) -> bool {
        self.selections.iter().any(|Applied { selection, filter, .. }| {
            let mut numbers = [name, folder].into_iter().flat_map(|path| filter.only.of_path(path));
            numbers.any(|at| !selection.only[at].contains('*'))
        })
    }

    /// For each selection, the patterns that nothing has matched.
    pub fn unmatched(&self) -> impl Iterator<Item = Vec<String>> {
        self.selections.iter().map(|Applied { selection, matched, .. }| {
            let patterns = selection.only.iter().chain(&selection.skip);
            patterns.filter(|pattern| !matched.contains(pattern.as_str())).cloned().collect()
        })
    }
}

/// Patterns that match a path however either is spelt. Only one with brackets, such as `[A-Z]*`, is taken as written.
pub struct Globs {
    /// Each set with the numbers of its patterns.
    as_written: (GlobSet, Vec<usize>),
    folded: (GlobSet, Vec<usize>),
}

impl Globs {
    pub fn new<'a>(patterns: impl Iterator<Item = &'a str>) -> Result<Self> {
        let (as_written, folded) = patterns.enumerate().partition(|(_, pattern)| pattern.contains('['));
        let set = |patterns: Vec<(usize, &str)>, spell: fn(&str) -> String| {
            let globs = patterns.iter().map(|(_, pattern)| {
                crate::limits::require("a glob", pattern.len(), crate::limits::PATTERN_BYTES)?;
                glob(&spell(pattern)).with_context(|| format!("`{pattern}` is not a name or a glob"))
            });
            let set = GlobSet::new(globs.collect::<Result<Vec<_>>>()?)
                .context("the globs of one list together pass the limit of 10 MiB once they are compiled")?;
            anyhow::Ok((set, patterns.iter().map(|(number, _)| *number).collect()))
        };
        Ok(Self { as_written: set(as_written, str::to_owned)?, folded: set(folded, fold_path)? })
    }

    /// For skills, where an entry file stands for its folder.
    pub fn for_skills(patterns: &[String]) -> Result<Self> {
        Self::new(patterns.iter().map(|pattern| pattern.trim().trim_end_matches(super::ENTRY_FILE)))
    }

    fn is_empty(&self) -> bool {
        self.as_written.0.is_empty() && self.folded.0.is_empty()
    }

    /// The numbers of the patterns that match.
    pub fn of_path(&self, path: &str) -> Vec<usize> {
        let sets = [(&self.as_written, path), (&self.folded, &fold_path(path))];
        sets.into_iter()
            .flat_map(|((set, numbers), path)| set.matches(path).into_iter().map(|at| numbers[at]))
            .collect()
    }

    /// Those that match a skill's name, its folder or a folder above that.
    pub fn of_skill(&self, name: &str, folder: &str) -> Vec<usize> {
        let paths = Utf8Path::new(folder).ancestors().map(Utf8Path::as_str);
        std::iter::once(name).chain(paths).flat_map(|path| self.of_path(path)).collect()
    }
}

fn glob(pattern: &str) -> Result<Glob, globset::Error> {
    let path = pattern.trim().trim_start_matches("./").trim_matches('/');
    let listed = format!("{{{path}}}");
    let path = if path.contains(',') && !path.contains('{') { &listed } else { path };
    GlobBuilder::new(if path == "." { "" } else { path }).literal_separator(true).build()
}
