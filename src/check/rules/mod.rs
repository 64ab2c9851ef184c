//! The rules. Each is one file, whose doc comment is its page for users.

use std::collections::BTreeMap;

use super::silencing::remove_silenced;
use super::unit::Unit;
use crate::diagnostic::{Diagnostic, Severity};
use crate::limits;
use crate::pack::RuleSetting;

pub struct Rule {
    pub name: &'static str,
    pub level: Level,
    doc: &'static [&'static str],
    /// `None` for a fault that the compiler itself finds.
    check: Option<fn(&Unit, &mut Vec<Diagnostic>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    Error,
    Warning,
    /// An error in a router pack, a warning in a plain collection.
    ErrorInRouter,
}

impl Rule {
    /// Whether it is a fault that only the compiler finds, and that nothing silences.
    pub fn stops_an_install(&self) -> bool {
        self.check.is_none()
    }

    /// The first paragraph of its page.
    pub fn summary(&self) -> String {
        self.doc.iter().take_while(|line| !line.is_empty()).map(|line| line.trim()).collect::<Vec<_>>().join(" ")
    }

    /// The rule's page, in Markdown.
    pub fn doc(&self) -> String {
        self.doc.iter().flat_map(|line| [line.strip_prefix(' ').unwrap_or(line), "\n"]).collect()
    }
}

macro_rules! rule {
    ($(#[doc = $doc:literal])+ name: $name:expr, $level:ident) => {
        rule!(@ [$($doc),+] $name, $level, None);
    };
    ($(#[doc = $doc:literal])+ name: $name:expr, $level:ident, $check:expr) => {
        rule!(@ [$($doc),+] $name, $level, Some($check));
    };
    (@ $doc:tt $name:expr, $level:ident, $check:expr) => {
        pub const RULE: super::Rule = super::Rule { name: $name, level: super::Level::$level, doc: &$doc, check: $check };
    };
}

mod broken_anchor;
mod broken_link;
mod cut_value;
mod duplicate_name;
mod duplicate_step_id;
mod enforcement_prose;
mod executed_text;
mod harness_name;
mod hidden_unicode;
mod invalid_config;
mod invalid_name;
mod invalid_role;
mod link_case;
mod long_value;
mod misnamed_entry;
mod misplaced_item;
mod missing_description;
mod missing_file;
mod missing_script;
mod missing_step_id;
mod misspelt_key;
mod name_mismatch;
mod not_utf8;
mod over_budget;
mod pasted_credential;
mod quoted_boolean;
mod substituted_text;
mod template_error;
mod text_above_header;
mod unknown_argument;
mod unknown_event;
mod unknown_harness;
mod unknown_item;
mod unknown_model;
mod unknown_role;
mod unknown_tool;
mod unknown_verb;
mod unmapped_verb;
mod unquoted_value;
mod unreachable_file;
mod unreadable_header;
mod unusable_entry;
mod unusable_file;
mod wrong_type;

/// Sorted by name.
pub const ALL: &[Rule] = &[
    broken_anchor::RULE,
    broken_link::RULE,
    cut_value::RULE,
    duplicate_name::RULE,
    duplicate_step_id::RULE,
    enforcement_prose::RULE,
    executed_text::RULE,
    harness_name::RULE,
    hidden_unicode::RULE,
    invalid_config::RULE,
    invalid_name::RULE,
    invalid_role::RULE,
    link_case::RULE,
    long_value::RULE,
    misnamed_entry::RULE,
    misplaced_item::RULE,
    missing_description::RULE,
    missing_file::RULE,
    missing_script::RULE,
    missing_step_id::RULE,
    misspelt_key::RULE,
    name_mismatch::RULE,
    not_utf8::RULE,
    over_budget::RULE,
    pasted_credential::RULE,
    quoted_boolean::RULE,
    substituted_text::RULE,
    template_error::RULE,
    text_above_header::RULE,
    unknown_argument::RULE,
    unknown_event::RULE,
    unknown_harness::RULE,
    unknown_item::RULE,
    unknown_model::RULE,
    unknown_role::RULE,
    unknown_tool::RULE,
    unknown_verb::RULE,
    unmapped_verb::RULE,
    unquoted_value::RULE,
    unreachable_file::RULE,
    unreadable_header::RULE,
    unusable_entry::RULE,
    unusable_file::RULE,
    wrong_type::RULE,
];

pub const MISNAMED_ENTRY: &str = misnamed_entry::RULE.name;

pub fn find(name: &str) -> Option<&'static Rule> {
    ALL.iter().find(|rule| rule.name.eq_ignore_ascii_case(name))
}

pub fn unknown_hint(name: &str) -> String {
    crate::text::choices(name, "rules", ALL.iter().map(|rule| rule.name))
}

/// The findings of every rule that `settings` do not switch off.
pub fn run(unit: &Unit, settings: &BTreeMap<String, RuleSetting>) -> Vec<Diagnostic> {
    let mut all = Vec::new();
    for rule in ALL {
        let Some(check) = rule.check else { continue };
        let setting = settings.iter().find(|(name, _)| name.eq_ignore_ascii_case(rule.name));
        let is_lenient =
            rule.level == Level::Warning || (rule.level == Level::ErrorInRouter && unit.router().is_none());
        // With none, each finding keeps the severity that its rule gave it.
        let severity = match setting {
            Some((_, RuleSetting::Off)) => continue,
            Some((_, RuleSetting::Error)) => Some(Severity::Error),
            Some((_, RuleSetting::Warning)) => Some(Severity::Warning),
            None if is_lenient => Some(Severity::Warning),
            None => None,
        };
        let mut found = Vec::new();
        check(unit, &mut found);
        remove_silenced(rule.name, &mut found);
        cut_to_the_limit(&mut found);
        for mut diagnostic in found {
            diagnostic.severity = severity.unwrap_or(diagnostic.severity);
            all.push(diagnostic);
        }
    }
    all
}

/// Every finding that has a fix stays, so that one `--fix` repairs them all. The last says how many others were left out.
fn cut_to_the_limit(found: &mut Vec<Diagnostic>) {
    let total = found.len();
    let mut unfixable = 0;
    found.retain(|diagnostic| {
        unfixable += usize::from(diagnostic.fix.is_none());
        diagnostic.fix.is_some() || unfixable <= limits::FINDINGS
    });
    let left_out = total - found.len();
    if left_out > 0
        && let Some(last) = found.last_mut()
    {
        last.message += &format!(" (and {left_out} more of this rule)");
    }
}
