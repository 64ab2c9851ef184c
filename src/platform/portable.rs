//! The names that Windows cannot give a file.

/// Why no file or folder can have this name on Windows, if none can.
pub fn why_windows_refuses(name: &str) -> Option<&'static str> {
    if name.contains(|sign| matches!(sign, '<' | '>' | ':' | '"' | '\\' | '|' | '?' | '*' | '\0'..='\x1f')) {
        return Some(r#"a name there has no control character and none of < > : " \ | ? *"#);
    }
    if name.ends_with(['.', ' ']) {
        return Some("a name there does not end in a dot or a space");
    }
    if name.eq_ignore_ascii_case("git~1") {
        return Some("that is another name for .git there");
    }
    let stem = name.split('.').next().unwrap_or(name).trim_end_matches(' ');
    is_device(stem).then_some("that is the name of a device there, whatever follows the dot")
}

fn is_device(stem: &str) -> bool {
    let is_any_of = |names: &[&str], text: &str| names.iter().any(|name| name.eq_ignore_ascii_case(text));
    let port = stem.strip_suffix(|digit| matches!(digit, '1'..='9' | '¹' | '²' | '³'));
    is_any_of(&["CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"], stem)
        || port.is_some_and(|port| is_any_of(&["COM", "LPT"], port))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_signs_and_endings_are_refused_and_their_lookalikes_are_not() {
        for name in
            ["aux", "Con.md", "nul.tar.gz", "aux .md", "COM1", "lpt².txt", "a:b", "..\\x", "a?", "a.", "a ", "GIT~1"]
        {
            assert!(why_windows_refuses(name).is_some(), "{name}");
        }
        for name in ["auxiliary", "icon.md", "com", "com10", "a.con", ".env", "{scope}", "a b", "é", "a~1"] {
            assert_eq!(why_windows_refuses(name), None, "{name}");
        }
    }
}
