//! `gstack models`

use serde_json::json;

use crate::snapshots::Session;
use crate::support::Sandbox;

const USER: &str = "~/.config/g-stack/config.toml";

fn get(sandbox: &Sandbox) -> String {
    sandbox.run("models get explorer").ok().stdout
}

#[test]
fn with_no_config_the_first_backend_on_path_runs_its_default_model() {
    let sandbox = Sandbox::new();
    assert_eq!(get(&sandbox), "pi default\n");
    for backend in ["gemini", "opencode", "codex", "claude", "pi"] {
        sandbox.fake(backend, "exit 9");
        assert_eq!(sandbox.run_unchanging("models get explorer", 0).stdout, format!("{backend} default\n"));
    }
}

#[test]
fn later_layers_win_and_a_new_backend_resets_the_model() {
    let sandbox = Sandbox::new();
    for (file, text, expected) in [
        (USER, "[roles.default]\nbackend = \"claude\"\nmodel = \"opus\"", ["claude", "opus", "anthropic", "user"]),
        (
            USER,
            "[roles.default]\nbackend = \"Claude\"\n[roles.Explorer]\nmodel = \"haiku\"",
            ["claude", "haiku", "anthropic", "user"],
        ),
        ("g-stack.toml", "[roles.explorer]\nbackend = \"claude\"", ["claude", "haiku", "anthropic", "project"]),
        ("g-stack.toml", "[roles.default]\nbackend = \"codex\"", ["codex", "default", "openai", "project"]),
        (
            "g-stack.local.toml",
            "[roles.explorer]\nbackend = \"pi\"\nmodel = \"openai/gemini-3\"",
            ["pi", "openai/gemini-3", "google", "local"],
        ),
    ] {
        sandbox.write(file, text);
        let choice = sandbox.run("models get explorer --json").ok().json();
        assert_eq!(["backend", "model", "family", "source"].map(|key| &choice[key]), expected);
    }
    let mut session = Session::of(sandbox);
    session.run("models list");
    session.run("models set explorer --backend claude --dry-run");
    session.run("models set critic --panel pi,codex:gpt-5 --project");
    session.run("models set critic --model x");
    session.run("models get critc roles/judge.md");
    session.sandbox.write("g-stack.toml", "[roles.Judge]\nmodel = 'a'\n[roles.judge]\nmodel = 'b'");
    session.run("models get judge");
    session.check("models");
}

#[test]
fn only_claudes_default_and_aliases_are_native_in_claude_code() {
    let sandbox = Sandbox::new();
    for (table, via) in [
        ("", "native"),
        ("backend = \"claude\"\nmodel = \"sonnet\"", "native"),
        ("backend = \"claude\"\nmodel = \"claude-sonnet-4-5\"", "gstack"),
        ("backend = \"claude\"\nnative = false", "gstack"),
        ("backend = \"pi\"", "gstack"),
    ] {
        sandbox.write(USER, format!("[roles.explorer]\n{table}"));
        let via_in = |harness| {
            sandbox.run(&format!("models get roles/explorer.md --json --harness {harness}")).ok().json()["via"].clone()
        };
        assert_eq!(json!([via_in("claude-code"), via_in("pi")]), json!([via, "gstack"]), "{table}");
    }
}

#[test]
fn a_bad_config_names_the_file_line_and_field() {
    let sandbox = Sandbox::new();
    for (line, field) in [
        ("backend = \"gpt\"", "roles.explorer.backend"),
        ("model = \"--yolo\"", "roles.explorer.model"),
        ("timeout = -5", "roles.explorer.timeout"),
        ("modle = \"x\"", "unknown field `modle`"),
    ] {
        sandbox.write("g-stack.toml", format!("# ours\n[roles.explorer]\n{line}\n"));
        for command in
            ["models get explorer", "models set explorer --model x --project", "spawn --role explorer --text x"]
        {
            sandbox.run_unchanging(command, 2).says("g-stack.toml:3:").says(field);
        }
    }
}

#[test]
fn set_changes_only_the_values_that_it_is_given() {
    let sandbox = Sandbox::new();
    for (before, flags, after) in [
        ("", "--backend pi --model a/b", "[roles.explorer]\nbackend = \"pi\"\nmodel = \"a/b\"\n"),
        ("# mine\n", "--model x", "# mine\n\n[roles.explorer]\nmodel = \"x\"\n"),
        (
            "\u{feff}# top\r\n[roles.explorer] # fast\r\nmodel  = 'x' # cheap\r\n\r\n[vars]\r\na = 1\r\n",
            "--model y",
            "\u{feff}# top\r\n[roles.explorer] # fast\r\nmodel  = \"y\" # cheap\r\n\r\n[vars]\r\na = 1\r\n",
        ),
        (
            "[roles.explorer]\nbackend = \"pi\"\nmodel = \"a/b\"\n",
            "--backend codex",
            "[roles.explorer]\nbackend = \"codex\"\nmodel = \"default\"\n",
        ),
        (
            "roles = { judge = { model = \"x\" } }\n",
            "--model y",
            "roles = { judge = { model = \"x\" } , explorer = { model = \"y\" } }\n",
        ),
        (
            "[roles.explorer]\n# Why pi.\nbackend = 'pi' # fast\nmodel = 'a#b' # cheap\ntimeout = 5 # short\n",
            "--panel codex",
            "[roles.explorer]\ntimeout = 5 # short\n# Why pi.\n# fast\n# cheap\npanel = [{ backend = \"codex\" }]\n",
        ),
        (
            "[roles.explorer]\r\npanel = [ # two\r\n  { backend = 'pi' }, # first\r\n  # { backend = 'gemini' },\r\n] # end\r\n",
            "--backend codex",
            "[roles.explorer]\r\n# two\r\n# first\r\n# { backend = 'gemini' },\r\n# end\r\nbackend = \"codex\"\r\n",
        ),
        (
            "# One voice.\n[[roles.explorer.panel]]\nbackend = 'pi' # mine\n",
            "--panel codex",
            "[roles.explorer]\n# One voice.\n# mine\npanel = [{ backend = \"codex\" }]\n",
        ),
        (
            "# Mine.\nroles.explorer.backend = 'pi' # fast\n",
            "--panel codex",
            "# Mine.\n# fast\nroles.explorer.panel = [{ backend = \"codex\" }]\n",
        ),
    ] {
        sandbox.write(USER, before);
        let foreseen = sandbox.run_unchanging(&format!("models set explorer {flags} --dry-run"), 0).stdout;
        assert_eq!(sandbox.run(&format!("models set explorer {flags}")).ok().stdout, foreseen);
        assert_eq!(sandbox.read(USER), after);
    }
}

#[test]
fn set_keeps_a_linked_config_linked_and_says_when_it_is_overruled() {
    let sandbox = Sandbox::new();
    sandbox.write("~/dotfiles/config.toml", "");
    sandbox.link(USER, sandbox.path("~/dotfiles/config.toml"));
    sandbox.run("models set default --backend codex --project").ok();
    sandbox.run("models set explorer --backend gemini").ok().says("the project config wins");
    assert_eq!(sandbox.read("~/dotfiles/config.toml"), "[roles.explorer]\nbackend = \"gemini\"\n");
    sandbox.run("models set explorer --backend gemini --local").ok();
    assert_eq!(get(&sandbox), "gemini default\n");
}
