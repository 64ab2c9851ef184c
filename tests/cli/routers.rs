//! Router packs, `g` among them.

use crate::support::{Run, Sandbox, role_text};

fn build_with(path: &str, text: &str) -> (Sandbox, Run) {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write(&format!("pack/{path}"), text);
    let run = sandbox.run("build --harness pi --pack pack --out out");
    (sandbox, run)
}

fn playbook(body: &str) -> String {
    format!("---\ndescription: try it\n---\n{body}\n")
}

#[test]
fn g_is_one_small_skill_whose_playbooks_are_the_same_in_every_harness() {
    let sandbox = Sandbox::new();
    sandbox.run("install --user --harness claude-code,pi").ok();
    sandbox.run("install --project --harness claude-code,pi").ok();
    let mut rests = Vec::new();
    for root in ["~/.claude", "~/.pi/agent", ".claude", ".pi"] {
        let mut files = sandbox.files(&format!("{root}/skills"));
        let router = String::from_utf8(files.remove("g/SKILL.md").unwrap()).unwrap();
        assert!(router.len() <= 3072, "{}", router.len());
        assert_eq!(router.contains("follow that copy instead"), root.starts_with('~'));
        for name in ["explain", "investigate", "build"] {
            assert!(router.contains(&format!("playbooks/{name}.md")));
        }
        for path in files.keys() {
            assert!(path.starts_with("g/"), "{path}");
            assert!(!path.to_lowercase().ends_with("skill.md"), "{path}");
        }
        assert!(files.contains_key("g/harnesses/pi.md"));
        assert!(files.contains_key("g/harnesses/claude-code.md"));
        rests.push(files);
    }
    assert!(rests.iter().all(|rest| *rest == rests[0]));
    for cost in sandbox.run("check g --strict --json").ok().json()["cost"].as_array().unwrap() {
        assert!((1..=300).contains(&cost["everyTurn"]["bytes"].as_u64().unwrap()));
    }
}

#[test]
fn inner_skills_get_another_name_and_links_follow() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.skill("pack/skills/how", "Back to [the router](../../router.md).");
    let body = "[a](../skills/how/SKILL.md#top) [b][r] `skills/how/SKILL.md` `SKILL.md`\n\n[r]: ../skills/how/SKILL.md\n\n```\n[c](../skills/how/SKILL.md)\n```";
    sandbox.write("pack/playbooks/try.md", playbook(body));
    sandbox.run("build --harness pi --pack pack --out out").ok();
    assert_eq!(sandbox.read("out/skills/acme/playbooks/try.md"), playbook(&body.replacen("how/SKILL", "how/GUIDE", 3)));
    assert!(sandbox.read("out/skills/acme/skills/how/GUIDE.md").contains("(../../SKILL.md)"));
}

#[test]
fn a_path_that_a_model_is_to_open_keeps_its_letters() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("pack/skills/é b/SKILL.md", crate::support::skill_text("b", ""));
    sandbox.write("pack/playbooks/发布 2.md", playbook("`../skills/é b/SKILL.md` [b](../skills/é%20b/SKILL.md)"));
    sandbox.run("build --harness pi --pack pack --out out").ok();
    assert!(sandbox.read("out/skills/acme/SKILL.md").contains("`playbooks/发布 2.md`"));
    let links = "`../skills/é b/GUIDE.md` [b](../skills/é%20b/GUIDE.md)";
    assert!(sandbox.read("out/skills/acme/playbooks/发布 2.md").contains(links));
}

#[test]
fn verbs_stay_abstract_and_templates_see_the_harness_and_vars() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("pack");
    sandbox.write("~/.config/g-stack/config.toml", "[vars]\ntest = \"make <&> {{ x }}\"\n");
    let body = "{{ spawn(\"scout\") }} {{ todo }} {{ ask(\"which?\") }} {{ harness.name }} {{ harness.capabilities.todo }} {{ vars.test }}";
    sandbox.write("pack/playbooks/try.md", playbook(body));
    sandbox.run("build --harness pi --pack pack --out out").ok();
    let rendered = "**spawn** [scout](../roles/scout.md) **todo** **ask** which? pi false make <&> {{ x }}";
    assert_eq!(sandbox.read("out/skills/acme/playbooks/try.md"), playbook(rendered));
}

#[test]
fn what_is_unknown_is_a_compile_error_with_its_line() {
    for (body, message) in [
        ("{{ spwan(\"scout\") }}", "did you mean `spawn`"),
        ("{{ spawn(\"scuot\") }}", "did you mean `scout`"),
        ("{{ vars.missing }}", "vars.missing"),
        ("${{ matrix.os }}", "{% raw %}"),
        ("${{ harness.name }}", "{% raw %}"),
        ("{{ .Name }}", "{% raw %}"),
    ] {
        let (sandbox, run) = build_with("playbooks/try.md", &playbook(body));
        run.exits(2).says(message).says("pack/playbooks/try.md:4:");
        assert!(!sandbox.exists("out"));
    }
}

