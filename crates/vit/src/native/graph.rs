//! Proves that a model's graph is the network that the kernel works out.
//!
//! The two are compared from the outputs back to the input, so whatever can change an output is seen, however seldom
//! it would. What saving again can change does not count: the names and order of nodes, how a constant is stored,
//! attributes at their defaults, `Identity` nodes, and nodes that no output depends on.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::ops::RangeInclusive;

use anyhow::{Context, Result, anyhow, ensure};

use super::network::{Constant, Network, Operator, Setting, Step, StepId};
use crate::Model;
use crate::proto::element::{FLOAT, INT64};
use crate::proto::{Attribute, Node, Tensor};

/// The versions of ONNX in which the network's operators are known to mean the same. `Gelu` came with 20.
const OPERATOR_SETS: RangeInclusive<i64> = 20..=29;

pub fn check(model: &Model, network: &Network) -> Result<()> {
    check_operator_set(model)?;
    let mut comparison = Comparison { network, sources: sources(model)?, verdicts: HashMap::new() };
    for (name, id) in network.outputs {
        comparison.compare(name, id).map_err(|difference| anyhow!(difference))?;
    }
    Ok(())
}

fn is_standard(domain: &str) -> bool {
    matches!(domain, "" | "ai.onnx")
}

fn check_operator_set(model: &Model) -> Result<()> {
    let mut standard = model.operator_sets().iter().filter(|set| is_standard(&set.domain)).peekable();
    standard.peek().context("it names no ONNX operator set")?;
    for set in standard {
        let version = set.version;
        ensure!(OPERATOR_SETS.contains(&version), "it has operator set {version}, not one of {OPERATOR_SETS:?}");
    }
    let redefines = model.functions().iter().any(|function| is_standard(&function.domain));
    ensure!(!redefines, "it defines standard operators for itself");
    Ok(())
}

/// Where a named value comes from.
#[derive(Clone, Copy)]
enum Source<'a> {
    State,
    Initializer(&'a Tensor),
    Node(&'a Node),
    /// An output of a node other than its first.
    SideOutput,
}

fn sources(model: &Model) -> Result<HashMap<&str, Source<'_>>> {
    let graph = model.graph();
    let mut named = vec![("state", Source::State)];
    for tensor in &graph.initializers {
        named.push((&tensor.name, Source::Initializer(tensor)));
    }
    for node in &graph.nodes {
        for (index, name) in node.outputs.iter().enumerate() {
            // An empty name is an optional output that is left out.
            if name.is_empty() {
                continue;
            }
            let source = if index == 0 { Source::Node(node) } else { Source::SideOutput };
            named.push((name, source));
        }
    }
    let mut sources = HashMap::new();
    for (name, source) in named {
        let earlier = sources.insert(name, source);
        ensure!(earlier.is_none(), "it defines {name:?} twice");
    }
    Ok(sources)
}

/// An error says how the graph differs.
type Verdict = std::result::Result<(), String>;

struct Comparison<'a> {
    network: &'a Network,
    sources: HashMap<&'a str, Source<'a>>,
    /// Many paths lead back to the same value, which is compared only once.
    verdicts: HashMap<(&'a str, StepId), Verdict>,
}

impl<'a> Comparison<'a> {
    /// Whether the graph's value `name` is the network's step `id`.
    fn compare(&mut self, name: &'a str, id: StepId) -> Verdict {
        if let Some(verdict) = self.verdicts.get(&(name, id)) {
            return verdict.clone();
        }
        let source = self.source(name).ok_or_else(|| format!("nothing defines {name:?}"))?;
        let network = self.network;
        let verdict = match (source, &network.steps[id]) {
            (Source::State, Step::State) => Ok(()),
            (Source::Initializer(tensor), Step::Weight(weight)) if tensor.name == *weight => Ok(()),
            (_, Step::Constant(wanted)) if constant(source).as_ref() == Some(wanted) => Ok(()),
            (Source::Node(node), Step::Operator(wanted)) if is_operator(node, wanted.name) => {
                compare_attributes(name, node, wanted).and_then(|()| self.compare_inputs(name, node, wanted))
            }
            (_, wanted) => Err(format!("{name:?} is {source}, where the kernel has {wanted}")),
        };
        self.verdicts.insert((name, id), verdict.clone());
        verdict
    }

