//! A shared file as data: what is in a part, and the text after some parts have changed.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Part;
use super::json::Json;
use super::sections::Sections;
use super::toml::Toml;
use crate::text::{BOM, without_bom};

pub(super) type Object = Map<String, Value>;

/// A kind of file whose parts gstack can own.
pub(super) trait Format {
    fn read(&self, text: &str) -> Result<Object>;

    /// The text that reads as `new` instead of `old`. Every byte of what is the same in both stays.
    fn write(&self, text: &str, old: &Object, new: &Object) -> Result<String>;

    /// Whether the text lacks even the outermost object.
    fn lacks_top(&self, text: &str) -> bool {
        text.trim().is_empty()
    }

    /// Whether the text holds nothing, not even a comment.
    fn is_blank(&self, text: &str) -> bool {
        text.trim().is_empty()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Syntax {
    Json,
    Toml,
    /// Sections between HTML comments.
    Markdown,
    /// Sections between comments that start with `#`.
    Lines,
}

impl Syntax {
    pub fn of(file: &str, part: &Part) -> Self {
        let extension = file.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
        match (part, extension.as_str()) {
            (Part::Section(_), "md" | "mdc" | "markdown") => Self::Markdown,
            (Part::Section(_), _) => Self::Lines,
            (_, "toml") => Self::Toml,
            _ => Self::Json,
        }
    }

    fn format(self) -> &'static dyn Format {
        match self {
            Self::Json => &Json,
            Self::Toml => &Toml,
            Self::Markdown => &Sections::MARKDOWN,
            Self::Lines => &Sections::LINES,
        }
    }

    /// Puts the comments of the section `name` around `body`, where the text holds that and has no such section.
    pub fn mark_section(self, text: &str, name: &str, body: &str) -> Option<String> {
        match self {
            Self::Markdown => Sections::MARKDOWN.mark(text, name, body),
            Self::Lines => Sections::LINES.mark(text, name, body),
            Self::Json | Self::Toml => None,
        }
    }
}

/// What gstack had to create to make room for a part. It goes again once it is empty.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Created {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub file: bool,
    /// How many keys lead to the outermost list or object that was not there. With 0, the file was blank.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from_depth: Option<usize>,
}

impl Created {
    pub fn is_nothing(&self) -> bool {
        *self == Self::default()
    }

    /// Adds what was created for `other`, as far as `part` lies in it too.
    pub fn share(&mut self, part: &Part, other: &Part, for_other: Self) {
        self.file |= for_other.file;
        let common_keys = part.keys().iter().zip(other.keys()).take_while(|(own, other)| own == other).count();
        if let Some(depth) = for_other.from_depth
            && depth <= common_keys
        {
            self.from_depth = Some(self.from_depth.map_or(depth, |own| own.min(depth)));
        }
    }
}

/// One part's change. `None` stands for a part that is not there.
pub struct Edit<'a> {
    pub part: &'a Part,
    pub old: Option<&'a Value>,
    pub new: Option<&'a Value>,
    pub created: Created,
}

pub struct Document {
    syntax: Syntax,
    /// `None` for a file that does not exist.
    text: Option<String>,
    top: Object,
}

impl Document {
    pub fn parse(syntax: Syntax, text: Option<String>) -> Result<Self> {
        let top = syntax.format().read(without_bom(text.as_deref().unwrap_or_default()))?;
        Ok(Self { syntax, text, top })
    }

    /// A Markdown file's text outside gstack's sections.
    pub fn without_sections(text: &str) -> String {
        let format = Syntax::Markdown.format();
        let body = without_bom(text);
        match format.read(body) {
            Ok(sections) if !sections.is_empty() => {
                format.write(body, &sections, &Object::new()).unwrap_or_else(|_| text.into())
            }
            _ => text.into(),
        }
    }

    /// The entries of an element's list; for any other part, its value or nothing.
    pub fn values_at(&self, part: &Part) -> Result<&[Value]> {
        let keys = part.keys();
        let mut object = &self.top;
        for (depth, key) in keys.iter().enumerate() {
            let Some(value) = object.get(key) else { break };
            let named = || keys[..=depth].join(".");
            if depth + 1 < keys.len() {
                object = value.as_object().with_context(|| format!("`{}` is not an object", named()))?;
            } else if let Part::Element { .. } = part {
                return Ok(value.as_array().with_context(|| format!("`{}` is not a list", named()))?);
            } else {
                return Ok(std::slice::from_ref(value));
            }
        }
        Ok(&[])
    }

    /// What would have to be created to write `part`.
    pub fn missing_for(&self, part: &Part) -> Created {
        let text = without_bom(self.text.as_deref().unwrap_or_default());
        // Asking the format parses the whole text again, which a document with any key can spare itself.
        if self.top.is_empty() && self.syntax.format().lacks_top(text) {
            return Created { file: self.text.is_none(), from_depth: Some(0) };
        }
        let mut object = Some(&self.top);
        for (depth, key) in containers(part).iter().enumerate() {
            match object.and_then(|object| object.get(key)) {
                Some(value) => object = value.as_object(),
                None => return Created { file: false, from_depth: Some(depth + 1) },
            }
        }
        Created::default()
    }

