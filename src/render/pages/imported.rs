//! The rules that came from a scope's own files by `gstack import`. A harness that reads such a file has the rule already.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use camino::{Utf8Path, Utf8PathBuf};

use super::instructions;
use crate::config::Config;
use crate::files;
use crate::originals::{Original, Originals, Role};
use crate::pack::Kind;
use crate::render::{Scene, Setting};

#[derive(Default)]
pub struct ImportedRules {
    /// For each rule's name, the instruction files that hold its text, links resolved.
    in_files: HashMap<String, Vec<Utf8PathBuf>>,
    /// Each rule's name, with a harness that has a rule file of its own for it.
    in_rule_files: HashSet<(String, String)>,
    /// For each harness that has the pack or had an original, the instruction files that it reads.
    read_by: HashMap<String, Vec<Utf8PathBuf>>,
    /// The harnesses that do not show the model an instruction file's comments.
    skip_comments: HashSet<String>,
}

impl ImportedRules {
    /// Empty for any pack but the imported one.
    pub fn of(scene: Scene) -> Result<Self> {
        let setting = scene.setting;
        let mut rules = Self::default();
        let Some(originals) = read(setting)?.filter(|originals| originals.pack == setting.pack) else {
            return Ok(rules);
        };
        let originals: Vec<_> = originals.originals.iter().filter(|original| original.kind == Kind::Rule).collect();
        let sources = originals.iter().map(|original| &original.harness);
        let names: HashSet<_> = setting.harnesses.iter().chain([&scene.adapter.name]).chain(sources).collect();
        let adapters: Vec<_> = names.into_iter().filter_map(|name| setting.adapters.find(name)).collect();
        rules.read_by = instructions::files_read(&adapters, setting)?;
        let skipping = adapters.iter().filter(|adapter| adapter.rules.as_ref().is_some_and(|own| own.skips_comments));
        rules.skip_comments = skipping.map(|adapter| adapter.name.clone()).collect();
        for original in originals {
            let (name, harness) = (original.items[0].name.clone(), original.harness.clone());
            if original.role != Role::Instructions {
                rules.in_rule_files.insert((name, harness));
            } else if let Some(file) = existing_file(original, setting)? {
                let listed = setting.adapters.find(&harness).map(|adapter| &adapter.import.instructions);
                if listed.is_some_and(|others| others.contains(&original.places[0].file)) {
                    rules.read_by.entry(harness).or_default().push(file.clone());
                }
                rules.in_files.entry(name).or_default().push(file);
            }
        }
        Ok(rules)
    }

    pub fn is_an_instruction_file(&self, rule: &str) -> bool {
        self.in_files.contains_key(rule)
    }

    pub fn is_text_of(&self, rule: &str, file: &Utf8Path) -> bool {
        self.in_files.get(rule).is_some_and(|files| files.iter().any(|own| own == file))
    }

    /// Whether the harness reads an instruction file that the rule is the text of.
    pub fn is_read_by(&self, rule: &str, harness: &str) -> bool {
        self.read_by.get(harness).is_some_and(|files| files.iter().any(|file| self.is_text_of(rule, file)))
    }

    pub fn has_rule_file_in(&self, rule: &str, harness: &str) -> bool {
        self.in_rule_files.contains(&(rule.into(), harness.into()))
    }

    /// Whether some harness would get the rule twice, were it written into `file`.
    pub fn would_double(&self, rule: &str, file: &Utf8Path) -> bool {
        self.readers_of(file).any(|harness| self.has(rule, harness))
    }

    /// Whether a comment in `file` would reach just the harnesses that lack the rule, when some have it.
    pub fn a_comment_avoids_doubling(&self, rule: &str, file: &Utf8Path) -> bool {
        let is_served = |harness: &String| self.has(rule, harness) == self.skip_comments.contains(harness);
        self.would_double(rule, file) && self.readers_of(file).all(is_served)
    }

    fn has(&self, rule: &str, harness: &str) -> bool {
        self.is_read_by(rule, harness) || self.has_rule_file_in(rule, harness)
    }

    fn readers_of(&self, file: &Utf8Path) -> impl Iterator<Item = &String> {
        self.read_by.iter().filter(move |(_, files)| files.iter().any(|read| read == file)).map(|(harness, _)| harness)
    }
}

/// The imported instruction files that should take no other harness's rules.
///
/// Where rule files were imported too, their harness would get each of them again as a section of its instruction file. So
/// other harnesses get a new file, which may hide these for as long as the pack that carries their text is in use.
pub fn passed_over(setting: Setting) -> Result<Vec<Utf8PathBuf>> {
    let (Some(Originals { mut originals, pack, .. }), Some(places)) = (read(setting)?, setting.places) else {
        return Ok(Vec::new());
    };
    let config = Config::load(places.site(setting.scope))?;
    let from_the_scope = |source: &str| source.trim_start_matches("./").trim_start_matches("~/").to_owned();
    let mut declared = config.packs().unwrap_or_default().iter();
    if pack != setting.pack && declared.all(|other| from_the_scope(&other.source) != from_the_scope(&pack)) {
        return Ok(Vec::new());
    }
    originals.retain(|original| original.kind == Kind::Rule);
    let (instructions, rule_files): (Vec<_>, Vec<_>) =
        originals.iter().partition(|original| original.role == Role::Instructions);
    let mut files = Vec::new();
    if !rule_files.is_empty() {
        for original in instructions {
            files.extend(existing_file(original, setting)?);
        }
    }
    Ok(files)
}

fn read(setting: Setting) -> Result<Option<Originals>> {
    let Some(places) = setting.places else { return Ok(None) };
    Originals::read(places.site(setting.scope))
}

fn existing_file(original: &Original, setting: Setting) -> Result<Option<Utf8PathBuf>> {
    let (Some(places), Some(adapter)) = (setting.places, setting.adapters.find(&original.harness)) else {
        return Ok(None);
    };
    let path = adapter.locate(places, setting.scope, &original.places[0].file)?;
    Ok(files::resolve(&path).ok().filter(|real| real.is_file()))
}
