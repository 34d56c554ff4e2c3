//! Which GPUs are taken when nobody names one, and why the others are passed over.

use std::env;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;

use super::driver::{AMD, Listing, NVIDIA};
use super::find::{self, Name};

const CUDA_VISIBLE_DEVICES: &str = "CUDA_VISIBLE_DEVICES";
/// HIP reads this in place of CUDA's variable. OpenCL reads neither.
const HIP_VISIBLE_DEVICES: &str = "HIP_VISIBLE_DEVICES";

/// The variables by which AMD's and Intel's OpenCL drivers hide GPUs. Schedulers set them beside CUDA's.
const OTHER_MASKS: [&str; 3] = [ROCR_VISIBLE_DEVICES, GPU_DEVICE_ORDINAL, "ZE_AFFINITY_MASK"];
/// HIP obeys this one too.
const ROCR_VISIBLE_DEVICES: &str = "ROCR_VISIBLE_DEVICES";
/// It does not obey this one.
const GPU_DEVICE_ORDINAL: &str = "GPU_DEVICE_ORDINAL";

const NVIDIA_NODES: [&str; 3] = ["/dev/nvidiactl", "/proc/driver/nvidia", "/dev/nvmap"];
const AMD_NODES: [&str; 2] = ["/dev/kfd", "/dev/dxg"];
const OTHER_NODES: [&str; 1] = ["/dev/dri"];

/// What one back end has to offer, found without opening anything.
#[derive(Debug, Default)]
pub struct Offer {
    /// Each GPU's name, and a number that is the same in every process that sees that very GPU.
    pub gpus: Vec<(String, u64)>,
    /// Why a GPU that is there is not among them.
    pub passed_over: Option<String>,
}

impl Offer {
    /// The back end's GPUs that are better than the CPU, and give its bits.
    pub fn unasked(backend: &'static str) -> Self {
        let mut offer = Self::default();
        if !is_looked_for(backend) {
            return offer;
        }
        let listed = find::list(backend).unwrap_or_else(|error| {
            if backend == "cuda" && any_exists(&NVIDIA_NODES) || find::has_driver(backend) {
                let api = backend.to_uppercase();
                offer.passed_over = Some(format!("cannot start {api}: {error}"));
            }
            Vec::new()
        });
        let reads_masks = matches!(backend, "cuda" | "hip");
        let visible = (!reads_masks && mask(CUDA_VISIBLE_DEVICES).is_some()).then(Visible::get);
        // Another back end cannot tell which of AMD's GPUs HIP shows.
        let hides_amd = !reads_masks && mask(HIP_VISIBLE_DEVICES).is_some();
        for (name, gpu) in listed {
            if hides_amd && gpu.vendor == AMD {
                continue;
            }
            match is_taken(&gpu, visible.as_ref()) {
                Ok(true) => offer.gpus.push(entry(name, &gpu)),
                Ok(false) => {}
                Err(why) => {
                    let why = format!("`{name}`, {}, {why}", gpu.model);
                    offer.passed_over.get_or_insert(why);
                }
            }
        }
        offer
    }

    /// The GPUs that ranks share out when the back end is named: those that it offers unasked, or
    /// else those that are like its first.
    pub fn named(backend: &'static str) -> Self {
        let mut offer = Self::unasked(backend);
        if offer.gpus.is_empty() {
            let listed = find::list(backend).unwrap_or_default();
            let kind = |gpu: &Listing| (gpu.is_discrete, gpu.has_f64);
            let alike = listed
                .iter()
                .filter(|gpu| kind(&gpu.1) == kind(&listed[0].1));
            offer.gpus = alike.map(|(name, gpu)| entry(*name, gpu)).collect();
        }
        offer
    }
}

/// A variable's list of GPUs. An empty one hides them all.
fn mask(variable: &str) -> Option<String> {
    Some(env::var_os(variable)?.to_string_lossy().into_owned())
}

/// Whether a back end may have a GPU that is not hidden. Loading a software driver only to pass it
/// over takes longer than many programs run.
fn is_looked_for(backend: &str) -> bool {
    let (is_set, shows) = (
        |name| mask(name).is_some(),
        |name| mask(name).is_none_or(|mask| shows_any(&mask)),
    );
    let has_node = |nodes: &[&str]| !cfg!(target_os = "linux") || any_exists(nodes);
    let has_any_node = || {
        [&NVIDIA_NODES[..], &AMD_NODES, &OTHER_NODES]
            .into_iter()
            .any(has_node)
    };
    shows(CUDA_VISIBLE_DEVICES)
        && match backend {
            "cuda" => is_set(CUDA_VISIBLE_DEVICES) || has_any_node(),
            "hip" if is_set(HIP_VISIBLE_DEVICES) => shows(HIP_VISIBLE_DEVICES),
            "hip" if is_set(ROCR_VISIBLE_DEVICES) => shows(ROCR_VISIBLE_DEVICES),
            "hip" => {
                has_node(&AMD_NODES)
                    && (is_set(CUDA_VISIBLE_DEVICES) || !is_set(GPU_DEVICE_ORDINAL))
            }
            "metal" => false,
            _ => has_any_node(),
        }
}

