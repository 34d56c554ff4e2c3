//! Queues a submission's steps: one by one at first, and as a graph once they repeat.

use std::ffi::c_void;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use super::api::{Object, call};
use super::context::Context;
use super::vendor::Vendor;
use crate::gpu::driver::{Call, Common, Refusal, Step, Submission};
use crate::launch::backend::PlanState;
use crate::launch::error::Result;

/// Each function and its group's size.
pub type Functions = [(Object, u32)];

/// One run of a function.
#[derive(Clone, Copy)]
pub struct Launch {
    pub function: Object,
    pub groups: u32,
    pub group_size: u32,
    pub dynamic_local_bytes: u32,
    /// A pointer to each parameter. The driver copies what they point to.
    pub parameters: *mut *mut c_void,
}

/// `CUDA_KERNEL_NODE_PARAMS_v2`.
#[repr(C)]
struct CudaNode {
    function: Object,
    grid: [u32; 3],
    block: [u32; 3],
    shared_bytes: u32,
    parameters: *mut *mut c_void,
    extra: *mut *mut c_void,
    kernel: Object,
    context: Object,
}

/// `hipKernelNodeParams`, whose function may be a module's.
#[repr(C)]
struct HipNode {
    block: [u32; 3],
    extra: *mut *mut c_void,
    function: Object,
    grid: [u32; 3],
    parameters: *mut *mut c_void,
    shared_bytes: u32,
}

impl Launch {
    /// Lends it as a vendor's description of a graph's node.
    fn as_node<R>(self, vendor: Vendor, call: impl FnOnce(*const c_void) -> R) -> R {
        let (function, parameters, extra) = (self.function, self.parameters, null_mut());
        let (grid, block) = ([self.groups, 1, 1], [self.group_size, 1, 1]);
        let shared_bytes = self.dynamic_local_bytes;
        match vendor {
            Vendor::Nvidia => {
                let (kernel, context) = (null_mut(), null_mut());
                let node = CudaNode {
                    function,
                    grid,
                    block,
                    shared_bytes,
                    parameters,
                    extra,
                    kernel,
                    context,
                };
                call((&raw const node).cast())
            }
            Vendor::Amd => {
                let node = HipNode {
                    block,
                    extra,
                    function,
                    grid,
                    parameters,
                    shared_bytes,
                };
                call((&raw const node).cast())
            }
        }
    }

    /// Queues it on a channel.
    ///
    /// # Safety
    ///
    /// The context is current, and the parameters are as the function requires.
    pub unsafe fn queue(self, context: &Context, channel: usize) -> Result<()> {
        let (groups, size, local) = (self.groups, self.group_size, self.dynamic_local_bytes);
        let (stream, parameters) = (context.streams[channel], self.parameters);
        // SAFETY: the stream is live, and the caller vouches for the rest.
        unsafe {
            call!(
                context.api,
                launch(
                    self.function,
                    groups,
                    1,
                    1,
                    size,
                    1,
                    1,
                    local,
                    stream,
                    parameters,
                    null_mut()
                )
            )
        }
    }
}

/// Launches that run one after another, and are queued by one call.
pub struct Graph {
    context: Arc<Context>,
    executable: Object,
}

// SAFETY: a graph may be used by any one thread at a time.
unsafe impl Send for Graph {}

impl Graph {
    /// The graph of the launches that `chain` adds.
    ///
    /// # Safety
    ///
    /// The context is current, and each launch's parameters are as its function requires.
    pub unsafe fn new(
        context: &Arc<Context>,
        chain: impl FnOnce(&mut dyn FnMut(Launch) -> Result<()>) -> Result<()>,
    ) -> Result<Self> {
        let (api, mut graph, mut executable) = (context.api, null_mut(), null_mut());
        // SAFETY: the context is current, and the pointer has room for a handle.
        unsafe { call!(api, graph_create(&mut graph, 0))? };
        let mut last = None;
        let chained = chain(&mut |launch| {
            let mut node = null_mut();
            let (after, count) = last
                .as_ref()
                .map_or((null(), 0), |node| (&raw const *node, 1));
            launch.as_node(api.vendor, |kernel| {
                // SAFETY: the graph and its last node are live, and a node copies its parameters.
                unsafe {
                    call!(
                        api,
                        graph_add_kernel(&mut node, graph, after, count, kernel)
                    )
                }
            })?;
            last = Some(node);
            Ok(())
        });
        // SAFETY: the graph is live, and an executable does not need the one that it was made from.
        unsafe {
            let made =
                chained.and_then(|()| call!(api, graph_instantiate(&mut executable, graph, 0)));
            _ = call!(api, graph_destroy(graph));
            made?;
        }
        Ok(Self {
            context: context.clone(),
            executable,
        })
    }

