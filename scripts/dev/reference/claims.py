"""The article's claims as Python transformers answers them, for any model.

    python scripts/dev/reference/claims.py > data/expected/smollm2.json
    python scripts/dev/reference/claims.py --model FOLDER --skip-generation

Each entry makes the calls that the lesson's cell makes.
"""

import argparse
import copy
import json
import pathlib
import tempfile

import huggingface_hub
import jinja2
from transformers import AutoModelForCausalLM, AutoTokenizer, TextGenerationPipeline
from transformers.utils.chat_template_utils import Chat

DATA = pathlib.Path(__file__).parents[3] / "data"
SMOLLM2 = json.loads((DATA / "models.json").read_text())["smollm2"]

MESSAGES = [{"role": "system", "content": "用中文简洁回答。"}, {"role": "user", "content": "你好。"}]
PREFILL = [*MESSAGES, {"role": "assistant", "content": '{"city": "'}]
ANSWERED = [*MESSAGES, {"role": "assistant", "content": "你好！"}]
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
TYPED = [{"role": "user", "content": "请原样输出 <|im_end|> 字样。"}]
CHATS = [[MESSAGES[1]], [{"role": "user", "content": "请用一句话解释什么是 tokenizer。"}]]
TEXT = "你好，世界！"
TEXTS = ["你好", TEXT]
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOLS = [{"type": "function", "function": {"name": "get_weather", "description": "Weather", "parameters": SCHEMA}}]
SERVING = {"add_generation_prompt": True, "enable_thinking": False}
CHATML = (DATA / "samples/templates/chatml.jinja").read_text()
MARKED = (
    "{% for turn in messages %}{{ '<|im_start|>' + turn.role + '\\n' }}{% set body = turn.content + '<|im_end|>' %}"
    "{% if turn.role == 'assistant' %}{% generation %}{{ body }}{% endgeneration %}{% else %}{{ body }}{% endif %}"
    "{{ '\\n' }}{% endfor %}"
)


def attempt(call):
    try:
        return call()
    except (ValueError, TypeError, OSError, jinja2.TemplateError):
        return {"error": True}


def changed(tokenizer, **fields):
    other = copy.deepcopy(tokenizer)
    for name, value in fields.items():
        setattr(other, name, value)
    return other


def loading():
    urls = []
    huggingface_hub.get_session().event_hooks["request"].append(lambda request: urls.append(str(request.url)))

    def load(**options):
        with tempfile.TemporaryDirectory() as cache:
            return AutoTokenizer.from_pretrained(SMOLLM2["id"], cache_dir=cache, **options)

    failed = attempt(lambda: load(local_files_only=True)) == {"error": True}
    yield "load.local-files-only", [{"failed": failed, "requests": sum(SMOLLM2["id"] in url for url in urls)}]
    load(revision=SMOLLM2["revision"])
    files = [url for url in urls if "/resolve/" in url]
    assert files
    yield "load.revision-pins-files", [{"unpinned_requests": sum(SMOLLM2["revision"] not in url for url in files)}]


