//! The network: from a [`Situation`] and a horizon to the numbers that shape the [mixture](crate::mixture).
//!
//! Each name on the right is a [layer](Dense), and [·]₊ is max(0, ·).
//!
//! ```text
//! gaze       g   = [gaze_2([gaze_1(gaze inputs)]₊)]₊
//! object k   eₖ  = [object_2([object_1(its inputs) + gaze_to_object(g) + kinds(its kind)]₊)]₊
//! context    c   = [context(g, maxₖ eₖ)]₊
//!
//! for each horizon s, with φ(s) its encoding:
//! free outputs        = free_3([free_2([free_1(c) + horizon_to_free(φ)]₊)]₊)
//! object k's outputs  = head_2([head_1(eₖ) + context_to_head(c) + horizon_to_head(φ)]₊)
//! ```
//!
//! Objects share their weights and meet only in the maximum, so their number and order do not matter. A kind that
//! the model was not fitted to adds nothing, and is known by its habits alone. The horizon enters last, so that a
//! further one costs little.

use neural::{Dense, Row, add_scaled, randomise, rectified, rectified_sum};
use rand_pcg::Pcg64;

use crate::situation::{GAZE_INPUTS, OBJECT_INPUTS, Situation};

const WIDE: usize = 96;
const MIDDLE: usize = 64;
const NARROW: usize = 48;
pub const FREE_OUTPUTS: usize = 64;
pub const OBJECT_OUTPUTS: usize = 16;
/// φ(s) shares 1 between the two of these that s lies between.
const KNOTS_S: [f32; 7] = [0.01, 0.04, 0.1, 0.17, 0.27, 0.5, 1.0];

#[derive(Clone, Debug, PartialEq)]
pub struct Network {
    gaze_1: Dense<WIDE>,
    gaze_2: Dense<MIDDLE>,
    gaze_to_object: Dense<NARROW>,
    object_1: Dense<NARROW>,
    object_2: Dense<NARROW>,
    context: Dense<WIDE>,
    free_1: Dense<MIDDLE>,
    horizon_to_free: Dense<MIDDLE>,
    free_2: Dense<MIDDLE>,
    free_3: Dense<FREE_OUTPUTS>,
    head_1: Dense<NARROW>,
    context_to_head: Dense<NARROW>,
    horizon_to_head: Dense<NARROW>,
    head_2: Dense<OBJECT_OUTPUTS>,
    /// A row for each kind that the model was fitted to.
    kinds: Vec<Row<NARROW>>,
}

/// What is worked out once for a frame. It is all kept, since training goes back through it.
pub struct Encoded {
    gaze_inputs: [f32; GAZE_INPUTS],
    gaze_hidden: [f32; WIDE],
    /// g, and then maxₖ eₖ.
    summary: [f32; MIDDLE + NARROW],
    objects: Vec<EncodedObject>,
    c: [f32; WIDE],
    free_1: [f32; MIDDLE],
    context_to_head: [f32; NARROW],
}

struct EncodedObject {
    known_kind: Option<usize>,
    inputs: [f32; OBJECT_INPUTS],
    hidden: [f32; NARROW],
    e: [f32; NARROW],
    head_1: [f32; NARROW],
}

/// The network's outputs at one horizon, or a loss's gradient with respect to them.
#[derive(Clone)]
pub struct Outputs {
    pub free: [f32; FREE_OUTPUTS],
    pub objects: Vec<[f32; OBJECT_OUTPUTS]>,
}

/// What is worked out for each horizon.
pub struct Decoded {
    phi: [f32; KNOTS_S.len()],
    free_hidden: [[f32; MIDDLE]; 2],
    heads: Vec<[f32; NARROW]>,
    pub outputs: Outputs,
}

impl Network {
    pub fn zeros(known_kinds: usize) -> Self {
        Self {
            gaze_1: Dense::zeros(GAZE_INPUTS),
            gaze_2: Dense::zeros(WIDE),
            gaze_to_object: Dense::zeros(MIDDLE),
            object_1: Dense::zeros(OBJECT_INPUTS),
            object_2: Dense::zeros(NARROW),
            context: Dense::zeros(MIDDLE + NARROW),
            free_1: Dense::zeros(WIDE),
            horizon_to_free: Dense::zeros(KNOTS_S.len()),
            free_2: Dense::zeros(MIDDLE),
            free_3: Dense::zeros(MIDDLE),
            head_1: Dense::zeros(NARROW),
            context_to_head: Dense::zeros(WIDE),
            horizon_to_head: Dense::zeros(KNOTS_S.len()),
            head_2: Dense::zeros(NARROW),
            kinds: vec![Row([0.0; NARROW]); known_kinds],
        }
    }

