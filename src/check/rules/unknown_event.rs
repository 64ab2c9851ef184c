use crate::check::settings;
use crate::check::unit::Unit;
use crate::check::vocabulary::{self, EVENTS};
use crate::diagnostic::Diagnostic;
use crate::text;

rule! {
    /// A hook waits for an event that does not exist, so it never runs.
    ///
    /// Events have the names that published plugins use, which gstack translates for each harness.
    ///
    /// Bad, in `hooks/hooks.json`:
    ///
    /// ```json
    /// { "hooks": { "BeforeTool": [{ "hooks": [
    ///   { "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh" }
    /// ] }] } }
    /// ```
    ///
    /// Good:
    ///
    /// ```json
    /// { "hooks": { "PreToolUse": [{ "hooks": [
    ///   { "type": "command", "command": "${CLAUDE_PLUGIN_ROOT}/hooks/guard.sh" }
    /// ] }] } }
    /// ```
    name: "unknown-event", Error, check
}

fn check(unit: &Unit, found: &mut Vec<Diagnostic>) {
    let message = |event: &str| format!("no event is named `{event}`, so its hooks never run");
    for (file, hook) in unit.hooks().filter(|(_, hook)| !EVENTS.contains(&hook.event.as_str())) {
        let span = settings::find(file, 0, &text::quoted(&hook.event)).unwrap_or(0..0);
        found.push(file.fault(RULE.name, span, message(&hook.event)).help(help(unit, &hook.event)));
    }
    // Other tools give `hooks` in a header other meanings, so there only a misspelling counts.
    if let Some((page, header)) = unit.own_header()
        && let Some(gray_matter::Pod::Hash(events)) = header.values.get("hooks")
    {
        for event in events.keys() {
            if vocabulary::closest(event, EVENTS).is_some_and(|meant| meant != event) {
                found.push(page.fault(RULE.name, header.span("hooks"), message(event)).help(help(unit, event)));
            }
        }
    }
}

/// The event may be one harness's own name for a usual one, or a misspelling.
fn help(unit: &Unit, event: &str) -> String {
    let mut renamed =
        unit.adapters.iter().filter_map(|adapter| adapter.hooks.as_ref()).flat_map(|hooks| &hooks.renamed);
    let usual = renamed.find(|(_, own)| *own == event).map(|(usual, _)| usual.as_str());
    match usual.or(vocabulary::closest(event, EVENTS)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => "the common events are SessionStart, UserPromptSubmit, PreToolUse, PostToolUse and Stop".into(),
    }
}
