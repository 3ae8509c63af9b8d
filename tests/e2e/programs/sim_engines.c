/* Checks the parts of the simulated GPU that are there for inference engines. */
#include "tests/e2e/programs/sim_scenarios.h"

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <nvml.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void nvml_refusals(void)
{
    unsigned count;
    nvmlDevice_t device, peer;
    char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
    EXPECT(NVML_ERROR_UNINITIALIZED, nvmlDeviceGetCount(&count));
    OK(nvmlInit());
    OK(nvmlInit());
    OK(nvmlShutdown());
    EXPECT(NVML_ERROR_INVALID_ARGUMENT, nvmlDeviceGetCount(NULL));
    EXPECT(NVML_ERROR_INVALID_ARGUMENT, nvmlDeviceGetHandleByIndex(2, &device));
    EXPECT(NVML_ERROR_NOT_FOUND, nvmlDeviceGetHandleByUUID("GPU-0", &device));
    EXPECT(NVML_ERROR_NOT_FOUND, nvmlDeviceGetHandleByPciBusId("0000:01:00.0", &device));
    EXPECT(NVML_ERROR_INVALID_ARGUMENT, nvmlDeviceGetName((nvmlDevice_t)text, text, sizeof text));
    OK(nvmlDeviceGetHandleByIndex(0, &device));
    OK(nvmlDeviceGetHandleByIndex(1, &peer));
    EXPECT(NVML_ERROR_INSUFFICIENT_SIZE, nvmlDeviceGetUUID(device, text, 40));
    nvmlGpuP2PStatus_t status;
    EXPECT(NVML_ERROR_INVALID_ARGUMENT, nvmlDeviceGetP2PStatus(device, NULL, NVML_P2P_CAPS_INDEX_NVLINK, &status));
    OK(nvmlDeviceGetP2PStatus(device, peer, NVML_P2P_CAPS_INDEX_NVLINK, &status));
    EXPECT(NVML_P2P_STATUS_OK, status);
    OK(nvmlShutdown());
    EXPECT(NVML_ERROR_UNINITIALIZED, nvmlDeviceGetName(device, text, sizeof text));
    EXPECT(CUDA_ERROR_NOT_INITIALIZED, cuDeviceGet(&(CUdevice){0}, 0));
}

/* Prints how many devices NVML has, and its index for the driver's first. */
static void nvml_agrees(void)
{
    OK(nvmlInit());
    OK(cuInit(0));
    nvmlDevice_t device, by_uuid;
    char ours[NVML_DEVICE_NAME_V2_BUFFER_SIZE], drivers[NVML_DEVICE_NAME_V2_BUFFER_SIZE];
    OK(cuDeviceGetPCIBusId(drivers, sizeof drivers, 0));
    OK(nvmlDeviceGetHandleByPciBusId(drivers, &device));
    OK(nvmlDeviceGetName(device, ours, sizeof ours));
    OK(cuDeviceGetName(drivers, sizeof drivers, 0));
    OK(strcmp(ours, drivers));

    CUuuid uuid;
    OK(cuDeviceGetUuid(&uuid, 0));
    OK(nvmlDeviceGetUUID(device, ours, sizeof ours));
    EXPECT((unsigned char)uuid.bytes[15], strtol(ours + strlen(ours) - 2, NULL, 16));
    OK(nvmlDeviceGetHandleByUUID(ours, &by_uuid));
    HOLDS(by_uuid == device);

    nvmlMemory_t memory;
    size_t bytes;
    OK(nvmlDeviceGetMemoryInfo(device, &memory));
    OK(cuDeviceTotalMem(&bytes, 0));
    EXPECT(bytes, memory.total);

    int major, minor;
    unsigned count, index;
    OK(nvmlDeviceGetCudaComputeCapability(device, &major, &minor));
    OK(nvmlDeviceGetCount(&count));
    OK(nvmlDeviceGetIndex(device, &index));
    printf("%u of %u, capability %d.%d\n", index, count, major, minor);
}

