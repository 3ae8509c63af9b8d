#include "report/replay/replay_kernel.h"

#include <elf.h>
#include <errno.h>

#define MAX_MODULE_BYTES ((size_t)2 << 30)

/* The driver takes no size, and would read past the end of a file that was cut short. */
static bool image_is_whole(const char *bytes, size_t size)
{
    union {
        Elf64_Ehdr elf;
        struct fatbin_header fatbin;
    } header = {0};
    memcpy(&header, bytes, size < sizeof header ? size : sizeof header);
    switch (capsule_image_kind(bytes)) {
    case CAPSULE_CUBIN:
        return size >= sizeof header.elf && header.elf.e_shoff <= size && header.elf.e_phoff <= size &&
               (size_t)header.elf.e_shnum * header.elf.e_shentsize <= size - header.elf.e_shoff &&
               (size_t)header.elf.e_phnum * header.elf.e_phentsize <= size - header.elf.e_phoff;
    case CAPSULE_FATBIN:
        return size >= sizeof header.fatbin && header.fatbin.size <= size &&
               header.fatbin.header_size <= size - header.fatbin.size;
    default:
        return *bytes;
    }
}

static bool read_image(const struct capsule *capsule, const char *path, struct buffer *image, struct error *error)
{
    if (!path)
        return capsule_read_image(capsule, image, error);
    if (!files_read(path, MAX_MODULE_BYTES, image))
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    return image_is_whole(buffer_text(image), image->length) ||
           error_set(error, "%s is empty or cut short; give a whole PTX file, cubin or fatbin", path);
}

static bool refuse_architecture(const struct capsule *capsule, int major, int minor, struct error *error)
{
    return error_set(error,
                     "the capsule has code for sm_%u%u (%s) and no PTX that this GPU (sm_%d%d) can use; replay it on "
                     "such a GPU, or give --module",
                     capsule->header->major, capsule->header->minor, capsule->strings + capsule->header->device_name,
                     major, minor);
}

static bool load_module(struct launch *launch, const struct replay_options *options, const struct buffer *image,
                        struct error *error)
{
    const struct capsule_header *header = launch->capsule->header;
    int major = 0, minor = 0;
    CUDA_TRY(cuDeviceGetAttribute, &major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, options->device);
    CUDA_TRY(cuDeviceGetAttribute, &minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, options->device);
    if (!options->module && header->image_kind == CAPSULE_CUBIN && (uint32_t)major != header->major)
        return refuse_architecture(launch->capsule, major, minor, error);

