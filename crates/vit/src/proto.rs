//! The fields of ONNX's protobuf messages that are read here, with the tags of `onnx.proto`.

/// ONNX's codes for the types of a tensor's values.
pub mod element {
    pub const FLOAT: i32 = 1;
    pub const UINT8: i32 = 2;
    pub const INT8: i32 = 3;
    pub const UINT16: i32 = 4;
    pub const INT16: i32 = 5;
    pub const INT32: i32 = 6;
    pub const INT64: i32 = 7;
    pub const BOOL: i32 = 9;
    pub const FLOAT16: i32 = 10;
    pub const DOUBLE: i32 = 11;
    pub const UINT32: i32 = 12;
    pub const UINT64: i32 = 13;
    pub const BFLOAT16: i32 = 16;

    /// The bytes that one value takes, for the types that take a whole number of them.
    pub fn size_bytes(code: i32) -> Option<u64> {
        match code {
            UINT8 | INT8 | BOOL => Some(1),
            UINT16 | INT16 | FLOAT16 | BFLOAT16 => Some(2),
            FLOAT | INT32 | UINT32 => Some(4),
            INT64 | DOUBLE | UINT64 => Some(8),
            _ => None,
        }
    }
}

#[derive(prost::Message)]
pub struct Model {
    #[prost(message, optional, tag = "7")]
    pub graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    pub operator_sets: Vec<OperatorSet>,
    #[prost(message, repeated, tag = "14")]
    pub metadata: Vec<Entry>,
    #[prost(message, repeated, tag = "25")]
    pub functions: Vec<Function>,
}

#[derive(prost::Message)]
pub struct OperatorSet {
    #[prost(string, tag = "1")]
    pub domain: String,
    #[prost(int64, tag = "2")]
    pub version: i64,
}

#[derive(prost::Message)]
pub struct Function {
    #[prost(string, tag = "10")]
    pub domain: String,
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
    #[prost(message, repeated, tag = "1")]
    pub nodes: Vec<Node>,
    #[prost(message, repeated, tag = "5")]
    pub initializers: Vec<Tensor>,
    #[prost(message, repeated, tag = "11")]
    pub inputs: Vec<Value>,
    #[prost(message, repeated, tag = "12")]
    pub outputs: Vec<Value>,
}

#[derive(prost::Message)]
pub struct Node {
    #[prost(string, repeated, tag = "1")]
    pub inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    pub outputs: Vec<String>,
    #[prost(string, tag = "4")]
    pub operator: String,
    #[prost(message, repeated, tag = "5")]
    pub attributes: Vec<Attribute>,
    #[prost(string, tag = "7")]
    pub domain: String,
}

#[derive(prost::Message)]
pub struct Attribute {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(float, tag = "2")]
    pub float: f32,
    #[prost(int64, tag = "3")]
    pub integer: i64,
    #[prost(bytes = "vec", tag = "4")]
    pub text: Vec<u8>,
    #[prost(message, optional, tag = "5")]
    pub tensor: Option<Tensor>,
    #[prost(int64, repeated, tag = "8")]
    pub integers: Vec<i64>,
    /// Which of the fields above holds the value.
    #[prost(int32, tag = "20")]
    pub kind: i32,
}

impl Attribute {
    pub const FLOAT: i32 = 1;
    pub const INTEGER: i32 = 2;
    pub const TEXT: i32 = 3;
    pub const INTEGERS: i32 = 7;
}

#[derive(prost::Message)]
pub struct Tensor {
    #[prost(int64, repeated, tag = "1")]
    pub dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    pub data_type: i32,
    #[prost(float, repeated, tag = "4")]
    pub floats: Vec<f32>,
    /// Also holds the bits of 16-bit floats.
    #[prost(int32, repeated, tag = "5")]
    pub int32s: Vec<i32>,
    #[prost(int64, repeated, tag = "7")]
    pub int64s: Vec<i64>,
    #[prost(string, tag = "8")]
    pub name: String,
    #[prost(bytes = "vec", tag = "9")]
    pub raw: Vec<u8>,
    #[prost(double, repeated, tag = "10")]
    pub doubles: Vec<f64>,
    #[prost(message, repeated, tag = "13")]
    pub external_data: Vec<Entry>,
    #[prost(int32, tag = "14")]
    pub data_location: i32,
}

impl Tensor {
    /// The `data_location` of values in another file.
    const EXTERNAL: i32 = 1;

    /// Whether its values are kept in another file.
    pub fn is_external(&self) -> bool {
        self.data_location == Self::EXTERNAL
    }

    /// What a message calls it. The tensor of a `Constant` node need not have a name.
    pub fn label(&self) -> &str {
        if self.name.is_empty() { "a constant" } else { &self.name }
    }

    /// Its values, row-major, if they are floats of any size or 64-bit integers.
    pub fn values(&self) -> Option<Vec<f64>> {
        Some(match self.data_type {
            element::FLOAT => self.stored(f32::from_le_bytes, &self.floats).map(f64::from).collect(),
            element::DOUBLE => self.stored(f64::from_le_bytes, &self.doubles).collect(),
            element::INT64 => self.stored(i64::from_le_bytes, &self.int64s).map(|value| value as f64).collect(),
            element::FLOAT16 => self.bits_of_halves().map(float16).collect(),
            // A bfloat16 is the upper half of a float32.
            element::BFLOAT16 => self.bits_of_halves().map(|bits| f32::from_bits(bits << 16).into()).collect(),
            _ => return None,
        })
    }

    /// A writer keeps the values either as little-endian bytes or in the list for their type.
    fn stored<T: Copy, const N: usize>(&self, read: fn([u8; N]) -> T, listed: &[T]) -> impl Iterator<Item = T> {
        let raw = self.raw.as_chunks().0.iter().copied().map(read);
        raw.chain(listed.iter().copied())
    }

    fn bits_of_halves(&self) -> impl Iterator<Item = u32> {
        self.stored(|bytes| i32::from(u16::from_le_bytes(bytes)), &self.int32s).map(|bits| bits as u32)
    }
}

/// IEEE half precision has a sign bit, five bits of exponent and ten of fraction.
fn float16(bits: u32) -> f64 {
    let sign = if bits & 0x8000 == 0 { 1.0 } else { -1.0 };
    let exponent = ((bits >> 10) & 0x1f) as i32;
    let fraction = f64::from(bits & 0x3ff) / 1024.0;
    match exponent {
        0 => sign * fraction * 2f64.powi(-14),
        31 if fraction == 0.0 => sign * f64::INFINITY,
        31 => f64::NAN,
        _ => sign * (1.0 + fraction) * 2f64.powi(exponent - 15),
    }
}

#[derive(prost::Message)]
pub struct Value {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(message, optional, tag = "2")]
    pub kind: Option<Type>,
}

impl Value {
    pub fn tensor_type(&self) -> Option<&TensorType> {
        self.kind.as_ref()?.tensor.as_ref()
    }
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
