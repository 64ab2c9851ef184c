//! Packs of unusual shapes, each at one size and at ten times that size. A time is that of the slower form.

use std::process::Stdio;

use crate::corpus;
use crate::forms::{both_forms, copies};
use crate::measure::{Bench, GSTACK, race, settle, time, time_any_answer};

/// Writes a pack into `src`, and returns the flags that install it.
type Shape = fn(&Bench, usize) -> String;

const SHAPES: [(&str, usize, Shape); 10] = [
    ("MB in 4 files", 8, huge_files),
    ("tiny files", 1_000, tiny_files),
    ("skills 25 folders deep", 30, deep_folders),
    ("templated playbooks", 100, templates),
    ("playbooks that all lead to one another", 100, linked_playbooks),
    ("unlinked pages of a router", 300, unlinked_pages),
    ("links and anchors in a page", 3_000, long_page),
    ("broken links", 500, broken_links),
    ("packs", 30, many_packs),
    ("skills in a cached git pack", 100, git_pack),
];

pub fn run() {
    let bench = Bench::new();
    time(&mut bench.command("built", GSTACK, "build --harness claude-code --out ../copy"));
    let [install, version, copy] = race(21, |tool, round| {
        let project = format!("project-{tool}-{round}");
        time(&mut match tool {
            0 => bench.command(&project, GSTACK, "install --project --harness claude-code"),
            1 => bench.command(&project, GSTACK, "--version"),
            _ => bench.command(&project, "/bin/cp", "-r ../copy/skills skills"),
        })
    });
    println!("| Installing `g` | `gstack --version` | `cp -r` | Ratio to their sum |\n|--:|--:|--:|--:|");
    let ratio = install.ms / (version.ms + copy.ms);
    println!("| {:.1} ms | {:.1} ms | {:.1} ms | {ratio:.1}x |\n", install.ms, version.ms, copy.ms);

    println!(
        "| Pack | Install | No-op | `status` | `doctor` | `build` | `check` | Uninstall | Peak memory | `cp -r` | `rm -r` |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"
    );
    let mut kept = Vec::new();
    for (name, size, shape) in SHAPES {
        kept.extend([size, size * 10].map(|size| measure(&format!("{size} {name}"), size, shape)));
    }
}

fn measure(name: &str, size: usize, shape: Shape) -> Bench {
    let bench = Bench::new();
    let flags = shape(&bench, size);
    let (install, build) = (format!("install --project {flags}"), format!("build --project {flags}"));
    let in_each_project = |program: &str, line: &str| {
        settle();
        let forms = both_forms(1, |flag, copy| {
            let line = format!("{line} {}", if program == GSTACK { flag } else { "" });
            let mut command = bench.command(&format!("project-{copy}"), program, &line);
            if line.starts_with("doctor") { time_any_answer(&mut command) } else { time(command.stderr(Stdio::null())) }
        });
        forms.worse()
    };
    let lines = [&install, &install, "status --project", "doctor", &build, "check ../src"];
    let mut cells = Vec::from(lines.map(|line| in_each_project(GSTACK, line)));
    // Before anything is removed, or the copy would get pages of cache that the install had to ask the system for.
    let copying = in_each_project("/bin/cp", "-r ../src copy").ms;
    cells.push(in_each_project(GSTACK, "uninstall --project"));
    let removing = in_each_project("/bin/rm", "-r copy").ms;
    let times = cells.iter().map(|cell| format!("{:.0}", cell.ms)).collect::<Vec<_>>().join(" | ");
    let memory = cells.iter().map(|cell| cell.peak_mb).fold(0.0, f64::max);
    println!("| {name} | {times} | {memory:.0} MB | {copying:.0} | {removing:.0} |");
    bench
}

fn skill(bench: &Bench, folder: &str, name: &str) {
    bench.write(
        &format!("src/{folder}{name}/SKILL.md"),
        format!("---\nname: {name}\ndescription: Does one thing.\n---\n"),
    );
}

const PLAIN: &str = "--harness pi --pack ../src";