/// Whether HIP could have a GPU. Its runtime is loaded only then, since that brings a copy of LLVM
/// which can crash another driver's copy.
#[cfg(feature = "hip")]
pub(super) fn may_have_amd_gpu() -> bool {
    let masks = [HIP_VISIBLE_DEVICES, ROCR_VISIBLE_DEVICES];
    !cfg!(target_os = "linux") || any_exists(&AMD_NODES) || masks.map(mask) != [None, None]
}

fn any_exists(paths: &[&str]) -> bool {
    paths.iter().any(|path| Path::new(path).exists())
}

/// CUDA reads its list up to the first entry that is no GPU's index or UUID, such as `-1`.
fn shows_any(mask: &str) -> bool {
    let first = mask.split(',').next().unwrap_or_default().trim();
    first.parse::<u32>().is_ok() || first.starts_with("GPU-") || first.starts_with("MIG-")
}

/// A GPU whose driver cannot identify it is known by its number under this process's masks.
fn entry(name: Name, gpu: &Listing) -> (String, u64) {
    let (name, mut hasher) = (name.to_string(), DefaultHasher::new());
    match &gpu.identity {
        Some(identity) => identity.hash(&mut hasher),
        None => (&name, OTHER_MASKS.map(env::var_os)).hash(&mut hasher),
    }
    (name, hasher.finish())
}

/// What `CUDA_VISIBLE_DEVICES` leaves to the back ends that need not read it.
struct Visible {
    /// The identities of the GPUs that CUDA shows.
    in_cuda: Vec<Vec<u8>>,
    /// Whether other vendors' drivers have been told what to hide.
    others_are_masked: bool,
}

impl Visible {
    fn get() -> Self {
        let in_cuda = find::list("cuda").into_iter().flatten();
        Self {
            in_cuda: in_cuda.filter_map(|(_, gpu)| gpu.identity).collect(),
            others_are_masked: OTHER_MASKS.iter().any(|name| env::var_os(name).is_some()),
        }
    }
}

/// Whether a GPU is taken, or the reason to give if the user would expect that it is.
fn is_taken(gpu: &Listing, visible: Option<&Visible>) -> Result<bool, &'static str> {
    let is_in_cuda = |visible: &Visible| gpu.identity.iter().any(|id| visible.in_cuda.contains(id));
    if !gpu.is_discrete || gpu.vendor == NVIDIA && !visible.is_none_or(is_in_cuda) {
        Ok(false)
    } else if !gpu.is_exact {
        Err("does not give the CPU's bits")
    } else if !gpu.has_f64 {
        Err("has no f64")
    } else if gpu.vendor != NVIDIA && visible.is_some_and(|visible| !visible.others_are_masked) {
        Err("may be one that CUDA_VISIBLE_DEVICES hides")
    } else {
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn gpu(change: impl FnOnce(&mut Listing)) -> Listing {
        let mut gpu = Listing {
            model: String::new(),
            identity: Some(vec![1]),
            vendor: NVIDIA,
            is_discrete: true,
            is_exact: true,
            has_f64: true,
        };
        change(&mut gpu);
        gpu
    }

    #[test]
    fn only_an_exact_gpu_with_its_own_memory_and_f64_is_taken() {
        let verdict = |change: fn(&mut Listing)| is_taken(&gpu(change), None);
        assert_eq!(verdict(|_| ()), Ok(true));
        assert_eq!(verdict(|gpu| gpu.is_discrete = false), Ok(false));
        assert_eq!(verdict(|gpu| gpu.has_f64 = false), Err("has no f64"));
        let inexact = verdict(|gpu| gpu.is_exact = false);
        assert_eq!(inexact, Err("does not give the CPU's bits"));
    }

    #[test]
    fn no_back_end_takes_a_gpu_that_cuda_hides() {
        let verdict = |others_are_masked, change: fn(&mut Listing)| {
            let visible = Visible {
                in_cuda: vec![vec![1]],
                others_are_masked,
            };
            is_taken(&gpu(change), Some(&visible))
        };
        for masked in [false, true] {
            assert_eq!(verdict(masked, |_| ()), Ok(true));
            assert_eq!(
                verdict(masked, |gpu| gpu.identity = Some(vec![2])),
                Ok(false)
            );
            assert_eq!(verdict(masked, |gpu| gpu.identity = None), Ok(false));
        }
        assert!(verdict(false, |gpu| gpu.vendor = AMD).is_err());
        assert_eq!(verdict(true, |gpu| gpu.vendor = AMD), Ok(true));
    }

    #[test]
    fn a_list_that_starts_with_no_gpu_hides_all() {
        assert!(["0", "2,-1", " 1, 0", "GPU-8932f937", "MIG-1c"].map(shows_any) == [true; 5]);
        assert!(["", "-1", "-1,0", "NoDevFiles", "none"].map(shows_any) == [false; 5]);
    }
}
