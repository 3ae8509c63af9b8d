#include "preload/capsule/draft.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "collector/base/state.h"
#include "collector/launch/arguments.h"
#include "preload/capsule/allocations.h"
#include "preload/capsule/calls.h"
#include "preload/capsule/choice.h"

_Static_assert(sizeof(struct capsule_attribute) == sizeof(CUlaunchAttribute), "saved as it is");

bool draft_fail(struct capsule *capsule, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(capsule->failure, sizeof capsule->failure, format, arguments);
    va_end(arguments);
    return false;
}

CUresult draft_read(struct capsule *capsule, uint64_t address, size_t size)
{
    CUresult status = CAPSULE_CALL(cuMemcpyAsync, (uintptr_t)capsule->block, address, size, capsule->call.stream);
    if (status)
        return status;
    return CAPSULE_CALL(cuStreamSynchronize, capsule->call.stream);
}

static bool add_string(struct capsule *capsule, const char *text, uint32_t *offset)
{
    size_t size = strlen(text) + 1;
    char *longer = realloc(capsule->strings, capsule->header.string_size + size);
    if (!longer)
        return draft_fail(capsule, "out of memory");
    capsule->strings = longer;
    *offset = capsule->header.string_size;
    memcpy(longer + *offset, text, size);
    capsule->header.string_size += (uint32_t)size;
    return true;
}

static void ask_layout(struct capsule *capsule, CUfunction function, bool is_kernel)
{
    uint32_t end = 0;
    for (uint32_t i = 0; i < CAPSULE_MAX_PARAMETERS; i++) {
        size_t offset = 0, size = 0;
        CUresult status;
        if (is_kernel)
            status = DRIVER(cuKernelGetParamInfo, (CUkernel)function, i, &offset, &size);
        else
            status = DRIVER(cuFuncGetParamInfo, function, i, &offset, &size);
        if (status == CUDA_ERROR_INVALID_VALUE) {
            capsule->header.flags |= CAPSULE_HAS_LAYOUT;
            capsule->header.parameter_count = i;
            capsule->header.argument_size = end;
        }
        if (status || offset + size > CAPSULE_MAX_ARGUMENT_BYTES)
            return;
        capsule->parameters[i] = (struct capsule_parameter){(uint32_t)offset, (uint32_t)size};
        end = offset + size > end ? (uint32_t)(offset + size) : end;
    }
}

static bool copy_arguments(struct capsule *capsule)
{
    struct capsule_header *header = &capsule->header;
    size_t size = 0;
    const char *buffer = capsule->call.parameters ? NULL : arguments_find_buffer(capsule->call.extra, &size);
    if (buffer && size <= CAPSULE_MAX_ARGUMENT_BYTES) {
        memcpy(capsule->arguments, buffer, size);
        header->flags |= CAPSULE_PACKED;
        header->argument_size = size > header->argument_size ? (uint32_t)size : header->argument_size;
        return true;
    }
    if (!(header->flags & CAPSULE_HAS_LAYOUT))
        return draft_fail(capsule, "the driver does not tell the sizes of its parameters");
    for (uint32_t i = 0; i < header->parameter_count; i++) {
        if (!capsule->call.parameters || !capsule->call.parameters[i])
            return draft_fail(capsule, "the launch lacks argument %u", i);
        memcpy(capsule->arguments + capsule->parameters[i].offset, capsule->call.parameters[i],
               capsule->parameters[i].size);
    }
    return true;
}

static void ask_attributes(struct capsule *capsule, CUfunction function, bool is_kernel)
{
    /* This loads the code now, so that loading is no part of the launch's time. */
    CUfunction loaded = NULL;
    if (is_kernel && !capsule->in_graph && !CAPSULE_CALL(cuKernelGetFunction, &loaded, (CUkernel)function)) {
        function = loaded;
        is_kernel = false;
    }
    for (int which = 0; which < CAPSULE_FUNCTION_ATTRIBUTES; which++) {
        int *value = &capsule->header.function_attributes[which];
        CUresult status;
        if (is_kernel)
            status = DRIVER(cuKernelGetAttribute, value, which, (CUkernel)function, capsule->device);
        else
            status = DRIVER(cuFuncGetAttribute, value, which, function);
        if (status)
            *value = -1;
    }
}

static bool describe_device(struct capsule *capsule)
{
    struct capsule_header *header = &capsule->header;
    char name[256] = "";
    DRIVER(cuDeviceGetName, name, sizeof name - 1, capsule->device);
    DRIVER(cuDeviceGetAttribute, (int *)&header->major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capsule->device);
    DRIVER(cuDeviceGetAttribute, (int *)&header->minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capsule->device);
    DRIVER(cuDriverGetVersion, (int *)&header->driver_version);
    return add_string(capsule, name, &header->device_name);
}

