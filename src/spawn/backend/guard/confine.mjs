// Written by gstack. Keeps a read-only subagent's tools to the folders that G_STACK_READABLE lists.
import { realpathSync } from "node:fs";
import { resolve, sep } from "node:path";

/** @type {string[]} */
const FOLDERS = JSON.parse(process.env.G_STACK_READABLE ?? "[]");

/**
 * The file that `path` leads to. The tool must get this in its place, or it might read the path another way.
 * @param {string} folder
 * @param {string} path
 * @returns {string}
 */
export function confine(folder, path) {
  const real = realpathSync(resolve(folder, path));
  if (FOLDERS.some((open) => (real + sep).startsWith(open.endsWith(sep) ? open : open + sep))) return real;
  throw new Error(`${path} leads outside the project, and cannot be read`);
}
