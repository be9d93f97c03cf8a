/** What is said about a prompt: why there is none, what had no effect, and what is wrong with its template. */
import type { Ignored, TemplateFinding } from "../../../../lib/mod.ts";
import type { Failure } from "../connection.ts";
import { button, byId, errorNote, note } from "../dom.ts";
import { editors, goToLine } from "../editors/editors.ts";

const capital = (word: string) => word[0].toUpperCase() + word.slice(1);

/** The last good tokens stay, dimmed. With no `problem`, they are current again. */
export function drawProblem(problem?: HTMLElement): void {
  byId("problem").replaceChildren(...problem ? [problem] : []);
  byId("result").classList.toggle("stale", Boolean(problem));
}

/** An error that has a place is highlighted there, and gets a button that leads to it. */
export function failureNote(failure: Failure): HTMLElement {
  const { editor, line } = failure;
  if (!editor || !line) return errorNote(failure);
  editors[editor].highlight([editors[editor].line(line)], [], "wrong-line");
  return errorNote(failure, button(`Go to line ${line}`, () => goToLine(editor, line)));
}

export const drawFailure = (failure: Failure): void => drawProblem(failureNote(failure));

export function drawIgnored(ignored: Ignored[], warnings: string[]): void {
  byId("ignored").replaceChildren(
    ...ignored.map(({ kind, message }) => note("warning", `${capital(kind)}:`, message)),
    ...warnings.map((warning) => note("warning", "Warning:", warning)),
  );
}

export function drawFindings(findings: TemplateFinding[] | Failure): void {
  if (!Array.isArray(findings)) {
    return byId("findings").replaceChildren(note("", "Not checked.", findings.message));
  }
  const notes = findings.map(({ severity, line, message, remedy }) =>
    note(
      severity,
      `${capital(severity)}:`,
      `${message} ${remedy}`,
      button(`Line ${line}`, () => goToLine("template", line)),
    )
  );
  byId("findings").replaceChildren(
    ...notes.length ? notes : [note("good", "✓", "The template check has no findings.")],
  );
}
