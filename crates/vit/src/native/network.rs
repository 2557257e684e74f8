//! What the kernel works out, written as ONNX operators.
//!
//! This follows `models/gazecast_train/onnx_file.py` step for step, and is only compared with a model's graph.
//!
//! ```text
//! tokens     X = [cls; embed(patches) + positions]
//!
//! layer      Q, K, V = query(N), key(N), value(N)    where N = norm1(X)
//!            A  = softmax(Q Kᵀ / √d)                 for each head of d features
//!            X += out(A V)
//!            X += down(GELU(up(norm2(X))))
//!
//! logits     head(norm(the CLS row of X))
//! rollout    the CLS row of (A₂ + I)(A₁ + I), with each A averaged over heads
//! ```
//!
//! Axis 0 is the batch. CLS is the first token here, as in the file, though the kernel keeps it last. Layer 2 has only
//! its query.

use pacman::{CHANNELS, HEIGHT, PATCHES, WIDTH};

use super::tokens::TOKENS;
use super::weights::Weights;
use crate::PATCH_TILES;
use crate::proto::element::{FLOAT, INT64};

/// A step's place in [`Network::steps`].
pub type StepId = usize;

pub enum Step {
    /// The input.
    State,
    /// The initializer of this name.
    Weight(String),
    Constant(Constant),
    Operator(Operator),
}

#[derive(PartialEq)]
pub struct Constant {
    pub element: i32,
    pub shape: Vec<i64>,
    pub values: Vec<f64>,
}

pub struct Operator {
    pub name: &'static str,
    pub inputs: Vec<StepId>,
    pub attributes: Vec<(&'static str, Setting)>,
}

/// An attribute's value.
#[derive(Clone, Debug, PartialEq)]
pub enum Setting {
    Integer(i64),
    Integers(Vec<i64>),
    Float(f32),
    Text(String),
    /// Of a type that no operator here takes.
    Other,
}

pub struct Network {
    pub steps: Vec<Step>,
    pub outputs: [(&'static str, StepId); 2],
}

impl Network {
    pub fn of(weights: &Weights) -> Self {
        let mut builder = Builder { weights, steps: Vec::new() };
        let tokens = builder.tokens();
        let (tokens, first_attention) = builder.layer(tokens, "layers.0", TOKENS);
        let (cls, last_attention) = builder.layer(tokens, "layers.1", 1);
        let cls = builder.reshape(cls, &[weights.width]);
        let normed = builder.norm(cls, "norm");
        let logits = builder.linear(normed, "head");
        let rollout = builder.rollout(first_attention, last_attention);
        Self { steps: builder.steps, outputs: [("logits", logits), ("rollout", rollout)] }
    }
}

struct Builder<'a> {
    weights: &'a Weights,
    steps: Vec<Step>,
}

impl Builder<'_> {
    fn tokens(&mut self) -> StepId {
        let state = self.push(Step::State);
        let blocks = self.reshape(state, &[HEIGHT / 2, 2, WIDTH / 2, 2 * CHANNELS]);
        let by_patch = self.transpose(blocks, &[0, 1, 3, 2, 4]);
        let patches = self.reshape(by_patch, &[PATCHES, PATCH_TILES * CHANNELS]);
        let projected = self.linear(patches, "embed");
        let positions = self.push(Step::Weight("positions".into()));
        let embedded = self.op("Add", &[projected, positions]);
        // A token of zeros for each state of the batch carries CLS.
        let first = self.slice(embedded, 0, 1);
        let zero = self.floats(&[], vec![0.0]);
        let zeros = self.op("Mul", &[first, zero]);
        let cls = self.push(Step::Weight("cls".into()));
        let cls = self.op("Add", &[zeros, cls]);
        self.op_with("Concat", &[cls, embedded], vec![("axis", Setting::Integer(1))])
    }

    /// The layer's output for its first `queries` tokens, and their attention.
    fn layer(&mut self, mut tokens: StepId, prefix: &str, queries: usize) -> (StepId, StepId) {
        let normed = self.norm(tokens, &format!("{prefix}.norm1"));
        let mut query_input = normed;
        if queries == 1 {
            tokens = self.slice(tokens, 0, 1);
            query_input = self.slice(normed, 0, 1);
        }

        // attention = softmax(Q Kᵀ / √d)
        let query = self.linear(query_input, &format!("{prefix}.query"));
        let one_over_root_d = (self.weights.head_size as f64).powf(-0.5) as f32;
        let scale = self.floats(&[], vec![one_over_root_d]);
        let query = self.op("Mul", &[query, scale]);
        let query = self.by_head(query, queries, &[0, 2, 1, 3]);
        let key = self.linear(normed, &format!("{prefix}.key"));
        let key = self.by_head(key, TOKENS, &[0, 2, 3, 1]);
        let scores = self.op("MatMul", &[query, key]);
        let attention = self.op("Softmax", &[scores]);

        let value = self.linear(normed, &format!("{prefix}.value"));
        let value = self.by_head(value, TOKENS, &[0, 2, 1, 3]);
        let mixed = self.op("MatMul", &[attention, value]);
        let mixed = self.transpose(mixed, &[0, 2, 1, 3]);
        let mixed = self.reshape(mixed, &[queries, self.weights.width]);
        let gathered = self.linear(mixed, &format!("{prefix}.out"));
        let tokens = self.op("Add", &[tokens, gathered]);

        let normed = self.norm(tokens, &format!("{prefix}.norm2"));
        let hidden = self.linear(normed, &format!("{prefix}.up"));
        let hidden = self.op_with("Gelu", &[hidden], vec![("approximate", Setting::Text("tanh".into()))]);
        let change = self.linear(hidden, &format!("{prefix}.down"));
        let tokens = self.op("Add", &[tokens, change]);
        (tokens, attention)
    }

