//! One state at a time on an NVIDIA GPU.
//!
//! The network is so small that the time goes on calls, not on arithmetic. So its kernels are
//! captured once as a CUDA graph, and the input and outputs lie in page-locked host memory, which
//! the GPU reads and writes in place. An inference is then one call, with no copy before or after.

use anyhow::{Context, Result};
use ort::AsPointer;
use ort::memory::{AllocationDevice, Allocator, AllocatorType, MemoryInfo, MemoryType};
use ort::session::{IoBinding, Session};
use ort::value::{Shape, Tensor, TensorRefMut};
use pacman::{Inference, PATCHES, State};

use super::{CUDA_ADVICE, SHAPE, builder, cuda_provider, environment};
use crate::{Engine, Model};

/// Host memory, with a tensor that shows it to ONNX Runtime as the device's own.
struct SharedTensor {
    on_device: TensorRefMut<'static, f32>,
    on_host: Tensor<f32>,
    len: usize,
}

impl SharedTensor {
    fn new(host: &Allocator, device: &MemoryInfo, shape: &[usize]) -> ort::Result<Self> {
        let mut on_host = Tensor::<f32>::new(host, shape.to_vec())?;
        let len = shape.iter().product();
        // SAFETY: the allocation holds `len` floats.
        unsafe { on_host.data_ptr_mut().cast::<f32>().write_bytes(0, len) };
        // SAFETY: under CUDA's unified addressing, page-locked memory has the same address on the device.
        // The view is dropped before the memory, since its field comes first.
        let on_device =
            unsafe { TensorRefMut::from_raw(device.to_owned(), on_host.data_ptr_mut(), Shape::from(shape.to_vec()))? };
        Ok(Self { on_device, on_host, len })
    }

    fn values(&mut self) -> &mut [f32] {
        // SAFETY: these are `len` initialised floats in host memory, which the device touches only during a run.
        unsafe { std::slice::from_raw_parts_mut(self.on_host.data_ptr_mut().cast(), self.len) }
    }
}

/// Fields drop in order: the binding before its tensors, those before their allocator, and that before its session.
pub struct Cuda {
    binding: IoBinding,
    state: SharedTensor,
    logits: SharedTensor,
    rollout: SharedTensor,
    _allocator: Allocator,
    session: Session,
}

impl Cuda {
    pub fn load(model: &Model) -> Result<Self> {
        let load = || -> Result<Self> {
            let builder = builder(&environment()?)?;
            let mut builder = builder.with_execution_providers([cuda_provider(true)]).map_err(<ort::Error>::from)?;
            let session = builder.commit_from_memory(model.bytes())?;
            let host = MemoryInfo::new(AllocationDevice::CUDA_PINNED, 0, AllocatorType::Device, MemoryType::CPUOutput)?;
            let device = MemoryInfo::new(AllocationDevice::CUDA, 0, AllocatorType::Device, MemoryType::Default)?;
            Ok(Self::bind(session, host, &device)?)
        };
        load().context(CUDA_ADVICE)
    }

    fn bind(session: Session, host: MemoryInfo<'static>, device: &MemoryInfo) -> ort::Result<Self> {
        let allocator = Allocator::new(&session, host)?;
        let state = SharedTensor::new(&allocator, device, &SHAPE)?;
        let logits = SharedTensor::new(&allocator, device, &[1, 4])?;
        let rollout = SharedTensor::new(&allocator, device, &[1, PATCHES])?;
        let mut binding = session.create_binding()?;
        // The `ort` crate would bind a copy of a borrowed tensor, so these go through the C interface.
        let api = ort::api();
        let bound = [
            (api.BindInput, c"state", &state),
            (api.BindOutput, c"logits", &logits),
            (api.BindOutput, c"rollout", &rollout),
        ];
        for (bind, name, tensor) in bound {
            // SAFETY: the binding and the tensor are live, and the tensor outlives the binding.
            unsafe { ort::Error::result_from_status(bind(binding.ptr_mut(), name.as_ptr(), tensor.on_device.ptr()))? };
        }
        Ok(Self { binding, state, logits, rollout, _allocator: allocator, session })
    }
}

impl Engine for Cuda {
    fn infer(&mut self, state: &State) -> Result<Inference> {
        state.write_dense(self.state.values());
        let default_options = std::ptr::null();
        // SAFETY: the binding is this session's. The call returns only when the device has finished.
        unsafe {
            let status = (ort::api().RunWithBinding)(self.session.ptr_mut(), default_options, self.binding.ptr());
            ort::Error::result_from_status(status)?;
        }
        crate::outputs::from_slices(self.logits.values(), self.rollout.values())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use pacman::{Board, Tile};

    use super::super::Cpu;
    use super::*;

    /// All of the CUDA engine but its provider runs here, with the CPU as the device.
    #[test]
    fn bound_tensors_carry_each_new_state() {
        let environment = environment().expect("this test needs ONNX Runtime, which scripts/test installs");
        let session = builder(&environment).unwrap().commit_from_memory(Model::shipped().bytes()).unwrap();
        let cpu = || MemoryInfo::new(AllocationDevice::CPU, 0, AllocatorType::Device, MemoryType::Default).unwrap();
        let mut bound = Cuda::bind(session, cpu(), &cpu()).unwrap();
        let mut plain = Cpu::load(&Model::shipped()).unwrap();
        for x in [1, 9, 20] {
            let board = Board { pacman: Tile::new(x, 6), ..Board::default() };
            let state = State::encode(&Arc::default(), &board, &board);
            assert_eq!(bound.infer(&state).unwrap(), plain.infer(&state).unwrap());
        }
    }
}
