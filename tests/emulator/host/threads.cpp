// Blocks run one after another, and a block's threads take turns. A thread that must wait keeps its stack; one that
// returns leaves it to the next, so that a kernel without barriers is a plain loop.
// `makecontext` makes the stacks, but GCC's own `longjmp` switches between them: `swapcontext` costs a system call,
// and the C library's `longjmp` more than most threads' work.
#include <string.h>
#include <ucontext.h>

#include "runtime.h"

Index threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

constexpr int MOST_THREADS = 1024, MOST_SHARED_BYTES = 64 << 10;
constexpr int STACK_BYTES = (128 << 10) + 320;  // not a power of two, so that stacks share no cache set
constexpr char UNWRITTEN = '\xff';              // a float of these is NaN

alignas(16) char dynamic_shared[2 * MOST_SHARED_BYTES];

using Place = void* [5];

// Opaque to the optimiser, which must assume that anything may change before the caller goes on.
[[noreturn]] __attribute__((noipa)) static void jump(Place place) { __builtin_longjmp(place, 1); }
__attribute__((noipa)) static void enter(const ucontext_t& context) { setcontext(&context); }

// Threads that have returned are not waited for. Some may be at the next round while others still read this one's
// values, so there are two sets.
struct Barrier {
    int alive, waiting;
    unsigned round;
    Bits values[2][WARP];

    void open_if_full() {
        if (waiting < alive) return;
        waiting = 0, ++round;
    }
    Bits* arrive() {
        Bits* current = values[round % 2];
        if (waiting++ == 0) memset(current, 0, sizeof values[0]);
        return current;
    }
};

struct Thread {
    Place paused;
    Index index;
    bool returned;
    const Barrier* barrier;  // where it is paused; null until it has begun
    unsigned round;

    bool can_run() const { return !returned && (!barrier || barrier->round != round); }
};

alignas(16) static char stacks[MOST_THREADS][STACK_BYTES];
static Place beginnings[MOST_THREADS];  // of the stacks
static Thread threads[MOST_THREADS];
static Barrier block, warps[MOST_THREADS / WARP];
static Place launcher;
static int thread_count, running, stacks_taken;
static bool backwards;  // in every other block, so that a missing barrier shows whichever thread it fails
static const char* fault;
static void (*kernel)(const char*);
static const char* arguments;

void trap(const char* why) {
    fault = why;
    jump(launcher);
}

int lane() { return running % WARP; }

// Gives the turn to the next thread that can run, or ends the block.
static Thread& next_thread() {
    if (!block.alive) jump(launcher);
    for (int tried = 0; tried < thread_count; ++tried) {
        running += backwards ? -1 : 1;
        running = running < 0 ? thread_count - 1 : running < thread_count ? running : 0;
        if (threads[running].can_run()) return threadIdx = threads[running].index, threads[running];
    }
    trap("its threads wait at different barriers");
}

[[noreturn]] static void switch_stacks() {
    Thread& thread = next_thread();
    jump(thread.barrier ? thread.paused : beginnings[stacks_taken++]);
}

static void wait_at(Barrier& barrier) {
    Thread& thread = threads[running];
    thread.barrier = &barrier, thread.round = barrier.round;
    barrier.open_if_full();
    if (!__builtin_setjmp(thread.paused)) switch_stacks();
}

int meet_block(bool vote) {
    Bits& votes = *block.arrive();
    votes += vote;
    wait_at(block);
    return votes;
}

const Bits* meet_warp(Bits value) {
    Barrier& warp = warps[running / WARP];
    Bits* values = warp.arrive();
    values[lane()] = value;
    wait_at(warp);
    return values;
}

// The bottom of a stack. It never returns: each block enters it again at its beginning.
static void run_threads() {
    if (!__builtin_setjmp(beginnings[stacks_taken])) jump(launcher);
    do {
        kernel(arguments);
        threads[running].returned = true;
        Barrier& warp = warps[running / WARP];
        --warp.alive, --block.alive;
        warp.open_if_full(), block.open_if_full();
    } while (!next_thread().barrier);
    jump(threads[running].paused);
}

__attribute__((constructor)) static void make_stacks() {
    for (stacks_taken = 0; stacks_taken < MOST_THREADS; ++stacks_taken) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = {stacks[stacks_taken], 0, STACK_BYTES};
        makecontext(&context, run_threads, 0);
        if (!__builtin_setjmp(launcher)) enter(context);
    }
}

static void run_block() {
    block = {thread_count};
    for (int i = 0; i < thread_count; i += WARP) warps[i / WARP] = {thread_count - i < WARP ? thread_count - i : WARP};
    for (int i = 0; i < thread_count; ++i) threads[i].returned = false, threads[i].barrier = nullptr;
    running = backwards ? thread_count : -1, stacks_taken = 0;
    if (!__builtin_setjmp(launcher)) switch_stacks();
}

// Gives what went wrong, or null.
extern "C" const char* launch(void (*entry)(const char*), const char* packed, const Index* sizes, int shared_bytes) {
    kernel = entry, arguments = packed, gridDim = sizes[0], blockDim = sizes[1], fault = nullptr;
    const Bits count = (Bits)blockDim.x * blockDim.y * blockDim.z;
    const bool grid_fits = gridDim.x && gridDim.y && gridDim.z && gridDim.y <= 65535 && gridDim.z <= 65535;
    if (!grid_fits || !count || count > MOST_THREADS || blockDim.z > 64 || shared_bytes > MOST_SHARED_BYTES) {
        return "no card takes a launch of this shape";
    }
    memset(dynamic_shared, UNWRITTEN, sizeof dynamic_shared);
    thread_count = count, backwards = false;
    for (int i = 0; i < thread_count; ++i) {
        threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
    }
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x, backwards = !backwards) {
                memset(dynamic_shared, UNWRITTEN, shared_bytes);
                run_block();
                if (fault) return fault;
            }
        }
    }
    const char* beyond = dynamic_shared + shared_bytes;  // untouched if each byte equals the next
    const bool untouched = *beyond == UNWRITTEN && !memcmp(beyond, beyond + 1, sizeof dynamic_shared - shared_bytes - 1);
    return untouched ? nullptr : "it wrote beyond its shared memory";
}

}  // namespace emulator
