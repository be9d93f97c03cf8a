/** Checks a call's arguments against its tool's parameters. */
import { isRecord, nearMiss, quote } from "../host/options.ts";
import { findSchemaFault, type SchemaOptions } from "./json-schema.ts";

type Fields = Record<string, unknown>;

/** Each tool's description by its name, without OpenAI's `{ type, function }` around it. */
export function toolsByName(tools: readonly object[] | null | undefined): Map<string, Fields> {
  const bare = (tools ?? []).filter(isRecord).map((tool) => isRecord(tool.function) ? tool.function : tool);
  return new Map(bare.map((tool) => [String(tool.name ?? tool.type), tool]));
}

/** A tool's parameters as the schema of an object. Some datasets list them bare, or put `required` beside them. */
export function parametersOf(tool: Fields): Fields | undefined {
  const given = tool.parameters ?? tool.input_schema;
  if (!isRecord(given)) return undefined;
  const values = Object.values(given);
  const isBare = values.length > 0 && values.every((one) => isRecord(one) && typeof one.type === "string");
  const schema = isBare ? { properties: given } : given;
  return { ...schema, required: schema.required ?? tool.required };
}

/** What is wrong with the arguments, as the rest of a sentence that starts with "The call". */
export function argumentProblem(
  tool: Fields,
  given: Fields,
  options: SchemaOptions = {},
): string | undefined {
  // A dataset may leave the parameters out for brevity. A program's tool without them takes none.
  const parameters = parametersOf(tool) ?? (options.isTrusted ? { properties: {} } : undefined);
  if (!parameters) return undefined;
  const fault = findSchemaFault(given, parameters, options);
  if (!fault) return undeclaredArgument(parameters, given);
  const path = quote(fault.path.join("."));
  if (fault.isMissing) return `lacks the required argument ${path}`;
  return `has ${fault.path.length ? `${quote(fault.value)} for ${path}` : "arguments"}, ${fault.reason}`;
}

/** JSON Schema allows further properties unless it is told not to. A function does not. */
function undeclaredArgument(parameters: Fields, given: Fields): string | undefined {
  const isOpen = ["additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "if", "$ref"]
    .some((keyword) => parameters[keyword]);
  if (isOpen || !isRecord(parameters.properties)) return undefined;
  const declared = Object.keys(parameters.properties);
  const extra = Object.keys(given).find((name) => !declared.includes(name));
  if (extra === undefined) return undefined;
  const meant = nearMiss(extra, declared);
  const hint = meant ? ` (it has ${meant})` : "";
  return `has the argument ${quote(extra)}, which the tool does not declare${hint}`;
}
