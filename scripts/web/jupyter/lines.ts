/** A notebook's file holds a text of several lines as a list. A Jupyter server joins those; JupyterLite does not. */

interface Output {
  text?: unknown;
  data?: Record<string, unknown>;
}

const joined = (text: unknown) => Array.isArray(text) ? text.join("") : text;

/** Without this, JupyterLab turns each list into text with commas between its lines. */
export function joinOutputLines(notebook: { cells?: { outputs?: Output[] }[] }): void {
  for (const output of (notebook.cells ?? []).flatMap(({ outputs }) => outputs ?? [])) {
    if (output.text) output.text = joined(output.text);
    for (const [type, value] of Object.entries(output.data ?? {})) {
      if (!/[/+]json$/.test(type)) output.data![type] = joined(value);
    }
  }
}
