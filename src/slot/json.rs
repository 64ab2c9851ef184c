//! Entries of a JSON file, which may have comments and trailing commas.
//!
//! jsonc-parser finds them, but does not write them: it would spread a line that it adds to over several.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Context, Result, bail};
use jsonc_parser::common::Ranged;
use jsonc_parser::tokens::{Token, TokenAndRange};
use jsonc_parser::{CollectOptions, CommentCollectionStrategy, ParseOptions, ParseResult, ast};
use serde::Serialize;
use serde_json::Value;

use super::blocks::line_ending;
use super::document::{Format, Object};
use crate::error::syntax_error;
use crate::text;

pub struct Json;

impl Json {
    /// What a blank file is taken to hold.
    pub const EMPTY: &str = "{}\n";
}

impl Format for Json {
    fn read(&self, text: &str) -> Result<Object> {
        match parse(text)?.value.map(Value::from) {
            Some(Value::Object(top)) => Ok(top),
            None => Ok(Object::new()),
            Some(_) => bail!("it is not a JSON object"),
        }
    }

    fn write(&self, text: &str, old: &Object, new: &Object) -> Result<String> {
        let text = &if self.lacks_top(text) { [text, Self::EMPTY].concat() } else { text.into() };
        let parsed = parse(text)?;
        let top = parsed.value.as_ref().context("it holds only a comment; end that with a line break")?;
        let first_indent = text.lines().map(indentation).find(|indent| !indent.is_empty());
        let mut changes = Changes {
            text,
            tokens: parsed.tokens.as_deref().unwrap_or_default(),
            ending: line_ending(text),
            step: first_indent.unwrap_or("  "),
            replacements: Vec::new(),
        };
        changes.compare(top, &old.clone().into(), &new.clone().into())?;
        Ok(text::replace_ranges(text, changes.replacements))
    }

    fn lacks_top(&self, text: &str) -> bool {
        parse(text).is_ok_and(|parsed| parsed.value.is_none())
    }

    fn is_blank(&self, text: &str) -> bool {
        text.split_whitespace().collect::<String>() == "{}"
    }
}

fn parse(text: &str) -> Result<ParseResult<'_>> {
    let collect = CollectOptions { comments: CommentCollectionStrategy::AsTokens, tokens: true };
    let options = ParseOptions { allow_missing_commas: false, ..ParseOptions::default() };
    jsonc_parser::parse_to_ast(text, &collect, &options)
        .map_err(|error| syntax_error(&error, text, error.line_display()))
}

/// For each old entry of a list, what it becomes; then the entries that are added at the end.
pub fn align<'a>(old: &[Value], mut new: &'a [Value]) -> (Vec<Option<&'a Value>>, &'a [Value]) {
    let (in_old, in_new): (HashSet<_>, HashSet<_>) = (old.iter().collect(), new.iter().collect());
    let mut fates = Vec::new();
    for entry in old {
        match new.split_first() {
            Some((next, rest)) if next == entry || (!in_new.contains(entry) && !in_old.contains(next)) => {
                fates.push(Some(next));
                new = rest;
            }
            _ => fates.push(None),
        }
    }
    (fates, new)
}

fn indentation(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// A property of an object, or an entry of a list.
struct Member {
    range: Range<usize>,
    is_removed: bool,
}

/// A new member: its key, unless it is for a list, and its value.
type Addition<'a> = (Option<&'a str>, &'a Value);

/// The replacements that make a text read as a new value.
struct Changes<'a> {
    text: &'a str,
    tokens: &'a [TokenAndRange<'a>],
    ending: &'a str,
    /// One level of indentation.
    step: &'a str,
    replacements: Vec<(Range<usize>, String)>,
}

impl<'a> Changes<'a> {
    fn compare(&mut self, written: &ast::Value, old: &Value, new: &Value) -> Result<()> {
        let mut members = Vec::new();
        let added: Vec<Addition> = match (written, old, new) {
            _ if old == new => return Ok(()),
            (ast::Value::Object(object), Value::Object(old), Value::Object(new)) => {
                for property in &object.properties {
                    let key = property.name.as_str();
                    // Of two properties with one key, the later counts.
                    let counts = || Value::from(property.value.clone()) == old[key];
                    if let Some(new) = new.get(key).filter(|new| **new != old[key] && counts()) {
                        self.compare(&property.value, &old[key], new)?;
                    }
                    members
                        .push(Member { range: property.start()..property.end(), is_removed: !new.contains_key(key) });
                }
                new.iter()
                    .filter(|(key, _)| !old.contains_key(*key))
                    .map(|(key, value)| (Some(&**key), value))
                    .collect()
            }
            (ast::Value::Array(list), Value::Array(old), Value::Array(new)) => {
                let (fates, added) = align(old, new);
                for ((entry, old), new) in list.elements.iter().zip(old).zip(fates) {
                    if let Some(new) = new {
                        self.compare(entry, old, new)?;
                    }
                    members.push(Member { range: entry.start()..entry.end(), is_removed: new.is_none() });
                }
                added.iter().map(|value| (None, value)).collect()
            }
            _ => {
                self.replacements.push((written.start()..written.end(), new.to_string()));
                return Ok(());
            }
        };
        if members.is_empty() {
            self.fill_empty(written.start(), &added)
        } else {
            self.change_members(written.start(), &members, &added)
        }
    }

