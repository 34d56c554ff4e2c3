// Stands in for NVIDIA's driver, and ends the process if it is used against its documentation.
//
// Queued work runs only when somebody waits for it, which is as late as a real device may be. So a
// missing wait, or a pinned slot that is used again too soon, gives wrong data every time.
//
// SIMULATED_CUDA_KERNELS=N loses the device after N kernels. When the last user releases the
// context, it checks for leaks and prints what it has been asked to do.
//
// It has one GPU, or those whose numbers CUDA_VISIBLE_DEVICES lists, and a process may use one of
// them. SIMULATED_CUDA_BUSY=N gives the GPU of that number to another process, and
// SIMULATED_CUDA_VERSION sets the driver's version, such as 11080.

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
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

namespace {

constexpr int SUCCESS = 0, OUT_OF_MEMORY = 2, BUSY = 46, NO_DEVICE = 100, NOT_FOUND = 500, LAUNCH_TIMEOUT = 702;
// It has less than it says, as when another process holds some.
constexpr size_t TOTAL_BYTES = 1 << 30, FREE_BYTES = 768 << 20;

struct Stream { std::deque<std::function<void()>> work; };
struct Event {
    bool is_timed;
    Stream* stream = nullptr;
    unsigned queued = 0, passed = 0;
    std::chrono::steady_clock::time_point time;
};
struct Module { void* library; int file; };
struct Graph { std::vector<Launch> chain; };
struct KernelNode { void* function; unsigned grid[3], block[3], shared_bytes; void **parameters, **extra; };
using Blocks = std::map<char*, size_t>;

std::mutex lock;
thread_local int pushed;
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

int queue(Stream* stream, std::function<void()> work) {
    if (!sticky_error) live(stream).work.push_back(work);
    return sticky_error;
}

int run_until(Stream* stream, std::function<bool()> is_done) {
    for (auto& work = live(stream).work; !work.empty() && !is_done(); work.pop_front()) {
        if (!sticky_error) work.front()();
    }
    return sticky_error;
}

int queue_copy(Stream* stream, void* to, const void* from, size_t bytes, bool is_upload) {
    return queue(stream, [=] {
        require(holds(device_memory, is_upload ? to : from, bytes), "a copy stays inside a buffer");
        require(holds(pinned_memory, is_upload ? from : to, bytes), "a queued copy uses pinned memory");
        memcpy(to, from, bytes);
    });
}

int queue_kernel(Stream* stream, const Launch& launch) {
    return queue(stream, [=] {
        for (void* buffer : {launch.arguments, launch.status, launch.heap}) {
            require(holds(device_memory, buffer, 1), "a kernel's buffers exist when it runs");
        }
        static const char* const most = getenv("SIMULATED_CUDA_KERNELS");
        if (most && kernels_run++ >= strtoul(most, nullptr, 10)) sticky_error = LAUNCH_TIMEOUT;
        else run_grid(launch);
    });
}

Launch launch_of(const KernelNode& node) {
    require(node.grid[1] * node.grid[2] * node.block[1] * node.block[2] == 1, "a grid has one dimension");
    void** p = node.parameters;
    return {(decltype(Launch::kernel))node.function, node.grid[0], node.block[0],
            *(void**)p[0], *(unsigned*)p[1], *(void**)p[2], *(void**)p[3]};
}

int setting(const char* name, int otherwise) { return getenv(name) ? atoi(getenv(name)) : otherwise; }

// The list ends at the first entry that is no GPU's number.
std::vector<int> visible_gpus() {
    const char* mask = getenv("CUDA_VISIBLE_DEVICES");
    std::istringstream list(mask ? mask : "0");
    std::vector<int> gpus;
    for (int gpu; list >> gpu && gpu >= 0; list.ignore()) gpus.push_back(gpu);
    return gpus;
}

}  // namespace

#define ENTER std::lock_guard guard(lock); require(is_initialised, "cuInit comes first")
#define IN_CONTEXT ENTER; require(pushed > 0 && users > 0, "the calling thread has a current context")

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
        {OUT_OF_MEMORY, "out of memory"}, {BUSY, "the device is busy"}, {LAUNCH_TIMEOUT, "the launch timed out"}};
    *text = texts.count(error) ? texts.at(error) : nullptr;
    return SUCCESS;
}

int cuDeviceGetAttribute(int* value, int attribute, int) {
    ENTER;
    // The most blocks in a grid, the multiprocessors, and the compute capability.
    const std::map<int, int> known = {{5, 0x7fffffff}, {16, 3}, {75, 9}, {76, 0}};
    return *value = known.at(attribute), SUCCESS;
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
    ENTER;
    if (device == setting("SIMULATED_CUDA_BUSY", -1)) return BUSY;
    return users++, *context = &users, SUCCESS;
}

