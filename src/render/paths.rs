//! Paths as installed files name them: with `/` on every system, so that a team's files are the same from each.

use camino::Utf8Path;

pub fn with_slashes(path: &Utf8Path) -> String {
    path.as_str().replace(std::path::MAIN_SEPARATOR, "/")
}

/// The drive's letter and the rest, for an absolute path of Windows such as `C:/Users`.
pub fn split_drive(path: &str) -> Option<(char, &str)> {
    let letter = path.chars().next().filter(char::is_ascii_alphabetic)?;
    let rest = path[1..].strip_prefix(':')?;
    if rest.starts_with(['/', '\\']) { Some((letter, rest)) } else { None }
}

/// An absolute path as a permission rule matches it, where `C:/Users` is `/c/Users`.
pub fn in_a_permission(path: &str) -> String {
    match split_drive(path) {
        Some((letter, rest)) => format!("/{}{rest}", letter.to_ascii_lowercase()),
        None => path.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_drive_changes_in_a_permission() {
        for (path, wanted) in [("C:/Users/a", "/c/Users/a"), ("/home/c:/a", "/home/c:/a"), ("é:/a", "é:/a"), ("", "")]
        {
            assert_eq!(in_a_permission(path), wanted);
        }
    }
}
