// Written by gstack. Runs a hook's script in `sh`, which on Windows is the one that comes with Git.
import { spawn, spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, isAbsolute, join } from "node:path";

/**
 * How a script ended. It has no code if it was stopped, or if it never started.
 * @typedef {{ code: number | null, stdout: string, stderr: string, neverStarted?: boolean }} Exit
 */

const IS_WINDOWS = process.platform === "win32";
const LONGEST_TIMER = 2 ** 31 - 1;
/** How long output may go on after a script has ended. A child that it left behind can hold the pipes for ever. */
const DRAIN_MS = 200;

/** @type {(why: string) => Exit} */
const neverStarted = (why) => ({ code: null, stdout: "", stderr: why, neverStarted: true });

/** @type {(script: string, options: { input: string, cwd: string, seconds: number }) => Promise<Exit>} */
export async function runScript(script, { input, cwd, seconds }) {
  if (!existsSync(script)) return neverStarted(`${script} is missing`);
  const shell = IS_WINDOWS ? shellOnWindows() : "sh";
  if (!shell) return neverStarted("it needs Git Bash. Install Git for Windows, with `git` on PATH.");
  // The script finds its plugin by the slashes in its own path.
  const path = IS_WINDOWS ? script.replaceAll("\\", "/") : script;

  return new Promise((resolve) => {
    const child = spawn(shell, [path], { cwd, detached: !IS_WINDOWS, windowsHide: true });
    const output = { stdout: "", stderr: "" };
    /** @type {(exit: Exit) => void} */
    const finish = (exit) => {
      clearTimeout(timer);
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
      resolve(exit);
    };
    const timeOut = () => {
      finish({ code: null, stdout: "", stderr: `it took more than ${seconds} s` });
      stopWithChildren(child);
    };
    let timer = setTimeout(timeOut, Math.min(seconds * 1000, LONGEST_TIMER));
    child.stdout.setEncoding("utf8").on("data", (chunk) => {
      output.stdout += chunk;
      if (goesToBackground(output.stdout)) {
        child.unref();
        finish({ code: 0, stdout: "", stderr: "" });
      }
    });
    child.stderr.setEncoding("utf8").on("data", (chunk) => {
      output.stderr += chunk;
    });
    child.on("error", (error) => finish(neverStarted(error.message)));
    child.on("close", (code) => finish({ code, ...output }));
    child.on("exit", (code) => {
      clearTimeout(timer);
      // The harness may have been busy for that long, so the pipes get one more turn.
      timer = setTimeout(() => setImmediate(() => finish({ code, ...output })), DRAIN_MS);
    });
    // A hook need not read its input.
    child.stdin.on("error", () => {}).end(input);
  });
}

/**
 * Git's installer puts only `cmd\git.exe` on PATH. The `bin\sh.exe` beside it adds Git's own `bash`, `grep` and so on.
 * The whole path is needed, since Windows would look for a bare name in the project first.
 * @type {() => string | undefined}
 */
function shellOnWindows() {
  const folders = (process.env.PATH ?? "").replaceAll('"', "").split(delimiter).filter(isAbsolute);
  const withGit = folders.filter((folder) => existsSync(join(folder, "git.exe")));
  const candidates = [
    ...withGit.map((folder) => join(folder, "../bin/sh.exe")),
    ...folders.map((folder) => join(folder, "sh.exe")),
  ];
  return candidates.find((path) => existsSync(path));
}

/** @type {(child: import("node:child_process").ChildProcess) => void} */
function stopWithChildren(child) {
  if (!child.pid) return;
  if (IS_WINDOWS) {
    const taskkill = join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    spawnSync(taskkill, ["/pid", String(child.pid), "/t", "/f"], { stdio: "ignore", windowsHide: true });
  } else {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // The group has just ended by itself.
    }
  }
  child.kill("SIGKILL");
}

/** @type {(stdout: string) => boolean} A hook can say in its first line that nothing should wait for it. */
function goesToBackground(stdout) {
  return /^\s*\{\s*"async"\s*:\s*true\b[^\n]*\n/.test(stdout);
}
