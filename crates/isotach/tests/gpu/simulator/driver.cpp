// Stands in for NVIDIA's driver, and ends the process if it is used against its documentation.
//
// When the last user releases the context, it checks for leaks and prints what it has been asked to do.
//
// SIMULATED_CUDA_KERNELS=N loses the device after N kernels. SIMULATED_REFUSAL=NAME refuses to launch
// the kernels whose names contain NAME, which leaves the device working. With SIMULATED_QUICK=1, work
// has always ended by the time that the host polls for it.
//
// It has one GPU, or those whose numbers CUDA_VISIBLE_DEVICES lists. They are each other's peers
// unless SIMULATED_PEERS=0, and each copy between two is printed. SIMULATED_CUDA_BUSY=N gives the GPU of that number to another process, and
// SIMULATED_CUDA_VERSION sets the driver's version, such as 11080. SIMULATED_CUDA_CAPABILITY sets the
// GPU's compute capability, such as 70, and SIMULATED_CUDA_UNITS its multiprocessors.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <elf.h>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <sstream>
#include <string>
#include <sys/mman.h>
#include <unistd.h>
#include <vector>

#include "grid.hpp"
#include "streams.hpp"

#ifndef MASK
#define MASK "CUDA_VISIBLE_DEVICES"
#endif

