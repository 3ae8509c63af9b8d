#include "preload/python/frames.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "collector/base/debug.h"
#include "collector/base/define.h"
#include "collector/base/loader.h"
#include "collector/base/notice.h"
#include "collector/site/stack.h"
#include "preload/python/cpython.h"
#include "preload/python/peek.h"

#define MAX_FRAMES 128
#define ABSENT (-1)

/* What 3.13 and later publish at the start of _PyRuntime, for debuggers. */
enum { CURRENT, PREVIOUS, CODE, INSTRUCTION, OWNER, FILE_NAME, FUNCTION_NAME, BYTECODE, OFFSETS };

static const struct layout {
    int minor;
    int c_frame; /* in the thread's state: the structure that holds the current frame */
    int globals; /* in a frame */
    int offsets[OFFSETS];
    int ascii_text, wide_text; /* where a compact string's characters begin */
    int published[OFFSETS];    /* the words of _PyRuntime that must equal `offsets` */
} layouts[] = {
    {10, ABSENT, 48, {24, 24, 32, 96, ABSENT, 104, 112, ABSENT}, 48, 72, {0}},
    {11, 56, 8, {8, 48, 32, 56, 69, 112, 120, 184}, 48, 72, {0}},
    {12, 56, 24, {0, 8, 0, 56, 70, 112, 120, 192}, 40, 56, {0}},
    {13, ABSENT, 24, {72, 8, 0, 56, 70, 112, 120, 200}, 40, 56, {23, 29, 30, 31, 33, 35, 36, 43}},
    {14, ABSENT, 24, {72, 8, 0, 56, 74, 112, 120, 208}, 40, 56, {26, 32, 33, 34, 36, 40, 41, 48}},
    {15, ABSENT, 24, {72, 8, 0, 56, 74, 112, 120, 208}, 40, 56, {26, 40, 41, 42, 44, 48, 49, 56}},
};

#define PUBLISHED_FREE_THREADED 2
#define OWNER_IS_C 3 /* and above: frames that the interpreter puts between C and Python */
#define OBJECT_TYPE 8
#define CELL_CONTENTS 16
#define LOCALS_OF_3_10 352
#define STRING_LENGTH 16
#define STRING_STATE 32

static const struct layout *layout;
static int (*is_finalizing)(void);

struct text {
    const void *characters;
    size_t length, width;
};

struct frame {
    struct text file, function;
    int line;
    PyObject *globals;
};

static struct text text_of(const char *string)
{
    uint32_t state = FIELD(uint32_t, string, STRING_STATE);
    bool compact = state >> 5 & 1, ascii = state >> 6 & 1;
    /* An instance of a subclass of str keeps its characters elsewhere, and their address in their place. */
    const char *after = string + (compact && ascii ? layout->ascii_text : layout->wide_text);
    const void *characters = compact ? after : FIELD(void *, after, 0);
    return (struct text){characters, characters ? FIELD(size_t, string, STRING_LENGTH) : 0, state >> 2 & 7};
}

static bool text_is(struct text text, const char *ascii)
{
    return text.width == 1 && text.length == strlen(ascii) && memcmp(text.characters, ascii, text.length) == 0;
}

static uint32_t character_at(struct text text, size_t index)
{
    if (text.width == 1)
        return ((const uint8_t *)text.characters)[index];
    return text.width == 2 ? ((const uint16_t *)text.characters)[index] : ((const uint32_t *)text.characters)[index];
}

static void text_to_utf8(struct text text, char utf8[FRAMES_MAX_TEXT])
{
    char *at = utf8;
    for (size_t i = 0; i < text.length && at - utf8 < FRAMES_MAX_TEXT - 4; i++) {
        uint32_t character = character_at(text, i);
        /* U+DC80 to U+DCFF stand for the bytes of a file name that was not UTF-8. */
        if (character < 0x80 || (character >= 0xdc80 && character <= 0xdcff)) {
            *at++ = (char)character;
            continue;
        }
        int continuations = 1 + (character >= 0x800) + (character >= 0x10000);
        *at++ = (char)(0xff80 >> continuations | character >> 6 * continuations);
        while (continuations--)
            *at++ = (char)(0x80 | (character >> 6 * continuations & 0x3f));
    }
    *at = '\0';
}

