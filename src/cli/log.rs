//! `gstack log`

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser;

use super::{Answer, ui};
use crate::reflect::decisions::{self, Decision};
use crate::secrets::mask;
use crate::text::count;

/// Keep and show this project's log of decisions
#[derive(clap::Args)]
#[command(after_help = "Examples:
  gstack log add --step build.plan --decision 'no cache' --reason 'the query takes 2 ms'
  gstack log show --step build")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Append one decision
    #[command(after_help = "Example:\n  gstack log add --step build.plan --decision skipped --reason 'one line'")]
    Add {
        /// The id of the playbook's step
        #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
        step: String,
        /// What was decided, such as `skipped` or `paused`
        #[arg(long, allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
        decision: String,
        /// Why
        #[arg(long, allow_hyphen_values = true, value_parser = NonEmptyStringValueParser::new())]
        reason: String,
        /// What was read or run
        #[arg(long, allow_hyphen_values = true)]
        evidence: Option<String>,
        /// What came of it
        #[arg(long, allow_hyphen_values = true)]
        result: Option<String>,
    },
    /// Print the decisions, oldest first
    #[command(after_help = "Example:\n  gstack log show --last 10")]
    Show {
        /// Only this step, or those whose ids start with it and a dot
        #[arg(long, value_name = "ID")]
        step: Option<String>,
        /// Only the newest N
        #[arg(long, value_name = "N")]
        last: Option<usize>,
    },
}

pub fn run(args: Args) -> Result<Answer> {
    let places = crate::tasks::home_places()?;
    match args.command {
        Command::Add { step, decision, reason, evidence, result } => {
            let row = Decision {
                time: format!("{:.3}", jiff::Timestamp::now()),
                step,
                decision: mask(decision),
                reason: mask(reason),
                evidence: evidence.map(mask),
                result: result.map(mask),
            };
            decisions::append(&places, &row)?;
            if args.json {
                ui::print_json(&row)?;
            }
        }
        Command::Show { step, last } => {
            let (mut rows, damaged) = decisions::read(&places)?;
            if let Some(step) = step {
                let inner = format!("{step}.");
                rows.retain(|row| row.step == step || row.step.starts_with(&inner));
            }
            if let Some(last) = last {
                rows.drain(..rows.len().saturating_sub(last));
            }
            if damaged > 0 {
                ui::note(&format!("skipped {}", count(damaged, "damaged line")));
            }
            if args.json {
                return ui::print_json(&rows).map(|()| Answer::Yes);
            }
            ui::print(&to_table(rows))?;
        }
    }
    Ok(Answer::Yes)
}

fn to_table(rows: Vec<Decision>) -> String {
    let cells = |Decision { time, step, decision, reason, evidence, result }| {
        [time, step, decision, reason, evidence.unwrap_or_default(), result.unwrap_or_default()]
    };
    ui::table(["TIME", "STEP", "DECISION", "REASON", "EVIDENCE", "RESULT"], rows.into_iter().map(cells))
}