namespace {

constexpr int SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, BUSY = 46, NO_DEVICE = 100, NOT_FOUND = 500;
constexpr int NOT_READY = 600, OUT_OF_RESOURCES = 701, LAUNCH_TIMEOUT = 702, ALREADY_ENABLED = 704;
// The dynamic shared memory of a block, by default and once its function has opted in.
constexpr int SHARED_BYTES = 48 << 10, OPT_IN_SHARED_BYTES = 227 << 10;
// It has less than it says, as when another process holds some.
constexpr size_t TOTAL_BYTES = 1 << 30, FREE_BYTES = 768 << 20;

using Time = std::chrono::steady_clock::time_point;
using Stream = std::shared_ptr<streams::Stream>;
struct Event { bool is_timed; streams::Point point; std::shared_ptr<Time> time; };
struct Function { void* code; std::string name; char* shared; int max_shared_bytes = SHARED_BYTES; };
struct Module { void* library; int file; std::deque<Function> functions; };
struct Kernel { Launch launch; const Function* function; unsigned shared_bytes; };
struct Graph { std::vector<Kernel> chain; };
struct KernelNode { Function* function; unsigned grid[3], block[3], shared_bytes; void **parameters, **extra; };
using Blocks = std::map<char*, size_t>;

std::mutex lock;
// The GPUs whose contexts this thread has pushed. A context is the address of its GPU's entry.
thread_local std::vector<int> pushed;
char contexts[64];
std::map<char*, int> owners;
std::set<std::pair<int, int>> opened_peers;
bool is_initialised;
int users, sticky_error;
std::set<void*> objects;
Blocks device_memory, pinned_memory;
size_t used_bytes;
unsigned long kernels_run, kernel_launches, graph_launches;

template <class T> T* make(T object) { return (T*)*objects.insert(new T(object)).first; }

template <class T> T& live(T* object) {
    require(objects.count(object), "an object is used only while it exists");
    return *object;
}

template <class T> int destroy(T* object) {
    objects.erase(&live(object));
    return delete object, SUCCESS;
}

bool holds(const Blocks& blocks, const void* start, size_t bytes) {
    auto block = blocks.upper_bound((char*)start);
    if (block-- == blocks.begin()) return false;
    return (char*)start + bytes <= block->first + block->second;
}

int allocate(Blocks& blocks, char** address, size_t bytes) {
    require(bytes > 0, "an allocation is not empty");
    *address = (char*)memset(aligned_alloc(256, (bytes + 255) / 256 * 256), 0xa5, bytes);
    return blocks[*address] = bytes, SUCCESS;
}

int release(Blocks& blocks, char* address) {
    require(blocks.erase(address), "memory is freed once");
    return free(address), SUCCESS;
}

int gpu_of(void* context) { return (char*)context - contexts; }

bool is_on(int gpu, const void* start, size_t bytes) {
    return holds(device_memory, start, bytes) && owners.at(std::prev(device_memory.upper_bound((char*)start))->first) == gpu;
}

int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

int queue(Stream* stream, std::string label, std::function<void()> work, streams::Point after = {}) {
    if (!sticky_error) streams::queue(*live(stream), label, [=] { if (!sticky_error) work(); }, after);
    return sticky_error;
}

int queue_copy(Stream* stream, void* to, const void* from, size_t bytes, bool is_upload) {
    return queue(stream, (is_upload ? "upload " : "download ") + std::to_string(bytes), [=] {
        require(holds(device_memory, is_upload ? to : from, bytes), "a copy stays inside a buffer");
        require(holds(pinned_memory, is_upload ? from : to, bytes), "a queued copy uses pinned memory");
        memcpy(to, from, bytes);
    });
}

void run_kernel(const Kernel& kernel) {
    const Launch& launch = kernel.launch;
    for (void* buffer : {launch.arguments, launch.status, launch.heap}) {
        require(launch.is_twin || holds(device_memory, buffer, 1), "a kernel's buffers exist when it runs");
    }
    static const int most = setting("SIMULATED_CUDA_KERNELS", -1);
    if (most >= 0 && kernels_run++ >= unsigned(most)) return void(sticky_error = LAUNCH_TIMEOUT);
    char *const shared = kernel.function->shared, *const end = shared + kernel.shared_bytes;
    memset(shared, 0xa5, kernel.shared_bytes + SHARED_GUARD_BYTES);
    run_grid(launch);
    require(std::count(end, end + SHARED_GUARD_BYTES, char(0xa5)) == SHARED_GUARD_BYTES, "a block stays inside its shared memory");
}

int queue_kernel(Stream* stream, const Kernel& kernel) {
    const std::string shape = " " + std::to_string(kernel.launch.blocks) + " " + std::to_string(kernel.launch.threads);
    return queue(stream, "kernel " + kernel.function->name + shape, [=] { run_kernel(kernel); });
}

// The error for a launch that cannot be queued. It does not stick.
int refusal(const KernelNode& node) {
    const char* name = getenv("SIMULATED_REFUSAL");
    if (name && node.function->name.find(name) != std::string::npos) return OUT_OF_RESOURCES;
    return node.shared_bytes > unsigned(node.function->max_shared_bytes) ? INVALID_VALUE : SUCCESS;
}

Kernel kernel_of(const KernelNode& node) {
    require(node.grid[1] * node.grid[2] * node.block[1] * node.block[2] == 1, "a grid has one dimension");
    void** p = node.parameters;
    Launch launch = {(decltype(Launch::kernel))node.function->code, node.grid[0], node.block[0],
                     *(void**)p[0], *(unsigned*)p[1], *(void**)p[2], *(void**)p[3]};
    launch.is_twin = node.function->name.rfind("twin_", 0) == 0;
    for (int k = 0; launch.is_twin && k < 8; k++) memcpy(&launch.words[k], p[k], 8);
    return {launch, node.function, node.shared_bytes};
}

// The list ends at the first entry that is no GPU's number.
std::vector<int> visible_gpus() {
    const char* mask = getenv(getenv(MASK) ? MASK : "CUDA_VISIBLE_DEVICES");
    std::istringstream list(mask ? mask : "0");
    std::vector<int> gpus;
    for (int gpu; list >> gpu && gpu >= 0; list.ignore()) gpus.push_back(gpu);
    return gpus;
}

}  // namespace

#define ENTER std::lock_guard guard(lock); require(is_initialised, "cuInit comes first")
#define IN_CONTEXT ENTER; require(!pushed.empty() && users > 0, "the calling thread has a current context")

