//! Fills a package's manifests with what the pack says of itself.

use serde_json::Value;

use crate::files::Digest;
use crate::pack::About;

pub struct Metadata<'a> {
    pub name: &'a str,
    pub description: String,
    version: String,
    about: &'a About,
}

impl<'a> Metadata<'a> {
    /// `content` is the hash of the package's items.
    pub fn new(name: &'a str, about: &'a About, content: Digest) -> Self {
        // A harness updates a package only when its version changes. The letter keeps a hash of digits valid in a version.
        let version = about.version.clone().unwrap_or_else(|| format!("0.0.0-h{}", content.short()));
        let description = about.description.clone().unwrap_or_else(|| format!("The {name} pack."));
        Self { name, description, version, about }
    }

    /// The template with each text such as `{name}` replaced. A key is left out where the pack has no value for it.
    pub fn fill(&self, template: &Value) -> Value {
        match template {
            Value::String(text) => match text.as_str() {
                "{name}" => self.name.into(),
                "{version}" => self.version.as_str().into(),
                "{description}" => self.description.as_str().into(),
                "{author}" => self.about.author.as_deref().unwrap_or(self.name).into(),
                "{license}" => self.about.license.as_deref().into(),
                "{homepage}" => self.about.homepage.as_deref().into(),
                other => other.into(),
            },
            Value::Array(items) => items.iter().map(|item| self.fill(item)).collect(),
            Value::Object(keys) => {
                let filled = keys.iter().map(|(key, value)| (key.clone(), self.fill(value)));
                Value::Object(filled.filter(|(_, value)| !value.is_null()).collect())
            }
            other => other.clone(),
        }
    }
}
