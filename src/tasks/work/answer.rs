//! Reads the question or the verdict that a worker's answer ends in.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::tasks::model::{Ruling, Verdict};
use crate::tasks::task::Question;

/// How many fences from the end are tried as the start of the closing block. Its strings may hold fences too.
const FENCES: usize = 50;

/// The JSON object that an answer ends in, in a fence or as the whole answer, with the text before it.
fn closing_block(answer: &str) -> Option<(&str, Value)> {
    let answer = answer.trim();
    let Some(fenced) = answer.strip_suffix("```") else { return Some(("", serde_json::from_str(answer).ok()?)) };
    for (start, _) in fenced.rmatch_indices("```").take(FENCES) {
        let block = fenced[start + 3..].trim_start_matches(char::is_alphabetic);
        if let Ok(object @ Value::Object(_)) = serde_json::from_str(block) {
            return Some((fenced[..start].trim_end(), object));
        }
    }
    None
}

pub fn question_in(answer: &str) -> Option<Question> {
    let (context, block) = closing_block(answer)?;
    let text = block["question"].as_str()?;
    if text.trim().is_empty() || block.get("verdict").is_some() {
        return None;
    }
    Some(Question { text: text.into(), context: context.into() })
}

pub fn read_verdict(answer: &str) -> Result<Verdict> {
    let (_, block) =
        closing_block(answer).context("the answer does not end in a fenced JSON block with a `verdict`")?;
    let verdict: Verdict = serde_json::from_value(block).context("the verdict cannot be read")?;
    let is_explained = verdict.verdict == Ruling::Pass || !verdict.summary.is_empty() || !verdict.findings.is_empty();
    ensure!(is_explained, "the verdict asks for rework and does not say why");
    Ok(verdict)
}
