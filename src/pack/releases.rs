//! Asks a repository whether it has moved on from a pinned commit, without fetching it.

use std::collections::BTreeMap;

use anyhow::Result;
use camino::Utf8Path;
use schemars::JsonSchema;
use semver::Version;
use serde::Serialize;

use super::remote::{Remote, SCHEMES};
use super::{NoSuchRevision, Transfer};
use crate::git::Git;

#[derive(Default, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Newer {
    /// The commit that the pin's branch or tag has moved to.
    pub newer_commit: Option<String>,
    /// For a pin of a version tag, the highest later one.
    pub newer_tag: Option<String>,
}

/// The commit of each branch and tag of a repository, by its full name.
struct References(BTreeMap<String, String>);

impl Remote {
    /// The commit that the pack's branch or tag is at. `None` if the repository has neither of that name.
    pub fn newest_commit(&self, transfer: Transfer) -> Result<Option<String>> {
        Ok(self.references(transfer)?.commit_of(self.rev_or_head()).map(String::from))
    }

    pub fn newer_than(&self, commit: &str, transfer: Transfer) -> Result<Newer> {
        let mut newer = Newer::default();
        if self.is_fixed_at(commit) {
            return Ok(newer);
        }
        let (rev, references) = (self.rev_or_head(), self.references(transfer)?);
        match references.commit_of(rev) {
            Some(newest) if newest != commit => newer.newer_commit = Some(newest.into()),
            None if !commit.starts_with(rev) => return Err(NoSuchRevision(rev.into()).into()),
            _ => {}
        }
        if references.tags().any(|tag| tag == rev) {
            newer.newer_tag = later_tag(rev, references.tags()).map(String::from);
        }
        Ok(newer)
    }

    fn references(&self, transfer: Transfer) -> Result<References> {
        // In an empty folder, the settings of no repository count.
        let empty = tempfile::tempdir()?;
        let git = Git::new(<&Utf8Path>::try_from(empty.path())?, &["ls-remote", "--", &self.url]);
        let git = git.args(&["HEAD", "refs/heads/*", "refs/tags/*"]);
        let listed = transfer.run(git.env("GIT_DIR", ".").env("GIT_ALLOW_PROTOCOL", &SCHEMES.join(":")), self)?;
        let mut commits = BTreeMap::new();
        for (id, name) in listed.lines().filter_map(|line| line.split_once('\t')) {
            // The commit of an annotated tag follows the tag, under its name and `^{}`.
            commits.insert(name.trim_end_matches("^{}").into(), id.into());
        }
        Ok(References(commits))
    }
}

impl References {
    /// Reads a name as `git fetch` does, so a tag wins over a branch.
    fn commit_of(&self, rev: &str) -> Option<&str> {
        let prefixes = ["", "refs/", "refs/tags/", "refs/heads/"];
        prefixes.iter().find_map(|prefix| self.0.get(&format!("{prefix}{rev}"))).map(String::as_str)
    }

    fn tags(&self) -> impl Iterator<Item = &str> {
        self.0.keys().filter_map(|name| name.strip_prefix("refs/tags/"))
    }
}

/// The highest tag of the same series that is later than `own`. A prerelease counts only for a prerelease.
fn later_tag<'a>(own: &str, tags: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let (own_series, own_version) = version_of(own)?;
    let mut later = Vec::new();
    for tag in tags {
        let Some((series, version)) = version_of(tag) else { continue };
        if series == own_series && version > own_version && (version.pre.is_empty() || !own_version.pre.is_empty()) {
            later.push((version, tag));
        }
    }
    later.into_iter().max().map(|(_, tag)| tag)
}

/// Splits a tag such as `docs-v1.2` into its series, `docs-`, and its version.
fn version_of(tag: &str) -> Option<(&str, Version)> {
    let (series, rest) = tag.split_at(tag.find(|c: char| c.is_ascii_digit())?);
    let (numbers, suffix) = rest.split_at(rest.find(['-', '+']).unwrap_or(rest.len()));
    let numbers: Vec<u64> = numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?;
    let [major, minor, patch] = [0, 1, 2].map(|at| numbers.get(at).unwrap_or(&0));
    Some((series.trim_end_matches('v'), format!("{major}.{minor}.{patch}{suffix}").parse().ok()?))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_later_tag_is_of_the_same_series() {
        let tags = ["v1.2.0", "v1.10.0", "v1.9", "v2.0.0-rc.1", "docs-v3", "nightly"];
        for (own, later) in [
            ("v1.2.0", Some("v1.10.0")),
            ("1.2", Some("v1.10.0")),
            ("v1.10.0", None),
            ("v2.0.0-beta", Some("v2.0.0-rc.1")),
            ("docs-v2.5", Some("docs-v3")),
            ("nightly", None),
        ] {
            assert_eq!(super::later_tag(own, tags.into_iter()), later, "{own}");
        }
    }
}
