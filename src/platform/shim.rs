//! Reads the `.cmd` file by which npm puts a package's program on PATH on Windows.
//!
//! `cmd.exe` reads a command line as a script, cuts it at a line break and takes only 8,191 characters. So gstack starts
//! what the file would start, and every argument arrives as it is.

/// What the file starts, by its path from the file's folder.
#[derive(Debug, PartialEq, Eq)]
pub enum Shim<'a> {
    Binary(&'a str),
    NodeScript(&'a str),
}

/// The lines that npm puts before the one that starts the program.
const PREAMBLE: [&str; 14] = [
    "@ECHO off",
    "GOTO start",
    ":find_dp0",
    "SET dp0=%~dp0",
    "EXIT /b",
    ":start",
    "SETLOCAL",
    "CALL :find_dp0",
    r#"IF EXIST "%dp0%\node.exe" ("#,
    r#"SET "_prog=%dp0%\node.exe""#,
    ") ELSE (",
    r#"SET "_prog=node""#,
    "SET PATHEXT=%PATHEXT:;.JS;=;%",
    ")",
];

impl<'a> Shim<'a> {
    /// `None` for a file that does anything more, such as setting a variable. That one has to be run.
    pub fn parse(text: &'a str) -> Option<Self> {
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !PREAMBLE.contains(line));
        let (Some(line), None) = (lines.next(), lines.next()) else { return None };
        let (start, rest) = line.split_once(r#""%dp0%\"#)?;
        let target = rest.strip_suffix("%*")?.trim_end().strip_suffix('"').filter(|path| !path.contains(['"', '%']))?;
        if start.is_empty() && target.ends_with(".exe") {
            return Some(Self::Binary(target));
        }
        let runs_node =
            start.starts_with("endLocal & goto #_undefined_#") && start.trim_end().ends_with(r#""%_prog%""#);
        runs_node.then_some(Self::NodeScript(target))
    }

    pub fn target(&self) -> &'a str {
        let (Self::Binary(target) | Self::NodeScript(target)) = self;
        target
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FOR_SCRIPT: &str = include_str!("../../tests/fixtures/windows/script.cmd");
    const FOR_BINARY: &str = include_str!("../../tests/fixtures/windows/binary.cmd");

    #[test]
    fn only_a_file_that_does_nothing_but_start_its_program_is_passed_by() {
        assert_eq!(Shim::parse(FOR_SCRIPT), Some(Shim::NodeScript(r"node_modules\tool\cli.js")));
        assert_eq!(Shim::parse(FOR_BINARY), Some(Shim::Binary(r"node_modules\tool\cli.exe")));
        for other in [
            FOR_SCRIPT.replace("SETLOCAL", "SETLOCAL\r\nSET HTTPS_PROXY=proxy"),
            FOR_SCRIPT.replace("node", "python"),
            FOR_SCRIPT.replace(r#""%_prog%" "#, r#""%_prog%" --no-warnings"#),
            FOR_BINARY.replace("%*", "--flag %*"),
            "@claude.exe %*".into(),
            String::new(),
        ] {
            assert_eq!(Shim::parse(&other), None, "{other}");
        }
    }
}
