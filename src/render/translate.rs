//! Carries a skill's header over to one harness, and keeps count of what that harness cannot express.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::Loss;
use crate::adapter::{Adapter, Adapters, HideFile, Quirk};
use crate::files::{Blob, HeaderFacts};
use crate::pack::header::{self, HIDE_KEY, SWITCHES};
use crate::pack::{Header, Kind};
use crate::text;

const TOOLS_KEY: &str = "allowed-tools";
/// How many skills a note names.
const NAMED_SKILLS: usize = 3;

pub struct Translator<'a> {
    adapter: &'a Adapter,
    adapters: &'a Adapters,
    /// Each key that has no effect here, with the skills that set it.
    ignored: BTreeMap<String, Vec<String>>,
}

impl<'a> Translator<'a> {
    pub fn new(adapter: &'a Adapter, adapters: &'a Adapters) -> Self {
        Self { adapter, adapters, ignored: BTreeMap::new() }
    }

    /// Whether [`Translator::values`] has anything to say, without the header being read.
    pub fn rewrites(&self, facts: &HeaderFacts) -> bool {
        let has = |key: &str| facts.keys.iter().any(|own| own == key);
        let renames_tools = self.adapter.header.tool_list.as_deref().is_some_and(|key| has(TOOLS_KEY) && !has(key));
        renames_tools
            || facts.has_loose_switch
            || (facts.has_quoted_switch
                && (self.adapter.quirks.contains(&Quirk::StrictBooleans) || self.adapter.header.is_shared))
    }

    /// The keys to set in the header.
    pub fn values(&self, header: &Header) -> Vec<(&'a str, String)> {
        let mut values = Vec::new();
        for (key, _) in SWITCHES.iter() {
            // A switch that is written as text, such as `"true"`, becomes a boolean.
            if header.get(key).is_some()
                && let Some(is_on) = header.switch(key)
            {
                values.push((*key, is_on.to_string()));
            }
        }
        if let Some(own_key) = &self.adapter.header.tool_list
            && header.is_unset(own_key)
            && let Some(tools) = header.values.get(TOOLS_KEY)
        {
            values.push((own_key.as_str(), serde_json::json!(header::words(tools)).to_string()));
        }
        values
    }

    /// Notes the keys that have no effect here, and adds to the skill's `files` the one that hides it, where it needs one.
    pub fn take(&mut self, skill: &str, facts: &HeaderFacts, files: &mut Vec<(&'a str, Arc<Blob>)>) -> Result<()> {
        let rules = &self.adapter.header;
        for key in facts.keys.iter().filter(|key| !rules.keys.contains(key)) {
            let is_kept = match &rules.hide {
                Some(hide) if key == HIDE_KEY => add_hiding_file(hide, files)?,
                _ => {
                    rules.is_shared
                        || (key == TOOLS_KEY && rules.tool_list.is_some())
                        || !self.adapters.iter().any(|other| other.header.keys.contains(key))
                }
            };
            if !is_kept {
                self.ignored.entry(key.clone()).or_default().push(skill.into());
            }
        }
        Ok(())
    }

    pub fn losses(&self) -> impl Iterator<Item = Loss> {
        let loss = |key, skill: &String| Loss {
            kind: Kind::Skill,
            name: skill.clone(),
            what: format!("`{key}` has no effect"),
        };
        self.ignored.iter().flat_map(move |(key, skills)| skills.iter().map(move |skill| loss(key, skill)))
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.ignored.iter().map(|(key, skills)| {
            format!("{} ignores `{key}`, set in {}", self.adapter.title, text::some_of(skills, NAMED_SKILLS))
        })
    }
}

/// Returns whether the skill is then hidden. A skill that ships that file with the opposite setting stays in sight.
fn add_hiding_file<'a>(hide: &'a HideFile, files: &mut Vec<(&'a str, Arc<Blob>)>) -> Result<bool> {
    let Some((_, own)) = files.iter_mut().find(|(path, _)| **path == *hide.path) else {
        files.push((&hide.path, Arc::new(Blob::in_memory(hide.content.clone().into_bytes()))));
        return Ok(true);
    };
    let bytes = own.bytes()?.into_owned();
    let key = hide.content.lines().next().unwrap_or_default();
    let Ok(text) = text::decode(&bytes) else { return Ok(false) };
    if text::without_bom(text).lines().any(|line| line.starts_with(key)) {
        return Ok(text.contains(&hide.setting));
    }
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    *own = Arc::new(own.rewritten([text, separator, &hide.content].concat().into()));
    Ok(true)
}
