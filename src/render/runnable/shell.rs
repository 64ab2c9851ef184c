//! Text for a POSIX shell.

use super::text::PROVIDED;

/// `text` as one word. Only single quotes are used, which other shells read in the same way.
pub fn quote(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-./:@,+".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Inside {
    Command,
    SingleQuotes,
    DoubleQuotes,
}

/// Puts `${CLAUDE_PLUGIN_ROOT}` and its like in double quotes wherever they stand in a command. Authors count on them
/// being replaced before the shell runs, so even in single quotes, and by a path with no space.
pub fn quote_provided_variables(command: &str) -> String {
    // Quotes in a here-document are text, and a scan would lose count of them.
    if command.replace("<<<", "").contains("<<") {
        return command.into();
    }
    let mut quoted = String::new();
    let mut nesting = Vec::new();
    let mut rest = command;
    while let Some(next) = rest.chars().next() {
        let inside = nesting.last().copied().unwrap_or(Inside::Command);
        if let Some((variable, after)) = split_variable(rest) {
            quoted.push_str(&match inside {
                Inside::Command => format!("\"{variable}\""),
                Inside::SingleQuotes => format!("'\"{variable}\"'"),
                Inside::DoubleQuotes => variable.into(),
            });
            rest = after;
            continue;
        }
        let mut length = next.len_utf8();
        match (inside, next) {
            (Inside::SingleQuotes, '\'') | (Inside::DoubleQuotes, '"') | (Inside::Command, ')') => {
                nesting.pop();
            }
            (Inside::SingleQuotes, _) => {}
            (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
            (Inside::Command, '\'') => nesting.push(Inside::SingleQuotes),
            (Inside::Command, '"') => nesting.push(Inside::DoubleQuotes),
            (Inside::Command, '(') => nesting.push(Inside::Command),
            (Inside::DoubleQuotes, '(') if quoted.ends_with('$') => nesting.push(Inside::Command),
            _ => {}
        }
        quoted.push_str(&rest[..length]);
        rest = &rest[length..];
    }
    quoted
}

/// A provided variable at the start of `text`, and the text after it.
fn split_variable(text: &str) -> Option<(&str, &str)> {
    let after_dollar = text.strip_prefix('$')?;
    for (name, _) in PROVIDED {
        let braced = after_dollar.strip_prefix('{').and_then(|rest| rest.strip_prefix(name)?.strip_prefix('}'));
        let bare = after_dollar.strip_prefix(name).filter(|rest| rest.starts_with('/'));
        if let Some(after) = braced.or(bare) {
            return Some(text.split_at(text.len() - after.len()));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plugins_folder_is_one_word_however_it_is_quoted() {
        let words = [
            "${CLAUDE_PLUGIN_ROOT}/x",
            "$CLAUDE_PLUGIN_ROOT/x",
            "\"${CLAUDE_PLUGIN_ROOT}/x\"",
            "\"$CLAUDE_PLUGIN_ROOT\"/x",
            "'${CLAUDE_PLUGIN_ROOT}/x'",
            "\"$(printf %s \"${CLAUDE_PLUGIN_ROOT}\")/x\"",
            "\"$(printf %s ${CLAUDE_PLUGIN_ROOT})/x\"",
        ];
        for word in words {
            let script = quote_provided_variables(&format!(": \\' \"it's (\" '\"' é; printf '[%s]' {word}"));
            let mut shell = std::process::Command::new("/bin/sh");
            let output = shell.args(["-c", &script]).env("CLAUDE_PLUGIN_ROOT", "/a  b's").output().unwrap();
            assert_eq!(String::from_utf8_lossy(&output.stdout), "[/a  b's/x]", "{script}");
        }
    }
}
