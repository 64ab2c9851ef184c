// Written by gstack. Tells what a read-only subagent's tools may reach, from the reach.json beside this file.
import { readFileSync, realpathSync, statSync } from "node:fs";
import { dirname, join, parse, resolve, sep } from "node:path";

/** @type {{ folder: string, readable: string[], private: string[] }} */
const REACH = JSON.parse(readFileSync(new URL("reach.json", import.meta.url), "utf8"));

/** @type {(folder: string, path: string) => boolean} */
const holds = (folder, path) => join(path, sep).startsWith(join(folder, sep));

/**
 * Letter case is ignored, as some file systems ignore it.
 * @param {string} path
 */
export function isPrivate(path) {
  return REACH.private.some((closed) => holds(closed.toLowerCase(), path.toLowerCase()));
}

/**
 * The file that `path` leads to. The tool must get this in its place, or it might read the path another way.
 * @param {string} path
 * @returns {string}
 */
export function allowed(path) {
  const named = resolve(REACH.folder, path);
  // On Windows a mere look at a network share signs in to its server.
  const isOnKnownDisk = REACH.readable.some((open) => holds(parse(open).root.toLowerCase(), named.toLowerCase()));
  // Only the system's own call sees through the short names of Windows, such as `ENV~1`.
  const real = isOnKnownDisk ? realpathSync.native(named) : named;
  if (!REACH.readable.some((open) => holds(open, real))) {
    throw new Error(`${path} leads outside the project, and cannot be read`);
  }
  if (isPrivate(real)) throw new Error(`${path} is private, and cannot be read`);
  return real;
}

/**
 * The folder from which a search of `path` names its matches.
 * @param {string | undefined} path
 */
export function searchedFolder(path) {
  const real = allowed(path || ".");
  return statSync(real).isDirectory() ? real : dirname(real);
}

/**
 * A search's output without the matches in private files. Where it had any, its count of matches goes too.
 * @param {string} output
 * @param {RegExp} heading Matches a line that names the file of the lines below it.
 * @param {string} folder
 */
export function withoutPrivateFiles(output, heading, folder) {
  const lines = output.split("\n");
  let isHidden = false;
  const kept = lines.filter((line) => {
    const file = heading.exec(line)?.[1];
    if (file) isHidden = isPrivate(resolve(folder, file));
    return !isHidden;
  });
  return kept.length === lines.length ? output : kept.slice(1).join("\n") || "No matches found";
}
