//! The ONNX model file: its interface, its metadata and its weights. See `docs/model-file.md`.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use pacman::{CHANNELS, HEIGHT, PATCHES, WIDTH};
use prost::Message;
use sha2::{Digest, Sha256};

use super::proto::element::FLOAT;
use super::{external, proto, tensors};

const SHIPPED: &[u8] = include_bytes!("../vit.onnx");
const FORMAT: u32 = 1;
/// Far beyond any trained weight, and far enough below the root of the largest float32.
const LARGEST_WEIGHT: f32 = 1e12;
/// How many of a model's inputs or outputs an error lists.
const MOST_NAMES_SHOWN: usize = 8;

pub struct Model {
    name: String,
    bytes: Cow<'static, [u8]>,
    sha256: String,
    graph: proto::Graph,
    metadata: Vec<proto::Entry>,
    operator_sets: Vec<proto::OperatorSet>,
    functions: Vec<proto::Function>,
}

impl Model {
    pub fn shipped() -> Self {
        Self::parse("vit.onnx".into(), SHIPPED.into()).expect("the shipped model is valid")
    }

    /// Reads a model file. Weights that it keeps in other files are folded in, so that the engines, the hash and a
    /// recording all have one whole model.
    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = std::fs::read(path).with_context(|| format!("cannot read the model {}", path.display()))?;
        if !external::files(&bytes, path).is_empty() {
            bytes = external::fold_in(&bytes, path)
                .with_context(|| format!("cannot read the weights of the model {}", path.display()))?;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::parse(name, bytes.into())
    }

    /// The other files in which the model at `path` keeps weights. A model that cannot be read names none.
    pub fn data_files(path: &Path) -> Vec<PathBuf> {
        std::fs::read(path).map(|bytes| external::files(&bytes, path)).unwrap_or_default()
    }

    /// Accepts any whole ONNX file with the right input and outputs, and finite weights.
    pub fn parse(name: String, bytes: Cow<'static, [u8]>) -> Result<Self> {
        let Ok(proto::Model { graph: Some(graph), metadata, operator_sets, functions }) = proto::Model::decode(&*bytes)
        else {
            bail!("{name} is not an ONNX model, or is cut short");
        };
        check_interface(&graph).with_context(|| format!("{name} has the wrong shape"))?;
        tensors::for_each(&bytes, check_weights).with_context(|| format!("{name} cannot be used"))?;
        let sha256 = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { name, bytes, sha256, graph, metadata, operator_sets, functions })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn sha256(&self) -> &str {
        &self.sha256
    }

    pub(super) fn graph(&self) -> &proto::Graph {
        &self.graph
    }

    pub(super) fn operator_sets(&self) -> &[proto::OperatorSet] {
        &self.operator_sets
    }

    /// The operators that the file defines for itself.
    pub(super) fn functions(&self) -> &[proto::Function] {
        &self.functions
    }

    /// Whether the input's first size is left open.
    #[cfg(feature = "ort")]
    pub fn takes_batches(&self) -> bool {
        let input = self.graph.inputs.iter().find(|input| input.name == "state");
        let shape = input.and_then(|input| input.tensor_type()?.shape.as_ref());
        let batch_size = shape.and_then(|shape| shape.dims.first()?.size);
        batch_size != Some(1)
    }

