//! `gstack schema`

use anyhow::Result;
use schemars::schema_for;

use super::{Answer, ui};

/// Print the JSON Schema of a file that gstack reads or writes
#[derive(clap::Args)]
#[command(after_help = "Example:\n  gstack schema config > g-stack.schema.json")]
pub struct Args {
    /// The file or the report
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Adapter,
    CheckReport,
    CollectReport,
    Config,
    ClaimsReport,
    Decision,
    DiffReport,
    TaskReport,
    TaskStore,
    TestReport,
    EvalReport,
    TranscriptEvent,
    DoctorReport,
    Extras,
    ImportReport,
    Lesson,
    ListReport,
    Lock,
    LocalConfig,
    Manifest,
    ModelChoice,
    OutdatedReport,
    Originals,
    Pack,
    PlanReport,
    SpawnReport,
}

pub fn run(args: &Args) -> Result<Answer> {
    ui::print_json(&match args.format {
        Format::Adapter => schema_for!(crate::adapter::AdapterSpec),
        Format::CheckReport => schema_for!(crate::check::report::CheckJson),
        Format::CollectReport => schema_for!(crate::ops::collect::Collected),
        Format::DiffReport => schema_for!(crate::ops::diff::Diffs),
        Format::Config => schema_for!(crate::config::Config),
        Format::Manifest => schema_for!(crate::install::Manifest),
        Format::ClaimsReport => schema_for!(super::claims::ClaimsJson),
        Format::Decision => schema_for!(crate::reflect::decisions::Decision),
        Format::TaskReport => schema_for!(crate::tasks::view::Detail),
        Format::TaskStore => schema_for!(crate::tasks::store::Rows),
        Format::TestReport => schema_for!(crate::testing::loading::Report),
        Format::EvalReport => schema_for!(crate::testing::evals::report::Report),
        Format::TranscriptEvent => schema_for!(crate::reflect::transcript::Event),
        Format::DoctorReport => schema_for!(super::doctor::DoctorJson),
        Format::Extras => schema_for!(crate::install::Manifest),
        Format::Lesson => schema_for!(crate::reflect::trackers::LessonHeader),
        Format::ListReport => schema_for!(crate::ops::list::Listing),
        Format::OutdatedReport => schema_for!(crate::ops::outdated::Outdated),
        Format::ImportReport => schema_for!(crate::import::Report),
        Format::Originals => schema_for!(crate::originals::Originals),
        Format::Lock => schema_for!(crate::install::pins::Lock),
        Format::LocalConfig => schema_for!(crate::config::LocalConfig),
        Format::ModelChoice => schema_for!(crate::roles::report::RoleReport),
        Format::SpawnReport => schema_for!(crate::spawn::report::Report),
        Format::Pack => schema_for!(crate::pack::PackSpec),
        Format::PlanReport => schema_for!(super::plan_report::PlanJson),
    })?;
    Ok(Answer::Yes)
}