    /// Queues it on a channel.
    ///
    /// # Safety
    ///
    /// The context is current, and the memory that its launches name is as they require.
    pub unsafe fn queue(&self, channel: usize) -> Result<()> {
        let (api, stream) = (self.context.api, self.context.streams[channel]);
        // SAFETY: the graph and the stream are live, and the caller vouches for the rest.
        unsafe { call!(api, graph_launch(self.executable, stream)) }
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        self.context.clean_up(|api| {
            // SAFETY: it is this one's own, and the streams have ended.
            _ = unsafe { call!(api, executable_destroy(self.executable)) };
        });
    }
}

/// What is kept for a plan. A graph costs more to make than a launch, so it waits for a repeat.
enum Replay {
    RanOnce,
    /// All that differs between its runs is in the arguments, while the common buffers stay these.
    Graph(Graph, Common),
    /// Its graph could not be made or queued. Plain launches may work, or else tell which cannot.
    Plain,
}

/// Queues the steps, up to the first that the driver refuses.
///
/// # Safety
///
/// As for [`Driver::submit`](crate::gpu::driver::Driver::submit), and the context is current.
pub unsafe fn queue(
    context: &Arc<Context>,
    functions: &Functions,
    submission: &Submission<'_>,
    state: &mut PlanState,
) -> Option<Refusal> {
    let (channel, common) = (submission.channel, submission.common);
    if let Some(replay) = state.as_mut().and_then(|state| state.downcast_mut()) {
        let is_due = match replay {
            Replay::RanOnce => true,
            Replay::Graph(_, its_common) => *its_common != common,
            Replay::Plain => false,
        };
        if is_due {
            let chain = |add: &mut dyn FnMut(Launch) -> Result<()>| {
                let mut steps = submission.steps.iter();
                steps.try_for_each(|step| with_launch(functions, common, step, &mut *add))
            };
            // SAFETY: the context is current, and these are the convention's parameters.
            let graph = unsafe { Graph::new(context, chain) };
            *replay = graph.map_or(Replay::Plain, |graph| Replay::Graph(graph, common));
        }
        // SAFETY: the graph has these very steps and common buffers, for which the caller vouches.
        if matches!(replay, Replay::Graph(graph, _) if unsafe { graph.queue(channel) }.is_ok()) {
            return None;
        }
        *replay = Replay::Plain;
    } else if submission.steps.len() > 1 {
        *state = Some(Box::new(Replay::RanOnce));
    }
    // SAFETY: the context is current, and these are the convention's parameters.
    let queue = |launch: Launch| unsafe { launch.queue(context, channel) };
    submission.queue_each(|step| with_launch(functions, common, step, queue))
}

/// Lends a step's launch, whose parameters are on this function's stack.
fn with_launch<R>(
    functions: &Functions,
    mut common: Common,
    step: &Step,
    call: impl FnOnce(Launch) -> R,
) -> R {
    let ((function, group_size), mut at) = (functions[step.function], step.at);
    let mut pointers: [*mut c_void; 4] = [
        (&raw mut common.arguments).cast(),
        (&raw mut at).cast(),
        (&raw mut common.status).cast(),
        (&raw mut common.heap).cast(),
    ];
    call(Launch {
        function,
        groups: step.groups,
        group_size,
        dynamic_local_bytes: step.dynamic_local_bytes,
        parameters: pointers.as_mut_ptr(),
    })
}

/// Queues hand-written kernels on the first channel. Several are a graph from their second run.
///
/// # Safety
///
/// As for [`Driver::call`](crate::gpu::driver::Driver::call), and the context is current.
pub unsafe fn queue_calls(
    context: &Arc<Context>,
    functions: &Functions,
    calls: &[Call],
    state: &mut PlanState,
) -> Result<()> {
    let chain = |add: &mut dyn FnMut(Launch) -> Result<()>| {
        calls.iter().try_for_each(|call| {
            let ((function, group_size), mut words) = (functions[call.function], call.parameters);
            let mut pointers = words.each_mut().map(|word| std::ptr::from_mut(word).cast());
            add(Launch {
                function,
                groups: call.groups,
                group_size,
                dynamic_local_bytes: 0,
                parameters: pointers.as_mut_ptr(),
            })
        })
    };
    let graph = state.as_mut().and_then(|state| state.downcast_mut());
    // SAFETY: the context is current, the caller vouches for the calls, and a graph is of those.
    unsafe {
        match graph {
            Some(Some(graph)) => Graph::queue(graph, 0),
            Some(graph @ None) => graph.insert(Graph::new(context, chain)?).queue(0),
            None => {
                *state = (calls.len() > 1).then(|| Box::new(None::<Graph>) as _);
                chain(&mut |launch| launch.queue(context, 0))
            }
        }
    }
}
