/** The CSV parser, with the streams that it needs built in. */
export { parse } from "csv-parse/browser/esm";
