/* Any bytes as the files of a run, with checksums that fit, and the commands that read one. The files follow one
 * another in the order of FILES, and each is known by its magic. pack_runs.py makes such inputs of real runs. */
#include "common/sample_format.h"
#include "report/commands/dispatch.h"
#include "report/read/records.h"
#include "tests/unit/exercise.h"

#define RECORDING "run/fuzzed.khook"
#define MARK "run/" RECORDING_MARKS "/warm/fuzzed.khook"
#define MOST_WORDS 12

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static const char *const FOLDERS[] = {"run", "run/" FORMAT_BESIDE, "run/" RECORDING_MARKS,
                                      "run/" RECORDING_MARKS "/warm"};
/* The last is linked to its real name, which holds the mark's time. */
static const char *const FILES[] = {RECORDING, RECORDING FORMAT_SAMPLES_SUFFIX, MARK, "late"};

static const char *const COMMAND_LINES[] = {
    "report run",
    "report run --format json",
    "report run --format html",
    "report run --since warm",
    "report run --until warm --format json",
    "report run --phase steps",
    "report run --phase decode --by family",
    "report run --by step",
    "report run --by module",
    "report run --by memory",
    "report run --by graph",
    "status run",
    "status run run --format json",
    "export shapes run",
    "export trace run",
    "export prometheus run",
    "diff run run --per token",
    "diff run run --per step",
    "repro --top 3 --from run",
    "repro --top 1 --from run --sample none --vary context=8,64",
};

static char folder[] = "/tmp/khook-fuzz-XXXXXX";

static void remove_folders(void)
{
    if (chdir(folder) != 0)
        return;
    for (size_t i = COUNT_OF(FOLDERS); i--;)
        rmdir(FOLDERS[i]);
    rmdir(folder);
}

static void enter_folder(void)
{
    static bool is_made;
    if ((!is_made && !mkdtemp(folder)) || chdir(folder) != 0)
        abort();
    if (is_made)
        return;
    for (size_t i = 0; i < COUNT_OF(FOLDERS); i++)
        mkdir(FOLDERS[i], 0700);
    atexit(remove_folders);
    is_made = true;
}

/* A file that is only the magic is left out. */
static void write_files(const uint8_t *at, const uint8_t *end)
{
    const size_t magic = strlen(FORMAT_MAGIC);
    for (size_t i = 0; i < COUNT_OF(FILES) && at + magic <= end; i++) {
        const uint8_t *next = memmem(at + magic, (size_t)(end - at) - magic, FORMAT_MAGIC, magic);
        if (!next)
            next = end;
        if (next > at + magic)
            exercise_write_sealed(FILES[i], at, (size_t)(next - at));
        at = next;
    }
}

/* Gives the path, or NULL. */
static char *place_late_work(void)
{
    struct records mark;
    struct error error;
    if (!records_open(&mark, MARK, RECORDS_STATUS, &error))
        return NULL;
    char *time = memory_format("%llu", (unsigned long long)mark.state.time);
    char *path = records_path_beside(RECORDING, time);
    rename("late", path);
    free(time);
    records_close(&mark);
    return path;
}

static void run_command(const char *line)
{
    char *text = memory_string(line), *rest = text, *words[MOST_WORDS] = {"khook"};
    int count = 1;
    while (rest)
        words[count++] = strsep(&rest, " ");
    dispatch_main(count, words);
    free(text);
}

/* Records fill whole words, so a byte after the last can choose one command. Without it, all are run. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int home = open(".", O_RDONLY | O_DIRECTORY);
    enter_folder();
    write_files(data, data + size - size % 8);
    char *late = place_late_work();
    for (size_t i = 0; i < COUNT_OF(COMMAND_LINES); i++)
        if (size % 8 == 0 || data[size - 1] % COUNT_OF(COMMAND_LINES) == i)
            run_command(COMMAND_LINES[i]);
    for (size_t i = 0; i < COUNT_OF(FILES); i++)
        unlink(FILES[i]);
    if (late)
        unlink(late);
    free(late);
    if (fchdir(home) != 0)
        abort();
    close(home);
    return 0;
}

typedef VECTOR(size_t) offset_list;

static void find_records(offset_list *by_type, size_t types, const uint8_t *data, size_t size)
{
    struct format_record head;
    for (size_t at = 0; at + sizeof head <= size; at += 8) {
        memcpy(&head, data + at, sizeof head);
        if (head.head_check == format_head_check(&head) && head.type < types && head.size &&
            head.size <= size - at - sizeof head)
            VECTOR_PUSH(by_type[head.type], at);
    }
}

/* Most of a page is zeros, so a change goes near a byte that is in use. */
static void mutate_body(uint8_t *body, size_t size, unsigned *seed)
{
    static const uint64_t EDGES[] = {0, 1, 2, 3, 255, 65535, INT32_MAX, UINT32_MAX, 1ULL << 59, INT64_MAX, UINT64_MAX};
    size_t at = (size_t)rand_r(seed) % size;
    for (int tries = 0; tries < 1000 && !body[at]; tries++)
        at = (size_t)rand_r(seed) % size;
    at = (at / 4 * 4 + (size_t)(rand_r(seed) % 4) * 4) % size;
    size_t width = (size_t)1 << rand_r(seed) % 5;
    if (width > size - at)
        width = size - at;
    if (rand_r(seed) % 2 && width <= sizeof *EDGES)
        memcpy(body + at, &EDGES[(size_t)rand_r(seed) % COUNT_OF(EDGES)], width);
    else
        LLVMFuzzerMutate(body + at, width, width);
}

/* Each type of record is as likely to change as any other. The `recording` fuzzer breaks what lies between them. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    enum { TYPES = 128 };
    offset_list by_type[TYPES] = {0};
    size -= size % 8;
    find_records(by_type, TYPES, data, size);
    for (int tries = 0, left = 1 + rand_r(&seed) % 4; left && tries < 16 * TYPES; tries++) {
        const offset_list *records = &by_type[rand_r(&seed) % TYPES];
        if (!records->count)
            continue;
        struct format_record head;
        uint8_t *record = data + records->items[(size_t)rand_r(&seed) % records->count];
        memcpy(&head, record, sizeof head);
        if (head.head_check == format_head_check(&head))
            mutate_body(record + sizeof head, head.size, &seed);
        left--;
    }
    for (size_t i = 0; i < TYPES; i++)
        free(by_type[i].items);
    if (size < room)
        data[size++] = (uint8_t)rand_r(&seed);
    return size;
}
