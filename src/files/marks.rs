//! What a Markdown file may hold that makes it worth reading again. Most files hold none of it, and are only copied.

use std::sync::LazyLock;

use memchr::memmem::Finder;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Marks {
    /// It has `../`, a path through a folder of skills, or a variable for a plugin's or a skill's folder.
    pub may_leave_its_folder: bool,
    /// It has something like `plugin:name`, or the name of a tool of a plugin's MCP server.
    pub may_name_an_item: bool,
    /// It has text that a model reads and a person does not see.
    pub smuggles_text: bool,
}

impl Marks {
    pub fn of(bytes: &[u8]) -> Self {
        let is_in_a_name = |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b':');
        static LEAVING: LazyLock<[Finder; 4]> =
            LazyLock::new(|| ["../", "CLAUDE_", "{baseDir}", "/skills/"].map(Finder::new));
        static PLUGINS_TOOL: LazyLock<Finder> = LazyLock::new(|| Finder::new("mcp__plugin_"));
        // The two direction overrides in UTF-8, and the start of every tag character.
        static SMUGGLING: LazyLock<[Finder; 3]> =
            LazyLock::new(|| [&b"\xe2\x80\xad"[..], b"\xe2\x80\xae", b"\xf3\xa0"].map(Finder::new));
        Self {
            may_leave_its_folder: LEAVING.iter().any(|mark| mark.find(bytes).is_some()),
            may_name_an_item: memchr::memchr_iter(b':', bytes)
                .any(|at| at > 0 && is_in_a_name(at - 1) && is_in_a_name(at + 1))
                || PLUGINS_TOOL.find(bytes).is_some(),
            smuggles_text: SMUGGLING.iter().any(|start| start.find(bytes).is_some())
                && smuggles_text(&String::from_utf8_lossy(bytes)),
        }
    }
}

/// A direction override, or a run of tag characters that is no flag's emoji.
fn smuggles_text(text: &str) -> bool {
    const BLACK_FLAG: char = '\u{1f3f4}';
    const LONGEST_FLAG: usize = 7;
    let (mut run, mut allowed) = (0, 1);
    for character in text.chars() {
        match character {
            '\u{202d}' | '\u{202e}' => return true,
            '\u{e0000}'..='\u{e007f}' => run += 1,
            BLACK_FLAG => (run, allowed) = (0, LONGEST_FLAG),
            _ => (run, allowed) = (0, 1),
        }
        if run > allowed {
            return true;
        }
    }
    false
}