    /// Whether the part is still as the edit found it.
    pub fn fits(&self, edit: &Edit) -> bool {
        let Ok(values) = self.values_at(edit.part) else { return false };
        match (edit.part, edit.old) {
            (Part::Element { .. }, Some(old)) => values.contains(old),
            (Part::Element { .. }, None) => true,
            (_, old) => values.first() == old,
        }
    }

    /// The file's text after edits that all fit. `None` if gstack created the file and nothing is left in it.
    pub fn edited(&self, edits: &[Edit]) -> Result<Option<String>> {
        let mut top = self.top.clone();
        change_values(&mut top, edits)?;
        let removals = || edits.iter().filter(|edit| edit.new.is_none());
        for edit in removals() {
            remove_emptied(&mut top, containers(edit.part), edit.created.from_depth.unwrap_or(usize::MAX));
        }

        let format = self.syntax.format();
        let written = self.text.as_deref().unwrap_or_default();
        let mut text = format.write(without_bom(written), &self.top, &top)?;
        let is_as_meant =
            format.read(&text).is_ok_and(|read| without_empty_objects(read) == without_empty_objects(top));
        ensure!(is_as_meant, "gstack cannot change its entries there without rewriting yours");
        if format.is_blank(&text) && removals().any(|edit| edit.created.file) {
            return Ok(None);
        }
        if self.syntax == Syntax::Json && removals().any(|edit| edit.created.from_depth == Some(0)) {
            text = text.strip_suffix(Json::EMPTY).unwrap_or(&text).into();
        }
        Ok(Some(if written.starts_with(BOM) { [BOM, &text].concat() } else { text }))
    }
}

/// The keys of the innermost list or object that holds a part.
fn containers(part: &Part) -> &[String] {
    match part {
        Part::Element { list, .. } => list,
        Part::Section(_) | Part::Key(_) => part.keys().split_last().map_or(&[], |(_, above)| above),
    }
}

fn change_values(top: &mut Object, edits: &[Edit]) -> Result<()> {
    let mut by_place: Vec<_> = edits.iter().collect();
    by_place.sort_by_key(|edit| edit.part.keys());
    for edits in by_place.chunk_by(|a, b| a.part.keys() == b.part.keys()) {
        let (key, above) = edits[0].part.keys().split_last().context("a part needs a key")?;
        let mut object = &mut *top;
        for key in above {
            let value = object.entry(key).or_insert_with(|| Object::new().into());
            object = value.as_object_mut().with_context(|| format!("`{key}` is not an object"))?;
        }
        match (edits[0].part, edits[0].new) {
            (Part::Element { .. }, _) => {
                let list = object.entry(key).or_insert_with(|| Value::Array(Vec::new()));
                change_list(list.as_array_mut().with_context(|| format!("`{key}` is not a list"))?, edits);
            }
            (_, Some(new)) => {
                object.insert(key.clone(), new.clone());
            }
            (_, None) => {
                object.shift_remove(key);
            }
        }
    }
    Ok(())
}

/// A changed entry keeps its place, and a new one goes last: a harness may trust a hook by its position.
fn change_list(list: &mut Vec<Value>, edits: &[&Edit]) {
    let mut changed: Vec<_> = list.iter().map(Some).collect();
    let mut is_taken = vec![false; list.len()];
    for edit in edits {
        // Of two equal entries, gstack's is the later.
        match (0..list.len()).rfind(|at| !is_taken[*at] && Some(&list[*at]) == edit.old) {
            Some(at) => {
                changed[at] = edit.new;
                is_taken[at] = true;
            }
            None => changed.push(edit.new),
        }
    }
    *list = changed.into_iter().flatten().cloned().collect();
}

/// Removes the empty lists and objects along `keys` that lie `from_depth` keys deep, or deeper.
fn remove_emptied(object: &mut Object, keys: &[String], from_depth: usize) {
    let Some((key, rest)) = keys.split_first() else { return };
    let is_empty = match object.get_mut(key) {
        Some(Value::Object(inner)) => {
            remove_emptied(inner, rest, from_depth.saturating_sub(1));
            inner.is_empty()
        }
        Some(Value::Array(list)) => list.is_empty(),
        _ => false,
    };
    if is_empty && from_depth <= 1 {
        object.shift_remove(key);
    }
}

/// In TOML, a table with no header of its own vanishes with its last entry.
fn without_empty_objects(object: Object) -> Object {
    let mut kept = Object::new();
    for (key, mut value) in object {
        if let Value::Object(inner) = value {
            value = without_empty_objects(inner).into();
        }
        if value != Value::Object(Object::new()) && value != Value::Array(Vec::new()) {
            kept.insert(key, value);
        }
    }
    kept
}