    /// The CLS row of (A₂ + I)(A₁ + I), without its CLS entry and scaled to sum to 1.
    fn rollout(&mut self, first_attention: StepId, last_attention: StepId) -> StepId {
        let mut identity_row = vec![0.0; TOKENS];
        identity_row[0] = 1.0;
        let identity_row = self.floats(&[1, TOKENS as i64], identity_row);
        let last = self.reduce("ReduceMean", last_attention);
        let row = self.op("Add", &[last, identity_row]);
        let spread = self.op("MatMul", &[row, first_attention]);
        let spread = self.reduce("ReduceMean", spread);
        let row = self.op("Add", &[row, spread]);
        let row = self.reshape(row, &[TOKENS]);
        let patches = self.slice(row, 1, TOKENS);
        let total = self.reduce("ReduceSum", patches);
        self.op("Div", &[patches, total])
    }

    /// Splits the features into `[batch, token, head, feature]`, then puts those axes in `order`.
    fn by_head(&mut self, x: StepId, tokens: usize, order: &[i64]) -> StepId {
        let split = self.reshape(x, &[tokens, self.weights.heads, self.weights.head_size]);
        self.transpose(split, order)
    }

    fn linear(&mut self, x: StepId, prefix: &str) -> StepId {
        let [weight, bias] = self.weight_and_bias(prefix);
        let product = self.op("MatMul", &[x, weight]);
        self.op("Add", &[product, bias])
    }

    fn norm(&mut self, x: StepId, prefix: &str) -> StepId {
        let [weight, bias] = self.weight_and_bias(prefix);
        let epsilon = Setting::Float(self.weights.epsilon);
        self.op_with("LayerNormalization", &[x, weight, bias], vec![("epsilon", epsilon)])
    }

    fn weight_and_bias(&mut self, prefix: &str) -> [StepId; 2] {
        ["weight", "bias"].map(|part| self.push(Step::Weight(format!("{prefix}.{part}"))))
    }

    /// The leading 0 keeps the batch's size.
    fn reshape(&mut self, x: StepId, sizes: &[usize]) -> StepId {
        let shape = self.integers(&[&[0], sizes].concat());
        self.op("Reshape", &[x, shape])
    }

    /// Along axis 1.
    fn slice(&mut self, x: StepId, start: usize, end: usize) -> StepId {
        let [start, end, axis] = [start, end, 1].map(|value| self.integers(&[value]));
        self.op("Slice", &[x, start, end, axis])
    }

    /// Over axis 1.
    fn reduce(&mut self, name: &'static str, x: StepId) -> StepId {
        let axis = self.integers(&[1]);
        self.op(name, &[x, axis])
    }

    fn transpose(&mut self, x: StepId, order: &[i64]) -> StepId {
        self.op_with("Transpose", &[x], vec![("perm", Setting::Integers(order.to_vec()))])
    }

    fn integers(&mut self, values: &[usize]) -> StepId {
        let shape = vec![values.len() as i64];
        let values = values.iter().map(|&value| value as f64).collect();
        self.push(Step::Constant(Constant { element: INT64, shape, values }))
    }

    fn floats(&mut self, shape: &[i64], values: Vec<f32>) -> StepId {
        let values = values.into_iter().map(f64::from).collect();
        self.push(Step::Constant(Constant { element: FLOAT, shape: shape.to_vec(), values }))
    }

    /// An operator with ONNX's default attributes.
    fn op(&mut self, name: &'static str, inputs: &[StepId]) -> StepId {
        self.op_with(name, inputs, Vec::new())
    }

    fn op_with(&mut self, name: &'static str, inputs: &[StepId], attributes: Vec<(&'static str, Setting)>) -> StepId {
        self.push(Step::Operator(Operator { name, inputs: inputs.to_vec(), attributes }))
    }

    fn push(&mut self, step: Step) -> StepId {
        self.steps.push(step);
        self.steps.len() - 1
    }
}
