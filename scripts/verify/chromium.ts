/** Where Chromium, or a browser that is built on it, is on this machine. */
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import process from "node:process";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"];
const PLACES = [
  "/Applications/Chromium.app/Contents/MacOS/Chromium",
  "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
  "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
  "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe",
];

export function findChromium(): { path: string; version: string } {
  const { CHROME_PATH, PATH = "" } = process.env;
  const onPath = NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  const path = (CHROME_PATH ? [CHROME_PATH] : [...onPath, ...PLACES]).find((place) => existsSync(place));
  if (!path) {
    throw new Error(
      `--runtime browser needs Chromium or Chrome, and ${CHROME_PATH ?? "the PATH"} has none. ` +
        "Install one, or set CHROME_PATH to its program.",
    );
  }
  // On Windows, --version opens a window.
  const said = process.platform === "win32"
    ? ""
    : spawnSync(path, ["--version"], { encoding: "utf8" }).stdout;
  return { path, version: said?.match(/\d+(\.\d+)+/)?.[0] ?? "unknown" };
}
