// The lessons, with the test data that tests/lesson/cases/ has for each.
import { join } from "node:path";
import process from "node:process";
import { LESSONS } from "../../scripts/paths.ts";
import { listNotebooks, readNotebook } from "../../scripts/verify/notebook.ts";

/** The lessons that may still lack a track, and with it all that `converted` is tested for. */
const UNCONVERTED = [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19];

export const allLessons = listNotebooks(LESSONS).map(readNotebook);

/** `LESSONS=2,6` narrows the tests to those lessons. */
const chosen = process.env.LESSONS?.split(",").map(Number);
export const lessons = allLessons.filter(({ name }) => chosen?.includes(parseInt(name)) ?? true);
export const converted = lessons.filter(({ name, metadata }) =>
  metadata.tokenwalk?.track || !UNCONVERTED.includes(parseInt(name))
);

export const checkersPath = ({ name }) => join(LESSONS, "exercises", name.replace(/ipynb$/, "js"));
export const casesOf = ({ name }) => import(`./cases/${name.replace(/ipynb$/, "ts")}`);
