#include "report/read/records.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "common/version.h"
#include "report/base/buffer.h"
#include "report/base/files.h"

#define WINDOW_SIZE (32u << 10)
#define ATTEMPTS 8
#define RETRY_MICROSECONDS 20000

struct damage {
    uint64_t from, to;
};

/* One pass over the file. It is read, not mapped, since another process may shorten it. */
struct scan {
    struct records *records;
    enum records_depth depth;
    unsigned states;
    uint32_t torn_epoch; /* of a state that is not whole */
    VECTOR(struct damage) damage;
    uint64_t window_start, window_size;
    char window[WINDOW_SIZE];
};

static size_t read_at(int descriptor, void *to, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(descriptor, (char *)to + done, size - done, (off_t)(offset + done));
        if (got <= 0 && !(got < 0 && errno == EINTR))
            break;
        done += got > 0 ? (size_t)got : 0;
    }
    return done;
}

static bool scan_read(struct scan *scan, void *to, size_t size, uint64_t offset)
{
    if (size > WINDOW_SIZE / 2)
        return read_at(scan->records->descriptor, to, size, offset) == size;
    if (offset < scan->window_start || offset + size > scan->window_start + scan->window_size) {
        scan->window_start = offset;
        scan->window_size = read_at(scan->records->descriptor, scan->window, WINDOW_SIZE, offset);
        if (size > scan->window_size)
            return false;
    }
    memcpy(to, scan->window + (offset - scan->window_start), size);
    return true;
}

static uint64_t padded(uint64_t size)
{
    return (size + 7) & ~(uint64_t)7;
}

static bool head_is_whole(const struct format_record *head)
{
    return head->size <= FORMAT_MAX_RECORD && head->head_check == format_head_check(head);
}

static bool body_is_whole(const struct record *record)
{
    return record->head.body_check == format_body_check(record->body, record->head.size);
}

static bool is_page(uint32_t type)
{
    return type > FORMAT_STATE && type < FORMAT_TIMELINE;
}

static bool is_rewritten(uint32_t type)
{
    return type == FORMAT_STATE || type == FORMAT_PULSE || is_page(type);
}

static void note_damage(struct scan *scan, uint64_t from, uint64_t to)
{
    if (scan->damage.count && scan->damage.items[scan->damage.count - 1].to == from)
        scan->damage.items[scan->damage.count - 1].to = to;
    else
        VECTOR_PUSH(scan->damage, (struct damage){from, to});
}

/* NULL unless records of that type are written once, and all kept. */
static record_list *lasting_list(struct records *records, uint32_t type)
{
    if (type == FORMAT_LATE)
        return &records->late;
    if (type == FORMAT_SAMPLE)
        return &records->samples;
    if (type >= FORMAT_STRING && type <= FORMAT_LAST_DEFINITION)
        return &records->definitions[type];
    return NULL;
}

static bool is_wanted(enum records_depth depth, uint32_t type)
{
    if (depth == RECORDS_STATUS)
        return type == FORMAT_STATE || type == FORMAT_FACT || type == FORMAT_PULSE;
    return depth == RECORDS_ALL ||
           (type != FORMAT_TOTALS && type != FORMAT_HISTOGRAMS && type != FORMAT_RANGE && type != FORMAT_OUTPUTS);
}

/* Checksums take most of the time of reading. */
static bool is_checked_later(enum records_depth depth, uint32_t type)
{
    return depth == RECORDS_NAMES && (type == FORMAT_SITE || type == FORMAT_OPERATOR || type == FORMAT_STACK);
}

static void take_record(struct scan *scan, const struct format_record *head, uint64_t offset)
{
    struct records *records = scan->records;
    record_list *lasting = lasting_list(records, head->type);
    scan->states += head->type == FORMAT_STATE;
    if (!is_wanted(scan->depth, head->type))
        return;
    if (head->type == FORMAT_TIMELINE)
        VECTOR_PUSH(records->timeline, offset);
    /* A copy without an epoch only keeps its place. */
    if (!lasting && !(is_rewritten(head->type) && head->epoch))
        return;

    struct record *record = arena_zeroed(&records->arena, 1, sizeof *record + head->size + 1);
    record->head = *head;
    if (scan_read(scan, record->body, head->size, offset + sizeof *head) &&
        (is_checked_later(scan->depth, head->type) || body_is_whole(record)))
        VECTOR_PUSH(*(lasting ? lasting : &records->copies), record);
    else if (lasting)
        note_damage(scan, offset, offset + sizeof *head + padded(head->size));
    else if (head->type == FORMAT_STATE)
        scan->torn_epoch = head->epoch;
}

/* The timeline's records come in runs, and their bodies are not wanted yet. `head` holds the one before. */
static bool read_next_head(struct scan *scan, struct format_record *head, uint64_t offset)
{
    if (head->type == FORMAT_TIMELINE)
        return read_at(scan->records->descriptor, head, sizeof *head, offset) == sizeof *head;
    return scan_read(scan, head, sizeof *head, offset);
}