static uint32_t define_text(struct text text)
{
    char utf8[FRAMES_MAX_TEXT];
    text_to_utf8(text, utf8);
    return define_string(utf8);
}

static const char *innermost_frame(void)
{
    /* At exit the interpreter frees the frames of daemon threads, even of those that are inside a C call. */
    const char *holder = is_finalizing() ? NULL : py.PyGILState_GetThisThreadState();
    if (holder && layout->c_frame != ABSENT)
        holder = FIELD(char *, holder, layout->c_frame);
    return holder ? FIELD(char *, holder, layout->offsets[CURRENT]) : NULL;
}

/* False for a frame that Python's own tracebacks leave out, and for khook's. */
static bool read_frame(const char *raw, struct frame *frame)
{
    const int *offsets = layout->offsets;
    if (offsets[OWNER] != ABSENT && raw[offsets[OWNER]] >= OWNER_IS_C)
        return false;
    const char *code = (const char *)(FIELD(uintptr_t, raw, offsets[CODE]) & ~(uintptr_t)3); /* 3.14 tags it */
    if (!code || FIELD(PyObject *, code, OBJECT_TYPE) != py.PyCode_Type)
        return false;
    frame->file = text_of(FIELD(char *, code, offsets[FILE_NAME]));
    frame->function = text_of(FIELD(char *, code, offsets[FUNCTION_NAME]));
    /* From 3.13 on, a call of a class runs __init__ under a hidden frame, whose file has that name too. */
    if (text_is(frame->file, "__init__") || text_is(frame->file, FRAMES_OWN_FILE))
        return false;
    int position = offsets[BYTECODE] == ABSENT
                       ? FIELD(int, raw, offsets[INSTRUCTION]) * 2
                       : (int)(FIELD(char *, raw, offsets[INSTRUCTION]) - (code + offsets[BYTECODE]));
    int line = py.PyCode_Addr2Line(code, position);
    frame->line = line > 0 ? line : 0;
    frame->globals = FIELD(PyObject *, raw, layout->globals);
    return true;
}

/* Reads the frame at `*cursor`, or the next one out that counts, and moves past it. */
static bool next_frame(const char **cursor, struct frame *frame)
{
    while (*cursor) {
        const char *raw = *cursor;
        *cursor = FIELD(char *, raw, layout->offsets[PREVIOUS]);
        if (read_frame(raw, frame))
            return true;
    }
    return false;
}

struct frames_loan {
    uint64_t key;
    size_t count;
    struct format_frame frames[MAX_FRAMES];
};

static __thread const struct frames_loan *borrowed;

static size_t define_frames(struct format_frame frames[MAX_FRAMES])
{
    struct frame frame;
    size_t count = 0;
    for (const char *cursor = innermost_frame(); count < MAX_FRAMES && next_frame(&cursor, &frame);)
        frames[count++] = (struct format_frame){define_text(frame.file), define_text(frame.function), frame.line};
    for (size_t i = 0; borrowed && i < borrowed->count && count < MAX_FRAMES; i++)
        frames[count++] = borrowed->frames[i];
    return count;
}

static uint32_t define_stack(uint64_t key)
{
    struct format_frame frames[MAX_FRAMES];
    size_t count = define_frames(frames);
    return define_add(FORMAT_STACK, key, &(struct iovec){frames, count * sizeof *frames}, 1, NULL);
}

/* It is made of the text, since the address of code that was freed is soon given to other code. 0 for no frames. */
static uint64_t current_key(void)
{
    uint64_t key = borrowed ? borrowed->key : 0;
    struct frame frame;
    size_t count = 0;
    for (const char *cursor = innermost_frame(); count < MAX_FRAMES && next_frame(&cursor, &frame); count++) {
        key = hash_bytes(hash_word(key, 'P'), frame.file.characters, frame.file.length * frame.file.width);
        key = hash_bytes(key, frame.function.characters, frame.function.length * frame.function.width);
        key = hash_word(key, frame.line);
    }
    return key;
}

static uint32_t current_stack(void)
{
    uint64_t key = current_key();
    if (!key)
        return 0;
    uint32_t stack = define_find(FORMAT_STACK, key);
    if (stack || !define_has_room(FORMAT_STACK))
        return stack;
    return define_stack(key);
}