int cuDevicePrimaryCtxRelease_v2(int) {
    ENTER;
    require(users-- > 0, "a context is released no more often than it is retained");
    if (users > 0) return SUCCESS;
    require(objects.empty() && device_memory.empty() && pinned_memory.empty(), "nothing is leaked");
    printf("simulated CUDA: %lu kernel launches and %lu graph launches\n", kernel_launches, graph_launches);
    fflush(stdout);
    return SUCCESS;
}

int cuCtxPushCurrent_v2(void* context) {
    ENTER;
    require(context == &users && users > 0, "a context is retained while it is used");
    return pushed++, SUCCESS;
}

int cuCtxPopCurrent_v2(void** context) { IN_CONTEXT; return pushed--, *context = &users, SUCCESS; }

int cuStreamCreate(Stream** stream, unsigned) { IN_CONTEXT; return *stream = make(Stream{}), SUCCESS; }
int cuStreamSynchronize(Stream* stream) { IN_CONTEXT; return run_until(stream, [] { return false; }); }
int cuStreamDestroy_v2(Stream* stream) { IN_CONTEXT; return destroy(stream); }

int cuMemAlloc_v2(char** address, size_t bytes) {
    IN_CONTEXT;
    if (sticky_error || bytes > FREE_BYTES - used_bytes) return sticky_error ? sticky_error : OUT_OF_MEMORY;
    return used_bytes += bytes, allocate(device_memory, address, bytes);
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

int cuEventCreate(Event** event, unsigned flags) { IN_CONTEXT; return *event = make(Event{(flags & 2) == 0}), SUCCESS; }
int cuEventDestroy_v2(Event* event) { IN_CONTEXT; return destroy(event); }

int cuEventRecord(Event* event, Stream* stream) {
    IN_CONTEXT;
    live(event).stream = stream;
    event->queued++;
    return queue(stream, [=] { live(event).passed++, event->time = std::chrono::steady_clock::now(); });
}

int cuEventSynchronize(Event* event) {
    IN_CONTEXT;
    return live(event).stream ? run_until(event->stream, [=] { return event->passed == event->queued; }) : sticky_error;
}

int cuEventElapsedTime_v2(float* milliseconds, Event* start, Event* end) {
    IN_CONTEXT;
    for (Event* event : {start, end}) {
        require(live(event).is_timed && event->stream && event->passed == event->queued, "a timed event has been passed");
    }
    return *milliseconds = std::chrono::duration<float, std::milli>(end->time - start->time).count(), SUCCESS;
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

int cuModuleGetFunction(void** function, Module* module, const char* name) {
    IN_CONTEXT;
    return (*function = dlsym(live(module).library, name)) ? SUCCESS : NOT_FOUND;
}

int cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, void*, int threads, size_t) {
    IN_CONTEXT;
    return *blocks = threads < 64 ? 32 : 2048 / threads, SUCCESS;
}

int cuLaunchKernel(void* function, unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz,
                   unsigned shared_bytes, Stream* stream, void** parameters, void** extra) {
    IN_CONTEXT;
    kernel_launches++;
    return queue_kernel(stream, launch_of({function, {gx, gy, gz}, {bx, by, bz}, shared_bytes, parameters, extra}));
}

int cuGraphCreate(Graph** graph, unsigned) { IN_CONTEXT; return *graph = make(Graph{}), SUCCESS; }
int cuGraphDestroy(Graph* graph) { IN_CONTEXT; return destroy(graph); }
int cuGraphExecDestroy(Graph* graph) { IN_CONTEXT; return destroy(graph); }

// A node's handle is its number, from 1.
int cuGraphAddKernelNode_v2(size_t* node, Graph* graph, const size_t* after, size_t count, const KernelNode* kernel) {
    IN_CONTEXT;
    auto& chain = live(graph).chain;
    require(chain.empty() ? count == 0 : count == 1 && *after == chain.size(), "each step depends on the one before");
    chain.push_back(launch_of(*kernel));
    return *node = chain.size(), SUCCESS;
}

int cuGraphInstantiateWithFlags(Graph** executable, Graph* graph, unsigned long long) {
    IN_CONTEXT;
    return *executable = make(live(graph)), SUCCESS;
}

int cuGraphLaunch(Graph* executable, Stream* stream) {
    IN_CONTEXT;
    graph_launches++;
    for (const Launch& launch : live(executable).chain) queue_kernel(stream, launch);
    return sticky_error;
}

}
