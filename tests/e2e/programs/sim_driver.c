/* Checks what the simulated driver accepts and refuses, outside graphs. */
#include "tests/e2e/programs/sim_scenarios.h"

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

static void refusals(void)
{
    CUdevice device;
    EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGet(&device, 0));
    OK(cuInit(0));
    EXPECT(CUDA_ERROR_INVALID_DEVICE, cuDeviceGet(&device, 2));
    EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuMemAlloc(&data, 8));
    open_device();
    CUfunction missing;
    EXPECT(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(&missing, module, "pla"));
    EXPECT(CUDA_ERROR_INVALID_VALUE, launch(stream, 0));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(plain, 1, 1, 1, 1024, 2, 1, 0, stream, NULL, NULL));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(plain, 1, 1, 1, 1, 1, 1, 65536, stream, NULL, NULL));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemcpyDtoD(data, data + 1, 4096));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemsetD32(data + 2, 0, 1));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemFree(data + 8));
    EXPECT(CUDA_ERROR_OUT_OF_MEMORY, cuMemAlloc(&data, (size_t)1 << 40));
    EXPECT(CUDA_ERROR_NOT_SUPPORTED, cuGraphicsUnregisterResource(NULL));
    OK(cuStreamDestroy(stream));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, launch(stream, 1));
    OK(cuModuleUnload(module));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, launch(NULL, 1));
    simgpu_fault(CUDA_ERROR_ILLEGAL_ADDRESS);
    EXPECT(CUDA_ERROR_ILLEGAL_ADDRESS, cuCtxSynchronize());
}

static void functions(void)
{
    open_device();
    size_t offset, size;
    OK(cuFuncGetParamInfo(add, 2, &offset, &size));
    HOLDS(offset == 16 && size == 32);
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuFuncGetParamInfo(add, 3, &offset, &size));
    int value;
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_NUM_REGS, add));
    EXPECT(40, value);
    OK(cuFuncGetAttribute(&value, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, add));
    EXPECT(1024, value);
    OK(cuModuleGetGlobal(&data, &size, module, "counters"));
    EXPECT(16, size);

    CUlibrary library;
    CUkernel kernel;
    const char *name;
    OK(cuLibraryLoadData(&library, "any", NULL, NULL, 0, NULL, NULL, 0));
    OK(cuLibraryGetKernel(&kernel, library, "void f<1, 2>(int)"));
    OK(cuKernelGetName(&name, kernel));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuFuncGetName(&name, (CUfunction)kernel));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuKernelGetName(&name, (CUkernel)add));
    EXPECT(CUDA_ERROR_NOT_SUPPORTED, cuKernelGetParamInfo(kernel, 0, &offset, &size));
    simgpu_set_parameters("declared", 2, (size_t[]){4, 8});
    OK(cuLibraryGetKernel(&kernel, library, "declared"));
    OK(cuKernelGetParamInfo(kernel, 1, &offset, &size));
    HOLDS(offset == 8 && size == 8);
}

static void events(void)
{
    open_device();
    CUevent start, end, untimed;
    float milliseconds;
    OK(cuEventCreate(&start, 0));
    OK(cuEventCreate(&end, 0));
    OK(cuEventCreate(&untimed, CU_EVENT_DISABLE_TIMING));
    OK(cuEventQuery(start));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, end));
    OK(cuEventRecord(start, stream));
    simgpu_next_duration(20 * MILLISECOND);
    OK(launch(stream, 1));
    OK(cuEventRecord(end, NULL));
    OK(cuEventRecord(untimed, stream));
    OK(cuEventSynchronize(untimed));
    OK(cuEventElapsedTime(&milliseconds, start, end));
    HOLDS(milliseconds >= 20);
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventElapsedTime(&milliseconds, start, untimed));

    CUstream independent;
    OK(cuStreamCreate(&independent, CU_STREAM_NON_BLOCKING));
    launch_endless(stream);
    OK(cuEventRecord(end, stream));
    EXPECT(CUDA_ERROR_NOT_READY, cuEventElapsedTime(&milliseconds, start, end));
    EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(NULL));
    OK(cuStreamQuery(independent));
    OK(cuStreamWaitEvent(independent, end, 0));
    EXPECT(CUDA_ERROR_NOT_READY, cuStreamQuery(independent));

    OK(cuCtxCreate(&context, NULL, 0, 1));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuEventRecord(start, NULL));
    EXPECT(CUDA_ERROR_INVALID_HANDLE, launch(NULL, 1));
}

static void dead_event(void)
{
    open_device();
    CUevent event;
    OK(cuEventCreate(&event, 0));
    OK(cuDevicePrimaryCtxReset(0));
    cuEventQuery(event);
}