    /// The metadata entry `gazecast.<key>`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        let entry = self.metadata.iter().find(|entry| entry.key.strip_prefix("gazecast.") == Some(key));
        entry.map(|entry| entry.value.as_str())
    }

    /// The metadata entry `gazecast.<key>`, which must be there and parse as a `T`.
    pub fn fact<T: FromStr>(&self, key: &str) -> Result<T> {
        let text = self.metadata(key).with_context(|| format!("the model's metadata has no gazecast.{key}"))?;
        text.parse().ok().with_context(|| format!("the model's gazecast.{key} cannot be {text:?}"))
    }

    /// Refuses a file whose weights and metadata may not mean what this release takes them to.
    pub fn check_format(&self) -> Result<()> {
        let format: u32 = self.fact("format")?;
        ensure!(format == FORMAT, "the model has format {format}, and this release reads format {FORMAT}");
        Ok(())
    }

    /// An initializer's values, row-major.
    pub fn weights(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.graph.initializers.iter().find(|tensor| tensor.name == name);
        let tensor = tensor.with_context(|| format!("the model has no initializer named {name}"))?;
        let has_shape = tensor.dims.iter().map(|&size| size as usize).eq(shape.iter().copied());
        let fits = tensor.data_type == FLOAT && has_shape;
        ensure!(fits, "the model's {name} has shape {:?}, and should be float32 {shape:?}", tensor.dims);
        let values: Vec<f32> = tensor.values().into_iter().flatten().map(|value| value as f32).collect();
        ensure!(values.len() == shape.iter().product::<usize>(), "the model's {name} is not stored in the file");
        ensure!(values.iter().all(|value| value.is_finite()), "the model's {name} is not finite");
        // A layer norm would divide by such a square, and so hide the overflow behind outputs that look sound.
        let is_in_range = values.iter().all(|value| value.abs() < LARGEST_WEIGHT);
        ensure!(is_in_range, "the model's {name} has a weight so large that sums of squares are not finite");
        Ok(values)
    }
}

/// Refuses a tensor that is absent or not finite. Trial states alone could miss a weight that play seldom reaches.
fn check_weights(tensor: &proto::Tensor) -> Result<()> {
    let label = tensor.label();
    ensure!(!tensor.is_external(), "it keeps {label} in a second file; give the model beside that file with --model");
    let values = tensor.values().unwrap_or_default();
    // Exporters write infinities on purpose in a lone bound or fill value, and in an attention mask.
    let is_bound = values.len() == 1;
    let is_mask = values.iter().all(|&value| value == 0.0 || value == f64::NEG_INFINITY);
    let is_faulty = |value: &f64| value.is_nan() || (value.is_infinite() && !is_bound && !is_mask);
    if let Some(index) = values.iter().position(is_faulty) {
        bail!("its weights are not finite: value {index} of {label} is {}", values[index]);
    }
    Ok(())
}

fn check_interface(graph: &proto::Graph) -> Result<()> {
    check_tensor(&graph.inputs, "input", "state", &[HEIGHT, WIDTH, CHANNELS])?;
    check_tensor(&graph.outputs, "output", "logits", &[4])?;
    check_tensor(&graph.outputs, "output", "rollout", &[PATCHES])
}

/// Checks for a float32 tensor of shape `[N, ..sizes]`. Sizes that the file leaves open pass.
fn check_tensor(tensors: &[proto::Value], role: &str, name: &str, sizes: &[usize]) -> Result<()> {
    let Some(value) = tensors.iter().find(|value| value.name == name) else {
        let names: Vec<&str> = tensors.iter().take(MOST_NAMES_SHOWN).map(|value| value.name.as_str()).collect();
        bail!("it has no {role} named {name}, only {names:?}");
    };
    let Some(tensor) = value.tensor_type().filter(|tensor| tensor.element == FLOAT) else {
        bail!("its {role} {name} is not float32");
    };
    let Some(shape) = &tensor.shape else { return Ok(()) };
    let found: Vec<Option<i64>> = shape.dims.iter().map(|dim| dim.size.filter(|&size| size > 0)).collect();
    if !fits_batch_of_one(&found, sizes) {
        let found: Vec<String> = found.iter().map(|size| size.map_or("N".into(), |size| size.to_string())).collect();
        let wanted: String = sizes.iter().map(|size| format!(", {size}")).collect();
        bail!("its {role} {name} is [{}], not [N{wanted}]", found.join(", "));
    }
    Ok(())
}

/// Whether a shape can be `[1, ..sizes]`. `None` is a size that is left open.
fn fits_batch_of_one(shape: &[Option<i64>], sizes: &[usize]) -> bool {
    if shape.len() != sizes.len() + 1 {
        return false;
    }
    let wanted = [1].iter().chain(sizes);
    shape.iter().zip(wanted).all(|(&found, &wanted)| found.is_none() || found == Some(wanted as i64))
}
