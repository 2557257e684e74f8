//! One state at a time on an NVIDIA GPU.
//!
//! The network is so small that the time goes on calls, not on arithmetic, so its kernels are captured
//! once as a CUDA graph. A graph replays fixed addresses, so the device's tensors are bound once and only
//! their contents are copied.

use anyhow::{Context, Result};
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{IoBinding, Session};
use ort::value::Tensor;
use pacman::{Inference, PATCHES, STATE_LEN, State};

use super::{CUDA_ADVICE, SHAPE, builder, cuda_provider, environment};
use crate::{Engine, Model};

const EXITS: usize = 4;

/// Fields drop in order: the tensors before their allocator, and that before its session.
pub struct Cuda {
    binding: IoBinding,
    device_state: Tensor<f32>,
    host_state: Tensor<f32>,
    host_logits: Tensor<f32>,
    host_rollout: Tensor<f32>,
    _allocator: Allocator,
    session: Session,
}

impl Cuda {
    pub fn load(model: &Model) -> Result<Self> {
        let load = || -> Result<Self> {
            let builder = builder(&environment()?)?;
            let mut builder = builder.with_execution_providers([cuda_provider(true)]).map_err(<ort::Error>::from)?;
            let session = builder.commit_from_memory(model.bytes())?;
            Ok(Self::bind(session, AllocationDevice::CUDA)?)
        };
        load().context(CUDA_ADVICE)
    }

    fn bind(session: Session, device: AllocationDevice<'static>) -> ort::Result<Self> {
        let memory = MemoryInfo::new(device, 0, AllocatorType::Device, MemoryType::Default)?;
        let allocator = Allocator::new(&session, memory)?;
        let device_state = Tensor::<f32>::new(&allocator, SHAPE)?;
        let mut binding = session.create_binding()?;
        binding.bind_input("state", &device_state)?;
        binding.bind_output("logits", Tensor::<f32>::new(&allocator, [1, EXITS])?)?;
        binding.bind_output("rollout", Tensor::<f32>::new(&allocator, [1, PATCHES])?)?;
        Ok(Self {
            binding,
            device_state,
            host_state: Tensor::from_array((SHAPE, vec![0.0; STATE_LEN]))?,
            host_logits: Tensor::from_array(([1, EXITS], vec![0.0; EXITS]))?,
            host_rollout: Tensor::from_array(([1, PATCHES], vec![0.0; PATCHES]))?,
            _allocator: allocator,
            session,
        })
    }
}

impl Engine for Cuda {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        let (_, values) = self.host_state.extract_tensor_mut();
        state.write_dense(values);
        self.host_state.copy_into(&mut self.device_state)?;

        let mut outputs = self.session.run_binding(&self.binding)?;
        for (name, on_host) in [("logits", &mut self.host_logits), ("rollout", &mut self.host_rollout)] {
            let on_device: Tensor<f32> = outputs.remove(name).context("an output is not bound")?.downcast()?;
            on_device.copy_into(on_host)?;
        }

        let (_, logits) = self.host_logits.extract_tensor();
        let (_, rollout) = self.host_rollout.extract_tensor();
        crate::outputs::from_slices(logits, rollout)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pacman::{Board, Tile};

    use super::super::Cpu;
    use super::*;

    /// All of the CUDA engine but its provider runs here, with its bound tensors in ordinary memory.
    #[test]
    fn bound_tensors_carry_each_new_state() {
        let environment = environment().expect("this test needs ONNX Runtime, which scripts/test installs");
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
