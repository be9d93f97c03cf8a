/** tokenwalk's public names. docs/library.md describes each. */

// The steps, in their order
export { type Conversation, readConversation } from "./steps/conversation.ts";
export { render } from "./steps/render.ts";
export type { RenderOptions } from "./chat/options.ts";
export type { Origin, Prompt } from "./chat/prompt.ts";
export { encode } from "./steps/encode.ts";
export type { EncodeOptions } from "./tokens/settings.ts";
export type { Batch, Encoding } from "./tokens/shape.ts";
export { mask, type Reason, type TrainOn } from "./steps/mask.ts";
export { truncate, type TruncateOptions } from "./steps/truncate.ts";
export { pad } from "./steps/pad.ts";
export type { PadOptions } from "./tokens/settings.ts";
export { type ParsedResponse, type ParseOptions, parseResponse } from "./steps/parse.ts";
export type { ResponseProblem } from "./response/problems.ts";

// Text ↔ IDs
export { loadTokenizer, type TokenizerOptions } from "./tokens/load.ts";
export { loadDefault } from "./files/default-model.ts";
export { compareReadings, type ReadingDifference } from "./tokens/readings.ts";
export { saveTokenizer } from "./tokens/save.ts";
export type { Tokenizer } from "./tokens/tokenizer.ts";
export { decode, type DecodeOptions, type DecodeStream, decodeStream } from "./tokens/decode.ts";
export { convertIdsToTokens, convertTokensToIds, tokenize } from "./tokens/lookup.ts";
export type { IntTensor } from "./tokens/tensor.ts";

// Messages → prompt → IDs
export { parseJson } from "./template/json.ts";
export { TemplateError } from "./template/render.ts";
export { applyChatTemplate } from "./steps/apply.ts";
export { type Message, nextTurn, parseToolArguments, type ToolCall } from "./chat/messages.ts";
export type { ChatOptions } from "./chat/options.ts";
export { getChatTemplate } from "./steps/render.ts";

// IDs → a reply
export { loadModel, type Model, type ModelOptions } from "./model/load.ts";
export {
  generate,
  type GenerateOptions,
  type GenerateOutput,
  generateSteps,
  type ModelInputs,
  type Step,
  type StepOptions,
} from "./model/generate.ts";
export type { OnnxDtype } from "./model/exported/files.ts";
export type { Device, Dtype } from "./model/memory.ts";
export { probabilities, type SamplingOptions } from "./model/sampling.ts";
export type { LogitsProcessor } from "./model/processors.ts";
export { tokenLoss } from "./model/loss.ts";
export { chat, type ChatReply, type ReplyOptions } from "./steps/chat.ts";
export { type SplitReply, splitReply } from "./chat/split-reply.ts";

// Explaining a prompt
export { type Source, type Trace, trace, type TracedToken, type TraceOptions } from "./explain/trace.ts";
export { type ChatRequest, readRequest } from "./explain/request.ts";
export type { Ignored } from "./chat/misplaced.ts";
export { findIgnored } from "./explain/ignored.ts";
export { type Feature, probeTemplate } from "./explain/features.ts";
export { checkTemplate, type TemplateFinding } from "./explain/check.ts";
export { type Diff, diff } from "./explain/diff.ts";
export { type Fit, fit, type FitOptions } from "./explain/fit.ts";

// Auditing a dataset
export { audit, type AuditOptions } from "./dataset/audit.ts";
export type { DatasetSource } from "./dataset/read.ts";
export type { AuditReport, EvidenceToken, Finding } from "./dataset/report.ts";
export { auditView } from "./view/audit/view.ts";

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