static void scan_records(struct scan *scan, uint64_t offset)
{
    struct format_record head = {0};
    /* A live file may grow meanwhile, so the end is where reading stops. */
    while (!(scan->depth == RECORDS_STATUS && scan->states == 2) && read_next_head(scan, &head, offset)) {
        if (head_is_whole(&head)) {
            if (offset + sizeof head + head.size > scan->records->file_size + FORMAT_MAX_RECORD)
                break;
            take_record(scan, &head, offset);
            offset += sizeof head + padded(head.size);
        } else {
            note_damage(scan, offset, offset + 8);
            offset += 8;
        }
    }
}

/* Gives their digest. */
static uint64_t choose_pages(struct records *records, uint32_t epoch)
{
    struct map newest = {0};
    uint64_t digest = 0;
    for (size_t i = 0; i < records->copies.count; i++) {
        const struct record *copy = records->copies.items[i];
        uint64_t key = (uint64_t)copy->head.type << 32 | copy->head.key;
        const struct record *other = map_get(&newest, key);
        if (is_page(copy->head.type) && copy->head.epoch <= epoch && (!other || other->head.epoch < copy->head.epoch))
            map_put(&newest, key, copy);
    }
    records->pages.count = 0;
    for (size_t i = 0; i < records->copies.count; i++) {
        const struct record *copy = records->copies.items[i];
        if (map_get(&newest, (uint64_t)copy->head.type << 32 | copy->head.key) != copy)
            continue;
        VECTOR_PUSH(records->pages, copy);
        digest += copy->head.head_check;
    }
    map_free(&newest);
    return digest;
}

static const struct record *newest_below(const struct records *records, enum format_type type, uint64_t epoch)
{
    const struct record *newest = NULL;
    for (size_t i = 0; i < records->copies.count; i++) {
        const struct record *copy = records->copies.items[i];
        if (copy->head.type == type && copy->head.epoch < epoch && (!newest || copy->head.epoch > newest->head.epoch))
            newest = copy;
    }
    return newest;
}

/* True if all its pages are there. */
static bool use_state(struct records *records, const struct record *state)
{
    records->state_record = state;
    records_copy(state, &records->state, sizeof records->state);
    records->state.title[sizeof records->state.title - 1] = '\0';
    return choose_pages(records, state->head.epoch) == records->state.pages_digest;
}

static void choose_state(struct scan *scan)
{
    struct records *records = scan->records;
    const struct record *newest = newest_below(records, FORMAT_STATE, UINT64_MAX);
    uint64_t written = UINT64_MAX;
    if (!newest) {
        choose_pages(records, UINT32_MAX);
    } else {
        bool whole = use_state(records, newest) || scan->depth != RECORDS_ALL;
        const struct record *older = newest_below(records, FORMAT_STATE, newest->head.epoch);
        written = records->state.file_size;
        records->missing_bytes = written > records->file_size ? written - records->file_size : 0;
        records->older_state = scan->torn_epoch > newest->head.epoch;
        if (!whole && older && use_state(records, older))
            records->older_state = true;
        else if (!whole)
            records->pages_lost = !use_state(records, newest);
    }
    /* What lies beyond belongs to a write that did not finish, and is no loss. */
    for (size_t i = 0; i < scan->damage.count; i++)
        if (scan->damage.items[i].from < written)
            records->damaged_bytes += scan->damage.items[i].to - scan->damage.items[i].from;
}

static bool check_head(int descriptor, const char *path, uint64_t *first_record, struct error *error)
{
    struct format_file head = {0};
    size_t size = read_at(descriptor, &head, sizeof head, 0);
    if (!size)
        return error_set(error, "%s is empty: its process wrote nothing, or it was not copied whole", path);
    if (memcmp(head.magic, FORMAT_MAGIC, size < sizeof head.magic ? size : sizeof head.magic) != 0)
        return error_set(error, "%s is not a recording, or its beginning is damaged", path);
    if (size < sizeof head || !head.version || head.size < sizeof head || head.size % 8)
        return error_set(error, "%s is a recording whose beginning is damaged or cut; copy it again", path);
    if (head.version > FORMAT_VERSION)
        return error_set(error,
                         "%s has format %u, which is newer than khook " KHOOK_VERSION " reads (%d); upgrade khook",
                         path, head.version, FORMAT_VERSION);
    *first_record = head.size;
    return true;
}

static uint64_t modified_ns(const struct stat *status)
{
    return (uint64_t)status->st_mtim.tv_sec * 1000000000 + (uint64_t)status->st_mtim.tv_nsec;
}

