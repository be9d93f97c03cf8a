import { attempt, render } from "../../../lib/mod.ts";

const message = (role) => ({ role, content: `The ${role} speaks.` });

export function answers(tokenizer) {
  const text = (roles, chat_template) => render(tokenizer, roles.map(message), { chat_template }).text;
  const tried = (roles, template) => attempt(() => text(roles, template));
  const ending = (roles, template) => text(roles, template).split("speaks.").at(-1);
  return {
    "who-refuses-a-system-message": [
      (template) => tried(["system", "user", "assistant"], template) instanceof Error,
      [(template) => template.includes("raise_exception"), /can throw an error, but/],
      [(template) => /== 'system' %}{{ raise/.test(template), /does throw/],
      [(template) => tried(["user", "system"], template) instanceof Error, /can throw an error, but/],
      [
        (template) => !String(tried(["system", "user"], template)).includes("system speaks"),
        /leaves the system/,
      ],
    ],
    "stop-at-the-right-marker": [
      (template) => ending(["user", "assistant"], template).trim(),
      [() => tokenizer.eos_token, /run on/],
      [(template) => ending(["user", "assistant"], template), /marker alone/],
      [(template) => ending(["user"], template).trim(), /ends a question/],
    ],
  };
}

export const mutations = {
  formats: [["messages, use(name)", 'messages, use("chatml")']],
  features: [["use(family)", 'use("turns")']],
  moving: [['use("brackets")', 'use("chatml")']],
};
