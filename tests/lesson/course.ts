// The lessons, with the test data that tests/lesson/cases/ has for each.
import { join } from "node:path";
import process from "node:process";
import { LESSONS } from "../../scripts/paths.ts";
import { listNotebooks, readNotebook } from "../../scripts/verify/notebook.ts";

export const allLessons = listNotebooks(LESSONS).map(readNotebook);

/** `LESSONS=2,6` narrows the tests to those lessons. */
const chosen = process.env.LESSONS?.split(",").map(Number);
export const lessons = allLessons.filter(({ name }) => chosen?.includes(parseInt(name)) ?? true);

export const checkersPath = ({ name }) => join(LESSONS, "exercises", name.replace(/ipynb$/, "js"));
export const casesOf = ({ name }) => import(`./cases/${name.replace(/ipynb$/, "ts")}`);
