#include "collector/launch/tensor_maps.h"

#include <pthread.h>

#include "common/hash.h"

#define MAX_RANK 5
#define SETS 1024
#define WAYS 4

/* For small tensors CUTLASS and Triton clear this bit of the second word, to work around a fault of some drivers. */
#define CLEARED_BIT (1ULL << 21)

struct tensor {
    uint64_t key;
    int64_t sizes[MAX_RANK], strides[MAX_RANK];
    uint8_t rank, dtype;
    bool has_strides;
};

_Atomic bool tensor_maps_exist;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct set {
    struct tensor tensors[WAYS];
    unsigned turn;
} sets[SETS];

/* Never 0. */
static uint64_t key_of(const void *bytes)
{
    uint64_t words[TENSOR_MAP_SIZE / 8];
    memcpy(words, bytes, sizeof words);
    words[1] &= ~CLEARED_BIT;
    return hash_words_apart(0, words, sizeof words) | 1ULL << 63;
}

/* Under the lock. */
static struct tensor *find(uint64_t key)
{
    struct tensor *tensors = sets[key % SETS].tensors;
    for (int way = 0; way < WAYS; way++) {
        if (tensors[way].key == key)
            return &tensors[way];
    }
    return NULL;
}

static void keep(const struct tensor *tensor)
{
    struct set *set = &sets[tensor->key % SETS];
    pthread_mutex_lock(&lock);
    struct tensor *slot = find(tensor->key);
    if (!slot)
        slot = &set->tensors[set->turn++ % WAYS];
    *slot = *tensor;
    pthread_mutex_unlock(&lock);
    atomic_store_explicit(&tensor_maps_exist, true, memory_order_relaxed);
}

static bool recall(const void *bytes, struct tensor *tensor)
{
    uint64_t key = key_of(bytes);
    pthread_mutex_lock(&lock);
    const struct tensor *kept = find(key);
    if (kept)
        *tensor = *kept;
    pthread_mutex_unlock(&lock);
    return kept;
}

void tensor_maps_note(const CUtensorMap *map, CUtensorMapDataType type, uint32_t rank, const cuuint64_t *sizes,
                      const cuuint64_t *strides)
{
    /* The later types pack 4 or 6 bits, and have no strides in elements. */
    static const struct {
        uint8_t dtype, log_bytes;
    } TYPES[] = {[CU_TENSOR_MAP_DATA_TYPE_UINT8] = {DTYPE_UINT8, 0},
                 [CU_TENSOR_MAP_DATA_TYPE_UINT16] = {DTYPE_UINT16, 1},
                 [CU_TENSOR_MAP_DATA_TYPE_UINT32] = {DTYPE_UINT32, 2},
                 [CU_TENSOR_MAP_DATA_TYPE_INT32] = {DTYPE_INT32, 2},
                 [CU_TENSOR_MAP_DATA_TYPE_UINT64] = {DTYPE_UINT64, 3},
                 [CU_TENSOR_MAP_DATA_TYPE_INT64] = {DTYPE_INT64, 3},
                 [CU_TENSOR_MAP_DATA_TYPE_FLOAT16] = {DTYPE_FLOAT16, 1},
                 [CU_TENSOR_MAP_DATA_TYPE_FLOAT32] = {DTYPE_FLOAT32, 2},
                 [CU_TENSOR_MAP_DATA_TYPE_FLOAT64] = {DTYPE_FLOAT64, 3},
                 [CU_TENSOR_MAP_DATA_TYPE_BFLOAT16] = {DTYPE_BFLOAT16, 1},
                 [CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ] = {DTYPE_FLOAT32, 2},
                 [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32] = {DTYPE_FLOAT32, 2},
                 [CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ] = {DTYPE_FLOAT32, 2}};
    if (!map || !rank || rank > MAX_RANK || !sizes || (rank > 1 && !strides))
        return;
    struct tensor tensor = {key_of(map), .rank = (uint8_t)rank,
                            .has_strides = (size_t)type < sizeof TYPES / sizeof *TYPES};
    tensor.dtype = tensor.has_strides ? TYPES[type].dtype : DTYPE_UNKNOWN;
    /* The driver takes the innermost size first, and no stride for it. */
    for (uint32_t i = 0; i < rank; i++) {
        tensor.sizes[rank - 1 - i] = (int64_t)sizes[i];
        tensor.strides[rank - 1 - i] = i && tensor.has_strides ? (int64_t)(strides[i - 1] >> TYPES[type].log_bytes) : 1;
    }
    keep(&tensor);
}

void tensor_maps_note_moved(const CUtensorMap *map, const CUtensorMap *before)
{
    struct tensor tensor;
    if (!recall(before, &tensor))
        return;
    tensor.key = key_of(map);
    keep(&tensor);
}

bool tensor_maps_write(struct values *values, const void *bytes)
{
    struct tensor tensor;
    if (!recall(bytes, &tensor))
        return false;
    values_tensor(values, tensor.dtype, VALUE_ON_GPU, 0, tensor.rank, tensor.sizes,
                  tensor.has_strides ? tensor.strides : NULL);
    return true;
}
