import process from "node:process";

/** Runs `use` with environment variables set (or, where undefined, unset), then puts them back. */
export async function withEnv(values, use) {
  const apply = (entries) => {
    for (const [name, value] of entries) {
      value === undefined ? delete process.env[name] : process.env[name] = value;
    }
  };
  const before = Object.keys(values).map((name) => [name, process.env[name]]);
  apply(Object.entries(values));
  try {
    return await use();
  } finally {
    apply(before);
  }
}

/** What `use` wrote with console.warn. */
export async function warningsOf(use) {
  const { warn } = console;
  const warnings = [];
  console.warn = (message) => warnings.push(message);
  try {
    await use();
  } finally {
    console.warn = warn;
  }
  return warnings;
}
