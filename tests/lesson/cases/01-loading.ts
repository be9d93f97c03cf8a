export function answers() {
  return {
    "pin-a-revision": [
      { revision: "c1899de289a04d12100db370d81485cdf75e47ca" },
      [{ revision: "v1.0" }, /branch or a tag/],
      [{ revision: "c1899de" }, /not a whole commit/],
      [{ commit: "c1899de289a04d12100db370d81485cdf75e47ca" }, /follows main/],
    ],
    "stay-offline": [
      { local_files_only: true },
      [{ cache_dir: "models" }, /A cache only/],
      [{ local_files_only: "true" }, /not true/],
      [{ revision: "main" }, /still fetched/],
    ],
  };
}
