//! Finds the paths in a page that would break once it is installed, and what each becomes.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::Result;
use camino::Utf8Path;
use regex::bytes::Regex;

use super::{Place, Reach, References};
use crate::config::Scope;
use crate::files::{below, join, split};
use crate::pack::Skill;
use crate::pack::markdown::{self, follow, is_markdown};
use crate::slot::Anchor;
use crate::text::regex;

const BASE_VARIABLE: &str = "{baseDir}";

impl References<'_> {
    /// Paths to where a skill lay in its repository, such as `.cursor/skills/x`, and the variable for a skill's own folder.
    pub(super) fn skill_paths(&self, text: &str, place: &Place) -> Result<Vec<(Range<usize>, String)>> {
        static PATH: LazyLock<Regex> =
            LazyLock::new(|| regex(r"(?:^|[^\w/.-])(\.[\w-]+/skills/[\w-]+)|(\$\{CLAUDE_SKILL_DIR\})"));
        let mut replacements = Vec::new();
        for groups in PATH.captures_iter(text.as_bytes()) {
            let (found, skill) = match (groups.get(1), groups.get(2)) {
                (Some(path), _) => (path, self.skills.get(&text[path.range()]).copied()),
                (_, Some(variable)) if !self.scene.adapter.paths.expands_skill_folder => (variable, place.skill),
                _ => continue,
            };
            if let Some(skill) = skill {
                replacements.push((found.range(), join(&self.scene.root()?, &self.installed_folder(skill))));
            }
        }
        Ok(replacements)
    }

    /// Paths that start at the plugin's root. One that leads nowhere is an example, and stays as it is.
    pub(super) fn plugin_paths(&mut self, text: &str, place: &Place) -> Result<Vec<(Range<usize>, String)>> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            regex(r#"(\$\{CLAUDE_PLUGIN_ROOT\}|\$CLAUDE_PLUGIN_ROOT\b|\{baseDir\})"?(/[\w.@+/\x80-\xff-]*)?"#)
        });
        let collection = self.scene.collection;
        let root = place.plugin.map_or("", |plugin| &collection.plugins[plugin].folder);
        let exists =
            |folder: &str, rest: &str| follow(folder, rest).is_some_and(|path| collection.root.join(path).exists());
        let (mut used, mut bare) = (Vec::new(), Vec::new());
        for found in PATH.captures_iter(text.as_bytes()) {
            let Some(variable) = found.get(1).map(|variable| variable.range()) else { continue };
            let rest = found.get(2).map_or("", |rest| text[rest.range()].trim_end_matches('.').trim_matches('/'));
            // In a skill, that variable is the skill's own folder, which the harness tells the model.
            let is_the_skills = text[variable.clone()] == *BASE_VARIABLE
                && place
                    .skill
                    .is_some_and(|skill| rest.is_empty() || rest.starts_with("..") || exists(&skill.folder, rest));
            if is_the_skills {
                continue;
            }
            if rest.is_empty() {
                bare.push(variable);
            } else if exists(root, rest) {
                used.push((variable, rest));
            }
        }
        let mut replacements = Vec::new();
        for (variable, rest) in &used {
            // A script may read any file of its plugin, and a page is followed for what it names.
            let target = follow(root, rest).unwrap_or_default();
            if !is_markdown(&target) {
                self.brought.add_plugin(root)?;
            }
            self.brought.add(&target)?;
            replacements.push((variable.clone(), join(&self.named_folder, root)));
        }
        if !used.is_empty() {
            replacements.extend(bare.into_iter().map(|variable| (variable, join(&self.named_folder, root))));
        }
        Ok(replacements)
    }

    /// Paths that start at the page, and lead out of its skill or into one nested in it.
    pub(super) fn relative_paths(
        &mut self,
        text: &str,
        place: &Place,
        reach: Reach,
    ) -> Result<Vec<(Range<usize>, String)>> {
        const UPWARD_PATH: &str = r"((?:\.\./)+[\w.@+%/\x80-\xff-]*)";
        static UPWARD: LazyLock<Regex> = LazyLock::new(|| regex(UPWARD_PATH));
        static LINK: LazyLock<Regex> =
            LazyLock::new(|| regex(&format!(r"{UPWARD_PATH}|\](?:\(|: )([\w.][\w.@+%/\x80-\xff-]*)")));
        static ANY: LazyLock<Regex> = LazyLock::new(|| regex(r"([\w.-]+/[\w.@+%/\x80-\xff-]*)"));
        let pattern = match reach {
            Reach::Upward => &UPWARD,
            Reach::Links => &LINK,
            Reach::EveryPath => &ANY,
        };
        let mut replacements = Vec::new();
        for found in pattern.captures_iter(text.as_bytes()).filter_map(|groups| groups.get(1).or(groups.get(2))) {
            let (before, written) = (&text[..found.start()], text[found.range()].trim_end_matches('.'));
            let is_from_the_skill =
                before.ends_with("{baseDir}/") || before.ends_with("SKILL_DIR}/") || before.ends_with("SKILL_DIR/");
            let is_inside_a_path =
                before.trim_end_matches("./").ends_with(|c: char| c.is_alphanumeric() || "/.".contains(c));
            if is_inside_a_path && !is_from_the_skill {
                continue;
            }
            let decoded = percent_encoding::percent_decode_str(written).decode_utf8_lossy();
            // The folders that the path may start at, each in the pack and as it is installed.
            let mut starts = Vec::new();
            if !is_from_the_skill {
                starts.push((split(place.source).0, place.installed_in.map(String::from)));
            }
            if let Some(skill) = place.skill {
                starts.push((skill.folder.as_str(), Some(self.installed_folder(skill))));
            }
            let exists = |target: &String| self.scene.collection.root.join(target).exists();
            let led_to = starts
                .into_iter()
                .find_map(|(folder, installed)| Some((follow(folder, &decoded).filter(exists)?, installed)));
            let Some((target, installed_in)) = led_to else { continue };
            if let Some(path) = self.path_to(&target, installed_in.as_deref(), place)? {
                let path = path.replace(' ', "%20") + if written.ends_with('/') { "/" } else { "" };
                let still_works = installed_in.is_some_and(|folder| lead_to_the_same(&folder, &path, written));
                if !still_works {
                    replacements.push((found.start()..found.start() + written.len(), path));
                }
            }
        }
        Ok(replacements)
    }

    /// The path to a file or folder of the pack from an installed folder. `None` where there is nothing to lead to.
    fn path_to(&mut self, target: &str, from: Option<&str>, place: &Place) -> Result<Option<String>> {
        let owner = Utf8Path::new(target).ancestors().find_map(|folder| self.skills.get(folder.as_str()).copied());
        // A nested skill that is left out is no part of the skill around it.
        let has_it = |skill: &&Skill| {
            let inside = below(&skill.folder, target).unwrap_or_default();
            skill.files.iter().any(|(path, _)| below(inside, path).is_some())
        };
        let installed = if let Some(skill) = owner.filter(has_it) {
            join(&self.installed_folder(skill), below(&skill.folder, target).unwrap_or_default())
        } else if self.skills.keys().any(|folder| below(target, folder).is_some()) || target.is_empty() {
            return Ok(None);
        } else if let Some(in_project) = self.in_the_project(target) {
            let Some(from) = from else { return Ok(Some(in_project)) };
            return Ok(Some(from_folder(&join(&self.scene.adapter.paths.project, from), &in_project)));
        } else if self.brought.add(target)? {
            join(&self.folder, target)
        } else {
            self.broken.insert(format!("{} to {target}", place.source));
            return Ok(None);
        };
        Ok(Some(match (from, self.anchor) {
            (Some(from), _) => from_folder(from, &installed),
            (None, Anchor::Harness) => join(&self.scene.root()?, &installed),
            (None, Anchor::Scope) => join(&self.named_folder, target),
        }))
    }

    /// A file of a pack that lies in the project needs no copy. This is its path from the project's root.
    fn in_the_project(&self, target: &str) -> Option<String> {
        let places = self.scene.setting.places?;
        let pack = below(places.project.base.as_str(), self.scene.collection.root.as_str())?;
        let is_fetched = self.scene.setting.pack.contains(':');
        let is_shared_by_the_team =
            self.scene.setting.scope == Scope::Project && self.anchor == Anchor::Harness && !is_fetched;
        if is_shared_by_the_team { Some(join(pack, target)) } else { None }
    }
}

/// The relative path to `target` that any page in `folder` would use.
fn from_folder(folder: &str, target: &str) -> String {
    markdown::path_between(&join(folder, "page"), target)
}

/// Whether two relative paths lead to one place from a folder of the harness. They may lead out of the
/// harness's folder, so that is taken to lie deep in others.
fn lead_to_the_same(folder: &str, one: &str, other: &str) -> bool {
    let deep = join(&["above"; 8].join("/"), folder);
    follow(&deep, one) == follow(&deep, other)
}
