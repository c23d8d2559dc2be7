// Times strew's recorded GL commands and TensorFlow.js's op in turn. For both, the inputs are in
// textures beforehand, the programs are compiled, and the time ends when the result is read back.

async function race({ name, ids, updates, rounds, commands }) {
  tf.env().set("SOFTWARE_WEBGL_ENABLED", true);
  tf.env().set("WEBGL_CPU_FORWARD", false);
  if (!(await tf.setBackend("webgl"))) throw new Error("TensorFlow.js has no webgl backend here");
  const size = ids.length;
  const indices = tf.tensor2d(ids, [size, 1], "int32");
  const values = tf.tensor1d(updates);
  const op = name === "scatter_nd" ? tf.scatterND : tf.sparseToDense;
  const recorded = JSON.parse(commands);

  const theirs = () => tf.tidy(() => op(indices, values, [size]).dataSync());
  const ours = () => player.play(recorded);
  const time = (run) => {
    const started = performance.now();
    run();
    return performance.now() - started;
  };

  const result = Array.from(theirs());
  const times = [[], []];
  for (let round = 0; round < rounds; round++) {
    ours();
    times[0].push(time(ours));
    times[1].push(time(theirs));
  }
  player.check();
  tf.dispose([indices, values]);
  return [...times, result];
}
