//! `gstack claims`

use anyhow::Result;
use camino::Utf8PathBuf;
use schemars::JsonSchema;
use serde::Serialize;

use super::Answer;
use super::ui::{self, BAD, GOOD, INFO, WARN, paint};
use crate::config::Places;
use crate::error::{Hinted, hinted};
use crate::reflect::claims::{self, Claim};
use crate::spawn::input::Inputs;
use crate::text::{count, cut, printable};
use crate::{files, limits};

/// Check the evidence in a model's answer
#[derive(clap::Args)]
#[command(
    after_help = "Each claim needs a label, such as [inferred], and each file and line that is cited has to exist.
Exits 1 if not.
It runs nothing that a claim names.\n\nExamples:\n  gstack claims answer.md\n  gstack claims - --json < answer.md"
)]
pub struct Args {
    /// A Markdown file, or - for stdin
    file: Utf8PathBuf,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
}

/// What `gstack claims --json` prints.
#[derive(Serialize, JsonSchema)]
pub struct ClaimsJson {
    ok: bool,
    claims: Vec<Claim>,
}

pub fn run(args: &Args) -> Result<Answer> {
    let places = Places::find()?;
    let file = Inputs(&places).allowed(&args.file).map_err(with_own_hint)?;
    let text = files::read_text(&file, limits::SYNTHESIS_BYTES)?;
    let claims = claims::check(&text, &[&places.project.base, files::current_dir()?]);
    let problems: usize = claims.iter().map(|claim| claim.problems.len()).sum();
    let ok = problems == 0 && !claims.is_empty();
    if claims.is_empty() {
        ui::note(&format!("there is no claim: under `Evidence`, list items that open with {}", claims::LABELS));
    }
    if args.json {
        ui::print_json(&ClaimsJson { ok, claims })?;
    } else {
        let listed = claims.iter().filter(|claim| !claim.prose).count();
        let summary = format!("{}, {}\n", count(listed, "claim"), count(problems, "problem"));
        ui::print(&(claims.iter().map(to_text).collect::<String>() + &summary))?;
    }
    Ok(Answer::yes_if(ok))
}

/// The hint of a refused file names the flags of `spawn`.
fn with_own_hint(error: anyhow::Error) -> anyhow::Error {
    if error.is::<Hinted>() { hinted(error.to_string(), "pipe it in: `gstack claims - < FILE`") } else { error }
}

fn to_text(claim: &Claim) -> String {
    let style = match claim.label {
        Some("measured") => GOOD,
        Some("inferred") => INFO,
        Some(_) => WARN,
        None => BAD,
    };
    let word = if claim.prose { "prose" } else { claim.how.or(claim.label).unwrap_or("no label") };
    let label = paint(style, format!("{word:<9}"));
    let problems =
        claim.problems.iter().map(|problem| format!("     {} {}\n", paint(BAD.bold(), "problem:"), printable(problem)));
    format!("{:>4} {label} {}\n{}", claim.line, printable(&cut(&claim.text, 100)), problems.collect::<String>())
}