static void copies(void)
{
    open_device();
    char text[16] = "0123456789abcdef";
    char back[16] = {0};
    CUarray array;
    OK(cuArrayCreate(&array, &(CUDA_ARRAY_DESCRIPTOR){4, 4, CU_AD_FORMAT_UNSIGNED_INT8, 1}));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_HOST,
                                   .srcHost = text,
                                   .srcPitch = 4,
                                   .dstMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .dstArray = array,
                                   .WidthInBytes = 4,
                                   .Height = 4}));
    OK(cuMemcpy2D(&(CUDA_MEMCPY2D){.srcMemoryType = CU_MEMORYTYPE_ARRAY,
                                   .srcArray = array,
                                   .srcXInBytes = 1,
                                   .srcY = 2,
                                   .dstMemoryType = CU_MEMORYTYPE_DEVICE,
                                   .dstDevice = data,
                                   .dstPitch = 2,
                                   .WidthInBytes = 2,
                                   .Height = 2}));
    OK(cuMemsetD16(data + 4, 0x2d2b, 2));
    OK(cuMemcpyDtoH(back, data, 0));
    simgpu_next_duration(20 * MILLISECOND);
    OK(launch(stream, 1));
    OK(cuMemcpyDtoHAsync(back, data, 8, stream));
    OK(cuStreamQuery(stream)); /* a copy to pageable memory has waited */
    OK(strcmp(back, "9ade+-+-"));

    void *pinned;
    OK(cuMemHostAlloc(&pinned, 8, 0));
    launch_endless(stream);
    OK(cuMemcpyDtoHAsync(pinned, data, 8, stream));
}

static void batch(void)
{
    open_device();
    char text[300] = "batch";
    CUdeviceptr targets[] = {data, data + 100, data + 1024};
    CUdeviceptr sources[] = {(uintptr_t)text, (uintptr_t)text, data};
    CUmemcpyAttributes attributes = {.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    OK(cuMemcpyBatchAsync(targets, sources, (size_t[]){100, 200, 400}, 3, &attributes, &(size_t){0}, 1, stream));
    OK(strcmp(simgpu_memory(data + 1024), "batch"));
    OK(strcmp(simgpu_memory(data + 1124), "batch"));

    CUDA_MEMCPY3D_BATCH_OP box = {
        .src = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr = {.ptr = data + 1, .rowLength = 100}},
        .dst = {CU_MEMCPY_OPERAND_TYPE_POINTER, .op.ptr.ptr = data + 2048},
        .extent = {2, 2, 1},
        .srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM};
    OK(cuMemcpy3DBatchAsync(1, &box, 0, stream));
    OK(strcmp(simgpu_memory(data + 2048), "atat"));
}

static void virtual_memory(void)
{
    open_device();
    const size_t page = 2 << 20;
    CUmemAllocationProp properties = {.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                      .location = {CU_MEM_LOCATION_TYPE_DEVICE, 1}};
    CUdeviceptr base;
    OK(cuMemAddressReserve(&base, 2 * page, 0, 0, 0));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuMemsetD8(base, 1, 8));
    for (size_t i = 0; i < 2; i++) {
        CUmemGenericAllocationHandle handle;
        OK(cuMemCreate(&handle, page, &properties, 0));
        OK(cuMemMap(base + i * page, page, 0, handle, 0));
        OK(cuMemRelease(handle));
    }
    char back[8] = {0};
    OK(cuMemcpyHtoD(base + page - 3, "across", 6));
    OK(cuMemcpyDtoH(back, base + page, 3));
    OK(strcmp(back, "oss"));
    int device;
    OK(cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, base + page));
    EXPECT(1, device);
    unsigned type = 1;
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuPointerGetAttribute(&type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, (uintptr_t)back));
    OK(cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE}, &(void *){&type},
                              (uintptr_t)back));
    EXPECT(0, type);
    OK(cuMemUnmap(base, 2 * page));
    OK(cuMemAddressFree(base, 2 * page));
}

static void host_read(void)
{
    open_device();
    printf("%d\n", *(volatile int *)(uintptr_t)data);
}

static void expect_teardown(void)
{
    EXPECT(CUDA_ERROR_DEINITIALIZED, cuCtxSynchronize());
}

static void life(void)
{
    atexit(expect_teardown);
    open_device();
    pid_t child = fork();
    if (child == 0)
        _exit(launch(stream, 1));
    int status;
    waitpid(child, &status, 0);
    EXPECT(CUDA_ERROR_NOT_INITIALIZED, WEXITSTATUS(status));
}

static void killed(void)
{
    open_device();
    for (unsigned blocks = 1; blocks <= 3; blocks++)
        OK(launch(stream, blocks));
    raise(SIGKILL);
}

static void describe(void)
{
    int count = 0;
    CUresult result = cuInit(0);
    printf("init %d\n", result);
    cuDeviceGetCount(&count);
    for (int device = 0; device < count; device++) {
        char bus[16];
        OK(cuDeviceGetPCIBusId(bus, sizeof bus, device));
        puts(bus);
    }
}

static void reuse(void)
{
    open_device();
    CUstream first = stream;
    OK(cuStreamDestroy(stream));
    OK(cuStreamCreate(&stream, 0));
    puts(stream == first ? "reused" : "fresh");
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"refusals", refusals},
                                                {"functions", functions},
                                                {"events", events},
                                                {"dead_event", dead_event},
                                                {"copies", copies},
                                                {"batch", batch},
                                                {"virtual_memory", virtual_memory},
                                                {"host_read", host_read},
                                                {"life", life},
                                                {"killed", killed},
                                                {"describe", describe},
                                                {"reuse", reuse},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