    char log[600] = "";
    CUjit_option names[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    void *values[] = {log, (void *)(sizeof log - 1)};
    CUresult status = CUDA_TRY(cuModuleLoadDataEx, &launch->module, buffer_text(image), 2, names, values);
    const char *name = options->kernel ? options->kernel : launch->capsule->kernel;
    /* Under lazy loading, only the look-up finds that there is no code for this GPU. */
    if (!status)
        status = CUDA_TRY(cuModuleGetFunction, &launch->function, launch->module, name);
    if (!status)
        return true;
    const char *source = options->module ? options->module : capsule_image_file(header->image_kind);
    if (status == CUDA_ERROR_NOT_FOUND)
        return error_set(error, "%s has no kernel %.600s; --kernel takes another mangled name", source, name);
    if (!options->module && ((uint32_t)major != header->major || (uint32_t)minor != header->minor) &&
        (status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_INVALID_PTX))
        return refuse_architecture(launch->capsule, major, minor, error);
    return error_set(error, "the driver cannot load %s (%zu bytes; captured with a driver for CUDA %u.%u): %s %s",
                     source, image->length, header->driver_version / 1000, header->driver_version % 1000 / 10,
                     replay_driver_error(status), log);
}

/* A kernel that takes more or larger parameters would be given bytes that were never captured. */
static bool check_layout(const struct launch *launch, struct error *error)
{
    const struct capsule *capsule = launch->capsule;
    uint32_t count = capsule->header->parameter_count;
    for (uint32_t i = 0; capsule->header->flags & CAPSULE_HAS_LAYOUT && i <= count; i++) {
        size_t offset = 0, size = 0;
        CUresult status = CUDA_TRY(cuFuncGetParamInfo, launch->function, i, &offset, &size);
        if (status && status != CUDA_ERROR_INVALID_VALUE)
            return true;
        uint32_t captured = i < count ? capsule->parameters[i].size : 0;
        if ((status ? 0 : size) != captured)
            return error_set(error,
                             "parameter %u of this kernel has %zu bytes, and the captured one has %u; keep the "
                             "parameters as they were",
                             i, status ? 0 : size, captured);
    }
    return true;
}

/* A refusal here shows as a refusal of the launch, if it matters. */
static void set_function_attributes(const struct launch *launch, bool same_kernel)
{
    static const CUfunction_attribute settable[] = {CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED,
                                                    CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                                    CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE,
                                                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                                    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH,
                                                    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT,
                                                    CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH};
    int now = 0;
    for (size_t i = 0; i < COUNT_OF(settable); i++) {
        int captured = launch->capsule->header->function_attributes[settable[i]];
        bool is_cluster = settable[i] >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
                          settable[i] <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH;
        if (captured >= 0 && (same_kernel || !is_cluster) &&
            !CUDA_TRY(cuFuncGetAttribute, &now, settable[i], launch->function) && now != captured)
            CUDA_TRY(cuFuncSetAttribute, launch->function, settable[i], captured);
    }
    CUfunction_attribute limit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
    if (!CUDA_TRY(cuFuncGetAttribute, &now, limit, launch->function) && (unsigned)now < launch->config.sharedMemBytes)
        CUDA_TRY(cuFuncSetAttribute, launch->function, limit, (int)launch->config.sharedMemBytes);
}

/* The others hold handles or addresses of the program, or let the kernel overlap the work before it. */
static bool is_replayed(uint32_t id)
{
    switch (id) {
    case CU_LAUNCH_ATTRIBUTE_COOPERATIVE:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE:
    case CU_LAUNCH_ATTRIBUTE_PRIORITY:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN_MAP:
    case CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_CLUSTER_DIMENSION:
    case CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
        return true;
    default:
        return false;
    }
}

static void configure(struct launch *launch, const struct replay_options *options, struct replay_result *result)
{
    const struct capsule *capsule = launch->capsule;
    const struct capsule_header *header = capsule->header;
    const uint32_t *grid = memcpy(result->grid, options->grid[0] ? options->grid : header->grid, sizeof header->grid);
    const uint32_t *block =
        memcpy(result->block, options->block[0] ? options->block : header->block, sizeof header->block);
    result->shared = options->has_shared ? options->shared : header->shared;
    launch->config = (CUlaunchConfig){grid[0],  grid[1],        grid[2], block[0],           block[1],
                                      block[2], result->shared, NULL,    launch->attributes, 0};
    for (uint32_t i = 0; i < header->attribute_count; i++) {
        if (is_replayed(capsule->attributes[i].id))
            memcpy(&launch->attributes[launch->config.numAttrs++], &capsule->attributes[i], sizeof *launch->attributes);
        else if (capsule->attributes[i].id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW)
            VECTOR_PUSH(result->notes, memory_string("the launch's L2 access policy is not replayed"));
    }
    memcpy(launch->arguments, capsule->arguments, header->argument_size);
    for (uint32_t i = 0; i < header->parameter_count; i++)
        launch->parameters[i] = launch->arguments + capsule->parameters[i].offset;
}

bool launch_prepare(struct launch *launch, const struct capsule *capsule, const struct replay_options *options,
                    struct replay_result *result, struct error *error)
{
    struct buffer image = {0};
    launch->capsule = capsule;
    bool loaded = read_image(capsule, options->module, &image, error) && load_module(launch, options, &image, error);
    buffer_free(&image);
    if (!loaded || !check_layout(launch, error))
        return false;
    configure(launch, options, result);
    set_function_attributes(launch, !options->module && !options->kernel);
    if (CUDA_TRY(cuFuncGetAttribute, &result->registers, CU_FUNC_ATTRIBUTE_NUM_REGS, launch->function))
        result->registers = -1;
    return true;
}

bool launch_submit(struct launch *launch, struct error *error)
{
    const CUlaunchConfig *config = &launch->config;
    size_t size = launch->capsule->header->argument_size;
    void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, launch->arguments, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
                     CU_LAUNCH_PARAM_END};
    bool packed = launch->capsule->header->flags & CAPSULE_PACKED;
    CUresult status =
        CUDA_TRY(cuLaunchKernelEx, config, launch->function, packed ? NULL : launch->parameters, packed ? extra : NULL);
    return !status ||
           error_set(error,
                     "the driver refuses the launch (grid %u,%u,%u, block %u,%u,%u, %u bytes of shared "
                     "memory, %u attributes, %zu bytes of arguments): %s",
                     config->gridDimX, config->gridDimY, config->gridDimZ, config->blockDimX, config->blockDimY,
                     config->blockDimZ, config->sharedMemBytes, config->numAttrs, size, replay_driver_error(status));
}
