// Prints the tensors that an expression gives, as JSON: node evaluate.js BACKEND EXPRESSION
const tf = require("@tensorflow/tfjs-core");
require("@tensorflow/tfjs-backend-cpu");
require("@tensorflow/tfjs-backend-wasm");

const tensorsIn = (result) =>
  result instanceof tf.Tensor ? [result] : Object.values(result).flatMap(tensorsIn);

// Values travel as text, because JSON has no NaN.
const describe = (tensor) => ({
  dtype: tensor.dtype,
  shape: tensor.shape,
  values: Array.from(tensor.dataSync(), String),
});

const [backend, expression] = process.argv.slice(2);
tf.setBackend(backend).then(() => {
  console.log(JSON.stringify(tensorsIn(eval(expression)).map(describe)));
});