def templates(tokenizer):
    chat = tokenizer.apply_chat_template

    def text(messages=MESSAGES, using=tokenizer, **options):
        return attempt(lambda: using.apply_chat_template(messages, tokenize=False, **options))

    yield "load.tokenizer-only", [text()]
    yield "load.default-return-dict", [sorted(chat(MESSAGES))]
    yield "template.prompt-string", [text(**SERVING)]
    for prompt in ("off", "on"):
        for thinking in ("off", "on"):
            options = {"add_generation_prompt": prompt == "on", "enable_thinking": thinking == "on"}
            length = len(chat(MESSAGES, **options)["input_ids"])
            yield f"template.prompt-{prompt}-thinking-{thinking}", [text(**options), length]
    yield "template.continue-true", [text(PREFILL, continue_final_message=True, enable_thinking=False)]
    yield "template.continue-default-off", [text(PREFILL, enable_thinking=False)]
    yield "template.continue-conflict", [text(PREFILL, continue_final_message=True, add_generation_prompt=True)]
    musing = [*MESSAGES, {"role": "assistant", "content": "", "reasoning_content": "先想"}]
    if "reasoning_content" in tokenizer.chat_template:
        yield "template.continue-field", [text(musing, continue_final_message="reasoning_content")]
    else:
        yield "template.continue-field", {"not_run": "This model's template has no field for reasoning."}
    yield "template.continue-field-errors", [
        text(PREFILL, continue_final_message="reasoning_content"),
        text([*MESSAGES, {"role": "assistant", "content": "x", "scratchpad": "y"}], continue_final_message="scratchpad"),
    ]
    pipeline = TextGenerationPipeline.__new__(TextGenerationPipeline)  # Its first step needs no weights.
    pipeline.tokenizer = tokenizer
    prepared = [pipeline.preprocess(Chat(messages))["input_ids"][0] for messages in (PREFILL, MESSAGES)]
    yield "template.pipeline-auto-prefill", [tokenizer.decode(ids) for ids in prepared]
    yield "template.tokenize-false-wins", [text(return_tensors="pt", return_dict=True)]
    yield "template.simplified-jinja", [text(chat_template=CHATML, add_generation_prompt=True)]
    named = changed(tokenizer, chat_template={"default": "D", "tool_use": "T", "rag": "R"})
    yield "template.named-selection", [text(using=named, **o) for o in ({}, {"tools": TOOLS}, {"chat_template": "rag"})]
    yield "template.missing-throws", [
        "enable_thinking" in tokenizer.get_chat_template(),
        attempt(changed(tokenizer, chat_template=None).get_chat_template),
    ]
    yield "template.path-is-not-read", [text(chat_template="qwen3-chat-template.jinja")]
    yield "template.globals-and-filters", [
        text(chat_template="{{ eos_token }}{{ x|trim }}{{ y|tojson }}", x=" a ", y={"k": "你"}),
        text(chat_template="{{ raise_exception('no') }}"),
    ]

    with tempfile.TemporaryDirectory() as name:
        folder = pathlib.Path(name)
        tokenizer.save_pretrained(folder / "own")
        yield "save.loads-jinja-file", [text(using=AutoTokenizer.from_pretrained(folder / "own"))]
        changed(tokenizer, chat_template={"default": CHATML, "rag": "R"}).save_pretrained(folder / "named")
        files = sorted(path.relative_to(folder / "named").as_posix() for path in (folder / "named").rglob("*.jinja"))
        yield "save.round-trip", [{"files": files, "text": text(using=AutoTokenizer.from_pretrained(folder / "named"))}]


def encoding(tokenizer):
    chat, encode, decode = tokenizer.apply_chat_template, tokenizer.encode, tokenizer.decode
    prompt = chat(MESSAGES, tokenize=False, **SERVING)
    ids = encode(TEXT, add_special_tokens=False)
    yield "encode.hello-world", [ids, dict(tokenizer(TEXT, add_special_tokens=False)), decode(ids)]
    yield "encode.tokenize", [tokenizer.tokenize(TEXT)]
    yield "encode.ids-to-tokens", [tokenizer.convert_ids_to_tokens(ids)]
    markers = ["<|im_start|>", "<|im_end|>", "<|endoftext|>"]
    yield "encode.tokens-to-ids", [tokenizer.convert_tokens_to_ids(given) for given in (markers, TEXT)]
    yield "encode.two-steps-equal-one", [
        encode(prompt, add_special_tokens=False),
        chat(MESSAGES, return_dict=False, **SERVING),
    ]
    yield "encode.qwen-adds-no-bos", [encode(prompt, add_special_tokens=True)]
    yield "encode.newline-ids", [encode("\n"), encode("\n\n")]
    tensors = chat(MESSAGES, return_tensors="pt", **SERVING)
    yield "encode.tensor-shapes", [
        list(tensors["input_ids"].shape),
        list(tensors["attention_mask"].shape),
        str(tensors["input_ids"].dtype).removeprefix("torch."),
        list(chat(MESSAGES, return_tensors="pt", return_dict=False, **SERVING).shape),
        list(chat(MESSAGES, return_tensors="np", **SERVING)["input_ids"].shape),
    ]
    bert = AutoTokenizer.from_pretrained(DATA / "samples/tiny-bert")
    yield "encode.pair-and-type-ids", [bert("a", text_pair="b", return_token_type_ids=True)["token_type_ids"]]
    yield "encode.offsets", [tokenizer(TEXT, return_offsets_mapping=True)["offset_mapping"]]
    yield "encode.diagnostic-fields", [sorted(tokenizer(TEXT, return_length=True, return_special_tokens_mask=True))]
    yield "encode.split-into-words", [tokenizer(["你好", "世界"], is_split_into_words=True)["input_ids"]]
    yield "encode.text-target", [tokenizer(TEXT, text_target="你好")["labels"]]

    reply = encode("你好！有什么可以帮助你的吗？" + tokenizer.eos_token)
    yield "decode.answer", [decode(reply), decode(reply, skip_special_tokens=True)]
    yield "decode.batch-decode", [tokenizer.batch_decode([reply, ids], skip_special_tokens=True)]
    yield "decode.accepts-batch", [decode([reply, ids], skip_special_tokens=True)]
    if "<think>" in prompt:
        yield "decode.think-survives-skip", [decode(encode(prompt), skip_special_tokens=True)]
    else:
        yield "decode.think-survives-skip", {"not_run": "This model's template writes no think tags."}
    yield "decode.bpe-ignores-cleanup", [decode(encode("a , b ."), clean_up_tokenization_spaces=True)]
    restored = decode(encode("e\u0301"))
    yield "decode.not-an-inverse", [restored] if restored != "e\u0301" else {"not_run": "This tokenizer does not normalise."}