#[test]
fn shell_text_survives_and_only_opted_in_files_are_templates() {
    let (sandbox, run) =
        build_with("playbooks/try.md", &playbook("${#a[@]} and {#id} #} {% raw %}${{ sha }}{% endraw %}."));
    run.ok();
    assert_eq!(sandbox.read("out/skills/acme/playbooks/try.md"), playbook("${#a[@]} and {#id} #} ${{ sha }}."));
    for path in ["notes.md", "roles/other.md"] {
        let text = role_text("other") + "{{ x }} {% y %}\r\n";
        let (sandbox, run) = build_with(path, &text);
        run.ok();
        assert_eq!(sandbox.read(&format!("out/skills/acme/{path}")), text);
    }
}

#[test]
fn a_pack_saved_on_windows_renders_the_same() {
    let build = |save: fn(String) -> String| {
        let sandbox = Sandbox::new();
        sandbox.router_pack("pack");
        for path in ["pack/pack.toml", "pack/router.md", "pack/playbooks/ship.md"] {
            sandbox.write(path, save(sandbox.read(path)));
        }
        sandbox.run("build --harness pi --pack pack --json").ok().json()["hash"].clone()
    };
    assert_eq!(build(|text| text), build(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))));
}

#[test]
fn the_routers_header_is_always_quoted_and_keeps_unknown_keys() {
    let (sandbox, run) =
        build_with("router.md", "---\ndescription: Two modes: fast and slow\nlicense: MIT\n---\nGo.\n");
    run.ok();
    assert!(
        sandbox
            .read("out/skills/acme/SKILL.md")
            .starts_with("---\nname: \"acme\"\ndescription: \"Two modes: fast and slow\"\nlicense: \"MIT\"\n---\n")
    );
}

#[test]
fn a_playbook_needs_a_description_to_be_routed_to() {
    build_with("playbooks/try.md", "1. `try.go` Go.\n").1.exits(2).says("no `description`");
}

#[test]
fn additions_join_g_or_replace_their_namesake() {
    let sandbox = Sandbox::new();
    sandbox.write(".g-stack/content/playbooks/release.md", playbook("1. `release.look` {{ spawn(\"explorer\") }}"));
    sandbox.write(".g-stack/content/roles/explorer.md", role_text("explorer"));
    sandbox.run("install --project --harness pi").ok();
    assert!(sandbox.read(".pi/skills/g/SKILL.md").contains("`playbooks/release.md`: try it"));
    assert_eq!(sandbox.read(".pi/skills/g/roles/explorer.md"), role_text("explorer"));
}

#[test]
fn only_what_is_named_is_a_template_and_only_what_is_shipped_has_to_be_usable() {
    let sandbox = Sandbox::new();
    sandbox.run("init acme").ok();
    sandbox.write("acme/pack.toml", "name = 'acme'\nrouter = 'router.md'\nskip = ['dev']\ntemplates = ['**/SKILL.md']");
    sandbox.skill("acme/skills/a", "{{ 1 + 1 }}");
    sandbox.write("acme/skills/a/run.sh", "{{ 2 + 2 }}");
    sandbox.write("acme/dev/note", "");
    for link in ["acme/.#router.md", "acme/dev/gone"] {
        sandbox.link(link, "nowhere");
    }
    sandbox.run("install --project --harness pi --pack acme").ok();
    assert!(sandbox.read(".pi/skills/acme/skills/a/GUIDE.md").ends_with("2\n"));
    assert_eq!(sandbox.read(".pi/skills/acme/skills/a/run.sh"), "{{ 2 + 2 }}");
}

#[test]
fn a_line_of_nothing_but_tags_vanishes_and_every_other_line_keeps_its_ending() {
    let sandbox = Sandbox::new();
    sandbox.router_pack("acme");
    for (template, rendered) in [
        ("1. A{% if true %} b{% endif %}\n2. C\n", "1. A b\n2. C\n"),
        ("1. A{% if false %} b{% endif %}\r\n2. C\r\n", "1. A\n2. C\n"),
        ("A\n  {% if true %}  \nB\n{% endif %} <!--# c #--> {% if true %}\r\nC\n{% endif %}\nD\n", "A\nB\nC\nD\n"),
        ("A <!--# why #-->\n<!--# why\nnot #-->\nB\n", "A \nB\n"),
        ("{% raw %}\n{% if a %}\n{% endraw %}\nB {% raw %}{{ b }}{% endraw %}\nC\n", "{% if a %}\nB {{ b }}\nC\n"),
        ("{{ 'A' }}{% if true %}\nB{% endif -%}\nC\n", "A\nBC\n"),
    ] {
        let header = "---\ndescription: A.\n---\n";
        sandbox.write("acme/playbooks/a.md", format!("{header}{template}"));
        sandbox.run("install --project --harness pi --pack acme").ok();
        assert_eq!(sandbox.read(".pi/skills/acme/playbooks/a.md"), format!("{header}{rendered}"), "{template:?}");
    }
}

#[test]
fn a_skipped_folder_is_skipped_from_wherever_check_runs() {
    let sandbox = Sandbox::new();
    sandbox.run("init acme").ok();
    sandbox.write("acme/pack.toml", sandbox.read("acme/pack.toml") + "skip = ['drafts']\n");
    sandbox.link("acme/drafts/deep/dead.md", "nowhere");
    for folder in ["", "acme", "acme/drafts", "acme/drafts/deep"] {
        let mut check = sandbox.command("check --strict");
        crate::support::Runnable::run(check.arg(sandbox.path("acme")).current_dir(sandbox.path(folder))).ok();
    }
}