fn huge_files(bench: &Bench, megabytes: usize) -> String {
    use std::io::Write;
    skill(bench, "", "huge");
    let random = &mut fastrand::Rng::with_seed(1);
    let page: String = (0..250).map(|_| corpus::sentence(random) + "\n\n").collect();
    for name in ["a.json", "b.txt", "c.csv", "d.bin"] {
        let mut file = std::fs::File::create(bench.path("src/huge").join(name)).unwrap();
        (0..megabytes * 250_000 / page.len()).for_each(|_| file.write_all(page.as_bytes()).unwrap());
    }
    PLAIN.into()
}

fn tiny_files(bench: &Bench, files: usize) -> String {
    skill(bench, "", "tiny");
    (0..files).for_each(|number| bench.write(&format!("src/tiny/notes/{number}.md"), format!("Note {number}\n")));
    PLAIN.into()
}

fn deep_folders(bench: &Bench, skills: usize) -> String {
    for number in 0..skills {
        let folder = format!("{number}/{}", "in/".repeat(11));
        skill(bench, &folder, &format!("deep-{number}"));
        bench.write(&format!("src/{folder}deep-{number}/{}note.md", "down/".repeat(12)), "Note\n");
    }
    PLAIN.into()
}

fn router_without_budget(bench: &Bench) {
    time(bench.command("built", GSTACK, "init ../src --name acme").stderr(Stdio::null()));
    let config = std::fs::read_to_string(bench.path("src/pack.toml")).unwrap();
    bench.write("src/pack.toml", config + "\n[rules]\nover-budget = 'off'\n");
}

fn linked_playbooks(bench: &Bench, playbooks: usize) -> String {
    router_without_budget(bench);
    for number in 0..playbooks {
        let step = format!("1. `p{number}.on` Go on with [the next](p{}.md).", (number + 1) % playbooks);
        bench.write(&format!("src/playbooks/p{number}.md"), format!("---\ndescription: Does one thing.\n---\n{step}"));
    }
    PLAIN.into()
}

fn templates(bench: &Bench, playbooks: usize) -> String {
    router_without_budget(bench);
    for number in 0..playbooks {
        let steps = format!(
            "{{% for n in range(30) %}}1. `p{number}.s{{{{ n }}}}` {{{{ ask('about ' ~ pack.name) }}}}\n{{% endfor %}}"
        );
        bench.write(&format!("src/playbooks/p{number}.md"), format!("---\ndescription: Does one thing.\n---\n{steps}"));
    }
    PLAIN.into()
}

fn unlinked_pages(bench: &Bench, pages: usize) -> String {
    time(bench.command("built", GSTACK, "init ../src --name acme").stderr(Stdio::null()));
    (0..pages).for_each(|number| bench.write(&format!("src/notes/{number}.md"), "See [the rest](.).\n"));
    PLAIN.into()
}

fn long_page(bench: &Bench, links: usize) -> String {
    skill(bench, "", "long");
    let part =
        |number| format!("## Part {number}\n\nRun `scripts/run.sh`, then go [back](page.md#part-{}).\n\n", number / 2);
    bench.write("src/long/page.md", (0..links).map(part).collect::<String>());
    bench.write("src/long/scripts/run.sh", "");
    PLAIN.into()
}

fn broken_links(bench: &Bench, links: usize) -> String {
    skill(bench, "", "broken");
    for number in 0..links {
        bench.write(&format!("src/broken/notes/{number}.md"), format!("See [it](gone-{number}.md) and [this](#a).\n"));
    }
    PLAIN.into()
}

fn many_packs(bench: &Bench, packs: usize) -> String {
    (0..packs).for_each(|number| skill(bench, "", &format!("pack-{number}")));
    (0..packs).fold("--harness pi".into(), |flags, number| format!("{flags} --pack ../src/pack-{number}"))
}

fn git_pack(bench: &Bench, skills: usize) -> String {
    corpus::write(&bench.path("src"), skills);
    bench.commit("src");
    let flags = format!("--harness pi --pack file://{}", bench.path("src").display());
    time(bench.command("first", GSTACK, &format!("install --project {flags}")).stderr(Stdio::null()));
    for copy in 0..copies(1) {
        bench.write(&format!("project-{copy}/g-stack.lock"), std::fs::read(bench.path("first/g-stack.lock")).unwrap());
    }
    flags
}