extern "C" {

int cuInit(unsigned) { return (is_initialised = !visible_gpus().empty()) ? SUCCESS : NO_DEVICE; }
int cuDriverGetVersion(int* version) { return *version = setting("SIMULATED_CUDA_VERSION", 13000), SUCCESS; }
int cuDeviceGetCount(int* count) { ENTER; return *count = visible_gpus().size(), SUCCESS; }
int cuDeviceGet(int* device, int ordinal) { ENTER; return *device = visible_gpus().at(ordinal), SUCCESS; }
int cuDeviceGetUuid_v2(char* uuid, int device) { ENTER; return memset(uuid, 1 + device, 16), SUCCESS; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { ENTER; return *bytes = TOTAL_BYTES, SUCCESS; }
int cuDeviceGetName(char* name, int room, int) { ENTER; return snprintf(name, room, "Simulator " REVISION), SUCCESS; }

int cuGetErrorString(int error, const char** text) {
    static const std::map<int, const char*> texts = {
        {OUT_OF_MEMORY, "out of memory"}, {BUSY, "the device is busy"}, {LAUNCH_TIMEOUT, "the launch timed out"},
        {INVALID_VALUE, "invalid argument"}, {OUT_OF_RESOURCES, "too many resources requested for launch"}};
    *text = texts.count(error) ? texts.at(error) : nullptr;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
    ENTER;
    // The most blocks in a grid, the multiprocessors, the compute capability, and the most shared memory.
    const int capability = setting("SIMULATED_CUDA_CAPABILITY", 90);
    const std::map<int, int> known = {
        {5, 0x7fffffff}, {16, setting("SIMULATED_CUDA_UNITS", 3)}, {75, capability / 10}, {76, capability % 10}, {97, OPT_IN_SHARED_BYTES}};
    return *value = known.at(attribute), SUCCESS;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
    ENTER;
    if (device == setting("SIMULATED_CUDA_BUSY", -1)) return BUSY;
    return users++, *context = &contexts[device], SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int) {
    ENTER;
    require(users-- > 0, "a context is released no more often than it is retained");
    if (users > 0) return SUCCESS;
    require(objects.empty() && device_memory.empty() && pinned_memory.empty(), "nothing is leaked");
    printf("simulator: %lu kernel launches and %lu graph launches\n", kernel_launches, graph_launches);
    fflush(stdout);
    return SUCCESS;
}

int cuCtxPushCurrent_v2(void* context) {
    ENTER;
    require(size_t(gpu_of(context)) < sizeof contexts && users > 0, "a context is retained while it is used");
    return pushed.push_back(gpu_of(context)), SUCCESS;
}

int cuCtxPopCurrent_v2(void** context) { IN_CONTEXT; return *context = &contexts[pushed.back()], pushed.pop_back(), SUCCESS; }

int cuStreamCreate(Stream** stream, unsigned) { IN_CONTEXT; return *stream = make(streams::create()), SUCCESS; }
int cuStreamSynchronize(Stream* stream) { IN_CONTEXT; return streams::wait_for(streams::end_of(live(stream))), sticky_error; }
int cuStreamWaitEvent(Stream* stream, Event* event, unsigned) { IN_CONTEXT; return queue(stream, "", [] {}, live(event).point); }

int cuStreamDestroy_v2(Stream* stream) {
    IN_CONTEXT;
    streams::reach(streams::end_of(live(stream)));
    return streams::destroy(*stream), destroy(stream);
}

int cuMemAlloc_v2(char** address, size_t bytes) {
    IN_CONTEXT;
    if (sticky_error || bytes > FREE_BYTES - used_bytes) return sticky_error ? sticky_error : OUT_OF_MEMORY;
    allocate(device_memory, address, bytes);
    return used_bytes += bytes, owners[*address] = pushed.back(), SUCCESS;
}

int cuMemFree_v2(char* address) { IN_CONTEXT; return used_bytes -= device_memory.at(address), release(device_memory, address); }
int cuMemHostAlloc(char** address, size_t bytes, unsigned) { IN_CONTEXT; return allocate(pinned_memory, address, bytes); }
int cuMemFreeHost(char* address) { IN_CONTEXT; return release(pinned_memory, address); }

int cuMemcpyHtoDAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    return queue_copy(stream, to, from, bytes, true);
}

int cuMemcpyDtoHAsync_v2(void* to, const void* from, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    return queue_copy(stream, to, from, bytes, false);
}

int cuDeviceCanAccessPeer(int* can, int device, int peer) { ENTER; return *can = device != peer && setting("SIMULATED_PEERS", 1), SUCCESS; }

int cuCtxEnablePeerAccess(void* peer, unsigned flags) {
    IN_CONTEXT;
    require(flags == 0 && gpu_of(peer) != pushed.back() && setting("SIMULATED_PEERS", 1), "only a peer is opened");
    return opened_peers.insert({pushed.back(), gpu_of(peer)}).second ? SUCCESS : ALREADY_ENABLED;
}

int cuMemcpyPeerAsync(void* to, void* target, const void* from, void* source, size_t bytes, Stream* stream) {
    IN_CONTEXT;
    const int here = gpu_of(target), there = gpu_of(source);
    require(here == there || opened_peers.count({here, there}), "a copy is direct only once its peer has been opened");
    printf("simulator: %zu bytes from GPU %d to GPU %d\n", bytes, there, here), fflush(stdout);
    return queue(stream, "peer " + std::to_string(bytes), [=] {
        require(is_on(here, to, bytes) && is_on(there, from, bytes), "each side of a copy is in a buffer of its own GPU");
        memcpy(to, from, bytes);
    });
}

int cuEventCreate(Event** event, unsigned flags) { IN_CONTEXT; return *event = make(Event{(flags & 2) == 0}), SUCCESS; }
int cuEventDestroy_v2(Event* event) { IN_CONTEXT; return destroy(event); }

int cuEventRecord(Event* event, Stream* stream) {
    IN_CONTEXT;
    const auto time = live(event).time = std::make_shared<Time>();
    queue(stream, "", [=] { *time = std::chrono::steady_clock::now(); });
    return event->point = streams::end_of(*stream), sticky_error;
}

int cuEventSynchronize(Event* event) { IN_CONTEXT; return streams::wait_for(live(event).point), sticky_error; }

int cuEventQuery(Event* event) {
    IN_CONTEXT;
    if (setting("SIMULATED_QUICK", 0)) streams::reach(live(event).point);
    return sticky_error ? sticky_error : live(event).point.is_passed() ? SUCCESS : NOT_READY;
}

int cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
    IN_CONTEXT;
    for (Event* event : {start, end}) {
        require(live(event).is_timed && event->time && event->point.is_passed(), "a timed event has been passed");
    }
    return *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count(), SUCCESS;
}

