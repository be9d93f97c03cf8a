// The checkers of lesson 1's exercises.
import { exercise } from "tokenwalk/lesson";

const quote = JSON.stringify;

export default {
  "pin-a-revision": exercise(
    "an object",
    "A commit is named by 40 hexadecimal digits. This lesson has one in the variable `commit`.",
    ({ revision }) => {
      if (revision === undefined) {
        return "With no option called revision, the loader follows main.";
      }
      if (/^[0-9a-f]{40}$/.test(String(revision))) {
        return;
      }
      if (/^[0-9a-f]{6,}$/.test(String(revision))) {
        return "That is not a whole commit, which has 40 digits.";
      }
      return `${quote(revision)} is a branch or a tag. The model's owner can move it to other files.`;
    },
  ),
  "stay-offline": exercise(
    "an object",
    "One option forbids requests outright.",
    ({ local_files_only, revision }) => {
      if (local_files_only === true) {
        return;
      }
      if (local_files_only !== undefined) {
        return `local_files_only is ${quote(local_files_only)}, not true.`;
      }
      if (revision !== undefined) {
        return "A revision says which files to fetch. They are still fetched.";
      }
      return "A cache only saves requests for the files that it holds. A missing one is still fetched.";
    },
  ),
};
