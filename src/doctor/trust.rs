//! Whether a harness trusts a project, as its own files record that.

use camino::Utf8Path;
use serde_json::Value;

use crate::adapter::setup::Trust;
use crate::config::Places;
use crate::spawn::backend::settings;

/// The longest entry that covers the project decides. `home` is the user's folder of the harness.
pub fn is_given(trust: &Trust, home: &Utf8Path, places: &Places) -> bool {
    if trust.variable.as_ref().is_some_and(|name| places.environment.text(name) == Some("true")) {
        return true;
    }
    let covers_the_project = |(folder, value): &(&String, &Value)| {
        let mut folder = Utf8Path::new(folder);
        if trust.parent_value.as_ref() == Some(value) {
            folder = folder.parent().unwrap_or(folder);
        }
        !value.is_null() && folder.canonicalize_utf8().is_ok_and(|folder| places.project.base.starts_with(folder))
    };
    let entries = settings::read(&home.join(&*trust.file)).unwrap_or_default();
    let covering = entries.as_object().into_iter().flatten().filter(covers_the_project);
    match (covering.max_by_key(|(folder, _)| folder.len()), &trust.by_default) {
        (Some((_, value)), _) => trust.values.contains(value),
        (None, Some(setting)) => {
            let written = settings::read(&home.join(&*setting.file)).unwrap_or_default();
            *setting.key.iter().fold(&written, |value, key| &value[key]) == setting.value
        }
        (None, None) => false,
    }
}
