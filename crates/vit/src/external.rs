//! Weights that a model keeps in other files, which ONNX calls external data.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::proto::{Tensor, element};
use super::tensors;

/// Protobuf's limit on one message.
const LARGEST_MODEL_BYTES: u64 = i32::MAX as u64;

/// The files that are named in `model`, which was read from `path`. A damaged model names none.
pub fn files(model: &[u8], path: &Path) -> Vec<PathBuf> {
    let mut files = BTreeSet::new();
    let listed = tensors::for_each(model, |tensor| {
        if tensor.is_external() {
            let location = entry(tensor, "location").unwrap_or_default();
            files.insert(folder_of(path).join(location));
        }
        Ok(())
    });
    if listed.is_err() {
        return Vec::new();
    }
    Vec::from_iter(files)
}

/// The same model as one file.
pub fn fold_in(model: &[u8], path: &Path) -> Result<Vec<u8>> {
    let mut room_bytes = LARGEST_MODEL_BYTES.saturating_sub(model.len() as u64);
    tensors::fill(model, |tensor| {
        if !tensor.is_external() {
            return Ok(None);
        }
        let values = read_values(tensor, path, room_bytes)?;
        room_bytes -= values.len() as u64;
        Ok(Some(values))
    })
}

fn read_values(tensor: &Tensor, model_path: &Path, room_bytes: u64) -> Result<Vec<u8>> {
    let label = tensor.label();
    let path = locate(tensor, model_path)?;
    let cannot_read = || format!("cannot read its data file {}", path.display());
    let mut file = File::open(&path).with_context(cannot_read)?;
    let file_bytes = file.metadata().with_context(cannot_read)?.len();

    let offset = byte_count(tensor, "offset")?.unwrap_or(0);
    let needed = bytes_for_shape(tensor);
    let stated = byte_count(tensor, "length")?;
    let rest_of_file = file_bytes.saturating_sub(offset);
    let length = stated.or(needed).unwrap_or(rest_of_file);
    ensure!(
        needed.is_none_or(|needed| needed == length),
        "it gives {label} {length} bytes, which do not fit its shape {:?}",
        tensor.dims
    );
    let end = offset.saturating_add(length);
    ensure!(
        end <= file_bytes,
        "its data file {} is cut short: it has {file_bytes} bytes, and {label} ends at byte {end}",
        path.display()
    );
    ensure!(length <= room_bytes, "they take over 2 GB");

    let mut values = vec![0; length as usize];
    file.seek(SeekFrom::Start(offset)).with_context(cannot_read)?;
    file.read_exact(&mut values).with_context(cannot_read)?;
    Ok(values)
}

/// The tensor's data file. What is read goes into recordings, which are shared, so a model may not name any file on
/// the machine: only one in its own folder.
fn locate(tensor: &Tensor, model_path: &Path) -> Result<PathBuf> {
    let label = tensor.label();
    let location = entry(tensor, "location").with_context(|| format!("it names no file for {label}"))?;
    let outside = || format!("it keeps {label} in {location:?}, which is outside the model's folder");
    let only_descends =
        Path::new(location).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(only_descends, outside());

    let folder = folder_of(model_path);
    let path = folder.join(location);
    ensure!(path.is_file(), "its data file {} is missing; keep it beside the model, under that name", path.display());
    // A link may lead out of the folder only to where the model's own link leads, as in a download cache.
    let real = path.canonicalize()?;
    let is_inside =
        real.starts_with(folder.canonicalize()?) || real.starts_with(folder_of(&model_path.canonicalize()?));
    ensure!(is_inside, outside());
    Ok(path)
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

fn entry<'a>(tensor: &'a Tensor, key: &str) -> Option<&'a str> {
    let entry = tensor.external_data.iter().find(|entry| entry.key == key)?;
    Some(&entry.value)
}

fn byte_count(tensor: &Tensor, key: &str) -> Result<Option<u64>> {
    let Some(text) = entry(tensor, key) else { return Ok(None) };
    let count = text.parse().ok().with_context(|| format!("the {key} of {} cannot be {text:?}", tensor.label()))?;
    Ok(Some(count))
}

fn bytes_for_shape(tensor: &Tensor) -> Option<u64> {
    let value_bytes = element::size_bytes(tensor.data_type)?;
    Some(tensor.dims.iter().fold(value_bytes, |bytes, &size| bytes.saturating_mul(size as u64)))
}
