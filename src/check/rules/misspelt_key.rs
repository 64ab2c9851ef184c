use crate::check::unit::Unit;
use crate::diagnostic::Diagnostic;
use crate::pack::header::{LIMIT_KEY, STANDARD_KEYS};
use crate::text;

rule! {
    /// A header key is almost one that the standard or some harness knows.
    ///
    /// Harnesses ignore unknown keys, so `disable-model-invokation: true` hides nothing. Each harness's own keys are
    /// accepted, and so are keys that resemble none. `--fix` renames a key that differs only in letter case or `_`.
    name: "misspelt-key", Warning, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let Some((entry, header)) = unit.entry() else { return };
    let known = || {
        STANDARD_KEYS
            .into_iter()
            .chain([LIMIT_KEY])
            .chain(unit.adapters.iter().flat_map(|adapter| &adapter.header.keys).map(String::as_str))
    };
    for key in header.values.keys().filter(|key| !known().any(|known| known == *key)) {
        let Some(meant) = text::closest(key, known()).filter(|meant| !header.values.contains_key(*meant)) else {
            continue;
        };
        let is_sure = meant.replace('_', "-") == key.to_lowercase().replace('_', "-");
        // Among short words, one changed letter makes another word: `mode` is not a misspelt `model`.
        if !is_sure && meant.len() < 7 && !STANDARD_KEYS.contains(&meant) {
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