bool draft_describe(struct capsule *capsule, const char *name)
{
    const CUlaunchConfig *config = capsule->call.config;
    struct capsule_header *header = &capsule->header;
    *header = (struct capsule_header){.version = CAPSULE_VERSION,
                                      .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                                      .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                                      .shared = config->sharedMemBytes,
                                      .attribute_count = config->attrs ? config->numAttrs : 0};
    memcpy(header->magic, CAPSULE_MAGIC, sizeof header->magic);
    if (header->attribute_count > CAPSULE_MAX_ATTRIBUTES)
        return draft_fail(capsule, "the launch has more than %d attributes", CAPSULE_MAX_ATTRIBUTES);
    if (config->attrs)
        memcpy(capsule->attributes, config->attrs, header->attribute_count * sizeof *config->attrs);
    bool is_kernel = choice_is_kernel(capsule->call.function);
    ask_attributes(capsule, capsule->call.function, is_kernel);
    ask_layout(capsule, capsule->call.function, is_kernel);
    return add_string(capsule, name, &header->kernel_name) && describe_device(capsule) && copy_arguments(capsule);
}

static bool add_region(struct capsule *capsule, struct capsule_region region)
{
    if (capsule->header.region_count == CAPSULE_MAX_REGIONS)
        return draft_fail(capsule, "it would hold more than %d allocations", CAPSULE_MAX_REGIONS);
    capsule->regions[capsule->header.region_count++] = region;
    return true;
}

bool draft_find_globals(struct capsule *capsule, const struct code *code)
{
    for (size_t i = 0; i < code->variable_count; i++) {
        CUdeviceptr address = 0;
        size_t size = 0;
        CUresult status;
        if (code->is_library)
            status = CAPSULE_CALL(cuLibraryGetGlobal, &address, &size, code->handle, code->variables[i]);
        else
            status = CAPSULE_CALL(cuModuleGetGlobal_v2, &address, &size, code->handle, code->variables[i]);
        if (status)
            continue;
        struct capsule_region region = {.address = address, .size = size, .kind = CAPSULE_GLOBAL};
        if (address && size && !(add_string(capsule, code->variables[i], &region.name) && add_region(capsule, region)))
            return false;
    }
    return true;
}

static bool is_saved(const struct capsule *capsule, uint64_t pointer)
{
    for (uint32_t i = 0; i < capsule->header.region_count; i++)
        if (pointer - capsule->regions[i].address < capsule->regions[i].size)
            return true;
    return false;
}

/* The padding of a struct may hold a stale pointer, to memory that this device cannot read. */
static bool can_read(struct capsule *capsule, const struct capsule_region *region)
{
    return capsule->in_graph || draft_read(capsule, region->address, 1) == CUDA_SUCCESS;
}

static bool add_all_allocations(struct capsule *capsule)
{
    struct capsule_region region;
    capsule->header.flags |= CAPSULE_ALL_MEMORY;
    for (uint64_t address = allocations_next(1); address; address = allocations_next(address + 1)) {
        if (!allocations_find(address, capsule->device, &region) || region.kind == CAPSULE_PEER)
            continue;
        if (can_read(capsule, &region) && !add_region(capsule, region))
            return false;
        address = region.address + region.size - 1;
    }
    return true;
}

static int by_place(const void *a, const void *b)
{
    const struct capsule_region *first = a, *second = b;
    if ((first->kind == CAPSULE_GLOBAL) != (second->kind == CAPSULE_GLOBAL))
        return first->kind == CAPSULE_GLOBAL ? -1 : 1;
    return (first->address > second->address) - (first->address < second->address);
}

bool draft_find_memory(struct capsule *capsule)
{
    if (state_settings()->capture_memory == CAPTURE_ALL && !add_all_allocations(capsule))
        return false;
    /* Pointers are aligned in the argument bytes, inside structs and tensor maps too. */
    for (uint32_t at = 0; at + 8 <= capsule->header.argument_size; at += 8) {
        uint64_t word = 0;
        struct capsule_region region;
        memcpy(&word, capsule->arguments + at, 8);
        if (word && allocations_is_texture(word))
            capsule->header.flags |= CAPSULE_TEXTURE;
        if (!is_saved(capsule, word) && allocations_find(word, capsule->device, &region) &&
            can_read(capsule, &region) && !add_region(capsule, region))
            return false;
    }
    qsort(capsule->regions, capsule->header.region_count, sizeof *capsule->regions, by_place);
    return true;
}
