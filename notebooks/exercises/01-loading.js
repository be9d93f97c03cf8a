// The checkers of lesson 1's exercises.
import { say, trials } from "tokenwalk/lesson";

const NAMES = ["main", "dev", "v1.0", "v2.0"];
const commitOf = (draw) => Array.from({ length: 40 }, () => draw.number(0, 15).toString(16)).join("");

export default {
  "pin-a-revision": trials({
    hint: say(
      "Only a commit always means the same files. Look the name up in refs.",
      "只有提交才永远对应同样的文件。到 refs 里查一查这个名字。",
    ),
    input: (draw) => ({
      refs: Object.fromEntries(NAMES.map((name) => [name, commitOf(draw)])),
      name: draw.pick(NAMES),
    }),
    expected: ({ refs, name }) => ({ revision: refs[name] }),
    explain({ revision }, { refs, name }) {
      if (revision === undefined) {
        return say(
          "With no option called revision, the loader follows main.",
          "没有名为 revision 的选项，加载时就会跟随 main。",
        );
      }
      if (NAMES.includes(revision)) {
        return say(
          `${revision} is a branch or a tag. The model's owner can move it to other files.`,
          `${revision} 是分支或标签，模型的作者可以让它指向别的文件。`,
        );
      }
      if (revision === refs[name]) {
        return say("The revision is right. Give no other option.", "revision 是对的，不要再加别的选项。");
      }
      return /^[0-9a-f]{40}$/.test(revision)
        ? say(`That is not the commit that ${name} points to.`, `这不是 ${name} 指向的那次提交。`)
        : say("That is not a whole commit, which has 40 digits.", "这不是完整的提交，完整的提交有 40 位。");
    },
  }),
  "stay-offline": trials({
    hint: say(
      "One option forbids requests. Keep the others, and let yours come last, so that it wins.",
      "有一个选项可以禁止请求。保留其余选项，并把你加的那个写在最后，这样它才不会被覆盖。",
    ),
    input: (draw) => ({
      options: {
        revision: commitOf(draw),
        ...draw.pick([{}, { cache_dir: "models" }, { cache_dir: "usb/hub" }]),
        ...draw.pick([{}, { local_files_only: false }]),
      },
    }),
    expected: ({ options }) => ({ ...options, local_files_only: true }),
    explain(got, { options }) {
      if (got.local_files_only === undefined) {
        return say(
          "A cache only saves requests for the files that it holds. A missing one is still fetched.",
          "缓存只能省掉已有文件的请求，缺少的文件仍然会去下载。",
        );
      }
      if (got.local_files_only !== true) {
        const value = JSON.stringify(got.local_files_only);
        return say(`local_files_only is ${value}, not true.`, `local_files_only 是 ${value}，而不是 true。`);
      }
      const changed = ["revision", "cache_dir"].find((name) => got[name] !== options[name]);
      return changed && say(
        `${changed} is not as it was given, so other files may be loaded.`,
        `${changed} 与传入的不一样，加载到的可能是别的文件。`,
      );
    },
  }),
};
