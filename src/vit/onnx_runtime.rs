//! The ONNX Runtime engines, on the CPU and on CUDA. The library is loaded at run time.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use anyhow::{Context, Result, anyhow, ensure};
use ort::environment::Environment;
use ort::ep::{CUDA, ExecutionProviderDispatch};
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::builder::SessionBuilder;
use ort::session::{IoBinding, Session};
use ort::value::{Tensor, TensorRef};

use super::{Engine, Inference, Model, PATCHES};
use crate::game::{CHANNELS, HEIGHT, STATE_LEN, State, WIDTH};

const SHAPE: [usize; 4] = [1, HEIGHT, WIDTH, CHANNELS];
const CPU_ADVICE: &str = "install it with `pip install onnxruntime`, or set ORT_DYLIB_PATH to its library";
const CUDA_ADVICE: &str = "it needs an NVIDIA driver, CUDA, cuDNN and `pip install onnxruntime-gpu` \
    (or ORT_DYLIB_PATH set to that package's library)";

/// The library inside the `onnxruntime` package of the Python on `PATH`, found without importing it.
fn python_library() -> Option<PathBuf> {
    let script = "import importlib.util as u; print(u.find_spec('onnxruntime').submodule_search_locations[0])";
    let package = String::from_utf8(Command::new("python3").args(["-c", script]).output().ok()?.stdout).ok()?;
    let files = Path::new(package.trim_end()).join("capi").read_dir().ok()?;
    files
        .flatten()
        .find(|file| file.file_name().to_string_lossy().starts_with("libonnxruntime."))
        .map(|file| file.path())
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
fn cuda(graph: bool) -> ExecutionProviderDispatch {
    CUDA::default().with_tf32(false).with_cuda_graph(graph).build().error_on_failure()
}

/// Runs the states in batches, on the GPU or on every core.
pub fn infer_batches(model: &Model, on_gpu: bool, states: &[State]) -> Result<Vec<Inference>> {
    let size = match () {
        () if !model.takes_batches() => 1,
        () if on_gpu => 256,
        () => 8,
    };
    let load = || -> Result<Session> {
        let providers = Vec::from_iter(on_gpu.then(|| cuda(false)));
        Ok(Session::builder(&environment()?)?
            .with_execution_providers(providers)
            .map_err(<ort::Error>::from)?
            .commit_from_memory(model.bytes())?)
    };
    let mut session = load().context(if on_gpu { CUDA_ADVICE } else { CPU_ADVICE })?;
    let (mut input, mut inferences) = (Vec::new(), Vec::with_capacity(states.len()));
    for batch in states.chunks(size) {
        input.resize(batch.len() * STATE_LEN, 0.0);
        batch.iter().zip(input.chunks_mut(STATE_LEN)).for_each(|(state, tensor)| state.write_dense(tensor));
        let tensor = TensorRef::from_array_view(([batch.len(), HEIGHT, WIDTH, CHANNELS], &*input))?;
        let outputs = session.run(ort::inputs!["state" => tensor])?;
        let (logits, rollouts) =
            (outputs["logits"].try_extract_tensor()?.1, outputs["rollout"].try_extract_tensor()?.1);
        for (logits, rollout) in logits.chunks(4).zip(rollouts.chunks(PATCHES)) {
            inferences.push(Inference::from_slices(logits, rollout)?.checked()?);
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
        Inference::from_slices(outputs["logits"].try_extract_tensor()?.1, outputs["rollout"].try_extract_tensor()?.1)
    }
}

/// A CUDA graph replays fixed addresses, so the device tensors are bound once and only their
/// contents change. Fields drop in order: the tensors before their allocator, and that before its session.
pub struct Cuda {
    binding: IoBinding,
    host_state: Tensor<f32>,
    device_state: Tensor<f32>,
    host_outputs: [Tensor<f32>; 2],
    _allocator: Allocator,
    session: Session,
}

impl Cuda {
    const OUTPUTS: [(&str, usize); 2] = [("logits", 4), ("rollout", PATCHES)];

    pub fn load(model: &Model) -> Result<Self> {
        let load = |environment: Environment| -> ort::Result<Self> {
            let mut builder = builder(&environment)?.with_execution_providers([cuda(true)])?;
            Self::bind(builder.commit_from_memory(model.bytes())?, AllocationDevice::CUDA)
        };
        environment().and_then(|environment| Ok(load(environment)?)).context(CUDA_ADVICE)
    }

    fn bind(session: Session, device: AllocationDevice<'static>) -> ort::Result<Self> {
        let memory = MemoryInfo::new(device, 0, AllocatorType::Device, MemoryType::Default)?;
        let allocator = Allocator::new(&session, memory)?;
        let device_state = Tensor::<f32>::new(&allocator, SHAPE)?;
        let mut binding = session.create_binding()?;
        binding.bind_input("state", &device_state)?;
        for (name, size) in Self::OUTPUTS {
            binding.bind_output(name, Tensor::<f32>::new(&allocator, [1, size])?)?;
        }
        let [logits, rollout] = Self::OUTPUTS.map(|(_, size)| Tensor::from_array(([1, size], vec![0.0; size])));
        let host_state = Tensor::from_array((SHAPE, vec![0.0; STATE_LEN]))?;
        Ok(Self {
            binding,
            host_state,
            device_state,
            host_outputs: [logits?, rollout?],
            _allocator: allocator,
            session,
        })
    }
}

impl Engine for Cuda {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        state.write_dense(self.host_state.extract_tensor_mut().1);
        self.host_state.copy_into(&mut self.device_state)?;
        let mut outputs = self.session.run_binding(&self.binding)?;
        for ((name, _), host) in Self::OUTPUTS.into_iter().zip(&mut self.host_outputs) {
            let device: Tensor<f32> = outputs.remove(name).context("an output is not bound")?.downcast()?;
            device.copy_into(host)?;
        }
        Inference::from_slices(self.host_outputs[0].extract_tensor().1, self.host_outputs[1].extract_tensor().1)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::game::{Board, Tile};

    /// All of the CUDA engine but its provider runs here, with its bound tensors in ordinary memory.
    #[test]
    fn bound_tensors_carry_each_new_state() {
        let Ok(environment) = environment() else { return eprintln!("skipped: ONNX Runtime is not installed") };
        let session = builder(&environment).unwrap().commit_from_memory(Model::shipped().bytes()).unwrap();
        let mut bound = Cuda::bind(session, AllocationDevice::CPU).unwrap();
        let mut plain = Cpu::load(&Model::shipped()).unwrap();
        for x in [1, 9, 20] {
            let board = Board { pacman: Tile::new(x, 6), ..Board::default() };
            let state = State::encode(&Arc::default(), &board, &board);
            assert_eq!(bound.infer(&state).unwrap(), plain.infer(&state).unwrap());
        }
    }
}
