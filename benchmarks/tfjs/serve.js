// Runs TensorFlow.js's wasm backend for benchmarks/wasm.py: one JSON request a line, one reply each.
const fs = require("fs");
const readline = require("readline");
const tf = require("@tensorflow/tfjs-core");
require("@tensorflow/tfjs-backend-wasm");

const ARRAYS = { int32: Int32Array, float32: Float32Array };
const OPS = {
  scatter_nd: ([indices, values], shape) => [tf.scatterND(indices, values, shape)],
  sparse_to_dense: ([indices, values], shape) => [tf.sparseToDense(indices, values, shape, 0)],
  // Its float32 one-hot is wrong on this backend, so both sides make int32.
  one_hot: ([indices], depth) => [tf.oneHot(indices, depth, 1, 0, "int32")],
  sparse_fill_empty_rows: ([indices, values], shape) =>
    Object.values(tf.sparse.sparseFillEmptyRows(indices, values, shape, 0)),
};

function load({ path, dtype, shape }) {
  const bytes = new Uint8Array(fs.readFileSync(path));
  return tf.tensor(new ARRAYS[dtype](bytes.buffer), shape, dtype);
}

async function main() {
  await tf.setBackend("wasm");
  let inputs = [];
  let call = null;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    if (request.op) {
      tf.dispose(inputs);
      inputs = request.inputs.map(load);
      call = () => OPS[request.op](inputs, request.size);
    }
    const started = performance.now();
    const outputs = call();
    const seconds = (performance.now() - started) / 1000;
    (request.save ?? []).forEach((path, n) => {
      fs.writeFileSync(path, Float64Array.from(outputs[n].dataSync()));
    });
    tf.dispose(outputs);
    console.log(JSON.stringify({ seconds, version: tf.version_core }));
  }
}

main();