static void import_memory(int pipe_end)
{
    cudaIpcMemHandle_t handle;
    EXPECT(sizeof handle, read(pipe_end, &handle, sizeof handle));
    size_t free_before, free_after, total;
    void *first, *second;
    OK(cudaMemGetInfo(&free_before, &total));
    EXPECT(cudaErrorInvalidValue, cudaIpcOpenMemHandle(&first, handle, 0));
    OK(cudaIpcOpenMemHandle(&first, handle, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle(&second, handle, cudaIpcMemLazyEnablePeerAccess));
    HOLDS(first == second);
    OK(cudaMemGetInfo(&free_after, &total));
    EXPECT(free_before, free_after);
    EXPECT(cudaErrorInvalidValue, cudaFree(first));
    OK(cudaIpcCloseMemHandle(first));
    OK(cudaMemset(first, 1, 4096));
    EXPECT(cudaErrorInvalidValue, cudaMemset(first, 1, 4097));
    OK(cudaIpcCloseMemHandle(first));
    EXPECT(cudaErrorInvalidValue, cudaMemset(first, 1, 1));
    EXPECT(cudaErrorInvalidValue, cudaIpcCloseMemHandle(first));
}

static void shared_memory(void)
{
    int ends[2], status;
    OK(pipe(ends));
    if (fork() == 0) {
        close(ends[1]);
        import_memory(ends[0]);
        return;
    }
    open_device();
    CUipcMemHandle handle = {0};
    CUdeviceptr opened;
    EXPECT(CUDA_ERROR_INVALID_HANDLE, cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT(CUDA_ERROR_INVALID_VALUE, cuIpcGetMemHandle(&handle, (uintptr_t)&handle));
    OK(cuIpcGetMemHandle(&handle, data));
    EXPECT(CUDA_ERROR_INVALID_CONTEXT, cuIpcOpenMemHandle(&opened, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
    EXPECT(sizeof handle, write(ends[1], &handle, sizeof handle));
    HOLDS(wait(&status) > 0);
    OK(status);
}

static unsigned char byte_at(CUdeviceptr address)
{
    return *(unsigned char *)simgpu_memory(address);
}

static void large_memset(void)
{
    enum { SMALL = 4 << 20, LARGE = 1 << 30 };
    open_device();
    OK(cuMemAlloc(&data, LARGE));
    OK(cuMemsetD8(data, 7, SMALL));
    OK(cuMemsetD8(data + 3, 0, SMALL - 6));
    for (size_t at = 0; at < SMALL; at++)
        if (at < 8192 || at % 4096 == 0 || at > SMALL - 8192)
            EXPECT(at < 3 || at >= SMALL - 3 ? 7 : 0, byte_at(data + at));
    struct rusage before, after;
    OK(getrusage(RUSAGE_SELF, &before));
    OK(cuMemsetD8(data, 0, LARGE));
    OK(getrusage(RUSAGE_SELF, &after));
    HOLDS(after.ru_maxrss - before.ru_maxrss < LARGE / 1024 / 10);
}

static void questions(void)
{
    open_device();
    int clusters, part;
    CUlaunchAttribute size = {.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 2, 1}};
    CUlaunchConfig config = {4, 4, 1, 1024, 1, 1, .attrs = &size};
    EXPECT(CUDA_ERROR_INVALID_CLUSTER_SIZE, cuOccupancyMaxActiveClusters(&clusters, plain, &config));
    config.numAttrs = 1;
    OK(cuOccupancyMaxActiveClusters(&clusters, plain, &config));
    EXPECT(2 * 132 / 4, clusters);
    OK(cublasLtGetProperty(MAJOR_VERSION, &part));
    EXPECT(cublasLtGetVersion() / 10000, part);
    EXPECT(CUBLAS_STATUS_INVALID_VALUE, cublasLtGetProperty(PATCH_LEVEL + 1, &part));
}

/* As CuTe DSL loads its kernels. */
static void runtime_library(void)
{
    enum { SHARED_BYTES = 100000 };
    cudaLibrary_t library;
    cudaKernel_t kernel;
    OK(cudaLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    EXPECT(cudaErrorSymbolNotFound, cudaLibraryGetKernel(&kernel, library, "missing"));
    OK(cudaLibraryGetKernel(&kernel, library, "plain"));
    cudaLaunchAttribute size = {.id = cudaLaunchAttributeClusterDimension, .val.clusterDim = {2, 1, 1}};
    cudaLaunchConfig_t config = {{2, 1, 1}, {32, 1, 1}, SHARED_BYTES, .attrs = &size, .numAttrs = 1};
    EXPECT(cudaErrorInvalidValue, cudaLaunchKernelExC(&config, kernel, NULL));
    OK(cudaKernelSetAttributeForDevice(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, SHARED_BYTES, 0));
    OK(cudaLaunchKernelExC(&config, kernel, NULL));
    int clusters;
    OK(cudaOccupancyMaxActiveClusters(&clusters, kernel, &config));
    EXPECT(2 * 132 / 2, clusters);
    OK(cudaLibraryUnload(library));
    EXPECT(cudaErrorInvalidResourceHandle, cudaLaunchKernelExC(&config, kernel, NULL));
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"nvml_refusals", nvml_refusals},
                                                {"nvml_agrees", nvml_agrees},
                                                {"shared_memory", shared_memory},
                                                {"large_memset", large_memset},
                                                {"questions", questions},
                                                {"runtime_library", runtime_library},
                                                {NULL, NULL}};
    return run_scenario(scenarios, argc, argv);
}
