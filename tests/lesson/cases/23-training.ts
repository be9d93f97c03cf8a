const trained = (pairs) => pairs.filter(([, label]) => label !== -100);
const shifted = (ids, labels) => labels.slice(1).map((label, i) => [ids[i], label]);
const sum = (numbers) => numbers.reduce((a, b) => a + b);
const average = (numbers) => sum(numbers) / numbers.length;
const kept = (losses, labels) => losses.map((row, r) => row.filter((_, i) => labels[r][i] !== -100));

export const answers = () => ({
  "pair-with-labels": [
    (ids, labels) => trained(shifted(ids, labels)),
    [(ids, labels) => trained(ids.map((id, i) => [id, labels[i]])), /with itself/],
    [shifted, /not trained/],
    [(_, labels) => trained(shifted(labels, labels)), /reads input_ids/],
    [(ids, labels) => trained(shifted(ids, labels)).slice(1), /has no pair/],
  ],
  "average-the-loss": [
    (losses, labels) => average(kept(losses, labels).flat()),
    [(losses) => average(losses.flat()), /label is -100/],
    [(losses, labels) => average(kept(losses, labels).map(average)), /each row first/],
    [(losses, labels) => sum(kept(losses, labels).flat()) / losses.flat().length, /Divide it/],
  ],
});

export const mutations = {
  labels: [["label !== -100", "label > 0 && label !== tokenizer.eos_token_id"]],
  good: [["batch.labels, 200", "batch.labels, 2"]],
  served: [["good.weights", "randomWeights(1)"]],
  "other-template": [["good.weights, otherTemplate", "good.weights, chat_template"]],
  "no-stop": [["train(withoutStop,", "train(batch.labels,"]],
  everything: [["train(everything,", "train(batch.labels,"]],
};
