// A stand-in for libamdhip64 and libhiprtc, for tests only. It aborts on a call that is out of order, a copy or
// pointer that leaves its allocation, or a wrong argument, and reports at exit whether everything was freed.
//
//   STAND_IN_FAIL=name:n   the nth call of that function fails
//   STAND_IN_FORWARD=1     memory and kernels go to an NVIDIA GPU; otherwise kernels do nothing
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { INJECTED = 999, MOST = 1 << 16 };
enum Kind { FREE, MEMORY, PINNED, STREAM, MODULE, GRAPH, EXECUTABLE, EVENT, PROGRAM };

typedef struct { char name[64]; int pointers, sizes; size_t cubin_bytes; char cubin[]; } Image;
typedef struct {
    enum Kind kind;
    char *address;
    size_t bytes;
    void *real, *function;  // CUDA's own handles
    int is_capturing, is_recorded;
    Image *image;
    char *source;
} Object;

static Object objects[MOST];
static int object_count;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static __thread int has_device;
static void *context;

#define REQUIRE(condition) \
    do { if (!(condition)) { fprintf(stderr, "stand-in: %s: not %s\n", __func__, #condition); abort(); } } while (0)
#define MAY_FAIL static int calls; if (fails(__func__, __sync_add_and_fetch(&calls, 1))) return INJECTED
#define ON_DEVICE REQUIRE(has_device); MAY_FAIL
// Every argument of the forwarded functions travels in an integer register.
#define CUDA(name, ...) (forwards() ? ((int (*)(long, ...))symbol(#name))((long)__VA_ARGS__) : 0)

static int forwards(void) { return getenv("STAND_IN_FORWARD") != NULL; }

static void *symbol(const char *name) {
    void *library = dlopen(name[0] == 'c' ? "libcuda.so.1" : "libnvrtc.so", RTLD_NOW);
    REQUIRE(library && dlsym(library, name));
    return dlsym(library, name);
}

static int fails(const char *function, int call) {
    char wanted[96];
    snprintf(wanted, sizeof wanted, "%s:%d", function, call);
    return getenv("STAND_IN_FAIL") && !strcmp(getenv("STAND_IN_FAIL"), wanted);
}

static Object *add(Object object) {
    pthread_mutex_lock(&mutex);
    int place = 0;
    while (objects[place].kind != FREE) REQUIRE(++place < MOST);
    objects[place] = object;
    if (place >= object_count) object_count = place + 1;
    pthread_mutex_unlock(&mutex);
    return &objects[place];
}

static Object *as(enum Kind kind, Object *object) {
    REQUIRE(object >= objects && object < objects + MOST && object->kind == kind);
    return object;
}

static int drop(Object *object) {
    pthread_mutex_lock(&mutex);
    object->kind = FREE;
    pthread_mutex_unlock(&mutex);
    return 0;
}

static Object *holding(const void *first, size_t bytes) {
    Object *found = NULL;
    pthread_mutex_lock(&mutex);
    for (Object *o = objects; o < objects + object_count && !found; ++o)
        if ((o->kind == MEMORY || o->kind == PINNED) && (char *)first >= o->address && (char *)first + bytes <= o->address + o->bytes)
            found = o;
    pthread_mutex_unlock(&mutex);
    return found;
}

static void *idle(Object *stream) {
    REQUIRE(!as(STREAM, stream)->is_capturing);
    return stream->real;
}

__attribute__((destructor)) static void report(void) {
    for (int place = 0; place < object_count; ++place) REQUIRE(objects[place].kind == FREE);
    fprintf(stderr, "stand-in: all freed\n");
}

const char *hipGetErrorString(int status) { return status == INJECTED ? "injected" : "forwarded"; }
int hipDriverGetVersion(int *version) { *version = 60342134; return 0; }
int hipRuntimeGetVersion(int *version) { *version = forwards(); return 0; }
int hipGetDeviceCount(int *count) { MAY_FAIL; *count = 1; return CUDA(cuInit, 0); }

int hipSetDevice(int device) {
    MAY_FAIL;
    REQUIRE(device == 0);
    has_device = 1;
    return (context ? 0 : CUDA(cuDevicePrimaryCtxRetain, &context, 0)) + CUDA(cuCtxSetCurrent, context);
}

int hipGetDevicePropertiesR0600(char *properties, int device) {
    ON_DEVICE;
    strcpy(properties, "Stand-in");
    strcpy(properties + ARCHITECTURE_OFFSET, "gfx90a:xnack-");
    return device;
}

int hipStreamCreateWithFlags(Object **stream, unsigned flags) {
    ON_DEVICE;
    REQUIRE(flags == 1);
    *stream = add((Object){STREAM});
    return CUDA(cuStreamCreate, &(*stream)->real, flags);
}

int hipStreamSynchronize(Object *stream) { ON_DEVICE; return CUDA(cuStreamSynchronize, idle(stream)); }
int hipStreamDestroy(Object *stream) { void *real = idle(stream); return CUDA(cuStreamDestroy_v2, real) + drop(stream); }
int hipMemGetInfo(size_t *free, size_t *total) { ON_DEVICE; *free = *total = 1ul << 32; return 0; }

// New memory is filled with NaN, so that a read before its initialisation shows.
static int allocate(enum Kind kind, char **address, size_t bytes) {
    REQUIRE(bytes > 0 && bytes % 8 == 0);
    if (!forwards()) *address = memset(malloc(bytes), 0xff, bytes);
    int status = kind == MEMORY ? CUDA(cuMemAlloc_v2, address, bytes) : CUDA(cuMemHostAlloc, address, bytes, 2);
    add((Object){kind, *address, bytes});
    return status;
}

static int release(enum Kind kind, char *address) {
    Object *object = holding(address, 1);
    REQUIRE(object && as(kind, object)->address == address);
    drop(object);
    if (!forwards()) free(address);
    return kind == MEMORY ? CUDA(cuMemFree_v2, address) : CUDA(cuMemFreeHost, address);
}

int hipMalloc(char **address, size_t bytes) { ON_DEVICE; return allocate(MEMORY, address, bytes); }
int hipHostMalloc(char **address, size_t bytes, unsigned flags) { ON_DEVICE; return flags + allocate(PINNED, address, bytes); }
int hipFree(char *address) { return release(MEMORY, address); }
int hipHostFree(char *address) { return release(PINNED, address); }

int hipMemsetAsync(void *address, int value, size_t bytes, Object *stream) {
    ON_DEVICE;
    void *real = idle(stream);
    as(MEMORY, holding(address, bytes))->is_recorded = 1;
    if (!forwards()) memset(address, value, bytes);
    return CUDA(cuMemsetD8Async, address, value, bytes, real);
}

int hipMemcpyWithStream(void *to, const void *from, size_t bytes, int kind, Object *stream) {
    ON_DEVICE;
    void *real = idle(stream);
    REQUIRE((kind == 1 || kind == 2) && as(MEMORY, holding(kind == 1 ? to : from, bytes))->is_recorded);
    REQUIRE(!holding(kind == 1 ? from : to, 1));
    if (!forwards()) memcpy(to, from, bytes);
    return CUDA(cuMemcpyAsync, to, from, bytes, real) + CUDA(cuStreamSynchronize, real);
}

int hipModuleLoadData(Object **module, const Image *image) {
    ON_DEVICE;
    *module = add((Object){MODULE, .image = memcpy(malloc(sizeof *image), image, sizeof *image)});
    return CUDA(cuModuleLoadData, &(*module)->real, image->cubin);
}

int hipModuleGetFunction(Object **function, Object *module, const char *name) {
    ON_DEVICE;
    REQUIRE(!strcmp(as(MODULE, module)->image->name, name));
    *function = module;
    return CUDA(cuModuleGetFunction, &module->function, module->real, name);
}

int hipModuleUnload(Object *module) { free(as(MODULE, module)->image); return CUDA(cuModuleUnload, module->real) + drop(module); }

int hipModuleLaunchKernel(Object *function, unsigned x, unsigned y, unsigned z, unsigned threads, unsigned threads_y,
                          unsigned threads_z, unsigned shared, Object *stream, void **arguments, void **extra) {
    ON_DEVICE;
    const Image *image = as(MODULE, function)->image;
    REQUIRE(x && y && z && y < 65536 && (uint64_t)x * threads < 1ul << 32);
    REQUIRE(threads % 64 == 0 && threads <= 1024 && threads_y == 1 && threads_z == 1 && !shared && !extra);
    for (int n = 0; n < image->pointers; ++n) {
        Object *array = holding(*(void **)arguments[n], 8);
        REQUIRE(array && (array->kind == PINNED || array->is_recorded));
    }
    for (int n = 0; n < image->sizes; ++n) REQUIRE(*(uint64_t *)arguments[image->pointers + n] < 1ul << 40);
    void *real = as(STREAM, stream)->real;
    return CUDA(cuLaunchKernel, function->function, x, y, z, threads, 1, 1, 0, real, arguments, NULL);
}

int hipStreamBeginCapture(Object *stream, int mode) {
    ON_DEVICE;
    void *real = idle(stream);
    stream->is_capturing = 1;
    return CUDA(cuStreamBeginCapture_v2, real, mode);
}

int hipStreamEndCapture(Object *stream, Object **graph) {
    REQUIRE(as(STREAM, stream)->is_capturing);
    stream->is_capturing = 0;
    ON_DEVICE;
    *graph = add((Object){GRAPH});
    return CUDA(cuStreamEndCapture, stream->real, &(*graph)->real);
}

int hipGraphInstantiateWithFlags(Object **executable, Object *graph, unsigned long long flags) {
    ON_DEVICE;
    void *real = as(GRAPH, graph)->real;
    *executable = add((Object){EXECUTABLE});
    return CUDA(cuGraphInstantiateWithFlags, &(*executable)->real, real, flags);
}

int hipGraphLaunch(Object *executable, Object *stream) {
    ON_DEVICE;
    void *graph = as(EXECUTABLE, executable)->real, *real = idle(stream);
    return CUDA(cuGraphLaunch, graph, real);
}

int hipGraphDestroy(Object *graph) { as(GRAPH, graph); return CUDA(cuGraphDestroy, graph->real) + drop(graph); }
int hipGraphExecDestroy(Object *graph) { as(EXECUTABLE, graph); return CUDA(cuGraphExecDestroy, graph->real) + drop(graph); }
int hipEventCreate(Object **event) { ON_DEVICE; *event = add((Object){EVENT}); return CUDA(cuEventCreate, &(*event)->real, 0); }
int hipEventDestroy(Object *event) { as(EVENT, event); return CUDA(cuEventDestroy_v2, event->real) + drop(event); }
int hipEventSynchronize(Object *event) { REQUIRE(as(EVENT, event)->is_recorded); return CUDA(cuEventSynchronize, event->real); }

int hipEventRecord(Object *event, Object *stream) {
    ON_DEVICE;
    void *real = idle(stream);
    as(EVENT, event)->is_recorded = 1;
    return CUDA(cuEventRecord, event->real, real);
}

int hipEventElapsedTime(float *milliseconds, Object *start, Object *stop) {
    REQUIRE(as(EVENT, start)->is_recorded && as(EVENT, stop)->is_recorded);
    *milliseconds = 1;
    return CUDA(cuEventElapsedTime, milliseconds, start->real, stop->real);
}

int hiprtcCreateProgram(Object **program, const char *source, const char *name, int headers, void *texts, void *names) {
    MAY_FAIL;
    REQUIRE(name && !headers && !texts && !names);
    *program = add((Object){PROGRAM, .source = strdup(source)});
    return 0;
}

// AMD's builtins in CUDA's terms.
static const char PRELUDE[] = "#define __shfl_up(x, by, width) __shfl_up_sync(~0u, x, by, width)\n"
                              "#define __builtin_amdgcn_rcp(x) (1.0 / (x))\n#define __builtin_amdgcn_rsq(x) rsqrt(x)\n";

static Image *compile_for_cuda(const char *source) {
    void *program = NULL;
    size_t bytes = 0;
    int major = 0, minor = 0;
    char architecture[64], *text = strcat(strcpy(malloc(sizeof PRELUDE + strlen(source)), PRELUDE), source);
    REQUIRE(!(CUDA(cuDeviceGetAttribute, &major, 75, 0) + CUDA(cuDeviceGetAttribute, &minor, 76, 0)));
    snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d%d", major, minor);
    const char *options[] = {"--fmad=false", architecture};
    REQUIRE(!CUDA(nvrtcCreateProgram, &program, text, "kernel", 0, NULL, NULL));
    REQUIRE(!CUDA(nvrtcCompileProgram, program, 2, options) && !CUDA(nvrtcGetCUBINSize, program, &bytes));
    Image *image = calloc(1, sizeof(Image) + bytes);
    image->cubin_bytes = bytes;
    REQUIRE(!CUDA(nvrtcGetCUBIN, program, image->cubin) && !CUDA(nvrtcDestroyProgram, &program));
    free(text);
    return image;
}

static int occurrences(const char *from, const char *to, const char *word) {
    int count = 0;
    for (from = strstr(from, word); from && from < to; from = strstr(from + 1, word)) ++count;
    return count;
}

int hiprtcCompileProgram(Object *program, int count, const char **options) {
    MAY_FAIL;
    REQUIRE(count == 3 && !strcmp(options[1], "-ffp-contract=off") && !strcmp(options[2], "--offload-arch=gfx90a:xnack-"));
    const char *name = strchr(strstr(as(PROGRAM, program)->source, "__global__"), ')') + 2, *end = strchr(name, ')');
    Image *image = program->image = compile_for_cuda(program->source);
    memcpy(image->name, name, strcspn(name, "("));
    image->pointers = occurrences(name, end, "double*");
    image->sizes = occurrences(name, end, "i64 ");
    return 0;
}

int hiprtcGetCodeSize(Object *program, size_t *bytes) { *bytes = sizeof(Image) + as(PROGRAM, program)->image->cubin_bytes; return 0; }
int hiprtcGetCode(Object *program, char *code) { memcpy(code, program->image, sizeof(Image) + program->image->cubin_bytes); return 0; }
int hiprtcGetProgramLogSize(Object *program, size_t *bytes) { *bytes = sizeof "injected log"; return !as(PROGRAM, program); }
int hiprtcGetProgramLog(Object *program, char *log) { strcpy(log, "injected log"); return !as(PROGRAM, program); }
int hiprtcDestroyProgram(Object **program) { free(as(PROGRAM, *program)->source); free((*program)->image); return drop(*program); }
