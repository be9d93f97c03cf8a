// The checkers of lesson 15's exercises.
import { exercise } from "tokenwalk/lesson";

const quote = JSON.stringify;

export default {
  "who-refuses-a-system-message": exercise(
    "a string",
    "Look for raise_exception in the sources, or for a refusal in the table of features.",
    (name) => {
      if (name === "turns") {
        return;
      }
      if (name === "brackets") {
        return "That family has no system role, but it does not refuse: it moves the text into a question.";
      }
      if (name === "chatml" || name === "headers") {
        return `${name} writes any role that it is given.`;
      }
      return `${quote(name)} is not one of the four: chatml, headers, brackets and turns.`;
    },
  ),
  "stop-at-the-right-marker": exercise(
    "a string",
    "Trace a finished reply with that template, and read the last trained characters.",
    (marker) => {
      if (marker === "<|eot_id|>") {
        return;
      }
      if (marker.includes("header_id")) {
        return "That belongs to the header, which comes before a reply.";
      }
      if (marker.includes("eot_id")) {
        return "Nearly. Give the marker whole, and with nothing around it.";
      }
      return `The headers family never ends a reply with ${quote(marker)}, so generation would run on.`;
    },
  ),
};
