/** The CSV parser, on Node's own streams. Its build for browsers does not run on Deno. */
export { parse } from "csv-parse";
