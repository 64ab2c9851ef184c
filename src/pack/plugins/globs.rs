//! Reads the globs of a rule, which a header may give as one text.

/// Splits at the commas that lie outside braces. Each glob may have quotes of its own.
pub fn split_globs(text: &str) -> Vec<String> {
    let mut depth = 0_usize;
    let is_separator = |c: char| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == ',' && depth == 0
    };
    let globs = text.split(is_separator).map(|glob| glob.trim().trim_matches(['"', '\'']));
    globs.filter(|glob| !glob.is_empty()).map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_comma_separates_globs_only_outside_braces() {
        let cases: [(&str, &[&str]); 4] = [
            ("*.{ts,tsx}, src/**,", &["*.{ts,tsx}", "src/**"]),
            (r#""*.a", '*.b'"#, &["*.a", "*.b"]),
            ("a},b", &["a}", "b"]),
            (" ", &[]),
        ];
        for (text, wanted) in cases {
            assert_eq!(split_globs(text), wanted, "{text}");
        }
    }
}
