#include "report/read/cutlass.h"

#include "report/read/cutlass_name.h"

#define FIELDS 9
#define NOT_KNOWN (-1)

/* cutlass::gemm::GemmUniversalMode */
enum { MODE_BATCHED = 2, LAST_MODE = 3 };

struct problem {
    int64_t m, n, k, batch;
};

/* The struct's first 32-bit integers. */
static void read_fields(const struct profile_value *parameters, int64_t fields[FIELDS])
{
    size_t count = 0;
    for (uint32_t i = 0; i < parameters->count && parameters->items[i].kind == VALUE_RAW; i++) {
        const struct profile_value *item = &parameters->items[i];
        for (uint32_t half = 0; half < 2 && half < item->count / 4 && count < FIELDS; half++)
            fields[count++] = item->varies ? NOT_KNOWN : (int32_t)((uint64_t)item->integer >> 32 * half);
    }
    while (count < FIELDS)
        fields[count++] = NOT_KNOWN;
}

static int64_t tiles(int64_t size, int64_t tile)
{
    return (size + tile - 1) / tile;
}

static bool is_sound(const struct problem *problem)
{
    return problem->m > 0 && problem->n > 0 && problem->k > 0 && problem->batch > 0;
}

static bool read_version_2(struct problem *problem, const struct cutlass_name *kernel, const int64_t *fields,
                           const uint32_t *grid)
{
    enum { M, N, K, TILES_M, TILES_N, SLICES, LOG_SWIZZLE, MODE, BATCH, LARGEST_LOG = 8 };
    bool is_universal = kernel->form == CUTLASS_2_UNIVERSAL;
    bool is_batched = is_universal && fields[MODE] >= MODE_BATCHED;
    *problem = (struct problem){fields[M], fields[N], fields[K], is_batched ? fields[BATCH] : 1};
    if (!is_sound(problem) || fields[LOG_SWIZZLE] < 0 || fields[LOG_SWIZZLE] > LARGEST_LOG ||
        (is_universal && (fields[MODE] < 0 || fields[MODE] > LAST_MODE)))
        return false;
    int64_t along_m = tiles(problem->m, kernel->tile[0]), along_n = tiles(problem->n, kernel->tile[1]);
    int64_t swizzle = (int64_t)1 << fields[LOG_SWIZZLE];
    bool by_rows = grid[0] == along_m * swizzle && grid[1] == tiles(along_n, swizzle);
    bool by_columns = grid[0] == along_n && grid[1] == along_m;
    return fields[TILES_M] == along_m && fields[TILES_N] == along_n && (by_rows || by_columns) &&
           grid[2] == fields[SLICES] && (!is_batched || grid[2] == problem->batch);
}

/* The index of a map of `batch` matrices of these sizes, in either order, from `first` on; or NOT_KNOWN. */
static int64_t find_map(const struct profile_value *parameters, int64_t first, int64_t rows, int64_t columns,
                        int64_t batch)
{
    for (int64_t i = first; i < parameters->count; i++) {
        const struct profile_value *map = &parameters->items[i];
        if (map->kind != VALUE_TENSOR || map->count < 2)
            continue;
        const int64_t *inner = map->shape + map->count - 2;
        double matrices = 1;
        for (const int64_t *outer = map->shape; outer < inner; outer++)
            matrices *= (double)*outer;
        bool fits = (inner[0] == rows && inner[1] == columns) || (inner[0] == columns && inner[1] == rows);
        if (fits && matrices == (double)batch)
            return i;
    }
    return NOT_KNOWN;
}

/* A persistent kernel's grid is that of the GPU, whatever the sizes; only its maps can vouch for them. */
static bool agrees(const struct problem *problem, const struct cutlass_name *kernel, const struct profile_site *site)
{
    if (!is_sound(problem))
        return false;
    const struct profile_value *parameters = site->op->arguments;
    int64_t of_a = find_map(parameters, 0, problem->m, problem->k, problem->batch);
    if (of_a != NOT_KNOWN)
        return find_map(parameters, of_a + 1, problem->n, problem->k, problem->batch) != NOT_KNOWN;
    for (uint32_t i = 0; i < parameters->count; i++)
        if (parameters->items[i].kind == VALUE_TENSOR)
            return false;
    int64_t along_m = tiles(tiles(problem->m, kernel->tile[0]), kernel->cluster[0]) * kernel->cluster[0];
    int64_t along_n = tiles(tiles(problem->n, kernel->tile[1]), kernel->cluster[1]) * kernel->cluster[1];
    return site->grid[0] == along_m && site->grid[1] == along_n && site->grid[2] == problem->batch;
}

static bool read_version_3(struct problem *problem, const struct cutlass_name *kernel, const int64_t *fields,
                           const struct profile_site *site)
{
    bool may_have_mode = fields[0] >= 0 && fields[0] <= LAST_MODE;
    for (int first = may_have_mode; first >= 0; first--) {
        const int64_t *sizes = fields + first;
        *problem = (struct problem){sizes[0], sizes[1], sizes[2], kernel->has_batch ? sizes[3] : 1};
        if (agrees(problem, kernel, site))
            return true;
    }
    return false;
}

/* `shape` begins with the batch, which is left out if it is 1. */
static struct profile_value matrices(const char *name, enum value_dtype dtype, const int64_t shape[3])
{
    bool is_single = shape[0] == 1;
    return (struct profile_value){name, VALUE_TENSOR, dtype, .count = 3 - is_single, .shape = shape + is_single};
}

static struct profile_value size(const char *name, int64_t value)
{
    return (struct profile_value){name, VALUE_SIZE, .integer = value};
}

static const struct profile_operator *add_gemm(struct profile *profile, const struct cutlass_name *kernel,
                                               struct problem problem)
{
    int64_t a[] = {problem.batch, problem.m, problem.k}, b[] = {problem.batch, problem.k, problem.n};
    int64_t result[] = {problem.batch, problem.m, problem.n};
    struct profile_value tile[] = {size(NULL, kernel->tile[0]), size(NULL, kernel->tile[1]),
                                   size(NULL, kernel->tile[2])};
    struct profile_value arguments[] = {matrices("A", kernel->a, a),
                                        matrices("B", kernel->b, b),
                                        matrices("out", kernel->result, result),
                                        size("m", problem.m),
                                        size("n", problem.n),
                                        size("k", problem.k),
                                        size("batch", problem.batch),
                                        {"tile", VALUE_LIST, .count = COUNT_OF(tile), .items = tile},
                                        {"epilogue", VALUE_STRING, .text = kernel->epilogue}};
    return profile_add_operator(profile, &(struct profile_operator){.source = SOURCE_CUTLASS,
                                                                    .name = "cutlass::gemm",
                                                                    .argument_count = COUNT_OF(arguments),
                                                                    .arguments = arguments});
}

const struct profile_operator *cutlass_operator_of(struct profile *profile, const struct profile_site *site)
{
    const struct profile_operator *raw = site->op;
    struct cutlass_name kernel;
    if (raw->argument_count != 1 || raw->arguments->kind != VALUE_LIST || !cutlass_name_read(&kernel, raw->name))
        return raw;
    int64_t fields[FIELDS];
    struct problem problem;
    read_fields(raw->arguments, fields);
    bool found = kernel.form == CUTLASS_3 ? read_version_3(&problem, &kernel, fields, site)
                                          : read_version_2(&problem, &kernel, fields, site->grid);
    return found ? add_gemm(profile, &kernel, problem) : raw;
}
