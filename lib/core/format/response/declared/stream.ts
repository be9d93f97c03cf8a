/** Gives Python's events for a reply that a response_template describes. */
import type { EventStream, ResponseEvent } from "../events.ts";
import { partialOf } from "../partial.ts";
import type { Schemas } from "../schema.ts";
import { findDelimiter, type Found, valueOf } from "./read.ts";
import type { Delimiter, Field, ResponseTemplate } from "./template.ts";

/** How much of the text that was sent on is kept, for patterns that look behind. */
const CONTEXT = 256;
const PLAIN_CONTENT = ["text", "int", "float", "bool"];

export class DeclaredStream implements EventStream {
  readonly #schemas: Schemas;
  readonly #fields: Field[];
  readonly #leftover?: Field;
  readonly #partials = new Map<Delimiter, RegExp>();
  #events: ResponseEvent[] = [];
  #text = "";
  /** The text before this index was sent on. */
  #at = 0;
  #region?: { field: Field; body: string; captures: Found["captures"] };

  constructor({ fields }: ResponseTemplate, schemas: Schemas) {
    this.#schemas = schemas;
    this.#fields = fields;
    this.#leftover = fields.find(({ open }) => !open);
    for (const one of fields.flatMap(({ open, close }) => [open ?? [], close ?? []].flat())) {
      this.#partials.set(one, new RegExp(partialOf(one.source), one.flags));
    }
  }

  feed(chunk: string): ResponseEvent[] {
    const dropped = Math.max(0, this.#at - CONTEXT);
    this.#text = this.#text.slice(dropped) + chunk;
    this.#at -= dropped;
    this.#advance(false);
    return this.#events.splice(0);
  }

  end(): ResponseEvent[] {
    this.#advance(true);
    this.#close();
    return this.#events.splice(0);
  }

  #advance(isWhole: boolean): void {
    while (true) {
      const inside = this.#region?.field.open && this.#region.field;
      const candidates = inside ? [inside] : this.#fields;
      const delimiterOf = (field: Field) => inside ? field.close : field.open ?? field.close;
      const undecided = candidates.map((field) =>
        isWhole ? Infinity : this.#undecidedFrom(delimiterOf(field))
      );
      const held = Math.min(...undecided);
      const next = findDelimiter(candidates, delimiterOf, this.#text, this.#at);
      if (!next || next.start >= held) return this.#send(Math.min(held, this.#text.length));

      const isStuck = next.end === this.#at && !this.#region;
      this.#send(next.start);
      if (isStuck) return this.#send(Math.min(held, this.#text.length));
      this.#at = next.end;
      this.#close();
      if (!inside && next.field.open) this.#open(next.field, next.captures);
    }
  }

  /** Where a delimiter starts that more text may complete, lengthen or rule out. */
  #undecidedFrom(delimiter?: Delimiter): number {
    const partial = delimiter && this.#partials.get(delimiter);
    if (!partial) return Infinity;
    partial.lastIndex = this.#at;
    const match = partial.exec(this.#text);
    if (!match || partial.lastIndex < this.#text.length) return Infinity;
    return delimiter.finalTexts?.includes(match[0]) ? Infinity : match.index;
  }

  #open(field: Field, captures: Found["captures"]): void {
    this.#region = { field, body: "", captures };
    this.#events.push({ type: "region_open", field: field.name });
  }

  #send(end: number): void {
    const text = this.#text.slice(this.#at, end);
    this.#at += text.length;
    if (text && !this.#region && this.#leftover) this.#open(this.#leftover, {});
    if (!text || !this.#region) return;
    const { name, content } = this.#region.field;
    this.#region.body += text;
    const dirty = !PLAIN_CONTENT.includes(content ?? "text");
    this.#events.push({ type: "region_chunk", field: name, text, dirty });
  }

  #close(): void {
    if (!this.#region) return;
    let value: unknown = null;
    try {
      value = valueOf(this.#region.field, this.#region, this.#schemas);
    } catch (error) {
      // Reading the whole reply reports this as a problem.
      if (!(error instanceof SyntaxError)) throw error;
    }
    this.#events.push({ type: "region_close", field: this.#region.field.name, value });
    this.#region = undefined;
  }
}
