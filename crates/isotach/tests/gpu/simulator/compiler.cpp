// Stands in for NVRTC and hipRTC. Their "machine code" is a shared library from the host's C++ compiler.

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

namespace {

constexpr int SUCCESS = 0, COMPILATION = 6;

struct Program { std::string source, log, code; };

std::string contents(const std::string& path) {
    std::ifstream file(path);
    return {std::istreambuf_iterator<char>(file), {}};
}

// Makes each array of dynamic shared memory a name for the prelude's.
std::string with_shared_memory(std::string source) {
    const std::string head = "extern __shared__";
    for (size_t at; (at = source.find(head)) != std::string::npos;) {
        source.insert(source.find("[]", at) + 2, " asm(\"simulated_shared\")").replace(at, head.size(), "extern");
    }
    return source;
}

// Compiles a program after the prelude, with some more flags.
int build(Program& program, const std::string& flags) {
    std::string folder = std::filesystem::temp_directory_path() / "simulated-compiler-XXXXXX";
    if (!mkdtemp(folder.data())) return COMPILATION;
    std::ofstream(folder + "/unit.cpp") << with_shared_memory(program.source);
    // A GPU stops at a misaligned access, which a CPU would let pass.
    // Without `-frounding-math`, GCC makes -0.0 of `0.0 - (c ? 1.0 : 0.0)`.
    const std::string command = "cd '" + folder + "' && c++ -std=c++17 -O2 -w -shared -fPIC -nostdlib -march=native -frounding-math"
        " -fsanitize=alignment -fsanitize-undefined-trap-on-error " + flags +
        " -include '" PRELUDE "' unit.cpp -lm -lc -o unit.so 2>log";
    const int status = system(command.c_str());
    program.log = contents(folder + "/log");
    program.code = contents(folder + "/unit.so");
    std::filesystem::remove_all(folder);
    return status == 0 ? SUCCESS : COMPILATION;
}

bool has_option(int count, const char** options, const std::string& start) {
    return std::any_of(options, options + count, [&](const char* option) { return std::string(option).rfind(start, 0) == 0; });
}

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) { return *major = 13, *minor = 0, SUCCESS; }
int nvrtcGetNumSupportedArchs(int* count) { return *count = 1, SUCCESS; }
int nvrtcGetSupportedArchs(int* architectures) { return *architectures = 90, SUCCESS; }

int nvrtcCreateProgram(Program** program, const char* source, const char*, int, const char**, const char**) {
    return *program = new Program{source, "", ""}, SUCCESS;
}

int nvrtcCompileProgram(Program* program, int count, const char** options) {
    // As NVRTC does, it contracts unless it is told not to.
    return build(*program, has_option(count, options, "--fmad=false") ? "-ffp-contract=off" : "-ffp-contract=fast");
}

int nvrtcGetCUBINSize(Program* program, size_t* size) { return *size = program->code.size(), SUCCESS; }
int nvrtcGetCUBIN(Program* program, char* code) { return program->code.copy(code, std::string::npos), SUCCESS; }
int nvrtcGetPTXSize(Program* program, size_t* size) { return nvrtcGetCUBINSize(program, size); }
int nvrtcGetPTX(Program* program, char* code) { return nvrtcGetCUBIN(program, code); }
int nvrtcGetProgramLogSize(Program* program, size_t* size) { return *size = program->log.size() + 1, SUCCESS; }
int nvrtcGetProgramLog(Program* program, char* log) { return strcpy(log, program->log.c_str()), SUCCESS; }
int nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }

// As hipRTC does, it contracts unless it is told not to, refuses NVRTC's options, and needs an architecture.
int hiprtcCompileProgram(Program* program, int count, const char** options) {
    if (has_option(count, options, "--fmad") || !has_option(count, options, "--offload-arch=gfx")) return COMPILATION;
    const std::string wave = has_option(count, options, "--offload-arch=gfx9") ? "-DWAVE=64" : "-DWAVE=32";
    return build(*program, wave + (has_option(count, options, "-ffp-contract=off") ? " -ffp-contract=off" : " -ffp-contract=fast"));
}

#define SAME_AS(name, own) decltype(name) own __attribute__((alias(#name)));
SAME_AS(nvrtcCreateProgram, hiprtcCreateProgram) SAME_AS(nvrtcDestroyProgram, hiprtcDestroyProgram)
SAME_AS(nvrtcGetCUBINSize, hiprtcGetCodeSize) SAME_AS(nvrtcGetCUBIN, hiprtcGetCode)
SAME_AS(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize) SAME_AS(nvrtcGetProgramLog, hiprtcGetProgramLog)

}
