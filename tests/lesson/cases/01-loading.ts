export function answers() {
  return {
    "pin-a-revision": [
      (refs, name) => ({ revision: refs[name] }),
      [(_, name) => ({ revision: name }), /branch or a tag/],
      [(refs, name) => ({ revision: refs[name].slice(0, 7) }), /not a whole commit/],
      [(refs, name) => ({ commit: refs[name] }), /follows main/],
      [(refs) => ({ revision: refs.main }), /not the commit/],
    ],
    "stay-offline": [
      (options) => ({ ...options, local_files_only: true }),
      [({ revision }) => ({ revision, cache_dir: "models" }), /A cache only/],
      [(options) => ({ ...options, local_files_only: "true" }), /"true", not true/],
      [(options) => ({ local_files_only: true, ...options }), /false, not true/],
      [() => ({ local_files_only: true }), /revision is not as it was given/],
      [({ revision }) => ({ revision, local_files_only: true }), /cache_dir is not as it was given/],
    ],
  };
}

/** For each cell that holds a claim, replacements that must make a claim fail. */
export const mutations = {
  prompt: [["tokenize: false", "tokenize: false, add_generation_prompt: true"]],
  defaults: [["tokenizer, messages)", "tokenizer, messages, { tokenizer_kwargs: { return_length: true } })"]],
  // Without local_files_only, the test would ask the real hub.
  offline: [["{ cache_dir,", '{ cache_dir: lesson.sample("cache"),']],
  addresses: [["revision: commit", 'revision: "main"']],
};