static bool open_once(struct records *records, const char *path, enum records_depth depth, struct error *error)
{
    struct stat status;
    uint64_t first_record = 0;
    *records = (struct records){.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    if (records->descriptor < 0)
        return error_set(error, "cannot read %s: %s", path, strerror(errno));
    bool regular = fstat(records->descriptor, &status) == 0 && S_ISREG(status.st_mode);
    if (!regular || !check_head(records->descriptor, path, &first_record, error)) {
        close(records->descriptor);
        if (!regular)
            error_set(error, "%s is not a plain file", path);
        return false;
    }
    records->file_size = (uint64_t)status.st_size;
    records->modified = modified_ns(&status);
    struct scan *scan = memory_zeroed(1, sizeof *scan);
    scan->records = records;
    scan->depth = depth;
    scan_records(scan, first_record);
    choose_state(scan);
    records->pulse = newest_below(records, FORMAT_PULSE, UINT64_MAX);
    free(scan->damage.items);
    free(scan);
    return true;
}

/* A write that is under way looks like damage, and has changed the file a moment later. */
static bool raced_a_writer(const struct records *records)
{
    struct stat status;
    struct timespec now;
    bool flawed = records->damaged_bytes || records->missing_bytes || records->older_state || records->pages_lost ||
                  (!records->state_record && !records->samples.count);
    if (!flawed || fstat(records->descriptor, &status) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0)
        return false;
    /* File times advance in ticks, so a change within the last few may not show. */
    uint64_t age = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec - records->modified;
    return modified_ns(&status) != records->modified || (uint64_t)status.st_size != records->file_size ||
           (status.st_nlink && age < (uint64_t)RETRY_MICROSECONDS * 1000);
}

bool records_open(struct records *records, const char *path, enum records_depth depth, struct error *error)
{
    for (int attempt = 1; open_once(records, path, depth, error); attempt++) {
        if (attempt == ATTEMPTS || !raced_a_writer(records))
            return true;
        records_close(records);
        usleep(RETRY_MICROSECONDS);
    }
    return false;
}

void records_close(struct records *records)
{
    close(records->descriptor);
    for (size_t i = 0; i < COUNT_OF(records->definitions); i++)
        free(records->definitions[i].items);
    free(records->pages.items);
    free(records->copies.items);
    free(records->timeline.items);
    free(records->late.items);
    free(records->samples.items);
    arena_free(&records->arena);
    *records = (struct records){.descriptor = -1};
}

void records_keep(struct records *records, enum format_type type, const struct map *numbers)
{
    record_list *list = &records->definitions[type];
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (map_get(numbers, list->items[i]->head.key) && body_is_whole(list->items[i]))
            list->items[kept++] = list->items[i];
    list->count = kept;
}

bool records_recognise(const char *path)
{
    char magic[sizeof FORMAT_MAGIC] = "";
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    read_at(descriptor, magic, sizeof magic - 1, 0);
    close(descriptor);
    return strcmp(magic, FORMAT_MAGIC) == 0;
}

struct record *records_read_at(const struct records *records, uint64_t offset)
{
    struct format_record head;
    if (read_at(records->descriptor, &head, sizeof head, offset) != sizeof head || !head_is_whole(&head))
        return NULL;
    struct record *record = memory_resize(NULL, 1, sizeof *record + head.size + 1);
    record->head = head;
    ((char *)record->body)[head.size] = '\0';
    if (read_at(records->descriptor, record->body, head.size, offset + sizeof head) == head.size &&
        body_is_whole(record))
        return record;
    free(record);
    return NULL;
}

size_t records_oldest_timeline(const struct records *records)
{
    size_t oldest = 0;
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < records->timeline.count; i++) {
        struct format_timeline head;
        uint64_t offset = records->timeline.items[i] + sizeof(struct format_record);
        if (read_at(records->descriptor, &head, sizeof head, offset) == sizeof head && head.first < least) {
            least = head.first;
            oldest = i;
        }
    }
    return oldest;
}

bool records_timeline_ends_by(const struct records *records, uint64_t offset, uint64_t first)
{
    struct format_timeline head;
    return read_at(records->descriptor, &head, sizeof head, offset + sizeof(struct format_record)) == sizeof head &&
           head.first + head.count <= first;
}

const char *records_fact(const struct records *records, const char *name)
{
    const record_list *facts = &records->definitions[FORMAT_FACT];
    for (size_t i = facts->count; i--;) {
        const char *text = (const char *)facts->items[i]->body;
        if (strcmp(text, name) == 0 && strlen(name) < facts->items[i]->head.size)
            return text + strlen(name) + 1;
    }
    return NULL;
}

uint64_t records_fact_number(const struct records *records, const char *name)
{
    const char *value = records_fact(records, name);
    return value ? strtoull(value, NULL, 10) : 0;
}

static void write_record(const struct record *record, FILE *out)
{
    static const char zeros[8];
    fwrite(record, 1, sizeof *record + record->head.size, out);
    fwrite(zeros, 1, padded(record->head.size) - record->head.size, out);
}

char *records_path_beside(const char *recording, const char *suffix)
{
    const char *name = files_base_name(recording);
    return memory_format("%.*s" FORMAT_BESIDE "/%s.%s", (int)(name - recording), recording, name, suffix);
}

void records_write_totals(const struct records *records, FILE *out)
{
    struct format_file head = format_file_head();
    fwrite(&head, sizeof head, 1, out);
    if (records->state_record)
        write_record(records->state_record, out);
    for (size_t i = 0; i < records->pages.count; i++)
        write_record(records->pages.items[i], out);
}