    /// Looks through `Identity` nodes. A circle of them defines nothing.
    fn source(&self, mut name: &'a str) -> Option<Source<'a>> {
        for _ in 0..self.sources.len() {
            match *self.sources.get(name)? {
                Source::Node(node) if is_operator(node, "Identity") => name = node.inputs.first()?,
                source => return Some(source),
            }
        }
        None
    }

    fn compare_inputs(&mut self, name: &str, node: &'a Node, wanted: &Operator) -> Verdict {
        let found = &node.inputs;
        if found.len() != wanted.inputs.len() {
            return Err(format!("{name:?} has {} inputs, where the kernel has {}", found.len(), wanted.inputs.len()));
        }
        let in_order = self.compare_each(found.iter(), &wanted.inputs);
        let commutes = matches!(wanted.name, "Add" | "Mul");
        if in_order.is_err() && commutes {
            let swapped = self.compare_each(found.iter().rev(), &wanted.inputs);
            return swapped.or(in_order);
        }
        in_order
    }

    fn compare_each(&mut self, names: impl Iterator<Item = &'a String>, ids: &[StepId]) -> Verdict {
        for (name, &id) in names.zip(ids) {
            self.compare(name, id)?;
        }
        Ok(())
    }
}

fn is_operator(node: &Node, name: &str) -> bool {
    node.operator == name && is_standard(&node.domain)
}

fn compare_attributes(name: &str, node: &Node, operator: &Operator) -> Verdict {
    let mut wanted = default_attributes(operator.name);
    let mut found = wanted.clone();
    wanted.extend(operator.attributes.iter().cloned());
    found.extend(node.attributes.iter().map(|attribute| (attribute.name.as_str(), setting(attribute))));
    for key in wanted.keys().chain(found.keys()) {
        if found.get(key) != wanted.get(key) {
            let found = describe(found.get(key));
            let wanted = describe(wanted.get(key));
            return Err(format!("{name:?} has {key} = {found}, where the kernel has {wanted}"));
        }
    }
    Ok(())
}

fn describe(setting: Option<&Setting>) -> String {
    setting.map_or("none".into(), Setting::to_string)
}

/// What ONNX takes for an attribute that is left out.
fn default_attributes<'a>(operator: &str) -> BTreeMap<&'a str, Setting> {
    use Setting::{Float, Integer, Text};
    BTreeMap::from_iter(match operator {
        "Gelu" => vec![("approximate", Text("none".into()))],
        "LayerNormalization" => vec![("axis", Integer(-1)), ("epsilon", Float(1e-5)), ("stash_type", Integer(1))],
        "ReduceMean" | "ReduceSum" => vec![("keepdims", Integer(1)), ("noop_with_empty_axes", Integer(0))],
        "Reshape" => vec![("allowzero", Integer(0))],
        "Softmax" => vec![("axis", Integer(-1))],
        _ => Vec::new(),
    })
}

fn setting(attribute: &Attribute) -> Setting {
    match attribute.kind {
        Attribute::FLOAT => Setting::Float(attribute.float),
        Attribute::INTEGER => Setting::Integer(attribute.integer),
        Attribute::INTEGERS => Setting::Integers(attribute.integers.clone()),
        Attribute::TEXT => Setting::Text(String::from_utf8_lossy(&attribute.text).into_owned()),
        _ => Setting::Other,
    }
}

/// The value of an initializer or of a `Constant` node.
fn constant(source: Source) -> Option<Constant> {
    let of_tensor = |tensor: &Tensor| {
        Some(Constant { element: tensor.data_type, shape: tensor.dims.clone(), values: tensor.values()? })
    };
    let attributes = match source {
        Source::Initializer(tensor) => return of_tensor(tensor),
        Source::Node(node) if is_operator(node, "Constant") => &node.attributes,
        _ => return None,
    };
    let [attribute] = &attributes[..] else { return None };
    match attribute.name.as_str() {
        "value" => of_tensor(attribute.tensor.as_ref()?),
        "value_float" => Some(Constant { element: FLOAT, shape: Vec::new(), values: vec![attribute.float.into()] }),
        "value_ints" => {
            let values: Vec<f64> = attribute.integers.iter().map(|&value| value as f64).collect();
            Some(Constant { element: INT64, shape: vec![values.len() as i64], values })
        }
        _ => None,
    }
}

impl fmt::Display for Source<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(constant) = constant(*self) {
            return write!(f, "{constant}");
        }
        match self {
            Self::State => write!(f, "the input"),
            Self::Initializer(_) => write!(f, "an initializer"),
            Self::Node(node) if is_standard(&node.domain) => write!(f, "the operator {}", node.operator),
            Self::Node(node) => write!(f, "the operator {} of {}", node.operator, node.domain),
            Self::SideOutput => write!(f, "a further output of a node"),
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::State => write!(f, "the input"),
            Self::Weight(name) => write!(f, "the initializer {name}"),
            Self::Constant(constant) => write!(f, "{constant}"),
            Self::Operator(operator) => write!(f, "the operator {}", operator.name),
        }
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const SHOWN: usize = 5;
        let first: Vec<String> = self.values.iter().take(SHOWN).map(|&value| (value as f32).to_string()).collect();
        let more = if self.values.len() > SHOWN { ", …" } else { "" };
        write!(f, "the constant [{}{more}] of shape {:?}", first.join(", "), self.shape)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Integers(values) => write!(f, "{values:?}"),
            Self::Float(value) => write!(f, "{value}"),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Other => write!(f, "a value of another type"),
        }
    }
}