    /// A network to start training from.
    pub fn random(rng: &mut Pcg64) -> Self {
        let mut network = Self::zeros(0);
        for (rows, gain) in network.layers() {
            randomise(rows, gain, rng);
        }
        network
    }

    /// Each layer's rows, with its gain at the start of training. Outputs start near 0.
    fn layers(&mut self) -> [(Vec<&mut [f32]>, f32); 14] {
        [
            (self.gaze_1.rows_mut(), 1.0),
            (self.gaze_2.rows_mut(), 1.4),
            (self.gaze_to_object.rows_mut(), 0.5),
            (self.object_1.rows_mut(), 1.0),
            (self.object_2.rows_mut(), 1.4),
            (self.context.rows_mut(), 1.2),
            (self.free_1.rows_mut(), 1.2),
            (self.horizon_to_free.rows_mut(), 1.0),
            (self.free_2.rows_mut(), 1.4),
            (self.free_3.rows_mut(), 0.1),
            (self.head_1.rows_mut(), 1.0),
            (self.context_to_head.rows_mut(), 0.5),
            (self.horizon_to_head.rows_mut(), 1.0),
            (self.head_2.rows_mut(), 0.1),
        ]
    }

    /// Every weight, in the order of the model's file. The kinds come last.
    pub fn weights(&mut self) -> Vec<f32> {
        let mut weights = Vec::new();
        self.each_row(|row| weights.extend_from_slice(row));
        weights
    }

    pub fn set_weights(&mut self, mut weights: &[f32]) {
        self.each_row(|row| {
            let (own, rest) = weights.split_at(row.len());
            row.copy_from_slice(own);
            weights = rest;
        });
    }

    pub fn each_row(&mut self, mut visit: impl FnMut(&mut [f32])) {
        for (rows, _) in self.layers() {
            rows.into_iter().for_each(&mut visit);
        }
        for row in &mut self.kinds {
            visit(&mut row.0);
        }
    }

    /// Makes room for one more kind, which starts as an unknown one is.
    pub fn add_kind(&mut self) {
        self.kinds.push(Row([0.0; NARROW]));
    }

    pub fn encode(&self, situation: &Situation) -> Encoded {
        let gaze_inputs = situation.gaze_inputs();
        let gaze_hidden = rectified(self.gaze_1.forward(&gaze_inputs));
        let g = rectified(self.gaze_2.forward(&gaze_hidden));
        let from_gaze = self.gaze_to_object.forward(&g);

        let mut objects = Vec::with_capacity(situation.objects.len());
        let mut greatest = [0.0; NARROW];
        for object in &situation.objects {
            let inputs = situation.object_inputs(object);
            let mut own = self.object_1.forward(&inputs);
            if let Some(kind) = object.known_kind {
                add_scaled(&mut own, 1.0, &self.kinds[kind].0);
            }
            let hidden = rectified_sum(own, &from_gaze);
            let e = rectified(self.object_2.forward(&hidden));
            greatest = std::array::from_fn(|unit| if e[unit] > greatest[unit] { e[unit] } else { greatest[unit] });
            let head_1 = self.head_1.forward(&e);
            objects.push(EncodedObject { known_kind: object.known_kind, inputs, hidden, e, head_1 });
        }

        let mut summary = [0.0; MIDDLE + NARROW];
        summary[..MIDDLE].copy_from_slice(&g);
        summary[MIDDLE..].copy_from_slice(&greatest);
        let c = rectified(self.context.forward(&summary));
        let free_1 = self.free_1.forward(&c);
        let context_to_head = self.context_to_head.forward(&c);
        Encoded { gaze_inputs, gaze_hidden, summary, objects, c, free_1, context_to_head }
    }

    pub fn decode(&self, encoded: &Encoded, horizon_s: f32) -> Decoded {
        let phi = encode_horizon(horizon_s);
        let first = rectified_sum(self.horizon_to_free.forward(&phi), &encoded.free_1);
        let second = rectified(self.free_2.forward(&first));
        let free = self.free_3.forward(&second);

        let mut shared = self.horizon_to_head.forward(&phi);
        add_scaled(&mut shared, 1.0, &encoded.context_to_head);
        let heads: Vec<_> = encoded.objects.iter().map(|object| rectified_sum(object.head_1, &shared)).collect();
        let objects = heads.iter().map(|head| self.head_2.forward(head)).collect();
        Decoded { phi, free_hidden: [first, second], heads, outputs: Outputs { free, objects } }
    }

