//! `gstack test --evals`

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use anyhow::Result;
use camino::Utf8PathBuf;

use super::Watcher;
use crate::cli::Answer;
use crate::cli::ui::{self, BAD, GOOD, paint};
use crate::config::Model;
use crate::error::hinted;
use crate::ops::TestedPack;
use crate::spawn::confine;
use crate::testing::consent::Consent;
use crate::testing::evals::report::{Cell, Cost, Planned, Report, Runs};
use crate::testing::evals::{MOST_RUNS, Options, Suite};
use crate::testing::harness::Harness;
use crate::text::{count, printable};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Run the pack's cases on your own models, at your own cost
    #[arg(long)]
    pub evals: bool,
    /// Take the cases from this folder [default: the `evals` folders of the pack, its plugins and its skills]
    #[arg(long, value_name = "DIR", requires = "evals")]
    cases: Option<Utf8PathBuf>,
    /// Run only the cases with this name, tag or glob
    #[arg(long, value_name = "NAME", requires = "evals")]
    case: Vec<String>,
    /// How often to run each case in each harness [default: the case's]
    #[arg(long, value_name = "N", requires = "evals", value_parser = clap::value_parser!(u32).range(1..=i64::from(MOST_RUNS)))]
    runs: Option<u32>,
    /// Run each case without the pack too, and report the difference
    #[arg(long, requires = "evals")]
    baseline: bool,
    /// The mean score, from 0 to 1, that a case needs to pass [default: 1]
    #[arg(long, value_name = "SCORE", requires = "evals", value_parser = score)]
    threshold: Option<f64>,
    /// The model for the cases, with a single harness [default: the case's in Claude Code, else that of the role `eval`]
    #[arg(long, requires = "evals")]
    model: Option<Model>,
    /// How many runs go on at once [default: 5]
    #[arg(long, value_name = "N", requires = "evals")]
    jobs: Option<NonZeroUsize>,
    /// Keep each run's project, and name it in the JSON
    #[arg(long, requires = "evals")]
    keep: bool,
    /// List the cases and count the model runs, and run nothing
    #[arg(long, requires = "evals")]
    dry_run: bool,
}

fn score(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|score| (0.0..=1.0).contains(score)).ok_or("write a number from 0 to 1")
}

pub fn run(
    all: &super::Args,
    tested: &TestedPack,
    harnesses: &[Harness],
    consent: &mut Consent,
    watch: &Watcher,
) -> Result<Answer> {
    let args = &all.evals;
    if args.model.is_some() && harnesses.len() > 1 {
        return Err(hinted(
            "each harness has its own names for models",
            "with --model, name one harness with --harness",
        ));
    }
    let options = Options {
        folder: args.cases.as_deref(),
        cases: &args.case,
        runs: args.runs,
        has_baseline: args.baseline,
        threshold: args.threshold.unwrap_or(1.0),
        model: args.model.as_ref(),
        timeout: all.timeout.map(|timeout| timeout.0),
        jobs: args.jobs.map_or(5, NonZeroUsize::get),
        keeps_projects: args.keep,
    };
    let mut suite = Suite::find(tested, harnesses, &options, watch)?;
    if !args.dry_run {
        suite.get_consent(consent)?;
    }
    for grader in suite.unusable_graders() {
        ui::note(&grader);
    }
    ui::note(&announcement(&suite));
    if let Err(why) = confine::check() {
        ui::note(&format!(
            "this system cannot confine the runs ({why}), so they have your rights, and may see your own skills"
        ));
    }

    let report = if args.dry_run { suite.unrun() } else { suite.run() };
    watch.clear();
    let names: Vec<_> = harnesses.iter().map(Harness::name).collect();
    super::write_junit(all, &report.to_suites(&names))?;
    if all.json {
        ui::print_json(&report)?;
    } else if args.dry_run {
        ui::print(
            &(report.cases.iter().map(|case| format!("{}\n", printable(&case.name))).collect::<String>()
                + &faults(&report)),
        )?;
    } else {
        ui::print(&to_text(&report, &names))?;
    }
    Ok(Answer::yes_if(report.passed))
}

fn announcement(suite: &Suite) -> String {
    let Planned { case_runs, fewest_grader_runs: fewest, most_grader_runs: most } = suite.planned();
    let names: Vec<_> = suite.harnesses.iter().map(Harness::name).collect();
    let mut text = format!("this takes {} in {}", count(case_runs, "model run"), names.join(", "));
    if let Some(grader) = suite.grader()
        && most > 0
    {
        let runs = if fewest == most { most.to_string() } else { format!("{fewest} to {most}") };
        text += &format!(", and {runs} more of the grader on {}", grader.backend);
    }
    text
}

fn to_text(report: &Report, harnesses: &[&str]) -> String {
    let mut rows = vec![["Case"].iter().chain(harnesses).map(|name| (*name).to_owned()).collect::<Vec<_>>()];
    for case in &report.cases {
        let cell =
            |name: &&str| case.harnesses.iter().find(|cell| cell.name == *name).map_or("not run".into(), cell_text);
        rows.push([case.name.clone()].into_iter().chain(harnesses.iter().map(cell)).collect());
    }
    let passed =
        report.cases.iter().filter(|case| case.error.is_none() && case.harnesses.iter().all(|cell| cell.passed));
    let summary = format!("{} of {} passed in every harness", passed.count(), count(report.cases.len(), "case"));
    let cost = if report.cost.tokens > 0 { format!(", for {}", cost_text(report.cost)) } else { String::new() };
    format!(
        "{}\n{}{}{cost}\n",
        ui::columns(rows),
        faults(report),
        paint(if report.passed { GOOD } else { BAD }, summary)
    )
}

fn faults(report: &Report) -> String {
    let mut lines = Vec::new();
    for case in &report.cases {
        lines.extend(case.error.iter().map(|error| format!("{} cannot be run: {error}", case.name)));
        // The harnesses in which the same went wrong share a line.
        let mut faults: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        for cell in case.harnesses.iter().filter(|cell| !cell.passed) {
            for fault in cell.faults() {
                faults.entry(fault).or_default().push(&cell.name);
            }
        }
        lines.extend(
            faults.iter().map(|(fault, harnesses)| format!("{} in {}: {fault}", case.name, harnesses.join(", "))),
        );
    }
    lines.iter().map(|line| format!("{} {}\n", paint(BAD, "failed:"), printable(line))).collect()
}

fn cell_text(cell: &Cell) -> String {
    let rate = |runs: &Runs| format!("{}/{}", runs.runs.iter().filter(|run| run.passed).count(), runs.runs.len());
    let mut text = rate(&cell.with_pack);
    if let Some(baseline) = &cell.baseline {
        text += &format!(" vs {}", rate(baseline));
    }
    if let Some(difference) = cell.difference {
        text += &format!(" ({difference:+.2})");
    }
    format!("{text} {}", cost_text(cell.cost()))
}

/// In dollars as far as the backends know them, and in tokens for the rest.
fn cost_text(Cost { usd, unpriced_tokens, .. }: Cost) -> String {
    let dollars = usd.map(|usd| if usd < 0.01 { format!("${usd:.4}") } else { format!("${usd:.2}") });
    let tokens = match unpriced_tokens {
        0 => None,
        1..10_000 => Some(format!("{unpriced_tokens} tokens")),
        _ => Some(format!("{}k tokens", (unpriced_tokens + 500) / 1000)),
    };
    dollars.into_iter().chain(tokens).collect::<Vec<_>>().join(" + ")
}
