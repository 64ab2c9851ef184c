//! Carries a skill's header over to one harness, and keeps count of what that harness cannot express.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use crate::adapter::{Adapter, Adapters, HideFile, Quirk};
use crate::files::{Blob, HeaderFacts};
use crate::pack::Header;
use crate::pack::header::{self, HIDE_KEY, SWITCHES};
use crate::text;

const TOOLS_KEY: &str = "allowed-tools";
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
        let quoted = SWITCHES.iter().filter(|(key, _)| header.get(key).is_some());
        let switches = quoted.filter_map(|(key, _)| Some((*key, header.switch(key)?.to_string())));
        let own_key = self.adapter.header.tool_list.as_deref().filter(|key| header.is_unset(key));
        let tools = own_key
            .zip(header.values.get(TOOLS_KEY))
            .map(|(key, tools)| (key, serde_json::json!(header::words(tools)).to_string()));
        switches.chain(tools).collect()
    }

    /// Notes the keys that have no effect here. Returns the file that hides the skill, where one must be added.
    /// `own_file` finds a file that the skill ships.
    pub fn take(
        &mut self,
        skill: &str,
        facts: &HeaderFacts,
        own_file: impl Fn(&str) -> Option<Arc<Blob>>,
    ) -> Result<Option<(&'a str, Arc<Blob>)>> {
        let rules = &self.adapter.header;
        let mut added = None;
        for key in facts.keys.iter().filter(|key| !rules.keys.contains(key)) {
            let is_kept = match rules.hide.as_ref().filter(|_| key == HIDE_KEY) {
                Some(hide) => {
                    let (blob, is_hidden) = hiding(hide, own_file(&hide.path).as_deref())?;
                    added = blob.map(|blob| (&*hide.path, Arc::new(blob)));
                    is_hidden
                }
                None => {
                    rules.is_shared
                        || (key == TOOLS_KEY && rules.tool_list.is_some())
                        || !self.adapters.iter().any(|other| other.header.keys.contains(key))
                }
            };
            if !is_kept {
                self.ignored.entry(key.clone()).or_default().push(skill.into());
            }
        }
        Ok(added)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.ignored.iter().map(|(key, skills)| {
            let more =
                skills.len().checked_sub(NAMED_SKILLS).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
            format!(
                "{} ignores `{key}`, set in {}{}",
                self.adapter.title,
                skills[..skills.len().min(NAMED_SKILLS)].join(", "),
                more.unwrap_or_default()
            )
        })
    }
}

/// The file that hides a skill, unless the skill's `own` has to stay as it is; and whether the skill is then hidden.
fn hiding(hide: &HideFile, own: Option<&Blob>) -> Result<(Option<Blob>, bool)> {
    let Some(own) = own else { return Ok((Some(Blob::in_memory(hide.content.clone().into_bytes())), true)) };
    let (bytes, key) = (own.bytes()?, hide.content.lines().next().unwrap_or_default());
    let Ok(text) = text::decode(&bytes) else { return Ok((None, false)) };
    if text::without_bom(text).lines().any(|line| line.starts_with(key)) {
        return Ok((None, text.contains(&hide.setting)));
    }
    let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
    Ok((Some(own.rewritten([text, separator, &hide.content].concat().into())), true))
}
