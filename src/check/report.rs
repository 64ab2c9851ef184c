//! Findings in the formats that programs read.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::cost::Cost;
use super::{Findings, rules};
use crate::diagnostic::{Diagnostic, Severity};

/// What `gstack check --format json` prints.
#[derive(Serialize, JsonSchema)]
pub struct CheckJson<'a> {
    packs: &'a [String],
    diagnostics: Vec<DiagnosticJson<'a>>,
    errors: usize,
    warnings: usize,
    cost: &'a [Cost],
}

#[derive(Serialize, JsonSchema)]
struct DiagnosticJson<'a> {
    rule: &'a str,
    severity: Severity,
    file: &'a str,
    line: usize,
    /// One-based, in characters.
    column: usize,
    message: &'a str,
    help: Option<&'a str>,
    /// Whether `--fix` repairs it.
    fixable: bool,
}

pub fn json<'a>(packs: &'a [String], findings: &'a Findings) -> CheckJson<'a> {
    let diagnostic = |diagnostic: &'a Diagnostic| {
        let (Diagnostic { rule, severity, source, message, help, .. }, (line, column)) =
            (diagnostic, diagnostic.position());
        DiagnosticJson {
            rule,
            severity: *severity,
            file: &source.name,
            line,
            column,
            message,
            help: help.as_deref(),
            fixable: diagnostic.fix.is_some(),
        }
    };
    CheckJson {
        packs,
        diagnostics: findings.diagnostics.iter().map(diagnostic).collect(),
        errors: findings.count(Severity::Error),
        warnings: findings.count(Severity::Warning),
        cost: &findings.costs,
    }
}

/// SARIF 2.1.0, as code scanning services take it.
pub fn sarif(findings: &Findings) -> Value {
    const NOT_IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let rule = |rule: &rules::Rule| {
        let level = if rule.level == rules::Level::Error { "error" } else { "warning" };
        let help = json!({ "text": rule.doc(), "markdown": rule.doc() });
        json!({ "id": rule.name, "shortDescription": { "text": rule.summary() }, "help": help, "defaultConfiguration": { "level": level } })
    };
    let result = |diagnostic: &Diagnostic| {
        let (name, (line, column)) = (&diagnostic.source.name, diagnostic.position());
        let uri = format!(
            "{}{}",
            if name.starts_with('/') { "file://" } else { "" },
            utf8_percent_encode(name, NOT_IN_A_URI)
        );
        json!({
            "ruleId": diagnostic.rule,
            "ruleIndex": rules::ALL.iter().position(|rule| rule.name == diagnostic.rule),
            "level": diagnostic.severity,
            "message": { "text": with_help(diagnostic) },
            "locations": [{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": { "startLine": line, "startColumn": column } } }],
        })
    };
    let driver = json!({ "name": "gstack", "version": env!("CARGO_PKG_VERSION"), "rules": rules::ALL.iter().map(rule).collect::<Value>() });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{ "tool": { "driver": driver }, "columnKind": "unicodeCodePoints", "results": findings.diagnostics.iter().map(result).collect::<Value>() }],
    })
}

/// Workflow commands, which GitHub Actions shows as annotations.
pub fn github(findings: &Findings) -> String {
    let data = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let line = |diagnostic: &Diagnostic| {
        let level = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        let (file, (line, column)) =
            (data(&diagnostic.source.name).replace(':', "%3A").replace(',', "%2C"), diagnostic.position());
        format!(
            "::{level} file={file},line={line},col={column},title={}::{}\n",
            diagnostic.rule,
            data(&with_help(diagnostic))
        )
    };
    crate::text::printable(&findings.diagnostics.iter().map(line).collect::<String>()).into_owned()
}

fn with_help(diagnostic: &Diagnostic) -> String {
    diagnostic
        .help
        .as_ref()
        .map_or_else(|| diagnostic.message.clone(), |help| format!("{}\n{help}", diagnostic.message))
}
