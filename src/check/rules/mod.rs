//! The rules. Each is one file, whose doc comment is its page for users.

use super::unit::Unit;
use crate::diagnostic::{Diagnostic, Severity};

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

mod broken_link;
mod duplicate_step_id;
mod harness_name;
mod invalid_role;
mod over_budget;

/// Sorted by name.
pub const ALL: &[Rule] =
    &[broken_link::RULE, duplicate_step_id::RULE, harness_name::RULE, invalid_role::RULE, over_budget::RULE];

pub fn run(unit: &Unit) -> Vec<Diagnostic> {
    let mut found = Vec::new();
    for (rule, check) in ALL.iter().filter_map(|rule| Some((rule, rule.check?))) {
        let first = found.len();
        check(unit, &mut found);
        if rule.level == Level::Warning || (rule.level == Level::ErrorInRouter && unit.router().is_none()) {
            found[first..].iter_mut().for_each(|diagnostic| diagnostic.severity = Severity::Warning);
        }
    }
    found
}
