// Stands in for AMD's HIP runtime, by passing its calls to the simulator of CUDA.
//
// A thread must have made its GPU current, as HIP asks, and the last stream to be destroyed checks for
// leaks. HIP_VISIBLE_DEVICES goes before CUDA's variable. SIMULATED_HIP_WAVE is 64 for a gfx90a, or 32
// for a gfx1100. SIMULATED_HIP_INTEGRATED=1 makes it a laptop's GPU, and SIMULATED_HIP_VERSION sets the version.

#define MASK "HIP_VISIBLE_DEVICES"
#include "driver.cpp"

#include <atomic>

namespace {

struct HipNode { unsigned block[3]; void** extra; Function* function; unsigned grid[3]; void** parameters; unsigned shared_bytes; };
struct Properties { char before[1160], architecture[256], after[56]; };

thread_local int current;
// The GPUs that streams have been made on.
std::atomic<uint64_t> in_use;

template <class... P, class... A> int on_current(int (*function)(P...), A... arguments) {
    require(in_use >> current & 1, "the calling thread has made its GPU current");
    pushed.push_back(current);
    const int result = function(arguments...);
    return pushed.pop_back(), result;
}

int wave() { return setting("SIMULATED_HIP_WAVE", 64); }

}  // namespace

extern "C" {

int hipInit(unsigned flags) { return cuInit(flags); }
int hipRuntimeGetVersion(int* version) { return *version = setting("SIMULATED_HIP_VERSION", 60342134), SUCCESS; }
int hipDrvGetErrorString(int error, const char** text) { return cuGetErrorString(error, text); }
int hipGetDeviceCount(int* count) { return cuDeviceGetCount(count); }
int hipDeviceGet(int* device, int ordinal) { return *device = ordinal, SUCCESS; }
int hipDeviceGetName(char* name, int room, int device) { return cuDeviceGetName(name, room, device); }
int hipDeviceTotalMem(size_t* bytes, int device) { return cuDeviceTotalMem_v2(bytes, device); }
// As for a GPU with no serial number.
int hipDeviceGetUuid(char* uuid, int) { return strncpy(uuid, "XX", 16), SUCCESS; }
int hipDeviceGetPCIBusId(char* address, int room, int device) { return snprintf(address, room, "0000:%02x:00.0", visible_gpus().at(device)), SUCCESS; }
int hipGetDevice(int* device) { return *device = current, SUCCESS; }
int hipSetDevice(int device) { return size_t(device) < visible_gpus().size() ? (current = device, SUCCESS) : INVALID_VALUE; }

int hipDeviceGetAttribute(int* value, int attribute, int) {
    // Whether it is integrated, the most blocks in a grid, the compute units, the most shared memory, and the wave.
    const std::map<int, int> known = {
        {16, setting("SIMULATED_HIP_INTEGRATED", 0)}, {29, 0x7fffffff}, {63, 3}, {74, 64 << 10}, {87, wave()}};
    return *value = known.at(attribute), SUCCESS;
}

int hipGetDevicePropertiesR0600(Properties* properties, int) {
    *properties = {};
    return strcpy(properties->architecture, wave() == 64 ? "gfx90a:sramecc+:xnack-" : "gfx1100"), SUCCESS;
}

int hipStreamCreateWithFlags(Stream** stream, unsigned flags) {
    void* context;
    if (const int error = cuDevicePrimaryCtxRetain(&context, visible_gpus().at(current))) return error;
    in_use |= 1ul << current;
    return on_current(cuStreamCreate, stream, flags);
}

int hipStreamDestroy(Stream* stream) { return on_current(cuStreamDestroy_v2, stream), cuDevicePrimaryCtxRelease_v2(0); }

int hipModuleLaunchKernel(Function* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                          unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
    require(1ul * gx * bx < 1ul << 32, "a grid has fewer than 2^32 threads");
    return on_current(cuLaunchKernel, function, gx, gy, gz, bx, by, bz, shared_bytes, stream, parameters, extra);
}

int hipGraphAddKernelNode(size_t* node, Graph* graph, const size_t* after, size_t count, const HipNode* own) {
    const auto [gx, gy, gz] = own->grid;
    const auto [bx, by, bz] = own->block;
    const KernelNode kernel = {own->function, {gx, gy, gz}, {bx, by, bz}, own->shared_bytes, own->parameters, own->extra};
    return on_current(cuGraphAddKernelNode_v2, node, graph, after, count, &kernel);
}

int hipDeviceCanAccessPeer(int* can, int device, int peer) { return cuDeviceCanAccessPeer(can, device, peer); }
int hipDeviceEnablePeerAccess(int peer, unsigned flags) { return on_current(cuCtxEnablePeerAccess, &contexts[peer], flags); }

int hipMemcpyPeerAsync(void* to, int target, const void* from, int source, size_t bytes, Stream* stream) {
    return on_current(cuMemcpyPeerAsync, to, &contexts[target], from, &contexts[source], bytes, stream);
}

int hipEventRecord(Event* event, Stream* stream) {
    require(live(event).point.is_passed(), "an event is recorded again only after it has passed");
    return on_current(cuEventRecord, event, stream);
}

// The others take the same parameters as CUDA's, which are at most four numbers or pointers.
#define SAME_AS(name, own) \
    int own(size_t a, size_t b, size_t c, size_t d) { return on_current((int (*)(size_t, size_t, size_t, size_t))(void*)name, a, b, c, d); }
SAME_AS(cuStreamSynchronize, hipStreamSynchronize) SAME_AS(cuStreamWaitEvent, hipStreamWaitEvent)
SAME_AS(cuEventCreate, hipEventCreateWithFlags) SAME_AS(cuEventDestroy_v2, hipEventDestroy)
SAME_AS(cuEventQuery, hipEventQuery) SAME_AS(cuEventSynchronize, hipEventSynchronize) SAME_AS(cuEventElapsedTime_v2, hipEventElapsedTime)
SAME_AS(cuMemAlloc_v2, hipMalloc) SAME_AS(cuMemFree_v2, hipFree) SAME_AS(cuMemHostAlloc, hipHostMalloc) SAME_AS(cuMemFreeHost, hipHostFree)
SAME_AS(cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync) SAME_AS(cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)
SAME_AS(cuModuleLoadData, hipModuleLoadData) SAME_AS(cuModuleUnload, hipModuleUnload) SAME_AS(cuModuleGetFunction, hipModuleGetFunction)
SAME_AS(cuOccupancyMaxActiveBlocksPerMultiprocessor, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor)
SAME_AS(cuGraphCreate, hipGraphCreate) SAME_AS(cuGraphDestroy, hipGraphDestroy) SAME_AS(cuGraphExecDestroy, hipGraphExecDestroy)
SAME_AS(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags) SAME_AS(cuGraphLaunch, hipGraphLaunch)

}
