//! Finds the links in Markdown, by CommonMark's rules.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

use super::Header;
use crate::files;

pub fn is_markdown(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("md"))
}

#[derive(Debug)]
pub struct Link {
    pub target: String,
    /// Where the target is written.
    pub span: Range<usize>,
}

/// What one pass over a file's body finds. Ranges point into the whole file.
#[derive(Debug, Default)]
pub struct Outline {
    pub links: Vec<Link>,
    /// Code spans, without their backticks.
    pub code_spans: Vec<Range<usize>>,
    code_blocks: Vec<Range<usize>>,
    /// The code blocks that hold commands.
    pub shell_blocks: Vec<Range<usize>>,
    pub headings: Vec<Heading>,
    /// The numbered items that no other list holds.
    pub steps: Vec<Range<usize>>,
}

#[derive(Debug)]
pub struct Heading {
    pub level: usize,
    pub text: String,
    pub span: Range<usize>,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let start = Header::body_start(text);
        let within = |range: Range<usize>, part: &str| match text[range.clone()].rfind(part) {
            Some(at) if !part.is_empty() => range.start + at..range.start + at + part.len(),
            _ => range,
        };
        let shifted = |range: &Range<usize>| start + range.start..start + range.end;
        let link = |target: &str, range| Link { target: target.into(), span: within(range, target) };

        let parser =
            Parser::new_ext(&text[start..], Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES).into_offset_iter();
        let mut outline = Self::default();
        let definitions = parser.reference_definitions().iter();
        outline.links.extend(definitions.map(|(_, definition)| link(&definition.dest, shifted(&definition.span))));
        let mut lists = Vec::new();
        for (event, range) in parser {
            let range = shifted(&range);
            if let (Some(heading), Event::Text(words) | Event::Code(words)) = (outline.headings.last_mut(), &event)
                && range.start < heading.span.end
            {
                heading.text.push_str(words);
            }
            match event {
                Event::Start(
                    Tag::Link { link_type: LinkType::Inline, dest_url, .. }
                    | Tag::Image { link_type: LinkType::Inline, dest_url, .. },
                ) => {
                    outline.links.push(link(&dest_url, range));
                }
                Event::Start(Tag::Heading { level, .. }) => {
                    outline.headings.push(Heading { level: level as usize, text: String::new(), span: range })
                }
                Event::Start(Tag::List(first_number)) => lists.push(first_number.is_some()),
                Event::End(pulldown_cmark::TagEnd::List(_)) => drop(lists.pop()),
                Event::Start(Tag::Item) if lists == [true] => outline.steps.push(range),
                Event::Start(Tag::CodeBlock(kind)) => {
                    if matches!(kind, CodeBlockKind::Fenced(language) if ["sh", "bash", "shell", "zsh", "console"].contains(&&*language))
                    {
                        outline.shell_blocks.push(range.clone());
                    }
                    outline.code_blocks.push(range);
                }
                Event::Code(code) => outline.code_spans.push(within(range, &code)),
                _ => {}
            }
        }
        outline.links.sort_by_key(|link| link.span.start);
        outline
    }

    pub fn is_in_span(&self, offset: usize) -> bool {
        is_in_any(&self.code_spans, offset)
    }

    pub fn is_in_code(&self, offset: usize) -> bool {
        self.is_in_span(offset) || is_in_any(&self.code_blocks, offset)
    }
}

fn is_in_any(sorted: &[Range<usize>], offset: usize) -> bool {
    sorted.get(sorted.partition_point(|range| range.end <= offset)).is_some_and(|range| range.contains(&offset))
}

impl Link {
    /// The decoded path and anchor of a link to a file by a relative path. The path is empty for the same file.
    pub fn relative(&self) -> Option<(String, Option<String>)> {
        let has_scheme = self.target.split_once(':').is_some_and(|(scheme, _)| !scheme.contains(['/', '#']));
        if has_scheme || self.target.starts_with(['/', '~']) {
            return None;
        }
        let decode = |part: &str| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned();
        let (path, anchor) =
            self.target.split_once('#').map_or((&*self.target, None), |(path, anchor)| (path, Some(anchor)));
        Some((decode(path.split('?').next().unwrap_or(path)), anchor.map(decode)))
    }
}

/// Where `target` leads from `folder`, or `None` if that is above the root.
pub fn follow(folder: &str, target: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}

/// The path that leads from the file `from` to the file `to`.
pub fn path_between(from: &str, to: &str) -> String {
    files::between(files::split(from).0.into(), to.into()).map_or_else(|| to.into(), String::from)
}

/// The same as a link's target. Letters stay as they are, since a model opens what it reads.
pub fn link_between(from: &str, to: &str) -> String {
    let breaks_a_link = |c: char| c.is_ascii_control() || " ()#%".contains(c);
    let encode =
        |c: char| if breaks_a_link(c) { percent_encoding::percent_encode_byte(c as u8).into() } else { c.to_string() };
    path_between(from, to).chars().map(encode).collect()
}
