// Compiles Metal source as the host's C++ and runs it, for `src/gpu/driver/metal/simulated.rs`.

#include <dlfcn.h>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

#include "compiler.cpp"
#include "grid.hpp"

namespace {

// What a parameter with some attribute is given.
std::string argument(const std::string& attribute) {
    if (attribute == "thread_position_in_threadgroup") return "simulated->thread.x";
    if (attribute == "threadgroup_position_in_grid") return "simulated->block.x";
    if (attribute == "threadgroups_per_grid") return "simulated->grid_size.x";
    require(attribute.rfind("buffer(", 0) == 0 && std::stoi(attribute.substr(7)) < 31, "a parameter has a known attribute");
    return "Bound{bound[" + attribute.substr(6) + "]}";
}

// Gives each kernel a function that passes it what its parameters' attributes ask for.
std::string with_callers(std::string source) {
    // A group's arrays are shared by its threads, and groups run one after another.
    const std::string array = "\n    threadgroup ", head = "kernel void\n";
    for (size_t at; (at = source.find(array)) != std::string::npos;) source.replace(at, array.size(), "\n    static ");
    std::string callers = "struct Bound { void* p; template <class T> operator T*() { return (T*)p; } operator const uint&() { return *(uint*)p; } };\n";
    for (size_t at = 0; (at = source.find(head, at)) != std::string::npos;) {
        at += head.size();
        const std::string name = source.substr(at, source.find('(', at) - at);
        std::string arguments;
        for (const size_t end = source.find('{', at); source.find("[[", at) < end;) {
            at = source.find("[[", at) + 2;
            arguments += (arguments.empty() ? "" : ", ") + argument(source.substr(at, source.find("]]", at) - at));
        }
        callers += "extern \"C\" void call_" + name + "(void** bound) { " + name + "(" + arguments + "); }\n";
    }
    return source + callers;
}

}  // namespace

extern "C" {

// Returns a library, or null and a log.
void* compile(const char* source, const char** log) {
    thread_local Program program;
    program = {with_callers(source), "", ""};
    // As Metal does, it contracts unless it has been told not to since the mode was last set.
    const size_t mode = program.source.rfind("#pragma METAL fp math_mode");
    const bool is_exact = program.source.find("#pragma METAL fp contract(off)", mode) != std::string::npos;
    const std::string folder = std::filesystem::path(PRELUDE).parent_path();
    if (build(program, "-I'" + folder + "' -fsigned-char -ffp-contract=" + (is_exact ? "off" : "fast")) != SUCCESS) {
        return *log = program.log.c_str(), nullptr;
    }
    const int file = memfd_create("library", MFD_CLOEXEC);
    require(write(file, program.code.data(), program.code.size()) == ssize_t(program.code.size()), "a library is whole");
    void* library = dlopen(("/proc/self/fd/" + std::to_string(file)).c_str(), RTLD_NOW);
    require(library, library ? "" : dlerror());
    return *(Machine**)dlsym(library, "simulated") = &machine, library;
}

void* find(void* library, const char* name) { return dlsym(library, ("call_" + std::string(name)).c_str()); }

void dispatch(decltype(Launch::kernel) caller, unsigned groups, unsigned threads, void** bound) {
    static std::mutex lock;
    const std::lock_guard guard(lock);
    run_grid({caller, groups, threads, bound});
}

}