int cuModuleLoadData(Module** module, const void* image) {
    IN_CONTEXT;
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    const ssize_t bytes = header.e_shoff + header.e_shnum * header.e_shentsize;
    const int file = memfd_create("module", MFD_CLOEXEC);
    require(write(file, image, bytes) == bytes, "a module is whole");
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    require(library, library ? "" : dlerror());
    *(Machine**)dlsym(library, "simulated") = &machine;
    return *module = make(Module{library, file}), SUCCESS;
}

int cuModuleUnload(Module* module) { IN_CONTEXT; return dlclose(live(module).library), close(module->file), destroy(module); }

int cuModuleGetFunction(Function** function, Module* module, const char* name) {
    IN_CONTEXT;
    void* code = dlsym(live(module).library, name);
    if (!code) return NOT_FOUND;
    module->functions.push_back({code, name, (char*)dlsym(module->library, "simulated_shared")});
    return *function = &module->functions.back(), SUCCESS;
}

int cuFuncGetAttribute(int* value, int attribute, Function*) {
    IN_CONTEXT;
    require(attribute == 1, "only a function's static shared memory is simulated");
    return *value = 0, SUCCESS;
}

int cuFuncSetAttribute(Function* function, int attribute, int value) {
    IN_CONTEXT;
    require(attribute == 8, "only a function's most dynamic shared memory can be set");
    return value > OPT_IN_SHARED_BYTES ? INVALID_VALUE : (function->max_shared_bytes = value, SUCCESS);
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, Function*, int threads, size_t shared_bytes) {
    IN_CONTEXT;
    return *blocks = std::min({32, 2048 / threads, int(OPT_IN_SHARED_BYTES / std::max(shared_bytes, 1ul))}), SUCCESS;
}

int cuLaunchKernel(Function* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
    IN_CONTEXT;
    const KernelNode node = {function, {gx, gy, gz}, {bx, by, bz}, shared_bytes, parameters, extra};
    if (const int error = refusal(node)) return error;
    return kernel_launches++, queue_kernel(stream, kernel_of(node));
}

int cuGraphCreate(Graph** graph, unsigned) { IN_CONTEXT; return *graph = make(Graph{}), SUCCESS; }
int cuGraphDestroy(Graph* graph) { IN_CONTEXT; return destroy(graph); }
int cuGraphExecDestroy(Graph* graph) { IN_CONTEXT; return destroy(graph); }

// A node's handle is its number, from 1.
int cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* after, size_t count, const KernelNode* kernel) {
    IN_CONTEXT;
    auto& chain = live(graph).chain;
    require(chain.empty() ? count == 0 : count == 1 && *after == chain.size(), "each step depends on the one before");
    if (const int error = refusal(*kernel)) return error;
    chain.push_back(kernel_of(*kernel));
    return *node = chain.size(), SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long) {
    IN_CONTEXT;
    return *executable = make(live(graph)), SUCCESS;
}

int cuGraphLaunch(Graph* executable, Stream* stream) {
    IN_CONTEXT;
    graph_launches++;
    for (const Kernel& kernel : live(executable).chain) queue_kernel(stream, kernel);
    return sticky_error;
}

}
