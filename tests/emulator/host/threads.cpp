// Blocks run one after another. Each thread of a block has a stack of its own, and runs until it must wait.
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
    Place beginning, paused;
    Index index;
    bool returned;
    const Barrier* barrier;  // where it is paused; null until it has begun
    unsigned round;

    bool can_run() const { return !returned && (!barrier || barrier->round != round); }
};

alignas(16) static char stacks[MOST_THREADS][STACK_BYTES];
static Thread threads[MOST_THREADS];
static Barrier block, warps[MOST_THREADS / WARP];
static Place scheduler;
static int running;
static const char* fault;
static void (*kernel)(const char*);
static const char* arguments;

void trap(const char* why) {
    fault = why;
    jump(scheduler);
}

int lane() { return running % WARP; }

static void wait_at(Barrier& barrier) {
    Thread& thread = threads[running];
    thread.barrier = &barrier, thread.round = barrier.round;
    barrier.open_if_full();
    if (!__builtin_setjmp(thread.paused)) jump(scheduler);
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

// The bottom of a thread's stack. It never returns: each block enters it again at `beginning`.
static void thread_main() {
    if (__builtin_setjmp(threads[running].beginning)) {
        kernel(arguments);
        threads[running].returned = true;
        Barrier& warp = warps[running / WARP];
        --warp.alive, --block.alive;
        warp.open_if_full(), block.open_if_full();
    }
    jump(scheduler);
}

__attribute__((constructor)) static void make_threads() {
    for (running = 0; running < MOST_THREADS; ++running) {
        ucontext_t context;
        getcontext(&context);
        context.uc_stack = {stacks[running], 0, STACK_BYTES};
        makecontext(&context, thread_main, 0);
        if (!__builtin_setjmp(scheduler)) enter(context);
    }
}

static void resume(int number) {
    Thread& thread = threads[running = number];
    threadIdx = thread.index;
    if (!__builtin_setjmp(scheduler)) jump(thread.barrier ? thread.paused : thread.beginning);
}

static void run_block(bool backwards) {
    const int count = blockDim.x * blockDim.y * blockDim.z;
    block = {count};
    for (int i = 0; i < count; ++i) {
        if (i % WARP == 0) warps[i / WARP] = {count - i < WARP ? count - i : WARP};
        threads[i].index = {i % blockDim.x, i / blockDim.x % blockDim.y, i / blockDim.x / blockDim.y};
        threads[i].returned = false, threads[i].barrier = nullptr;
    }
    while (block.alive && !fault) {
        bool stuck = true;
        for (int i = 0; i < count && !fault; ++i) {
            const int number = backwards ? count - 1 - i : i;
            if (threads[number].can_run()) resume(number), stuck = false;
        }
        if (stuck) fault = "its threads wait at different barriers";
    }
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
    bool backwards = false;  // every other block, so that a missing barrier shows whichever thread it fails
    for (blockIdx.z = 0; blockIdx.z < gridDim.z; ++blockIdx.z) {
        for (blockIdx.y = 0; blockIdx.y < gridDim.y; ++blockIdx.y) {
            for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x, backwards = !backwards) {
                memset(dynamic_shared, UNWRITTEN, shared_bytes);
                run_block(backwards);
                if (fault) return fault;
            }
        }
    }
    const char* beyond = dynamic_shared + shared_bytes;  // untouched if each byte equals the next
    const bool untouched = *beyond == UNWRITTEN && !memcmp(beyond, beyond + 1, sizeof dynamic_shared - shared_bytes - 1);
    return untouched ? nullptr : "it wrote beyond its shared memory";
}

}  // namespace emulator
