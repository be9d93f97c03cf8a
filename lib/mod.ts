/** tokenwalk's public names. docs/reference.md describes each. */

// The steps, in their order
export { type Conversation, readConversation } from "./steps/conversation.ts";
export { render } from "./steps/render.ts";
export type { RenderOptions } from "./core/format/options.ts";
export type { Origin, Prompt } from "./core/format/prompt.ts";
export { encode } from "./steps/encode.ts";
export type { EncodeOptions } from "./core/tokenizer/settings.ts";
export type { Batch, Encoding } from "./core/tokenizer/shape.ts";
export { mask, type Reason, type TrainOn } from "./steps/mask.ts";
export { truncate, type TruncateOptions } from "./steps/truncate.ts";
export { pad } from "./steps/pad.ts";
export type { PadOptions } from "./core/tokenizer/settings.ts";
export {
  getResponseParser,
  type ParsedResponse,
  type ParseOptions,
  parseResponse,
  type ResponseParser,
} from "./steps/parse.ts";
export type { ResponseEvent } from "./core/format/response/events.ts";
export type { ResponseProblem } from "./core/format/response/problems.ts";

// Text ↔ IDs
export { loadTokenizer, type TokenizerOptions } from "./core/tokenizer/load.ts";
export { loadDefault } from "./core/hub/default-model.ts";
export { compareReadings, type ReadingDifference } from "./core/tokenizer/variants.ts";
export { saveTokenizer } from "./core/tokenizer/save.ts";
export { addTokens, type NewToken } from "./core/tokenizer/add-tokens.ts";
export { type MergedWord, mergeRank, traceMerges } from "./core/tokenizer/trace-merges.ts";
export type { Tokenizer } from "./core/tokenizer/tokenizer.ts";
export { decode, type DecodeOptions, type DecodeStream, decodeStream } from "./steps/decode.ts";
export { convertIdsToTokens, convertTokensToIds, tokenize } from "./core/tokenizer/lookup.ts";
export type { IntTensor } from "./core/tokenizer/tensor.ts";

// Messages → prompt → IDs
export { parseJson } from "./core/jinja/json.ts";
export { TemplateError } from "./core/jinja/render.ts";
export { applyChatTemplate } from "./steps/apply.ts";
export { nextTurn, parseToolArguments } from "./core/messages/messages.ts";
export type { ContentPart, Message, Role, Tool, ToolCall } from "./core/messages/types.ts";
export type { ApplyChatTemplateOptions } from "./core/format/options.ts";
export { getChatTemplate } from "./steps/render.ts";

// IDs → a reply
export { loadModel, type Model, type ModelOptions } from "./core/model/load.ts";
export {
  generate,
  type GenerateOptions,
  type GenerateOutput,
  generateSteps,
  type ModelInputs,
  type Step,
  type StepOptions,
} from "./steps/generate.ts";
export { forward, type ForwardOptions, type ForwardOutput, type PastKeyValues } from "./steps/forward.ts";
export type { OnnxDtype } from "./core/model/exported/files.ts";
export type { Device, Dtype } from "./core/model/memory.ts";
export { probabilities, type SamplingOptions } from "./core/model/sampling.ts";
export type { LogitsProcessor } from "./core/model/processors.ts";
export { tokenLoss } from "./core/model/loss.ts";
export { chat, type ChatReply, type ReplyOptions } from "./steps/chat.ts";

// Explaining a prompt
export { type TokenOrigin, type Trace, trace, type TracedToken, type TraceOptions } from "./explain/trace.ts";
export { type ChatRequest, readRequest } from "./explain/request.ts";
export { findIgnored, type Ignored } from "./explain/ignored.ts";
export { type Feature, probeTemplate } from "./explain/features.ts";
export { checkTemplate, type TemplateFinding } from "./tools/check/check.ts";
export { type Diff, diff } from "./explain/diff.ts";
export { type Fit, fit, type FitOptions } from "./explain/fit.ts";

// Auditing a dataset
export { audit, type AuditOptions } from "./tools/audit/audit.ts";
export type { DatasetSource } from "./tools/read/read.ts";
export type { EvidenceToken, Finding } from "./tools/audit/finding.ts";
export type { AuditReport } from "./tools/audit/report.ts";
export { auditView } from "./tools/audit/view/view.ts";

// Tables and charts
export { show, type View } from "./view/view.ts";
export { table } from "./view/table.ts";
export { barChart, chart } from "./view/chart.ts";
export { tokenStrip } from "./view/strip.ts";
export { batchMap } from "./view/batch.ts";
export { fitView, truncationMap } from "./view/lengths.ts";
export { diffView } from "./view/diff.ts";
export { candidatesChart, lossChart, samplingChart, timeChart } from "./view/generation.ts";

// For the lessons
export { attempt } from "./lesson/attempt.ts";
export { type Lesson, openLesson } from "./lesson/lesson.ts";