struct frames_loan *frames_lend(void)
{
    if (!stack_python)
        return NULL;
    struct frames_loan *loan = malloc(sizeof *loan);
    if (!loan)
        return NULL;
    loan->key = current_key();
    loan->count = define_frames(loan->frames);
    return loan;
}

void frames_borrow(const struct frames_loan *loan)
{
    borrowed = loan;
}

const char *frames_running_module(char file[FRAMES_MAX_TEXT])
{
    struct frame frame;
    const char *cursor = layout ? innermost_frame() : NULL;
    if (!cursor || !py.PyGILState_Check() || py.PyErr_Occurred())
        return NULL;
    while (next_frame(&cursor, &frame)) {
        if (text_is(frame.function, "<module>")) {
            text_to_utf8(frame.file, file);
            return cpython_text(py.PyDict_GetItemString(frame.globals, "__name__"));
        }
    }
    return NULL;
}

const void *frames_innermost(void)
{
    return layout ? innermost_frame() : NULL;
}

static bool has_arguments(PyObject *code)
{
    if (!code || cpython_type(code) != py.PyCode_Type)
        return false;
    int overflow = 0;
    PyObject *count = py.PyObject_GetAttrString(code, "co_argcount");
    bool has = count && py.PyLong_AsLongLongAndOverflow(count, &overflow) > 0;
    py.Py_DecRef(count);
    return has;
}

static PyObject *untagged(const char *frame, int offset)
{
    return (PyObject *)(FIELD(uintptr_t, frame, offset) & ~(uintptr_t)3);
}

PyObject *frames_next_argument(const void **cursor, const PyObject *code)
{
    const int *offsets = layout->offsets;
    /* From 3.11 on, the locals begin at the word after the owner. */
    int locals = offsets[OWNER] == ABSENT ? LOCALS_OF_3_10 : (offsets[OWNER] + 8) / 8 * 8;
    while (*cursor) {
        const char *frame = *cursor;
        *cursor = FIELD(char *, frame, offsets[PREVIOUS]);
        if (offsets[OWNER] != ABSENT && frame[offsets[OWNER]] >= OWNER_IS_C)
            continue;
        PyObject *own_code = untagged(frame, offsets[CODE]);
        bool wanted = code ? own_code == code : has_arguments(own_code);
        PyObject *argument = wanted ? untagged(frame, locals) : NULL;
        if (argument && cpython_type(argument) == py.PyCell_Type)
            argument = FIELD(PyObject *, argument, CELL_CONTENTS);
        if (argument)
            return argument;
    }
    return NULL;
}

static bool matches_published(const struct layout *candidate)
{
    if (!candidate->published[0])
        return true;
    const uint64_t *words = loader_dlsym(RTLD_DEFAULT, "_PyRuntime");
    if (!words || memcmp(words, "xdebugpy", 8) != 0 || words[PUBLISHED_FREE_THREADED])
        return false;
    for (int i = 0; i < OFFSETS; i++)
        if (words[candidate->published[i]] != (uint64_t)candidate->offsets[i])
            return false;
    return true;
}

bool frames_load(void)
{
    const char *version = py.Py_GetVersion();
    long minor = strncmp(version, "3.", 2) == 0 ? strtol(version + 2, NULL, 10) : 0;
    for (size_t i = 0; !layout && i < sizeof layouts / sizeof *layouts; i++) {
        if (layouts[i].minor != minor || !matches_published(&layouts[i]))
            continue;
        is_finalizing = loader_dlsym(RTLD_DEFAULT, minor >= 13 ? "Py_IsFinalizing" : "_Py_IsFinalizing");
        layout = is_finalizing ? &layouts[i] : NULL;
    }
    return layout != NULL;
}

void frames_start(void)
{
    if (frames_load()) {
        DEBUG("adapter", "reading the stacks of Python 3.%d", (int)layout->minor);
        atomic_store(&stack_python, current_stack);
        return;
    }
    const char *version = py.Py_GetVersion();
    notice_tell("no Python stacks: khook reads those of CPython 3.10 to 3.15 with the GIL, and this is %.*s%s",
                (int)strcspn(version, " "), version, strstr(version, "free-threading") ? ", free-threaded" : "");
}
