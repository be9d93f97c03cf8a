/** What TRL does with a `text`, or with a prompt and a completion that are strings: it joins them, and adds the end-of-text token. */
import type { RenderOptions } from "../../core/format/options.ts";
import type { Prompt } from "../../core/format/prompt.ts";
import { sharedLength } from "../../core/host/shared-length.ts";
import type { Tokenizer } from "../../core/tokenizer/tokenizer.ts";
import { encode } from "../../steps/encode.ts";
import { isTrained } from "../../steps/mask.ts";
import type { Labelled, PipelineSettings } from "../../steps/pipeline.ts";

/** The joining is written as a template, so that such rows go through the same pipeline as all others. */
export const NO_TEMPLATE = `{%- for message in messages %}
  {%- if message.role == "assistant" %}
    {%- generation %}
      {{- message.content }}
      {%- if eos_token and not message.content.endswith(eos_token) %}{{ eos_token }}{% endif %}
    {%- endgeneration %}
  {%- else %}
    {{- message.content }}
  {%- endif %}
{%- endfor %}`;

/** The pipeline's settings for `no_template`. With a chat template there are none. */
export function joinedTextSettings(tokenizer: Tokenizer, { chat_template }: RenderOptions): PipelineSettings {
  if (chat_template !== NO_TEMPLATE) return {};
  return { add_special_tokens: true, relabel: (row, prompt) => trainMergedTokens(tokenizer, row, prompt) };
}

/**
 * With no header between them, the end of the prompt and the start of the completion may merge into one token.
 * TRL trains from the first ID that differs from those of the prompt alone. With no prompt, it labels even a BOS.
 */
function trainMergedTokens(
  tokenizer: Tokenizer,
  row: Labelled,
  { text, replies, messages }: Prompt,
): Labelled {
  if (!replies.length) return row;
  const promptIds = encode(tokenizer, text.slice(0, replies[0].start), { verbose: false }).input_ids;
  const { input_ids, labels, reasons } = row;
  const firstTrained = reasons.findIndex(isTrained);
  for (let i = messages.length > 1 ? sharedLength(promptIds, input_ids) : 0; i < firstTrained; i++) {
    labels[i] = input_ids[i];
    reasons[i] = "reply";
  }
  return row;
}