    /// Gives an empty list or object its first members, each on a line of its own.
    fn fill_empty(&mut self, opening: usize, added: &[Addition]) -> Result<()> {
        let outer = self.indentation_at(opening);
        let lines = self.written(added, Some(&[outer, self.step].concat()))?;
        self.replacements.push((opening + 1..opening + 1, [&lines, self.ending, outer].concat()));
        Ok(())
    }

    fn change_members(&mut self, opening: usize, members: &[Member], added: &[Addition]) -> Result<()> {
        let last = &members[members.len() - 1].range;
        let trailing_comma = self.comma_after(last.end);
        let end = trailing_comma.as_ref().map_or(last.end, |comma| comma.end);
        for member in members.iter().filter(|member| member.is_removed) {
            self.remove(&member.range);
        }
        let last_kept = members.iter().rfind(|member| !member.is_removed).map(|member| member.range.end);
        let needs_comma = !added.is_empty() || trailing_comma.is_some();
        match last_kept.map(|end| (end, self.comma_after(end))) {
            Some((end, None)) if needs_comma => self.replacements.push((end..end, ",".into())),
            Some((_, Some(comma))) if !needs_comma => self.replacements.push((comma, String::new())),
            None if added.is_empty() => {
                // This undoes `fill_empty`.
                let closing_line = [self.ending, self.indentation_at(opening)].concat();
                if self.text[end..].starts_with(&closing_line) {
                    self.replacements.push((end..end + closing_line.len(), String::new()));
                }
            }
            _ => {}
        }
        if added.is_empty() {
            return Ok(());
        }
        let has_own_line = self.text[self.text[..last.start].trim_end().len()..last.start].contains('\n');
        let (at, indent) =
            if has_own_line { (self.after_comments(end), Some(self.indentation_at(last.start))) } else { (end, None) };
        let comma = if trailing_comma.is_some() { "," } else { "" };
        self.replacements.push((at..at, self.written(added, indent)? + comma));
        Ok(())
    }

    /// Removes a member with the space before it and the comma after it.
    fn remove(&mut self, member: &Range<usize>) {
        let comma = self.comma_after(member.end);
        let rest_of_line = self.text[comma.as_ref().map_or(member.end, |comma| comma.end)..].lines().next();
        let before = &self.tokens[self.token_at(member.start) - 1];
        // Without the line break, what follows on the member's line would join the comment above.
        let keeps_the_break =
            matches!(before.token, Token::CommentLine(_)) && rest_of_line.is_some_and(|rest| !rest.trim().is_empty());
        let start = if keeps_the_break { member.start } else { self.text[..member.start].trim_end().len() };
        self.replacements.push((start..member.end, String::new()));
        self.replacements.extend(comma.map(|comma| (comma, String::new())));
    }

    /// New members, each after a line break and `indent`; with none, after a space.
    fn written(&self, added: &[Addition], indent: Option<&str>) -> Result<String> {
        let mut members = Vec::new();
        for (key, value) in added {
            let key = key.map(|key| text::quoted(key) + ": ").unwrap_or_default();
            let Some(indent) = indent else {
                members.push(format!(" {key}{value}"));
                continue;
            };
            let mut pretty = Vec::new();
            let formatter = serde_json::ser::PrettyFormatter::with_indent(self.step.as_bytes());
            value.serialize(&mut serde_json::Serializer::with_formatter(&mut pretty, formatter))?;
            let member = format!("\n{key}{}", String::from_utf8(pretty)?);
            members.push(member.replace('\n', &[self.ending, indent].concat()));
        }
        Ok(members.join(","))
    }

    /// The index of the first token that starts at `offset` or later.
    fn token_at(&self, offset: usize) -> usize {
        self.tokens.partition_point(|token| token.range.start < offset)
    }

    fn comma_after(&self, offset: usize) -> Option<Range<usize>> {
        let next = self.tokens[self.token_at(offset)..].iter().find(|token| !is_comment(token))?;
        if let Token::Comma = next.token { Some(next.range.start..next.range.end) } else { None }
    }

    /// The offset past the comments that follow `offset` on its line.
    fn after_comments(&self, mut offset: usize) -> usize {
        for token in &self.tokens[self.token_at(offset)..] {
            if !is_comment(token) || self.text[offset..token.range.start].contains('\n') {
                break;
            }
            offset = token.range.end;
        }
        offset
    }

    fn indentation_at(&self, offset: usize) -> &'a str {
        indentation(&self.text[self.text[..offset].rfind('\n').map_or(0, |at| at + 1)..offset])
    }
}

fn is_comment(token: &TokenAndRange) -> bool {
    matches!(token.token, Token::CommentLine(_) | Token::CommentBlock(_))
}