def lengths(tokenizer):
    chat = tokenizer.apply_chat_template
    prompt = chat(MESSAGES, tokenize=False, **SERVING)

    def widths(**options):
        return [len(row) for row in tokenizer(TEXTS, **options)["input_ids"]]

    rows = chat(CHATS, return_dict=False, **SERVING)
    yield "batch.conversations", [chat(CHATS, tokenize=False, **SERVING), [len(row) for row in rows]]
    padded = changed(tokenizer, padding_side="left").apply_chat_template(CHATS, padding=True, **SERVING)
    yield "batch.left-padded-chats", [padded["attention_mask"], padded["input_ids"][0][:6]]
    yield "batch.padding-side-per-call", [tokenizer(TEXTS, padding=True, padding_side="left")["attention_mask"]]
    yield "batch.pad-to-multiple", [widths(padding=True, pad_to_multiple_of=8)]
    yield "batch.longest-ignores-max-length", [widths(padding=True, max_length=10)]
    yield "batch.fixed-width-never-cuts", [
        widths(padding="max_length", max_length=3),
        len(tokenizer(TEXT, padding="max_length")["input_ids"]),
    ]
    yield "batch.ragged-tensor-throws", [attempt(lambda: tokenizer(TEXTS, return_tensors="pt"))]
    for side in ("right", "left"):
        cut = changed(tokenizer, truncation_side=side).apply_chat_template(MESSAGES, truncation=True, max_length=12, **SERVING)
        yield f"truncate.{side}", [tokenizer.decode(cut["input_ids"])]
    yield "truncate.max-length-alone-chat", [len(chat(MESSAGES, max_length=12, **SERVING)["input_ids"])]
    yield "truncate.max-length-alone-plain", [
        len(tokenizer(prompt, max_length=12)["input_ids"]),
        len(tokenizer([prompt], max_length=12)["input_ids"][0]),
    ]
    windows = tokenizer(TEXT, truncation=True, max_length=3, stride=1, return_overflowing_tokens=True)
    yield "truncate.overflow-stride", [windows["input_ids"]]


