use crate::check::unit::Unit;
use crate::check::vocabulary::{self, AGENT_KEYS};
use crate::diagnostic::Diagnostic;
use crate::pack::Kind;
use crate::pack::header::{LIMIT_KEY, STANDARD_KEYS};

rule! {
    /// A header key is almost one that the standard or some harness knows.
    ///
    /// Harnesses ignore unknown keys, so `disable-model-invokation: true` hides nothing. Each harness's own keys are
    /// accepted, and so are keys that resemble none. A subagent's tools are limited by `tools`, and not by
    /// `allowed-tools`. `--fix` renames a key that differs only in letter case, `-` or `_`.
    ///
    /// Bad, in `skills/pdf/SKILL.md`:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// disable-model-invokation: true
    /// ---
    /// Fill in the form.
    /// ```
    ///
    /// Good:
    ///
    /// ```markdown
    /// ---
    /// name: pdf
    /// description: Fills in PDF forms.
    /// disable-model-invocation: true
    /// ---
    /// Fill in the form.
    /// ```
    name: "misspelt-key", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.own_header() else { return };
    let is_agent = unit.page_kind() == Some(Kind::Agent);
    let known = if is_agent { AGENT_KEYS.to_vec() } else { keys_of_skills(unit) };
    if is_agent
        && header.is_unset("tools")
        && let Some(key) =
            ["allowed-tools", "allowedTools", "allowed_tools"].into_iter().find(|key| !header.is_unset(key))
    {
        let span = header.entry(key).map_or(0..0, |entry| entry.key);
        let fault =
            entry.fault(RULE.name, span, format!("`{key}` does not limit a subagent, so this one has every tool"));
        found.push(fault.help("did you mean `tools`?"));
    }
    for key in header.values.keys().filter(|key| !known.contains(&key.as_str())) {
        let Some(meant) = vocabulary::closest(key, &known) else { continue };
        // `allowed` is no misspelt `disallowed`.
        if header.values.contains_key(meant) || (meant.starts_with("dis") && key.starts_with("allow")) {
            continue;
        }
        let is_sure = meant.to_lowercase().replace(['_', '-'], "") == key.to_lowercase().replace(['_', '-'], "");
        // Among short words, one changed letter makes another word: `mode` is not a misspelt `model`.
        if !is_sure && meant.len() < 7 && meant != "tools" && !STANDARD_KEYS.contains(&meant) {
            continue;
        }
        let written = header.entry(key).map(|entry| entry.key);
        let fault = entry.fault(
            RULE.name,
            written.clone().unwrap_or_else(|| header.span(key)),
            format!("no harness knows the key `{key}`"),
        );
        let fault = fault.help(format!("did you mean `{meant}`?"));
        found.push(if is_sure && written.is_some() { fault.fix(key, meant) } else { fault });
    }
}

/// The keys that the standard, gstack or some harness knows in a skill or a command.
fn keys_of_skills<'a>(unit: &Unit<'a>) -> Vec<&'a str> {
    let mut keys = Vec::from(STANDARD_KEYS);
    keys.extend([LIMIT_KEY, "disallowedTools"]);
    keys.extend(unit.adapters.iter().flat_map(|adapter| &adapter.header.keys).map(String::as_str));
    keys
}
