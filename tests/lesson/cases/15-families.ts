export function answers() {
  return {
    "who-refuses-a-system-message": [
      "turns",
      ["brackets", /does not refuse/],
      ["chatml", /any role/],
      ["Gemma", /not one of the four/],
    ],
    "stop-at-the-right-marker": [
      "<|eot_id|>",
      ["</s>", /run on/],
      ["<|end_header_id|>", /before a reply/],
      ["eot_id", /whole/],
    ],
  };
}
