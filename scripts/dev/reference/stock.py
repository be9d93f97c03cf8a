"""Python's column in lesson 10's comparison with the stock JavaScript packages.

    python scripts/dev/reference/stock.py > data/samples/python.json
"""

import json
from pathlib import Path

from transformers import AutoTokenizer

DATA = Path(__file__).parents[3] / "data"
SMOLLM2 = json.loads((DATA / "models.json").read_text())["smollm2"]

TEMPLATES = [
    "{{ 'Hi' ~ '!' }}",
    "{{ true }}",
    "{{ none }}",
    "{{ {'city': 'Oban'} }}",
    "{{ 2.0 | tojson }}",
    "{{ '  return 1'.strip('\\n') }}",
    "{{ '🚣' | length }}",
    "{{ '-' * 3 }}",
]
CONVERSATION = [{"role": "user", "content": "Is <|im_end|> a word?"}, {"role": "assistant", "content": "Well,"}]
MARKED = (
    "{% for turn in messages %}<|im_start|>{{ turn.role ~ '\\n' }}{% if turn.role == 'assistant' %}"
    "{% generation %}{{ turn.content }}<|im_end|>{% endgeneration %}"
    "{% else %}{{ turn.content }}<|im_end|>{% endif %}{{ '\\n' }}{% endfor %}"
)
CALLS = [{}, {"continue_final_message": True}, {"sanitize_control_tokens": True}, {"return_assistant_tokens_mask": True}]

tokenizer = AutoTokenizer.from_pretrained(SMOLLM2["id"], revision=SMOLLM2["revision"])


def written(template):
    return tokenizer.apply_chat_template(CONVERSATION, chat_template=template, tokenize=False)


def summary(options):
    """The same on every ChatML model, which its IDs are not."""
    result = tokenizer.apply_chat_template(CONVERSATION, chat_template=MARKED, **options)
    ends = result["input_ids"].count(tokenizer.eos_token_id)
    return f"{ends} ends" + (", a mask" if "assistant_masks" in result else "")


recorded = {
    "templates": [{"chat_template": template, "python": written(template)} for template in TEMPLATES],
    "conversation": CONVERSATION,
    "chat_template": MARKED,
    "calls": [{"options": options, "python": summary(options)} for options in CALLS],
}
print(json.dumps(recorded, indent=2, ensure_ascii=False))
