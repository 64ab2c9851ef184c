#!/usr/bin/env node
// The `gstack` command of the npm package g-stack-cli. It starts the binary from this platform's package.
// `gstack doctor` knows this file by that package's name.

const { spawn } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const IS_WINDOWS = process.platform === "win32";
/** gstack's own exit code for a command that could not run. */
const FAILED = 2;

/**
 * @param {string} cause
 * @param {string} hint
 * @returns {never}
 */
function fail(cause, hint) {
  console.error(`error: ${cause}\nhint: ${hint}`);
  process.exit(FAILED);
}

/** @param {string} file */
function readManifest(file) {
  return JSON.parse(fs.readFileSync(file, "utf8"));
}

function findBinary() {
  const own = readManifest(path.join(__dirname, "package.json"));
  const platform = `${process.platform}-${process.arch}`;
  const name = `${own.name}-${platform}`;
  if (!(name in own.optionalDependencies)) {
    fail(`${own.name} has no binary for ${platform}`, "build gstack from its source, with `cargo install`");
  }
  const hint = `install ${name}-${own.version}.tgz together with ${own.name}, or install again with optional dependencies`;
  let manifest;
  try {
    manifest = require.resolve(`${name}/package.json`);
  } catch {
    fail(`the package ${name}, which holds the gstack binary, is not installed`, hint);
  }
  const { version } = readManifest(manifest);
  if (version !== own.version) {
    fail(`${own.name} is version ${own.version}, but ${name} is version ${version}`, hint);
  }
  const binary = path.join(path.dirname(manifest), "bin", IS_WINDOWS ? "gstack.exe" : "gstack");
  try {
    fs.accessSync(binary, fs.constants.X_OK);
  } catch {
    fail(`${binary} is missing, or may not be run`, hint);
  }
  return binary;
}

/**
 * Passes signals on to the binary, and ends as it does.
 * @param {string} binary
 * @param {string[]} args
 */
function runAsChild(binary, args) {
  /** @type {NodeJS.Signals[]} */
  const signals = IS_WINDOWS ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
  for (const signal of signals) {
    process.on(signal, () => {
      // A Windows console tells the child by itself, and `kill` would end it before it has cleaned up.
      if (!IS_WINDOWS) child.kill(signal);
    });
  }
  const child = spawn(binary, args, { stdio: "inherit" });
  child.on("error", (error) => fail(`cannot start ${binary}: ${error.message}`, "install the package again"));
  child.on("exit", (code, signal) => {
    process.exitCode = code ?? FAILED;
    if (signal) {
      process.removeAllListeners(signal);
      process.kill(process.pid, signal);
    }
  });
}

const binary = findBinary();
const args = process.argv.slice(2);
// From Node 22.15 the binary can take this process's place, so that even SIGKILL reaches it.
if (process.execve && !IS_WINDOWS) {
  process.execve(binary, [binary, ...args], process.env);
} else {
  runAsChild(binary, args);
}
