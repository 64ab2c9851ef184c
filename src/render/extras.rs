//! A router's optional items, which change the harness's own settings.

use anyhow::Result;
use camino::Utf8Path;
use serde_json::Value;

use super::paths::{in_a_permission, with_slashes};
use super::{Output, Placed};
use crate::adapter::setup::Extra;
use crate::adapter::{Adapter, ROUTER_NAME};
use crate::config::Scope;
use crate::files::RelPath;
use crate::slot::{Content, Part, Slot};

/// Stands for the router's absolute folder in an extra's permission rule.
const ROUTER_FOLDER: &str = "{folder}";

/// The extra `name` for a router in the harness's folder `root`. It is empty where the harness has none in that scope.
pub fn extra(name: &str, router: &str, adapter: &Adapter, scope: Scope, root: &Utf8Path) -> Result<Output> {
    let folder = in_a_permission(&with_slashes(&root.join(&*adapter.paths.skills).join(router)));
    let fill = |text: &str| text.replace(ROUTER_NAME, router).replace(ROUTER_FOLDER, &folder);
    let mut items = Vec::new();
    for extra in adapter.extras.iter().filter(|extra| extra.name == name) {
        let Some(file) = extra.file(scope) else { continue };
        let file = RelPath::try_from(file.replace(ROUTER_NAME, router))?;
        let slots =
            parts(extra, router, &fill).into_iter().map(|(part, content)| (Slot::part(file.clone(), part), content));
        items.push(Placed::new(extra.kind, name, slots.collect()));
    }
    Ok(Output { items, ..Output::default() })
}

fn parts(extra: &Extra, router: &str, fill: &dyn Fn(&str) -> String) -> Vec<(Part, Content)> {
    let mut parts = Vec::new();
    if let Some(text) = &extra.content {
        parts.push((Part::Section(extra.name.clone()), Content::section(&fill(text))));
    }
    if let Some(value) = &extra.value {
        parts.push((Part::Key(extra.key.iter().map(|key| fill(key)).collect()), Content::value(filled(value, fill))));
    }
    for (number, entry) in (1..).zip(&extra.entries) {
        let value = filled(entry, fill);
        // A plain text is its own name, so two routers that want one rule share it.
        let id = value.as_str().map_or_else(|| format!("{router} {} {number}", extra.name), String::from);
        parts.push((Part::Element { list: extra.list.clone(), id }, Content::value(value)));
    }
    parts
}

fn filled(value: &Value, fill: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => fill(text).into(),
        Value::Array(items) => items.iter().map(|item| filled(item, fill)).collect(),
        Value::Object(object) => object.iter().map(|(key, value)| (key.clone(), filled(value, fill))).collect(),
        other => other.clone(),
    }
}