    /// Backpropagation: adds to `gradient` that of a loss whose gradient at each horizon's outputs is given.
    ///
    /// It is [`Self::decode`] and [`Self::encode`] read from the bottom up. `d_x` stands for ∂L/∂x.
    pub fn backward(&self, gradient: &mut Self, encoded: &Encoded, horizons: &[(Decoded, Outputs)]) {
        let mut d_free_1 = [0.0; MIDDLE];
        let mut d_context_to_head = [0.0; NARROW];
        let mut d_heads_1 = vec![[0.0; NARROW]; encoded.objects.len()];
        for (decoded, d_outputs) in horizons {
            let mut d_shared = [0.0; NARROW];
            for ((head, d_output), d_head_1) in decoded.heads.iter().zip(&d_outputs.objects).zip(&mut d_heads_1) {
                let mut d_head = [0.0; NARROW];
                self.head_2.backward(&mut gradient.head_2, head, d_output, &mut d_head);
                add_scaled(d_head_1, 1.0, &d_head);
                add_scaled(&mut d_shared, 1.0, &d_head);
            }
            self.horizon_to_head.backward(&mut gradient.horizon_to_head, &decoded.phi, &d_shared, &mut []);
            add_scaled(&mut d_context_to_head, 1.0, &d_shared);

            let [first, second] = &decoded.free_hidden;
            let mut d_second = [0.0; MIDDLE];
            let mut d_first = [0.0; MIDDLE];
            self.free_3.backward(&mut gradient.free_3, second, &d_outputs.free, &mut d_second);
            self.free_2.backward(&mut gradient.free_2, first, &d_second, &mut d_first);
            self.horizon_to_free.backward(&mut gradient.horizon_to_free, &decoded.phi, &d_first, &mut []);
            add_scaled(&mut d_free_1, 1.0, &d_first);
        }

        let mut d_c = [0.0; WIDE];
        let mut d_summary = [0.0; MIDDLE + NARROW];
        self.context_to_head.backward(&mut gradient.context_to_head, &encoded.c, &d_context_to_head, &mut d_c);
        self.free_1.backward(&mut gradient.free_1, &encoded.c, &d_free_1, &mut d_c);
        self.context.backward(&mut gradient.context, &encoded.summary, &d_c, &mut d_summary);
        let (g, greatest) = encoded.summary.split_at(MIDDLE);
        let mut d_g: [f32; MIDDLE] = std::array::from_fn(|unit| d_summary[unit]);

        let mut d_from_gaze = [0.0; NARROW];
        for (object, d_head_1) in encoded.objects.iter().zip(&d_heads_1) {
            // The maximum's gradient goes to the object that gave it.
            let gave_maximum = |unit: usize| f32::from(object.e[unit] == greatest[unit]);
            let mut d_e: [f32; NARROW] = std::array::from_fn(|unit| gave_maximum(unit) * d_summary[MIDDLE + unit]);
            let mut d_hidden = [0.0; NARROW];
            self.head_1.backward(&mut gradient.head_1, &object.e, d_head_1, &mut d_e);
            self.object_2.backward(&mut gradient.object_2, &object.hidden, &d_e, &mut d_hidden);
            self.object_1.backward(&mut gradient.object_1, &object.inputs, &d_hidden, &mut []);
            if let Some(kind) = object.known_kind {
                add_scaled(&mut gradient.kinds[kind].0, 1.0, &d_hidden);
            }
            add_scaled(&mut d_from_gaze, 1.0, &d_hidden);
        }

        let mut d_gaze_hidden = [0.0; WIDE];
        self.gaze_to_object.backward(&mut gradient.gaze_to_object, g, &d_from_gaze, &mut d_g);
        self.gaze_2.backward(&mut gradient.gaze_2, &encoded.gaze_hidden, &d_g, &mut d_gaze_hidden);
        self.gaze_1.backward(&mut gradient.gaze_1, &encoded.gaze_inputs, &d_gaze_hidden, &mut []);
    }
}

/// φ(s)
fn encode_horizon(horizon_s: f32) -> [f32; KNOTS_S.len()] {
    let above = KNOTS_S.partition_point(|&knot_s| knot_s < horizon_s).clamp(1, KNOTS_S.len() - 1);
    let below = above - 1;
    let share = ((horizon_s - KNOTS_S[below]) / (KNOTS_S[above] - KNOTS_S[below])).clamp(0.0, 1.0);
    let mut phi = [0.0; KNOTS_S.len()];
    phi[below] = 1.0 - share;
    phi[above] = share;
    phi
}
