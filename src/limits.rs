//! The limits on what gstack reads. Past one, it refuses at once and names it. `docs/limits.md` states them all.

/// The YAML header of a page.
pub const HEADER_BYTES: usize = 64 << 10;
/// Any file of a pack.
pub const FILE_BYTES: u64 = 64 << 20;
/// A page whose links are checked, or a JSON file of cases. Parsing Markdown can take fifty times its size in memory.
pub const PAGE_BYTES: u64 = 4 << 20;
/// A file whose edit is compared, merged or collected.
pub const MERGE_BYTES: u64 = 1 << 20;
/// A config, a lock, or one of a plugin's JSON files.
pub const CONFIG_BYTES: u64 = 1 << 20;
/// A file that gstack owns a part of.
pub const SHARED_BYTES: u64 = 64 << 20;
/// A manifest, or another record that gstack keeps.
pub const STORED_BYTES: u64 = 1 << 30;
pub const PACK_FILES: usize = 500_000;
pub const FOLDER_DEPTH: usize = 32;
/// The hooks and MCP servers of one plugin together.
pub const PLUGIN_ENTRIES: usize = 1_000;
/// One hook or MCP server, as JSON with no spaces.
pub const ENTRY_BYTES: u64 = 64 << 10;
/// The entries of a marketplace that have the same folder. Each of them has all of that folder's items.
pub const PLUGINS_IN_A_FOLDER: usize = 1_000;
/// A glob, a hook's matcher, or a grader's regular expression.
pub const PATTERN_BYTES: u64 = 16 << 10;
/// The steps of one template.
pub const TEMPLATE_FUEL: u64 = 1_000_000;
/// The output of all the templates of a pack together.
pub const RENDERED_BYTES: u64 = 32 << 20;
/// A subagent's brief with its role and attachments, or a file of lessons.
pub const BRIEF_BYTES: u64 = 8 << 20;
/// An answer whose claims are checked, or a file that a grader reads.
pub const SYNTHESIS_BYTES: u64 = 1 << 20;
pub const TASK_BRIEF_BYTES: u64 = 1 << 20;
/// A row of the decision log, or what a person types for a task.
pub const ROW_BYTES: u64 = 64 << 10;
/// One line of a transcript.
pub const RECORD_BYTES: u64 = 32 << 20;
/// A session that a harness exports as one JSON document.
pub const EXPORT_BYTES: u64 = 256 << 20;
/// The title and the text of a lesson. These are GitHub's limits, so that a lesson fits any tracker.
pub const LESSON_TITLE_CHARACTERS: usize = 256;
pub const LESSON_CHARACTERS: usize = 60_000;
/// The findings of one rule in one skill. The rest are counted.
pub const FINDINGS: usize = 1_000;
/// The briefs in one call of `spawn`. A brief counts once for each member of a panel.
pub const BRIEFS: usize = 16;
/// All the instruction files that a subagent is sent.
pub const INSTRUCTIONS_BYTES: u64 = 64 << 10;
/// The files that one instruction file imports, at any depth.
pub const IMPORTS: usize = 1_000;
/// The diff of a task's change.
pub const DIFF_BYTES: u64 = 64 << 20;
/// A subagent's answer.
pub const ANSWER_BYTES: usize = 4 << 20;
/// One line that a backend prints.
pub const OUTPUT_LINE_BYTES: u64 = 8 << 20;

/// The parsers of JSON and TOML each have a limit of their own on nesting. Tests hold these numbers to theirs.
pub const JSON_DEPTH: usize = 127;
pub const JSON_WITH_COMMENTS_DEPTH: usize = 512;
pub const TOML_DEPTH: usize = 80;

/// Fails if `what`, of this many bytes, is past `limit`.
pub fn require(what: &str, bytes: usize, limit: u64) -> anyhow::Result<()> {
    anyhow::ensure!(bytes as u64 <= limit, "{what} is larger than the limit of {}", size(limit));
    Ok(())
}

/// Fails if a plugin has too many hooks and MCP servers.
pub fn require_entries(count: usize) -> anyhow::Result<()> {
    anyhow::ensure!(
        count <= PLUGIN_ENTRIES,
        "it passes the limit of {PLUGIN_ENTRIES} hooks and MCP servers in a plugin"
    );
    Ok(())
}

/// A parser's error as text. One about its limit on nesting gets the number, which the parser leaves out.
pub fn naming_depth(error: impl std::fmt::Display) -> String {
    let mut message = error.to_string();
    for (parsers_words, levels) in [
        ("recursion limit exceeded", JSON_DEPTH),
        ("Maximum nesting depth exceeded", JSON_WITH_COMMENTS_DEPTH),
        ("cannot recurse further; max recursion depth met", TOML_DEPTH),
    ] {
        message = message.replace(parsers_words, &format!("it is nested deeper than the limit of {levels} levels"));
    }
    message
}

/// A size as the docs state it, such as `64 MiB`.
pub fn size(bytes: u64) -> String {
    if bytes >= 1 << 30 {
        format!("{} GiB", bytes >> 30)
    } else if bytes >= 1 << 20 {
        format!("{} MiB", bytes >> 20)
    } else {
        format!("{} KiB", bytes >> 10)
    }
}
