/** The words of the site's navigation, in each language. They are HTML, and so are their arguments. */
import type { Language } from "./course.ts";
import { nothingChecked, type Results, type Status, tally } from "./results.ts";

const ENGLISH = {
  language: "en" as Language,
  otherLanguage: { name: "中文", attributes: 'lang="zh-Hans" hreflang="zh-Hans"' },
  /** Ends every page. */
  credit: "",
  playground: "Playground",
  allLessons: "All lessons",
  run: "Run this lesson",
  openPrompt: "Open this prompt in the playground",
  backToExercise: "Back to this exercise",
  statuses: { "pass": "✓ pass", "fail": "✗ fail", "not-run": "– not run" } as Record<Status, string>,
  partlyRun: "◐ partly run",
  needsWeights: "its cell needs weights, and --skip-generation is set",
  leftOut: (skipped: number, cells: number) => `Partly run: ${skipped} of ${cells} cells were left out.`,
  cell: (number: number) => `Cell ${number}`,
  noModel: "no model",
  replayed: (day: string, model: string, runtime: string) =>
    `Replayed on ${day} with ${model}, on ${runtime}.`,
  notLoaded: (model: string, reason: string) => `${model} could not be loaded: ${reason}`,
  introduction:
    `What a chat model really receives and returns, step by step: messages → template → token IDs and masks →
generation → text. Each lesson is a notebook, shown here with the outputs of one real run.
<a href="#claims">Claims</a> check what the lessons say.`,
  toMap: 'Coming from the article? <a href="#map">Find the lesson for each of its sections.</a>',
  lessons: "Lessons",
  otherLessons: "More lessons",
  tracks: {
    article: ["The article", "The steps from messages to a reply, as the two articles tell them."],
    model: ["Inside the model", "What happens between the IDs that go in and those that come out."],
    work: ["At work", "Datasets, tool calls and servers: the same steps in real use."],
  } as Record<string, string[]>,
  map: "From the articles to the lessons",
  aboutMap: "Each link leads to the cell where a lesson takes up that section.",
  claims: "Claims",
  /** The file of data/ that words the claims. */
  statements: "claims.json",
  aboutClaims:
    `A <b>claim</b> is one statement that a program can check, such as the exact token IDs of a prompt. It is not run
if it does not apply to this model, or if its cell was left out. Open a lesson below to see its claims.`,
  aboutArticleClaims:
    "Those from the first article pass if this run gave the value that the article prints, or that Python's transformers gives.",
  tally: (items: { status: Status }[]) => tally(items),
  nothingChecked: (results: Results) => nothingChecked(results),
  claimFailed: (id: string) => `the claim ${id} failed.`,
  values: "Values",
  expected: "Expected",
  actual: "Actual",
};

export type Words = typeof ENGLISH;

const CHINESE: Words = {
  language: "zh",
  otherLanguage: { name: "English", attributes: 'lang="en" hreflang="en"' },
  credit: "本站的中文由模型撰写，未经人工校对。库的报错和部分输出仍为英文。",
  playground: "试验场",
  allLessons: "课程目录",
  run: "运行本课",
  openPrompt: "在试验场中打开这段 prompt",
  backToExercise: "回到这道练习",
  statuses: { "pass": "✓ 通过", "fail": "✗ 未通过", "not-run": "– 未运行" },
  partlyRun: "◐ 部分运行",
  needsWeights: "这个单元格需要模型权重，而生成本页时使用了 --skip-generation",
  leftOut: (skipped, cells) => `部分运行：共 ${cells} 个单元格，跳过了 ${skipped} 个。`,
  cell: (number) => `第 ${number} 个单元格`,
  noModel: "无",
  replayed: (day, model, runtime) => `运行日期：${day}；模型：${model}；运行环境：${runtime}。`,
  notLoaded: (model, reason) => `未能加载 ${model}：${reason}`,
  introduction:
    "聊天模型究竟收到了什么，又返回了什么？我们一步一步来看：消息 → 模板 → token ID 与 mask → 生成 → 文本。" +
    '每一课都是一个 notebook，页面上的输出来自一次真实的运行。课程里的<a href="#claims">结论</a>由程序逐条核对。',
  toMap: '刚读完原文？可以<a href="#map">按原文的章节找到对应的课程</a>。',
  lessons: "课程",
  otherLessons: "其他课程",
  tracks: {
    article: ["跟着原文学", "沿着两篇文章的思路，从消息一步步走到回答。"],
    model: ["走进模型内部", "ID 送进模型之后、新的 ID 出来之前，发生了什么。"],
    work: ["用到工作中", "数据集、工具调用和推理服务：同样的步骤在实际工作中怎么用。"],
  },
  map: "原文章节与课程对照",
  aboutMap: "点击链接，即可跳到课程中讲解这一节的单元格。",
  claims: "结论核对",
  statements: "claims.zh.json",
  aboutClaims: "这里的<b>结论</b>，指能用程序核对的一句话，例如某段 prompt 确切的 token ID。" +
    "如果结论不适用于当前模型，或者所在的单元格被跳过，则记为未运行。展开下面的课程，可以查看其中的结论。",
  aboutArticleClaims:
    "对于出自第一篇文章的结论，本次运行的结果与原文给出的值或 Python 版 transformers 的结果一致，就算通过。",
  tally(items) {
    const count = (status: Status) => items.filter((item) => item.status === status).length;
    return `通过 ${count("pass")} 条，未通过 ${count("fail")} 条，未运行 ${count("not-run")} 条`;
  },
  nothingChecked: (results) => nothingChecked(results) && "本次运行没有核对任何结论。",
  claimFailed: (id) => `结论 ${id} 未通过。`,
  values: "查看数值",
  expected: "预期",
  actual: "实际",
};

export const WORDS: Record<Language, Words> = { en: ENGLISH, zh: CHINESE };
