//! The ONNX Runtime engines, on the CPU and on CUDA. The library is loaded at run time.

mod cuda;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use ort::environment::Environment;
use ort::ep::{CUDA, ExecutionProviderDispatch};
use ort::session::Session;
use ort::session::builder::SessionBuilder;
use ort::value::TensorRef;
use pacman::{CHANNELS, HEIGHT, Inference, PATCHES, STATE_LEN, State, WIDTH};

pub use self::cuda::Cuda;
use super::{Engine, Model};

const SHAPE: [usize; 4] = [1, HEIGHT, WIDTH, CHANNELS];
/// How many states go through the network at once, offline.
const GPU_BATCH: usize = 256;
const CPU_BATCH: usize = 8;
const CPU_ADVICE: &str = "install it with `pip install onnxruntime`, or set ORT_DYLIB_PATH to its library";
const CUDA_ADVICE: &str = "it needs an NVIDIA driver, CUDA, cuDNN and `pip install onnxruntime-gpu` \
    (or ORT_DYLIB_PATH set to that package's library)";

/// The library inside the `onnxruntime` package of the Python on `PATH`, found without importing it.
fn python_library() -> Option<PathBuf> {
    let script = "import importlib.util as u; print(u.find_spec('onnxruntime').submodule_search_locations[0])";
    let printed = Command::new("python3").args(["-c", script]).output().ok()?.stdout;
    let package = String::from_utf8(printed).ok()?;
    let mut files = Path::new(package.trim_end()).join("capi").read_dir().ok()?.flatten();
    let library = files.find(|file| file.file_name().to_string_lossy().starts_with("libonnxruntime."))?;
    Some(library.path())
}

fn environment() -> Result<Environment> {
    static LOADED: OnceLock<Result<Environment, String>> = OnceLock::new();
    let loaded = LOADED.get_or_init(|| {
        let named = std::env::var_os("ORT_DYLIB_PATH").map(PathBuf::from);
        let path = named
            .or_else(python_library)
            .unwrap_or_else(|| format!("libonnxruntime{}", std::env::consts::DLL_SUFFIX).into());
        ort::init_from(path)
            .map_err(|error| error.to_string())?
            .with_telemetry(false)
            .build()
            .map_err(|error| error.to_string())
    });
    loaded.clone().map_err(|error| anyhow!(error))
}

/// One thread, and a batch of one so that every shape is known.
fn builder(environment: &Environment) -> ort::Result<SessionBuilder> {
    Ok(Session::builder(environment)?.with_intra_threads(1)?.with_inter_threads(1)?.with_dimension_override("N", 1)?)
}

/// TF32 would lose parity with the other engines, and a missing GPU would otherwise mean the CPU.
fn cuda_provider(graph: bool) -> ExecutionProviderDispatch {
    CUDA::default().with_tf32(false).with_cuda_graph(graph).build().error_on_failure()
}

/// Runs the states in batches, on the GPU or on every core.
pub fn infer_batches(model: &Model, on_gpu: bool, states: &[State]) -> Result<Vec<Inference>> {
    let size = if !model.takes_batches() {
        1
    } else if on_gpu {
        GPU_BATCH
    } else {
        CPU_BATCH
    };
    let load = || -> Result<Session> {
        let providers = Vec::from_iter(on_gpu.then(|| cuda_provider(false)));
        Ok(Session::builder(&environment()?)?
            .with_execution_providers(providers)
            .map_err(<ort::Error>::from)?
            .commit_from_memory(model.bytes())?)
    };
    let mut session = load().context(if on_gpu { CUDA_ADVICE } else { CPU_ADVICE })?;
    let mut input = Vec::new();
    let mut inferences = Vec::with_capacity(states.len());
    for batch in states.chunks(size) {
        input.resize(batch.len() * STATE_LEN, 0.0);
        for (state, tensor) in batch.iter().zip(input.chunks_mut(STATE_LEN)) {
            state.write_dense(tensor);
        }
        let tensor = TensorRef::from_array_view(([batch.len(), HEIGHT, WIDTH, CHANNELS], &*input))?;
        let outputs = session.run(ort::inputs!["state" => tensor])?;
        let (_, logits) = outputs["logits"].try_extract_tensor()?;
        let (_, rollouts) = outputs["rollout"].try_extract_tensor()?;
        for (logits, rollout) in logits.chunks(4).zip(rollouts.chunks(PATCHES)) {
            inferences.push(crate::checked(crate::outputs::from_slices(logits, rollout)?)?);
        }
    }
    ensure!(inferences.len() == states.len(), "the model does not give an output for each state of a batch");
    Ok(inferences)
}

pub struct Cpu {
    session: Session,
    input: Vec<f32>,
}

impl Cpu {
    pub fn load(model: &Model) -> Result<Self> {
        let environment = environment().with_context(|| format!("ONNX Runtime was not found: {CPU_ADVICE}"))?;
        Ok(Self { session: builder(&environment)?.commit_from_memory(model.bytes())?, input: vec![0.0; STATE_LEN] })
    }
}

impl Engine for Cpu {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        state.write_dense(&mut self.input);
        let outputs = self.session.run(ort::inputs!["state" => TensorRef::from_array_view((SHAPE, &*self.input))?])?;
        let (_, logits) = outputs["logits"].try_extract_tensor()?;
        let (_, rollout) = outputs["rollout"].try_extract_tensor()?;
        crate::outputs::from_slices(logits, rollout)
    }
}
