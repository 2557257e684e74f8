//! Finds every tensor of an ONNX file, wherever it is nested, and can put values into it.
//!
//! This works on protobuf's wire format, since decoding and encoding again would drop every field that `proto.rs`
//! does not name.

use anyhow::{Context, Result, ensure};
use prost::Message;

use super::proto::Tensor;

/// Protobuf's own readers stop at this depth too.
const DEEPEST: usize = 100;
/// A field's key is its tag, followed by this many bits for its wire type.
const WIRE_TYPE_BITS: usize = 3;
const WIRE_TYPE_MASK: usize = (1 << WIRE_TYPE_BITS) - 1;
/// The wire types. A message, text or bytes starts with its length.
const VARINT: usize = 0;
const FIXED_64: usize = 1;
const WITH_LENGTH: usize = 2;
const FIXED_32: usize = 5;
/// A tensor's fields `raw_data`, `external_data` and `data_location`.
const RAW_DATA: usize = 9;
const EXTERNAL_DATA: usize = 13;
const DATA_LOCATION: usize = 14;

/// The messages of `onnx.proto` that can hold a tensor.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Model,
    Function,
    Graph,
    Node,
    Attribute,
    SparseTensor,
    Tensor,
}

impl Part {
    /// The message in the field with this tag. The comments give the fields' names in `onnx.proto`.
    fn inside(self, tag: usize) -> Option<Self> {
        match (self, tag) {
            (Self::Model, 7) => Some(Self::Graph),                  // graph
            (Self::Model, 25) => Some(Self::Function),              // functions
            (Self::Function, 7) => Some(Self::Node),                // node
            (Self::Function, 11) => Some(Self::Attribute),          // attribute_proto
            (Self::Graph, 1) => Some(Self::Node),                   // node
            (Self::Graph, 5) => Some(Self::Tensor),                 // initializer
            (Self::Graph, 15) => Some(Self::SparseTensor),          // sparse_initializer
            (Self::Node, 5) => Some(Self::Attribute),               // attribute
            (Self::Attribute, 5 | 10) => Some(Self::Tensor),        // t, tensors
            (Self::Attribute, 6 | 11) => Some(Self::Graph),         // g, graphs
            (Self::Attribute, 22 | 23) => Some(Self::SparseTensor), // sparse_tensor, sparse_tensors
            (Self::SparseTensor, 1 | 2) => Some(Self::Tensor),      // values, indices
            _ => None,
        }
    }
}

/// Shows `visit` each tensor of a model file, and stops at its first error.
pub fn for_each(model: &[u8], mut visit: impl FnMut(&Tensor) -> Result<()>) -> Result<()> {
    walk(model, Part::Model, 0, &mut |tensor| visit(tensor).map(|()| None))?;
    Ok(())
}

/// The model file, in which each tensor that `values` gives bytes for now holds those bytes itself.
pub fn fill(model: &[u8], mut values: impl FnMut(&Tensor) -> Result<Option<Vec<u8>>>) -> Result<Vec<u8>> {
    let filled = walk(model, Part::Model, 0, &mut values)?;
    Ok(filled.unwrap_or_else(|| model.to_vec()))
}

/// Gives the bytes to put into a tensor, or `None` to leave it as it is.
type Values<'a> = dyn FnMut(&Tensor) -> Result<Option<Vec<u8>>> + 'a;

/// Returns the message's new bytes, or `None` if nothing in it changed.
fn walk(message: &[u8], part: Part, depth: usize, values: &mut Values<'_>) -> Result<Option<Vec<u8>>> {
    ensure!(depth < DEEPEST, "its graphs are nested too deeply");
    if part == Part::Tensor {
        let tensor = Tensor::decode(message)?;
        let Some(raw) = values(&tensor)? else { return Ok(None) };
        return with_raw_data(message, &raw).map(Some);
    }
    let fields = split(message)?;
    let mut changes = Vec::with_capacity(fields.len());
    for field in &fields {
        let change = match (part.inside(field.tag), field.content) {
            (Some(inner), Some(content)) => walk(content, inner, depth + 1, values)?,
            _ => None,
        };
        changes.push(change);
    }
    if changes.iter().all(Option::is_none) {
        return Ok(None);
    }
    let mut rewritten = Vec::new();
    for (field, change) in fields.iter().zip(changes) {
        match change {
            Some(content) => write_field(field.tag, &content, &mut rewritten)?,
            None => rewritten.extend(field.whole),
        }
    }
    Ok(Some(rewritten))
}

/// Fields stay in the order of their tags, which gives the bytes of the same model saved as one file.
fn with_raw_data(tensor: &[u8], raw: &[u8]) -> Result<Vec<u8>> {
    let mut fields = split(tensor)?;
    fields.retain(|field| ![RAW_DATA, EXTERNAL_DATA, DATA_LOCATION].contains(&field.tag));
    let mut rewritten = Vec::new();
    for field in fields.iter().filter(|field| field.tag < RAW_DATA) {
        rewritten.extend(field.whole);
    }
    write_field(RAW_DATA, raw, &mut rewritten)?;
    for field in fields.iter().filter(|field| field.tag > RAW_DATA) {
        rewritten.extend(field.whole);
    }
    Ok(rewritten)
}

struct Field<'a> {
    tag: usize,
    /// As it stands in the file, with its key.
    whole: &'a [u8],
    /// What follows the length, in a field that has one.
    content: Option<&'a [u8]>,
}

fn split(mut rest: &[u8]) -> Result<Vec<Field<'_>>> {
    let mut fields = Vec::new();
    while !rest.is_empty() {
        let start = rest;
        let key = prost::decode_length_delimiter(&mut rest)?;
        let wire_type = key & WIRE_TYPE_MASK;
        let length = match wire_type {
            // An integer ends with the first byte whose top bit is clear.
            VARINT => rest.iter().position(|&byte| byte < 0x80).map(|last| last + 1),
            FIXED_64 => Some(8),
            WITH_LENGTH => Some(prost::decode_length_delimiter(&mut rest)?),
            FIXED_32 => Some(4),
            _ => None,
        };
        let value = length.and_then(|length| rest.split_off(..length)).context("it is damaged")?;
        let whole = &start[..start.len() - rest.len()];
        let content = (wire_type == WITH_LENGTH).then_some(value);
        fields.push(Field { tag: key >> WIRE_TYPE_BITS, whole, content });
    }
    Ok(fields)
}

fn write_field(tag: usize, content: &[u8], message: &mut Vec<u8>) -> Result<()> {
    prost::encode_length_delimiter((tag << WIRE_TYPE_BITS) | WITH_LENGTH, message)?;
    prost::encode_length_delimiter(content.len(), message)?;
    message.extend(content);
    Ok(())
}
