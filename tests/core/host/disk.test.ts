import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join } from "node:path";
import process from "node:process";
import { test } from "node:test";
import { readText } from "../../../lib/core/hub/text.ts";
import * as pageDisk from "../../../lib/core/host/browser/disk.ts";
import * as pageHash from "../../../lib/core/host/browser/hash.ts";
import * as disk from "../../../lib/core/host/disk.ts";
import * as hash from "../../../lib/core/host/hash.ts";
import { loadTokenizer } from "../../../lib/mod.ts";
import { tokenwalk } from "../../support/command.ts";
import { ROOT, withFolder } from "../../support/inputs.ts";

const BERT = join(ROOT, "data/samples/tiny-bert");
const latin1 = (text) => Uint8Array.from(text, (char) => char.charCodeAt(0));

test(
  "replacing a file keeps its mode, and writes through a link",
  { skip: process.platform === "win32" },
  () =>
    withFolder((folder) => {
      const [file, link] = [join(folder, "file"), join(folder, "link")];
      fs.symlinkSync(file, link);
      disk.writeAtomic(link, "first");
      for (const mode of [0o600, 0o777]) {
        fs.chmodSync(file, mode);
        disk.writeAtomic(link, `mode ${mode}`);
        assert.deepEqual([readText(file), fs.statSync(file).mode & 0o777], [`mode ${mode}`, mode]);
      }
      assert.ok(fs.lstatSync(link).isSymbolicLink());
      assert.deepEqual(disk.listFolder(folder), ["file", "link"]);
    }),
);

test("a model's file that is not UTF-8 is refused by name", async () => {
  for (const name of ["chat_template.jinja", "tokenizer_config.json", "tokenizer.json"]) {
    await withFolder(async (folder) => {
      fs.cpSync(BERT, folder, { recursive: true });
      const text = name.endsWith(".jinja") ? "[UNK]" : readText(join(BERT, name));
      fs.writeFileSync(join(folder, name), latin1(text.replaceAll("[UNK]", "[é]")));
      await assert.rejects(loadTokenizer(folder), new RegExp(`${name}.*not UTF-8`));
    });
  }
});

test("a template or a notebook that is not UTF-8 is refused, and left as it is", () =>
  withFolder(async (folder) => {
    const cell = { cell_type: "code", source: "'café'", outputs: [] };
    const notebook = latin1(JSON.stringify({ nbformat: 4, metadata: {}, cells: [cell] }));
    fs.writeFileSync(join(folder, "a.ipynb"), notebook);
    fs.writeFileSync(join(folder, "a.jinja"), latin1("one\ncafé"));
    fs.writeFileSync(join(folder, "a.json"), '[{"role": "user", "content": "Hi"}]');
    const command = (...args) => tokenwalk([...args, "--model", BERT], { cwd: folder });
    assert.match(
      (await command("inspect", "a.json", "--template", "a.jinja")).output,
      /a.jinja, line 2: .*not UTF-8/,
    );
    assert.match(
      (await command("verify", "a.ipynb", "--update", "--skip-generation")).output,
      /a.ipynb.*not UTF-8/,
    );
    assert.deepEqual(new Uint8Array(fs.readFileSync(join(folder, "a.ipynb"))), notebook);
  }));

for (const [side, host, { startHash }] of [["machine", disk, hash], ["page", pageDisk, pageHash]]) {
  test(`a ${side} keeps, moves, reads and hashes files`, () =>
    withFolder(async (folder) => {
      const [draft, target] = [host.join(folder, "drafts", "a"), host.join(folder, "deep/er", "b")];
      async function* broken() {
        yield* ["a", "", "b"].map(latin1);
        throw new Error("cut");
      }
      await assert.rejects(host.append(draft, broken()), /cut/);
      await host.append(draft, ReadableStream.from([latin1("c")]));
      assert.deepEqual([host.move(draft, target), host.move(draft, target)], [true, false]);
      assert.deepEqual([host.listFolder(host.join(folder, "deep")), host.isFolder(target)], [["er"], false]);

      const file = host.fileAt(target);
      const into = new Uint8Array(1);
      assert.deepEqual([file.read(into, 1), into[0], file.read(into, 3), file.size], [1, 98, 0, 3]);
      file.close();
      // The standard's own example.
      for (const [algorithm, start] of [["sha1", "a9993e36"], ["sha256", "ba7816bf"]]) {
        const digest = startHash(algorithm);
        digest.update(file.bytes());
        assert.equal(digest.hex().slice(0, 8), start);
      }
      const stamp = file.stamp();
      host.writeAtomic(target, "other");
      assert.notEqual(host.fileAt(target).stamp(), stamp);
      host.remove(target);
      assert.ok(!host.exists(target));
    }));
}
