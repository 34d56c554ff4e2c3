// When the simulated device runs what its streams have queued.
//
// Work runs only when somebody waits for it, which is as late as a real device may be. Before it
// does, all that other streams have queued since then overtakes it, unless an event forbids that. So
// a missing wait, a missing dependency or a pinned slot that is used again too soon gives wrong data
// every time.
//
// SIMULATED_LOG=FILE gets a line as work is queued and as it runs, and one for each wait of the host
// that has to run something. A kernel's line has its name, its blocks and its threads.
//
//     queued 0 kernel saxpy_items 24 256
//     waits 0
//     ran 4 upload 2097152
//     ran 0 kernel saxpy_items 24 256
#pragma once

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace streams {

struct Stream;

// The place in a stream after some amount of its work. With no stream, it has always been passed.
struct Point {
    std::shared_ptr<Stream> stream;
    unsigned long count = 0;
    bool is_passed() const;
};

struct Work {
    unsigned long number;
    Point after;
    std::string label;
    std::function<void()> run;
};

struct Stream {
    int name;
    std::deque<Work> work;
    unsigned long passed = 0;
};

inline bool Point::is_passed() const { return !stream || stream->passed >= count; }

inline std::vector<std::shared_ptr<Stream>> all;

inline void log(const char* what, const Stream& stream, const std::string& label = "") {
    static FILE* const file = getenv("SIMULATED_LOG") ? fopen(getenv("SIMULATED_LOG"), "a") : nullptr;
    if (!file) return;
    fprintf(file, "%s %d%s%s\n", what, stream.name, label.empty() ? "" : " ", label.c_str());
    fflush(file);
}

// Streams are named by the lowest number that is free.
inline std::shared_ptr<Stream> create() {
    int name = 0;
    while (std::any_of(all.begin(), all.end(), [&](auto& stream) { return stream->name == name; })) name++;
    return all.emplace_back(new Stream{name});
}

inline void destroy(const std::shared_ptr<Stream>& stream) { all.erase(std::find(all.begin(), all.end(), stream)); }

inline Point end_of(const std::shared_ptr<Stream>& stream) { return {stream, stream->passed + stream->work.size()}; }

// Work with no label is left out of the log.
inline void queue(Stream& stream, std::string label, std::function<void()> run, Point after = {}) {
    static unsigned long queued;
    if (!label.empty()) log("queued", stream, label);
    stream.work.push_back({++queued, after, label, run});
}

// Runs a stream's next work and what that waits for, unless this would need the stream `held`.
inline bool step(Stream& stream, const Stream* held) {
    if (&stream == held) return false;
    for (const Point after = stream.work.front().after; !after.is_passed();) {
        if (!step(*after.stream, held)) return false;
    }
    const Work work = std::move(stream.work.front());
    stream.work.pop_front();
    if (!work.label.empty()) log("ran", stream, work.label);
    work.run();
    return stream.passed++, true;
}

// Runs a stream up to a point, and lets the others overtake it wherever they may.
inline void reach(const Point point) {
    while (!point.is_passed()) {
        Stream& stream = *point.stream;
        const Work& next = stream.work.front();
        if (!next.after.is_passed()) {
            reach(next.after);
            continue;
        }
        for (auto& other : all) {
            while (!other->work.empty() && other->work.front().number > next.number && step(*other, &stream)) {}
        }
        step(stream, nullptr);
    }
}

inline void wait_for(const Point& point) {
    if (!point.is_passed()) log("waits", *point.stream);
    reach(point);
}

}  // namespace streams
