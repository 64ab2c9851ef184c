//! Findings in the formats that programs read.

use camino::Utf8Path;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::cost::Cost;
use super::{Findings, Losses, rules};
use crate::diagnostic::{Diagnostic, Severity};
use crate::files;
use crate::pack::Kind;
use crate::render::Loss;

/// GitHub shows no more results of one run than this, and refuses a file with far more.
pub const MOST_RESULTS: usize = 5000;

/// What `gstack check --format json` prints.
#[derive(Serialize, JsonSchema)]
pub struct CheckJson<'a> {
    packs: &'a [String],
    diagnostics: Vec<DiagnosticJson<'a>>,
    errors: usize,
    warnings: usize,
    cost: &'a [Cost],
    /// What harnesses cannot express. A skill's losses are among them only with `--losses`.
    losses: Vec<LossJson<'a>>,
}

#[derive(Serialize, JsonSchema)]
struct LossJson<'a> {
    harness: &'a str,
    kind: Kind,
    name: &'a str,
    what: &'a str,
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
        let Diagnostic { rule, severity, source, message, help, .. } = diagnostic;
        let (line, column) = diagnostic.position();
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
    let mut losses = Vec::new();
    for Losses { harness, losses: own, .. } in &findings.losses {
        losses.extend(own.iter().map(|Loss { kind, name, what }| LossJson { harness, kind: *kind, name, what }));
    }
    CheckJson {
        losses,
        packs,
        diagnostics: findings.diagnostics.iter().map(diagnostic).collect(),
        errors: findings.count(Severity::Error),
        warnings: findings.count(Severity::Warning),
        cost: &findings.costs,
    }
}

/// SARIF 2.1.0, as code scanning services take it.
pub fn sarif(findings: &Findings, current_folder: &Utf8Path) -> Value {
    let from_the_root = paths_from_the_root(current_folder);
    let result = |diagnostic: &Diagnostic| sarif_result(diagnostic, &from_the_root(&diagnostic.source.name));
    let results: Value = most_severe(findings).into_iter().map(result).collect();
    let rules: Value = rules::ALL.iter().map(sarif_rule).collect();
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "gstack", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

fn sarif_rule(rule: &rules::Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": { "text": rule.summary() },
        "help": { "text": rule.doc(), "markdown": rule.doc() },
        "defaultConfiguration": { "level": if rule.level == rules::Level::Error { "error" } else { "warning" } },
    })
}

fn sarif_result(diagnostic: &Diagnostic, path: &str) -> Value {
    const NOT_IN_A_URI: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
    let scheme = if path.starts_with('/') {
        "file://"
    } else if Utf8Path::new(path).is_absolute() {
        "file:///"
    } else {
        ""
    };
    let (line, column) = diagnostic.position();
    let location = json!({
        "artifactLocation": { "uri": format!("{scheme}{}", utf8_percent_encode(path, NOT_IN_A_URI)) },
        "region": { "startLine": line, "startColumn": column },
    });
    json!({
        "ruleId": diagnostic.rule,
        "ruleIndex": rules::ALL.iter().position(|rule| rule.name == diagnostic.rule),
        "level": diagnostic.severity,
        "message": { "text": with_help(diagnostic) },
        "locations": [{ "physicalLocation": location }],
    })
}

/// Workflow commands, which GitHub Actions shows as annotations.
pub fn github(findings: &Findings, current_folder: &Utf8Path) -> String {
    let from_the_root = paths_from_the_root(current_folder);
    let escaped = |text: &str| text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A");
    let mut commands = String::new();
    for diagnostic in most_severe(findings) {
        let level = if diagnostic.severity == Severity::Error { "error" } else { "warning" };
        let file = escaped(&from_the_root(&diagnostic.source.name)).replace(':', "%3A").replace(',', "%2C");
        let (line, column) = diagnostic.position();
        let (rule, message) = (diagnostic.rule, escaped(&with_help(diagnostic)));
        commands += &format!("::{level} file={file},line={line},col={column},title={rule}::{message}\n");
    }
    crate::text::printable(&commands).into_owned()
}

/// Services take a path from the repository's root, whichever folder the command ran in.
fn paths_from_the_root(current_folder: &Utf8Path) -> impl Fn(&str) -> String {
    let root = crate::git::root_of(current_folder).unwrap_or(current_folder);
    move |shown| {
        let path = current_folder.join(shown);
        files::below(root.as_str(), path.as_str()).unwrap_or(shown).into()
    }
}

/// The findings that fit in a report. Where there are too many, errors go first.
fn most_severe(findings: &Findings) -> Vec<&Diagnostic> {
    let mut diagnostics: Vec<_> = findings.diagnostics.iter().collect();
    if diagnostics.len() > MOST_RESULTS {
        diagnostics.sort_by_key(|diagnostic| diagnostic.severity);
        diagnostics.truncate(MOST_RESULTS);
    }
    diagnostics
}

fn with_help(diagnostic: &Diagnostic) -> String {
    match &diagnostic.help {
        Some(help) => format!("{}\n{help}", diagnostic.message),
        None => diagnostic.message.clone(),
    }
}
