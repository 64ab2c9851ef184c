//! The table in `docs/limits.md` is made from the limits in the code.

use g_stack::limits::*;

use crate::formats::assert_generated;
use crate::support::repository;

/// Such as `500,000`.
fn number(number: impl ToString) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(|group| str::from_utf8(group).unwrap()).collect();
    groups.join(",")
}

/// A limit that is written out here belongs to a library or to one command.
fn rows() -> Vec<(&'static str, &'static str, String)> {
    let levels = |depth: usize| format!("{depth} levels deep");
    vec![
        ("Packs", "A file", size(FILE_BYTES)),
        ("", "The files of a pack", format!("{}, and {FOLDER_DEPTH} folders deep", number(PACK_FILES))),
        (
            "",
            "The header of a skill, command, subagent or rule",
            format!("{}, 32 levels deep, and no YAML aliases", size(HEADER_BYTES as u64)),
        ),
        (
            "",
            "A plugin's or marketplace's manifest, `.mcp.json` or `hooks.json`",
            format!("{}, and {}", size(CONFIG_BYTES), levels(JSON_DEPTH)),
        ),
        (
            "",
            "The hooks and MCP servers of one plugin",
            format!("{}, of {} each", number(PLUGIN_ENTRIES), size(ENTRY_BYTES)),
        ),
        ("", "A marketplace's plugins that share one folder", number(PLUGINS_IN_A_FOLDER)),
        ("", "A glob that selects files or items, or a hook's matcher", size(PATTERN_BYTES)),
        ("", "The globs of one list, once compiled", "10 MiB".into()),
        ("", "The rules that an ignore file has for a pack", size(CONFIG_BYTES)),
        ("", "A template", format!("{} steps", number(TEMPLATE_FUEL))),
        ("", "The output of all of a pack's templates", size(RENDERED_BYTES)),
        (
            "Installing",
            "A config, `pack.toml`, an adapter or a lock",
            format!("{}, and {}", size(CONFIG_BYTES), levels(TOML_DEPTH)),
        ),
        (
            "",
            "A file that gstack shares with you, such as a harness's settings or `AGENTS.md`",
            format!("{}; JSON {}, and TOML {TOML_DEPTH}", size(SHARED_BYTES), levels(JSON_WITH_COMMENTS_DEPTH)),
        ),
        (
            "",
            "gstack's record of an install or an import",
            format!("{}, and {}", size(STORED_BYTES), levels(JSON_DEPTH)),
        ),
        ("", "A file whose edit is shown, merged or collected", size(MERGE_BYTES)),
        ("", "A patch, or a page that `import` reads", size(FILE_BYTES)),
        ("Checking", "A page whose links are checked. A larger one gets a warning", size(PAGE_BYTES)),
        ("", "The findings of one rule in one skill. The rest are counted", number(FINDINGS)),
        (
            "",
            "The findings in a report for SARIF or GitHub. Errors come first",
            number(g_stack::check::report::MOST_RESULTS),
        ),
        ("Testing", "A JSON file of cases", format!("{}, and {}", size(PAGE_BYTES), levels(JSON_WITH_COMMENTS_DEPTH))),
        ("", "A case's `case.yaml`, prompt or grader", size(CONFIG_BYTES)),
        ("", "A grader's regular expression or glob", size(PATTERN_BYTES)),
        ("", "A file that a grader reads", size(SYNTHESIS_BYTES)),
        ("", "The runs of one case in one harness", number(g_stack::testing::evals::MOST_RUNS)),
        ("Subagents", "The briefs in one call, times the members of a panel", number(BRIEFS)),
        ("", "A brief with its role and attachments", size(BRIEF_BYTES)),
        (
            "",
            "The instruction files that a subagent is sent. Further ones are named for it to read",
            size(INSTRUCTIONS_BYTES),
        ),
        ("", "An answer", size(ANSWER_BYTES as u64)),
        ("", "A line that a backend prints", size(OUTPUT_LINE_BYTES)),
        ("", "A timeout", "24 hours".into()),
        ("", "Subagents inside subagents", "2 deep".into()),
        (
            "",
            "A harness's settings file",
            format!("{} in the project, and {} in your home folder", size(CONFIG_BYTES), size(FILE_BYTES)),
        ),
        (
            "",
            "With gemini, an instruction file and its imports",
            format!("{} files, of {} each", number(IMPORTS), size(PAGE_BYTES)),
        ),
        ("Reflection", "A line of a transcript. A longer one is skipped", size(RECORD_BYTES)),
        ("", "A session of opencode", size(EXPORT_BYTES)),
        ("", "A row of the decision log", size(ROW_BYTES)),
        ("", "An answer whose claims are checked", size(SYNTHESIS_BYTES)),
        ("", "A file of lessons", size(BRIEF_BYTES)),
        (
            "",
            "A lesson",
            format!("{} characters, and {LESSON_TITLE_CHARACTERS} in its title", number(LESSON_CHARACTERS)),
        ),
        ("Tasks", "A title", "500 characters".into()),
        ("", "A brief", size(TASK_BRIEF_BYTES)),
        ("", "Your answer to a question, or your request for changes with its comments", size(ROW_BYTES)),
        ("", "A worker's report. A larger one fails its step", size(ANSWER_BYTES as u64)),
        (
            "",
            "A worker's question, or one entry of the timeline. It is cut, but `task show --json` has a report whole",
            size(ROW_BYTES),
        ),
        ("", "The diff that a reviewer is sent. It reads the rest in the workspace", "400,000 bytes".into()),
        (
            "",
            "The diff that you are shown. Read a larger change in the workspace; `task apply` still works",
            size(DIFF_BYTES),
        ),
        ("", "One file of a change that you apply", size(STORED_BYTES)),
        (
            "",
            "Spec links. Past this they are dropped with a notice",
            format!("{}, 100 links, 8 quotes for a file, and 80 lines in a quote", size(ROW_BYTES)),
        ),
        ("", "A call of `openspec`. Past this the task is stuck", "1 minute, and 8 MiB of output".into()),
        ("", "Markdown on the board. What lies deeper is shown flat", levels(24)),
    ]
}

#[test]
fn the_page_has_the_limits_of_the_code() {
    let mut table = String::from("| Area | What | Limit |\n|---|---|---|\n");
    for (area, what, limit) in rows() {
        table += &format!("| {area} | {what} | {limit} |\n");
    }
    let page = std::fs::read_to_string(repository().join("docs/limits.md")).unwrap();
    let (start, end) = (page.find("| Area |").unwrap(), page.rfind("|\n").unwrap() + "|\n".len());
    assert_generated("docs/limits.md", &[&page[..start], &table, &page[end..]].concat());
}

#[test]
fn every_limit_has_a_row() {
    let declarations = include_str!("../../src/limits.rs").split("pub const ").skip(1);
    for name in declarations.filter_map(|declaration| declaration.split(':').next()) {
        assert!(include_str!("limits_page.rs").contains(name), "give {name} a row in tests/cli/limits_page.rs");
    }
}