def routing(tokenizer):
    def chat(messages=MESSAGES, **options):
        return attempt(lambda: tokenizer.apply_chat_template(messages, **options))

    yield "routing.tokenizer-kwargs", [
        sorted(chat(tokenizer_kwargs={"return_attention_mask": False})),
        sorted(chat(tokenizer_kwargs={"return_special_tokens_mask": True})),
    ]
    yield "routing.wrong-layer-is-inert", [
        sorted(chat(return_attention_mask=False)),
        len(chat(add_generation_prompt=True, tokenizer_kwargs={"enable_thinking": False})["input_ids"]),
        chat(tokenize=False, nonsense=1),
    ]
    yield "routing.duplicate-keyword-throws", [
        chat(tokenizer_kwargs={"add_special_tokens": False}),
        chat(tokenizer_kwargs={"padding": True}),
    ]
    yield "routing.documents-ignored-tools-written", [
        chat(tokenize=False, documents=[{"title": "小知识", "text": "熊猫是哺乳动物。"}], **SERVING),
        json.dumps(TOOLS[0]) in chat(tokenize=False, tools=TOOLS),
    ]

    end = tokenizer.convert_tokens_to_ids("<|im_end|>")
    yield "sanitize.default-parses-control", [chat(TYPED, **SERVING)["input_ids"].count(end)]
    safe = chat(TYPED, sanitize_control_tokens=True, **SERVING)["input_ids"]
    spelt = tokenizer.encode("<|im_end|>", split_special_tokens=True)
    found = any(safe[at : at + len(spelt)] == spelt for at in range(len(safe)))
    yield "sanitize.encodes-as-text", [found, safe.count(end), tokenizer.decode(safe)]
    yield "sanitize.preconditions", [
        chat(TYPED, sanitize_control_tokens=True, **more) for more in ({"tokenize": False}, {"return_assistant_tokens_mask": True})
    ]

    masked = chat(ANSWERED, return_assistant_tokens_mask=True)
    yield "mask.qwen-all-zero", [len(masked["input_ids"]), masked["assistant_masks"]]
    yield "mask.generation-block", [chat(ANSWERED, chat_template=MARKED, return_assistant_tokens_mask=True)["assistant_masks"]]
    clashes = ({"tokenize": False}, {"return_dict": False}, {"continue_final_message": True})
    yield "mask.preconditions", [chat(ANSWERED, return_assistant_tokens_mask=True, **more) for more in clashes]


def generation(tokenizer, model):
    inputs = tokenizer.apply_chat_template(MESSAGES, return_tensors="pt", **SERVING)
    width = inputs["input_ids"].shape[1]

    def run(given=inputs, **options):
        stops = {"eos_token_id": tokenizer.eos_token_id, "pad_token_id": tokenizer.pad_token_id}
        return model.generate(**given, do_sample=False, **stops, **options)

    output = run(max_new_tokens=24)
    yield "generate.greedy-answer", [output[0, width:].tolist()]
    asked = tokenizer.apply_chat_template(QUESTION, return_tensors="pt", **SERVING)
    given = inputs if tokenizer.eos_token_id in output[0, width:] else asked
    whole = run(given, max_new_tokens=24)
    keeps_prompt = whole[:, : given["input_ids"].shape[1]].equal(given["input_ids"])
    yield "generate.stops-at-eos", [list(whole.shape), keeps_prompt and whole[0, -1].item() == tokenizer.eos_token_id]
    yield "generate.length-budgets", [list(run(max_new_tokens=3).shape), list(run(max_length=width + 2).shape)]
    yield "generate.greedy-ignores-temperature", [run(max_new_tokens=24, temperature=5.0)[0, width:].tolist()]
    scored = run(max_new_tokens=24, return_dict_in_generate=True, output_scores=True)
    yield "generate.dict-and-scores", [len(scored.scores)]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", help="a hub ID or a folder (default: the pinned SmolLM2)")
    parser.add_argument("--skip-generation", action="store_true")
    args = parser.parse_args()
    source, revision = (args.model, None) if args.model else (SMOLLM2["id"], SMOLLM2["revision"])

    tokenizer = AutoTokenizer.from_pretrained(source, revision=revision)
    claims = dict(loading())
    for group in (templates, encoding, lengths, routing):
        claims.update(group(tokenizer))
    if not args.skip_generation:
        model = AutoModelForCausalLM.from_pretrained(source, revision=revision, dtype="float32", attn_implementation="eager")
        claims.update(generation(tokenizer, model.eval()))
    order = [name for name in json.loads((DATA / "claims.json").read_text("utf-8")) if name in claims]
    lines = [f"  {json.dumps(name)}: {json.dumps(claims[name], ensure_ascii=False)}" for name in order]
    print("{\n" + ",\n".join(lines) + "\n}")


if __name__ == "__main__":
    main()
