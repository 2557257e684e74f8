//! The ONNX model file: its interface, its metadata and its weights. See `docs/model-file.md`.

use std::borrow::Cow;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use prost::Message;
use sha2::{Digest, Sha256};

use super::PATCHES;
use crate::game::{CHANNELS, HEIGHT, WIDTH};

const SHIPPED: &[u8] = include_bytes!("../../models/vit.onnx");
const FORMAT: u32 = 1;
/// ONNX's code for float32.
const FLOAT: i32 = 1;

pub struct Model {
    name: String,
    bytes: Cow<'static, [u8]>,
    sha256: String,
    graph: proto::Graph,
    metadata: Vec<proto::Entry>,
}

impl Model {
    pub fn shipped() -> Self {
        Self::parse("vit.onnx".into(), SHIPPED.into()).expect("the shipped model is valid")
    }

    /// Accepts any ONNX file with the right input and outputs.
    pub fn parse(name: String, bytes: Cow<'static, [u8]>) -> Result<Self> {
        let file = proto::Model::decode(&*bytes).ok().and_then(|file| Some((file.graph?, file.metadata)));
        let (graph, metadata) = file.with_context(|| format!("{name} is not an ONNX model, or is cut short"))?;
        (check_tensor(&graph.inputs, "input", "state", &[HEIGHT, WIDTH, CHANNELS]))
            .and_then(|()| check_tensor(&graph.outputs, "output", "logits", &[4]))
            .and_then(|()| check_tensor(&graph.outputs, "output", "rollout", &[PATCHES]))
            .with_context(|| format!("{name} has the wrong shape"))?;
        let sha256 = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
        Ok(Self { name, bytes, sha256, graph, metadata })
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

    /// Whether the input's first size is left open.
    #[cfg(feature = "ort")]
    pub fn takes_batches(&self) -> bool {
        let input = self.graph.inputs.iter().find(|input| input.name == "state");
        input.and_then(|input| input.kind.as_ref()?.tensor.as_ref()?.shape.as_ref()?.dims.first()?.size) != Some(1)
    }

    /// The metadata entry `gazecast.<key>`.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        let entry = self.metadata.iter().find(|entry| entry.key.strip_prefix("gazecast.") == Some(key));
        entry.map(|entry| entry.value.as_str())
    }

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
        let fits = tensor.data_type == FLOAT && tensor.dims.iter().map(|&size| size as usize).eq(shape.iter().copied());
        ensure!(fits, "the model's {name} has shape {:?}, and should be float32 {shape:?}", tensor.dims);
        let raw = tensor.raw.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes));
        let values: Vec<f32> = raw.chain(tensor.floats.iter().copied()).collect();
        ensure!(values.len() == shape.iter().product::<usize>(), "the model's {name} is not stored in the file");
        Ok(values)
    }
}

/// Checks for a float32 tensor of shape `[N, ..sizes]`. Sizes that the file leaves open pass.
fn check_tensor(tensors: &[proto::Value], role: &str, name: &str, sizes: &[usize]) -> Result<()> {
    let Some(value) = tensors.iter().find(|value| value.name == name) else {
        let names: Vec<&str> = tensors.iter().take(8).map(|value| value.name.as_str()).collect();
        bail!("it has no {role} named {name}, only {names:?}");
    };
    let tensor = value.kind.as_ref().and_then(|kind| kind.tensor.as_ref()).filter(|tensor| tensor.element == FLOAT);
    let Some(shape) = &tensor.with_context(|| format!("its {role} {name} is not float32"))?.shape else {
        return Ok(());
    };
    let found: Vec<Option<i64>> = shape.dims.iter().map(|dim| dim.size.filter(|&size| size > 0)).collect();
    let wanted = [1].iter().chain(sizes);
    if found.len() != sizes.len() + 1
        || found.iter().zip(wanted).any(|(found, &size)| found.is_some_and(|n| n != size as i64))
    {
        let found: Vec<String> = found.iter().map(|size| size.map_or("N".into(), |size| size.to_string())).collect();
        let wanted: String = sizes.iter().map(|size| format!(", {size}")).collect();
        bail!("its {role} {name} is [{}], not [N{wanted}]", found.join(", "));
    }
    Ok(())
}

/// The few fields of ONNX's protobuf messages that are read here.
mod proto {
    #[derive(prost::Message)]
    pub struct Model {
        #[prost(message, optional, tag = "7")]
        pub graph: Option<Graph>,
        #[prost(message, repeated, tag = "14")]
        pub metadata: Vec<Entry>,
    }

    #[derive(prost::Message)]
    pub struct Entry {
        #[prost(string, tag = "1")]
        pub key: String,
        #[prost(string, tag = "2")]
        pub value: String,
    }

    #[derive(prost::Message)]
    pub struct Graph {
        #[prost(message, repeated, tag = "5")]
        pub initializers: Vec<Tensor>,
        #[prost(message, repeated, tag = "11")]
        pub inputs: Vec<Value>,
        #[prost(message, repeated, tag = "12")]
        pub outputs: Vec<Value>,
    }

    #[derive(prost::Message)]
    pub struct Tensor {
        #[prost(int64, repeated, tag = "1")]
        pub dims: Vec<i64>,
        #[prost(int32, tag = "2")]
        pub data_type: i32,
        #[prost(float, repeated, tag = "4")]
        pub floats: Vec<f32>,
        #[prost(string, tag = "8")]
        pub name: String,
        #[prost(bytes = "vec", tag = "9")]
        pub raw: Vec<u8>,
    }

    #[derive(prost::Message)]
    pub struct Value {
        #[prost(string, tag = "1")]
        pub name: String,
        #[prost(message, optional, tag = "2")]
        pub kind: Option<Type>,
    }

    #[derive(prost::Message)]
    pub struct Type {
        #[prost(message, optional, tag = "1")]
        pub tensor: Option<TensorType>,
    }

    #[derive(prost::Message)]
    pub struct TensorType {
        #[prost(int32, tag = "1")]
        pub element: i32,
        #[prost(message, optional, tag = "2")]
        pub shape: Option<Shape>,
    }

    #[derive(prost::Message)]
    pub struct Shape {
        #[prost(message, repeated, tag = "1")]
        pub dims: Vec<Dim>,
    }

    #[derive(prost::Message)]
    pub struct Dim {
        #[prost(int64, optional, tag = "1")]
        pub size: Option<i64>,
    }
}
