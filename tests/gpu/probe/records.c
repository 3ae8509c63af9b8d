/* When records come, and whether they can be joined to their calls. */
#include <pthread.h>
#include <unistd.h>

#include "tests/gpu/probe/probe.h"

static void copies(void)
{
    char *pageable = calloc(64, 1 << 20), *pinned = NULL;
    CHECK(cuMemHostAlloc((void **)&pinned, 1 << 20, 0));
    CHECK(cuMemcpyHtoD(memory, pageable, 64 << 20));
    probe_collect("pageable_to_device");
    CHECK(cuMemcpyDtoHAsync(pageable, memory, 64 << 20, stream));
    probe_collect("device_to_pageable");
    CHECK(cuMemcpyAsync(memory, (CUdeviceptr)pinned, 8, stream));
    probe_collect("unified");
    CHECK(cuMemcpyAsync((CUdeviceptr)pageable, (CUdeviceptr)pinned, 8, stream));
    probe_collect("host_to_host");
    CHECK(cuMemcpyDtoDAsync(memory, memory + 4096, 0, stream));
    probe_collect("empty_copy");
    CUDA_MEMCPY2D plane = {.srcMemoryType = CU_MEMORYTYPE_DEVICE,
                           .srcDevice = memory,
                           .srcPitch = 1024,
                           .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                           .dstDevice = memory + (1 << 20),
                           .dstPitch = 512,
                           .WidthInBytes = 100,
                           .Height = 10};
    CHECK(cuMemcpy2DAsync(&plane, stream));
    probe_collect("copy_2d");
    CHECK(cuMemsetD32Async(memory, 1, 1000, stream));
    probe_collect("memset_32");
    CUdeviceptr to[] = {memory, memory + 8192, memory + 16384};
    CUdeviceptr from[] = {(CUdeviceptr)pinned, (CUdeviceptr)pinned + 8192, memory + (1 << 20)};
    size_t sizes[] = {100, 200, 400}, first = 0;
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    CHECK(cuMemcpyBatchAsync(to, from, sizes, 3, &attributes, &first, 1, stream));
    probe_collect("batch_of_3");
    free(pageable);
}

void probe_join(char **words)
{
    (void)words;
    probe_callbacks();
    probe_activity(true);
    probe_open();
    probe_collect("set_up");
    long before = buffers_requested;
    probe_launch(1, 0);
    printf("buffers_requested_by_launch: %ld after %ld\n", buffers_requested - before, before);
    probe_collect("kernel");
    unsigned long long stream_id = 0;
    CHECK(cuStreamGetId(stream, &stream_id));
    printf("stream_ids: driver %llu record %u\n", stream_id, seen[0].stream);
    copies();
    probe_kinds(false);
    probe_launch(2, 0);
    probe_collect("kinds_off");
    probe_kinds(true);
    probe_launch(3, 0);
    probe_collect("kinds_on_again");
}

void probe_handles(char **words)
{
    (void)words;
    CUlibrary library;
    CUkernel kernel;
    const char *name = NULL;
    size_t offset = 0, size = 0;
    int registers = 0;
    probe_open();
    CHECK(cuLibraryLoadData(&library, spin_ptx, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cuLibraryGetKernel(&kernel, library, "spin"));
    printf("cuFuncGetName_of_kernel: %d\n", cuFuncGetName(&name, (CUfunction)kernel));
    printf("cuKernelGetName_of_function: %d\n", cuKernelGetName(&name, (CUkernel)spin));
    printf("cuFuncGetParamInfo_of_kernel: %d\n", cuFuncGetParamInfo((CUfunction)kernel, 0, &offset, &size));
    printf("cuKernelGetParamInfo_of_kernel: %d\n", cuKernelGetParamInfo(kernel, 0, &offset, &size));
    printf("cuFuncGetParamInfo_past_the_end: %d\n", cuFuncGetParamInfo(spin, 1, &offset, &size));
    printf("cuFuncGetAttribute_of_kernel: %d\n",
           cuFuncGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, (CUfunction)kernel));
    printf("cuKernelGetAttribute_of_kernel: %d\n",
           cuKernelGetAttribute(&registers, CU_FUNC_ATTRIBUTE_NUM_REGS, kernel, 0));
    CUpointer_attribute wanted = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned type = 99;
    void *results[] = {&type};
    int status = cuPointerGetAttributes(1, &wanted, results, (CUdeviceptr)&type);
    printf("pageable_pointer: status %d type %u\n", status, type);
}

static void *flush_elsewhere(void *status)
{
    *(int *)status = cuptiActivityFlushAll(0);
    return NULL;
}

static void flush_from_thread(const char *label)
{
    pthread_t thread;
    int status = 0;
    double start = probe_seconds();
    CHECK(pthread_create(&thread, NULL, flush_elsewhere, &status));
    pthread_join(thread, NULL);
    printf("%s: status %d records %ld in %.2f ms\n", label, status, records, (probe_seconds() - start) * 1e3);
    records = 0;
}

void probe_flush(char **words)
{
    (void)words;
    CUgraph graph;
    probe_callbacks();
    probe_activity(true);
    probe_open();
    probe_collect("set_up");
    for (int i = 0; i < 10; i++)
        probe_launch(1, 0);
    usleep(100000);
    flush_from_thread("10_finished_but_not_waited_for");
    for (int i = 0; i < 10; i++)
        probe_launch(1, 0);
    usleep(100000);
    CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    probe_launch(1, 0);
    flush_from_thread("10_finished_during_a_global_capture");
    printf("capture_after_flush: %d\n", cuStreamEndCapture(stream, &graph));
    for (int i = 0; i < 10; i++)
        probe_launch(1, 0);
    probe_launch(1, 500000000);
    usleep(100000);
    flush_from_thread("10_finished_and_1_running");
    double start = probe_seconds();
    CHECK(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
    printf("forced: records %ld untimed %ld in %.2f ms\n", records, zero_times, (probe_seconds() - start) * 1e3);
    records = 0;
    probe_collect("after_forced");
    for (int i = 0; i < 3000; i++)
        probe_launch(1, 100000);
    flush_from_thread("3000_saturating");
    CHECK(cuCtxSynchronize());
    flush_from_thread("their_rest");
    flush_from_thread("nothing");
    for (int i = 0; i < 10; i++)
        probe_launch(1, 1000000);
    CHECK(cuDevicePrimaryCtxReset(0));
    flush_from_thread("10_before_a_context_reset");
}

static void report_slot(const char *slot)
{
    printf("%s: driver %d", slot, cuStreamQuery(stream));
    printf(" flush %d", cuptiActivityFlushAll(0));
    printf(" records %ld\n", records);
}

static void after_set_up(void)
{
    report_slot("atexit_after_cupti_set_up");
}

static bool exit_probed;

__attribute__((destructor)) static void in_destructor(void)
{
    if (exit_probed)
        printf("destructor: driver %d\n", cuStreamQuery(stream));
}

void probe_exit(char **words)
{
    (void)words;
    probe_callbacks();
    probe_activity(true);
    CHECK(atexit(after_set_up));
    probe_open();
    for (int i = 0; i < 10; i++)
        probe_launch(1, 0);
    CHECK(cuCtxSynchronize());
    exit_probed = true;
}
