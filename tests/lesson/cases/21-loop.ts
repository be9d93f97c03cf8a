const sum = (numbers) => numbers.reduce((a, b) => a + b);
const softmax = (shift) => (logits) => {
  const powers = logits.map((logit) => Math.exp(shift(logit, logits)));
  return powers.map((power) => power / sum(powers));
};

const loop =
  ({ stops = true, extra = 0, context = (ids) => ids } = {}) => (logitsAfter, prompt, stopId, limit) => {
    const reply = [];
    while (reply.length < limit + extra && !(stops && reply.at(-1) === stopId)) {
      const logits = logitsAfter(context([...prompt, ...reply]));
      reply.push(logits.indexOf(Math.max(...logits)));
    }
    return reply;
  };

export const answers = () => ({
  "steady-softmax": [
    softmax((logit, all) => logit - Math.max(...all)),
    [softmax((logit) => logit), /too large/],
    [softmax((logit, all) => logit - all[0]), /too large/],
    [softmax((logit, all) => logit - Math.min(...all)), /too large/],
    [softmax((logit, all) => logit - Math.max(0, ...all)), /too small/],
    [softmax((logit) => logit / 1000), /differences/],
    [(logits) => logits.map((logit) => Math.exp(logit - Math.max(...logits))), /add up/],
  ],
  "write-the-loop": [
    loop(),
    [loop({ stops: false }), /after the stop token/],
    [loop({ extra: 1 }), /longer than the limit/],
    [loop({ context: (ids) => ids.slice(-1) }), /highest logit|longer|after the stop/],
    [(model, prompt, ...rest) => [...prompt, ...loop()(model, prompt, ...rest)], /includes the prompt/],
    [
      (model, prompt, stopId, limit) => loop()(model, prompt, stopId, limit).filter((id) => id !== stopId),
      /belongs/,
    ],
    [(model, prompt, stopId) => loop()(model, prompt, stopId, 1), /too early|belongs/],
  ],
});

export const mutations = {
  forward: [["{ input_ids });", "{ input_ids }, { logits_to_keep: 1 });"]],
  softmax: [["Math.exp(logit)", "logit"]],
  loop: [["[...promptIds, ...reply]", "promptIds"]],
  cache: [["{ past_key_values: pass.past_key_values }", "{ use_cache: true }"]],
};
