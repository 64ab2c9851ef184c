//! The YAML parser behind gray_matter: bounded, and able to say where a fault is.

use gray_matter::engine::Engine;
use gray_matter::{Matter, Pod};
use serde_saphyr::UserMessageFormatter;
use serde_saphyr::budget::BudgetBreach;

pub struct YamlError {
    pub offset: usize,
    pub message: String,
    pub is_over_a_limit: bool,
}

struct BoundedYaml;

impl Engine for BoundedYaml {
    fn parse(yaml: &str) -> gray_matter::Result<Pod> {
        parse(yaml).map_err(|error| gray_matter::Error::deserialize_error(&error.message))
    }
}

/// Reads a header, given with both of its fences. `yaml` is the part between them.
pub fn read_header(fenced: &str, yaml: &str) -> Result<Pod, YamlError> {
    // gray_matter's errors carry no position, and it takes the indentation off the first line alone.
    let is_indented = yaml.trim_start_matches(['\r', '\n']).starts_with(char::is_whitespace);
    match Matter::<BoundedYaml>::new().parse::<Pod>(fenced) {
        Ok(parsed) if is_indented => Ok(parse(yaml).ok().or(parsed.data).unwrap_or(Pod::Null)),
        Ok(parsed) => Ok(parsed.data.unwrap_or(Pod::Null)),
        Err(_) => parse(yaml),
    }
}

pub fn parse(yaml: &str) -> Result<Pod, YamlError> {
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_aliases: 0, max_depth: 32, flow_nesting_limit: crate::limits::HEADER_BYTES },
        strict_booleans: true,
        with_snippet: false,
    };
    serde_saphyr::from_str_with_options(yaml, options).map_err(|error| {
        let characters = error.location().map_or(0, |at| at.span().offset() as usize);
        let offset = yaml.char_indices().nth(characters).map_or(yaml.trim_end().len(), |(at, _)| at);
        let full = error.render_with_formatter(&UserMessageFormatter);
        let message = match error.budget_breach() {
            Some(BudgetBreach::Aliases { .. }) => "YAML aliases are not allowed",
            Some(BudgetBreach::Depth { .. }) => "it is nested deeper than the limit of 32 levels",
            _ => full.rsplit_once(" at line ").map_or(&*full, |(message, _)| message),
        };
        YamlError { offset, message: message.into(), is_over_a_limit: error.budget_breach().is_some() }
    })
}
