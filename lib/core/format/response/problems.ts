/** What can keep a reply from being read, or from being trusted. */
import { quote } from "../../host/options.ts";

const EXPLANATIONS = {
  cut_reasoning: "The reply stopped inside its reasoning, so it has no answer yet. Raise max_new_tokens.",
  cut_call:
    "The reply stopped inside a tool call. What could not be read stays in content. Raise max_new_tokens.",
  cut_marker: "The reply stopped inside a marker, which stays in content. Raise max_new_tokens.",
  bad_call:
    "A tool call is not in the template's format, and its text stays in content. Ask the model again.",
  arguments_not_json: "A tool call's arguments are not JSON, where the format announces JSON. " +
    "If a template wrote them, pass them through tojson there.",
  unknown_format:
    "No format of tool calls could be learnt from this template, so what may be a call stays in " +
    "content. Give a response_template.",
  ambiguous_argument: 'An argument can be read in two ways, as 7 and "7" can where strings have no quotes. ' +
    "Give tools, with one type for each parameter.",
  wrong_type: "An argument does not spell a value of its parameter's type, and stays a string. Check it.",
  stray_marker:
    "A marker of the template stands inside the text, so its parts may be divided wrongly. Check them.",
  no_round_trip:
    "The template does not write this message back as it was read, so the next prompt will differ " +
    "from what the model wrote. Check the message against the text.",
  bad_field:
    "A field does not match the response_template, and its text stays in content. Ask the model again.",
  cut_field: "The reply stopped inside a field of the response_template. Raise max_new_tokens.",
  missing_field: "The reply lacks a field that the response_template requires. Ask the model again.",
  dropped_text: "The response_template leaves some text out of the message. Give its field repeats and join.",
};

export interface ResponseProblem {
  kind: keyof typeof EXPLANATIONS;
  /** What happened, the remedy, and the start of the text. */
  message: string;
  /** The whole stretch of the reply that it is about. */
  text: string;
}

export function problem(kind: ResponseProblem["kind"], text: string): ResponseProblem {
  return { kind, message: `${EXPLANATIONS[kind]} The text: ${quote(text)}`, text };
}
