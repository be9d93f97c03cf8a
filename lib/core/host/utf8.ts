/** Checks a large file in a fraction of the time that decoding it takes. */
export { isUtf8 } from "node:buffer";
